"""The fixture `lite_board` in a user's own suite, and `lite.host.testing`."""

import configparser
import os
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from lite.capture import capture
from lite.host import testing
from lite.host.device.session import HungError, RaisedError
from tests.harness import targets, toolchain

GESTURES = toolchain.ROOT / "examples/gestures"


def plugin():
    config = configparser.ConfigParser()
    config.read(toolchain.ROOT / "setup.cfg")
    return config["options.entry_points"]["pytest11"].partition("=")[2].strip()


def run_pytest(*arguments, **environment):
    """pytest in a process of its own, with only the plugin that setup.cfg names."""
    command = [sys.executable, "-m", "pytest", "-p", plugin(), "-p", "no:cacheprovider", "-rs", *arguments]
    environment.update(PYTEST_DISABLE_PLUGIN_AUTOLOAD="1", PYTHONPATH=str(toolchain.ROOT))
    return subprocess.run(
        command, env={**os.environ, **environment}, capture_output=True, text=True, timeout=300
    )


def micropython():
    return shlex.join(toolchain.interpreter("current"))


def test_the_gestures_example_on_a_32_bit_bundle():
    command, environment = targets.command("x86-board", "128K")
    done = run_pytest(
        GESTURES, "--lite-interpreter", shlex.join(command), MICROPYPATH=environment["MICROPYPATH"]
    )
    assert "3 passed" in done.stdout, done.stdout


def test_the_gestures_example_through_a_port(board):
    done = run_pytest(GESTURES, "--lite-port", board.port)
    assert "3 passed" in done.stdout, done.stdout


def test_the_gestures_data_are_what_the_generator_makes():
    subprocess.run([sys.executable, GESTURES / "generate.py"], check=True)
    assert Path("gestures.csv").read_text() == (GESTURES / "gestures.csv").read_text()


def test_with_no_board_it_skips_and_nothing_heavy_is_imported():
    Path("test_mine.py").write_text(
        "import sys\n"
        "def test_board(lite_board): assert False\n"
        "def test_light():\n"
        "    loaded = {name for name in sys.modules if name.split('.')[0] in ('lite', 'numpy', 'mpremote')}\n"
        "    assert loaded == {'lite', 'lite.host', 'lite.host.pytest_plugin'}\n"
    )
    done = run_pytest("test_mine.py")
    assert "1 passed, 1 skipped" in done.stdout and "give --lite-port" in done.stdout, done.stdout


def test_a_failed_assertion_shows_the_report():
    Path("test_mine.py").write_text(
        "def test_model(lite_board):\n"
        "    assert lite_board.validate('digits.onnx', 'faulty.py', 'samples.npy').passed\n"
    )
    done = run_pytest("test_mine.py", f"--lite-interpreter={micropython()}")
    assert "1 failed" in done.stdout and done.stdout.count("\nCause: a constant scale and offset") == 1


@pytest.fixture
def lite_board():
    board = testing.Board(None, micropython())
    yield board
    board.close()


def test_a_result_has_the_keys_of_the_json(lite_board, validate):
    options = {"labels": Path("labels.npy"), "atol": {"centered": 1e-3, None: 1e-4}, "max_latency": 60_000}
    result = lite_board.validate(Path("digits.onnx"), Path("faulty.py"), Path("samples.npy"), **options)
    expected = validate("--json", "--labels=labels.npy", script="faulty.py").json
    assert not result and repr(result) == "<Result: failed at centered>" and "FAILED: 10 of 10" in str(result)
    assert {key for key in expected if getattr(result, key) != expected[key]} <= {
        "latency_ms",
        "heap",
        "criteria",
    }


def test_a_function_and_arrays_need_no_files(lite_board):
    Path("same.py").write_text("def run(x): return x")
    result = lite_board.validate(lambda x: x, "same.py", np.eye(2), labels=["a", "b"], function="run")
    assert result and result.confusion == [[1, 0], [0, 1]]


@pytest.mark.parametrize("options", [{"min_agreement": 99}, {"min_agree": 0.9}, {"atol": -1}])
def test_a_wrong_option_is_an_error(lite_board, options):
    with pytest.raises(ValueError, match=next(iter(options)).replace("_", "-")):
        lite_board.validate("digits.onnx", "predict.py", "samples.npy", **options)


def test_code_runs_in_the_working_folder_and_keeps_its_globals(lite_board):
    Path("mine.py").write_text("def half(x):\n    return 1 // x")
    assert lite_board.run("from mine import half") == ""
    with pytest.raises(RaisedError, match='(?s)ZeroDivisionError.*mine.py", line 2, in half'):
        lite_board.run("half(0)")
    assert lite_board.run("print(half(1))") == "1\n"
    with pytest.raises(HungError):
        lite_board.run("while True: pass", timeout=0.2)
    assert lite_board.run("print('half' in globals())") == "False\n"


def test_allocations_are_counted(lite_board):
    assert lite_board.allocated("data[0] = 1", setup="data = bytearray(1)") == 0
    assert 5000 <= lite_board.allocated("bytearray(5000)") < 5200
    assert lite_board.allocated("bytearray(5000); gc.collect()", setup="import gc") != 0


def test_diff_gives_the_same_kind_of_result():
    with open("capture.log", "wb") as file:
        capture("x", np.float32([1, 2, 3.5]), file)
    np.savez("right.npz", x=np.float32([1, 2, 3]))
    result = testing.diff(Path("capture.log"), "right.npz")
    assert (result.passed, result.first) == (False, "x") and "First difference: x" in str(result)
    assert testing.diff("capture.log", "right.npz", atol=0.5, strict=True, run=0, plot="diff.png").passed
    assert Path("diff.png").exists()


def test_the_place_to_run_is_no_option(lite_board):
    with pytest.raises(ValueError, match="--lite-interpreter"):
        lite_board.validate("digits.onnx", "predict.py", "samples.npy", interpreter="another")


def test_a_port_after_a_space_never_hides_the_configuration(tmp_path):
    port = tmp_path / "dev/ttyACM0"
    port.parent.mkdir()
    port.touch()
    Path("pytest.ini").write_text("[pytest]\npython_functions = check_*")
    Path("test_mine.py").write_text("def check_it(): pass")
    done = run_pytest("--lite-port", port)
    assert done.returncode == pytest.ExitCode.USAGE_ERROR and f"write --lite-port={port}:" in done.stderr
    assert "1 passed" in run_pytest("test_mine.py", "--lite-port", port).stdout
