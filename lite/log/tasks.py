"""Send the exception that ends a background asyncio task to a log, in place of the console."""

from lite._base.compat import MICROPYTHON, const

_TYPE_CHECKING = const(False)
if _TYPE_CHECKING:
    from collections.abc import Callable

    from lite.log import Logger


def log_exceptions(log: "Logger", then: "Callable[[], object] | None" = None) -> None:
    """Log the traceback of each task that fails with nothing awaiting it, and then call `then()`.

    On CPython, call this inside the running loop.
    """
    import asyncio  # here, so that all of lite can be imported on firmware that lacks it

    def handle(_loop: object, context: "dict[str, object]") -> None:
        error = context.get("exception")
        log.error(context["message"])
        if isinstance(error, StopIteration):
            # With the heap full, all exceptions share one object, and asyncio has just overwritten the
            # MemoryError with its own StopIteration. So the traceback is lost, and only the task is known.
            log.error("MemoryError in %s", getattr(context["future"], "coro", None))
        elif isinstance(error, BaseException):
            log.exception(error)
        if then:
            then()

    loop = asyncio.get_event_loop() if MICROPYTHON else asyncio.get_running_loop()  # type: ignore[attr-defined]
    loop.set_exception_handler(handle)
