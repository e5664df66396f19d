"""Statistics, a histogram and checks of a tensor's real values, in constant memory."""

from math import frexp, isfinite, ldexp

from lite._base.compat import const
from lite.tensor import _dense, _expect
from lite.tensor._floats import number

_TYPE_CHECKING = const(False)
if _TYPE_CHECKING:
    from typing import Any, Iterator

_FIXED = const(60)  # bits to which values are summed: more than a double has, and their square fits a single
_INFO = const(20)


def _walk(tensor: "Any") -> "Iterator[tuple[int, Any, Any]]":
    """Each part's position, whether it is at a rail (None unless quantized), and its real value."""
    tensor = _dense(tensor)
    channels = tensor._channels
    lowest = -(tensor._kind == "i") << tensor._bits - 1
    rails = lowest, lowest + (1 << tensor._bits) - 1
    at = 0
    for run in tensor._runs(type(tensor)._values):
        for value in run:
            if channels:
                if not at % tensor._stride:
                    scale, zero = tensor._channel(at // tensor._stride % channels)
                yield at, value in rails, (value - zero) * scale
            else:
                yield at, None, value
            at += 1


class Stats:
    """The statistics of `tensor`, from one pass. `str` gives them as one line.

    `count`, `nans`, `infs` and `zeros` count values. `min`, `max`, their first flat positions `argmin`
    and `argmax`, `mean` and `std` (the population's) are of the finite values, or None without any.
    `rails` is the share of a quantized tensor's stored values at either end of their type, or None.
    """

    def __init__(self, tensor: "Any") -> None:
        low: "Any" = None
        high: "Any" = None
        self.argmin: "int | None" = None
        self.argmax: "int | None" = None
        self.mean: "float | None" = None
        self.std: "float | None" = None
        at = -1
        rail = None
        finite = nans = zeros = rails = 0
        # The sums are big ints, in units of 2**-shift. So they neither drift nor overflow, whatever the
        # width of the board's floats. The unit grows with the largest magnitude.
        total = squares = 0
        shift = 1200
        for at, rail, value in _walk(tensor):
            rails += rail or 0
            if not isfinite(value):
                nans += value != value
                continue
            if not finite or not low <= value <= high:
                if not finite or value < low:
                    low, self.argmin = value, at
                if not finite or value > high:
                    high, self.argmax = value, at
                drop = max(shift + frexp(value)[1] - _FIXED, 0) if value else 0
                shift -= drop
                total >>= drop
                squares >>= 2 * drop
            finite += 1
            zeros += not value
            value = int(ldexp(value, shift))
            total += value
            squares += value * value
        if finite:
            self.mean = ldexp(total // finite, -shift)
            self.std = ldexp((max(squares * finite - total * total, 0) // finite**2) ** 0.5, -shift)
        count = at + 1
        self.count: int = count
        self.nans: int = nans
        self.infs: int = count - finite - nans
        self.zeros: int = zeros
        self.min: "Any" = low
        self.max: "Any" = high
        self.rails: "float | None" = None if rail is None else rails / count

    def __repr__(self) -> str:
        """All of the statistics on one line, the counts first."""
        text = "n=%d nan=%d inf=%d zero=%d" % (self.count, self.nans, self.infs, self.zeros)
        if self.rails is not None:
            text += " rails=%s%%" % number(100 * self.rails, 3)
        if self.min is not None:
            values = self.min, self.argmin, self.max, self.argmax, self.mean, self.std
            text += " min=%s@%s max=%s@%s mean=%s std=%s" % tuple(map(number, values, [5] * 6))
        return text


def log_stats(log: "Any", name: str, tensor: "Any", level: int = _INFO) -> None:
    """Log `name` and the statistics of `tensor` as one line. Below the logger's level, do no work."""
    if log.enabled(level):
        log.log(level, "%s: %s", name, str(Stats(tensor)))


def histogram(tensor: "Any", bins: int = 16) -> str:
    """One line: the minimum, a mark for each of `bins` equal ranges, the maximum. Only none is a space."""
    _expect(bins > 0, "positive bins", bins)
    stats = Stats(tensor)
    low, high = stats.min or 0, stats.max or 0
    counts = [0] * bins
    for _, _, value in _walk(tensor):
        if isfinite(value):  # halves, so that the range cannot overflow
            counts[min(int((value / 2 - low / 2) / (high / 2 - low / 2 or 1) * bins), bins - 1)] += 1
    marks = ""
    for count in counts:
        marks += " .:-=+*#@"[count and -(-8 * count // max(counts))]
    return "%s |%s| %s" % (number(low, 4), marks, number(high, 4))


def ensure_range(tensor: "Any", low: "Any", high: "Any", name: str = "tensor") -> "Any":
    """Return `tensor`, or raise ValueError at its first value that is NaN or outside `low` to `high`."""
    # With no bounds, this is `ensure_finite`.
    for at, _, value in _walk(tensor):
        if not (isfinite(value) if low is high is None else low <= value <= high):
            from lite.check import _fail

            what = "a finite value" if low is None else "%s to %s" % (low, high)
            _fail(ValueError, name, what + " at element {}", value, at)
    return tensor


def ensure_finite(tensor: "Any", name: str = "tensor") -> "Any":
    """Return `tensor`, or raise ValueError at its first NaN or infinity."""
    return ensure_range(tensor, None, None, name)
