import os
import signal

import pytest
from hypothesis import HealthCheck, settings

from tests.harness import targets, toolchain

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption(
        "--on",
        default="cpython,current,arm,arm-bundle,x86,x86-bundle,x86-bytecode,x86-board,x86-small",
        help=f"where to run tests/board, from: cpython, {', '.join(targets.TARGETS)}, device",
    )
    parser.addoption("--port", help="for `--on device`: the board, as `mpremote connect` names it")
    parser.addoption("--board", help="for `--on device`: the profile of the bundle to test")


@pytest.fixture(autouse=True, scope="session")
def _environment(tmp_path_factory):
    os.chdir(toolchain.ROOT)
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell's background job ignores Ctrl-C
    os.environ["SCRATCH"] = str(tmp_path_factory.mktemp("scratch"))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    """A missing interpreter skips the tests that need it, except in CI."""
    report = yield
    error = call.excinfo and call.excinfo.value
    if isinstance(error, toolchain.UnavailableError) and not error.required:
        report.outcome = "skipped"
        report.longrepr = (str(item.path), 0, str(error))
    return report


def pytest_terminal_summary(terminalreporter):
    skips = terminalreporter.stats.get("skipped", [])
    for reason in sorted({skip.longrepr[2] for skip in skips if "NOT AVAILABLE" in skip.longrepr[2]}):
        terminalreporter.write_line(f"!! TESTS DID NOT RUN. {reason}", red=True, bold=True)
