"""A command that lacks optional packages names them all, so that one `pip install` is enough."""

import subprocess
import sys

import pytest

from lite.host._base.extras import require
from lite.host.cli import main
from tests.harness.toolchain import ROOT


@pytest.mark.parametrize(
    "arguments, packages",
    [
        ("show m.tflite", "ai-edge-litert"),
        ("info m.tflite", "ai-edge-litert"),
        ("decode --port absent", "mpremote"),
        ("diff capture.log other.log", "numpy"),
        ("diff capture.log m.tflite", "numpy ai-edge-litert"),
        ("diff capture.log m.onnx --plot p.png", "numpy onnx onnxruntime matplotlib"),
        ("validate m.onnx p.py x.npy --interpreter micropython", "numpy onnx onnxruntime"),
        (
            "validate m.tflite p.py x.npy --port absent --plot p.png",
            "numpy ai-edge-litert mpremote matplotlib",
        ),
        ("install --port absent", "mpremote mpy-cross"),
        ("bundle --board samd21 --out out", "mpy-cross"),
        ("bundle --board samd21 --out out --romfs", "mpy-cross mpremote"),
    ],
)
def test_with_no_packages_one_line_names_them_all(tmp_path, arguments, packages):
    (tmp_path / "m.tflite").write_bytes(b"\0\0\0\0TFL3")
    command = [sys.executable, "-S", "-m", "lite", *arguments.split()]  # -S leaves out site-packages
    done = subprocess.run(
        command, cwd=tmp_path, env={"PYTHONPATH": str(ROOT)}, capture_output=True, text=True
    )
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    assert done.stderr.endswith(f"missing: pip install {packages}\n")
    assert [path.name for path in tmp_path.iterdir()] == ["m.tflite"]


def test_what_is_installed_is_not_asked_for(monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    assert main(["diff", "capture.log", "m.onnx"]) == 2
    assert capsys.readouterr().err == "lite diff: a package is missing: pip install onnxruntime\n"


def test_a_broken_package_gives_its_own_cause(tmp_path, monkeypatch):
    (tmp_path / "some_engine.py").write_text("raise ImportError('DLL load failed')")
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(ValueError, match="some-engine is installed, but cannot be imported: DLL load failed"):
        require("some_engine")
