"""What the commands' plots share. It needs matplotlib."""

from __future__ import annotations

import io
import warnings
from collections.abc import Callable

import matplotlib
from matplotlib.figure import Figure

LARGEST = 1e100  # matplotlib overflows near the end of float64's range


def png_of(size: tuple[float, float], draw: Callable[[Figure], None]) -> bytes:
    """What `draw` puts on a figure of `size` inches."""
    # Names are users' text: neither mathtext nor TeX may read them, and a missing glyph is no error.
    settings = matplotlib.rc_context({"text.parse_math": False, "text.usetex": False, "font.size": 9})
    with settings, warnings.catch_warnings():
        warnings.simplefilter("ignore")
        figure, png = Figure(size, dpi=100, layout="constrained"), io.BytesIO()
        draw(figure)
        figure.savefig(png, format="png", metadata={"Software": None})
    return png.getvalue()
