"""The user's script on a device: whose modules it gets, what it may return, and what a call allocates."""

import shlex
import subprocess
import sys
import textwrap
from array import array

import pytest

from lite.host.device import heap, script, session
from lite.host.device.link import connect
from lite.host.wire.capture import Captured
from tests.harness import toolchain


def floats(*values):
    return [Captured(0, "x", "float32", (len(values),), data=array("f", values).tobytes())]


def values(tensors):
    return [list(array({"float32": "f", "int8": "b"}[tensor.dtype], tensor.data)) for tensor in tensors]


@pytest.fixture
def start(project):
    def started(device, code):
        (project / "model.py").write_text(textwrap.dedent(code))
        return script.Script(device, script.Job(str(project / "model.py"), "predict", 60), floats(1), print)

    return started


# Modules

OLD, NEW = (
    "from array import array\nanswer = array('f', [1])",
    "from array import array\nanswer = array('f', [2])",
)
ANSWER = "from {} import answer\ndef predict(x): return answer"


@pytest.mark.parametrize(
    "on_flash, on_pc, module",
    [
        ({"classifier.py": OLD}, "classifier.py", "classifier"),
        ({"lib/classifier.py": OLD}, "lib/classifier.py", "classifier"),
        ({"net/__init__.py": "", "net/layers.py": OLD}, "net/layers.py", "net.layers"),
        ({"classifier.py": OLD, "app.py": "from classifier import answer"}, "classifier.py", "app"),
    ],
    ids=["a module", "in lib", "in a package", "through a module on flash"],
)
def test_the_scripts_folder_wins_over_what_boot_imported(
    plug_in, flash, project, start, on_flash, on_pc, module
):
    for path, source in [
        *((flash / name, source) for name, source in on_flash.items()),
        (project / on_pc, NEW),
    ]:
        path.parent.mkdir(exist_ok=True)
        path.write_text(source)
    with connect(plug_in(boot=f"import {module}").port) as link:
        assert values(start(link, ANSWER.format(module)).call(floats(0), 1).results) == [[2]]


def test_what_boot_set_up_stays_if_the_folder_replaces_none_of_it(plug_in, start):
    board = plug_in(settings=OLD, boot="import settings\nsettings.answer[0] = 5")
    with connect(board.port) as link:
        assert values(start(link, ANSWER.format("settings")).call(floats(0), 1).results) == [[5]]


@pytest.mark.parametrize("module", ["lite.capture", "lite.trace"])
def test_captures_are_switched_wherever_they_were_imported(plug_in, start, capsys, module):
    board = plug_in(steps=f"from {module} import capture", boot="import steps")
    code = f"""
        import steps
        from {module} import capture
        def predict(x):
            capture("here", x)
            steps.capture("there", x)
            return x
    """
    with connect(board.port) as link:
        running = start(link, code)
        assert running.call(floats(3), 1).captures == []
        assert [tensor.name for tensor in running.call(floats(3), 1, capturing=True).captures] == [
            "here",
            "there",
        ]
    assert capsys.readouterr().out == ""


def test_a_full_stack_gets_advice(device, start):
    with pytest.raises(
        ValueError, match=r"recursion.*\(model.py line 1, in deep\); the board's stack is full"
    ):
        start(device, "def deep(): deep()\ndeep()")


def test_an_interpreter_needs_neither_mpremote_nor_mpy_cross():
    absent = "import sys; sys.modules.update(dict.fromkeys(['mpremote', 'serial', 'mpy_cross']))"
    arguments = ["digits.onnx", "predict.py", "samples.npy"]
    arguments += ["--interpreter", shlex.join(toolchain.interpreter("current"))]
    code = f"{absent}; from lite.host.cli import main; sys.exit(main(['validate', *{arguments}]))"
    done = subprocess.run(
        [sys.executable, "-c", code], cwd=toolchain.ROOT / "examples/digits", capture_output=True
    )
    assert done.returncode == 0, done.stderr


# Inputs and outputs


def test_results_may_come_in_a_list(device, start):
    code = """
        from array import array
        a, b = array("b", [1, 2]), array("b", [3])
        def predict(x):
            return [[a], [a, b], (a, b), [[4, 5]], [4, 5], (a, 7)][int(x.data[0])]
    """
    running = start(device, code)

    def shapes(case, outputs):
        return [tensor.shape for tensor in running.call(floats(case), outputs).results]

    assert values(running.call(floats(0), outputs=1).results) == [[1, 2]]
    assert shapes(1, outputs=2) == shapes(2, outputs=3) == [(2,), (1,)]
    assert shapes(3, outputs=1) == [(1, 2)]
    assert shapes(4, outputs=2) == [(2,)]
    assert shapes(5, outputs=2) == [(2,), ()]


def test_samples_may_differ_in_shape(device, start):
    running = start(device, "def predict(x): return x")
    for sample in ([1, 2, 3], [4], list(range(200))):
        assert values(running.call(floats(*sample), 1).results) == [sample]


# The heap

COLLECTS = [
    "bytearray(5000); gc.collect()",
    "bytearray(5000); gc.collect(); bytearray(300)",
    "gc.collect(); [(n,) for n in range(100)]",
    "[len(bytearray(20000)) for _ in range(200)]",  # the heap runs out
]


def allocated_by(device, start, statement):
    running = start(device, f"import gc\ndef predict(x):\n    {statement}\n    return x")
    return [running.call(floats(1), 1).cost.allocated for _ in range(10)]


def test_a_call_is_counted_exactly(device, start):
    code = "def predict(x):\n    if x.size > 1: bytearray(5000)\n    return x"
    running = start(device, code)
    assert [running.call(floats(1), 1).cost.allocated for _ in range(10)] == [0] * 10
    assert all(5000 <= running.call(floats(1, 2), 1).cost.allocated < 5100 for _ in range(10))


@pytest.mark.parametrize("statement", COLLECTS)
def test_a_call_that_collects_is_not_counted(device, start, statement):
    assert allocated_by(device, start, statement) == [None] * 10


def test_allocated(device):
    assert heap.allocated(device, "n += 1\nlocal = n", setup="n = 0") == 0
    assert 5000 <= heap.allocated(device, "bytearray(5000)") < 5100
    for statement in COLLECTS:
        assert heap.allocated(device, statement, setup="import gc") is None
    swallows = "try:\n    bytearray(100)\nexcept MemoryError:\n    pass"
    assert heap.allocated(device, swallows) >= 100
    assert heap.allocated(device, "cache.setdefault(1, 2)", setup="cache = {}") != 0  # on first use only


def test_memory_that_is_given_back_at_once_is_not_zero(device):
    assert heap.allocated(device, "items.append(1); items.clear()", setup="items = [0] * 4") != 0


def test_code_that_raises_or_leaves_the_heap_locked(device):
    with pytest.raises(session.RaisedError, match="ZeroDivisionError") as raised:
        heap.allocated(device, "1 // 0")
    assert raised.value.traceback.startswith("Traceback")
    assert device.run("import micropython\nprint(1)\nmicropython.heap_lock()") == "1\n"
    assert device.eval("[1] * 2") == [1, 1]
