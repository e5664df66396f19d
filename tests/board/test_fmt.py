from array import array

import pytest
from support import SINGLE_FLOATS, no_heap

from lite.fmt import format_into
from lite.string import String

INF = float("inf")


def text(fmt, *values):
    buffer = bytearray(400)
    return str(buffer[: format_into(buffer, fmt, *values)], "utf-8")


CASES = [
    ("%d|%i|%u", (0, -7, 1234567), "0|-7|1234567"),
    ("%5d|%-5d|%05d|%+d|% d|%.4d", (42, 42, -42, 42, 42, -42), "   42|42   |-0042|+42| 42|-0042"),
    ("%x|%X|%#x|%#o|%#010b|%x", (255, 255, 255, 8, 5, -255), "ff|FF|0xff|0o10|0b00000101|-ff"),
    ("%d|%d|%d", (-(2**63), 2**64 - 1, -(2**30)), "-9223372036854775808|18446744073709551615|-1073741824"),
    ("%d|%d|%x|%o|%b|%d", (-1, -10, -256, -8, -2, -(10**18)), "-1|-10|-100|-10|-10|-1" + "0" * 18),
    ("%x|%b", (2**64 - 1, 2**63), "f" * 16 + "|1" + "0" * 63),
    ("%ld|%llu|%hhx|%zu|%Lf", (1, 2, 10, 4, 0.5), "1|2|a|4|0.500000"),
    ("%*d|%*d|%.*f", (4, 1, -4, 2, 1, 0.25), "   1|2   |0.2"),
    ("%.*f|%.*s", (-1, 0.5, -1, "abc"), "0.500000|abc"),
    ("%.0f|%.0f|%.2f|%#.0f|%08.3f", (2.5, 3.5, 0.125, 1.0, -1.5), "2|4|0.12|1.|-001.500"),
    (
        "%e|%.1E|%g|%g|%G|%#g",
        (1024.0, 0.5, 1e5, 1e6, 2.0**-20, 1.5),
        "1.024000e+03|5.0E-01|100000|1e+06|9.53674E-07|1.50000",
    ),
    ("%f|%F|%+g|%f|%.1f|%s", (INF, -INF, INF, INF - INF, -0.0, -0.0), "inf|-INF|+inf|nan|-0.0|-0.0"),
    ("%.0f|%.3e", (2.0**100, 2.0**-149), "1267650600228229401496703205376|1.401e-45"),
    ("%.190f|%#.180G", (0.5, 2.0**-20), "0.5" + "0" * 189 + "|9.5367431640625" + "0" * 166 + "E-07"),
    ("%d|%d|%.1f|%d", (2.75, -0.5, 3, True), "2|0|3.0|1"),
    ("%s|%s|%s|%r|%s|%s", (None, True, 0.1, 1e16, 2**40, 3.0), "None|True|0.1|1e+16|1099511627776|3.0"),
    ("%s|%s|%s|%s", (b"ab", bytearray(b"cd"), memoryview(b"ef"), String("é")), "ab|cd|ef|é"),
    ("%4s|%-4s|%.2s|%.3s|%s", ("é", "é", "éàü", 12345, ""), "   é|é   |éà|123|"),
    ("%r|%r|%r|%r|%r", ("a\n", "it's", b"\xc3\xa9", String("é"), ""), "'a\\n'|\"it's\"|b'\\xc3\\xa9'|'é'|''"),
    ("%r", ("\x85",), "'\\xc2\\x85'"),
    ("%c|%c|%c|%c|%3c", (65, 0xE9, 0x20AC, 0x1F600, "é"), "A|é|€|\U0001f600|  é"),
    ("%c%c%c%c%c%c", (0x7F, 0x80, 0x7FF, 0x800, 0xFFFF, 0x10FFFF), "\x7f\x80\u07ff\u0800\uffff\U0010ffff"),
    ("é 100%% \n\0", (), "é 100% \n\0"),
    ("%c|%c|%c", (True, b"a", String("é")), "\x01|a|é"),
    (b"%d", (1,), "1"),
    (String("%d"), (1,), "1"),
    ("x" * 200 + "%s", ("y" * 150,), "x" * 200 + "y" * 150),
]


@pytest.mark.parametrize("fmt, values, expected", CASES, ids=range(len(CASES)))
def test_text_with_no_heap(fmt, values, expected):
    buffer = bytearray(400)
    count = len(values)
    a, b, c, d, e, f = (values + (0,) * 6)[:6]
    with no_heap:
        if count < 2:
            end = format_into(buffer, fmt, a) if count else format_into(buffer, fmt)
        elif count < 4:
            end = format_into(buffer, fmt, a, b) if count == 2 else format_into(buffer, fmt, a, b, c)
        elif count < 6:
            end = (
                format_into(buffer, fmt, a, b, c, d)
                if count == 4
                else format_into(buffer, fmt, a, b, c, d, e)
            )
        else:
            end = format_into(buffer, fmt, a, b, c, d, e, f)
    assert str(buffer[:end], "utf-8") == expected


@pytest.mark.skipif(SINGLE_FLOATS, reason="floats are single")
def test_the_ends_of_the_doubles():
    tiny = 2.0**-1000 * 2.0**-74
    assert text("%s %.3e %s", tiny, tiny, 0.1 + 0.2) == "5e-324 4.941e-324 0.30000000000000004"
    assert text("%.0f", 2.0**1023) == str(2**1023)


def test_more_values_and_other_objects():
    assert text("%d" * 9, *range(9)) == "012345678"
    assert text("%s %r %6s %d %#x", [1, "a"], (2,), {}, 10**30, -(2**70)) == (
        "[1, 'a'] (2,)     {} 1" + "0" * 30 + " -0x400000000000000000"
    )


def test_an_exception_of_any_length_needs_no_heap():
    buffer = bytearray(120)
    error = ValueError("long " * 20)
    with no_heap:
        end = format_into(buffer, "<%s>", error)
    assert buffer[:end] == b"<" + b"long " * 20 + b">"


def test_a_call_with_many_values_leaves_the_next_one_off_the_heap():
    buffer = bytearray(40)
    assert text("%d" * 30, *[1] * 30) == "1" * 30
    with no_heap:
        end = format_into(buffer, "%d%d%d%d%d%d", 1, 2, 3, 4, 5, 6)
    assert buffer[:end] == b"123456"


def test_a_value_may_use_the_formatter_itself():
    class Nested:
        def __init__(self, depth):
            self.depth = depth

        def __str__(self):
            return text("(%.1f %s)", 0.5, Nested(self.depth - 1)) if self.depth else "."

    assert text("%s %d", Nested(2), 7) == "(0.5 (0.5 .)) 7"


@pytest.mark.parametrize(
    "room, expected", [(9, "aé€123"), (8, "aé..."), (5, "a..."), (3, "..."), (2, ".."), (0, "")]
)
def test_text_that_does_not_fit_is_marked_and_stays_whole(room, expected):
    buffer = bytearray(b"#" * 14)
    with no_heap:
        end = format_into(buffer, "a%s%d", "é€", 123, start=2, end=2 + room)
    assert str(buffer[2:end], "utf-8") == expected
    assert buffer[:2] + buffer[2 + room :] == b"#" * (14 - room)


def test_without_the_mark_the_result_is_the_whole_length():
    buffer = bytearray(4)
    assert format_into(memoryview(buffer), "%8.2f|%r", 1.5, "a\n", mark=False) == 14
    assert buffer == b"    "


@pytest.mark.parametrize(
    "fmt, values, error, cause",
    [
        ("%y", (1,), ValueError, "bad conversion"),
        ("50%", (), ValueError, "bad conversion"),
        ("%10000d", (1,), ValueError, "bad conversion"),
        ("%*d", (2**40, 1), ValueError, "bad conversion"),
        ("%*d", (-(2**40), 1), ValueError, "bad conversion"),
        ("%*d", ("a", 1), ValueError, "bad conversion"),
        ("%.*d", ("a", 1), ValueError, "bad conversion"),
        ("%D", (1,), ValueError, "bad conversion"),
        ("%l{", (1,), ValueError, "bad conversion"),
        ("%5-d", (1,), ValueError, "bad conversion"),
        ("%d %d", (1,), TypeError, "missing value"),
        ("%d", (1, 2), TypeError, "extra value"),
        ("%d", ("12",), TypeError, "wrong type"),
        ("%f", (None,), TypeError, "wrong type"),
        ("%x", (1.5,), TypeError, "wrong type"),
        ("%c", (-1,), TypeError, "wrong type"),
        ("%c", ("aa",), TypeError, "wrong type"),
        ("%c", ("",), TypeError, "wrong type"),
        ("%c", (b"ab",), TypeError, "wrong type"),
        ("%c", (b"a\x80",), TypeError, "wrong type"),
        ("%c", (65.0,), TypeError, "wrong type"),
        ("%d", ([],), TypeError, ""),  # in the firmware's own words
        ("%f", ([],), TypeError, ""),  # in the firmware's own words
    ],
)
def test_a_bad_call_names_its_cause(fmt, values, error, cause):
    with pytest.raises(error) as raised:
        text(fmt, *values)
    assert cause in str(raised.value)
    assert text("%d", 1) == "1"


@pytest.mark.parametrize("typecode", ["b", "h", "H", "i", "f"])
def test_a_wide_or_signed_buffer_is_refused_by_name(typecode):
    buffer = array(typecode, [1] * 8)
    for each in buffer, memoryview(buffer):
        with pytest.raises(TypeError, match="buffer must hold unsigned bytes"):
            format_into(each, "é")
    assert list(buffer) == [1] * 8


def test_a_string_or_a_float_bound_is_refused_by_name():
    with pytest.raises(TypeError, match="unlike this String"):
        format_into(String("room"), "x")
    with pytest.raises(TypeError, match="end must be an int"):
        format_into(bytearray(4), "x", end=2.0)
    with pytest.raises(TypeError, match="start must be an int"):
        format_into(bytearray(4), "x", start=1.0)


def test_an_array_of_unsigned_bytes_is_a_buffer():
    buffer = array("B", [0] * 4)
    with no_heap:
        end = format_into(buffer, "é%d", 1)
    assert bytes(buffer)[:end] == "é1".encode()


def test_a_conversion_or_a_character_may_lie_anywhere_in_a_long_format():
    for size in range(40, 160):
        start = "x" * size
        assert text(start + "%+08.2f€%%|%r", 1.5, start + "€'") == start + '+0001.50€%|"' + start + "€'\""


def test_a_bad_buffer_is_refused():
    for buffer in b"read only", "text", [0] * 8, None:
        with pytest.raises(TypeError, match="buffer must"):
            format_into(buffer, "x")
    with pytest.raises(IndexError, match="start"):
        format_into(bytearray(4), "x", start=5)
    with pytest.raises(IndexError, match="start"):
        format_into(bytearray(4), "x", start=-1)


@pytest.mark.parametrize("precision", [-(2**31) - 3, -(2**63) - 3])
def test_a_hugely_negative_precision_is_none(precision):
    line = bytearray(32)
    assert line[: format_into(line, "%.*d|%.*f", precision, 1, precision, 0.5)] == b"1|0.500000"
