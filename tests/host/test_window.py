"""A Window with a push between any two opcodes, with a thread as the sensor, and with NumPy."""

from array import array

import numpy as np
import pytest

from lite.window import Window
from tests.harness import targets
from tests.harness.interrupts import at_every_boundary

SIZE = 8


def interrupted(pushed, burst, work, check):
    """Run `work(window)` with `burst` pushes at each boundary in turn, and `check(window, its result)`."""

    def prepare():
        window, results = Window(SIZE), []

        def push(count):
            for _ in range(count):
                window.push(window.pushed)

        push(pushed)
        return lambda: results.append(work(window)), lambda: push(burst), lambda: check(window, *results)

    return at_every_boundary(prepare)


@pytest.mark.parametrize("burst", [1, 2, 15, 16, 17, 24, 25, 100])
@pytest.mark.parametrize("pushed", [0, 3, 8, 23, 24, 27])
def test_a_copy_is_the_window_before_or_after_the_pushes(pushed, burst):
    def read(window):
        out = array("h", [-1] * SIZE)
        return list(out[: window.read_into(out)])

    def check(window, samples):
        assert samples in (list(range(pushed))[-SIZE:], list(range(pushed + burst))[-SIZE:])

    assert interrupted(pushed, burst, read, check) > 100


@pytest.mark.parametrize("pushed", [3, 23, 30])
def test_a_push_during_clear_brings_no_old_sample_back(pushed):
    def check(window, _):
        assert list(window) in ([], [pushed])

    assert interrupted(pushed, 1, Window.clear, check) > 4


def test_a_thread_may_be_the_sensor():
    script = """
import _thread
from array import array
from lite.window import Window
window, out, stop = Window(64, "i"), array("i", bytes(256)), []
def sense():
    while not stop:
        window.push(window.pushed)
    stop.append(2)
_thread.start_new_thread(sense, ())
torn = fresh = last = 0
while fresh < 200:
    if window.read_into(out) == 64:
        torn += list(out) != list(range(out[0], out[0] + 64))
        fresh += out[0] != last
        last = out[0]
stop.append(1)
while len(stop) < 2:
    pass
print(torn)
"""
    assert targets.run("current", "-c", script).stdout == b"0\n"


def test_it_fills_a_numpy_array_of_its_type():
    window, out = Window(4, "f"), np.zeros((2, 2), "float32")
    for value in range(6):
        window.push(np.float32(value))
    assert window.read_into(out) == 4 and out.tolist() == [[2, 3], [4, 5]]
    with pytest.raises(TypeError, match="window's typecode"):
        window.read_into(np.zeros(4))


@pytest.mark.parametrize("target", ["arm", "arm-bundle"])
def test_it_loads_no_vector(target):
    script = "import sys, lite.window; print('lite.vector' in sys.modules)"
    assert targets.run(target, "-c", script).stdout == b"False\n"
