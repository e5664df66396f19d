"""`make demo`: run and validate the digits example on the most board-like interpreter that can be had."""

import os
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.harness import targets
from tests.harness.toolchain import ROOT, UnavailableError

EXAMPLE = ROOT / "examples/digits"
HEAP = "128K"
VALIDATING_HEAP = "200K"  # about a Pico's

# target, heap, description; best first
CHOICES = [
    ("arm-bundle", HEAP, "32-bit ARM MicroPython under QEMU, from the compiled rpi_pico bundle"),
    ("x86-bundle", HEAP, "32-bit x86 MicroPython, from a compiled bundle"),
    ("current", "1M", "the host's MicroPython, from source (no 32-bit one could be had)"),
]

# heading, arguments, exit status
VALIDATIONS = [
    ("Is the classifier there the same as the model?", "predict.py samples.npy --labels labels.npy", 0),
    ("And with a fault planted in it?", "faulty.py samples.npy", 1),
]


def choose():
    """The description, the command and the environment of the best interpreter."""
    for target, heap, description in CHOICES:
        try:
            return f"{description}, with -X heapsize={heap}", *targets.command(target, heap)
        except UnavailableError as error:
            print(error, file=sys.stderr)
    return "CPython (no MicroPython could be had)", [sys.executable], {**os.environ, "PYTHONPATH": str(ROOT)}


def _call(command, environment):
    return subprocess.call(command, cwd=EXAMPLE, env=environment, stdin=subprocess.DEVNULL)


def _validate(interpreter, environment):
    """Whether each script gets the verdict that it should."""
    with tempfile.TemporaryDirectory() as folder:
        alias = Path(folder, "micropython")  # so that the command shown is the one that runs
        alias.write_text(f'#!/bin/sh\nexec {shlex.join(interpreter)} "$@"\n')
        alias.chmod(0o755)
        environment = {**environment, "PATH": folder + os.pathsep + environment["PATH"]}
        for heading, arguments, status in VALIDATIONS:
            command = f"lite validate digits.onnx {arguments} --interpreter"
            words = [*command.split(), f"micropython -X heapsize={VALIDATING_HEAP}"]
            print(f"\n{heading}\n\n$ {shlex.join(words)}", flush=True)
            if _call([sys.executable, "-m", *words], environment) != status:
                return False
    return True


def main():
    description, command, environment = choose()
    print(f"Running examples/digits/main.py on {description}\n", flush=True)
    if status := _call([*command, "main.py"], environment):
        return status
    if command == [sys.executable]:
        print("\nlite validate needs a MicroPython, so the demo ends here.")
        return 0
    return 0 if _validate(command, environment) else 1


if __name__ == "__main__":
    sys.exit(main())
