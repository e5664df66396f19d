"""A folder of the PC behaves on the board as the board's own files do."""

import math
import random
import shutil
import zlib

import pytest

from lite.host.device import mount, session
from lite.host.device.link import connect

USES = """
import os
from array import array

with open("text") as file:
    print(repr(file.read(3)), repr(file.readline()), file.tell(), list(file), repr(file.read()))
with open("sub/data", "rb") as file:
    floats, few = array("f", [0] * 100), bytearray(8)
    print(file.readinto(floats), bytes(floats) == bytes(range(200)) * 2, file.readinto(few, 3), few)
    print(file.seek(-2, 2), file.read(9), file.read(9), file.seek(0), len(file.read()))
    file.seek(10)
    file.readinto(memoryview(few)[4:])
    print(few)
with open("new", "w") as file:
    print(file.write("é" * 200))
    print("printed", file=file)
with open("new", "ab") as file:
    file.write(array("h", [1, 2]))
os.mkdir("made")
os.rename("new", "made/moved")
os.chdir("made")
print(os.getcwd().endswith("/made"), os.stat("moved")[6], open("moved", "rb").read()[-14:])
os.remove("moved")
os.chdir("..")
os.rmdir("made")
print(sorted(entry[:2] for entry in os.ilistdir()))
for attempt in (lambda: open("absent"), lambda: os.listdir("absent"), lambda: os.chdir("absent")):
    try:
        attempt()
    except OSError as error:
        print(error.errno)
"""


def test_files_behave_as_the_boards_own(plug_in, flash, project):
    (project / "sub").mkdir()
    (project / "sub/data").write_bytes(bytes(range(200)) * 5)
    (project / "text").write_bytes("a°b€ c\r\n".encode() + b"x" * 500 + b"\nend")
    shutil.copytree(project, flash, dirs_exist_ok=True)
    with connect(plug_in().port) as link:
        expected = link.run(USES)
        shutil.rmtree(flash / "sub")
        link.mount(str(project))
        assert link.run(USES) == expected


def test_the_board_cannot_leave_the_folder(plug_in, project):
    (project.parent / "outside").touch()
    with connect(plug_in().port) as link:
        link.mount(str(project))
        with pytest.raises(session.RaisedError, match="EPERM"):
            link.run("open('../outside')")


MODEL = random.Random(0).randbytes(20_000)
LEAVE_ONLY_SMALL_HOLES = """
blocks = None
try:
    while True:
        blocks = [blocks, bytearray(2000), bytearray(2000)]
except MemoryError:
    block = blocks
    while block:
        block[1] = None
        block = block[0]
"""


@pytest.mark.parametrize(
    ("seconds_on_uart", "setup", "longest_reply"),
    [(math.inf, "", 4080), (0, "", 240), (math.inf, LEAVE_ONLY_SMALL_HOLES, 240)],
    ids=["usb", "uart", "usb with a full heap"],
)
def test_replies_are_long_only_where_the_board_can_take_them(
    plug_in, project, monkeypatch, seconds_on_uart, setup, longest_reply
):
    monkeypatch.setattr(mount, "_SECONDS_FOR_PIECE_ON_UART", seconds_on_uart)
    (project / "model").write_bytes(MODEL)
    replies = []
    with connect(plug_in().port) as link:
        link.mount(str(project))
        answer = link.handlers["file"]
        link.handlers["file"] = lambda request: replies.append(answer(request)) or replies[-1]
        link.run(f"from binascii import crc32\nmodel = bytearray({len(MODEL)})\n{setup}")
        assert link.eval("open('model', 'rb').readinto(model)") == len(MODEL)
        assert link.eval("crc32(model)") == zlib.crc32(MODEL)
    assert max(map(len, replies)) == longest_reply
