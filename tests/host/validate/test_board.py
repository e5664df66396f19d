"""The digits example from end to end: through real mpremote to MicroPython on a pty, or on a local one."""

import itertools
import os
import re
import shlex
import signal
import sys
from pathlib import Path

import numpy as np
import onnxruntime
import pytest

from lite.host._base import progress
from lite.host.compare.references.model import ModelReference
from lite.host.device import link, script, session
from tests.harness import pty_board, targets

# Does something when sample 3 comes, and is right otherwise.
AT_SAMPLE_3 = """
import sys, time, predict as right
calls = 0
def predict(x):
    global calls
    calls += 1
    if calls == 4:
        {}
    return right.predict(x)
"""
WAITS = AT_SAMPLE_3.format("print('now' + '!')\n        while True: time.sleep_ms(10)")


@pytest.fixture(params=["board", "interpreter"])
def where(request):
    return ("--port", request.getfixturevalue("board").port) if request.param == "board" else ()


def test_a_right_script_passes_and_leaves_nothing(validate, board):
    before = sorted(os.listdir())
    done = validate("--port", board.port, "--labels", "labels.npy", "--json")
    assert (done.status, done.err) == (0, "")
    report = done.json
    assert (report["passed"], report["samples"], report["agreement"]) == (True, 10, 1)
    assert report["accuracy"] == {"board": 1, "reference": 1}
    assert report["confusion"] == np.diag(np.bincount(np.load("labels.npy"))).tolist()
    assert report["first"] is report["cause"] is report["stopped"] is None
    assert report["error"]["max_abs"] < 1e-6
    assert (os.listdir(board.folder), sorted(os.listdir())) == ([], before)


def test_a_fault_is_named_from_a_bundle(validate, tmp_path):
    with pty_board.Board(tmp_path, library=targets.library("current-bundle")) as board:
        done = validate("--port", board.port, "--labels", "labels.npy", "--json", script="faulty.py")
    report, labels = done.json, np.load("labels.npy")
    assert (done.status, report["passed"], report["first"]) == (1, False, "centered")
    assert "0..1 where the reference is -1..1" in report["cause"]

    pixels = np.float32(np.load("samples.npy")).reshape(-1, 64) / 2 + 8  # what the fault comes to
    answers = onnxruntime.InferenceSession("digits.onnx").run(None, {"pixels": pixels})[0].argmax(axis=1)
    expected = np.zeros((10, 10), int)
    np.add.at(expected, (labels, answers), 1)
    assert report["confusion"] == expected.tolist()
    assert report["agreement"] == report["accuracy"]["board"] == np.mean(answers == labels) < 1


def test_captures_are_sent_only_for_the_worst_samples(validate):
    code = """
        import faulty
        from lite.trace import capture
        from lite.vector import Vector
        class Spy:
            typecode = "f"
            def __len__(self): return 1
            def data(self):
                print("sent")
                return Vector(1, typecode="f").data()
        def predict(x):
            capture("spy", Spy())
            return faulty.predict(x)
    """
    done = validate(code=code)
    assert (done.status, done.err) == (1, "sent\n" * 3)
    assert "The reference has no value named spy" in done.out


def test_a_tracers_captures_are_switched_too(validate):
    code = """
        from faulty import net
        from lite.trace import Tracer, capture_outputs
        centered = Tracer(after=capture_outputs()).wrap(net.centered, "centered")
        def predict(x):
            return net.probabilities(net.logits(net.hidden(net.fc1(centered(x.reshape(8, 8))))))
    """
    done = validate("--json", code=code)
    assert (done.json["first"], done.err) == ("centered", "")


def test_a_script_with_no_captures_is_told_to_add_them(validate):
    done = validate("--function=run", code="from faulty import net\ndef run(x): return net(x.reshape(8, 8))")
    assert done.status == 1
    assert "First difference: probabilities" in done.out and "lite.capture.capture" in done.out


def test_prints_are_shown_and_never_taken_for_results(validate, where):
    code = r"""
        import predict as right
        from lite.log import Logger
        from lite.capture import capture
        def predict(x):
            Logger("app").warning("%.1f°", -2.5)
            capture("probabilities", [0.0] * 10)
            print("\x04\x04>OK \x1b[2J", end="")
            return right.predict(x)
    """
    done = validate(*where, "--json", code=code)
    assert done.json["passed"]
    assert done.err.count("-2.5°\n") == done.err.count("\\x04\\x04>OK \\x1b[2J\n") == 10


@pytest.fixture
def impatient(monkeypatch):
    """Give sample 3 one second. `--timeout` would also hurry the import, which a busy machine slows."""
    call, calls = script.Script.call, itertools.count()

    def hurried(running, *args, **options):
        running._timeout = 1 if next(calls) == 3 else session.TIMEOUT
        return call(running, *args, **options)

    return lambda: monkeypatch.setattr(script.Script, "call", hurried)


def stopped_at_3(done, cause):
    report = done.json
    assert (done.status, report["passed"], report["samples"], report["agreement"]) == (2, False, 3, 1)
    assert report["stopped"]["sample"] == 3 and re.search(cause, report["stopped"]["cause"])
    assert done.err.endswith(f"lite validate: stopped at sample 3: {report['stopped']['cause']}\n")


@pytest.mark.parametrize(
    "statement, cause",
    [
        ("1 // 0", r"ZeroDivisionError.* \(script.py line 8, in predict\)"),
        ("sys.exit()", r"sys.exit\(\)"),
        ("while True: time.sleep_ms(10)", r"did not finish in 1 s \(script.py line 8, in predict\)"),
    ],
    ids=["raises", "exits", "hangs"],
)
def test_a_script_that_stops(validate, where, impatient, statement, cause):
    if "while" in statement:
        impatient()
    stopped_at_3(validate(*where, "--json", code=AT_SAMPLE_3.format(statement)), cause)


@pytest.mark.parametrize(
    "statement, cause",
    [
        ("return [0.5, 0.5]", r"returned \[2\], but the reference gives \[1,10\] for probabilities"),
        ("return None", "the result, a NoneType, makes no Tensor"),
        ("bytearray(1 << 28)", "MemoryError"),
    ],
)
def test_a_call_that_gives_no_result(validate, statement, cause):
    stopped_at_3(validate("--json", code=AT_SAMPLE_3.format(statement)), cause)


@pytest.mark.parametrize(
    "fault, cause",
    [("unplug", "the cable was pulled"), ("reset", "the board reset"), ("freeze", "did not stop it")],
)
def test_a_board_that_stops(validate, board, monkeypatch, impatient, fault, cause):
    monkeypatch.setattr(session, "_GRACE", 0.2)
    monkeypatch.setattr(link, "_PARTING", 0.2)
    board.when(b"now!", getattr(board, fault))
    if fault == "freeze":
        impatient()
    stopped_at_3(validate("--port", board.port, "--json", code=WAITS), cause)


def test_ctrl_c_reports_what_was_done_and_frees_the_board(validate, board):
    board.when(b"now!", lambda: signal.raise_signal(signal.SIGINT))
    stopped_at_3(validate("--port", board.port, "--json", code=WAITS), "Ctrl-C")
    assert validate("--port", board.port).status == 0


def test_ctrl_c_while_comparing_is_no_pass(validate, monkeypatch):
    monkeypatch.setattr(ModelReference, "check", lambda *_: signal.raise_signal(signal.SIGINT))
    done = validate("--json", script="faulty.py")
    assert (done.status, done.json["samples"], done.json["near_ties"]) == (2, 10, [])
    assert "while comparing, Ctrl-C" in done.err


def test_a_difference_outranks_a_stop(validate):
    done = validate(code=AT_SAMPLE_3.format("1 // 0").replace("predict as right", "faulty as right"))
    assert done.status == 1
    assert "3 of 3 samples differ" in done.out and "First difference: centered" in done.out
    assert "stopped at sample 3" in done.out


@pytest.mark.parametrize(
    "code, words",
    [
        ("import absent", "importing script.py: the board raised ImportError: no module named 'absent'"),
        ("\ndef predict(x) pass", "SyntaxError: invalid syntax (script.py line 2)"),
        ("import lite.absent", "lite install --features can add it"),
        ("def run(x): pass", "script.py has no function predict(x)"),
        ("\ufeffdef predict(x): pass", "byte order mark"),
    ],
)
def test_a_script_that_cannot_start(validate, code, words):
    done = validate(code=code)
    assert (done.status, done.out, done.err.count("\n")) == (2, "", 1) and words in done.err


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_byte_order_mark_in_an_imported_file_is_named(validate, where, encoding):
    Path("layers.py").write_text("import math\n", encoding)
    done = validate(*where, code="import layers")
    assert done.status == 2 and "the byte order mark of layers.py" in done.err


def test_a_script_that_runs_for_ever_at_import(validate):
    done = validate("--timeout=0.2", code="while True: pass")
    assert done.status == 2 and "importing script.py: the board did not finish in 0.2 s" in done.err


def test_a_board_without_lite(validate, tmp_path):
    with pty_board.serve(tmp_path) as port:
        assert "run lite install" in validate("--port", port).err


def test_the_script_wins_over_a_copy_on_the_board(validate, board):
    (board.folder / "predict.py").write_text("def predict(x): return [0.1] * 10")
    (board.folder / "boot.py").write_text("import predict")
    assert validate("--port", board.port).status == 0


@pytest.mark.parametrize("path, words", [("./absent", "No such file"), (sys.executable, "not MicroPython")])
def test_what_is_no_interpreter(validate, path, words):
    done = validate("--interpreter", path)
    assert done.status == 2 and words in done.err


def test_latency_is_of_predict_alone_and_heap_is_the_scripts(validate):
    code = """
        import time
        held, kept, answer = bytearray(100000), [], [0.1] * 10
        def predict(x):
            kept.append(bytearray(1000))
            bytearray(20000)
            time.sleep_ms(60 if len(kept) == 5 else 0)
            return answer
    """
    report = validate("--json", code=code).json
    assert report["latency_ms"]["worst"] >= 50 > 10 * report["latency_ms"]["median"]
    heap = report["heap"]
    assert 100_000 < heap["script"] < 105_000 and 21_000 < heap["call"] < 22_000
    assert 800 < heap["leak"] < 1_300


def test_what_the_first_calls_set_up_is_no_leak(validate):
    code = AT_SAMPLE_3.format("sys.path.append(bytearray(3000))")
    assert validate("--json", code=code).json["heap"]["leak"] == 0


def test_200_samples_stream_through_a_small_32_bit_heap(validate, monkeypatch):
    np.save("many.npy", np.random.default_rng(0).integers(0, 17, (200, 64)))
    command, environment = targets.command("x86-board", "160K")
    monkeypatch.setenv("MICROPYPATH", environment["MICROPYPATH"])
    report = validate("--interpreter", shlex.join(command), "--json", inputs="many.npy").json
    assert (report["passed"], report["samples"], report["heap"]["leak"]) == (True, 200, 0)


def test_progress_shows_the_time_left_and_makes_way_for_prints(validate, monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    monkeypatch.setattr(progress, "_PATIENCE", 0)
    err = validate(code=AT_SAMPLE_3.format("print('hello')")).err
    assert re.search(r"\r\x1b\[Khello\n\rlite validate: running, \[#{8}\.{12}\] 4 of 10, \d+:\d\d left", err)
    assert err.endswith("\r\x1b[K")


@pytest.mark.parametrize("options", [("--labels", "labels.npy"), ()])
def test_plot(validate, options):
    from matplotlib.image import imread

    os.rename("faulty.py", "$x^_$.py")  # which mathtext would refuse
    assert validate("--plot", "report.png", *options, script="$x^_$.py").status == 1
    pixels = (imread("report.png")[..., :3] * 255).round()
    assert (pixels == (0xD5, 0x5E, 0)).all(axis=-1).any()  # the mark of a sample that differs
