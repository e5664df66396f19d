"""Notice a model that was cut exactly between two of its top-level fields.

Protobuf has no end mark, so such a file is well formed. But opsets and functions follow the graph,
and its nodes tell which of them should be there.
"""

from __future__ import annotations

import sys

from lite.host._base.terminal import printable
from lite.onnx import Model, ModelError
from lite.onnx._message import Message

_SHOWN = 3  # names in a message
_STANDARD = "ai.onnx"  # the empty domain's other name
# ONNX Runtime supplies its own opsets, and its quantizer has saved whole models without them.
_IMPLIED = "com.microsoft"
_EXPORTED = "pkg."  # PyTorch and ONNX Script give their functions such domains


def _listed(names: set[str]) -> str:
    shown = ", ".join(map(repr, sorted(names)[:_SHOWN]))
    return f"{shown} and {len(names) - _SHOWN} more" if len(names) > _SHOWN else shown


class Needs:
    """What a model's nodes need. A pass that reads them all anyway gives each to `note`."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self._graph = list(model._spans("graph"))
        self._functions = {
            (function.domain, function.name, function.overload) for function in model.functions
        }
        self._local = {domain for domain, _, _ in self._functions if domain}
        self._domains: set[str] = set()
        self._undefined: set[str] = set()
        self._warnings: list[str] = []

    def note(self, node: Message) -> None:
        """Record a node's domain, and the function that it seems to call."""
        domain = node.domain if node.has("domain") else ""
        if (name := str(domain or _STANDARD)) not in self._domains:
            at = min(node._pieces())[0]
            if any(start <= at <= stop for start, stop in self._graph):  # a function has its own opsets
                self._domains.add(name)
        has_overload = node.has("overload") and node.overload
        is_call = has_overload or domain in self._local or name.startswith(_EXPORTED)
        if is_call and (domain, node.op_type, node.overload) not in self._functions:
            self._undefined.add(f"{name}.{node.op_type}")

    def check(self) -> None:
        """Raise ModelError if the model is sure to be incomplete."""
        model = self._model
        missing = self._domains - {str(domain or _STANDARD) for domain in model.opsets}
        if missing and model.has("opset_import"):  # the oldest models have none
            size = model._source.size
            ends_there = max(model._spans("opset_import"))[1] == size
            needed = {domain for domain in missing if not domain.startswith(_IMPLIED)}
            if ends_there and needed:
                raise ModelError(f"cut short at byte {size}, or saved with no opset for {_listed(needed)}")
            question = ": is the file cut short?" if ends_there else ""
            self._warnings.append(f"no opset for {_listed(missing)}{question}")
        if self._undefined:
            self._warnings.append(f"no function for {_listed(self._undefined)}: is the file cut short?")

    def warn(self, command: str) -> None:
        """Say what `check` was not sure of. This follows the results, so that it does not scroll away."""
        sys.stdout.flush()
        for warning in self._warnings:
            print(f"lite {command}: warning: {printable(warning)}", file=sys.stderr)
