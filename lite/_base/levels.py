"""The logger's levels and the range of its clock."""

from lite._base.compat import const

TRACE = const(0)
DEBUG = const(10)
INFO = const(20)
WARNING = const(30)
ERROR = const(40)

TICKS_MASK = const((1 << 30) - 1)  # where `ticks_ms` wraps on a board
