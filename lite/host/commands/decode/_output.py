"""What `lite decode` writes: lines or JSON to stdout, notices to stderr, and tensors to the .npz."""

from __future__ import annotations

import argparse
import json
import os
import sys
from collections import Counter
from collections.abc import Iterable
from datetime import datetime, timedelta, timezone
from fnmatch import fnmatchcase
from typing import Any
from zipfile import ZipFile

from lite._base.levels import ERROR, INFO, WARNING
from lite.host._base.terminal import printable
from lite.host.commands.decode._decoder import Event
from lite.host.data import npz
from lite.host.wire.capture import Captured
from lite.host.wire.frames import Notice, Text
from lite.host.wire.logged import Logged
from lite.tensor import Tensor

# From each level up: red, yellow, green and faint.
_COLOURS = ((ERROR, "31"), (WARNING, "33"), (INFO, "32"), (float("-inf"), "2"))
_EPOCH = datetime(1970, 1, 1, tzinfo=timezone.utc)
_NO_TICKS = "their logger needs timestamp=True"
_NO_ANCHOR = "no anchor from lite.log.clock reaches them"


def say(text: str) -> None:
    print(f"lite decode: {printable(text)}", file=sys.stderr, flush=True)


def _real_time(record: Logged, zone: str) -> str | None:
    """In ISO 8601, and in the zone "utc" or "local"."""
    if record.unix is None:
        return None
    time = _EPOCH + timedelta(milliseconds=record.unix)
    if zone == "local":
        return time.astimezone().isoformat(timespec="milliseconds")
    return time.isoformat(timespec="milliseconds").replace("+00:00", "Z")


def _as_json(event: Event, zone: str | None) -> dict[str, Any]:
    if isinstance(event, Logged):
        dated = {"real_time": _real_time(event, zone)} if zone else {}
        return {"type": "record", **event.fields(), **dated}
    if isinstance(event, Captured):
        fields = ("run", "name", "dtype", "shape", "scale", "zero_point", "axis", "damage")
        return {"type": "tensor", **{field: getattr(event, field) for field in fields}}
    if isinstance(event, Text):
        return {"type": "text", "text": printable(event.text)}
    return {"type": event.kind, "line": event.line, "text": event.text}


def _tensor_lines(tensor: Captured, values: bool) -> list[str]:
    title = f"run {tensor.run}, {tensor.name}: "
    if values:
        arguments = tensor.data, tensor.shape, tensor.dtype, tensor.scale, tensor.zero_point, tensor.axis
        try:
            first, *rest = str(Tensor(*arguments)).split("\n")
            return [title + first, *rest]
        except ValueError:  # a scale was changed, after the board had checked it, to one that means nothing
            pass
    return [f"{title}{tensor.dtype}[{','.join(map(str, tensor.shape))}]"]


class Output:
    """Filters events, and writes them to stdout, stderr and the .npz."""

    def __init__(self, args: argparse.Namespace, archive: ZipFile | None) -> None:
        self._args = args
        self._archive = archive
        self._colour = sys.stdout.isatty() and not os.getenv("NO_COLOR") and os.getenv("TERM") != "dumb"
        self._lines: list[str] = []
        self.saved = 0
        self.undated: Counter[str] = Counter()  # the records shown with no real time, by cause

    def _wanted(self, record: Logged) -> bool:
        level, names = self._args.level, self._args.name or ["*"]
        named = any(fnmatchcase(record.name, name) or fnmatchcase(record.name, name + ".*") for name in names)
        return record.reports_loss or (named and (level is None or record.level >= level))

    def _report(self, line: int, text: str) -> None:
        self._flush()
        say(f"line {line}: {text}" if line else text)

    def _flush(self) -> None:
        text, self._lines = "".join(line + "\n" for line in self._lines), []
        try:
            sys.stdout.buffer.write(text.encode())
            sys.stdout.buffer.flush()
        except BrokenPipeError:
            if not self._archive:  # which `| head` must not cut short
                raise

    def write(self, events: Iterable[Event]) -> None:
        for event in events:
            if isinstance(event, Logged):
                if not self._wanted(event):
                    continue
                if self._args.time and event.unix is None and not event.reports_loss:
                    self.undated[_NO_TICKS if event.time is None else _NO_ANCHOR] += 1
            elif isinstance(event, Notice):
                self._report(event.line, event.text)
            elif isinstance(event, Captured) and event.damage:
                self._report(event.line, f"tensor {event.name!r} of run {event.run}: {event.damage}")
            elif isinstance(event, Captured) and self._archive:
                npz.save(self._archive, event)
                self.saved += 1
            if self._args.json:
                self._lines.append(json.dumps(_as_json(event, self._args.time)))
            else:
                self._lines += self._as_text(event)
        self._flush()

    def _record_line(self, record: Logged) -> str:
        time = _real_time(record, self._args.time)
        line = printable(f"{time} {record.untimed}" if time else record.text)
        if not self._colour:
            return line
        colour = next(colour for floor, colour in _COLOURS if record.level >= floor)
        return f"\x1b[{colour}m{line}\x1b[0m"

    def _as_text(self, event: Event) -> list[str]:
        if isinstance(event, Logged):
            return [self._record_line(event)]
        if isinstance(event, Text):
            return [printable(event.text)]
        if isinstance(event, Captured) and not event.damage:
            return list(map(printable, _tensor_lines(event, values=not self._archive)))
        return []
