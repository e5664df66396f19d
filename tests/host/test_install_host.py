"""`pip install`, into an environment that has nothing else, gives a command that works anywhere."""

import os
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import mpy_cross
import pytest

from lite import __version__
from lite.host.build import profiles
from tests.harness.toolchain import ROOT


def run(*command, cwd, **variables):
    environment = {key: value for key, value in os.environ.items() if key != "PYTHONPATH"} | variables
    done = subprocess.run(list(map(str, command)), cwd=cwd, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    """A repository with the working tree's files, committed or not."""
    folder = tmp_path_factory.mktemp("clone")
    for name in ("lite", "board_configs"):
        shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("setup.cfg", "pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, folder)
    git = [
        "git",
        "-c",
        "user.name=test",
        "-c",
        "user.email=test@example.invalid",
        "-c",
        "commit.gpgsign=false",
    ]
    for arguments in (["init"], ["add", "."], ["commit", "-m", "Copy the working tree"]):
        run(*git, *arguments, cwd=folder)
    return folder


@pytest.fixture(scope="module")
def wheel(clone, tmp_path_factory):
    """Built by way of the source distribution, so that is checked too."""
    folder = tmp_path_factory.mktemp("dist")
    run(sys.executable, "-m", "build", "--outdir", folder, cwd=clone)
    return next(folder.glob("*.whl"))


def test_the_wheel_has_all_source_its_types_and_the_profiles(wheel):
    source = [path for path in ROOT.glob("lite/**/*") if path.suffix in (".py", ".pyi")]
    expected = {path.relative_to(ROOT).as_posix() for path in source} | {"lite/py.typed"}
    expected |= {f"lite/host/board_configs/{name}.ini" for name in profiles.names()}
    with zipfile.ZipFile(wheel) as archive:
        assert {name for name in archive.namelist() if ".dist-info/" not in name} == expected


@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_the_installed_command_works_outside_the_checkout(origin, wheel, clone, tmp_path):
    run(sys.executable, "-m", "venv", "--without-pip", "env", cwd=tmp_path)
    python, lite = tmp_path / "env/bin/python", tmp_path / "env/bin/lite"
    requirement = wheel if origin == "wheel" else f"git+{clone.as_uri()}"
    run(sys.executable, "-m", "pip", "--python", python, "install", requirement, cwd=tmp_path)
    shutil.copy(ROOT / "examples/digits/digits.onnx", tmp_path)

    assert run(lite, "--version", cwd=tmp_path) == f"lite {__version__}\n"
    assert run(python, "-m", "lite", "--version", cwd=tmp_path) == f"lite {__version__}\n"
    assert "MatMul" in run(lite, "show", "digits.onnx", cwd=tmp_path)
    assert "rpi_pico" in run(lite, "info", "digits.onnx", "--board", "rpi_pico", cwd=tmp_path)

    (tmp_path / "extra").mkdir()  # the `bundle` extra, with no second download
    (tmp_path / "extra/mpy_cross").symlink_to(Path(mpy_cross.__file__).parent)
    run(lite, "bundle", "--board", "esp8266", "--out", "out", cwd=tmp_path, PYTHONPATH="extra")
    assert (tmp_path / "out/lite/log/__init__.mpy").exists()


def test_nothing_tells_people_to_fetch_lite_by_name():
    """lite is in no registry, and cmd.exe does not know single quotes."""
    files = [
        ROOT / "README.md",
        *ROOT.glob("docs/*.md"),
        *ROOT.glob("examples/*/*.md"),
        *ROOT.glob("lite/**/*.py"),
    ]
    wrong = re.compile(r"pip install ('|.*micropython.lite)")
    assert [str(file) for file in files if wrong.search(file.read_text("utf-8"))] == []
