"""The `lite decode` command: its inputs, its options, and the captures of version 1."""

import codecs
import json
import os
import pty
import select
import signal
import subprocess
import sys
import tty
from pathlib import Path
from zipfile import ZipFile

import numpy as np
import pytest

from lite.host._base.encoding import as_utf8
from lite.host.cli import main
from lite.host.wire.frames import Scanner
from tests.host.decode.conftest import COMMAND
from tests.host.test_frame import encode

# Written by 32-bit MicroPython. Every later release must decode them so: never make them again.
CASES = Path(__file__).parents[2] / "cases/frames"
CAPTURE = (CASES / "v1.capture.txt").read_bytes()
EXPECTED = (CASES / "v1.decoded.txt").read_text("utf-8")
FRAMES = [line for line in CAPTURE.splitlines(keepends=True) if line.startswith(b"~")]
RECORDS = [line for line in EXPECTED.splitlines() if "][" in line]


def records(output):
    return [line for line in output.splitlines() if "][" in line]


def test_version_1(decode, tmp_path):
    out, err = decode(CAPTURE, "--npz", str(tmp_path / "out.npz"))
    assert out == EXPECTED and err.endswith("out.npz: 4\n") and err.count("\n") == 1
    with np.load(tmp_path / "out.npz") as saved:
        assert {key: (str(value.dtype), value.tolist()) for key, value in saved.items()} == {
            "run0/input": ("float32", [i / 4 for i in range(130)]),
            "run0/fc%2Fout": ("int8", [[-128, 0], [1, 127]]),
            "run0/fc%2Fout@scale": ("float64", [0.5, 0.25]),
            "run0/fc%2Fout@zero_point": ("float64", [-1, 2]),
            "run0/fc%2Fout@axis": ("int64", 1),
            "run1/input": ("int8", [1, -1, 7]),
            "run1/input@dtype": ("<U4", "int4"),
            "run2/numbered": ("uint8", 200),
            "run2/numbered@scale": ("float64", 0.125),
            "run2/numbered@zero_point": ("float64", 128),
        }


def test_version_1_from_a_board_with_single_floats(decode):
    out, err = decode((CASES / "v1.float32.txt").read_bytes())
    assert (out, err) == ("[app][INFO] 0.1 0.100000001 -3.4028235e+38\n", "")


def each_line(change):
    return lambda data: b"".join(change(line) + b"\n" for line in data.splitlines())


def stamped(stamp):
    return each_line(lambda line: stamp + line)


def recoded(bom, encoding):
    return lambda data: bom + data.decode().replace("\n", "\r\n").encode(encoding)


SAVED = {
    "CRLF": each_line(lambda line: line + b"\r"),
    "CRCRLF": each_line(lambda line: line + b"\r\r"),
    "CR": lambda data: data.replace(b"\n", b"\r"),
    "no last newline": bytes.rstrip,
    "BOM": recoded(codecs.BOM_UTF8, "utf-8"),
    "UTF-16": recoded(codecs.BOM_UTF16_LE, "utf-16-le"),
    "UTF-16 big-endian": recoded(codecs.BOM_UTF16_BE, "utf-16-be"),
    "UTF-16 without a BOM": recoded(b"", "utf-16-le"),
    "colours": each_line(lambda line: b"\x1b[0;32m" + line[:9] + b"\x1b[1m" + line[9:] + b"\x1b[0m\x1b[K"),
    "window title": stamped(b"\x1b]0;tio\x07"),
    "bracketed time": stamped(b"[12:34:56.789] "),
    "bracketed date": stamped(b"[2025-01-31 12:34:56] "),
    "bracketed weekday": stamped(b"[Fri Jan 31 12:34:56.789 2025] "),
    "bracketed seconds": stamped(b"[0.000001 0.000001] "),
    "arrow": stamped(b"12:34:56.789 -> "),
    "coloured time": stamped(b"\x1b[2m12:34:56.789\x1b[0m > "),
    "ts": stamped(b"Jan  3 12:34:56 "),
    "ISO 8601": stamped(b"2025-01-31T12:34:56.789+01:00 "),
    "epoch": stamped(b"1738326896.789012 "),
    "lost newlines": lambda data: data.replace(b"\n", b""),
}


@pytest.mark.parametrize("form", SAVED)
def test_captures_as_people_save_them(decode, form):
    frames = b"".join(FRAMES)
    saved = SAVED[form](frames)
    assert decode(saved) == decode(frames)

    def scan(chunks):
        scanner = Scanner()
        return [item for chunk in as_utf8(chunks) for item in scanner.feed(chunk)] + list(scanner.finish())

    assert scan(saved[i : i + 1] for i in range(len(saved))) == scan([saved])


@pytest.mark.parametrize("noise", [b"\xff\xfe\x00\x8c\x1b", b"\xfe\xff", bytes(range(256)) + b"\r\n", b"~1"])
def test_boot_noise(decode, noise):
    out, err = decode(noise + b"".join(FRAMES))
    assert records(out) == RECORDS and not err and "\x1b" not in out


@pytest.mark.parametrize("start", [1, 2, 30, -8, -2])
def test_a_start_in_mid_frame(decode, start):
    out, err = decode(FRAMES[0][start:] + b"".join(FRAMES[1:]))
    assert out.splitlines() == decode(b"".join(FRAMES)).out.splitlines()[1:]
    assert "line 1: the capture starts inside a frame" in err


def test_frames_after_a_prompt_or_an_unfinished_print(decode):
    out, err = decode(b">>> " + FRAMES[0] + b"loading ~10%..." + FRAMES[1][:-1] + b"done\n")
    assert out.splitlines()[:3] == [">>> ", RECORDS[0], "loading ~10%..."] and not err
    assert out.endswith("\ndone\n")


def test_text_after_a_frame_that_a_reset_cut_short(decode):
    out, err = decode(FRAMES[0][:30] + b"*** Brownout\n" + FRAMES[0])
    assert (out, err) == (f"*** Brownout\n{RECORDS[0]}\n", "lite decode: line 1: a damaged frame\n")


def test_other_lines_pass_through_as_text(decode):
    lines = [
        "first",
        "",
        "12:34:56 lunch",
        "~1 ms, x^",
        "~1000000000000",
        "notes~",
        "    ^^^^",
        "2^",
        "né\tb",
    ]
    out, err = decode("\n".join(lines).encode() + b"\n\x07\xff\xc2\x9b\x1bc")
    assert out.splitlines() == [*lines, r"\x07\xff\x9b\x1bc"]
    assert err == "lite decode: the input holds no log record and no whole frame\n"


def test_a_later_version_is_named(decode):
    assert "a frame of version 2 needs a newer lite" in decode(encode(b"\xd8 anything")).err


@pytest.mark.parametrize(
    "options, wanted",
    [
        ("--level warning", ["[WARNING]", "[ERROR]", "[45]"]),
        ("--level 41", ["[45]", "dropped"]),
        ("--name net", ["[net]", "[net.wifi]", "dropped"]),
        ("--name *.wifi --name network", ["[net.wifi]", "[network]", "dropped"]),
    ],
)
def test_filters(decode, options, wanted):
    out, _ = decode(CAPTURE, *options.split())
    assert records(out) == [line for line in RECORDS if any(each in line for each in wanted)]
    assert "a plain print\n" in out


def test_the_front_s_critical_has_its_name():
    script = (
        "from lite.log import logging, ring; logging.basicConfig(stream=(r := ring.Ring(bytearray(256))))"
    )
    script += "; logging.error('a'); logging.critical('b'); r.export()"
    frames = subprocess.check_output([sys.executable, "-c", script])
    assert subprocess.check_output([*COMMAND, "--level", "critical"], input=frames) == b"[root][CRITICAL] b\n"


def test_json(decode):
    objects = [json.loads(line) for line in decode(CAPTURE + FRAMES[0][:30], "--json").out.splitlines()]
    assert {each["type"] for each in objects} == {"record", "text", "tensor", "damaged"}
    found = [each for each in objects if each["type"] == "record"]
    assert all(line.endswith("] " + each["message"]) for each, line in zip(found, RECORDS))
    assert found[1] == {
        "type": "record",
        "number": 1,
        "time": 1.25,
        "name": "app",
        "level": "ERROR",
        "levelno": 40,
        "rank": 1,
        "message": "loss 0.333, nan",
        "format": "loss %.3f, %s",
        "values": [1 / 3, "nan"],
    }


def test_tensors_are_shown(decode):
    assert "run 1, input: int4[3]\n[ 1 -1  7]\n" in decode(CAPTURE).out


@pytest.mark.parametrize(
    "arguments, cause",
    [
        ("missing.txt", "missing.txt: No such file"),
        ("--port missing", "cannot open the port missing: No such file"),
        ("capture --npz capture", "would overwrite capture, which is an input"),
        ("/dev/null --npz capture", "would overwrite capture, which is not an .npz"),
        ("capture --npz .", "--npz needs the name of a file, and . is a folder or a device"),
        ("capture --port x", "a file on the board is written :capture"),
        (":", "name the board's file after the colon"),
        (":capture --follow", "--follow cannot watch a file on the board"),
        ("capture --npz missing/out.npz", "missing/out.npz: No such file"),
    ],
)
def test_bad_input(tmp_path, monkeypatch, capsys, arguments, cause):
    monkeypatch.chdir(tmp_path)
    Path("capture").write_bytes(CAPTURE)
    assert main(["decode", *arguments.split()]) == 2
    assert cause in capsys.readouterr().err and Path("capture").read_bytes() == CAPTURE


@pytest.mark.parametrize("member", ["xl/workbook.xml", "samples.npy", "run0/notes.txt"])
def test_npz_spares_other_zip_files(tmp_path, capsys, member):
    path = tmp_path / "results"
    with ZipFile(path, "w") as archive:
        archive.writestr("run0/x.npy", b"")
        archive.writestr(member, b"precious")
    before = path.read_bytes()
    assert main(["decode", str(CASES / "v1.capture.txt"), "--npz", str(path)]) == 2
    assert "which is not an .npz from lite decode" in capsys.readouterr().err and path.read_bytes() == before


def test_npz_replaces_its_own_earlier_output(decode, tmp_path):
    (tmp_path / "out.npz").touch()
    for capture, count in (CAPTURE, 10), (FRAMES[0], 0), (CAPTURE, 10):
        decode(capture, "--npz", str(tmp_path / "out.npz"))
        with ZipFile(tmp_path / "out.npz") as archive:
            assert len(archive.namelist()) == count


@pytest.mark.parametrize("no_color, start", [("", "\x1b[32m"), ("1", "")])
def test_colours_on_a_terminal(decode, monkeypatch, no_color, start):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("NO_COLOR", no_color)
    assert decode(FRAMES[0]).out == start + RECORDS[0] + "\x1b[0m" * bool(start) + "\n"


def next_line(pipe):
    assert select.select([pipe], [], [], 60)[0], "no output"
    return pipe.readline().decode().rstrip("\n")


def test_stdin_is_followed_live(start):
    process = start()
    process.stdin.write(FRAMES[0])
    assert next_line(process.stdout) == RECORDS[0]
    assert process.communicate() == (b"", b"") and process.returncode == 0


def test_a_file_is_followed_as_it_grows_and_saved_when_stopped(start, tmp_path):
    with open(tmp_path / "capture", "wb", buffering=0) as file:
        file.write(FRAMES[0])
        process = start(file.name, "--follow", "--npz", tmp_path / "out.npz")
        assert next_line(process.stdout) == RECORDS[0]
        file.write(b"".join(FRAMES[1:]) + b"end\n")
    while next_line(process.stdout) != "end":
        pass
    process.send_signal(signal.SIGTERM)
    assert process.wait() == 130 and np.load(tmp_path / "out.npz")["run2/numbered"] == 200


@pytest.mark.parametrize("follow", [False, True])
def test_a_port(start, tmp_path, follow):
    port = tmp_path / "port"

    def plug_in():
        board, host = pty.openpty()
        tty.setraw(host)
        port.unlink(missing_ok=True)
        port.symlink_to(os.ttyname(host))
        return board, host

    ends = plug_in()
    process = start("--port", port, *["--follow"] * follow)
    for again in [True, False] if follow else [False]:
        assert "reading" in next_line(process.stderr)
        for part in FRAMES[0][:10], FRAMES[0][10:-1], b"\r\n":
            os.write(ends[0], part)
        assert next_line(process.stdout) == RECORDS[0]
        port.unlink()  # first, so that the command can never open a pty that is no longer ours
        for end in ends:
            os.close(end)
        assert "has gone" in next_line(process.stderr)
        if again:
            ends = plug_in()
    assert follow or process.wait() == 0
