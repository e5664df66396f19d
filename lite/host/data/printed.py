"""Find the numbers that a board printed among its other output, as in `output = [0.12 0.88]`."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from decimal import Decimal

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


@dataclass
class Printed:
    """The numbers of one name in one run."""

    run: int  # a new one starts when a name comes again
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


def printed_in(lines: Iterable[tuple[int, str]], rename: Callable[[str], str | None] = str) -> list[Printed]:
    """The numbers in `lines`, each of which is its number and its text.

    `rename` gives the name to keep a printed one under, or None for one to ignore, such as `heap: 1234`.
    """
    entries = [entry for entry in list(_entries(lines, rename)) if entry.words]
    words: dict[str, list[str]] = {}
    for entry in entries:
        words.setdefault(entry.name, []).extend(entry.words)
    numbers = {name: _numbers(words[name]) for name in words}

    found = []
    taken = dict.fromkeys(words, 0)
    run, names_in_run = 0, set[str]()
    for entry in entries:
        if entry.name in names_in_run:
            run, names_in_run = run + 1, set()
        names_in_run.add(entry.name)
        part = slice(taken[entry.name], taken[entry.name] + len(entry.words))
        taken[entry.name] = part.stop
        values, precision = numbers[entry.name]
        damage = entry.damage or ("its bracket is never closed" if entry.open_brackets > 0 else None)
        found.append(Printed(run, entry.name, values[part], precision[part], entry.line, damage))
    return found
