"""Whatever goes wrong in an engine or in a command, the user gets one line and status 2."""

import os
import subprocess
import sys
from functools import partial
from importlib import import_module

import numpy as np
import onnx
import pytest

from lite.host.cli import main
from lite.host.commands import diff
from lite.host.models import worker
from lite.host.models.network import CannotRun, EngineCrashed
from lite.host.models.tflite import load
from lite.host.models.tflite.kernels import REFERENCE
from lite.host.models.tflite.network import TfliteNetwork
from lite.host.models.tflite.reader import pack
from tests.harness.toolchain import ROOT
from tests.host.engines.operators import model_of, outputs, random_runs
from tests.host.engines.test_networks import onnx_file


def without_scale(kind, place):
    model = load(model_of(kind, "int8", seed=0)).schema
    model.subgraphs[0].tensors[place].quantization = None
    return TfliteNetwork(pack(model))


@pytest.mark.parametrize("place", [0, 1, 3])
def test_a_missing_scale_is_named(place):
    network = without_scale("dense", place)
    with pytest.raises(CannotRun, match=rf"operator 0 \(FULLY_CONNECTED\): t{place} has no scale"):
        outputs(network, random_runs(network, 1))


def test_a_crash_is_an_error_and_the_next_request_works():
    model = load(model_of("ADD", "int8", seed=0)).schema
    model.subgraphs[0].tensors[-1].quantization.scale = [1e-20]  # LiteRT aborts over the multiplier
    broken, sound = TfliteNetwork(pack(model)), TfliteNetwork(model_of("ADD", "int8", seed=0))
    runs = random_runs(sound, 2)
    before = outputs(sound, runs)
    with pytest.raises(EngineCrashed, match=r"^LiteRT crashed while running the model \(.+\)$"):
        outputs(broken, runs, arithmetic=REFERENCE)
    np.testing.assert_array_equal(outputs(sound, runs), before)


def test_what_the_child_prints_does_no_harm_and_its_last_words_are_kept():
    assert worker.call(partial(import_module, "os"), "write", 1, b"noise\n") == 6
    with pytest.raises(worker.Crashed, match="^exit status 7: no more heap$"):
        worker.call(
            partial(import_module, "builtins"), "exec", "import os; os.write(2, b'no more heap'); os._exit(7)"
        )


def test_the_child_ignores_scripts_in_the_current_folder_and_ends_with_its_parent(tmp_path):
    (tmp_path / "pickle.py").write_text("raise SystemExit('the wrong pickle')")
    code = (
        f"import sys; sys.path[0] = {str(ROOT)!r}; import functools, importlib, os;"
        "from lite.host.models import worker;"
        "pipe = f'/proc/{os.getpid()}/fd/1';"
        "worker.call(functools.partial(importlib.import_module, 'os'), 'open', pipe, os.O_WRONLY);"
        "print('served', flush=True); os._exit(0)"
    )
    if not os.path.isdir("/proc/self/fd"):
        pytest.skip("the child can hold its parent's output open only through /proc")
    done = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, capture_output=True, timeout=60)
    assert done.stdout == b"served\n"  # which ends only once the child has


def test_an_onnx_name_that_is_not_utf8_is_named(tmp_path, capsys):
    path = tmp_path / "model.onnx"
    path.write_bytes(onnx.load(onnx_file(path)).SerializeToString().replace(b"output", b"outp\xe9t"))
    np.savez(tmp_path / "capture.npz", input=np.int8([[0, 1, 2, 3]]))
    assert main(["diff", str(tmp_path / "capture.npz"), str(path)]) == 2
    assert (
        capsys.readouterr().err
        == f"lite diff: {path}: the name 'outp\\xe9t' is not UTF-8, which ONNX requires\n"
    )


@pytest.mark.parametrize(
    "error, text",
    [
        (MemoryError(), "out of memory\n"),
        (MemoryError("Unable to allocate 8 TiB"), "out of memory: Unable to allocate 8 TiB\n"),
        (KeyError("two\nlines"), "internal error: KeyError: 'two\\nlines' (test_failures.py, line"),
        (SystemExit(1), "stopped by sys.exit(1)\n"),
        (BrokenPipeError("the interpreter has gone"), "the interpreter has gone\n"),
        (RecursionError("too deep"), "internal error: RecursionError: too deep"),
    ],
)
def test_no_failure_has_the_status_of_a_difference(monkeypatch, capsys, error, text):
    def fail(args):
        raise error

    monkeypatch.setattr(diff, "run", fail)
    assert main(["diff", "capture.log", "model.onnx"]) == 2
    message = capsys.readouterr().err
    assert message.startswith(f"lite diff: {text}")
    assert message.count("\n") == 1
