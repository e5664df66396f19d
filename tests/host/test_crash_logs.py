"""The recipes of docs/crash-logs.md, as printed there, on MicroPython's own littlefs and FAT."""

import re

import pytest

from lite.host.cli import main
from tests.harness import manual, targets
from tests.harness.toolchain import ROOT

FILE_RECIPE, MEMORY_RECIPE = (
    block.text for block in manual.blocks(ROOT / "docs/crash-logs.md") if block.language == "python"
)
each_recipe = pytest.mark.parametrize("recipe", [FILE_RECIPE, MEMORY_RECIPE], ids=["file", "backup memory"])

SCRIPT = """
from crash_board import Board, Reset, send
from ramdisk import MOUNT, Mounted
board, kind = Board({recipe!r}), {kind!r}
with Mounted(kind) as disk:
{story}
"""


@pytest.fixture
def fetch(tmp_path, capsys):
    def fetch(recipe, story, kind="littlefs"):
        """Play `story` on the board, and give what `lite decode` makes of each file that it sends."""
        script = SCRIPT.format(recipe=recipe, kind=kind, story=story)
        console = targets.run("x86-board", "-c", script).stdout.decode()
        logs = []
        for digits in re.findall(r"^file: (\w*)", console, re.MULTILINE):
            (tmp_path / "crash.bin").write_bytes(bytes.fromhex(digits))
            assert main(["decode", str(tmp_path / "crash.bin")]) == 0
            out, err = capsys.readouterr()
            assert not err
            logs.append(out)
        return logs

    return fetch


def crashes(log):
    """The names of the crashes that are there whole, from their first record to their last."""
    whole = r"\] (\w+) step 0\n.*\] \1 step 1\n.*\] Traceback.*\n(?:.* File .*\n)+.*\] ValueError: \1\n"
    return re.findall(whole, log)


@each_recipe
def test_a_crash_outlasts_healthy_runs_resets_and_power_cycles(fetch, recipe):
    story = """
    board.crash("first")
    send(MOUNT + "/crash.bin")
    for _ in range(2):
        board.boot("healthy", 100, Reset(board.HARD_RESET))
        board.run_well()
    send(MOUNT + "/crash.bin")
    board.crash("second")
    send(MOUNT + "/crash.bin")
    """
    at_once, later, after_another = fetch(recipe, story)
    assert crashes(at_once) == ["first"] and later == at_once
    assert after_another.startswith(at_once) and crashes(after_another) == ["first", "second"]


@each_recipe
def test_a_boot_loop_drops_a_crash_only_for_room(fetch, recipe):
    story = """
    for run in range(12):
        board.crash("run%d" % run)
        send(MOUNT + "/crash.bin")
    """
    for run, log in enumerate(fetch(recipe, story)):
        kept = crashes(log)
        assert kept == [f"run{n}" for n in range(run + 1)][-len(kept) :]
        assert len(kept) >= min(run + 1, 4) and "dropped" not in log
    assert run == 11 and "run0" not in log


@each_recipe
@pytest.mark.parametrize("kind", ["littlefs", "fat"])
def test_a_power_cut_in_a_save_keeps_the_earlier_crash(fetch, recipe, kind):
    story = """
    board.crash("old")
    board.power_cycle()
    for folder in board.cut_power(kind, disk, "cut"):
        board.run_well(1, folder)
        send(folder + "/crash.bin")
        board.crash("next", folder)
        send(folder + "/crash.bin")
    """
    found = [crashes(log) for log in fetch(recipe, story, kind)]
    after_cut, after_next = found[::2], found[1::2]
    switch = after_cut.index(["old", "cut"])
    assert switch > 3 and after_cut == [["old"]] * switch + [["old", "cut"]] * (len(after_cut) - switch)
    assert after_next == [[*kept, "next"] for kept in after_cut]


@each_recipe
def test_the_ctrl_c_that_fetches_a_crash_does_not_replace_it(fetch, recipe):
    story = """
    board.crash("first")
    board.boot("healthy", 100, KeyboardInterrupt())
    board.run_well()
    send(MOUNT + "/crash.bin")
    """
    assert [crashes(log) for log in fetch(recipe, story)] == [["first"]]


def test_backup_memory_keeps_what_came_before_a_watchdog_or_a_hard_fault(fetch):
    story = """
    board.boot("hung", 100, Reset(board.WDT_RESET))
    board.boot("faulted", 100, Reset(board.HARD_RESET))
    board.run_well()
    send(MOUNT + "/crash.bin")
    send(MOUNT + "/reset.bin")
    """
    hung, faulted = fetch(MEMORY_RECIPE, story)
    assert hung.endswith("] hung step 99\n") and hung.count("\n") > 30
    assert faulted.endswith("] faulted step 99\n") and faulted.count("\n") > 30
