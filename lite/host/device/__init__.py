"""Run code on a MicroPython: a board on a port, or an interpreter on this PC.

`session` is what both have in common. `link` builds a board on `ports`, `repl`, `watchdog`, `loader` and
`mount`. `script`, `folder` and `heap` work on either.
"""
