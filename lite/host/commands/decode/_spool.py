"""A queue of any length in bounded memory."""

from __future__ import annotations

import pickle
import tempfile
from collections.abc import Iterator
from typing import Generic, TypeVar

_BYTES_IN_MEMORY = 1 << 22

_Item = TypeVar("_Item")


class Spool(Generic[_Item]):
    """Keeps items in order. Those that were added before a `spill` may wait in a temporary file."""

    def __init__(self) -> None:
        self._file = tempfile.SpooledTemporaryFile(_BYTES_IN_MEMORY)  # noqa: SIM115
        self._batches = 0  # in the file
        self._recent: list[_Item] = []

    def __bool__(self) -> bool:
        return bool(self._batches or self._recent)

    def append(self, item: _Item) -> None:
        self._recent.append(item)

    def spill(self) -> None:
        """Put the recent items away. What `drain` gives for them are copies, so do not change them later."""
        if self._recent:
            pickle.dump(self._recent, self._file, pickle.HIGHEST_PROTOCOL)
            self._batches += 1
            self._recent = []

    def drain(self) -> Iterator[_Item]:
        """Take all the items out, oldest first."""
        batches, self._batches = self._batches, 0
        recent, self._recent = self._recent, []
        if batches:
            self._file.seek(0)
            for _ in range(batches):
                yield from pickle.load(self._file)
            self._file.seek(0)
            self._file.truncate()
        yield from recent

    def close(self) -> None:
        self._file.close()
