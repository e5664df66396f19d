"""The ways in which lite runs on MicroPython: an interpreter, with source or with a bundle.

`python -m tests.harness.targets TARGET ARGUMENT...` starts one by hand.
"""

import atexit
import functools
import os
import platform
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.harness import toolchain
from tests.harness.toolchain import ROOT

HARNESS = Path(__file__).parent

# name: (interpreter, arguments of `lite bundle` or None for source)
TARGETS = {
    "current": ("current", None),
    "current-bundle": ("current", ("--board", "unix") + ("--bytecode",) * (platform.machine() != "x86_64")),
    "arm": ("arm", None),
    "arm-bundle": ("arm", ("--board", "rpi_pico")),
    "arm-bytecode": ("arm", ("--board", "rpi_pico", "--bytecode")),
    "x86": ("x86", None),
    "x86-bundle": ("x86", ("--board", "unix", "--march", "x86")),
    "x86-bytecode": ("x86", ("--board", "rpi_pico", "--bytecode")),
}


@functools.cache
def bundle(*arguments):
    """A folder named `lib` with the output of `lite bundle ARGUMENT...`, built once per process."""
    out = Path(tempfile.mkdtemp(prefix="lite-bundle-"), "lib")
    atexit.register(shutil.rmtree, out.parent, ignore_errors=True)
    command = [sys.executable, "-m", "lite", "bundle", "--out", out, *arguments]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return out


def command(target, heap="8M"):
    """The command and the environment that start `target`, with lite importable."""
    name, arguments = TARGETS[target]
    library = bundle(*arguments, "--features", "all") if arguments else ROOT
    path = f"{library}:{HARNESS / 'shared'}:{HARNESS / 'micro'}:.frozen"
    environment = {key: value for key, value in os.environ.items() if not key.startswith("LITE_")}
    return [*toolchain.interpreter(name), "-X", f"heapsize={heap}"], {**environment, "MICROPYPATH": path}


def _without_checkout(arguments):
    """`-c` puts the working folder first on the path, where lite's source would hide a bundle."""
    arguments = list(map(str, arguments))
    if "-c" in arguments:
        code = arguments.index("-c") + 1
        arguments[code] = f"__import__('sys').path.pop(0)\n{arguments[code]}"
    return arguments


def run(target, *arguments, heap="8M", env=None, timeout=300, check=True):
    """Run `target` with MicroPython's `arguments` from the project's root. Output is bytes."""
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


if __name__ == "__main__":
    start, environment = command(sys.argv[1])
    sys.exit(subprocess.call([*start, *_without_checkout(sys.argv[2:])], env=environment))
