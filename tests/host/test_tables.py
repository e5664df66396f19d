"""The host's table aligner."""

from lite.host._base.tables import align, shorten


def test_columns_take_their_sides_and_lines_end_with_no_space():
    rows = [["name", "bytes", "note"], ["a", 12, ""], ["longer", 3, "x"]]
    assert align(rows, "<><") == ["name    bytes  note", "a          12", "longer      3  x"]
    assert align(rows[1:], "<>>", " | ") == ["a      | 12 |", "longer |  3 | x"]
    assert align([], "<") == []


def test_cells_are_text_and_line_up_as_a_terminal_shows_them():
    rows = [["\x1b\t", 1], ["温度", 2], ["e\u0301", 3]]
    assert align(rows, "<>") == ["\\x1b\\x09  1", "温度      2", "e\u0301         3"]


def test_a_long_name_loses_its_middle():
    assert shorten("model/dense/BiasAdd", 19) == "model/dense/BiasAdd"
    assert shorten("model/dense/BiasAdd", 12) == "mode...asAdd"
