"""How a sink has the wall clock stated again, without loading `lite.log.clock` for programs that lack it."""

from lite._base.compat import const

_TYPE_CHECKING = const(False)
if _TYPE_CHECKING:
    from lite.log.clock import Clock

clocks: "dict[str, Clock]" = {}  # by their logger's name
