"""Helpers for board tests. They run on CPython and on MicroPython alike."""

import gc
import os
import sys

MICROPYTHON = sys.implementation.name == "micropython"

if MICROPYTHON:
    from micropython import heap_lock, heap_unlock
else:
    heap_lock = heap_unlock = int

try:
    from bundled_with import OPTIONS as _OPTIONS  # which the harness writes beside a bundle
except ImportError:
    _OPTIONS = ()

SINGLE_FIRMWARE = float("16777217") == float("16777216")  # whether the interpreter's own floats are narrow
SINGLE_FLOATS = SINGLE_FIRMWARE or "SINGLE_FLOATS" in _OPTIONS  # whether lite treats floats as 4 bytes
SMALL_LOG = any("log_small" in option for option in _OPTIONS)  # whether `lite.log.Logger` is the small one
WAITING = 7 if SMALL_LOG else 16  # how many records its queue holds
HOSTED = hasattr(os, "getenv") and "NO_THREADS" not in _OPTIONS  # whether lite sees an operating system


class _NoHeap:
    def __enter__(self):
        heap_lock()

    def __exit__(self, kind, error, traceback):
        heap_unlock()


# `with no_heap:` makes any allocation a MemoryError. It does nothing on CPython.
no_heap = _NoHeap()


def leave_free(size):
    """Fill MicroPython's heap but for `size` bytes, for as long as the result is kept.

    The collector takes any data that looks like a pointer for one, so stray objects may lie anywhere.
    Small pieces fit around them, and the smallest fill the holes.
    """
    ballast = None
    gc.collect()
    for _ in range((gc.mem_free() - size - 16_000) // 1024):
        ballast = (ballast, bytearray(960))
    while gc.mem_free() > size:
        ballast = (ballast,)
    return ballast


def case_path(name):
    """The path of a file under tests/cases. Tests run from the project's root."""
    return "tests/cases/" + name


def read_file(path):
    with open(path, "rb") as file:
        return file.read()


def scratch_path(name):
    """A path in a folder that the test run owns and removes. Skips the test where there is none."""
    if MICROPYTHON and os.getcwd() == "/rom":
        _skip("this firmware has no writable file system")
    return ((hasattr(os, "getenv") and os.getenv("SCRATCH")) or ".") + "/" + name


def _skip(reason):
    import pytest  # here, since benchmarks use this module too

    pytest.skip(reason)


def need(module, *attributes):
    """Import `module` and return it. Skips the test if the firmware lacks it, or one of `attributes`."""
    try:
        found = __import__(module)
    except ImportError:
        _skip("this firmware has no " + module)
    for name in attributes:
        if not hasattr(found, name):
            _skip("this firmware has no %s.%s" % (module, name))
    return found


def complex_number(real, imaginary):
    """`complex(real, imaginary)`, or a skip. Without that type, a literal stops a whole file from loading."""
    return need("builtins", "complex").complex(real, imaginary)


def split_lines(text):
    """`text.splitlines()`, which small builds lack, for lines that end in a line feed."""
    lines = text.split("\n" if isinstance(text, str) else b"\n")
    return lines if lines[-1] else lines[:-1]


def randint(low, high):
    """`random.randint`, which small builds lack, for ranges of up to some millions."""
    return low + need("random").getrandbits(30) % (high - low + 1)


def choice(items):
    """`random.choice`, which small builds lack too."""
    return items[randint(0, len(items) - 1)]
