"""Run scripts on a firmware of MicroPython's qemu port, for its board MPS2_AN385: a bare-metal Cortex-M3.

Each run starts an emulator of its own, with its files in a ROMFS image. The emulator's clock counts
instructions, so a microsecond of `time.ticks_us()` is a thousand of them on any host, however busy.
"""

import contextlib
import os
import shutil
import subprocess
import tempfile
import threading
import time
import tty
from pathlib import Path

from mpremote.romfs import VfsRomWriter

from tests.harness.toolchain import ROOT

ARCHITECTURE = "armv7m"

_QEMU = (
    "qemu-system-arm -machine mps2-an385 -display none -monitor none -serial stdio -semihosting "
    "-icount shift=0"
).split()
_ROMFS_ADDRESS, _ROMFS_SIZE = 0x21000000, 4 * 2**20
_HARNESS = Path(__file__).parent

_RAW_REPL, _EXECUTE = b"\x01", b"\x04"
_START, _END = b"@@start\r\n", b"@@end "  # written by micro/launcher.py
_FAULT = b"xPSR: "  # ends the registers that a processor fault prints, before it spins


def _tree(path):
    """A file's bytes, or a folder as a dict of such trees."""
    if path.is_file():
        return path.read_bytes()
    return {child.name: _tree(child) for child in path.iterdir() if child.name != "__pycache__"}


def _write_tree(image, tree):
    for name, content in sorted(tree.items()):
        if isinstance(content, dict):
            image.opendir(name)
            _write_tree(image, content)
            image.closedir()
        else:
            image.mkfile(name, content)


def _files(library, arguments):
    """The tree to put in ROM, and the script's arguments, in which host paths give way to copies."""
    lite = {child.name: _tree(child) for child in [library / "lite", *library.glob("*.py")]}
    lite["lite"].pop("host", None)
    tree = {
        "lib": {**lite, **_tree(_HARNESS / "shared"), **_tree(_HARNESS / "micro")},
        "tests": {"cases": _tree(ROOT / "tests/cases")},
        "examples": _tree(ROOT / "examples"),
    }
    if arguments[0] == "-c":
        tree["script"] = {"main.py": arguments[1].encode()}
        argv, arguments = ["/rom/script/main.py"], arguments[2:]
    else:
        script, *arguments = ROOT / arguments[0], *arguments[1:]
        tree["script"] = {file.name: file.read_bytes() for file in [script, *script.parent.glob("*.py")]}
        argv = [f"/rom/script/{script.name}"]
    for number, argument in enumerate(arguments):
        if isinstance(argument, Path):
            tree[str(number)] = {argument.name: _tree(ROOT / argument)}
            argument = f"/rom/{number}/{argument.name}"
        argv.append(str(argument))
    return tree, argv


def _image(tree):
    image = VfsRomWriter()
    _write_tree(image, tree)
    data = image.finalise()
    if len(data) > _ROMFS_SIZE:
        raise ValueError(f"{len(data):,} bytes of files do not fit the firmware's ROMFS of {_ROMFS_SIZE:,}")
    return data


@contextlib.contextmanager
def _command(firmware, tree):
    """Give the command that starts `firmware` with `tree` in ROM."""
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "rom").write_bytes(_image(tree))
        file = str(Path(scratch, "rom")).replace(",", ",,")
        loader = f"loader,file={file},addr={_ROMFS_ADDRESS},force-raw=on"
        yield [*_QEMU, "-device", loader, "-kernel", str(firmware)]


def _console(command, typed, timeout):
    """All that the firmware writes after `typed`, until it exits, faults or runs out of time."""
    lines, deadline = [], time.monotonic() + timeout
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with subprocess.Popen(command, **pipes) as qemu:
        timer = threading.Timer(timeout, qemu.kill)
        timer.start()
        try:
            qemu.stdin.write(typed)
            qemu.stdin.flush()
            for line in qemu.stdout:
                lines.append(line)
                if line.startswith(_FAULT):
                    break
            if time.monotonic() >= deadline:
                lines.append(b"\ntimed out after %d s\n" % timeout)
        finally:
            timer.cancel()
            qemu.kill()
    return b"".join(lines)


def run(firmware, library, arguments, heap, timeout):
    """Run `SCRIPT ARGUMENT...` or `-c CODE`, with the lite in `library` and at most `heap` bytes free.

    An argument that is a `Path` is copied along. An uncaught exception goes to `stderr`, with status 1.
    """
    if not shutil.which(_QEMU[0]):
        raise FileNotFoundError(f"a firmware needs {_QEMU[0]} on PATH")
    tree, argv = _files(library, arguments)
    tree["arguments"] = repr((argv, heap)).encode()
    typed = b"try:\n import launcher\nfinally:\n __import__('machine').reset()"
    with _command(firmware, tree) as command:
        console = _console(command, _RAW_REPL + typed + _EXECUTE, timeout)
    boot, started, output = console.partition(_START)
    if not started:
        raise RuntimeError(f"{firmware} is no MPS2_AN385 firmware with ROMFS: it wrote {boot[-400:]!r}")
    output = output.replace(b"\r\n", b"\n")
    if _END not in output:
        return subprocess.CompletedProcess(command, 1, output, b"the script did not reach its end")
    stdout, _, ending = output.rpartition(_END)
    status, _, stderr = ending.partition(b"\n")
    return subprocess.CompletedProcess(command, int(status), stdout, stderr)


@contextlib.contextmanager
def serve(firmware, library, script):
    """Start the firmware with lite in /rom/lib and `script` in /rom/script, and give its console's port."""
    tree, _ = _files(library, [script])
    ours, theirs = os.openpty()
    tty.setraw(theirs)
    with _command(firmware, tree) as command, subprocess.Popen(command, stdin=ours, stdout=ours) as qemu:
        try:
            yield os.ttyname(theirs)
        finally:
            qemu.kill()
            os.close(ours)
            os.close(theirs)
