"""Tables for the benchmarks and the size report."""

from lite.host._base.tables import align


def table(header, rows):
    """Print an aligned Markdown table: the first column to the left, the others to the right."""
    others = len(header) - 1
    cells = [header, ["---", *["--:"] * others], *rows]
    for line in align([["", *row, ""] for row in cells], "<<" + ">" * others + "<", gap=" | "):
        print(line.strip())
    print(flush=True)
