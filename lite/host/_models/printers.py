"""The board's printers, with their numbers in bulk and what only the command needs."""

from __future__ import annotations

import functools
import io
import itertools
import re
from typing import TYPE_CHECKING, Any

from lite.host._models import numbers
from lite.onnx._message import Message
from lite.onnx._schema import FORMS, SCHEMA
from lite.onnx.classic import _Classic
from lite.onnx.printer import _LAYOUTS, _Printer
from lite.onnx.summary import _Summary

if TYPE_CHECKING:
    from lite.host._models.cuts import Needs
    from lite.onnx.printer import Parts

MAX_VALUES = 16  # of a tensor or a list, in the abbreviated text
_SHORT = 128  # bytes of a message whose text is worth remembering
_REMEMBERED = 1024
_FEW = 8  # numbers, for which the bulk path is not worth starting


@functools.lru_cache(_REMEMBERED)
def _pruned(layout: str, kind: str, stored: tuple[str, ...]) -> str:
    """`layout` without the cells that are sure to be empty, which are most of them."""

    def shows(cell: str) -> bool:
        optional = re.search(r"\$(\w+)[?!](\$[^$]*){0,2}$", cell)  # with no text instead
        return not optional or optional[1] in stored or optional[1] not in SCHEMA[kind]

    return "|".join(filter(shows, layout.split("|"))) or "|"


class FastPrinter(_Printer):
    """Gives the bytes of the board's printer, sooner."""

    classic = False

    def __init__(self, max_values: int | None, escape: bool, needs: Needs | None = None) -> None:
        super().__init__(max_values, escape)
        self._needs = needs
        self._texts: dict[object, bytes] = {}
        # Zeros, powers of two and the like come again and again, and are the slowest.
        self.signed = functools.lru_cache(1 << 12)(lambda data: b"-" * (data[-1] > 127) + self.decimal(data))

    def main(self, message: Message, stream: Any) -> None:
        """Write a whole message."""
        self.write(self.render(message), stream)

    def render(self, message: Message, format: str | None = None) -> Parts:
        if self._needs and message._kind == "o" and not format:
            self._needs.note(message)
        if message._kind in "ya" and not format and (key := self._key(message)):
            return self._remembered(message, key)
        return super().render(
            message, _pruned(format or _LAYOUTS[message._kind], message._kind, tuple(message._index))
        )

    def _key(self, message: Message) -> object:
        """All that decides the text of a short message. None for a long one, or one in pieces."""
        spans = list(itertools.islice(message._pieces(), 2))
        if len(spans) != 1 or spans[0][1] - spans[0][0] > _SHORT:
            return None
        start, stop = spans[0]
        return (
            message._source.read(start, stop - start),
            message._kind,
            message._depth,
            self.indent,
            self.escape,
        )

    def _remembered(self, message: Message, key: object) -> Parts:
        """A model has the same few types and attributes over and over."""
        if key not in self._texts:
            text = io.BytesIO()
            self.write(super().render(message), text)
            if len(self._texts) >= _REMEMBERED:
                self._texts.clear()
            self._texts[key] = text.getvalue()
        yield self._texts[key]

    def decimal(self, value: bytes) -> bytes:
        return numbers.classic_real(value) if self.classic else numbers.shortest_real(value, super().decimal)

    def values(self, message: Message, key: str) -> Parts:
        if self.max_values is None and message._kind == "t" and key != "dims":
            format = message._layout()[1] if key == "raw" else FORMS.get(message._fields[key].lower())
            if format and format[1] != 6 and message._layout()[2] > _FEW:
                return self._blocks(message, key, format)
        return super().values(message, key)

    def _blocks(self, message: Message, key: str, format: Any) -> Parts:
        for start, stop in message._spans(key):
            if stop - start > _FEW:
                yield from numbers.texts(message._source, start, stop, format, self.signed, self.classic)
            else:  # numbers that are not packed have a span each
                for value in message._source.values(start, stop, format):
                    yield self.signed(value) if isinstance(value, bytes) else value


class FastClassic(FastPrinter, _Classic):
    classic = True


class HostSummary(_Summary):
    """The board's summary, which also checks lists and weighs those that are weights."""

    def __init__(self, needs: Needs) -> None:
        super().__init__(None, True)
        self._needs = needs
        self.list_bytes = 0  # of ai.onnx.ml's trees and linear models, whose weights are not tensors

    def visit(self, message: Message) -> Parts:
        if message._kind == "o":
            self._needs.note(message)
            if message.domain == "ai.onnx.ml":
                for each in message.attributes:
                    self.list_bytes += 4 * len(each.floats) + 8 * len(each.ints)
        elif message._kind == "a":  # counting a list checks it
            len(message.floats)
            len(message.ints)
        return super().visit(message)

    def bytes(self) -> int:
        return sum(size for _, size in self.types.values())
