import pytest
from support import no_heap

from lite.string import String

NOT_NUMBERS = ["", " ", "-", "+-1", "- 1", "1 2", "1,5", "1_0", ".", "-.", "1..", "e5", "1e", "1e+", "0x10"]
NOT_NUMBERS += ["1\0", "12°", "１", "9" * 40 + "x", "1e1000", "1e" + "9" * 40, "1e1.5", "--inf", "infinite"]


def parsed(text, method, option):
    """What `method` gives with the heap locked, from a String with digits in its spare capacity."""
    string = String(64, "7").assign(text)
    with no_heap:
        return method(string, option, "no")


def test_to_int():
    for text, base, expected in (
        ("0", 10, 0),
        (" +42\r\n", 10, 42),
        ("\t-007", 10, -7),
        ("0" * 40 + "1073741823", 10, (1 << 30) - 1),
        ("-1073741824", 10, -1 << 30),
        ("fF", 16, 255),
        ("-0X1f", 16, -31),
        ("0b1", 16, 0xB1),
        ("0b101", 2, 5),
        ("0o17", 8, 15),
        ("Zz", 36, 1295),
    ):
        assert parsed(text, String.to_int, base) == expected, text
    for text, base in (("0x", 16), ("g", 16), ("2", 2), ("@", 36), ("[", 36), (":", 36), ("1.0", 10)):
        assert parsed(text, String.to_int, base) == "no", text


def test_to_fixed():
    for text, places, expected in (
        ("21.53", 1, 215),
        (" -21.5\n", 3, -21500),
        ("7", 2, 700),
        (".5", 1, 5),
        ("5.", 0, 5),
        ("0.25", 1, 2),
        ("-0.35", 1, -4),
        ("0.25" + "0" * 40 + "1", 1, 3),
        ("9." + "9" * 40, 2, 1000),
        ("-0.04", 1, 0),
        ("1250", -2, 12),
        ("+2.153E+01", 2, 2153),
        ("6e-3", 2, 1),
        ("6e-4", 2, 0),
        ("0e999", 20, 0),
        ("1073741.823", 3, (1 << 30) - 1),
    ):
        assert parsed(text, String.to_fixed, places) == expected, text


def test_large_results_are_exact():
    assert String("867530012345678901").to_int() == 867530012345678901
    assert String("-4807.038247").to_fixed(12) == -4807038247000000


def test_to_float():
    texts = " 1.5\r\n", "-.25", "+2E2", "3", "-Inf", "infinity", "NaN"
    assert repr([String(text).to_float() for text in texts]) == "[1.5, -0.25, 200.0, 3.0, -inf, inf, nan]"


@pytest.mark.parametrize("text", NOT_NUMBERS)
def test_what_is_not_a_number_gives_the_default(text):
    assert parsed(text, String.to_int, 10) == parsed(text, String.to_fixed, 2) == "no"
    string = String(text)
    assert string.to_float("no") == "no"
    assert string.to_int() is string.to_fixed(1) is string.to_float() is None
