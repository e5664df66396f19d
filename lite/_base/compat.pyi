from array import array
from typing import Generic as Generic
from typing import TypeVar

from typing_extensions import TypeAlias

MICROPYTHON: bool
T = TypeVar("T")
ptr8: TypeAlias = bytearray
ptr32: TypeAlias = array[int]

def const(value: T) -> T: ...
