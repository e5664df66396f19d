"""Bundles for tests, built once for each state of lite's source and shared between processes."""

import argparse
import contextlib
import fcntl
import functools
import hashlib
import importlib.metadata
import io
import shutil
import sys
import time
from pathlib import Path

from lite.host.commands import bundle as command
from tests.harness.toolchain import ROOT, TOOLS

_CACHE = TOOLS / "bundles"
_KEPT_FOR = 24 * 3600  # seconds


def _digest(parts):
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


@functools.cache
def _folder():
    """The folder for bundles of the source as it is now. Those of long ago are removed."""
    files = sorted([*ROOT.glob("lite/**/*.py"), *ROOT.glob("board_configs/*.ini"), Path(__file__).resolve()])
    sources = [(str(file.relative_to(ROOT)), file.read_bytes()) for file in files]
    folder = _CACHE / _digest([sources, sys.version, importlib.metadata.version("mpy-cross")])
    folder.mkdir(parents=True, exist_ok=True)
    folder.touch()
    for other in _CACHE.iterdir():
        if other.stat().st_mtime < time.time() - _KEPT_FOR:
            shutil.rmtree(other, ignore_errors=True)
    return folder


def _build(out, arguments, switches):
    parser = argparse.ArgumentParser()
    command.configure(parser)
    with contextlib.redirect_stdout(io.StringIO()):
        command.run(
            parser.parse_args(["--out", str(out), *map(str, arguments)]), **dict.fromkeys(switches, True)
        )
    (out / "bundled_with.py").write_text(f"OPTIONS = {(*arguments, *switches)!r}\n")


def bundle(*arguments, switches=()):
    """A folder named `lib` with the output of `lite bundle ARGUMENT...`. Do not change what is in it.

    `switches` names the private values of `lite/_base/config.py` to turn on.
    """
    home = _folder() / _digest([arguments, switches])
    home.mkdir(exist_ok=True)
    with open(home / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (home / "done").exists():
            shutil.rmtree(home / "lib", ignore_errors=True)
            _build(home / "lib", arguments, switches)
            (home / "done").touch()
    return home / "lib"
