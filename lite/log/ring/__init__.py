"""A sink that stores records in the caller's buffer and formats them later."""

from lite.log.ring._ring import Ring as Ring
