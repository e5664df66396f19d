"""How often `lite diff` is wrong, on random small networks that are right or have one planted fault."""

import collections
import tempfile
from pathlib import Path

from tests.harness.report import table
from tests.host.diff.sweep import FORMS, MISJUDGED, Case

SEEDS = range(20_000, 20_300)
OUTCOMES = ("right", "named", "found", "too small", *MISJUDGED)


def main():
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        for every in True, False:
            for form in FORMS:
                cases = (Case(form, seed, every) for seed in SEEDS)
                counts = collections.Counter(case.outcome(case.diff(Path(folder))) for case in cases)
                rows.append(
                    [form, "every step" if every else "a third", *(counts[each] for each in OUTCOMES)]
                )
    table([f"{len(SEEDS)} networks", "captured", *OUTCOMES], rows)
