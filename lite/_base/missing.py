"""The default of a value that was not passed. Spelled-out defaults, unlike `*args`, need no heap."""

MISSING = object()
