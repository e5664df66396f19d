"""`lite decode` on the plain text that a Logger writes."""

import io
import json
import sys

import pytest

from lite.log import TRACE, Logger
from tests.host.decode.test_command import FRAMES, SAVED

LOG = b"""\
1.250 [app][INFO] step 7
[net.wifi][WARNING][2] weak [a][ERROR] signal
a plain print
[lite][WARNING] 3 records dropped
1073741.823 [app][ERROR] lost sync
[v1.2][45][1] odd level
"""
LINES = LOG.decode().splitlines()


def objects(output):
    return [json.loads(line) for line in output.out.splitlines()]


def test_with_no_options_it_passes_through_in_silence(decode):
    assert decode(LOG) == (LOG.decode(), "")


@pytest.mark.parametrize(
    "options, wanted",
    [("--level error", [2, 3, 4, 5]), ("--name net", [1, 2, 3]), ("--name app --level 21", [2, 3, 4])],
)
def test_filters(decode, options, wanted):
    assert decode(LOG, *options.split()).out.splitlines() == [LINES[index] for index in wanted]


@pytest.mark.parametrize(
    "name, wanted",
    [
        ("motor[0]", ["motor[0]", "motor[0].pid"]),
        ("motor[*]", ["motor[0]", "motor[0].pid", "motor[1]"]),
        ("motor0", ["motor0"]),
        ("motor?", ["motor?"]),
        ("motor.", []),
    ],
)
def test_only_a_star_is_a_wildcard_in_a_name(decode, name, wanted):
    names = ["motor0", "motor[0]", "motor[0].pid", "motor[1]", "motor?"]
    log = "".join(f"[{logger}][INFO] x\n" for logger in names).encode()
    assert [record["name"] for record in objects(decode(log, "--name", name, "--json"))] == wanted


def test_json_has_the_keys_of_a_frame_s_record(decode):
    first, second, plain, *_, framed = objects(decode(LOG + FRAMES[0], "--json"))
    assert first == {
        "type": "record",
        "number": None,
        "time": 1.25,
        "name": "app",
        "level": "INFO",
        "levelno": 20,
        "rank": None,
        "message": "step 7",
        "format": "step 7",
        "values": [],
    }
    assert list(first) == list(framed) and plain == {"type": "text", "text": "a plain print"}
    assert (second["time"], second["rank"], second["message"]) == (None, 2, "weak [a][ERROR] signal")


@pytest.mark.parametrize("name", ["app", "", "motor[0]", "a b", "né", "12:34:56", "7"])
@pytest.mark.parametrize("timestamp", [False, True])
def test_what_a_logger_writes_is_read_back(decode, name, timestamp):
    stream = io.BytesIO()
    log = Logger(name, level=TRACE, sink=stream, timestamp=timestamp)
    sent = [(0, None, ""), (20, 3, " x[0][1] °"), (40, None, "[1] ]["), (10, "left", "1.000 [b][INFO] c")]
    for level, rank, message in sent:
        log.log(level, message, rank=rank)
    found = objects(decode(stream.getvalue(), "--json"))
    assert [(each["levelno"], each["rank"], each["message"]) for each in found] == sent
    assert {(each["name"], each["time"] is not None) for each in found} == {(name, timestamp)}


@pytest.mark.parametrize("line", ["[0][1] = 7", "[a][B] c", "got [a][INFO] x", "[a][INFO]x", "[[1, 2][3]]"])
def test_other_text_is_never_hidden(decode, line):
    assert decode(line.encode(), "--level", "99").out == line + "\n"


@pytest.mark.parametrize("form", sorted(set(SAVED) - {"lost newlines"}))
def test_logs_as_people_save_them(decode, form):
    def found(data):
        return [each for each in objects(decode(data, "--json")) if each["type"] == "record"]

    assert found(SAVED[form](LOG)) == found(LOG)


@pytest.mark.parametrize("before", [">>> ", "  ", "\ufeff"])
def test_a_record_after_a_prompt_an_indent_or_a_joined_file_s_mark(decode, before):
    assert decode(f"x\n{before}1.000 [a][INFO] y\n".encode(), "--level", "error").out == "x\n"


def test_no_break_spaces_are_spaces_unless_only_the_message_has_them(decode):
    assert decode(LOG.replace(b" ", "\xa0".encode()), "--name", "net").out.splitlines()[::2] == LINES[1:4:2]
    assert objects(decode("[a][INFO] 5\xa0V\n".encode(), "--json"))[0]["message"] == "5\xa0V"


def test_colours_and_control_characters(decode, monkeypatch):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("NO_COLOR", "")
    assert decode(b"[a][ERROR] \x07\xff\n").out == "\x1b[31m[a][ERROR] \\x07\\xff\x1b[0m\n"
