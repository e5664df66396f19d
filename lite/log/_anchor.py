"""How a sink has the wall clock stated again, without loading `lite.log.clock` for programs that lack it."""

from lite._base.compat import const

_TYPE_CHECKING = const(False)
if _TYPE_CHECKING:
    from lite.log.clock import Clock

clocks: "dict[str, Clock]" = {}  # by their logger's name


def repeat_anchors(_first: object = None, _second: object = None) -> None:
    """Have each clock log the time. The arguments are those that `with_headroom` passes."""
    for name in clocks:
        clocks[name].repeat()
