"""Read the examples out of a page of the manual, and run them.

The `python` and `console` blocks of a page run in order, in one namespace and one folder, which starts as
a copy of examples/digits. A `python` block must print the `text` block directly after it, if there is one.
In a `console` block, the lines after each `$ command` are its output. A line `...` stands for any lines.
`<!-- not run -->` on the line before a block leaves it out. So does `<!-- run on a board -->`, which marks
the blocks that tests/host/validate/test_pages.py runs.
"""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

from tests.harness.toolchain import ROOT

_BLOCK = re.compile(
    r"^(?:<!-- (not run|run on a board) -->\s*?\n)?( *)```(\w*)\n(.*?)^\2```$", re.MULTILINE | re.DOTALL
)
_COMMAND = re.compile(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", re.MULTILINE)

# Anything else could install software or look for a device.
_PROGRAMS = "lite python cat head tail ls wc grep echo printf".split()

_SEPARATOR = "\0next example\0"
_DRIVER = f"""
import json, subprocess, sys
namespace = {{"__name__": "__main__"}}
for place, language, code, _ in json.load(sys.stdin):
    if language == "python":
        exec(compile(code, place, "exec"), namespace)
    else:
        subprocess.run(code, shell=True)
    print(end={_SEPARATOR!r})
"""


class Block(NamedTuple):
    line: int
    language: str
    text: str
    mark: "str | None"
    adjoins: bool  # whether only blank lines part it from the block before


class Example(NamedTuple):
    place: str
    language: str
    code: str
    output: "str | None"


def blocks(page):
    """The fenced blocks of the Markdown file `page`."""
    text, end = page.read_text("utf-8"), 0
    for found in _BLOCK.finditer(text):
        mark, indent, language, body = found.groups()
        line = text.count("\n", 0, found.start(3)) + 1
        body = re.sub(f"(?m)^{indent}", "", body)
        yield Block(line, language, body, mark, not text[end : found.start()].strip())
        end = found.end()


def examples(page, mark=None):
    """The examples in the blocks that have this mark."""
    found = list(blocks(page))
    for block, following in zip(found, [*found[1:], None]):
        place = f"{page.name}:{block.line}"
        if block.mark == mark and block.language == "python":
            shown = following and following.adjoins and following.language == "text"
            yield Example(place, "python", block.text, following.text if shown else None)
        elif block.mark == mark and block.language == "console":
            assert block.text.startswith("$ "), f"{place}: a console block starts with `$ command`"
            for command, output in _COMMAND.findall(block.text):
                assert command.split()[0] in _PROGRAMS, f"{place}: put `{command}` in an `sh` block"
                yield Example(place, "console", command, output)


def matches(expected, actual):
    """Whether the output `actual` is as shown. Editors strip the ends of lines, so those do not count."""
    wanted, got = (
        [line.rstrip() + "\n" for line in text.rstrip().splitlines()] for text in (expected, actual)
    )
    pattern = "".join(r"(?:.*\n)*?" if line.strip() == "..." else re.escape(line) for line in wanted)
    return bool(re.fullmatch(pattern, "".join(got)))


def check(page, folder):
    """Run the examples of `page` in the new `folder`. Return a description of each that went wrong."""
    found = list(examples(page))
    shutil.copytree(ROOT / "examples/digits", folder)
    environment = {key: value for key, value in os.environ.items() if not key.startswith("LITE_")}
    environment["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{environment['PATH']}"
    done = subprocess.run(
        [sys.executable, "-c", _DRIVER],
        input=json.dumps(found).encode(),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        cwd=folder,
        env={**environment, "PYTHONUNBUFFERED": "1", "PYTHONUTF8": "1"},
        timeout=300,
    )
    *outputs, rest = done.stdout.decode(errors="replace").split(_SEPARATOR)
    faults = [
        f"{example.place} shows:\n{example.output}but prints:\n{output}"
        for example, output in zip(found, outputs)
        if example.output is not None and not matches(example.output, output)
    ]
    if len(outputs) < len(found):
        faults.append(f"{found[len(outputs)].place} fails:\n{rest}")
    return faults
