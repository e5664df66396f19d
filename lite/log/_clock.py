"""The logger's clock, under MicroPython's names."""

from lite._base.compat import MICROPYTHON

if MICROPYTHON:
    from time import sleep_us as sleep_us
    from time import ticks_ms as ticks_ms
else:
    import time

    def sleep_us(us: int) -> None:  # type: ignore[misc]
        """Pause."""
        time.sleep(us / 1e6)

    def ticks_ms() -> int:  # type: ignore[misc]
        """Milliseconds since the machine started."""
        return time.monotonic_ns() // 1000000  # type: ignore[attr-defined, no-any-return]
