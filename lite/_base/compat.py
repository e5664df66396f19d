"""Run-time stand-ins that let one source serve CPython, MicroPython bytecode and viper."""

import sys

MICROPYTHON = sys.implementation.name == "micropython"
if sys.implementation.name == "circuitpython":
    raise ImportError("lite needs MicroPython or CPython, and does not run on CircuitPython")

# Names for annotations and base classes. `compat.pyi` gives them their meaning.
T = 0
Generic = (object,)


def const(value):
    """MicroPython's compiler folds `_NAME = const(n)` away; only CPython calls this."""
    return value


# In viper these name pointer types and cast to them. Elsewhere a buffer is its own pointer.
ptr8 = ptr32 = const
