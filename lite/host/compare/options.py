"""What the user may set about a comparison."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

KEEP, RESET = "keep", "reset"  # what a board does with a model's state between runs


@dataclass(frozen=True)
class Settings:
    """The terms of the tolerance that the user set for one name. None stands for the default."""

    atol: float | None = None
    rtol: float | None = None
    steps: float | None = None

    @property
    def fixed(self) -> bool:
        """Whether the user has said how far a value may be off, so that lite adds no rule of its own."""
        return self.atol is not None or self.steps is not None


@dataclass(frozen=True)
class Options:
    """A tolerance's key is a captured name, or None for all other names."""

    atol: Mapping[str | None, float] = field(default_factory=dict)
    rtol: Mapping[str | None, float] = field(default_factory=dict)
    steps: Mapping[str | None, float] = field(default_factory=dict)
    state: str | None = None  # KEEP or RESET, if the user has said which
    run: int | None = None  # compare only this one
    strict: bool = False  # require every name that the reference has

    @property
    def keeps_state(self) -> bool:
        return self.state != RESET

    def settings(self, name: str) -> Settings:
        return Settings(
            atol=self.atol.get(name, self.atol.get(None)),
            rtol=self.rtol.get(name, self.rtol.get(None)),
            steps=self.steps.get(name, self.steps.get(None)),
        )

    def names(self) -> list[str]:
        """The names that have a tolerance of their own."""
        return [name for name in {**self.atol, **self.rtol, **self.steps} if name is not None]
