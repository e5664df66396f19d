"""What a search for causes gives."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Cause:
    kind: str
    text: str
    values: Mapping[str, object] = field(default_factory=dict)  # further keys of the JSON


@dataclass(frozen=True)
class Diagnosis:
    causes: list[Cause] = field(default_factory=list)  # likeliest first
    runs: int = 0  # how many runs they were proved on
    varied_enough: bool = True  # whether the values could prove any
    together: bool = False  # the causes are not alternatives: it takes all of them
    reproduced: bool = False  # they were proved by making the mistake, and not by undoing it
    origin: str | None = None  # the name that is at fault, if that is not the step that differs: an input

    @property
    def proof(self) -> str:
        """What was shown, as a sentence that lacks its end."""
        if self.reproduced:
            return "With that mistake, the model gives the board's values"
        if self.origin:
            return "The input holds those very bytes"
        return "Undoing that makes the two agree"

    @property
    def sentence(self) -> str | None:
        texts = [cause.text for cause in self.causes]
        if self.together:
            return "; and ".join(texts)
        if self.reproduced:  # each gives the same values, so none is likelier
            return "; or ".join(texts)
        return next(iter(texts), None)
