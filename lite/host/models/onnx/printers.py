"""The board's ONNX printers, with their numbers in bulk and what only the command needs."""

from __future__ import annotations

import functools
import io
from collections.abc import Callable
from typing import TYPE_CHECKING

from lite.host.models.onnx import numbers
from lite.onnx._message import Message
from lite.onnx._stats import ModelStats
from lite.onnx._storage import Storage
from lite.onnx._words import write_text
from lite.onnx.classic import _Classic
from lite.onnx.printer import _Printer

if TYPE_CHECKING:
    from lite.host.models.onnx.cuts import Needs
    from lite.onnx._words import Texts

MAX_VALUES = 16  # of a tensor or a list, in the abbreviated text
_SHORT = 128  # bytes of a message whose text is worth remembering
_REMEMBERED = 1024
_FEW = 8  # numbers, for which the bulk path is not worth starting
_BATCH_SIZE = 1 << 22  # so large that a real model is read once


def to_bytes(text: Texts) -> bytes:
    """Join the pieces that a printer yields."""
    stream = io.BytesIO()
    write_text(text, stream)
    return stream.getvalue()


class FastPrinter(_Printer):
    """A faster printer for the host, with the same output as the board's."""

    classic = False

    def __init__(self, max_values: int | None, escape: bool, needs: Needs | None = None) -> None:
        super().__init__(max_values, escape)
        self._needs = needs
        self._texts: dict[object, bytes] = {}
        # Zeros, powers of two and the like come again and again, and are the slowest.
        self._real = functools.lru_cache(1 << 12)(self.real)

    def node(self, node: Message) -> Texts:
        if self._needs:
            self._needs.note(node)
        return super().node(node)

    def attribute(self, attribute: Message) -> Texts:
        return self._remembered(attribute, super().attribute)

    def type(self, type: Message) -> Texts:
        return self._remembered(type, super().type)

    def _remembered(self, message: Message, text_of: Callable[[Message], Texts]) -> Texts:
        """Cache the text of short messages, since a model repeats the same few types and attributes."""
        start, stop = message._span
        if message._path or stop - start > _SHORT:
            yield text_of(message)
            return
        key = message._bytes(message._span), message._kind, message._depth, self.indent, self.escape
        if key not in self._texts:
            text = to_bytes(text_of(message))
            if len(self._texts) >= _REMEMBERED:
                self._texts.clear()
            self._texts[key] = text
        yield self._texts[key]

    def magnitude(self, value: bytes) -> bytes:
        if self.classic:
            return numbers.classic_real(value)
        return numbers.shortest_real(value, super().magnitude)

    def units(self, tensor: Message, storage: Storage) -> Texts:
        form, source = storage.form, tensor._source
        _, bits, _ = form
        if self.max_values is not None or storage.units <= _FEW or bits % 8:
            yield from super().units(tensor, storage)
            return
        for start, stop in tensor._spans(storage.key):
            if stop - start > _FEW:
                yield from numbers.texts(source, start, stop, form, self._real, self.classic)
            else:  # numbers that are not packed have a span each
                for value in source.values(start, stop, form):
                    yield value if isinstance(value, int) else self._real(value)


class FastClassic(FastPrinter, _Classic):
    classic = True


class HostModelStats(ModelStats):
    """The board's statistics, which also check lists."""

    def __init__(self, model: Message, needs: Needs) -> None:
        self._needs = needs
        super().__init__(model, _BATCH_SIZE)

    def count(self, message: Message) -> None:
        if message._kind == "node":
            self._needs.note(message)
        elif message._kind == "attribute":  # counting a list checks it
            len(message.floats)
            len(message.ints)
        super().count(message)

    def bytes(self) -> int:
        return sum(size for _, size in self.types.values())
