"""A board with a program of its own: one that prints, has a watchdog, never ends or ignores Ctrl-C."""

import os
import threading
import time

import pytest

from lite.host.build import profiles
from lite.host.cli import main
from lite.host.device import repl, script, session
from lite.host.device.link import connect, read_file
from lite.host.wire.capture import Captured
from tests.harness import pty_board
from tests.harness.flash import Flash

DATA = bytes(range(256)) * 3
TICK = b"[app][INFO] tick 7\r\n"
TIMER = "import machine\nmachine.Timer(period=2, callback=lambda _: print('tick\\x04\\x18\\x01>OK'))\n"
LOOP = "import time\nprint('ready')\nwhile True: time.sleep_ms(10)\n"
RP2 = """
import sys
class Posing:
    platform = "rp2"
    class implementation:
        _machine = "Raspberry Pi Pico with RP2040"
    def __getattr__(self, name, sys=sys):
        return getattr(sys, name)
sys.modules["sys"] = Posing()
"""
# The timeout is long, so that a busy machine cannot let it bite. Tests read the time left, or call `bite`.
WATCHDOG = """
import machine, time
def main():
    watchdog = machine.{}(timeout=16000)
    print("ready")
    while True:
        watchdog.feed()
        time.sleep_ms(10)
main()
"""
HIDDEN_WATCHDOG = WATCHDOG.format("__dict__['WDT']")


def install(board):
    return main(["install", "--port", board.port, "--features", "fmt", "--bytecode"])


@pytest.fixture
def littlefs(tmp_path):
    return Flash(tmp_path, profiles.load("nrf52840"), blocks=64)


# A board that prints


@pytest.mark.parametrize("source", ["timer", "hard interrupt"])
def test_a_script_runs_while_the_board_prints(plug_in, project, source):
    board = plug_in(boot=TIMER if source == "timer" else "")
    if source == "hard interrupt":
        board.chatter(TICK, every=1500)
    (project / "weights").write_bytes(DATA)
    (project / "model.py").write_text(
        "from array import array\n"
        "from lite.capture import capture\n"
        "weights = open('weights', 'rb').read()\n"
        "def predict(x):\n"
        "    capture('weights', array('B', weights))\n"
        "    return x\n"
    )
    sample, shown = [Captured(0, "x", "uint8", (len(DATA),), data=DATA[::-1])], []
    with connect(board.port) as link:
        running = script.Script(
            link, script.Job(str(project / "model.py"), "predict", 60), sample, shown.append
        )
        for _ in range(8):
            reply = running.call(sample, outputs=1, capturing=True)
            assert [tensor.data for tensor in reply.results + reply.captures] == [DATA[::-1], DATA]
        link.run("import time\ntime.sleep_ms(50)\nprint(' ' * 6000)", on_line=shown.append)
    assert any("tick" in line for line in shown)


@pytest.mark.parametrize("source", ["timer", "hard interrupt"])
def test_an_install_while_the_board_prints(littlefs, source):
    with littlefs.board(boot=TIMER if source == "timer" else "") as board:
        if source == "hard interrupt":
            board.chatter(TICK, every=1500)
        assert install(board) == 0
    assert littlefs.tree()["lib/lite/__init__.mpy"]


def test_a_timer_cannot_use_the_mount_between_commands(plug_in, project):
    boot = """
import machine, os
refused = []
def look(_):
    try:
        os.stat(".")
    except OSError as error:
        refused[:] = [error.errno]
machine.Timer(period=1, callback=look)
"""
    with connect(plug_in(boot=boot).port) as link:
        link.mount(str(project))
        while not link.eval("refused"):
            pass
        assert link.eval("refused") == [16]  # EBUSY


def test_a_port_that_never_stops_talking_is_given_up(monkeypatch):
    monkeypatch.setattr(repl, "PATIENCE", 0.3)
    ours, theirs = os.openpty()
    done = threading.Event()

    def talk():
        while not done.wait(0.001):
            os.write(ours, b"$GPGGA,1,2,3\r\n")

    talker = threading.Thread(target=talk)
    talker.start()
    try:
        with pytest.raises(session.GoneError, match="^no MicroPython answers"), connect(os.ttyname(theirs)):
            pass
    finally:
        done.set()
        talker.join()
        os.close(ours)
        os.close(theirs)


@pytest.mark.parametrize("statement", ["print('alive')", "open('file').close()"])
def test_code_that_is_busy_for_ever_runs_out_of_time(plug_in, project, monkeypatch, statement):
    monkeypatch.setattr(session, "_MOST_TIMEOUTS", 2)
    (project / "file").touch()
    with connect(plug_in().port) as link:
        link.mount(str(project))
        with pytest.raises(session.HungError, match="did not finish in"):
            link.run(f"while True: {statement}", timeout=0.3, on_line=len)
        assert link.eval("open('file').read()") == ""


def test_a_reset_is_noticed_through_a_timers_prints(plug_in):
    board = plug_in(boot=TIMER)
    with connect(board.port) as link, pytest.raises(session.ResetError, match="the board reset.*watchdog"):
        link.run("print('now')\nwhile True: pass", on_line=lambda line: "now" in line and board.reset())


# Ctrl-C

STUBBORN = """
import time
for _ in range(3):
    try:
        print("ready")
        while True: time.sleep_ms(10)
    except KeyboardInterrupt:
        pass
"""
DEAF = "import micropython\nmicropython.kbd_intr(-1)\n" + LOOP


def test_ctrl_c_is_repeated_until_a_program_stops(plug_in):
    with connect(plug_in(main=STUBBORN).port) as link:
        assert link.eval("1") == 1


def test_ctrl_c_is_repeated_until_hung_code_stops(device, monkeypatch):
    monkeypatch.setattr(session, "_GRACE", 30)
    with pytest.raises(session.HungError, match="in 0.2 s$"):
        device.run(STUBBORN, timeout=0.2)
    assert device.eval("1") == 1


def test_a_program_that_is_deaf_is_named(plug_in, monkeypatch):
    monkeypatch.setattr(repl, "PATIENCE", 0.3)
    with pytest.raises(session.GoneError, match="turns Ctrl-C off"), connect(plug_in(main=DEAF).port):
        pass


# A boot.py that never returns


@pytest.fixture
def short_boot(monkeypatch):
    monkeypatch.setattr(repl, "_FIRST_BOOT", 1)
    monkeypatch.setattr(repl, "_LATER_BOOT", 1)


def test_a_boot_that_never_returns_is_stopped(tmp_path, short_boot, capsys):
    (tmp_path / "lib").mkdir()
    (tmp_path / "boot.py").write_text(LOOP)
    with pty_board.Board(tmp_path, ready=b"ready") as board:
        assert install(board) == 0
    assert "boot.py    did not return" in capsys.readouterr().out


def test_a_boot_that_cannot_be_stopped_is_named(plug_in, flash, short_boot, monkeypatch):
    with connect(plug_in().port) as link:
        (flash / "boot.py").write_text(DEAF)
        link._repl.patience = 2
        with pytest.raises(session.GoneError, match="^boot.py on .* does not return"):
            link.reset()


# A watchdog


@pytest.mark.parametrize(
    "modules",
    [
        {"main": WATCHDOG.format("WDT")},
        {"main": "import guard\n" + LOOP, "guard": "import machine\nwatchdog = machine.WDT(timeout=16000)"},
        {"boot": "import machine\nmachine.WDT(timeout=16000)"},
    ],
    ids=["in main.py", "in a module", "in boot.py"],
)
def test_a_watchdog_is_fed_and_then_left_to_run(plug_in, modules):
    board = plug_in(**modules)
    with connect(board.port) as link:
        assert link.has_watchdog
        due = time.time() + board.watchdog_left()
        while time.time() + board.watchdog_left() < due + 0.3:  # the board waits for a command meanwhile
            time.sleep(0.05)
        assert board.watchdog_resets == 0
    assert board.watchdog_left() < 5


def test_an_rp2s_watchdog_is_switched_off_and_on_again(plug_in):
    board = plug_in(boot=RP2, main=HIDDEN_WATCHDOG)
    with connect(board.port) as link:
        assert link.has_watchdog and board.watchdog_left() is None
    assert board.watchdog_left() < 5


@pytest.mark.parametrize("boot", ["", RP2], ids=["any chip", "rp2"])
def test_no_watchdog_is_started_where_there_was_none(plug_in, boot):
    board = plug_in(boot=boot, main="# watchdog = WDT()\n" + LOOP)
    with connect(board.port) as link:
        assert not link.has_watchdog
    assert board.watchdog_left() is None


def test_a_watchdog_that_gave_no_sign_is_named_and_then_held(plug_in):
    board = plug_in(main=HIDDEN_WATCHDOG)
    with connect(board.port) as link:
        assert not link.has_watchdog
        with pytest.raises(session.ResetError, match="if its watchdog did that, run the command again"):
            link.run("print('now')\nwhile True: pass", timeout=1, on_line=lambda _: board.bite())
    with connect(board.port) as link:
        assert link.has_watchdog


def test_an_install_starts_again_after_a_watchdog_that_gave_no_sign(plug_in, flash, capsys):
    (flash / "lib").mkdir()
    board = plug_in(main=HIDDEN_WATCHDOG.replace("while True", "if False"))
    board.when(b"_file.write(", board.bite, count=3)
    assert install(board) == 0
    assert board.watchdog_resets == 1 and "watchdog   held off" in capsys.readouterr().out
    assert os.listdir(flash / "lib") == ["lite"]


# A full heap

FILLS_HEAP = """
import gc
kept = [None] * 64
for index in range(64):
    gc.collect()
    try:
        kept[index] = bytearray(max(gc.mem_free() // 2, 1200) - 1000)
    except MemoryError:
        pass
    if gc.mem_free() < 2000:
        break
"""


def test_a_program_that_has_filled_the_heap(plug_in):
    board = plug_in(main=FILLS_HEAP)
    with pytest.raises(
        session.DeviceError, match="too little free heap to read main.py: run mpremote soft-reset"
    ):
        read_file(board.port, "main.py")
    with connect(board.port) as link:
        assert link.read("main.py") == FILLS_HEAP.encode()


# Reading a file


def test_a_file_is_read_without_a_reset(plug_in, flash):
    (flash / "crash.bin").write_bytes(DATA)
    board = plug_in(boot=TIMER, main=WATCHDOG.format("WDT"))
    board.chatter(TICK, every=1500)
    assert read_file(board.port, "crash.bin") == DATA
    with pytest.raises(ValueError, match="^absent on the board: No such file"):
        read_file(board.port, "absent")
    assert board.soft_resets == 0 and (flash / "crash.bin").read_bytes() == DATA
