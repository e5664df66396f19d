"""Put a new lite in the place of the old, so that the board has one of them whole, or none, at any moment.

The new one is written and proved under another name. A folder gets or loses the name `lite` only by a
rename, which littlefs does atomically. The next run removes what a cut leaves under the other names.
"""

from __future__ import annotations

import contextlib
import posixpath
import sys
from pathlib import PurePosixPath

from lite.host._base.pipes import print_verdict
from lite.host._base.progress import Progress
from lite.host.commands.install._place import Place
from lite.host.commands.install._plan import Plan
from lite.host.commands.install._proof import prove
from lite.host.device.link import Link
from lite.host.device.session import DeviceError, GoneError

# A serial line can drop or change a byte, and not every firmware has a hash.
_SUM = """
def _sum(path):
    size = total = 0
    with open(path, "rb") as file:
        while True:
            data = file.read(256)
            if not data:
                return size, total
            size += len(data)
            total += sum(data)
"""

_RENAME = "import os\nfor _move in %r: os.rename(*_move)"  # one command, which a lost link cannot part
_SYNC = "import os\nif hasattr(os, 'sync'): os.sync()"  # a pyboard keeps a sector in RAM for seconds

_NO_LITE = "the board has no lite"
_UNSURE = "the board has one whole lite, or none"


def _copy(board: Link, folder: str, files: dict[str, bytes]) -> None:
    """Write `files` with `folder` in the place of their `lite`, and check each."""
    files = {path.removeprefix("lite/"): data for path, data in files.items()}
    for parent in sorted({parent for path in files for parent in PurePosixPath(path).parents}):
        board.mkdir(str(folder / parent))
    board.run(_SUM)
    progress, total, before = Progress("install"), sum(map(len, files.values())), 0
    progress.stage("copying")

    def show(done: int, _: int) -> None:
        progress.count(before + done, total)

    try:
        for name, data in files.items():
            path = f"{folder}/{name}"
            board.write(path, data, show)
            if board.eval(f"_sum({path!r})") != (len(data), sum(data)):
                raise DeviceError(f"{name} did not reach the board intact")
            before += len(data)
    finally:
        progress.stage("")


def _tidy(board: Link, place: Place) -> None:
    """After a failure, remove what we wrote, if the board still answers."""
    with contextlib.suppress(DeviceError):
        board.reset()
        for folder in filter(board.exists, (place.new, place.old)):
            board.remove(folder)


def replace(board: Link, place: Place, plan: Plan) -> str:
    """Install `plan`, and return the line that proves it. A failure says what the board is left with."""
    left = "the earlier lite is untouched" if place.taken else _NO_LITE
    try:
        for folder in place.leftovers:
            board.remove(folder)
        for folder in place.missing:
            board.mkdir(folder)
        if place.taken and plan.blocks > place.beside:  # no room for both
            left = _UNSURE
            board.rename(place.home, place.old)
            left = _NO_LITE
            board.remove(place.old)
        _copy(board, place.new, plan.files)
        prove(board, posixpath.basename(place.new), plan)
        board.reset()  # the proof may have filled a small heap

        left = _UNSURE
        moves = [(place.home, place.old)] * board.exists(place.home) + [(place.new, place.home)]
        board.run(_RENAME % moves)
        left = "the new lite is in place"
        if board.exists(place.old):
            board.remove(place.old)
        board.run(_SYNC)
        return prove(board, "lite", plan)  # as programs will find it
    except KeyboardInterrupt:
        print_verdict(f"lite install: stopped ({left})", sys.stderr)
        _tidy(board, place)
        raise
    except DeviceError as error:
        if not isinstance(error, GoneError):
            _tidy(board, place)
        raise DeviceError(f"{error} ({left})") from None
