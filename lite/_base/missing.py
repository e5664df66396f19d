"""The default of a value that was not passed. Parameters with defaults, unlike `*args`, need no heap."""

MISSING = object()
