"""Find the numbers that a board printed among its other output, as in `output = [0.12 0.88]`."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from typing import NamedTuple

import numpy as np

from lite.host.data.archives import Array

# TFLite Micro's own printf writes a float as 1.5*2^-3.
_NUMBER = r"[-+]?(?:(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d{1,3})?(?:\*2\^-?\d{1,3})?|nan|inf)"
_NUMBERS = re.compile(_NUMBER, re.IGNORECASE)
_VALUES = re.compile(rf"(?:[\s,;\[\]{{}}]|{_NUMBER}f?(?![\w.+*-]))*", re.IGNORECASE)
_NAME = re.compile(
    r"""(?<![\w./]) (?P<name> [^\W\d][\w./]* (?: :\d+ (?=\s*[:=]) )? )  # a second output is `op3:1`
        \s* (?: \[ (?P<index>\d{1,9}) \] \s* )? [:=] \s*
        (?: array\( (?:'\w',)? | \( )?  # as Python prints an array or a tuple
    """,
    re.VERBOSE,
)
_LONGEST_INTEGER = 18  # digits that always fit an int64


class Wanted(NamedTuple):
    """Which of the printed names matter."""

    rename: Callable[[str], str | None] = str  # the name to keep one under; None for such as `heap: 1234`
    is_input: Callable[[str], bool] = lambda name: False


ALL_NAMES = Wanted()


@dataclass
class Printed:
    """The numbers of one name in one run."""

    run: int
    name: str
    values: Array  # flat. int64 if this name never had a point or an exponent, else float64
    precision: Array  # how far each may be from the value that the board held
    line: int
    damage: str | None = None  # why the numbers are not whole


@dataclass
class _Entry:
    """A name and its numbers as text, which may go on over several lines."""

    name: str
    line: int
    words: list[str] = field(default_factory=list)
    open_brackets: int = 0
    may_go_on: bool = True  # on the next line
    is_block: bool = False  # its numbers start on the line below its name
    damage: str | None = None

    def take(self, text: str, start: int) -> int:
        """Add the numbers in `text` from `start` on, and return where they end."""
        found = _VALUES.match(text, start)
        assert found
        values, rest = found[0], text[found.end() :]
        self.words += _NUMBERS.findall(values)
        self.open_brackets += sum(map(values.count, "[{")) - sum(map(values.count, "]}"))
        self.is_block = self.is_block or not (self.words or rest or self.open_brackets)
        is_unfinished = self.is_block or self.open_brackets > 0 or values.rstrip().endswith(",")
        self.may_go_on = is_unfinished and not rest
        if rest.startswith("..."):
            self.damage = "`...` stands for some of its values: print them all"
        elif self.words and re.match(r"[-+.]?\d|ovf", rest):
            self.damage = f"{rest.split()[0][:20]!r} is not a number"
        return found.end()


def _entries(lines: Iterable[tuple[int, str]], rename: Callable[[str], str | None]) -> Iterator[_Entry]:
    """The wanted names, in order. Each is yielded at once, and later lines may add to it."""
    entry = None
    indexed: dict[str, _Entry] = {}
    for line, text in lines:
        if entry and entry.may_go_on and _VALUES.fullmatch(text):
            entry.take(text, 0)
            continue
        entry, at = None, 0
        while found := _NAME.search(text, at):
            at = found.end()
            if (name := rename(found["name"])) is None:
                continue
            entry, index = _Entry(name, line), found["index"]
            if index and int(index) and name in indexed and int(index) == len(indexed[name].words):
                entry = indexed[name]
            else:
                yield entry
                if index and int(index):
                    entry.damage = f"its value {index} came without the one before"
            if index:
                indexed[name] = entry
            at = entry.take(text, at)


def _value(word: str) -> float:
    mantissa, _, exponent = word.partition("*2^")
    return float(mantissa) * 2.0 ** int(exponent or 0)


def _precision(words: Sequence[str]) -> Array:
    """Half a unit in the last digit of each word, all of which were printed by one format.

    `%g` and `repr` drop trailing zeros, so a bare `1` beside `0.123456` is not 1 give or take a half. Each is
    held to the most decimals or the most significant digits of any, whichever asks less.
    """
    last, first, binary = np.zeros((3, len(words)))  # the powers of ten of two digits, and a power of two
    is_finite = np.zeros(len(words), bool)
    for at, word in enumerate(words):
        mantissa, _, exponent = word.partition("*2^")
        number = Decimal(mantissa)
        if number.is_finite():
            is_finite[at] = True
            last[at], binary[at] = number.as_tuple().exponent, int(exponent or 0)
            first[at] = number.adjusted() if number else -np.inf
    if not is_finite.any():
        return np.zeros(len(words))
    most_digits = max((first - last + 1)[is_finite].max(), 1)
    place = np.minimum(last, np.maximum(last[is_finite].min(), first + 1 - most_digits))
    return np.where(is_finite, 0.5 * 10.0**place * 2.0**binary, 0.0)


def _numbers(words: Sequence[str]) -> tuple[Array, Array]:
    """The values of all that was printed under one name, and their precision."""
    if all(word.lstrip("+-").isdigit() and len(word) <= _LONGEST_INTEGER for word in words):
        return np.array(list(map(int, words)), np.int64), np.zeros(len(words))
    with np.errstate(over="ignore"):
        return np.array(list(map(_value, words))), _precision(words)


def _run_numbers(names: Sequence[str], is_input: Callable[[str], bool]) -> list[int]:
    """A run ends when a name comes again, or an input after something else: so a lost line spoils one run."""
    numbers = []
    run, seen, has_results = 0, set[str](), False
    is_one_run = len(set(names)) == len(names)
    if not is_one_run and is_input(names[-1]) and not is_input(names[0]):
        raise ValueError(
            f"it starts with {names[0]} and ends with {names[-1]}, so which belong together is not clear: "
            "print the input first, and keep whole runs"
        )
    for name in names:
        if name in seen or (has_results and is_input(name) and not is_one_run):
            run, seen, has_results = run + 1, set(), False
        seen.add(name)
        has_results |= not is_input(name)
        numbers.append(run)
    return numbers


def _mark_short(entries: Sequence[_Entry]) -> None:
    """A line with fewer numbers than its name usually has was cut, as a log's last line often is."""
    counts = Counter(len(entry.words) for entry in entries)
    usual = max(counts, key=lambda count: (counts[count], count))
    for entry in entries:
        if entry.open_brackets > 0:
            entry.damage = entry.damage or "its bracket is never closed"
        elif len(entry.words) < usual and 2 * counts[usual] >= len(entries):
            entry.damage = entry.damage or f"it has {len(entry.words)} numbers, where other runs have {usual}"


def printed_in(lines: Iterable[tuple[int, str]], wanted: Wanted = ALL_NAMES) -> list[Printed]:
    """The numbers in `lines`, each of which is its number and its text."""
    entries = [entry for entry in list(_entries(lines, wanted.rename)) if entry.words]
    by_name: dict[str, list[_Entry]] = {}
    for entry in entries:
        by_name.setdefault(entry.name, []).append(entry)

    parts = {}  # for each name, the values and the precision of one entry after another
    for name, named in by_name.items():
        _mark_short(named)
        values, precision = _numbers([word for entry in named for word in entry.words])
        ends = np.cumsum([len(entry.words) for entry in named])
        parts[name] = zip(np.split(values, ends), np.split(precision, ends))

    runs = _run_numbers([entry.name for entry in entries], wanted.is_input)
    return [
        Printed(run, entry.name, *next(parts[entry.name]), entry.line, entry.damage)
        for run, entry in zip(runs, entries)
    ]
