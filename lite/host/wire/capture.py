"""Put captured tensors together again. lite/capture.py sends them; docs/formats.md has the layout."""

from __future__ import annotations

import math
import struct
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import BinaryIO, Union

from lite._base.dtypes import BITS, NAMES, byte_size
from lite.host._base.encoding import as_utf8
from lite.host.wire.frames import FIRST_HEADER, PIECE, RECORDS, Found, Frame, Notice, Scanner, Text

_HEADER = struct.Struct("<IiBbB")  # serial, run, type, axis, rank
_QUANTIZATION = struct.Struct("<dd")  # scale, zero point
_CRC_SIZE = 4
_DIMENSION_SIZE = 4
_PER_TENSOR, _NOT_QUANTIZED = -1, -2  # in place of an axis
_MOST_PARTIAL = 16  # tensors that may be on their way at once, from several threads


@dataclass
class Captured:
    """One tensor of a capture. `scale`, `zero_point` and `axis` are as in `Tensor`."""

    run: int  # 0, 1, ... in the order of the capture, across resets
    name: str  # unique in its run: the second `x` of a run that the board numbered is `x#2`
    dtype: str  # one of lite._base.dtypes.NAMES
    shape: tuple[int, ...]
    scale: float | list[float] | None = None
    zero_point: float | list[float] = 0
    axis: int | None = None
    data: bytes = b""  # little-endian, row-major, narrow types packed; empty if there is damage
    damage: str | None = None  # why the tensor is not whole
    line: int = 0  # of its header


class Tensors(list[Captured]):
    """The tensors of a capture in order, damaged ones included."""

    losses: list[str]  # notices of tensors whose headers, and so names, were lost
    others: list[Text | Frame]  # the lines of text and the frames of log records


Event = Union[Captured, Notice]


@dataclass
class _PartialTensor:
    """A tensor whose pieces are still coming: first its scales and zero points, then its elements."""

    tensor: Captured
    channels: int
    size: int  # in bytes, of both
    body: bytearray = field(default_factory=bytearray)

    def close(self) -> Captured:
        """The tensor, with its data if all of that has come, and otherwise with its `damage`."""
        tensor = self.tensor
        start = self.channels * _QUANTIZATION.size  # of the elements
        if len(self.body) != self.size:
            arrived = max(len(self.body) - start, 0)
            tensor.damage = f"a piece is missing or damaged after {arrived} of {self.size - start} bytes"
            return tensor
        pairs = list(_QUANTIZATION.iter_unpack(self.body[:start]))
        scales = [scale for scale, _ in pairs]
        zeros = [int(zero) if zero.is_integer() else zero for _, zero in pairs]
        if tensor.axis is not None:
            tensor.scale, tensor.zero_point = scales, zeros
        elif pairs:
            tensor.scale, tensor.zero_point = scales[0], zeros[0]
        tensor.data = bytes(memoryview(self.body)[start:])
        return tensor


class Assembler:
    """Turns the frames of tensors into tensors, each as soon as it is whole or given up."""

    def __init__(self) -> None:
        self._partial: dict[bytes, _PartialTensor] = {}  # by the checksum that their next piece will name
        self._serial = -1  # of the last header
        self._board_run: int | None = None
        self._run = -1
        self._names: Counter[str] = Counter()  # in this run
        self._loss_reported = False  # whether a notice covers the pieces that belong to no tensor

    def feed(self, frame: Frame) -> Iterator[Event]:
        """Take one frame of any kind but RECORDS."""
        if frame.kind != PIECE:
            self._loss_reported = False
            try:
                yield from self._begin(frame)
            except (struct.error, IndexError, ValueError):
                self._loss_reported = True
                yield Notice(frame.line, "lost", "a tensor has a header that this lite cannot read")
        elif entry := self._partial.pop(frame.payload[:_CRC_SIZE], None):
            entry.body += frame.payload[_CRC_SIZE:]
            yield from self._await_next(frame, entry)
        elif not self._loss_reported:
            self._loss_reported = True
            if self._partial:
                yield self._partial.popitem()[1].close()
            else:
                yield Notice(frame.line, "lost", "pieces of a tensor came without its header")

    def finish(self) -> Iterator[Captured]:
        """Give up the tensors that are not whole."""
        entries, self._partial = self._partial, {}
        return (entry.close() for entry in entries.values())

    def _await_next(self, frame: Frame, entry: _PartialTensor) -> Iterator[Captured]:
        """Yield the tensor if `frame` completed it. Otherwise keep it for the piece that names `frame`."""
        if len(entry.body) >= entry.size:
            yield entry.close()
            return
        if frame.crc in self._partial:
            yield self._partial.pop(frame.crc).close()
        self._partial[frame.crc] = entry
        if len(self._partial) > _MOST_PARTIAL:
            oldest = next(iter(self._partial))
            yield self._partial.pop(oldest).close()

    def _begin(self, frame: Frame) -> Iterator[Event]:
        serial, board_run, code, axis, rank = _HEADER.unpack_from(frame.payload)
        shape = struct.unpack_from(f"<{rank}I", frame.payload, _HEADER.size)
        name = frame.payload[_HEADER.size + _DIMENSION_SIZE * rank :].decode("utf-8", "replace")
        if not BITS[code] or axis < _NOT_QUANTIZED:
            raise ValueError
        if axis >= 0:
            channels = shape[axis]
        else:
            channels = 1 if axis == _PER_TENSOR else 0

        # The count starts again at a reset, and whenever the board has used another stream.
        reset = frame.kind == FIRST_HEADER or 0 < serial <= self._serial
        missing = serial if serial <= self._serial else serial - self._serial - 1
        if reset:
            yield from self.finish()
        if missing and self._serial < 0:
            yield Notice(frame.line, "late", f"tensors sent before the first one here: {missing}")
        elif missing:
            yield Notice(frame.line, "lost", f"tensors lost before {name!r}: {missing}")
        self._serial = serial

        repeats_a_name = board_run < 0 and name in self._names  # in a run that the program did not number
        if reset or board_run != self._board_run or repeats_a_name:
            self._board_run = board_run
            self._run += 1
            self._names.clear()
        tensor = Captured(self._run, self._unique(name), NAMES[code], shape, line=frame.line)
        tensor.axis = axis if axis >= 0 else None
        size = channels * _QUANTIZATION.size + byte_size(code, math.prod(shape))
        yield from self._await_next(frame, _PartialTensor(tensor, channels, size))

    def _unique(self, name: str) -> str:
        unique = name
        while unique in self._names:
            self._names[name] += 1
            unique = f"{name}#{self._names[name]}"
        self._names[unique] = 1
        return unique


def tensors_in(file: BinaryIO) -> Tensors:
    """Every tensor in a capture, in the order sent. Look at each one's `damage`, and at `losses`.

    A file with no tensors gives an empty list.
    """
    scanner = Scanner()
    assembler = Assembler()
    events: list[Event] = []
    others: list[Text | Frame] = []

    def take(items: Iterator[Found]) -> None:
        for item in items:
            if isinstance(item, Frame) and item.kind != RECORDS:
                events.extend(assembler.feed(item))
            elif not isinstance(item, Notice):
                others.append(item)
            elif item.kind == "version":
                raise ValueError(f"line {item.line}: {item.text}")

    for chunk in as_utf8(iter(lambda: file.read(1 << 16), b"")):
        take(scanner.feed(chunk))
    take(scanner.finish())
    events.extend(assembler.finish())

    events.sort(key=lambda event: event.line)
    tensors = Tensors(event for event in events if isinstance(event, Captured))
    notices = (event for event in events if isinstance(event, Notice))
    tensors.losses = [f"line {notice.line}: {notice.text}" for notice in notices if notice.kind == "lost"]
    tensors.others = others
    return tensors
