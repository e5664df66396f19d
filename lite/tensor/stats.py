"""Statistics, a histogram and checks of a tensor's real values, in constant memory."""

from math import isfinite

from lite._base.compat import T, const
from lite._base.levels import INFO
from lite.tensor import _dense
from lite.tensor._cells import number
from lite.tensor._expect import expect
from lite.tensor._tally import Tally, first_non_finite, real_values

_TYPE_CHECKING = const(False)
if _TYPE_CHECKING:
    from typing import NoReturn

    from lite.log import Logger

_DIGITS = const(5)  # of each statistic
_MARKS = const(" .:-=+*#@")


class Stats:
    """The statistics of `tensor`, from one pass. `str` gives them as one line.

    `count`, `nans`, `infs` and `zeros` count values. `min`, `max`, their first flat positions `argmin`
    and `argmax`, `mean` and `std` (the population's) are of the finite values, or None without any.
    `rails` is the share of a quantized tensor's stored values at either end of their type, or None.
    """

    def __init__(self, tensor: object) -> None:
        tensor = _dense(tensor)
        tally = Tally()
        tally.add(tensor)
        self.count = count = tensor._size
        self.nans = tally.nans
        self.infs = count - tally.finite - tally.nans
        self.zeros = tally.zeros
        self.rails = tally.rails / count if tensor._quantized and count else None
        self.min: "float | None" = None
        self.max: "float | None" = None
        self.argmin: "int | None" = None
        self.argmax: "int | None" = None
        self.mean: "float | None" = None
        self.std: "float | None" = None
        if tally.finite:
            self.min, self.argmin = tally.low, tally.argmin
            self.max, self.argmax = tally.high, tally.argmax
            self.mean, self.std = tally.mean_and_std()

    def __repr__(self) -> str:
        """All of the statistics on one line, the counts first."""
        text = "n=%d nan=%d inf=%d zero=%d" % (self.count, self.nans, self.infs, self.zeros)
        if self.rails is not None:
            text += " rails=%s%%" % number(100 * self.rails, precision=3)
        labels = " min=", "@", " max=", "@", " mean=", " std="
        for label, value in zip(labels, (self.min, self.argmin, self.max, self.argmax, self.mean, self.std)):
            if value is not None:
                text += label + number(value, _DIGITS)
        return text


def log_stats(log: "Logger", name: str, tensor: object, level: int = INFO) -> None:
    """Log `name` and the statistics of `tensor` as one line. Below the logger's level, do no work."""
    if log.enabled(level):
        log.log(level, "%s: %s", name, str(Stats(tensor)))


def histogram(tensor: object, bins: int = 16) -> str:
    """One line: the minimum, a mark for each of `bins` equal ranges, the maximum. An empty bin is a space."""
    expect(bins > 0, "positive bins", bins)
    tensor = _dense(tensor)
    stats = Stats(tensor)
    low, high = stats.min or 0, stats.max or 0
    spread = (high / 2 - low / 2) or 1  # halves, so that the range cannot overflow
    counts = [0] * bins
    for value in filter(isfinite, real_values(tensor)):
        share = (value / 2 - low / 2) / spread
        counts[min(int(share * bins), bins - 1)] += 1
    most = max(counts) or 1
    marks = ""
    for count in counts:
        height = ((len(_MARKS) - 1) * count + most - 1) // most  # rounded up
        marks += _MARKS[height]
    return "%s |%s| %s" % (number(low, precision=4), marks, number(high, precision=4))


def _refuse(name: str, expected: str, at: int, value: float) -> "NoReturn":
    from lite.check import _fail

    _fail(ValueError, name, expected + " at element {}", value, at)


def ensure_range(tensor: T, low: float, high: float, name: str = "tensor") -> T:
    """Return `tensor`, or raise ValueError at its first value that is NaN or outside `low` to `high`."""
    if low is None and high is None:
        return ensure_finite(tensor, name)
    dense = _dense(tensor)
    tally = Tally()
    tally.add(dense)
    if tally.finite == dense._size and low <= tally.low and tally.high <= high:
        return tensor
    for at, value in enumerate(real_values(dense)):
        if not low <= value <= high:
            _refuse(name, "%s to %s" % (low, high), at, value)
    return tensor


def ensure_finite(tensor: T, name: str = "tensor") -> T:
    """Return `tensor`, or raise ValueError at its first NaN or infinity."""
    found = first_non_finite(_dense(tensor))
    if found:
        _refuse(name, "a finite value", *found)
    return tensor
