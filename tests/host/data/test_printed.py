"""Numbers that a board printed, among its other output."""

import numpy as np
import pytest

from lite.host.data.printed import Wanted, printed_in


def read(text):
    wanted = Wanted(lambda name: name if "put" in name else None, lambda name: name == "input")
    return printed_in(enumerate(text.splitlines(), 1), wanted)


@pytest.mark.parametrize(
    "text",
    [
        "output: 0.25, -1.5, 3.0",
        "output = [0.25 -1.5 3.]",
        "output={2.5e-1f, -1.5f, +3.0f};",
        "output:\t0.25\t-1.5\t3\t",
        "I (312) model: output: 0.25,-1.5,3.0, took: 12 ms",
        "[net][INFO] output: [[0.25, -1.5, 3.0]] (12 ms)",
        "output: array('f', [0.25, -1.5, 3.0])",
        "output: array([0.25, -1.5, 3.0], dtype=float32)",
        "output: (0.25, -1.5, 3.0)",
        "output = [0.25\n -1.5\n 3.0]\n42",
        "output: 0.25, -1.5,\n3.0\n42",
        "output:\n0.25 -1.5\n3.0\ndone\n42",
        "output[0] = 0.25\nheap: 12\noutput[1] = -1.5\noutput[2] = 3.0",
        "output: 1.0*2^-2 -1.5*2^0 1.5*2^1",
        "output: ready\noutput: 0.25 -1.5 3\n42",
    ],
)
def test_ways_to_print(text):
    (found,) = read(f"rst:0x1 (POWERON_RESET)\nfree heap: 1234\n{text}\nbye")
    assert (found.name, found.values.tolist(), found.damage) == ("output", [0.25, -1.5, 3], None)


def test_a_run_starts_when_a_wanted_name_comes_again():
    found = read("input: 1, 2\nheap: 1\nheap: 2\noutput: 3\ninput: 4 5, output:1 = nan")
    assert [(item.run, item.name, item.line) for item in found] == [
        (0, "input", 1),
        (0, "output", 4),
        (1, "input", 5),
        (1, "output:1", 5),
    ]
    assert found[2].values.tolist() == [4, 5] and found[2].values.dtype == np.int64
    assert np.isnan(found[3].values).all()


def test_a_lost_line_never_pairs_an_output_with_the_next_input():
    found = read("output: 1\ninput: 2\noutput: 2\noutput: 3\ninput: 4\noutput: 4")
    assert [(item.run, *item.values) for item in found] == [(0, 1), (1, 2), (1, 2), (2, 3), (3, 4), (3, 4)]
    with pytest.raises(ValueError, match="which belong together is not clear"):
        read("output: 1\ninput: 2\noutput: 2\ninput: 3")


@pytest.mark.parametrize(
    "numbers, precision",
    [
        ("0.12 10.50 0.00", [0.005, 0.005, 0.005]),
        ("1.25e-3 1.25e+2", [5e-6, 0.5]),
        ("0.123456 1 0 123.456", [5e-7, 5e-6, 5e-7, 5e-4]),  # %g
        ("0.5 0.25 inf", [0.005, 0.005, 0]),  # round(x, 2)
        ("1.50*2^-2", [0.00125]),
        ("12 -128", [0, 0]),
    ],
)
def test_a_value_is_held_to_its_digits(numbers, precision):
    assert read(f"output: {numbers}")[0].precision == pytest.approx(precision)


@pytest.mark.parametrize(
    "text, words",
    [
        ("output: [1.0, 2.0, ..., 9.0]", "print them all"),
        ("output: [1.0, 2.0\nI (5) wifi: up", "never closed"),
        ("output: 1, 2, 3I (5) wifi: up", "'3I' is not a number"),
        ("output: 1.00 ovf", "'ovf' is not a number"),
        ("output: 1 2 3\noutput: 1 2", "it has 2 numbers, where other runs have 3"),
        ("output[0] = 1\noutput[2] = 3", "without the one before"),
    ],
)
def test_damage_is_named(text, words):
    assert words in read(text)[-1].damage
