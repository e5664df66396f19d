"""Tell images from other tensors, and redo the packing of their pixels."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from lite.host.compare.measure import sample_positions
from lite.host.compare.values import Array, Shape

COLORS = 3
_BRIGHTEST = 255
_ON_A_LEVEL = 0.01  # how near to a whole number a pixel comes back from a float
_FEWEST_PIXELS = 16
_FEWEST_LEVELS = 8


class PixelRange(NamedTuple):
    """A usual way to hold 8-bit pixels: `value = pixel * scale + offset`."""

    scale: float
    offset: float

    def to_pixels(self, values: Array) -> Array:
        return np.asarray((values.astype(np.float64) - self.offset) / self.scale)

    def from_pixels(self, pixels: Array) -> Array:
        return np.asarray(pixels.astype(np.float64) * self.scale + self.offset)


SIGNED_BYTES = PixelRange(scale=1, offset=-128)
_RANGES = (
    PixelRange(scale=1, offset=0),
    SIGNED_BYTES,
    PixelRange(scale=1 / 255, offset=0),
    PixelRange(scale=1 / 127.5, offset=-1),
    PixelRange(scale=1 / 128, offset=-1),
)


def pixel_range(values: Array) -> PixelRange | None:
    """The range in which all these values are 8-bit pixels, if there is one."""
    if values.dtype == np.int8:
        return SIGNED_BYTES
    sample = values.flat[sample_positions(values.size)]
    for candidate in _RANGES:
        pixels = candidate.to_pixels(sample)
        if np.all(np.abs(pixels - np.clip(np.round(pixels), 0, _BRIGHTEST)) < _ON_A_LEVEL):
            return candidate
    return None


def color_axis(shape: Shape) -> int | None:
    """The axis of the colors, if this is the shape of a color image or of a batch of them."""
    axes = [axis for axis, size in enumerate(shape) if size > 1]
    if len(axes) not in (3, 4):
        return None
    return next((axis for axis in (axes[-1], axes[-3]) if shape[axis] == COLORS), None)


def holds_pixels(runs: Array) -> bool:
    """Whether a tensor has an image's values, whatever its shape. Signed bytes may be any sensor's."""
    if runs[0].size < COLORS * _FEWEST_PIXELS or len(np.unique(runs[0])) < _FEWEST_LEVELS:
        return False
    return pixel_range(runs) not in (None, SIGNED_BYTES)


def pack_rgb565(pixels: Array) -> Array:
    """The 16-bit words of pixels that have their colors on the last axis."""
    red, green, blue = np.moveaxis(np.round(pixels).astype(np.uint16), -1, 0)
    return np.asarray((red >> 3 << 11) | (green >> 2 << 5) | (blue >> 3), np.uint16)


def unpack_rgb565(words: Array) -> Array:
    return np.stack([words >> 11 << 3, (words >> 5 & 63) << 2, (words & 31) << 3], axis=-1)
