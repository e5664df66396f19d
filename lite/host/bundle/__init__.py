"""`lite bundle`: compile board code to `.mpy` files, with a board's defaults."""

from __future__ import annotations

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

from lite.host._common import boards
from lite.host._common.terminal import printable
from lite.host.bundle import _features, _package
from lite.host.bundle._linker import link
from lite.host.bundle._optimizer import optimize

EXAMPLE = "lite bundle --board rpi_pico --out build/pico --features log,ring"


def configure(parser: argparse.ArgumentParser) -> None:
    """Declare the subcommand's arguments."""
    add = parser.add_argument
    add("--board", help="a board's name, or the path of your own profile")
    add("--out", metavar="DIR", help="the folder for lite/, package.json and manifest.py")
    add("--features", metavar="LIST", help="features, with commas between, or `all` (default: the board's)")
    add("--bytecode", action="store_true", help="no native code: smaller, slower, and runs on any board")
    add("--march", metavar="ARCH", help="native code for this architecture (default: the board's)")
    add("--list", action="store_true", help="list the boards and the features")


def _linked(board: boards.Board, arch: str | None, full: bool = True) -> dict[str, _features.Module]:
    """All that a bundle for `board` could hold."""
    sizes = {"LINE_SIZE": board.line_size, "CHUNK_SIZE": board.chunk_size}
    return link({**sizes, "LEVEL": board.level, "NATIVE": bool(arch), "FULL": full})


def _is_native(mpy: bytes) -> bool:
    """Whether the header of a `.mpy` names an architecture."""
    return mpy[2] >> 2 != 0


def _compile(module: _features.Module, arch: str | None) -> bytes:
    try:
        import mpy_cross
    except ImportError:
        raise ValueError("bundles need MicroPython's compiler: pip install mpy-cross") from None
    native = [f"-march={arch}"] if arch else []
    with tempfile.TemporaryDirectory() as scratch:
        source, output = Path(scratch, "source.py"), Path(scratch, "output.mpy")
        source.write_bytes(module.source.encode())
        # Firmware finds a frozen module by the name given to -s, so that is the whole path.
        arguments = ["-O3", *native, "-s", module.path, "-o", str(output), str(source)]
        with mpy_cross.run(*arguments, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as compiler:
            messages = compiler.communicate()[0].decode(errors="replace")
        if compiler.returncode:
            raise ValueError(f"{module.path} does not compile: {' '.join(messages.split())}")
        return optimize(output.read_bytes(), module.exports)


def _print_table(rows: list[tuple[str, ...]], alignments: str) -> None:
    widths = [max(map(len, column)) for column in zip(*rows)]
    for row in rows:
        cells = (f"{cell:{align}{width}}" for cell, align, width in zip(row, alignments, widths))
        print(printable("  ".join(cells).rstrip()))


def _rounded(size: int) -> str:
    return f"{size / 1e3:.0f} kB" if size < 1e6 else f"{round(size / 1e6, 1):g} MB"


def _list() -> None:
    levels = {number: name for name, number in boards.LEVELS.items()}
    rows: list[tuple[str, ...]] = [("board", "code", "heap", "flash", "level", "features", "")]
    for board in map(boards.load, boards.names()):
        heap, flash = (
            "~" * (key in board.estimates) + _rounded(size)
            for key, size in (("heap", board.heap), ("flash", board.flash))
        )
        code = board.arch if board.native and board.arch else "bytecode"
        rows.append(
            (board.name, code, heap, flash, levels[board.level], ",".join(board.features), board.description)
        )
    _print_table(rows, "<<>><<<")
    print("(~ marks an estimate)\n")
    summaries = [(name, feature.summary) for name, feature in _features.FEATURES.items()]
    _print_table([("feature", ""), *summaries], "<<")


def run(args: argparse.Namespace) -> int:
    """Write the bundle, and print the size of each module."""
    if args.list:
        _list()
        return 0
    if not (args.board and args.out):
        raise ValueError("give --board and --out, or --list to see the boards")
    board = boards.load(args.board)
    arch = board.arch if board.native else None
    if args.march is not None:
        arch = boards.architecture(args.march)
    if args.bytecode:
        arch = None
    features = board.features if args.features is None else boards.split_names(args.features)

    compiled = {}
    rows: list[tuple[str, ...]] = []
    for module in _features.select(features, _linked(board, arch, _features.is_full(features))):
        path = module.path.removesuffix(".py") + ".mpy"
        compiled[path] = mpy = _compile(module, arch)
        code = "partly native" if _is_native(mpy) else "bytecode"
        rows.append((path, f"{len(mpy):,}", code))
    _package.write(Path(args.out), compiled)

    total = sum(map(len, compiled.values()))
    _print_table([*rows, ("total", f"{total:,}", f"bytes for {board.name} ({arch or 'bytecode'})")], "<><")
    if total > board.flash:
        advice = "choose fewer --features, or --bytecode"
        print(f"That is more than the board's {board.flash:,} bytes of flash: {advice}.", file=sys.stderr)
    return 0
