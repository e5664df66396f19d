"""`lite bundle`: compile board code to `.mpy` files, with a board's defaults."""

from __future__ import annotations

import argparse
import sys
from pathlib import Path

from lite.host._base.extras import require
from lite.host._base.tables import align
from lite.host.build import blocks, features, pack, package, profiles, romfs
from lite.host.build.compiler import Bundle, build, is_native, machine_code_note, smaller

EXAMPLE = "lite bundle --board rpi_pico --out build/pico --features log,ring"

_MB = 10**6
_FOLDER_BLOCKS = 2 * blocks.FOLDER  # the root, and /lib


def configure(parser: argparse.ArgumentParser) -> None:
    """Declare the subcommand's arguments."""
    add = parser.add_argument
    add("--board", help="a board's name, or the path of your own profile")
    add("--out", metavar="DIR", help="the folder for lite/, package.json and manifest.py")
    add("--features", metavar="LIST", help="features, with commas between, or `all` (default: the board's)")
    add("--bytecode", action="store_true", help="no native code: smaller, slower, and runs on any board")
    add("--march", metavar="ARCH", help="native code for this architecture (default: the board's)")
    add("--romfs", action="store_true", help=f"also write {romfs.NAME}, an image for a ROMFS partition")
    add("--list", action="store_true", help="list the boards and the features")


def _rounded(size: int, is_estimate: bool) -> str:
    text = f"{size / 1e3:.0f} kB" if size < _MB else f"{round(size / _MB, 1):g} MB"
    return f"~{text}" if is_estimate else text


def _list() -> None:
    levels = {number: name for name, number in profiles.LEVELS.items()}
    rows: list[tuple[str, ...]] = [("board", "code", "heap", "flash", "level", "features", "")]
    for board in map(profiles.load, profiles.names()):
        heap = _rounded(board.heap, is_estimate="heap" in board.estimates)
        flash = _rounded(board.flash, is_estimate="flash" in board.estimates)
        code = board.arch if board.native and board.arch else "bytecode"
        default_features = ",".join(board.features)
        rows.append((board.name, code, heap, flash, levels[board.level], default_features, board.description))
    print(*align(rows, "<<>><<<"), sep="\n")
    print("(~ marks an estimate)\n")
    summaries = [(name, feature.summary) for name, feature in features.FEATURES.items()]
    print(*align([("feature", ""), *summaries], "<<"), sep="\n")


def _architecture(args: argparse.Namespace, board: profiles.Board) -> str | None:
    """The architecture to compile for, or None for bytecode."""
    arch = board.arch if board.native else None
    if args.march is not None:
        arch = profiles.architecture(args.march)
    return None if args.bytecode else arch


def _size_rows(
    board: profiles.Board, bundle: Bundle, installed: dict[str, bytes], needed_blocks: int
) -> list[tuple[str, str, str]]:
    rows = [
        (path, f"{len(mpy):,}", "partly native" if is_native(mpy) else "bytecode")
        for path, mpy in bundle.files.items()
    ]
    form = bundle.arch or "bytecode"
    if installed != bundle.files:
        form += ", packed into one file"
    total = sum(map(len, installed.values()))
    remark = f"bytes for {board.name} ({form}): {needed_blocks:,} of {board.blocks:,} blocks"
    return [*rows, ("total", f"{total:,}", remark)]


def run(args: argparse.Namespace, **overrides: object) -> int:
    """Write the bundle, and print the size of each module. Tests give `overrides` of `lite._base.config`."""
    if args.list:
        _list()
        return 0
    if not (args.board and args.out):
        raise ValueError("give --board and --out, or --list to see the boards")
    board = profiles.load(args.board)
    arch = _architecture(args, board)
    chosen = board.features if args.features is None else profiles.split_names(args.features)
    packages = ["mpy_cross", "mpremote"] if args.romfs else ["mpy_cross"]
    require(*packages)

    bundle = build(board, chosen, arch, **overrides)
    installed = pack.arrange(bundle, board.block_size, room=board.blocks - _FOLDER_BLOCKS)
    files = package.contents(bundle.files, installed, args.romfs)
    package.write(Path(args.out), files)

    needed_blocks = pack.blocks_of(installed, board.block_size) + _FOLDER_BLOCKS
    rows = _size_rows(board, bundle, installed, needed_blocks)
    if args.romfs:
        rows.append((romfs.NAME, f"{len(files[romfs.NAME]):,}", "bytes, for mpremote romfs deploy"))
    print(*align(rows, "<><"), sep="\n")
    if note := machine_code_note(bundle):
        print(f"That includes {note}.")
    if needed_blocks > board.blocks and not args.romfs:
        print(
            f"In blocks of {board.block_size:,}, that is more than the board's {board.flash:,} bytes "
            f"of flash: {smaller(bundle)}.",
            file=sys.stderr,
        )
    return 0
