"""Callbacks around the steps of a pipeline, and four ready-made ones. `capture` sends a tensor to the host.

The logger and the statistics load only when a callback needs them.
"""

from lite._base.compat import MICROPYTHON, Generic, T, const
from lite._base.missing import MISSING
from lite.capture import capture as capture

_TYPE_CHECKING = const(False)
if _TYPE_CHECKING:
    from typing import Any, Callable

    from lite.log import Logger

    _Values = tuple[Any, ...]  # a callback knows what its steps take and give
    _Callback = Callable[[_Values, _Values, "CallBackParam"], object]
    _Callbacks = _Callback | list[_Callback] | tuple[_Callback, ...] | None

if MICROPYTHON:
    from gc import mem_alloc
    from time import ticks_diff, ticks_us
else:  # CPython does not count its heap. The stubs know no `perf_counter`, nor ticks that are floats
    from time import perf_counter  # type: ignore[attr-defined]

    mem_alloc = int
    ticks_diff = float.__sub__  # type: ignore[assignment]

    def ticks_us() -> float:  # type: ignore[misc]
        """A board's clock, but one that does not wrap."""
        return float(perf_counter() * 1e6)


_UNKNOWN = const(-1)  # as a step's time or heap
_US_PER_MS = const(1000)


def _warn(param: "CallBackParam", value: object) -> None:
    from lite.log import get_logger

    get_logger("trace").warning("%s: %s", param.node_name, value)


def _as_tuple(values: object) -> "_Values":
    if values is None:
        return ()
    return values if type(values) is tuple else (values,)


class KernelCallBack:
    """Any callable of `(inputs, outputs, param)`, two tuples and a CallBackParam; it need not be a subclass.

    If it returns False or raises, a warning is logged and the pipeline goes on.
    """


class CallBackParam:
    """One step, as callbacks see it. `Tracer.step` gives it to the `with` block, which may set `outputs`.

    `node_name` and `node_type` are as given. `execute_time` is in milliseconds and `allocated` in
    bytes of heap; each is -1 until it has been measured.
    """

    def __init__(
        self,
        node_name: str,
        node_type: str = "",
        outputs: object = None,
        _inputs: object = None,
        _tracer: "Tracer | None" = None,
    ) -> None:
        self.node_name = node_name
        self.node_type = node_type
        self.outputs = outputs
        self.execute_time: float = _UNKNOWN
        self.allocated = _UNKNOWN
        self._inputs = _inputs
        self._tracer = _tracer  # None if the tracer is off
        # Set now, as a new attribute would allocate inside the step, and be counted.
        self._heap_before = _UNKNOWN
        self._started = ticks_us()

    def _run(self, callbacks: "_Callbacks") -> None:
        """Run a callback, or a list of them, on this step."""
        if callbacks is None:
            return
        if type(callbacks) is not list:
            callbacks = _as_tuple(callbacks)
        for callback in callbacks:
            try:
                if callback(_as_tuple(self._inputs), _as_tuple(self.outputs), self) is False:
                    _warn(self, "callback returned False")
            except Exception as error:
                _warn(self, repr(error))

    def __enter__(self) -> "CallBackParam":
        if self._tracer:
            self._run(self._tracer.before)
            if self._tracer.heap:
                self._heap_before = mem_alloc()
            self._started = ticks_us()
        return self

    def __exit__(self, kind: object, error: object, traceback: object) -> None:
        if self._tracer and not kind:
            ticks = ticks_diff(ticks_us(), self._started)
            if self._heap_before != _UNKNOWN:
                self.allocated = max(mem_alloc() - self._heap_before, 0)  # less, if the collector ran
            self.execute_time = ticks / _US_PER_MS
            self._run(self._tracer.after)
        self.outputs = None


_OFF = CallBackParam("")  # every step of a tracer that is off


class Tracer:
    """Calls `before` and `after`, each a callback or a list of them, around every step while `enabled`.

    It measures what each step allocates unless `heap` is false, which spares two walks of the heap a step.
    """

    def __init__(
        self, before: "_Callbacks" = None, after: "_Callbacks" = None, enabled: bool = True, heap: bool = True
    ) -> None:
        self.before = before
        self.after = after
        self.enabled = enabled
        self.heap = heap

    def step(self, name: str, type: str = "", inputs: object = None, outputs: object = None) -> CallBackParam:
        """Trace the body of a `with` block. `inputs` and `outputs` are each a value or a tuple of them."""
        return CallBackParam(name, type, outputs, inputs, self) if self.enabled else _OFF

    def wrap(self, function: "Callable[..., T]", name: str, type: str = "") -> "Callable[..., T]":
        """`function` as a step. Its arguments, all positional, are the inputs; its result is the outputs."""
        return _Step(self, function, name, type)


class _Step(Generic[T]):
    """A wrapped function. A closure, or plain `*args`, would allocate even with the tracer off.

    The parameters' names are private so that a keyword meant for the function is refused, not taken for one.
    """

    def __init__(self, tracer: Tracer, function: "Callable[..., T]", name: str, type: str) -> None:
        self._traced = tracer, function, name, type

    def __call__(
        self,
        _1: object = MISSING,
        _2: object = MISSING,
        _3: object = MISSING,
        _4: object = MISSING,
        _5: object = MISSING,
        _6: object = MISSING,
        *rest: object,
    ) -> T:
        tracer, function, name, type = self._traced
        if tracer.enabled or rest:
            inputs = (_1, _2, _3, _4, _5, _6) + rest
            while inputs and inputs[-1] is MISSING:
                inputs = inputs[:-1]
            with tracer.step(name, type, inputs) as step:
                step.outputs = result = function(*inputs)
            return result
        if _1 is MISSING:
            return function()
        if _2 is MISSING:
            return function(_1)
        if _3 is MISSING:
            return function(_1, _2)
        if _4 is MISSING:
            return function(_1, _2, _3)
        if _5 is MISSING:
            return function(_1, _2, _3, _4)
        if _6 is MISSING:
            return function(_1, _2, _3, _4, _5)
        return function(_1, _2, _3, _4, _5, _6)


class _MeanAndWorst:
    """The mean and the worst of some values."""

    def __init__(self) -> None:
        self.count = 0
        self.mean = self.worst = 0.0

    def add(self, value: float) -> None:
        self.count += 1
        self.mean += (value - self.mean) / self.count  # a float32 sum would stop growing
        if value > self.worst:
            self.worst = value


class Profile:
    """An `after` callback that sums up time and heap by step. Printing it gives the table."""

    def __init__(self) -> None:
        self._names: "list[str]" = []  # in step order, which a board's dict loses
        self._measures: "dict[str, tuple[_MeanAndWorst, _MeanAndWorst]]" = {}

    def __call__(self, inputs: "_Values", outputs: "_Values", param: CallBackParam) -> None:
        name = param.node_name
        if name not in self._measures:
            self._measures[name] = _MeanAndWorst(), _MeanAndWorst()
            self._names.append(name)
        time, heap = self._measures[name]
        time.add(param.execute_time)
        if param.allocated != _UNKNOWN:
            heap.add(param.allocated)

    def __repr__(self) -> str:
        text = "  count   mean ms  worst ms   mean B  worst B  step"
        for name in self._names:
            time, heap = self._measures[name]
            text += "\n%7d%10.3f%10.3f" % (time.count, time.mean, time.worst)
            if heap.count:
                text += "%9.0f%9d" % (heap.mean, heap.worst)
            else:
                text += "%9s%9s" % ("-", "-")
            text += "  %s" % (name,)
        return text


class FirstNonFinite:
    """An `after` callback that logs the first step to yield NaN or inf, and keeps its name in `node_name`."""

    node_name: "str | None" = None

    def __call__(self, inputs: "_Values", outputs: "_Values", param: CallBackParam) -> None:
        from lite.tensor import _dense
        from lite.tensor._tally import first_non_finite

        for output in outputs:
            if self.node_name is None and first_non_finite(_dense(output)):
                self.node_name = param.node_name
                from lite.tensor.stats import Stats

                _warn(param, Stats(output))


def _for_each_output(function: "Callable[[str, object], None]") -> "_Callback":
    """A callback that calls `function(name, output)` for each output, named `step`, `step:1` and so on."""

    def callback(inputs: "_Values", outputs: "_Values", param: CallBackParam) -> None:
        for index, output in enumerate(outputs):
            suffix = ":%d" % index if index else ""
            function(param.node_name + suffix, output)

    return callback


def log_outputs(logger: "Logger") -> "_Callback":
    """An `after` callback that logs a line of statistics for each output, at INFO."""
    from lite.tensor.stats import log_stats

    return _for_each_output(lambda name, output: log_stats(logger, name, output))


def capture_outputs(stream: object = None) -> "_Callback":
    """An `after` callback that captures each output to `stream`, under its step's name."""
    return _for_each_output(lambda name, output: capture(name, output, stream))
