import re

import pytest

from tests.harness import manual
from tests.harness.toolchain import ROOT

PAGES = [
    *sorted(ROOT.glob("*.md")),
    *sorted(ROOT.glob("docs/*.md")),
    *sorted(ROOT.glob("examples/*/README.md")),
]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))

SAMPLE = """
```python
import os, sys
count = 2
print("out")
print("error", file=sys.stderr)
print(os.path.exists("digits.onnx"), file=open("note", "w"))
```

```text
out
error
```
<!-- not run -->
```python
import machine
```
- In a list:
  ```python
  print(*range(count + 2), sep="\\n")
  ```
  ```text
  0
  ...
  3
  ```
```console
$ cat note
True
$ lite --version
...
```
"""


@each_page
def test_examples_print_what_is_shown(page, tmp_path):
    faults = manual.check(page, tmp_path / "page")
    if faults:
        pytest.fail("\n".join(faults), pytrace=False)


def without_blocks(page):
    return re.sub(r"(?s)```.*?```", "", page.read_text("utf-8"))


def anchors(page):
    """The names that GitHub gives to the headings of a page."""
    headings = re.findall(r"(?m)^#+ +(.*)", without_blocks(page))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def broken_links(page):
    prose = re.sub(r"`[^`]*`", "", without_blocks(page))
    for link in re.findall(r"\]\((?!\w+:)([^)\s]+)", prose):
        path, _, anchor = link.partition("#")
        target = page.parent / (path or page.name)
        if not target.exists() or (anchor and anchor not in anchors(target)):
            yield link


@each_page
def test_links_lead_somewhere(page):
    assert list(broken_links(page)) == []


def test_a_broken_link_is_noticed(tmp_path):
    (tmp_path / "other.md").write_text("## The `.npz`, whole\n```sh\n# comment\n```\n")
    good = ["#top", "other.md", "other.md#the-npz-whole", "https://example.com/#any"]
    bad = ["#bottom", "gone.md", "other.md#top", "other.md#comment"]
    page = tmp_path / "page.md"
    page.write_text("# Top\n" + " ".join(f"[`text`]({link})" for link in good + bad))
    assert list(broken_links(page)) == bad


def test_the_readme_leads_to_every_page():
    readme = (ROOT / "README.md").read_text("utf-8")
    assert [page.name for page in ROOT.glob("docs/*.md") if f"(docs/{page.name})" not in readme] == []


@pytest.mark.parametrize(
    "old, new, faults",
    [
        ("", "", []),
        ("out\nerror\n", "out\n", ["page.md:2 shows:"]),
        ("  3\n", "  2\n", ["page.md:19 shows:"]),
        ("\nTrue\n", "\nFalse\n", ["page.md:27 shows:"]),
        ("<!-- not run -->", "", ["page.md:15 fails:"]),
    ],
)
def test_a_wrong_page_is_noticed(tmp_path, old, new, faults):
    page = tmp_path / "page.md"
    page.write_text(SAMPLE.replace(old, new))
    assert [fault.split("\n")[0] for fault in manual.check(page, tmp_path / "run")] == faults
