"""Defaults. `lite bundle` puts the values of a board profile in their place."""

LEVEL = 10 if __debug__ else 20  # DEBUG, or INFO in an optimised build
LINE_SIZE = 128  # bytes in a log line
CHUNK_SIZE = 512  # bytes in the buffer of a printer or reader

NATIVE = False  # whether the kernels are machine code

# For tests alone: a board's conditions, on an interpreter that has double floats and threads.
SINGLE_FLOATS = False
NO_THREADS = False  # and so no operating system
