"""Training code as the reference."""

import json
import os
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import soundfile

from tests.harness import toolchain

TRAIN = """
    import numpy as np
    from lite.trace import capture
    print("loaded")

    def predict(x):
        centered = x - x.mean()
        capture("centered", centered)
        energy = (centered**2).sum(axis=1)
        capture("energy", energy)
        return energy / energy.sum()
"""
BOARD = """
    from array import array
    from lite.capture import capture

    def predict(x):
        mean = sum(x.data) / 64
        centered = array("f", [pixel - mean for pixel in x.data])
        capture("centered", centered)
        energy = [sum(value * value for value in centered[at : at + 8]) for at in range(0, 64, 8)]
        capture("energy", energy)
        return [value / sum(energy) for value in energy]
"""


def test_a_board_in_single_floats_agrees_with_doubles(validate):
    done = validate("--json", reference=TRAIN, code=BOARD)
    assert (done.status, done.json["agreement"], done.err) == (0, 1, "loaded\n")


def test_the_first_wrong_stage_and_its_cause_are_named(validate):
    report = validate("--json", reference=TRAIN, code=BOARD.replace("pixel - mean", "pixel - mean + 3")).json
    assert (report["verdict"], report["first"], report["kind"]) == ("failed", "centered", "offset")


def test_a_fault_in_the_input_is_found_as_for_a_model(validate):
    np.save("x.npy", np.random.default_rng(0).integers(0, 256, (12, 4, 4, 3), np.uint8))
    reference = "def predict(x): return (x @ [0.3, 0.6, 0.1]).sum(axis=1)"
    code = """
        def predict(x):
            gray = lambda at: 0.1 * x.data[at] + 0.6 * x.data[at + 1] + 0.3 * x.data[at + 2]
            return [sum(gray(row + at) for at in range(0, 12, 3)) for row in range(0, 48, 12)]
    """
    report = validate("--json", reference=reference, code=code, inputs="x.npy").json
    assert (report["first"], report["kind"]) == ("input", "reversed")


def test_what_the_reference_logs_goes_to_stderr(validate):
    reference = """
        import logging, sys
        log = logging.Logger("train")
        log.addHandler(logging.StreamHandler(sys.stdout))
        def predict(x):
            log.warning("seen")
            return x
    """
    np.save("x.npy", np.float16([[1.5], [2]]))
    done = validate("--json", reference=reference, code="predict = lambda x: list(x.data)", inputs="x.npy")
    assert (done.json["passed"], done.err) == (True, "seen\n" * 2)


def test_a_function_can_be_named_and_can_import_its_neighbours_afresh(validate):
    Path("pc").mkdir()
    Path("pc/model.py").write_text("from scales import GAIN\ndef run(x): return x[0] * GAIN")
    code = "def predict(x): return [pixel * 2 for pixel in x.data[:8]]"
    for gain, status in (2, 0), (10, 1):
        Path("pc/scales.py").write_text(f"GAIN = {gain}")
        assert validate(model="pc/model.py:run", code=code).status == status
    assert "scales" not in sys.modules and not any(entry.endswith("pc") for entry in sys.path)


def test_each_sample_is_given_once_in_order_and_may_be_changed(validate):
    reference = """
        total = 0
        def predict(x):
            global total
            x += 1
            total += int(x.sum())
            return total
    """
    code = "total = [0]\ndef predict(x):\n total[0] += sum(x.data) + 64\n return total[0]"
    assert validate(reference=reference, code=code).status == 0


def test_stages_may_be_named_input_and_output_and_may_repeat(validate):
    body = """
        from lite.capture import capture
        def predict(x):
            value = x[0, 3] / 16
            capture("input", value)
            for _ in range(2):
                value = {}
                capture("output", value)
            return -value
    """
    report = validate("--json", reference=body.format("value + 1"), code=body.format("value + 1 + _")).json
    assert report["first"] == "output#2"


def test_several_inputs_and_outputs(validate):
    np.savez("x.npz", b=[[1.0, 2.0]] * 2, a=[[5.0, 7.0]] * 2, labels=[0, 1])
    reference = "def predict(a, b, gain=1): return a - b, a.argmax()"
    code = "def predict(a, b): return [a[0] - b[0], a[1] - b[1]], {}"
    assert validate(reference=reference, code=code.format(1), inputs="x.npz").status == 0
    assert (
        validate("--json", reference=reference, code=code.format(0), inputs="x.npz").json["first"]
        == "output:1"
    )
    assert validate(reference="predict = lambda x: x", inputs="x.npz").is_refusal("b and a could each be")


def test_sounds_of_unequal_length(validate):
    for name, values in {"loud/a": [900, -800, 700], "quiet/b": [1, -2]}.items():
        Path("set", name).parent.mkdir(parents=True)
        soundfile.write(f"set/{name}.wav", np.int16(values), 8000)
    reference = "def predict(x): return int(abs(x).mean() < 100)"
    code = "def predict(x): return int(sum(map(abs, x.data)) / len(x.data) < 100)"
    report = validate("--json", reference=reference, code=code, inputs="set").json
    assert (report["passed"], report["classes"], report["confusion"]) == (
        True,
        ["loud", "quiet"],
        [[1, 0], [0, 1]],
    )
    code = "def predict(x): return [value / 2 for value in x.data]"
    assert validate(reference="def predict(x): return x / 2", code=code, inputs="set").status == 0


@pytest.mark.parametrize(
    "reference, words",
    [
        (
            "import numpy\ndef shaped(x):\n return numpy.reshape(x, 5)\ndef predict(x): return shaped(x)",
            "on sample 0, the reference raised ValueError: cannot reshape array of size 64 into shape (5,) "
            "(train.py line 3, in shaped)",
        ),
        ("calls = [1, 1]\npredict = lambda x: calls.pop()", "on sample 2, the reference raised IndexError"),
        ("\nimport absent", "importing train.py, the reference raised ModuleNotFoundError: No module named"),
        ("\ndef predict(x)", "(train.py line 2)"),
        ("open('absent.pkl')", "raised FileNotFoundError"),
        ("raise SystemExit(0)", "raised SystemExit: 0 (train.py line 1, in <module>)"),
        ("def run(x): pass", "train.py has no function predict(x): write one, or name it as train.py:NAME"),
        ("def predict(x): pass", "the reference returned None"),
        ("def predict(x): return 'walk'", "the reference returned 'walk': return scores"),
    ],
)
def test_what_goes_wrong_in_the_reference_is_the_users_own(validate, reference, words):
    assert validate("--port", "absent", reference=reference).is_refusal(words)


def test_a_reference_that_changes_the_working_folder_keeps_that_to_itself(validate):
    Path("training").mkdir()
    Path("training/gain.txt").write_text("2")
    Path("training/script.py").write_text("def predict(x): return [2 * value for value in x.data]")
    reference = """
        import os, pathlib
        os.chdir("training")
        def predict(x):
            return x * int(pathlib.Path("gain.txt").read_text())
    """
    done = validate("--plot=report.png", reference=reference, code="def predict(x): return x")
    assert done.status == 1 and Path("report.png").exists()


def test_whatever_a_reference_does_with_stdout_the_json_stays_whole():
    Path("train.py").write_text(
        "import io, os, sys\n"
        "sys.stdout = io.TextIOWrapper(sys.stdout.buffer, 'utf-8')\n"
        "def predict(x):\n"
        "    os.write(1, b'from C\\n')\n"
        "    os.write(sys.stdout.fileno(), b'by number\\n')\n"
        "    return x\n"
    )
    Path("same.py").write_text("def predict(x): return x")
    command = [sys.executable, "-m", "lite", "validate", "train.py", "same.py", "samples.npy", "--json"]
    command += "--interpreter", shlex.join(toolchain.interpreter("current"))
    environment = {**os.environ, "PYTHONPATH": str(toolchain.ROOT)}
    done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=120)
    assert json.loads(done.stdout)["passed"] and done.stderr.count("from C\nby number\n") == 10
