"""The fixture `lite_board`. pytest loads this in every project, so the rest of lite loads on first use."""

from __future__ import annotations

import os
import sys
from collections.abc import Generator, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from lite.host.testing import Board

_CONFIG_FILES = "pytest.toml .pytest.toml pytest.ini .pytest.ini pyproject.toml tox.ini setup.cfg".split()


def pytest_addoption(parser: pytest.Parser) -> None:
    """Declare where the fixture runs."""
    option = parser.getgroup("lite", "the fixture lite_board").addoption
    option("--lite-port", metavar="PORT", help="the board's port, such as /dev/ttyACM0 or COM3")
    option("--lite-interpreter", metavar="PATH", help="a local MicroPython in place of a board")


def _misses_configuration(config: pytest.Config) -> bool:
    """Whether pytest has read another configuration file than the one nearest to the tests, or none."""
    tests = Path(os.path.abspath(config.args[0].partition("::")[0] if config.args else "."))
    folders = [tests, *tests.parents]
    nearest = next((path for path in folders if any((path / name).is_file() for name in _CONFIG_FILES)), None)
    used = config.inipath.parent if config.inipath else None
    return used != nearest and not config.getoption("inifilename")


def pytest_configure(config: pytest.Config) -> None:
    """Refuse two places at once, and a port that has led pytest astray."""
    if config.getoption("lite_port") and config.getoption("lite_interpreter"):
        raise pytest.UsageError("give --lite-port or --lite-interpreter, not both")
    # pytest seeks its configuration before it knows our options, so it takes their values for tests' paths.
    words = [*os.environ.get("PYTEST_ADDOPTS", "").split(), *config.invocation_params.args]
    for option in "--lite-port", "--lite-interpreter":
        value = config.getoption(option)
        if option in words and os.path.exists(value) and _misses_configuration(config):
            raise pytest.UsageError(
                f"write {option}={value}: after a space, pytest seeks your configuration file there"
            )


@pytest.fixture
def lite_board(pytestconfig: pytest.Config) -> Iterator[Board]:
    """A board or a local MicroPython, with `validate`, `run` and `allocated`."""
    port, interpreter = pytestconfig.getoption("lite_port"), pytestconfig.getoption("lite_interpreter")
    if port is None and interpreter is None:
        pytest.skip("it needs a board: give --lite-port=PORT or --lite-interpreter=PATH")
    if interpreter is not None:  # a test may have changed the working folder
        from_start = os.path.join(pytestconfig.invocation_params.dir, interpreter)
        interpreter = from_start if os.path.isfile(from_start) else interpreter

    from lite.host.testing import Board

    board = Board(port, interpreter)
    yield board
    board.close()


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(call: pytest.CallInfo[None]) -> Generator[None, Any, None]:
    """Show the report of each result that a failing test holds, be it only inside its assertion."""
    outcome = yield
    testing = sys.modules.get("lite.host.testing")
    if testing is None or call.excinfo is None:
        return
    held = (value for entry in call.excinfo.traceback for value in entry.frame.f_locals.values())
    reports = dict.fromkeys(str(value) for value in held if type(value) is testing.Result)
    failure = outcome.get_result().longrepr
    if hasattr(failure, "addsection"):
        for report in reports:
            failure.addsection("lite's report", report)
