"""Run code on a MicroPython: ports, the link to a board, a local interpreter and the user's script."""
