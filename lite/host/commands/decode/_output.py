"""What `lite decode` writes: lines or JSON to stdout, notices to stderr, and tensors to the .npz."""

from __future__ import annotations

import argparse
import json
import os
import re
import sys
from collections.abc import Iterable
from datetime import datetime, timedelta, timezone
from typing import Any
from zipfile import ZipFile

from lite._base.levels import ERROR, INFO, WARNING
from lite.host._base.terminal import printable
from lite.host.commands.decode._decoder import Event
from lite.host.commands.decode._timeline import PATIENCE
from lite.host.data import npz
from lite.host.wire.capture import Captured
from lite.host.wire.frames import Notice, Text
from lite.host.wire.logged import Logged
from lite.tensor import Tensor

# From each level up: red, yellow, green and faint.
_COLOURS = ((ERROR, "31"), (WARNING, "33"), (INFO, "32"), (float("-inf"), "2"))
_EPOCH = datetime(1970, 1, 1, tzinfo=timezone.utc)
_LINES_PER_WRITE = 1000


def say(text: str) -> None:
    """Print a notice to stderr."""
    print(f"lite decode: {printable(text)}", file=sys.stderr, flush=True)


def _name_filter(names: list[str]) -> re.Pattern[str]:
    """Matches these loggers and their children. Only `*` is a wildcard, so `motor[0]` means just that."""
    patterns = [".*".join(map(re.escape, name.split("*"))) for name in names]
    return re.compile(rf"(?:{'|'.join(patterns)})(?:\..*)?", re.DOTALL)


def _real_time(record: Logged, zone: str) -> str | None:
    """The record's real time in ISO 8601, if it has one. `zone` is "utc" or "local"."""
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
        except ValueError:  # the program made the scale invalid after the board had checked it
            pass
    return [f"{title}{tensor.dtype}[{','.join(map(str, tensor.shape))}]"]


class Output:
    """Filters events, and writes them to stdout, stderr and the .npz."""

    def __init__(self, args: argparse.Namespace, archive: ZipFile | None) -> None:
        self._args = args
        self._archive = archive
        self._colour = sys.stdout.isatty() and not os.getenv("NO_COLOR") and os.getenv("TERM") != "dumb"
        self._names = _name_filter(args.name or ["*"])
        self._lines: list[str] = []
        self._without_uptime = 0  # records that were shown with no real time, for each cause
        self._without_anchor = 0
        self.saved = 0  # tensors

    def _wanted(self, record: Logged) -> bool:
        if record.reports_loss:
            return True
        if self._args.level is not None and record.level < self._args.level:
            return False
        return bool(self._names.fullmatch(record.name))

    def _count_if_undated(self, record: Logged) -> None:
        if not self._args.time or record.unix is not None or record.reports_loss:
            return
        if record.time is None:
            self._without_uptime += 1
        else:
            self._without_anchor += 1

    def report_undated(self, anchor_came_late: bool) -> None:
        """Say how many records were shown with no real time, and why."""
        if self._without_uptime:
            say(f"records with no real time: {self._without_uptime} (their logger needs timestamp=True)")
        if self._without_anchor:
            cause = "no anchor from lite.log.clock reaches them"
            if anchor_came_late:
                cause = f"a live record waits only {PATIENCE} s for its anchor: decode a saved copy"
            say(f"records with no real time: {self._without_anchor} ({cause})")

    def _report(self, line: int, text: str) -> None:
        self._flush()
        say(f"line {line}: {text}" if line else text)

    def _flush(self) -> None:
        text = "".join(line + "\n" for line in self._lines)
        self._lines.clear()
        try:
            sys.stdout.buffer.write(text.encode())
            sys.stdout.buffer.flush()
        except BrokenPipeError:
            if not self._archive:  # `| head` must not cut the .npz short
                raise

    def write(self, events: Iterable[Event]) -> None:
        """Show the events that pass the filters, and save their tensors."""
        for event in events:
            if isinstance(event, Logged):
                if not self._wanted(event):
                    continue
                self._count_if_undated(event)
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
            if len(self._lines) >= _LINES_PER_WRITE:
                self._flush()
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
