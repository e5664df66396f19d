"""Causes in how a board uses its buffers: the values are right, but of another run or of another tensor."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from lite.host.compare.causes import chance
from lite.host.compare.causes.diagnosis import Cause, Diagnosis
from lite.host.compare.causes.reproduction import Mistake, is_within_tolerance, limits_of, unit_of
from lite.host.compare.causes.rerun import Rerun
from lite.host.compare.steps import Step
from lite.host.compare.values import Array, Runs, Value
from lite.host.compare.wording import counted
from lite.host.models.network import Arithmetic

LAGS = (1, 2, 3)  # in runs
_FEWEST_STUCK_RUNS = 2
_STUCK_BITS = 4  # a board that merely saturates gives one value too, but one that is worth less than this


def _captured(step: Step) -> Value:
    assert step.aligned
    return step.aligned[0]


def stuck(rerun: Rerun, differing_runs: Collection[int]) -> Diagnosis | None:
    """The step was right in one run, and has kept those very values since."""
    steps = rerun.steps
    contents = [_captured(step).stored.tobytes() for step in steps]
    differing = [index for index, step in enumerate(steps) if step.run in differing_runs]
    kept = contents[differing[len(differing) // 2]]
    first = contents.index(kept)
    frozen = [index for index in differing if index > first and contents[index] == kept]
    later_runs = len([index for index in differing if index != first])
    if len(frozen) < _FEWEST_STUCK_RUNS or not chance.is_nearly_all(len(frozen), later_runs):
        return None
    last_right = steps[first]
    if not any(is_within_tolerance(last_right, rerun.unaltered(first, way)) for way in rerun.arithmetics):
        return None

    got, unit, limits = _captured(last_right).real(), unit_of(last_right), limits_of(last_right)
    wants = {want.tobytes(): want for index in frozen if (want := rerun.unaltered(index, None)) is not None}
    bits = [chance.surprise([got], [want], [unit], limits)[0] for want in wants.values()]
    if len(wants) < _FEWEST_STUCK_RUNS or max(bits) < _STUCK_BITS or sum(bits) < chance.ENOUGH_BITS:
        return None
    text = (
        f"stuck: {last_right.name} keeps the values of run {last_right.run}; "
        "check that each new input is written, and that the model is run on it"
    )
    return Diagnosis([Cause("stuck", text, {"since": last_right.run})], len(frozen), reproduced=True)


def late(rerun: Rerun, lag: int) -> Mistake:
    indexes = {step.run: index for index, step in enumerate(rerun.steps)}

    def predict(index: int, arithmetic: Arithmetic | None) -> Array | None:
        step = rerun.steps[index]
        earlier = rerun.unaltered(indexes[step.run - lag], arithmetic) if step.run - lag in indexes else None
        return earlier if earlier is not None and earlier.shape == _captured(step).shape else None

    text = (
        f"{counted(lag, 'run')} late: {rerun.steps[0].name} has the values of an earlier input; "
        "write the input before the model is run, and read the output after it"
    )
    return Mistake((Cause("late", text, {"lag": lag}),), predict)


def swapped_outputs(rerun: Rerun, other: Rerun) -> Iterator[Mistake]:
    """The step has the values of `other`: its real numbers, or its integers with the wrong scale."""
    indexes = {step.run: index for index, step in enumerate(other.steps)}

    def predict(as_integers: bool, index: int, arithmetic: Arithmetic | None) -> Array | None:
        step = rerun.steps[index]
        capture, place = _captured(step), indexes.get(step.run)
        real = None if place is None else other.unaltered(place, arithmetic)
        if place is None or real is None or real.size != capture.stored.size:
            return None
        if as_integers and (sides := other.steps[place].aligned):
            return replace(capture, stored=np.round(sides[1].unrounded(real)).reshape(capture.shape)).real()
        return real.reshape(capture.shape)

    name, other_name = rerun.steps[0].name, other.steps[0].name
    text = f"swapped outputs: {name} has the values of {other_name}; check the order of the outputs"
    causes = (Cause("swapped_outputs", text, {"other": other_name}),)
    yield Mistake(causes, partial(predict, False))
    if _captured(rerun.steps[0]).quantized:
        yield Mistake(causes, partial(predict, True))


def _places(buffer: bytes, contents: bytes) -> set[int]:
    """Where `contents` lies in a buffer. If it is the longer, it can only cover it."""
    contents, places = contents[: len(buffer)], set()
    place = buffer.find(contents)
    while place >= 0 and contents:
        places.add(place)
        place = buffer.find(contents, place + 1)
    return places


def overwritten_input(steps: Sequence[Step], captures: Runs, input_name: str) -> Diagnosis | None:
    """In these runs of one name, the board's bytes are also in its input, always at the same place."""
    holders: dict[int, list[Step]] = {}
    for step in steps:
        given = captures[step.run].get(input_name)
        if isinstance(given, Value) and step.capture:
            for offset in _places(given.stored.tobytes(), step.capture.stored.tobytes()):
                holders.setdefault(offset, []).append(step)
    if not holders:
        return None
    offset = max(holders, key=lambda offset: len(holders[offset]))
    found = holders[offset]
    got = [_captured(step).real() for step in found]
    zeros = [np.zeros_like(values) for values in got]
    bits = sum(chance.surprise(got, zeros, list(map(unit_of, found)), limits_of(found[0])))
    if not chance.is_nearly_all(len(found), len(steps)) or bits < chance.bits_needed(len(holders)):
        return None
    text = (
        f"{input_name} was captured after the run, when the arena had reused its memory for {steps[0].name}: "
        "capture it before the model is run"
    )
    cause = Cause("overwritten_input", text, {"by": steps[0].name, "offset": offset})
    return Diagnosis([cause], len(found), origin=input_name)
