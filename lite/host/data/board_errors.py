"""Find the signs in a board's other output that it did not capture all that it was meant to."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence

from lite.host.wire.frames import Frame, Text, after_terminal_time
from lite.host.wire.record_text import Record
from lite.host.wire.records import RecordReader

_TRACEBACK = "Traceback (most recent call last):"
_PLACE = re.compile(r'\bFile "(.*)", line (\d+)')
# What a Tracer logs when a callback raises, as `capture` does on what it cannot take.
_SKIPPED = re.compile(r"\[trace\]\[WARNING\](?:\[[^][]*\])? (.*?): ([A-Z]\w*\(.*)")


def text_lines(others: Iterable[Text | Frame]) -> list[Text]:
    """The lines of text, with those of the log records that came in frames."""
    reader = RecordReader()
    lines: list[Text] = []
    records: list[tuple[int, Record]] = []
    for item in others:
        if isinstance(item, Text):
            text = item.text.replace("\xa0", " ")  # as a web page or a chat gives it back
            lines.append(Text(item.line, text[after_terminal_time(text) :]))
        else:  # a record has its text only once its format has come
            records += [(item.line, event) for event in reader.feed(item) if isinstance(event, Record)]
    lines += [Text(line, text) for line, record in records for text in record.text.splitlines()]
    return sorted(lines, key=lambda text: text.line)


def _exception(lines: Iterable[Text]) -> str:
    """What the lines after a traceback's first say was raised, and where."""
    place = ""
    source_may_follow = False  # CPython quotes it, indented
    for _, text in lines:
        if found := _PLACE.search(text):
            place, source_may_follow = f" ({found[1]}, line {found[2]})", True
        elif text.strip() and not (source_may_follow and text.startswith("    ")):
            return f"the board raised {text.strip()}{place}"
    return f"the board raised an exception{place}, and the capture ends before its name"


def board_errors(lines: Sequence[Text]) -> Iterator[Text]:
    """A sentence for each traceback and each step that a tracer skipped, with the line where it stands."""
    for index, (line, text) in enumerate(lines):
        if _TRACEBACK in text:
            yield Text(line, _exception(lines[later] for later in range(index + 1, len(lines))))
        elif found := _SKIPPED.search(text):
            yield Text(line, f"the tracer skipped {found[1]}: {found[2]}")
