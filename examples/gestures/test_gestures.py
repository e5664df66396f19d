"""Run with `pytest --lite-port=PORT`, or with `pytest --lite-interpreter=micropython`."""

from pathlib import Path

import pytest


@pytest.fixture(autouse=True)
def in_this_folder(monkeypatch):
    monkeypatch.chdir(Path(__file__).parent)


def test_the_board_computes_what_was_trained(lite_board):
    result = lite_board.validate("train.py", "board.py", "gestures.csv")
    assert result.passed
    assert result.accuracy == {"board": 1, "reference": 1}


def test_a_fault_in_the_features_is_named(lite_board):
    result = lite_board.validate("train.py", "faulty.py", "gestures.csv")
    assert (result.verdict, result.first, result.kind) == ("failed", "deviation", "power")


def test_the_interrupt_handler_allocates_nothing(lite_board):
    assert lite_board.allocated("on_reading(12, -40, 1003)", setup="from board import on_reading") == 0
