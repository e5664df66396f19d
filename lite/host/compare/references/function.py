"""A Python function as the reference. It captures its stages just as a board's script does."""

from __future__ import annotations

import contextlib
import functools
import inspect
import io
import os
import re
import sys
import sysconfig
import traceback
import types
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TypeVar

import numpy as np

import lite
from lite.host._base.pipes import print_verdict
from lite.host._base.terminal import printable
from lite.host.compare.references.interface import Reference
from lite.host.compare.values import Absent, Array, Run, Runs, Value, from_array, from_captured
from lite.host.models.network import TensorSpec
from lite.host.wire.capture import tensors_in
from lite.host.wire.frames import Text

Function = Callable[..., object]
_T = TypeVar("_T")

_LIBRARIES = tuple(
    os.path.join(folder, "") for folder in (sysconfig.get_path("stdlib"), os.path.dirname(lite.__file__))
)
_INSTALLED = re.compile(r"[\\/](site|dist)-packages[\\/]")

_STDOUT, _STDERR = 1, 2  # file descriptors


class _Printed(io.BytesIO):
    """The bytes behind the user's stdout."""

    def close(self) -> None:
        """Stay open. A script's own wrapper around `sys.stdout.buffer` closes it when it is dropped."""

    def fileno(self) -> int:
        return _STDERR


# It is the same in every call, since a logger that was made at import keeps it.
_PRINTED = _Printed()
_CONSOLE = io.TextIOWrapper(_PRINTED, "utf-8", "backslashreplace", write_through=True)


def _is_users(file: str) -> bool:
    is_library = file.startswith(_LIBRARIES) or _INSTALLED.search(file)
    return os.path.isfile(file) and not is_library


def _raised(error: BaseException, when: str) -> ValueError:
    """The user's exception in one line, with the innermost place in their own files."""
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if _is_users(frame.filename)]
    text, place = " ".join(str(error).split()), ""
    if isinstance(error, SyntaxError) and error.filename and _is_users(error.filename):
        text, place = error.msg, f" ({Path(error.filename).name} line {error.lineno})"
    elif frames:
        place = f" ({Path(frames[-1].filename).name} line {frames[-1].lineno}, in {frames[-1].name})"
    what = f"{type(error).__name__}: {text}" if text else type(error).__name__
    return ValueError(f"{when}, the reference raised {what}{place}")


@contextlib.contextmanager
def _isolated() -> Iterator[None]:
    """Keep the user's code off our stdout, as well as its C and its child processes. Undo its `chdir`."""
    working_folder, stdout = os.getcwd(), os.dup(_STDOUT)
    try:
        os.dup2(_STDERR, _STDOUT)
        with contextlib.redirect_stdout(_CONSOLE):
            yield
    finally:
        os.dup2(stdout, _STDOUT)
        os.close(stdout)
        os.chdir(working_folder)


def _run_users_code(code: Callable[[], _T], when: str) -> tuple[_T, Run]:
    """What `code` returns and what it captures. All else that it prints goes to stderr."""
    try:
        with _isolated():
            result = code()
    except (Exception, SystemExit) as error:
        raise _raised(error, when) from error
    finally:
        tensors = tensors_in(io.BytesIO(_PRINTED.getvalue()))
        _PRINTED.seek(0)
        _PRINTED.truncate()
        for line in tensors.others:
            if isinstance(line, Text):
                print_verdict(printable(line.text), sys.stderr)

    stages: Run = {}
    times: Counter[str] = Counter()
    for tensor in tensors:  # a name that comes again is numbered, as it is from a board
        times[tensor.name] += 1
        name = tensor.name if times[tensor.name] == 1 else f"{tensor.name}#{times[tensor.name]}"
        stages[name] = from_captured(tensor)
    return result, stages


@contextlib.contextmanager
def imported(path: str, name: str) -> Iterator[Function]:
    """The function `name` of the file at `path`, which can import its neighbours meanwhile."""
    file = Path(path).absolute()
    source = Path(path).read_bytes()
    module = types.ModuleType(file.stem)
    module.__file__ = str(file)
    search_path, arguments, modules = sys.path[:], sys.argv, {*sys.modules}
    sys.path.insert(0, str(file.parent))
    sys.argv = [path]
    sys.modules.setdefault(file.stem, module)

    def load() -> str:
        exec(compile(source, file, "exec"), vars(module))
        return os.getcwd()

    try:
        folder, _ = _run_users_code(load, f"importing {path}")
        function = getattr(module, name, None)
        if not callable(function):
            raise ValueError(f"{path} has no function {name}(x): write one, or name it as {path}:NAME")
        yield _in_folder(folder, function)
    finally:
        sys.path[:], sys.argv = search_path, arguments
        _forget_neighbours(file.parent, modules)


def _in_folder(folder: str, function: Function) -> Function:
    """Training code may change the working folder at import, and open its files from there later."""

    @functools.wraps(function)
    def call(*arguments: object) -> object:
        os.chdir(folder)
        return function(*arguments)

    return call


def _forget_neighbours(folder: Path, kept: set[str]) -> None:
    """In a test suite, the next reference may have other neighbours of the same names."""
    for name in {*sys.modules} - kept:
        package = name.partition(".")[0]
        file = getattr(sys.modules[name], "__file__", None) or ""
        is_neighbour = file.startswith((str(folder / f"{package}.py"), os.path.join(folder, package, "")))
        if is_neighbour and package not in kept:
            del sys.modules[name]


def parameter_names(function: Function) -> list[str]:
    """The parameters that a call must give, or `x` if that cannot be told."""
    try:
        parameters = inspect.signature(function).parameters.values()
    except ValueError:
        return ["x"]
    positional = (inspect.Parameter.POSITIONAL_ONLY, inspect.Parameter.POSITIONAL_OR_KEYWORD)
    required = [item.name for item in parameters if item.kind in positional and item.default is item.empty]
    return required or ["x"]


def _is_array(item: object) -> bool:
    return isinstance(item, (list, tuple)) or bool(getattr(item, "shape", ()))


def _results(returned: object) -> list[object]:
    """Arrays in a tuple or a list are several outputs, and plain numbers in one are one."""
    if isinstance(returned, Mapping):
        return list(returned.values())
    if isinstance(returned, tuple) and any(map(_is_array, returned)):
        return list(returned)
    if isinstance(returned, list) and any(getattr(item, "shape", ()) for item in returned):
        return returned
    return [returned]


def _as_output(result: object, when: str) -> Value | Absent:
    try:
        array = np.array(result)  # a copy, since the function may refill what it returned
    except (TypeError, ValueError, RuntimeError) as error:
        raise ValueError(f"{when}, the reference's result makes no array: {error}") from None
    if array.dtype.kind not in "biuf":
        raise ValueError(f"{when}, the reference returned {result!r:.40}: return scores, or a class's number")
    return from_array(array)


def _as_on_a_board(value: Value | Absent) -> Value | Absent:
    """Boards compute in single floats, so a reference's doubles are held to no more."""
    if isinstance(value, Value) and value.dtype == "float64":
        return from_array(value.stored.astype(np.float32))
    return value


def _apart_from(stages: Run, name: str, remark: str) -> str:
    """`name`, with a remark after it if a stage has that name too."""
    return f"{name} ({remark})" if name in stages else name


class FunctionReference(Reference):
    """`first` is the first sample. Results are kept, so a function with a state sees no sample twice."""

    def __init__(self, function: Function, first: Sequence[Array], has_state: bool = False) -> None:
        self._function = function
        self.has_state = has_state
        self._calls: dict[tuple[int, int], tuple[Run, list[Value | Absent]]] = {}
        stages, results = self._call(0, first)
        inputs = ["input"] if len(first) == 1 else parameter_names(function)
        outputs = ["output"] if len(results) == 1 else [f"output:{index}" for index in range(len(results))]
        self.inputs = [
            TensorSpec(_apart_from(stages, name, "as sent"), array.dtype.name, None)
            for name, array in zip(inputs, first)
        ]
        self.outputs = [_apart_from(stages, name, "as returned") for name in outputs]

    def _call(self, number: int, sample: Sequence[Array]) -> tuple[Run, list[Value | Absent]]:
        """The stages and the results of one sample."""
        key = number, hash(tuple((array.shape, array.dtype, array.tobytes()) for array in sample))
        if key not in self._calls:
            when = f"on sample {number}"
            copies = [array.copy() for array in sample]
            returned, stages = _run_users_code(lambda: self._function(*copies), when)
            results = [_as_on_a_board(_as_output(result, when)) for result in _results(returned)]
            self._calls[key] = {name: _as_on_a_board(value) for name, value in stages.items()}, results
        return self._calls[key]

    def evaluate(self, runs: Runs, keep_state: bool = True) -> Runs:
        found: Runs = {}
        for number, run in runs.items():
            inputs = [run.get(spec.name) for spec in self.inputs]
            sample = [value.stored for value in inputs if isinstance(value, Value)]
            if len(sample) < len(inputs):
                raise ValueError(f"run {number} lacks an input of the reference")
            stages, results = self._call(number, sample)
            if len(results) != len(self.outputs):
                raise ValueError(
                    f"on sample {number}, the reference returned other outputs than on the first"
                )
            found[number] = {**stages, **dict(zip(self.outputs, results))}
        return found
