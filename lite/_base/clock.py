"""The clock, under MicroPython's names."""

from lite._base.compat import MICROPYTHON, const

_TYPE_CHECKING = const(False)
if _TYPE_CHECKING or not MICROPYTHON:
    import time

    def sleep_us(us: int) -> None:
        """Pause."""
        time.sleep(us / 1e6)

    def sleep_ms(ms: int) -> None:
        """Pause, and let other threads run."""
        time.sleep(ms / 1e3)

    def ticks_ms() -> int:
        """Milliseconds since the machine started."""
        return time.monotonic_ns() // 1000000  # type: ignore[attr-defined, no-any-return]

    def ticks_us() -> int:
        """Microseconds since the machine started."""
        return time.monotonic_ns() // 1000  # type: ignore[attr-defined, no-any-return]

else:
    from time import sleep_ms, sleep_us, ticks_ms, ticks_us  # noqa: F401
