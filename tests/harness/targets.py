"""The ways in which lite runs on MicroPython: an interpreter or a firmware, with source or with a bundle.

The variables INTERPRETER and FIRMWARE give the paths behind the targets of those names.
`python -m tests.harness.targets TARGET ARGUMENT...` starts a target by hand.
"""

import os
import platform
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple, Optional

from tests.harness import firmware, toolchain
from tests.harness.bundles import bundle
from tests.harness.toolchain import ROOT

HARNESS = Path(__file__).parent

_X86_HOST = platform.machine() == "x86_64"
QUICK_32_BIT = "x86" if _X86_HOST else "arm"
_ITS_OWN = "its own"  # the architecture that the interpreter reports
_SMALL = "log_small,file,clock,tasks"
_SIZE_UNITS = {"K": 2**10, "M": 2**20}


class Target(NamedTuple):
    """What runs, and from which bundle. With no `board` it runs lite's source."""

    runner: str  # "firmware", or a name in `toolchain.INTERPRETERS`
    board: Optional[str] = None
    arch: str = "none"
    features: str = "all"
    switches: tuple = ()  # the values of `lite/_base/config.py` to turn on


TARGETS = {
    "current": Target("current"),
    "current-bundle": Target("current", "unix", "x64" if _X86_HOST else "none"),
    "current-small": Target("current", "unix", features=_SMALL),
    "arm": Target("arm"),
    "arm-bundle": Target("arm", "rpi_pico", "armv6m"),
    "arm-bytecode": Target("arm", "rpi_pico"),
    "x86": Target("x86"),
    "x86-bundle": Target("x86", "unix", "x86"),
    "x86-bytecode": Target("x86", "rpi_pico"),
    # These two fall back to ARM where the host is not x86.
    "x86-board": Target(
        QUICK_32_BIT, "rpi_pico", "x86" if _X86_HOST else "armv6m", switches=("SINGLE_FLOATS", "NO_THREADS")
    ),
    "x86-small": Target(QUICK_32_BIT, "rpi_pico", features=_SMALL),
    "interpreter": Target("given", "rpi_pico", _ITS_OWN),
    "interpreter-bytecode": Target("given", "rpi_pico"),
    "interpreter-source": Target("given"),
    "interpreter-small": Target("given", "rpi_pico", features=_SMALL),
    "firmware": Target("firmware", "rpi_pico", firmware.ARCHITECTURE),
    "firmware-bytecode": Target("firmware", "rpi_pico"),
    "firmware-source": Target("firmware"),
    "firmware-small": Target("firmware", "rpi_pico", features=_SMALL),
}


class Benched(NamedTuple):
    """The targets on which benchmarks measure, and what a microsecond of their clock is."""

    native: str
    bytecode: str
    title: str
    counts_instructions: bool = False  # a thousand to the microsecond


def benched():
    """FIRMWARE or INTERPRETER, if one is given, or else the quickest 32-bit interpreter."""
    if os.environ.get("FIRMWARE"):
        return Benched("firmware", "firmware-bytecode", "emulated Cortex-M3", counts_instructions=True)
    if os.environ.get("INTERPRETER"):
        return Benched("interpreter", "interpreter-bytecode", Path(os.environ["INTERPRETER"]).name)
    return Benched(f"{QUICK_32_BIT}-bundle", f"{QUICK_32_BIT}-bytecode", f"32-bit {QUICK_32_BIT}")


def library(target):
    """The folder from which `target` imports lite."""
    runner, board, arch, features, switches = TARGETS[target]
    if not board:
        return ROOT
    if arch == _ITS_OWN:
        arch = toolchain.architecture(runner)
    return bundle("--board", board, "--march", arch, "--features", features, switches=switches)


def command(target, heap="8M"):
    """The command and the environment that start `target`, with lite importable. Not for a firmware."""
    start = toolchain.interpreter(TARGETS[target].runner)
    path = f"{library(target)}:{HARNESS / 'shared'}:{HARNESS / 'micro'}:.frozen"
    environment = {key: value for key, value in os.environ.items() if not key.startswith("LITE_")}
    return [*start, "-X", f"heapsize={heap}"], {**environment, "MICROPYPATH": path}


def _without_checkout(arguments):
    """`-c` puts the working folder first on the path, where lite's source would hide a bundle."""
    arguments = list(map(str, arguments))
    if "-c" in arguments:
        code = arguments.index("-c") + 1
        arguments[code] = f"__import__('sys').path.pop(0)\n{arguments[code]}"
    return arguments


def _bytes(size):
    """The number that a `heapsize` such as 48000, "48K" or "8M" stands for."""
    size = str(size).upper()
    return int(size.rstrip("KM")) * _SIZE_UNITS.get(size[-1], 1)


def run(target, *arguments, heap="8M", env=None, timeout=300, check=True):
    """Run `SCRIPT ARGUMENT...` or `-c CODE` on `target`, from the project's root. Output is bytes.

    A firmware has no `env`. It sees tests/cases, examples, the modules beside the script, and each
    argument that is a `Path`, all read-only.
    """
    if TARGETS[target].runner == "firmware":
        done = firmware.run(toolchain.given("FIRMWARE"), library(target), arguments, _bytes(heap), timeout)
    else:
        start, environment = command(target, heap)
        done = subprocess.run(
            [*start, *_without_checkout(arguments)],
            cwd=ROOT,
            env={**environment, **(env or {})},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=timeout,
        )
    if check and done.returncode:
        output = (done.stdout[-2000:] + done.stderr[-2000:]).decode(errors="replace")
        raise AssertionError(f"{target} exited with {done.returncode}:\n{output}")
    return done


def main(target, *arguments):
    if TARGETS[target].runner != "firmware":
        start, environment = command(target)
        return subprocess.call([*start, *_without_checkout(arguments)], env=environment)
    arguments = [Path(word).resolve() if os.path.exists(word) else word for word in arguments]
    done = run(target, *arguments, check=False)
    sys.stdout.buffer.write(done.stdout + done.stderr)
    return done.returncode


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
