"""The names that `lite info` and `lite diff` still import from here."""

from lite.host._base.inputs import open_input
from lite.host.models.formats import open_model

__all__ = ["open_input", "open_model"]
