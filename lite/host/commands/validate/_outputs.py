"""Pair what the script returned with the model's outputs."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from lite.host.commands.diff._values import shape_text
from lite.host.data.npz import in_numpy_type
from lite.host.models.network import Array, Network, TensorSpec, along
from lite.host.wire.capture import Captured


@dataclass
class Output:
    """One output of one sample. The arrays hold real values, both in the reference's shape."""

    sent: Captured  # under the output's name
    board: Array
    reference: Array
    step: Array | None  # of the model's quantization


def as_captured(port: TensorSpec, array: Array) -> Captured:
    """A value of `port`, as a board would send it."""
    data = array.astype(array.dtype.newbyteorder("<")).tobytes()
    zero: float | list[float] = [*port.zero_point] if isinstance(port.zero_point, list) else port.zero_point
    return Captured(0, port.name, array.dtype.name, array.shape, port.scale, zero, port.axis, data)


def _stored(tensor: Captured) -> Array:
    descr, data = in_numpy_type(tensor)
    return np.frombuffer(data, descr).reshape(tensor.shape)


def _real(stored: Array, like: Captured | TensorSpec) -> Array:
    if like.scale is None:
        return stored
    scale, zero = (along(np.asarray(each), like.axis, stored.ndim) for each in (like.scale, like.zero_point))
    return np.asarray((stored - zero) * scale)


def _by_name(network: Network, outputs: Sequence[Array]) -> dict[str, Array]:
    return {
        port.name: _real(value, port)
        for port, value in zip(network.outputs, outputs)
        if isinstance(value, np.ndarray) and value.dtype.kind in "biuf"
    }


def run_model(network: Network, sample: Sequence[Array]) -> dict[str, Array]:
    """The model's outputs as real values, by name. Those that are not tensors of numbers are left out."""
    return _by_name(network, network.run(*sample))


def run_afresh(network: Network, sample: Sequence[Array]) -> dict[str, Array]:
    """The same, from the state that the model starts with."""
    values = {port.name: value for port, value in zip(network.inputs, sample)}
    for operator in network.operators:
        values.update(network.apply(operator, values))
    return _by_name(
        network, [network.read(network.find(each.name) or "", values) for each in network.outputs]
    )


def _output(network: Network, name: str, result: Captured, reference: Array) -> Output:
    port = network.spec(network.find(name) or name, {})  # of the integers behind it, in a QDQ graph
    stored = _stored(result)
    if stored.dtype.kind == "c":
        raise ValueError(f"the script returned complex numbers for {name}")
    if port.scale is not None and result.scale is None and stored.dtype.kind in "iu":
        stored = stored.reshape(reference.shape)
        if port.dtype in np.sctypeDict and np.array_equal(stored, stored.astype(port.dtype)):
            stored = stored.astype(port.dtype)  # a list's integers are 64 bits wide only by default
        result = as_captured(port, stored)
    step = None if port.scale is None else along(np.asarray(port.scale), port.axis, reference.ndim)
    return Output(replace(result, name=name), _real(stored, result).reshape(reference.shape), reference, step)


def pair(network: Network, results: Sequence[Captured], references: Mapping[str, Array]) -> dict[str, Output]:
    """Each result stands for the next output that has as many values."""
    left, outputs = iter(references.items()), {}
    for result in results:
        for name, reference in left:
            if reference.size == math.prod(result.shape):
                outputs[name] = _output(network, name, result, reference)
                break
        else:
            got = " and ".join(shape_text(each.shape) if each.shape else "one number" for each in results)
            wanted = " and ".join(f"{name} {shape_text(each.shape)}" for name, each in references.items())
            raise ValueError(f"the script returned {got}, but the model gives {wanted}")
    return outputs
