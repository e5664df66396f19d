"""lite's comparisons for a test suite: `diff`, and the board behind the pytest fixture `lite_board`."""

from __future__ import annotations

import argparse
import contextlib
import os
import textwrap
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NoReturn

from lite.host.commands import diff as diff_command
from lite.host.commands import validate as validate_command
from lite.host.device import heap
from lite.host.device.folder import use_folder
from lite.host.device.session import TIMEOUT, Device, DeviceError, RaisedError


class Result:
    """The keys of the command's JSON as attributes. `str()` is its report. It is true if it passed."""

    def __init__(self, keys: Mapping[str, Any], report: str) -> None:
        vars(self).update(keys)
        self._report = report

    def __getattr__(self, name: str) -> Any:
        keys = ", ".join(key for key in vars(self) if not key.startswith("_"))
        raise AttributeError(f"the result has no {name!r}: it has {keys}")

    def __bool__(self) -> bool:
        return bool(self.passed)

    def __str__(self) -> str:
        return self._report

    def __repr__(self) -> str:
        where = f" at {self.first}" if self.first else ""
        return f"<Result: {self.verdict}{where}>"


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise ValueError(message)


def _arguments(
    configure: Callable[[argparse.ArgumentParser], None], files: int, options: Mapping[str, object]
) -> argparse.Namespace:
    """Keyword arguments, checked as the command checks its options. The caller fills in the `files`."""
    words = ["FILE"] * files
    for name, value in options.items():
        flag = "--" + name.replace("_", "-")
        if isinstance(value, Mapping):  # a tolerance for each step, and under None for the others
            words += [
                f"{flag}={term}" if step is None else f"{flag}={step}={term}" for step, term in value.items()
            ]
        elif value is True:
            words.append(flag)
        elif value is not None and value is not False:
            words.append(f"{flag}={value}")
    parser = _Parser(allow_abbrev=False, add_help=False)
    configure(parser)
    return parser.parse_args(words)


def _as_text(source: Any) -> Any:
    """A path as a str, and anything else as it is."""
    return os.fspath(source) if isinstance(source, os.PathLike) else source


def diff(capture: str | os.PathLike[str], reference: str | os.PathLike[str], **options: object) -> Result:
    """`lite diff`, with its options as keywords. Bad input is a ValueError or an OSError."""
    args = _arguments(diff_command.configure, 2, options)
    args.capture, args.reference = os.fspath(capture), os.fspath(reference)
    comparison = diff_command.diff(args)
    diff_command.write_plot(comparison, args.plot)

    from lite.host.commands.diff import _json, _report

    return Result(_json.as_dict(comparison), _report.as_text(comparison))


class Board:
    """The board on `port`, or a local `interpreter`. It is connected when it is first needed."""

    def __init__(self, port: str | None, interpreter: str | None) -> None:
        self._port, self._interpreter = port, interpreter
        self._connection = contextlib.ExitStack()
        self._device: Device | None = None

    def validate(self, reference: Any, script: str | os.PathLike[str], inputs: Any, **options: Any) -> Result:
        """`lite validate`, with its options as keywords. It starts the board afresh.

        `reference` may be a function, and `inputs` and `labels` arrays.
        """
        if {"port", "interpreter"} & {*options}:
            raise ValueError("pytest's --lite-port or --lite-interpreter says where this runs, not an option")
        labels = options.pop("labels", None)
        args = _arguments(validate_command.configure, 3, options)
        args.reference, args.script = _as_text(reference), os.fspath(script)
        args.inputs, args.labels = _as_text(inputs), _as_text(labels)
        args.port, args.interpreter = self._port, self._interpreter
        self.close()
        summary = validate_command.validate(args)
        if summary.stop and summary.stop.by_user:
            raise KeyboardInterrupt
        validate_command.write_plot(summary, args.plot)

        from lite.host.commands.validate import _json, _report

        return Result(_json.as_dict(summary), _report.as_text(summary))

    def run(self, code: str, timeout: float = TIMEOUT) -> str:
        """Run `code` and return what it printed. An exception is raised here, with the board's traceback."""
        with self._connected() as device:
            return device.run(textwrap.dedent(code), timeout)

    def allocated(self, code: str, setup: str = "", timeout: float = TIMEOUT) -> int | None:
        """The bytes that `code` allocates after `setup`, or None if they cannot be counted.

        It is 0 only if the code ran with the heap locked. Both may run twice.
        """
        with self._connected() as device:
            return heap.allocated(device, textwrap.dedent(code), textwrap.dedent(setup), timeout)

    def close(self) -> None:
        """Let go of the board. The next call connects again, and finds none of the earlier globals."""
        self._device = None
        self._connection.close()

    @contextlib.contextmanager
    def _connected(self) -> Iterator[Device]:
        if self._device is None:
            device = self._connection.enter_context(validate_command.connect(self._port, self._interpreter))
            use_folder(device, os.getcwd())
            self._device = device
        try:
            yield self._device
        except DeviceError as error:
            if not isinstance(error, RaisedError):  # it hangs, has reset or is gone
                self.close()
            raise type(error)(f"{error}\n{error.traceback}".strip(), error.traceback) from None
