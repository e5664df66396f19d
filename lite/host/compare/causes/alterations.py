"""The mistakes that a port of an operator can make: bias, scales, zero points, padding and rounding."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from lite.host.compare.causes.diagnosis import Cause
from lite.host.compare.values import Value
from lite.host.compare.wording import counted
from lite.host.models.fixed_point import WRONG_ROUNDINGS
from lite.host.models.network import Alteration, Operator, OperatorParams, Padding

SMALL_ERRORS = (1, -1, 2, -2, 3, -3, 4, -4, 8, -8)  # of a zero point: these are all tried
_LARGEST_SMALL_ERROR = max(SMALL_ERRORS)


class Fault(NamedTuple):
    change: Alteration
    cause: Cause  # its text goes on from the operator's name
    variant: str = ""  # the same for each operator that can have this fault; empty if only one can


@dataclass(frozen=True)
class Suspect:
    operator: Operator
    named: Operator  # the one that a board has for it
    params: OperatorParams
    source: Value | None  # its first input, if that is quantized
    result: Value | None  # the integers that it rounds to, if it does
    reads_the_input: bool  # the model's own


def _padding_text(padding: Sequence[Padding]) -> str:
    return " by ".join(f"{before}+{after}" for before, after in padding)


def _other_paddings(own: Sequence[Padding]) -> dict[tuple[Padding, ...], str]:
    """The paddings that a board may use by mistake, each with its variant's name."""
    choices = [(axis, Padding(axis.after, axis.before)) for axis in own]
    paddings = dict.fromkeys(itertools.product(*choices), "")
    paddings[tuple(Padding(sum(axis), 0) for axis in own)] = ""
    paddings[tuple(Padding(0, sum(axis)) for axis in own)] = ""
    paddings[tuple(swapped for _, swapped in choices)] = "swapped padding"
    del paddings[tuple(own)]
    return paddings


def _weight_faults(params: OperatorParams) -> Iterator[Fault]:
    if params.has_bias:
        text = "leaves out its bias: add it to each sum, before any rescaling"
        yield Fault(Alteration(no_bias=True), Cause("missing_bias", text), "no bias")
    scales = params.weight_scales
    if len(set(scales)) > 1:
        picks = {
            sum(scales) / len(scales): "mean",
            min(scales): "smallest",
            max(scales): "largest",
            scales[-1]: "last",
            scales[0]: "first",
        }
        for scale, which in picks.items():
            text = f"uses the {which} of its {len(scales)} weight scales for every channel: give each its own"
            cause = Cause("per_tensor_scale", text, {"scale": scale})
            yield Fault(Alteration(weight_scale=scale), cause, "first scale" if which == "first" else "")


def _padding_faults(params: OperatorParams) -> Iterator[Fault]:
    right = tuple(params.padding)
    if params.zero_point and any(map(any, right)):
        text = f"pads its input with 0: pad with the input's zero point, {params.zero_point}"
        cause = Cause("padding_value", text, {"used": 0, "right": params.zero_point})
        yield Fault(Alteration(pad_value=0), cause, "padding with 0")
    for padding, variant in _other_paddings(right).items():
        text = f"pads on the wrong side, {_padding_text(padding)} (before+after): pad {_padding_text(right)}"
        cause = Cause("padding_side", text, {"used": padding, "right": right})
        yield Fault(Alteration(padding=padding), cause, variant)


def _legal(zero_point: int, tensor: Value | None) -> int | None:
    """A zero point, if the tensor's type can hold it."""
    low, high = tensor.limits() if tensor else (-math.inf, math.inf)
    return zero_point if low <= zero_point <= high else None


def _input_zero_point(suspect: Suspect, error: int) -> Fault | None:
    """None if that would take a zero point that no port could have."""
    right = suspect.params.zero_point
    if right is None or not error:
        return None
    used, variant = _legal(right + error, suspect.source), ""
    if used == 0:
        what, variant = "ignores its input's zero point", "no zero point"
    elif right + error == -right and abs(error) > _LARGEST_SMALL_ERROR:
        what, variant = "adds its input's zero point, which it should subtract", "zero point added"
    elif used is not None:
        what = f"takes its input's zero point for {used}"
    elif abs(error) <= _LARGEST_SMALL_ERROR:
        what = f"has an input offset that is {abs(error)} off"
    else:
        return None
    remedy = f"add {-right} to" if right < 0 else f"subtract {right} from"
    text = f"{what}: {remedy} each input value"
    if suspect.reads_the_input:
        direction = "low" if error > 0 else "high"
        text += f"; an input that is quantized {counted(abs(error), 'step')} too {direction} does the same"
    cause = Cause("input_zero_point", text, {"used": used, "right": right})
    return Fault(Alteration(zero_point=right + error), cause, variant)


def _output_offset(suspect: Suspect, error: int, moves_limits: bool) -> Fault | None:
    """None if that would take a zero point that no port could have."""
    right, result = suspect.params.output_zero_point, suspect.result
    if right is None or result is None or result.scale is None or not error:
        return None
    used = _legal(right + error, result)
    if used is not None:
        text = f"adds the output zero point {used}, which is {abs(error)} off: add {right}"
    elif abs(error) <= _LARGEST_SMALL_ERROR:
        text = f"adds an output offset which is {abs(error)} off: add the zero point, {right}"
    else:
        return None
    facts = {"scale": 1.0, "offset": error * float(result.scale), "used": used, "right": right}
    return Fault(
        Alteration(output_offset=error, offset_moves_limits=moves_limits), Cause("offset", text, facts)
    )


WithError = Callable[[Suspect, int], "Fault | None"]
ZERO_POINT_FAULTS: tuple[WithError, ...] = (
    _input_zero_point,
    lambda suspect, error: _output_offset(suspect, error, moves_limits=True),
    lambda suspect, error: _output_offset(suspect, error, moves_limits=False),
)


def plain_faults(suspect: Suspect) -> Iterator[Fault]:
    """The faults that need no search for a number."""
    params = suspect.params
    yield from _weight_faults(params)
    yield from _padding_faults(params)
    if params.output_zero_point is not None:
        for way in WRONG_ROUNDINGS:
            text = f"rounds {way}: round to the nearest, by adding half a step before the shift or the cast"
            yield Fault(Alteration(rounding=way), Cause("rounding", text), way)
    zero_points = params.zero_point, params.output_zero_point, params.output_zero_point
    for with_error, right in zip(ZERO_POINT_FAULTS, zero_points):
        for error in (-right, -2 * right) if right else ():  # it is left out, or has the wrong sign
            if error not in SMALL_ERRORS and (fault := with_error(suspect, error)):
                yield fault
