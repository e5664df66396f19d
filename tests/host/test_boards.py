import re

import pytest

from lite.host.build import features
from lite.host.build import profiles as _boards

PROFILE = """\
# Café's board
[board]
arch = armv7emsp
native = no
heap = ~1.5 KiB  # an estimate
flash = 2 MB
line_size = 64
chunk_size = 96
level = warning
features = log, ring
"""
MINE = _boards.Board(
    name="mine",
    heap=1536,
    flash=2_000_000,
    arch="armv7emsp",
    native=False,
    line_size=64,
    chunk_size=96,
    level=30,
    features=("log", "ring"),
    estimates=frozenset({"heap"}),
)


def load(folder, data):
    (folder / "mine.ini").write_bytes(data)
    return _boards.load(folder / "mine.ini")


def test_the_boards_and_their_code():
    boards = [_boards.load(name) for name in _boards.names() if name != "unix"]
    assert {board.name: (board.arch, board.native) for board in boards} == {
        "esp32": ("xtensawin", False),
        "esp32_c3": ("rv32imc", False),
        "esp32_s3": ("xtensawin", False),
        "esp8266": ("xtensa", False),
        "nrf52840": ("armv7m", False),
        "openmv_rt1062": ("armv7emsp", True),
        "pyboard": ("armv7m", False),
        "rpi_pico": ("armv6m", True),
        "rpi_pico2": ("armv7m", True),
        "rpi_pico2_w": ("armv7m", True),
        "rpi_pico_w": ("armv6m", True),
        "samd21": ("armv6m", False),
    }


@pytest.mark.parametrize("name", _boards.names())
def test_a_shipped_profile_gives_every_key(name):
    given = set(_boards._entries((_boards._FOLDER / f"{name}.ini").read_text()))
    assert given | {"max_heap", "max_flash"} == set(_boards._KEYS)
    assert features.select(_boards.load(name).features)


@pytest.mark.parametrize("machine, arch", [("x86_64", "x64"), ("AMD64", "x64"), ("aarch64", None)])
def test_unix_follows_the_host(monkeypatch, machine, arch):
    monkeypatch.setattr("platform.machine", lambda: machine)
    assert _boards.load("unix").arch == arch


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    "mark, encoding",
    [("", "utf-8"), ("", "cp1252"), ("\ufeff", "utf-8"), ("\ufeff", "utf-16-le"), ("\ufeff", "utf-16-be")],
)
def test_a_profile_as_editors_save_it(tmp_path, mark, encoding, newline):
    assert load(tmp_path, (mark + PROFILE).replace("\n", newline).encode(encoding)) == MINE


@pytest.mark.parametrize(
    "old, new",
    [
        ("\nflash", "\n\t flash"),
        ("[board]", "[Board]"),
        ("level =", "LEVEL:"),
        ("#", ";"),
        (" MB", "mb"),
        ("armv7emsp", '"armv7emsp"'),
    ],
)
def test_a_profile_as_people_type_it(tmp_path, old, new):
    assert load(tmp_path, PROFILE.replace(old, new).encode()) == MINE


def test_only_the_sizes_are_required(tmp_path):
    board = load(tmp_path, b"[board]\nheap = 100\nflash = 0")
    assert (board.name, board.heap, board.flash, board.heap_limit, board.flash_limit) == (
        "mine",
        100,
        0,
        100,
        0,
    )
    assert (board.arch, board.native, board.features, board.level) == (None, True, ("core",), 20)
    assert (board.line_size, board.chunk_size, board.block_size) == (128, 512, 4096)


@pytest.mark.parametrize(
    "old, new, message",
    [
        ("line_size", "linesize", "unknown key 'linesize': the nearest is 'line_size'"),
        ("[board]", "[bord]", "unknown section 'bord': the nearest is 'board'"),
        ("[board]", "[DEFAULT]", "unknown section 'DEFAULT'"),
        ("[board]\n", "", "line 2: a profile starts with [board]"),
        ("armv7emsp", "xtensa_win", "arch: unknown architecture 'xtensa_win': the nearest is 'xtensawin'"),
        ("warning", "warn", "level: unknown level 'warn': the nearest is 'WARNING'"),
        ("native = no", "native = nope", "native: unknown value 'nope': the nearest is 'no'"),
        ("2 MB", "-2 MB", "flash: expected a size"),
        ("2 MB", "2,5 MB", "flash: expected a size"),
        ("2 MB", "2 parsecs", "flash: unknown unit 'parsecs'"),
        ("size = 64", "size = 0", "line_size: expected 32 to 4,096 bytes, got 0"),
        ("size = 64", "size = 64\nline_size = 80", "line 8: 'line_size' is given twice"),
        ("flash = 2 MB", "flash", "line 6: expected `key = value`"),
        ("flash = 2 MB", "", "'flash' is missing"),
        ("Café", "x" * 70_000, "a profile has at most 65,536 bytes"),
    ],
    ids=lambda text: text[:30],
)
def test_a_bad_profile_names_the_file_and_the_cause(tmp_path, old, new, message):
    with pytest.raises(ValueError, match=re.escape(f"mine.ini: {message}")):
        load(tmp_path, PROFILE.replace(old, new).encode())


@pytest.mark.parametrize(
    "typed, nearest",
    [("pico", "rpi_pico"), ("pico2", "rpi_pico2"), ("esp32-s3", "esp32_s3"), ("nrf", "nrf52840")],
)
def test_an_unknown_board_gets_the_nearest_name(typed, nearest):
    with pytest.raises(ValueError, match=f"unknown board '{typed}': the nearest is '{nearest}'"):
        _boards.load(typed)


def test_names_and_paths_are_told_apart(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine").write_text(PROFILE, "utf-8")
    (tmp_path / "esp32").mkdir()  # as an earlier `--out esp32` leaves it
    assert _boards.load("mine") == MINE
    assert _boards.load("esp32") == _boards.load("ESP32")
    with pytest.raises(FileNotFoundError):
        _boards.load("absent.ini")
