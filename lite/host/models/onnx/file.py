"""An ONNX model behind the commands' interface. It needs no third-party package."""

from __future__ import annotations

import functools
import os
import tempfile
from typing import BinaryIO

from lite._base.output import write_all
from lite.host._base.progress import Progress
from lite.host.models.interface import Facts, Memory, text_of
from lite.host.models.onnx.cuts import Needs
from lite.host.models.onnx.numbers import count_numbers
from lite.host.models.onnx.printers import MAX_VALUES, FastClassic, FastPrinter, HostModelStats, to_bytes
from lite.onnx import Model, summary
from lite.onnx._message import Message
from lite.onnx._wire import Source

_SPOOL = 1 << 20  # bytes of text that wait in memory
_CHUNK = 1 << 16


class _FastSource(Source):
    count = count_numbers


class _WatchedSource(_FastSource):
    progress: Progress

    def read(self, start: int, count: int) -> bytes:
        self.progress.update(start, self.size)
        return super().read(start, count)


class _NullStream:
    """A stream that takes everything."""

    write = len


class OnnxFile:
    """A `ModelFile` that stays on disk."""

    def __init__(self, file: BinaryIO, path: str, progress: Progress) -> None:
        self.model = Model(file)
        self._progress = progress
        source = self.model._source
        source.__class__ = _WatchedSource if progress.wanted else _FastSource  # boards pay for no hook
        if isinstance(source, _WatchedSource):
            source.progress = progress
        if path != "-" and os.path.isfile(path):
            source.folder = os.path.join(os.path.dirname(path), "")

    @functools.cached_property
    def _needs(self) -> Needs:
        return Needs(self.model)

    @functools.cached_property
    def _stats(self) -> HostModelStats:
        """The model's statistics. The pass that counts them also checks the model."""
        self._progress.stage("reading")
        stats = HostModelStats(self.model, self._needs)
        self._needs.check()
        return stats

    def write_text(self, out: BinaryIO, *, full: bool, classic: bool) -> None:
        dialect = FastClassic if classic else FastPrinter
        terminal = out.isatty()
        if full:
            self._progress.stage("checking")  # abbreviating a list checks it
            dialect(max_values=0, escape=False, needs=self._needs).write(self.model, _NullStream)
            self._needs.check()
            self._progress.stage("" if terminal else "printing")
            dialect(max_values=None, escape=terminal).write(self.model, out)
        else:
            self._progress.stage("reading")
            with tempfile.SpooledTemporaryFile(_SPOOL) as held:  # until the model is known to be whole
                dialect(MAX_VALUES, terminal, self._needs).write(self.model, held)
                self._needs.check()
                self._progress.stage("")
                held.seek(0)
                while chunk := held.read(_CHUNK):
                    write_all(out, chunk)
        out.write(b"\n")

    def write_tensor(self, name: str, out: BinaryIO, *, full: bool, style: str) -> None:
        from lite.host.models.onnx import weights

        weights.show(self.model, name, out, style, full, self._progress)

    def summary(self) -> bytes:
        return to_bytes(summary._text(self._stats))

    def facts(self) -> Facts:
        model = self.model
        stats = self._stats
        printer = FastPrinter(max_values=None, escape=True)
        operators = dict(stats.operators())

        def describe(value: Message) -> dict[str, object]:
            kind = to_bytes(printer.type(value.type)).decode()
            return {"name": text_of(value.name), "type": kind, "dtype": value.dtype, "shape": value.shape}

        return Facts(
            file_bytes=model._source.size,
            ir_version=model.ir_version,
            producer=text_of(model.producer_name),
            opsets={text_of(domain): version for domain, version in model.opsets.items()},
            inputs=[describe(value) for value in stats.inputs()],
            outputs=[describe(value) for value in model.outputs],
            nodes=sum(operators.values()),
            operators=operators,
            parameters=sum(count for count, _ in stats.types.values()),
            bytes=stats.bytes(),
            types={
                name: {"parameters": count, "bytes": size}
                for name, (count, size) in sorted(stats.types.items())
            },
            largest=[
                {"name": text_of(tensor.name), "dtype": tensor.dtype, "shape": tensor.shape, "bytes": size}
                for size, tensor in stats.largest
            ],
            quantization=list(stats.quantization()),
            external_faults=list(stats.faults()),
        )

    def memory(self, dims: dict[str, int]) -> Memory:
        from lite.host.models.onnx import activations, ml_lists

        stats = self._stats
        self._progress.stage("sizing activations")
        peak = activations.peak(self.model, dims)
        lists = ml_lists.measure(self.model)
        notes = []
        if peak.is_fused:
            notes.append("sized as: an int8 runtime runs a QDQ graph")
        if lists.tree_nodes:
            notes.append(f"trees: {lists.tree_nodes} nodes, sized as a runtime for boards packs them")
        weights = stats.bytes() + lists.likely
        return Memory(
            weights=weights,
            stored=None if "undefined" in stats.types else weights,
            least_stored=stats.bytes() + lists.least,
            activations=peak.size,
            least_heap=peak.largest,
            peak_node=peak.node,
            unknown=peak.unknown,
            shapes_from=peak.shapes_from,
            assumed=peak.assumed,
            notes=notes,
        )

    def warn(self, command: str) -> None:
        self._needs.warn(command)
