"""The link to a board, with real MicroPython on a pseudo-terminal."""

import importlib.util
import os
from types import SimpleNamespace

import pytest
import serial.tools.list_ports

from lite.host.cli import main
from lite.host.device import ports, repl, session
from lite.host.device.link import connect
from tests.harness import pty_board


@pytest.fixture
def board(tmp_path):
    with pty_board.Board(tmp_path) as board:
        yield board


@pytest.fixture
def link(board):
    with connect(board.port) as link:
        yield link


def test_code_runs_and_keeps_its_globals(link):
    assert link.run("x = 6\nprint('a°')\nprint(x, end='')") == "a°\n6\n"
    assert link.eval("(x * 7, b'\\x04')") == (42, b"\x04")
    assert link.run("print('\\x04\\x04>OK')") == "\x04\x04>OK\n"
    link.reset()
    with pytest.raises(session.RaisedError, match="^the board raised NameError: name 'x'"):
        link.run("x")


def test_the_board_goes_on_after_an_exception_or_a_hang(link):
    with pytest.raises(session.RaisedError, match="^the board raised SyntaxError"):
        link.run("(")
    with pytest.raises(session.ResetError, match="sys.exit"):
        link.run("raise SystemExit")
    with pytest.raises(session.HungError, match="in 0.3 s") as hung:
        link.run("def spin():\n while 1: pass\nspin()", timeout=0.3)
    assert "in spin" in hung.value.traceback
    assert link.eval("1") == 1


@pytest.mark.parametrize("compiler", ["on the PC", "missing", "of another version"])
def test_define_gives_the_names_and_leaves_nothing_else(link, monkeypatch, compiler):
    if compiler == "missing":
        monkeypatch.setattr(importlib.util, "find_spec", lambda name: None)
    if compiler == "of another version":
        monkeypatch.setattr("lite.host.build.compiler.mpy_version", lambda: SimpleNamespace(bytecode=7))
    link.run("import gc, os, sys\ngc.threshold(65536)")
    state = "(sys.path, sorted(sys.modules), os.listdir('/'), gc.threshold())"
    before = link.eval(state)
    link.define(
        f"padding = {'x' * 1000!r}\ndef size(): return len(padding)\ndef fail(): 1 // 0", "size, fail"
    )
    assert link.eval("(size(), 'padding' in globals())") == (1000, False)
    with pytest.raises(session.RaisedError) as raised:
        link.eval("fail()")
    assert ('File "<lite>"' in raised.value.traceback) == (compiler == "on the PC")
    with pytest.raises(session.RaisedError, match="ImportError"):
        link.define("import absent", "absent")
    assert link.eval(state) == before


def test_a_command_that_is_too_big_for_the_heap_is_named(tmp_path):
    with pty_board.Board(tmp_path, heap="64K") as board, connect(board.port) as link:
        with pytest.raises(session.DeviceError, match="MemoryError"):
            link.run("#" * 100_000)
        assert link.eval("1") == 1


def test_files(link, tmp_path):
    data = bytes(range(256)) * 5
    link.mkdir("a")
    link.write("a/f", data)
    link.rename("a", "b")
    assert (tmp_path / "b/f").read_bytes() == link.read("b/f") == data
    assert (link.exists("b/f"), link.exists("a")) == (True, False)
    with pytest.raises(session.DeviceError, match="^a/f on the board: No such file"):
        link.write("a/f", data)
    link.remove("b")
    assert list(tmp_path.iterdir()) == []


def test_a_mount_serves_every_byte_and_is_gone_afterwards(board, tmp_path_factory):
    folder = tmp_path_factory.mktemp("mounted")
    (folder / "data").write_bytes(bytes(range(256)))
    with connect(board.port) as link:
        link.mount(str(folder))
        assert link.eval("open('data', 'rb').read()") == bytes(range(256))
    with ports.opened(board.port, 10) as transport:
        transport.enter_raw_repl(soft_reset=False)
        assert transport.eval("__import__('os').getcwd()") == str(board.folder)


@pytest.mark.parametrize(
    "fault, error, words",
    [
        ("unplug", session.GoneError, "the cable was pulled"),
        ("reset", session.ResetError, "the board reset"),
    ],
)
def test_faults(board, link, fault, error, words):
    board.when(b"now!", getattr(board, fault))
    with pytest.raises(error, match=words):
        link.run("print('now' + '!')\nwhile 1: __import__('time').sleep(1)")


def test_a_pulled_cable_is_not_a_missing_file(board, link):
    board.when(b"_file.write(", board.unplug, count=2)
    with pytest.raises(session.GoneError):
        link.write("f", bytes(2000))
    with pytest.raises(session.GoneError):
        link.exists("f")


def test_a_port_that_is_held_is_refused(board, link, capsys):
    assert main(["decode", "--port", board.port]) == 2
    assert "another program holds it" in capsys.readouterr().err
    assert link.eval("1") == 1


def test_a_port_with_no_micropython(monkeypatch, capsys):
    monkeypatch.setattr(repl, "PATIENCE", 0.1)
    ends = os.openpty()
    with pytest.raises(session.GoneError, match="^no MicroPython answers on"), connect(os.ttyname(ends[1])):
        pass
    assert capsys.readouterr().out == ""
    for end in ends:
        os.close(end)


def test_a_file_is_no_port():
    with pytest.raises(ValueError, match="not a serial port"), connect(__file__):
        pass


class Listed(SimpleNamespace):
    def __lt__(self, other):
        return self.device < other.device


def test_the_only_board_is_taken_and_several_are_listed(monkeypatch):
    attached = [Listed(device="ttyS0", vid=None, description="n/a")]
    monkeypatch.setattr(serial.tools.list_ports, "comports", lambda: attached)
    with pytest.raises(ValueError, match="no board is attached"):
        ports.choose(None)
    attached.append(Listed(device="COM4", vid=1, description="Pico"))
    assert ports.choose(None) == ports.choose("auto") == "COM4"
    attached.append(Listed(device="COM3", vid=2, description="CP2102"))
    with pytest.raises(ValueError, match=r"--port: COM3 \(CP2102\), COM4 \(Pico\)$"):
        ports.choose(None)
