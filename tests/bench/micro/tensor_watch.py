"""Time what watches a tensor, beside the built-in `min`, `max` and `sum` of its buffer together.

Arguments: runs, then cases as JOB:DATA:ELEMENTS. For each it prints the two times.
"""

import io
import sys
from array import array

from timing import best_times

from lite.log import INFO, Logger
from lite.tensor import Tensor
from lite.tensor.stats import Stats, ensure_finite, ensure_range
from lite.trace import CallBackParam, FirstNonFinite, log_outputs

CHANNELS = 64
TYPECODES = {"int8": "b", "uint8": "B", "int16": "h", "float32": "f"}


def bell(count):
    """Numbers between -1 and 1, most of them near 0, in no order."""
    state = 1
    for _ in range(count):
        total = 0
        for _ in range(3):
            state = state * 75 % 65537
            total += state
        yield total / 98305 - 1


def tensor(data, count):
    """`data` is a dtype, then any of -relu, -quantized, and -first or -last for the axis of its channels."""
    dtype, *options = data.split("-")
    values = (max(value, 0) if "relu" in options else value for value in bell(count))
    if dtype != "float32":
        middle, reach = (128 if dtype == "uint8" else 0), (32767 if dtype == "int16" else 127)
        values = (middle + int(value * reach) for value in values)
    values = array(TYPECODES[dtype], values)
    scales = array("f", [0.01 + channel / 300 for channel in range(CHANNELS)])
    if "first" in options:
        return Tensor(values, (CHANNELS, count // CHANNELS), scale=scales, axis=0)
    if "last" in options:
        return Tensor(values, (count // CHANNELS, CHANNELS), scale=scales, axis=1)
    return Tensor(values, scale=0.047, zero_point=3) if "quantized" in options else Tensor(values)


def measure(runs, job, data, count):
    watched = tensor(data, count)
    values, finder, step = watched.data, FirstNonFinite(), CallBackParam("step")
    logger = log_outputs(Logger("app", INFO, io.BytesIO()))
    work = {
        "log_outputs": lambda: logger((), (watched,), step),
        "Stats": lambda: Stats(watched),
        "ensure_finite": lambda: ensure_finite(watched),
        "ensure_range": lambda: ensure_range(watched, -1000, 1000),
        "FirstNonFinite": lambda: finder((), (watched,), step),
    }[job]
    return best_times([lambda: (min(values), max(values), sum(values)), work], runs)


for case in sys.argv[2:]:
    job, data, count = case.split(":")
    print(*measure(int(sys.argv[1]), job, data, int(count)))
