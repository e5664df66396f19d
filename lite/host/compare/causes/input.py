"""The mistakes that a board can make in what it feeds its model: the layout, the sign and the range."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from lite.host.compare.causes import images, layout, ranges, scaling
from lite.host.compare.causes.diagnosis import Cause
from lite.host.compare.causes.reproduction import Mistake, Reproduction
from lite.host.compare.causes.rerun import ModelRerun
from lite.host.compare.values import Array, Value

_SAMPLE_RUNS = 8  # from which to tell what kind of data an input holds
_MOST_LAYOUTS = 64  # of each sort, for a tensor with many axes or a flat one with many divisors
_WIDEST_SAMPLE = 2  # bytes; a model's wider integers are indexes, such as tokens
_LEAST_ZERO_POINT = 16  # a smaller one that is left out cannot be told from a fault of the first operator


class _Misfeed(NamedTuple):
    causes: tuple[Cause, ...]
    alter: Callable[[Value], Array]  # gives the elements that the board stores in place of these

    def then(self, other: _Misfeed) -> _Misfeed:
        return _Misfeed(
            self.causes + other.causes, lambda value: other.alter(replace(value, stored=self.alter(value)))
        )


def _stored(like: Value, numbers: Array) -> Array:
    """Numbers in a tensor's own units, in its type."""
    return like.nearest(numbers) if like.integer else numbers.astype(like.stored.dtype)


def _misplacing(order: layout.Layout) -> _Misfeed:
    causes = list(order.causes)
    if causes[0].kind == "transposed":
        reshaped = f".reshape{order.view}" if "shape" in causes[0].values else ""
        text = f"transposed axes: the model is fed input{reshaped}.transpose{order.order}"
        if order.moves_channels:
            text += ", as when planar (NCHW) and interleaved (NHWC) are mixed up"
        causes[0] = replace(causes[0], text=text)
    return _Misfeed(tuple(causes), lambda value: order.apply(value.stored[np.newaxis]).reshape(value.shape))


def _on_line(line: scaling.Line, value: Value) -> Array:
    return _stored(value, value.unrounded(value.real().astype(np.float64) * line.scale + line.offset))


def _wrong_ranges(like: Value) -> Iterator[_Misfeed]:
    for line, meaning in scaling.USUAL_MISTAKES.items():
        text = f"a wrong range: the model is fed {scaling.formula(line, 'input')}; "
        text += meaning.format(got="what it is fed", want="the input")
        yield _Misfeed((Cause(line.kind, text, line.facts),), partial(_on_line, line))
    if like.quantized and like.scale is not None and not (like.scale.ndim or like.zero_point.ndim):
        zero_point = int(like.zero_point)
        line = scaling.Line(1, -zero_point * float(like.scale))
        if abs(zero_point) >= _LEAST_ZERO_POINT:
            text = (
                f"the input is quantized without its zero point: add {zero_point} after dividing by the scale"
            )
            yield _Misfeed((Cause(line.kind, text, line.facts),), partial(_on_line, line))


def _through_pixels(held_as: images.PixelRange, alter: Callable[[Array], Array], value: Value) -> Array:
    pixels = np.round(held_as.to_pixels(value.stored)).astype(np.int64)
    return _stored(value, held_as.from_pixels(alter(pixels)))


def _swap_rgb565(axis: int, pixels: Array) -> Array:
    words = images.pack_rgb565(np.moveaxis(pixels, axis, -1))
    return np.moveaxis(images.unpack_rgb565(words.byteswap()), -1, axis)


def _misread_bits(like: Value, runs: Array) -> Iterator[_Misfeed]:
    held_as = images.pixel_range(runs)
    if like.dtype in ("int8", "uint8"):
        other, remedy = ("uint8", "subtract") if like.dtype == "int8" else ("int8", "add")
        text = f"{other} values are copied into the {like.dtype} input as they are: {remedy} 128"
        cause = Cause("signedness", text, {"offset": 128, "wraps": True})
        yield _Misfeed((cause,), lambda value: ranges.flip_top_bit(value.stored))
    elif held_as:
        jump = 256 * held_as.scale
        text = f"unsigned pixels are read as signed: the bright ones are {jump:.6g} too low"
        as_signed = partial(_through_pixels, held_as, lambda pixels: pixels.astype(np.int8))
        yield _Misfeed((Cause("signedness", text, {"jump": -jump}),), as_signed)
    if not like.integer and held_as and held_as.offset:
        jump = 256 * held_as.scale
        text = f"signed values are read as unsigned: the negative ones are {jump:.6g} too high"
        as_unsigned = partial(_through_pixels, held_as, lambda pixels: (pixels - 128) % 256 + 128)
        yield _Misfeed((Cause("signedness", text, {"jump": jump}),), as_unsigned)
    if like.dtype in ("int16", "uint16"):
        yield _Misfeed(
            (ranges.swapped_bytes_cause(like.stored.itemsize),), lambda value: value.stored.byteswap()
        )
    if held_as and (axis := images.color_axis(like.shape)) is not None:
        swap = partial(_through_pixels, held_as, partial(_swap_rgb565, axis))
        yield _Misfeed((ranges.SWAPPED_RGB565,), swap)


def _never_written() -> _Misfeed:
    cause = Cause("stuck", "the input is never written: the model is fed zeros in every run")
    return _Misfeed((cause,), lambda value: np.zeros_like(value.stored))


def _single_faults(like: Value, runs: Array) -> Iterator[_Misfeed]:
    yield from map(_misplacing, layout.reversals(runs))
    yield from map(_misplacing, list(layout.transpositions(runs))[:_MOST_LAYOUTS])
    yield from _misread_bits(like, runs)
    yield from _wrong_ranges(like)
    yield _never_written()


def _double_faults(like: Value, runs: Array) -> Iterator[_Misfeed]:
    """A picture that is turned, or planar and BGR; and either of those two with a wrong range or sign."""
    if len(layout.long_axes(like.shape)) == 1:
        return
    yield from map(_misplacing, list(layout.reversed_transpositions(runs))[:_MOST_LAYOUTS])
    reversals = list(layout.reversals(runs))
    for place, first in enumerate(reversals):
        yield from (_misplacing(first).then(_misplacing(second)) for second in reversals[place + 1 :])
    color_axis = images.color_axis(like.shape)
    usual = [order for order in reversals if order.flip == color_axis]
    usual += [order for order in layout.transpositions(runs) if order.moves_channels]
    for order in usual:
        for change in (*_misread_bits(like, runs), *_wrong_ranges(like)):
            yield _misplacing(order).then(change)


def _feed(name: str, misfeed: _Misfeed, inputs: Mapping[str, Value]) -> dict[str, Array]:
    if name not in inputs:
        raise ValueError(f"this run does not start from {name}")
    return {name: np.array(misfeed.alter(inputs[name]), order="C")}


def _mistakes(
    search: Reproduction, origins: Mapping[str, str], faults: Callable[[Value, Array], Iterable[_Misfeed]]
) -> Iterator[Mistake]:
    samples = [search.rerun.inputs(index) for index in search.differing[:_SAMPLE_RUNS]]
    is_model = isinstance(search.rerun, ModelRerun)
    for name, like in samples[0].items():
        alike = [run[name].stored for run in samples if name in run and run[name].shape == like.shape]
        holds_indexes = is_model and like.integer and like.stored.itemsize > _WIDEST_SAMPLE
        if holds_indexes or like.dtype == "bool" or not like.stored.size:
            continue
        values = [replace(like, stored=stored) for stored in alike]
        seen = {b"".join(stored.tobytes() for stored in alike)}
        for misfeed in faults(like, np.stack(alike)):
            fed = [misfeed.alter(value) for value in values]
            contents = b"".join(stored.tobytes() for stored in fed)
            is_flattened = misfeed.causes[0].kind != "stuck" and not np.ptp(np.stack(fed).astype(float))
            if contents not in seen and not is_flattened:  # too many mistakes saturate every value
                seen.add(contents)
                predict = search.rerun.when_fed(partial(_feed, name, misfeed))
                yield Mistake(misfeed.causes, predict, origin=origins.get(name, name))


def attempt(search: Reproduction, origins: Mapping[str, str]) -> None:
    """`origins` has, for each input of the reference, the name that the board captured it under."""
    search.attempt(_mistakes(search, origins, _single_faults))
    search.attempt(_mistakes(search, origins, _double_faults))
    search.attempt_other_arithmetics()
