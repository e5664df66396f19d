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
from lite.host.device.session import DeviceError, GoneError, ResetError

_RENAME = "import os\nfor _move in %r: os.rename(*_move)"  # one command, which a lost link cannot part
_SYNC = "import os\nif hasattr(os, 'sync'): os.sync()"  # a pyboard keeps a sector in RAM for seconds

_NO_LITE = "the board has no lite"
_UNSURE = "the board has one whole lite, or none"


def _copy(board: Link, folder: str, files: dict[str, bytes]) -> None:
    """Write `files` with `folder` in the place of their `lite`. Check each: a cable can change a byte."""
    files = {path.removeprefix("lite/"): data for path, data in files.items()}
    for parent in sorted({parent for path in files for parent in PurePosixPath(path).parents}):
        board.mkdir(str(folder / parent))
    progress = Progress("install")
    progress.stage("copying")
    total = sum(map(len, files.values()))
    copied = 0

    def show(done: int) -> None:
        progress.count(copied + done, total)

    try:
        for name, data in files.items():
            path = f"{folder}/{name}"
            board.write(path, data, show)
            if board.checksum(path) != (len(data), sum(data)):
                raise DeviceError(f"{name} did not reach the board intact")
            copied += len(data)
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
    state = "the earlier lite is untouched" if place.has_lite else _NO_LITE
    try:
        for folder in place.leftovers:
            board.remove(folder)
        for folder in place.missing_folders:
            board.mkdir(folder)
        if place.has_lite and plan.blocks > place.room_beside:  # no room for both
            state = _UNSURE
            board.rename(place.home, place.old)
            state = _NO_LITE
            board.remove(place.old)
        _copy(board, place.new, plan.files)
        prove(board, posixpath.basename(place.new), plan)
        board.reset()  # the proof may have filled a small heap

        state = _UNSURE
        moves = [(place.new, place.home)]
        if board.exists(place.home):
            moves.insert(0, (place.home, place.old))
        board.run(_RENAME % moves)
        state = "the new lite is in place"
        if board.exists(place.old):
            board.remove(place.old)
        board.run(_SYNC)
        return prove(board, "lite", plan)  # as programs will find it
    except KeyboardInterrupt:
        print_verdict(f"lite install: stopped ({state})", sys.stderr)
        _tidy(board, place)
        raise
    except DeviceError as error:
        if not isinstance(error, (GoneError, ResetError)):
            _tidy(board, place)
        raise type(error)(f"{error} ({state})") from None
