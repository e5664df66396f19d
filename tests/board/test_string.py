import json
from array import array

import pytest
from support import MICROPYTHON, need, no_heap

from lite.string import String, to_string
from lite.vector import Vector

TEXT = "añ€\0\U0001f600"  # characters of one to four bytes, and a NUL
DATA = TEXT.encode()
FORMS = [TEXT, DATA, bytearray(DATA), memoryview(b"_" + DATA)[1:], String(TEXT)]


def state(text):
    return text.c_str(), text.capacity(), text.truncated


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_text(form):
    text = String(form)
    assert (text.c_str(), str(text), bytes(text), list(text)) == (DATA, TEXT, DATA, list(DATA))
    assert text.size() == text.length() == len(text) == 11
    assert text == form and not text != form and text.compare(form) == 0
    assert form in text and String("xy" + TEXT).find(form) == 2
    assert String("<") + form == "<" + TEXT


def test_none_is_no_text():
    assert String(None).append(None).empty() and String() == ""
    assert String() != None  # noqa: E711


def test_any_buffer_gives_its_bytes():
    shorts = array("h", [0x6261, 0x6463])
    assert String(shorts) == String(memoryview(shorts)) == "abcd"
    assert String(memoryview(array("b", [-61, -79]))) == "ñ"


def test_repeats():
    assert (String(3, "x"), String(0, "x"), String(2, "€"), String(9, "")) == ("xxx", "", "€€", "")
    assert String("a").append(3, "bc").append(1, b"d") == "abcbcbcd"


def test_adding_makes_a_new_string_in_order():
    text = same = String("q")
    assert ("L" + text, text + "R", text + text, b"L" + text) == ("Lq", "qR", "qq", "Lq")
    assert type("L" + text) is type(text + "R") is String and text == "q"
    text += "!"
    assert text is same and text == "q!"


def test_a_string_can_take_its_own_text():
    text = String("abc")
    text += text
    text.insert(1, text)
    assert text == "aabcabcbcabc"
    text = String("abc", limit=20)
    text.insert(1, text.data()[1:])
    assert text.append(2, text) == "abcbc" * 3
    assert String("ab").printf("%s", "x") == "abx"
    text = String("abc")
    assert text.printf("-%s-%s", text, text) == "abc-abc-abc"


def test_growth_is_amortised():
    text = String()
    capacities = set()
    for _ in range(100):
        capacities.add(text.append("x").capacity())
    assert capacities == {4, 8, 16, 32, 64, 128}


def test_it_is_a_vector_of_bytes():
    text = String("hello")
    text[0] = "J"
    text[-1] = 121
    text.push_back("!")
    text.insert(1, "é")
    text.erase(3, 2)
    text.resize(8, ".")
    text.pop_back()
    assert text == "Jély!."
    assert (text.at(0), text.front(), text.back()) == (74, 74, 46)
    text.data()[0] = 75
    assert text == "Kély!."


MISTAKES = [
    (IndexError, lambda s: s.at(3)),
    (IndexError, lambda s: s.insert(4, "x")),
    (OverflowError, lambda s: s.push_back(256)),
    (OverflowError, lambda s: s.__setitem__(0, -1)),
    (OverflowError, lambda s: s.push_back("é")),
    (TypeError, lambda s: s.push_back("ab")),
    (ValueError, lambda s: s.append(-1, "x")),
    (ValueError, lambda s: s.split("")),
    (TypeError, lambda s: s.write(5)),
    (OverflowError, lambda s: s.append(256)),
    (ValueError, lambda s: s.field(0, "")),
    (ValueError, lambda s: s.remove("x")),
    (ValueError, lambda s: s.to_int(37)),
    (ValueError, lambda s: s.to_int(0)),
    (TypeError, lambda s: s.to_fixed(1.0)),
    (ValueError, lambda s: s.to_fixed(1000)),
    (TypeError, lambda s: s.assign("x", 0, None)),
    (TypeError, lambda s: s.field(0, into=bytearray(9))),
    (TypeError, lambda s: s.append(2.5, "x")),
    (TypeError, lambda s: s.append(99, 1.5)),
    (TypeError, lambda s: s.write([1])),
    (TypeError, lambda s: s.write(Vector([1]))),
    (TypeError, lambda s: s < 5),
    (TypeError, hash),
    (TypeError, lambda s: s.printf("a long start %d", "x")),
    (ValueError, lambda s: s.printf("a long start %y", 1)),
    (MemoryError, lambda s: s.append(10**9, "xy")),
]


@pytest.mark.parametrize("error, mistake", MISTAKES)
def test_a_mistake_changes_nothing(error, mistake):
    text = String("abc")
    with pytest.raises(error):
        mistake(text)
    assert state(text) == (b"abc", 4, False)
    assert text.write("de") == 2 and text == "abcde"


def test_a_wrong_type_is_named():
    text = String("abc")
    for method in (String, text.append, text.write, text.find, text.endswith, text.assign, text.split):
        with pytest.raises(TypeError, match="got float"):
            method(1.5)
    with pytest.raises(TypeError, match="got int"):
        String(5)
    with pytest.raises(TypeError, match="got str"):
        text.find("a", "1")


def test_an_element_serves_as_a_character():
    text = String("a,é")
    first, comma, lead = text[0], text[1], text[2]
    assert (String(3, first), String().append(lead), text + first) == ("aaa", b"\xc3", "a,éa")
    assert first in text and 0 not in text and text.find(lead) == 2 and text.startswith(first)
    assert text.split(comma) == ["a", "é"] and text.field(1, comma) == "é"
    text.insert(0, comma)
    text += comma
    assert text == ",a,é,"


def test_the_methods_of_list_work_on_text():
    text = String("aaab, b")
    assert (text.count("aa"), text.count("b"), text.index(", "), text.pop()) == (1, 2, 4, ord("b"))
    text.remove(", ")
    text[1:3] = "xyz"
    assert text == "axyzb" and type(text[1:]) is type(text.copy()) is String and text[::-2] == "bya"
    text.sort(reverse=True)
    del text[::2]
    assert text == "yb"


def test_the_spare_capacity_is_never_matched():
    text = String("OK\r\n")
    text.resize(2)
    assert not (text.startswith("OK\r") or text.endswith("\n") or "\r" in text or text == "OK\r")
    assert text.compare("OK\0") == -1 and text.field(1, "\r") == "" and text in String("OK!")


def test_fields_count_the_empty_ones():
    sentence = "$GPGGA,123519,,,,,0,00,,,M,,M,,*66"
    text, parts = String(sentence), sentence.split(",")
    assert len(parts) == 15 and text.split(keep_empty=True) == parts
    assert [text.field(index) for index in range(-16, 16)] == [""] + parts + parts + [""]
    assert text.field(1, into=text) is text and text == "123519"


def test_assign_is_all_or_nothing_and_may_take_its_own_text():
    text = String(limit=4)
    text.write("too long")
    for grow in (lambda: text.assign("abcde"), lambda: String("a,bcdef").field(1, into=text)):
        with pytest.raises(MemoryError, match="past the limit"):
            grow()
        assert state(text) == (b"too ", 4, True)
    assert text.assign("a longer text", -4) is text and state(text) == (b"text", 4, False)
    assert text.assign(text, 1, 2) == "ex" and text.assign("abc", 9) == ""


def test_trim():
    assert String(" \t\r\n\v\fa b\0\r\n").trim() == "a b\0" and String(" \n").trim() == ""
    assert String(b"\x1c\x85\xa0").trim() == b"\x1c\x85\xa0"


@pytest.mark.parametrize("kind", [str, str.encode, lambda text: bytearray(text.encode()), String])
def test_parsing_allocates_nothing(kind):
    reply, tag, sep, end = (kind(each) for each in ("> +CSQ: 21.55°,,-7\r\n", "+CSQ: ", "°,", "-7"))
    line, part = String(limit=32), String(limit=8)
    with no_heap:
        line.assign(reply, 1).trim()
        right = line.startswith(tag) and line.endswith(end) and not line.startswith(tag, 1)
        right = right and sep in line and line.find(end, 2) == 15 and line.count(sep) == line.count(45) == 1
        right = right and line != tag and line.compare(tag) == 1 and line < reply
        right = right and line.field(-1, into=part) == end and part.to_int() == -7
        value = line.assign(line, 6).field(0, sep, part).to_fixed(1)
    assert right and value == 216


def test_order_is_by_unsigned_bytes_and_length():
    texts = ["", "\0", "a", "a\0", "a\0b", "ab", "z", "é"]
    for i, a in enumerate(texts):
        for j, b in enumerate(texts):
            text = String(a)
            assert text.compare(b) == (i > j) - (i < j)
            assert (text < b, text <= b, text > b, text >= b) == (i < j, i <= j, i > j, i >= j)
            assert (text == b) == (b == text) == (i == j)
    assert sorted(map(String, reversed(texts))) == texts
    assert String("5") != 5


def test_substr_and_find_see_only_the_text():
    text = String("hello world")
    text.resize(8)
    parts = text.substr(), text.substr(6), text.substr(1, 3), text.substr(6, 99), text.substr(-2, 1)
    assert parts == ("hello wo", "wo", "ell", "wo", "w")
    assert text.substr(8) == text.substr(99) == text.substr(0, 0) == ""
    assert [text.find("o"), text.find("o", 5), text.find("o", -1), text.find("wor")] == [4, 7, 7, -1]
    assert text.find("o", 99) == -1 and "r" not in text and "" in text


def test_empty_text_is_found_up_to_the_end_and_no_further():
    assert [String("ab").find("", start) for start in (-9, -1, 0, 2, 3, 1 << 70)] == [0, 1, 0, 2, -1, -1]
    assert String().find(None, 1) == -1 and String(limit=0) == "" and "" in String(limit=0)


def test_split_drops_empty_parts_and_trims_none():
    assert String(",a, b,,é ,").split() == Vector(["a", " b", "é "])
    assert String("a::b").split("::") == [String("a"), String("b")]
    assert String(",,").split().empty() and String().split().empty()


def test_repr_shows_any_bytes_safely():
    assert repr(String(b"a\n\xff")) == "String(b'a\\n\\xff')"


def test_it_is_a_stream():
    text = String()
    print("é", 1, 2.5, [None], file=text)
    json.dump([1], text)
    text.flush()
    assert text == "é 1 2.5 [None]\n[1]"


@pytest.mark.parametrize("form", FORMS)
def test_write_cuts_between_characters(form):
    for limit, kept in enumerate([0, 1, 1, 3, 3, 3, 6, 7, 7, 7, 7, 11, 11]):
        text = String(limit=limit)
        assert text.write(form) == kept
        assert state(text) == (DATA[:kept], limit, kept < 11)
        text.clear()
        assert state(text) == (b"", limit, False)


def test_everything_else_is_all_or_nothing_at_the_limit():
    text = String("ab", limit=4)
    for grow in (lambda: text.append("cde"), lambda: text.append(2, "é"), lambda: text.insert(0, "€")):
        with pytest.raises(MemoryError, match="past the limit"):
            grow()
        assert state(text) == (b"ab", 4, False)
    with pytest.raises(MemoryError):
        String("abcde", limit=4)
    assert text.append("é").append(0, "x") == "abé" and not text.try_push("x")


def test_printf_grows():
    assert String("t=").printf("%d %5.2f %s", 3, 1.5, "é" * 40) == "t=3  1.50 " + "é" * 40
    assert String().printf("%d" * 9, 1, 2, 3, 4, 5, 6, 7, 8, 9) == "123456789"


def test_printf_marks_a_cut():
    assert state(String("ab", limit=8).printf("%d", 123456)) == (b"ab123456", 8, False)
    assert state(String("ab", limit=8).printf("%d", 1234567)) == (b"ab123...", 8, True)
    assert state(String("ab", limit=8).printf("%s", "éééé")) == ("abé...".encode(), 8, True)
    for limit in range(3, 7):  # With no room for the mark, what was there is still whole.
        text = String("€", limit=limit).printf("%s", "ñññ")
        assert str(text).startswith("€") and text.truncated


def test_to_string():
    texts = [to_string(value) for value in (0, -7, 1 << 40, True, 1.5, -0.125)]
    assert texts == ["0", "-7", "1099511627776", "1", "1.500000", "-0.125000"]
    with pytest.raises(TypeError):
        to_string("5")


@pytest.mark.parametrize("form", FORMS)
def test_changes_within_capacity_allocate_nothing(form):
    String().printf("")
    text = String(limit=64)
    with no_heap:
        text.append("gone")
        text.clear()
        text.append(2, "é")
        text += form
        text.insert(2, form)
        text.erase(0, 2)
        text.write(form)
        text.resize(len(text) + 2, 45)
        text.push_back(33)
        text[-2] = "+"
        print(7, file=text)
        text.printf("%s|%d|%.1f|%x|%s|%c", "é", -5, 2.5, 255, True, 65)
        text.write("€€€")
    assert text == TEXT + "é" + TEXT + TEXT + "-+!7\né|-5|2.5|ff|True|A€" and text.truncated


def test_a_cut_printf_allocates_nothing():
    text = String(limit=8).printf("")
    with no_heap:
        text.printf("never seen %d", 1)
    assert state(text) == (b"never...", 8, True)


@pytest.mark.skipif(not MICROPYTHON, reason="needs a heap that can be locked")
def test_running_out_of_memory_changes_nothing():
    text = String("abc").printf("")
    for grow in (
        lambda: text.append("de"),
        lambda: text.append(2, "d"),
        lambda: text.write("de"),
        lambda: text.insert(0, text),
        lambda: text.printf("%d", 12),
    ):
        with pytest.raises(MemoryError), no_heap:
            grow()
        assert state(text) == (b"abc", 4, False)


class Interrupts:
    """Rewrites a String at every jump in the bytecode, and counts the times that it came out right."""

    def __init__(self, schedule):
        self.schedule = schedule
        self.callback = self.run  # a bound method allocates
        self.expected = bytearray("éé45 0.5!".encode())
        self.text = String(self.expected).printf("")
        self.view = self.text.data()
        self.calls = self.right = 0

    def run(self, _):
        self.calls += 1
        self.text.clear()
        self.text.append(2, "é").printf("%d %.1f", 45, 0.5).write("!")
        self.right += len(self.text) == len(self.expected) and self.expected == self.view
        if self.callback:
            self.schedule(self.callback, None)


def test_an_interrupt_may_change_another_string_at_any_point():
    schedule = need("micropython", "schedule").schedule
    text = String(limit=40)
    interrupts = Interrupts(schedule)
    with no_heap:
        interrupts.run(None)
        text.append("añb").append(2, "€").printf("%s=%d %.2f", "x", 123, 2.5).insert(1, "ü")
        interrupts.callback = None
    assert text == "aüñb€€x=123 2.50"
    assert interrupts.right == interrupts.calls > 20


def test_a_subclass_of_str_is_text():
    class Label(str):
        pass

    assert String(Label("éé")).append(2, Label("€")).c_str() == "éé€€".encode()
