"""Resource variables, in which streaming models keep their history.

They live inside the engine, so the operators that use them cannot run apart. But most models only read and
assign them in the main graph. Then lite keeps their values itself, as it does for any other state.
"""

from __future__ import annotations

from dataclasses import dataclass, field

from lite.host.models.tflite.graph import Model, Operator, Tensor

SETUP = ("VAR_HANDLE", "CALL_ONCE")
ACCESS = ("READ_VARIABLE", "ASSIGN_VARIABLE")


@dataclass
class Variables:
    """A variable goes by a key that is made of its name."""

    keys: dict[Tensor, str] = field(default_factory=dict)  # of the tensors that are handles
    initial: dict[str, Tensor] = field(default_factory=dict)  # a weight, or another tensor if it starts as 0


def _has_handle(operator: Operator) -> bool:
    return any(tensor.dtype in ("resource", "variant") for tensor in (*operator.operands, *operator.outputs))


def uses_resources(model: Model, operator: Operator) -> bool:
    """Whether it, or a graph that it may call, handles something that only the engine can hold."""
    others = (inner for graph in model.graphs[1:] for inner in graph.operators)
    return _has_handle(operator) or (bool(operator.calls) and any(map(_has_handle, others)))


def find(model: Model) -> Variables | None:
    """The model's variables. None if it does more with resources than lite can do in the engine's place."""
    main = model.graphs[0].operators
    initializers = [
        inner
        for operator in main
        if operator.kind == "CALL_ONCE"
        for callee in operator.calls
        for inner in model.graphs[callee].operators
    ]
    users = [
        operator for operator in main if operator.kind != "CALL_ONCE" and uses_resources(model, operator)
    ]

    variables = Variables()
    for operator in (*initializers, *users):
        if operator.kind == "VAR_HANDLE" and operator.outputs:
            container, name = operator.options.get("container", ""), operator.options.get("shared_name", "")
            variables.keys[operator.outputs[0]] = f"variable {container}/{name}"
            continue
        tensors = [*operator.operands, *operator.outputs]
        if operator.kind not in ACCESS or not tensors:
            return None
        handle, value = tensors[0], tensors[-1]
        is_initializer = operator in initializers
        if handle not in variables.keys or (is_initializer and not value.is_weight):
            return None
        if is_initializer:
            variables.initial[variables.keys[handle]] = value
        elif operator.kind == "READ_VARIABLE":
            variables.initial.setdefault(variables.keys[handle], value)
    return variables
