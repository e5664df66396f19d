"""Run every test in this folder on MicroPython too, and report it there as `test@target`.

Only files that set `ON_SMALL_LOG = True` run on the targets that have nothing but the small logger.
"""

import functools
import json
import tempfile

import pytest

from tests.harness import device, targets


@functools.cache
def _run_file(config, path, target, names):
    """Run tests in one interpreter. Return {(test, case number): (outcome, detail)}, and its output."""
    if target == "device":
        done = device.under_test(config).run_tests(path, names)
    else:
        with tempfile.TemporaryDirectory() as scratch:
            runner = targets.HARNESS / "micro/runner.py"
            done = targets.run(
                target, runner, path.parent, path.stem, *names, env={"SCRATCH": scratch}, check=False
            )
    lines = (done.stdout + done.stderr).decode(errors="replace").split("\n")
    results = [json.loads(line[3:]) for line in lines if line.startswith("@@ ")]
    output = "\n".join(line for line in lines if line and not line.startswith("@@ "))
    return {tuple(row[:2]): row[2:] for row in results}, f"exit status {done.returncode}\n{output[-3000:]}"


class MicroPythonTest(pytest.Item):
    def __init__(self, *, test, number, last, target, **keywords):
        super().__init__(**keywords)
        self.test, self.number, self.last, self.target = test, number, last, target

    def runtest(self):
        results, output = _run_file(self.config, self.path, self.target, tuple(self.parent.selected))
        if (self.test, self.number) not in results:
            pytest.fail(f"no result: {output}", pytrace=False)
        outcome, detail = results[self.test, self.number]
        if outcome == "skipped":
            pytest.skip(detail)
        if outcome == "failed":
            pytest.fail(detail, pytrace=False)
        if self.last and (self.test, self.number + 1) in results:
            pytest.fail("MicroPython has more cases of this test than CPython", pytrace=False)

    def repr_failure(self, excinfo):
        return str(excinfo.value)  # the frames of this process say nothing about MicroPython's

    def reportinfo(self):
        return self.path, 0, self.name


@pytest.hookimpl(wrapper=True)
def pytest_pycollect_makeitem(collector, name, obj):
    cases = yield
    if not isinstance(cases, list):
        return cases
    places = collector.config.getoption("--on").split(",")
    if not getattr(collector.module, "ON_SMALL_LOG", False):
        places = [place for place in places if not place.endswith("-small")]
    return cases * ("cpython" in places) + [
        MicroPythonTest.from_parent(
            collector,
            name=f"{case.name}@{target}",
            test=name,
            number=n,
            last=case is cases[-1],
            target=target,
        )
        for target in places
        if target != "cpython"
        for n, case in enumerate(cases)
    ]


def pytest_collection_finish(session):
    """Note each file's selected tests, so that `-k` spares MicroPython the others."""
    for item in session.items:
        if isinstance(item, MicroPythonTest):
            vars(item.parent).setdefault("selected", {})[item.test] = None
