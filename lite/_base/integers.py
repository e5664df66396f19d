"""The check of an argument that must be a whole number."""

from lite._base.compat import MICROPYTHON


def as_int(value: object, name: str) -> int:
    """`value` as a plain int. `name` is the argument's, for the error."""
    if isinstance(value, int) or type(value) is bool or (not MICROPYTHON and hasattr(value, "__index__")):
        return int(value)
    raise TypeError("%s must be an int" % name)
