"""Callbacks around the steps of a pipeline, and four to start with. `capture` sends a tensor to the host.

The logger and the statistics load only when a callback needs them.
"""

from lite._base.compat import MICROPYTHON, const
from lite._base.missing import MISSING
from lite.tensor._capture import capture as capture

_TYPE_CHECKING = const(False)
if _TYPE_CHECKING:
    from typing import Any, Callable

    _Values = tuple[Any, ...]
    _Callback = Callable[[_Values, _Values, "CallBackParam"], object]
    _Callbacks = _Callback | list[_Callback] | tuple[_Callback, ...] | None

if MICROPYTHON:
    from gc import mem_alloc  # type: ignore[attr-defined, unused-ignore]
    from time import ticks_diff, ticks_us  # type: ignore[attr-defined, unused-ignore]
else:  # CPython's ticks are nanoseconds, and it does not count its heap
    from time import perf_counter_ns as ticks_us  # type: ignore[attr-defined, no-redef, unused-ignore]

    ticks_diff = int.__sub__  # type: ignore[assignment, unused-ignore]
    mem_alloc = int


def _warn(param: "CallBackParam", value: object) -> None:
    from lite.log import get_logger

    get_logger("trace").warning("%s: %s", param.node_name, value)


def _tuple(values: "Any") -> "_Values":
    return values if type(values) is tuple else () if values is None else (values,)


class KernelCallBack:
    """Any callable of `(inputs, outputs, param)`, two tuples and a CallBackParam; it need not be a subclass.

    If it returns False or raises, a warning is logged and the pipeline goes on.
    """


class CallBackParam:
    """One step, as callbacks see it. `Tracer.step` gives it to the `with` block, which may set `outputs`.

    `node_name` and `node_type` are as given. `execute_time` is in milliseconds and `allocated` in
    bytes of heap; both are -1 until the step has run.
    """

    def __init__(self, node_name: str, node_type: str = "", outputs: "Any" = None, *traced: "Any") -> None:
        self.node_name = node_name
        self.node_type = node_type
        self.outputs = outputs
        self._traced = traced  # the inputs and the tracer, if that is on
        self.execute_time: "Any" = -1  # while the step runs, these two hold its start: a new attribute
        self.allocated = -1  # would allocate, and be counted

    def _run(self, callback: "Any") -> None:
        """Run a callback, or a list of them, on this step."""
        for each in callback if type(callback) is list else _tuple(callback):
            try:
                if each(_tuple(self._traced[0]), _tuple(self.outputs), self) is False:
                    _warn(self, "callback returned False")
            except Exception as error:
                _warn(self, repr(error))

    def __enter__(self) -> "CallBackParam":
        if self._traced:
            self._run(self._traced[1].before)
            self.allocated = mem_alloc()
            self.execute_time = ticks_us()
        return self

    def __exit__(self, kind: object, _: object, __: object) -> None:
        if self._traced and not kind:
            ticks = ticks_diff(ticks_us(), self.execute_time)
            self.allocated = max(mem_alloc() - self.allocated, 0)  # less, if the collector ran
            self.execute_time = ticks / (1000 if MICROPYTHON else 1000000)
            self._run(self._traced[1].after)
        self.outputs = None


_OFF = CallBackParam("")  # every step of a tracer that is off


class Tracer:
    """Calls `before` and `after`, each a callback or a list of them, around every step while `enabled`."""

    def __init__(self, before: "_Callbacks" = None, after: "_Callbacks" = None, enabled: bool = True) -> None:
        self.before = before
        self.after = after
        self.enabled = enabled

    def step(self, name: str, type: str = "", inputs: "Any" = None, outputs: "Any" = None) -> CallBackParam:
        """Trace the body of a `with` block. `inputs` and `outputs` are each a value or a tuple of them."""
        return CallBackParam(name, type, outputs, inputs, self) if self.enabled else _OFF

    def wrap(self, function: "Callable[..., Any]", name: str, type: str = "") -> "Callable[..., Any]":
        """`function` as a step. Its arguments, all positional, are the inputs; its result is the outputs."""
        return _Step(self, function, name, type)


class _Step:
    """A wrapped function. A closure, or plain `*args`, would allocate even with the tracer off.

    The parameters' names are private so that a keyword meant for the function is refused, not taken for one.
    """

    def __init__(self, *parts: "Any") -> None:
        self._traced = parts

    def __call__(
        self,
        _1: "Any" = MISSING,
        _2: "Any" = MISSING,
        _3: "Any" = MISSING,
        _4: "Any" = MISSING,
        _5: "Any" = MISSING,
        _6: "Any" = MISSING,
        *rest: "Any",
    ) -> "Any":
        tracer, function, name, type = self._traced
        if tracer.enabled or rest:
            inputs: "Any" = (_1, _2, _3, _4, _5, _6) + rest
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
        return function(_1, _2, _3, _4, _5) if _6 is MISSING else function(_1, _2, _3, _4, _5, _6)


class Profile:
    """An `after` callback that sums up time and heap by step. Printing it gives the table."""

    def __init__(self) -> None:
        self._rows: "list[list[Any]]" = []  # in step order, which a board's dict would lose

    def __call__(self, inputs: "_Values", outputs: "_Values", param: CallBackParam) -> None:
        for row in self._rows:
            if row[5] == param.node_name:
                break
        else:
            row = [0, 0, 0, 0, 0, param.node_name]  # the table's columns
            self._rows.append(row)
        row[0] += 1
        for column, value in (1, param.execute_time), (3, param.allocated):
            row[column] += (value - row[column]) / row[0]  # a running mean: a float32 sum stops growing
            row[column + 1] = max(row[column + 1], value)

    def __repr__(self) -> str:
        text = "  count   mean ms  worst ms   mean B  worst B  step"
        for row in self._rows:
            text += "\n%7d%10.3f%10.3f%9.0f%9d  %s" % tuple(row)
        return text


class FirstNonFinite:
    """An `after` callback that logs the first step to yield NaN or inf, and keeps its name in `node_name`."""

    node_name: "str | None" = None

    def __call__(self, inputs: "_Values", outputs: "_Values", param: CallBackParam) -> None:
        from lite.tensor.stats import Stats

        for output in outputs:
            if self.node_name is None:
                stats = Stats(output)
                if stats.nans or stats.infs:
                    self.node_name = param.node_name
                    _warn(param, stats)


def _by_name(function: "Callable[[str, Any, Any], None]", target: "Any") -> "_Callback":
    """A callback of `function(name, output, target)` for each output: `name`, `name:1`, `name:2`, ..."""

    def callback(inputs: "_Values", outputs: "_Values", param: CallBackParam) -> None:
        for index in range(len(outputs)):
            function(param.node_name + (":%d" % index if index else ""), outputs[index], target)

    return callback


def log_outputs(logger: "Any") -> "_Callback":
    """An `after` callback that logs a line of statistics for each output, at INFO."""
    from lite.tensor.stats import log_stats

    return _by_name(lambda name, value, log: log_stats(log, name, value), logger)


def capture_outputs(stream: "Any" = None) -> "_Callback":
    """An `after` callback that captures each output to `stream`, under its step's name."""
    return _by_name(capture, stream)
