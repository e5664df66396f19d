"""`lite install`, with real mpremote and real MicroPython on a pseudo-terminal, on real file systems."""

import ast
import os
import signal
from pathlib import Path

import pytest

import lite
from lite.host.build import compiler, features, pack, profiles, romfs
from lite.host.cli import main
from lite.host.commands.install import _firmware, _plan, _proof
from lite.host.device import link
from tests.harness.flash import Flash

NRF = profiles.load("nrf52840")
QUICK = ("--features", "log_small", "--bytecode")
OLD = {
    "lib/lite/__init__.py": Path(lite.__file__).read_bytes(),
    "lib/lite/log/__init__.mpy": b"M" * 5000,
    "lib/lite/_base/lens.mpy": b"M",  # of release 0.1.0
}
USERS = {"main.py": b"mine", "lib/lite_extras.py": b"mine", "lib/lite.old/a.py": b"mine"}
NO_EMITTER = 0x306  # as `sys.implementation._mpy`


@pytest.fixture
def flash(tmp_path):
    """Roomy littlefs, with an earlier lite and files of the user's."""
    flash = Flash(tmp_path, NRF, blocks=64)
    flash.put(OLD | USERS)
    return flash


@pytest.fixture
def install(capsys, monkeypatch):
    monkeypatch.setattr(link, "_RETURN", 0)  # a cable that is pulled stays pulled

    def run(flash, *options, boot="", heap="2M", fault=None):
        """The status, the lines of stdout by their first word, and stderr."""
        with flash.board(boot, heap) as board:
            if fault:
                fault(board)
            status = main(["install", "--port", board.port, *options])
        out, error = capsys.readouterr()
        assert error.count("\n") == bool(status), error
        return status, dict(line.split(None, 1) for line in out.splitlines()), error

    return run


def files(flash):
    return {path: data for path, data in flash.tree().items() if data is not None}


def bundle(board, feature, arch=None):
    built = compiler.build(profiles.load(board), [feature], arch)
    return {f"lib/{path}": mpy for path, mpy in built.files.items()}


def test_it_replaces_an_earlier_lite_whole_and_nothing_else(flash, install):
    status, said, error = install(flash, "--features", "log", boot="import lite")
    assert status == 0 and said["proof"] == "[lite][INFO] -7 0xbeef -2.50 ok", error
    assert "MicroPython 1.29" in said["board"] and said["profile"] == "unix"
    assert said["installed"].endswith("in /flash/lib/lite, replacing the earlier one")
    assert files(flash) == USERS | bundle("unix", "log", profiles.architecture("host"))
    assert not [path for path in flash.tree() if "install" in path]


@pytest.mark.parametrize(
    "name, pose, proof",
    [
        ("nrf52840", "'nrf', _machine='PCA10056 with NRF52840'", "-2.50 ok"),
        ("samd21", "'samd', _machine='Seeed Xiao with SAMD21G18A'", "-2.50 ok"),
    ],
)
def test_a_small_flash_takes_the_defaults_twice_over_beside_a_program(tmp_path, install, name, pose, proof):
    flash = Flash(tmp_path, profiles.load(name))
    flash.put({"main.py": bytes(8000)})
    for _ in range(2):
        boot = f"pose({pose})\ntry: import lite.log\nexcept ImportError: pass"
        status, said, _ = install(flash, boot=boot)
        assert (status, said["profile"]) == (0, name) and said["proof"].endswith(proof)
    assert files(flash)["main.py"] == bytes(8000)


AT_THE_ROOT = """
import vfs
os.chdir("/")
vfs.umount(MOUNT), vfs.umount("/")
vfs.mount(vfs.VfsLfs2(disk), "/")
vfs.mount(vfs.VfsRom(%r), "/rom")
os.chdir("/")
sys.path[:] = ["", ".frozen", "/rom", "/rom/lib", "/lib"]
try: import lite
except ImportError: pass
"""


def test_flash_at_the_root_as_on_a_pico_beside_a_romfs(tmp_path, install):
    flash = Flash(tmp_path, NRF)
    flash.put({"main.py": bytes(8000)})
    boot = AT_THE_ROOT % romfs.image({"model": bytes(50_000)})
    for _ in range(2):
        status, said, _ = install(flash, "--features", "log", "--bytecode", boot=boot)
        assert status == 0 and " in /lib/lite" in said["installed"] and "of 10 free blocks" in said["flash"]
    status, _, error = install(flash, boot=AT_THE_ROOT % romfs.image({"lite/__init__.py": b""}))
    assert status == 2 and "/rom/lite on the board would hide" in error and "deploy a ROMFS" in error


def test_fat_and_a_profile_of_the_users(tmp_path, install):
    flash = Flash(tmp_path, profiles.load("pyboard"))
    flash.put(OLD)
    (tmp_path / "mine.ini").write_text("[board]\nheap=30 kB\nflash=1 MB\nlevel=ERROR\nfeatures=log_small")
    assert install(flash, "--board", str(tmp_path / "mine.ini"))[0] == 0
    assert files(flash) == bundle(tmp_path / "mine.ini", "log_small")


def test_firmware_without_an_emitter_gets_bytecode_and_is_told(flash, install):
    pico = "'rp2', _machine='Raspberry Pi Pico with RP2040'"
    boot = f"pose({pico}, version=(1, 23, 0, ''), _mpy={NO_EMITTER})"
    status, said, _ = install(flash, "--features", "fmt", boot=boot)
    assert (status, said["profile"], said["proof"]) == (0, "rpi_pico", "-7 0xbeef -2.50 ok")
    assert said["code"] == "bytecode, because this firmware has no native emitter"
    assert files(flash) == USERS | bundle("rpi_pico", "fmt")


def test_an_unknown_board_gets_what_its_heap_can_take(flash, install):
    status, said, _ = install(flash, boot="pose('zephyr', _machine='Own with Chip')", heap="90K")
    assert status == 0 and said["profile"].startswith("none for this board, so that of esp8266")


def test_an_unknown_board_gets_what_its_flash_can_take(tmp_path, install):
    status, said, error = install(Flash(tmp_path, NRF), boot="pose('zephyr', _machine='Own with Chip')")
    assert status == 0 and said["features"].startswith("log") and "packed" in said["flash"], error


@pytest.mark.parametrize(
    "port, machine, profile",
    [
        ("rp2", "Raspberry Pi Pico with RP2040", "rpi_pico"),
        ("rp2", "Raspberry Pi Pico W with RP2040", "rpi_pico_w"),
        ("rp2", "Raspberry Pi Pico2 with RP2350-RISCV", "rpi_pico2"),
        ("rp2", "Raspberry Pi Pico 2 W with RP2350", "rpi_pico2_w"),
        ("rp2", "Arduino Nano RP2040 Connect with RP2040", None),
        ("esp32", "Generic ESP32 module with SPIRAM with ESP32", "esp32"),
        ("esp32", "Generic ESP32S3 module with Octal-SPIRAM with ESP32-S3", "esp32_s3"),
        ("esp32", "ESP32C3 module with ESP32-C3", "esp32_c3"),
        ("esp32", "ESP32C6 module with ESP32-C6", None),
        ("esp8266", "ESP module (1M) with ESP8266", "esp8266"),
        ("mimxrt", "OpenMV IMXRT1060 with MIMXRT1062DVJ6A", "openmv_rt1062"),
        ("pyboard", "PYBv1.1 with STM32F405RG", "pyboard"),
    ],
)
def test_boards_are_known_by_their_firmwares_names(port, machine, profile):
    assert _firmware.Firmware(port, machine, (1, 29, 0), NO_EMITTER, 10**5).profile == profile


@pytest.mark.parametrize(
    "mpy, arch, words",
    [
        (11 << 10 | 0x306 | 3 << 16, "rv32imc", "native"),  # a Pico 2 on its RISC-V cores
        (7 << 10 | 0x306, "armv7emsp", "native"),
        (7 << 10 | 0x006, None, "bytecode, because the machine code of this mpy-cross is not"),
    ],
)
def test_the_firmware_decides_on_the_machine_code(mpy, arch, words):
    firmware = _firmware.Firmware("rp2", "", (1, 29, 0), mpy, 10**5)
    chosen, said = _plan._code(firmware, profiles.load("rpi_pico2"), bytecode=False, borrowed=False)
    assert chosen == arch and said.startswith(words)


@pytest.mark.parametrize("earlier", ["bundle", "packed bundle", "source", "source from Windows"])
def test_every_kind_of_earlier_lite_is_replaced(tmp_path, install, earlier):
    built = compiler.build(profiles.load("rpi_pico"), ["all"], "armv6m")
    if "source" in earlier:
        line_end = "\r\n" if "Windows" in earlier else "\n"
        modules = features.select(["log"])
        installed = {module.path: module.source.replace("\n", line_end).encode() for module in modules}
    else:
        installed = pack.packed(built) if "packed" in earlier else built.files
    flash = Flash(tmp_path, NRF, blocks=256)
    flash.put({f"lib/{path}": data for path, data in installed.items()})
    status, _, error = install(flash, *QUICK)
    assert status == 0, error
    assert files(flash) == bundle("unix", "log_small")


@pytest.mark.parametrize("borrowed, arch", [(True, None), (False, "xtensawin")])
def test_an_unknown_espressif_chip_gets_no_machine_code(borrowed, arch):
    firmware = _firmware.Firmware("esp32", "Module with ESP32-S2", (1, 29, 0), 10 << 10 | 0x306, 10**6)
    assert _plan._code(firmware, profiles.load("rpi_pico_w"), bytecode=False, borrowed=borrowed)[0] == arch


# Refusals


@pytest.mark.parametrize(
    "boot, more, words",
    [
        ("pose('rp2', version=(1, 22, 2, ''))", {}, "needs MicroPython 1.23 or later"),
        ("pose('rp2', _mpy=0)", {}, "does not load .mpy files of version 6"),
        ("sys.path.pop()", {}, "no lib folder"),
        ("", {"lite/__init__.py": b""}, "/flash/lite on the board would hide the lite in /flash/lib"),
        ("", {"lib/lite/log/notes.txt": b""}, "/flash/lib/lite/log/notes.txt on the board is not lite's"),
        ("", {"lib/lite/my_sink.py": b""}, "/flash/lib/lite/my_sink.py on the board is not lite's"),
        ("", {"lib/lite/my_sink.mpy": b""}, "/flash/lib/lite/my_sink.mpy on the board is not lite's"),
        ("", {"lib/lite/node.ini": b""}, "/flash/lib/lite/node.ini on the board is not lite's"),
        ("", {"lib/lite/.key": b""}, "/flash/lib/lite/.key on the board is not lite's"),
        (
            "",
            {"lib/lite-install-old/a.py": b""},
            "/flash/lib/lite-install-old/a.py on the board is not lite's",
        ),
        (
            "",
            {"lib/lite/_base/config.py": b"LEVEL = 30"},
            "config.py on the board is not as lite released it",
        ),
        ("", {"lib/lite/a.py": b"", "lib/lite/b.ini": b""}, "would be lost (likewise b.ini): move it"),
        (
            "",
            {"lib/lite/_base/config.py": b"LEVEL = 30", "lib/lite/my_sink.py": b""},
            "would be lost (likewise my_sink.py): copy what you need",
        ),
        ("", {"data": bytes(4000 * 49)}, "blocks of 4,096 bytes, and the board has room for"),
    ],
)
def test_a_refusal_changes_nothing(flash, install, boot, more, words):
    flash.put(more)
    before = (flash.folder / "flash").read_bytes()
    status, _, error = install(flash, "--features", "all", "--bytecode", boot=boot)
    assert status == 2 and words in error
    assert (flash.folder / "flash").read_bytes() == before


@pytest.mark.parametrize(
    "option, words", [("--features=tensors", "'tensor'"), ("--board=pico", "'rpi_pico'")]
)
def test_a_wrong_name_is_refused_before_the_port_is_opened(capsys, option, words):
    assert main(["install", "--port", "no-such-port", option]) == 2
    assert f"the nearest is {words}" in capsys.readouterr().err


# Faults


def test_a_wrong_line_keeps_the_earlier_lite(flash, install, monkeypatch):
    monkeypatch.setattr(_proof, "_LOG", _proof._LOG.replace("-2.5", "2.5"))  # as if the sign were lost
    before = flash.tree()
    status, _, error = install(flash, "--features", "log", "--bytecode")
    assert status == 2 and "printed '[lite][INFO] -7 0xbeef 2.50 ok', not" in error
    assert "the earlier lite is untouched" in error and flash.tree() == before


def test_machine_code_that_does_not_load_keeps_the_earlier_lite(flash, install):
    before = flash.tree()
    boot = f"pose('rp2', _machine='Raspberry Pi Pico with RP2040', _mpy={5 << 10 | NO_EMITTER})"
    status, _, error = install(flash, "--features", "fmt", boot=boot)
    assert status == 2 and "does not run" in error and "try --bytecode" in error and flash.tree() == before


def test_a_byte_that_changes_on_its_way_is_noticed(flash, install):
    boot = """
import builtins
class Noisy:
    def __init__(self, file):
        self.file, self.close = file, file.close
    def write(self, data):
        self.file.write(data.replace(b"WARNING", b"WARMING"))
def open(path, mode="r"):
    file = builtins.open(path, mode)
    return Noisy(file) if mode == "wb" else file
"""
    before = flash.tree()
    status, _, error = install(flash, *QUICK, boot=boot)
    assert status == 2 and "did not reach the board intact" in error and flash.tree() == before


def test_ctrl_c_leaves_the_board_as_it_was(flash, install):
    def fault(board):
        board.when(b"_file.write(", lambda: os.kill(os.getpid(), signal.SIGINT), count=4)

    before = flash.tree()
    status, _, error = install(flash, *QUICK, fault=fault)
    assert (status, error) == (130, "lite install: stopped (the earlier lite is untouched)\n")
    assert flash.tree() == before


@pytest.mark.parametrize(
    "text, count, words",
    [(b"_file.write(", 4, "the earlier lite is untouched"), (b"os.rename", 1, "one whole lite, or none")],
)
def test_the_install_after_a_pulled_cable_clears_up(flash, install, text, count, words):
    status, _, error = install(flash, *QUICK, fault=lambda board: board.when(text, board.unplug, count))
    assert status == 2 and "cable was pulled" in error and words in error
    assert [path for path in flash.tree() if "-install-" in path]
    assert install(flash, *QUICK)[0] == 0
    assert files(flash) == USERS | bundle("unix", "log_small")


REPLAY = """
import io, struct, vfs
image, journal, states = io.BytesIO(open(%r, "rb").read()), open(%r, "rb"), []
while True:
    vfs.umount(MOUNT)
    mount(FileDisk(io.BytesIO(image.getvalue()), 4096), "VfsLfs2", {})
    state = {path: data for path, data in tree().items() if data is not None and "-install-" not in path}
    if state not in states[-1:]:
        states.append(state)
    if not (head := journal.read(8)):
        break
    at, size = struct.unpack(ENTRY, head)
    image.seek(at)
    image.write(journal.read(size))
print(states)
"""


@pytest.mark.parametrize("blocks", [64, 23], ids=["room for both", "room for one"])
def test_a_power_cut_at_any_write_leaves_one_lite_whole_or_none(tmp_path, install, blocks):
    flash = Flash(tmp_path, NRF, blocks)
    flash.put(OLD | USERS)
    (tmp_path / "before").write_bytes((tmp_path / "flash").read_bytes())
    (tmp_path / "journal").unlink()
    assert install(flash, *QUICK)[0] == 0
    states = ast.literal_eval(flash.run(REPLAY % (str(tmp_path / "before"), str(tmp_path / "journal"))))
    assert states == [OLD | USERS, USERS, files(flash)]
