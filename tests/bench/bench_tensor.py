"""Tensors: the cost of watching and printing them, their heap and stack, and `str` beside NumPy."""

import timeit
from pathlib import Path

import numpy as np

from lite.tensor import Tensor
from tests.harness import targets
from tests.harness.report import table

MICRO = Path(__file__).parent / "micro"
STYLES = "aten", "compact", "stats"

LAYER = 8000  # elements: the output of one layer of a keyword spotter
# job, data, elements, and the most times the built-ins that a native bundle should take
WATCHES = [
    *(("Stats", data, LAYER, 1) for data in ("int8", "int8-quantized", "uint8", "int16", "int16-quantized")),
    ("Stats", "int8-relu-quantized", LAYER, 1),
    ("Stats", "int8-first", LAYER, 1),
    ("Stats", "int8-last", LAYER, 1),
    ("Stats", "float32", LAYER, 2),
    ("Stats", "float32-relu", LAYER, 2),
    ("ensure_finite", "float32", LAYER, 0.25),
    ("FirstNonFinite", "float32", LAYER, 0.25),
    ("ensure_range", "float32", LAYER, ""),
    ("log_outputs", "int8-quantized", LAYER, ""),
    ("Stats", "int8-quantized", 64, ""),
    ("Stats", "float32", 64, ""),
]
# style, libtorch's format for the data, columns (0 for a vector)
PRINTS = [
    *(("aten", kind, 100) for kind in ("fixed", "scientific", "scaled", "whole")),
    ("aten", "fixed", 0),
    *(("compact", kind, 100) for kind in ("fixed", "scientific")),
    ("compact", "fixed", 10),
    ("compact", "fixed", 0),
]


def _numbers(target, script, *arguments):
    """The numbers on each line that a script prints."""
    output = targets.run(target, MICRO / script, *arguments).stdout
    return [list(map(float, line.split())) for line in output.splitlines()]


def _names(cases):
    return [":".join(map(str, case[:3])) for case in cases]


def _runs(on):
    return 2 if on.counts_instructions else 7


def _unit(on):
    """The name of the clock's thousandth of a microsecond."""
    return "instructions" if on.counts_instructions else "ns"


def _watching(on):
    print(f"{on.title}: times the built-in `min`, `max` and `sum` of the same buffer together.")
    print("`first` and `last` are the axis of 64 channels, each with its own scale.\n")
    native, bytecode = (_numbers(each, "tensor_watch.py", _runs(on), *_names(WATCHES)) for each in on[:2])
    rows = [
        (job, data, count, most, f"{time / base:.2f}", f"{1000 * time / count:,.0f}", f"{slow / its:.2f}")
        for (job, data, count, most), (base, time), (its, slow) in zip(WATCHES, native, bytecode)
    ]
    table(("job", "data", "elements", "target", "native", f"{_unit(on)} each", "bytecode"), rows)


def _steps(on):
    (native, [heap]), (bytecode, _) = (_numbers(each, "trace_steps.py") for each in on[:2])
    print(f"{on.title}, {heap / 1e6:.1f} MB heap: {_unit(on)} in a call of a function that adds two ints.\n")
    titles = "bare", "wrapped, tracer off", "Profile, heap=False", "Profile"
    rows = [
        (title, *(f"{1000 * time:,.0f}" for time in times)) for title, *times in zip(titles, native, bytecode)
    ]
    table(("call", "native", "bytecode"), rows)


def _printing(on):
    print(f'{on.title}, 2,000 float32 values: times a loop of `"%.4f" % x`. Native: at most 3.\n')
    results = [_numbers(each, "tensor_speed.py", 2000, _runs(on), *_names(PRINTS)) for each in on[:2]]
    rows = [
        (style, kind, columns or "vector", *(f"{time / loop:.1f}" for loop, time in times))
        for (style, kind, columns), *times in zip(PRINTS, *results)
    ]
    table(("style", "data", "columns", "native", "bytecode"), rows)


def _growth(on):
    print(f"{on.title}, native: ten times the elements may take at most twelve times as long.\n")
    cases = _names((style, "scientific", 100) for style in STYLES)
    small, large = (_numbers(on.native, "tensor_speed.py", n, _runs(on), *cases) for n in (2000, 20_000))
    rows = [(style, f"{many / few:.1f}") for style, (_, few), (_, many) in zip(STYLES, small, large)]
    table(("job", "20,000 values over 2,000"), rows)


def _least_heap(style, count):
    """The least free heap, to 1 kB, in which the job is done."""
    for kilobytes in range(2, 48):
        script = MICRO / "tensor_heap.py"
        done = targets.run("x86-board", script, count, kilobytes * 1000, style, heap="300K", check=False)
        if not done.returncode:
            return kilobytes
        assert b"MemoryError" in done.stdout + done.stderr, done
    return "more"


def _heap():
    print(
        "A 32-bit interpreter, native: kB of free heap that a job needs, beyond the data and lite's code.\n"
    )
    rows = [(style, *(_least_heap(style, count) for count in (2000, 20_000))) for style in STYLES]
    table(("job", "2,000 values", "20,000 values"), rows)


def _stack(on):
    print(f"{on.title}: the most bytes of stack that printing a tensor needs, to within one call.\n")
    native, bytecode = (map(int, _numbers(each, "tensor_stack.py")[0]) for each in on[:2])
    table(("call", "native", "bytecode"), list(zip(("str(t)", 'log.info("%s", t)'), native, bytecode)))


def _beside_numpy():
    print("CPython, 1,000,000 elements: `str(Tensor(a))` beside `numpy.array2string(a)`. At most 1 times.\n")
    rows = []
    for dtype in "float32", "float64", "int32":
        for shape in (1_000_000,), (1000, 1000), (100, 100, 100):
            array = (np.random.default_rng(0).standard_normal(shape) * 10).astype(dtype)
            works = lambda array=array: str(Tensor(array)), lambda array=array: np.array2string(array)
            rounds = [[timeit.timeit(work, number=3) / 3 for work in works] for _ in range(50)]
            ours, theirs = map(min, zip(*rounds))
            rows.append(
                (f"{dtype}{list(shape)}", f"{ours * 1e6:.0f}", f"{theirs * 1e6:.0f}", f"{ours / theirs:.2f}")
            )
    table(("array", "lite (us)", "NumPy (us)", "ratio"), rows)


def main():
    on = targets.benched()
    for measure in _watching, _steps, _printing, _growth, _stack:
        measure(on)
    _heap()
    _beside_numpy()
