"""The pty board's `machine`.

A timer's callback is scheduled, as a soft interrupt is. The watchdog is in the relay, which reads from a file
when it is due.
"""

import _thread
import os
import time

import ffi
import micropython

PWRON_RESET, WDT_RESET, SOFT_RESET = "power", "watchdog", "soft"
_LONGEST_TIMEOUT = 16384  # ms
_SIGUSR1 = 10
_CONTROL, _ENABLE = 0x40058000, 1 << 30


def reset_cause():
    return os.getenv("RESET_CAUSE")


class WDT:
    timeout = 0  # of the one watchdog, whichever object feeds it

    def __init__(self, id=0, timeout=5000):
        if timeout > _LONGEST_TIMEOUT:
            raise ValueError("WDT timeout too long")
        WDT.timeout = timeout
        self.feed()

    def feed(self):
        with open(os.getenv("WATCHDOG"), "r+") as file:
            file.write(str(time.time_ns() + WDT.timeout * 10**6))


class _Registers:
    """The control register of an RP2040's watchdog, and its alias that clears bits."""

    def __getitem__(self, address):
        with open(os.getenv("WATCHDOG")) as file:
            return _ENABLE if address == _CONTROL and file.read() else 0

    def __setitem__(self, address, value):
        if address == _CONTROL + 0x3000 and value & _ENABLE:
            open(os.getenv("WATCHDOG"), "w").close()


mem32 = _Registers()


def _waker():
    """Return a function that breaks into this thread's wait for input, where a board too runs callbacks."""
    libc = ffi.open("libc.so.6")
    libc.func("p", "signal", "ip")(_SIGUSR1, libc.addr("getpid"))  # any function that does no harm
    libc.func("i", "siginterrupt", "ii")(_SIGUSR1, 1)
    thread, kill = libc.func("p", "pthread_self", "")(), libc.func("i", "pthread_kill", "pi")
    return lambda: kill(thread, _SIGUSR1)


class Timer:
    def __init__(self, id=-1, **options):
        if options:
            self.init(**options)

    def init(self, period, callback):
        self.callback = callback
        _thread.start_new_thread(self._run, (period, self._fire, _waker()))

    def deinit(self):
        self.callback = None

    def _run(self, period, fire, wake):
        while self.callback:
            time.sleep_ms(period)
            try:
                micropython.schedule(fire, None)
                wake()
            except RuntimeError:  # the queue is full
                pass

    def _fire(self, _):
        if self.callback:
            self.callback(self)
