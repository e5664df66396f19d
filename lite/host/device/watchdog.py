"""Keep a watchdog from resetting the board while its program is stopped. One survives a soft reset.

An RP2's watchdog can be seen, and switched off, in a register. Other chips do not say whether theirs runs,
and cannot stop it. There lite looks for signs of one, gives it the longest timeout, and has a timer feed it.
"""

from __future__ import annotations

from lite.host.device.session import Device

_HOLD = """
import sys

def has_signs(machine, files):
    if hasattr(machine, "WDT_RESET") and machine.reset_cause() == machine.WDT_RESET:
        return True
    for module in [__import__("__main__")] + list(sys.modules.values()):
        for value in getattr(module, "__dict__", {}).values():
            if type(value) is machine.WDT:
                return True
    for name in files:
        try:
            with open(name, "rb") as file:
                if any(b"WDT(" in line.split(b"#")[0] for line in file):
                    return True
        except (OSError, MemoryError):
            pass
    return False

def slow_down(machine):
    for timeout in (86400000, 32000, 16000, 5000):
        try:
            return machine.WDT(timeout=timeout)
        except ValueError:
            pass

def _lite_hold(known, files):
    global feeder
    try:
        import machine
        machine.WDT
    except (ImportError, AttributeError):
        return False
    if sys.platform == "rp2":
        control = 0x40058000 if "RP2040" in sys.implementation._machine else 0x400D8000
        enable = 1 << 30
        running = machine.mem32[control] & enable
        machine.mem32[control + 0x3000] = enable  # the alias that clears bits
        return known or bool(running)
    if not (known or has_signs(machine, files)):
        return False
    watchdog = slow_down(machine)
    if sys.platform != "esp32":  # which has taken the timeout of a day, and has few timers
        feeder = machine.Timer(-1)
        feeder.init(period=500, callback=lambda _: watchdog.feed())
    return True

def _lite_release():
    import machine
    if "feeder" in globals():
        feeder.deinit()
    return machine.WDT()
"""


def hold(board: Device, *, known: bool, stopped_program: bool) -> bool:
    """Hold off a watchdog until the next reset, and return whether there is one, which may be `known`."""
    files = ["boot.py", "main.py"] if stopped_program else ["boot.py"]
    board.define_from_source(_HOLD, "_lite_hold, _lite_release")
    found = board.eval_as(f"_lite_hold({known}, {files})", bool)
    if not found:
        board.run("del _lite_hold, _lite_release")
    return found


def release(board: Device) -> None:
    """Let the watchdog run again. It restarts the board in five seconds, unless another command finds it."""
    board.run("_lite_watchdog = _lite_release()")
