"""The tensor printers and statistics: speed, growth with size, heap, and the compact style beside NumPy."""

import timeit
from pathlib import Path

import numpy as np

from lite.tensor import Tensor
from tests.harness import size, targets, toolchain
from tests.harness.report import table

MICRO = Path(__file__).parent / "micro"
ELEMENTS = 100_000
STYLES = "aten", "compact", "stats"
# style, libtorch's format for the data, columns (0 for a vector)
CASES = [
    ("aten", kind, columns) for kind in ("fixed", "scientific", "scaled", "whole") for columns in (0, 100)
]
CASES += [("compact", "fixed", 100), ("stats", "fixed", 100)]


def _times(target, count, runs, cases):
    """For each case, the microseconds of the plain loop and of lite."""
    names = [":".join(map(str, case)) for case in cases]
    output = targets.run(target, MICRO / "tensor_speed.py", count, runs, *names, heap="1M").stdout
    return [tuple(map(float, line.split())) for line in output.splitlines()]


def _speed(target, count):
    times = _times(target, count, 3, CASES)
    print(f'{target}, {count:,} float32 values, beside a loop of `"%.4f" % x`. Bundled aten: at most 5.\n')
    rows = [
        (
            style,
            kind,
            columns or "vector",
            f"{count * 1e6 / time:,.0f}",
            f"{count * 1e6 / loop:,.0f}",
            f"{time / loop:.1f}",
        )
        for (style, kind, columns), (loop, time) in zip(CASES, times)
    ]
    table(("job", "data", "columns", "values/s", "loop's values/s", "times the loop"), rows)


def _growth(target):
    print(f"{target}: ten times the elements may take at most twelve times as long.\n")
    cases = [(style, "scientific", 100) for style in STYLES]
    # The two sizes take turns, to share any noise.
    rounds = [[_times(target, count, 2, cases) for count in (ELEMENTS // 10, ELEMENTS)] for _ in range(6)]
    small, large = ([min(time for _, time in runs) for runs in zip(*size)] for size in zip(*rounds))
    rows = [
        (style, f"{few / 1000:.0f}", f"{many / 1000:.0f}", f"{many / few:.1f}")
        for style, few, many in zip(STYLES, small, large)
    ]
    table(("job", "10,000 (ms)", "100,000 (ms)", "ratio"), rows)


def _least_heap(target, styles):
    """The least free heap, to 1 kB, in which lite loads and does the jobs."""

    def fits(count, kilobytes):
        script = MICRO / "tensor_heap.py"
        done = targets.run(target, script, count, kilobytes * 1000, *styles, heap="600K", check=False)
        assert not done.returncode or b"MemoryError" in done.stdout + done.stderr, done
        return not done.returncode

    low, high = 0, 128
    while high - low > 1:  # search with a small tensor, then confirm with the large one
        middle = (low + high) // 2
        low, high = (low, middle) if fits(2000, middle) else (middle, high)
    while not fits(ELEMENTS, high):
        high += 1
    return high


def _heap(target):
    print(f"{target}, {ELEMENTS:,} values: kB of heap beyond the data, lite's code included. At most 48.\n")
    # These interpreters keep native code outside the heap, but a board does not: add the Pico's.
    folder = targets.library("arm-bundle") / "lite"
    native = size.native_bytes([folder / "_digits.mpy", *folder.glob("tensor/*.mpy")]) / 1000
    rows = []
    for styles in *zip(STYLES), STYLES:
        heap = _least_heap(target, styles)
        rows.append((" + ".join(styles), heap, f"{native:.1f}", f"{heap + native:.1f}"))
    table(("job", "heap", "armv6m code", "total"), rows)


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
    _speed("arm-bundle", 5000)
    try:
        _speed("x86-bundle", 20_000)
        fastest = "x86"
    except toolchain.UnavailableError:
        fastest = "arm"
    _speed(fastest, 2000)
    _growth(fastest + "-bundle")
    _heap(fastest + "-bundle")
    _beside_numpy()
