"""Print the microseconds of a call: bare, with its tracer off, timed by a Profile, and with its heap too.

A second line gives the size of the heap, on which the last depends.
"""

import gc

from timing import best_times

from lite.trace import Profile, Tracer

CALLS = 50


def add(a, b):
    return a + b


def calls(function):
    def work():
        for i in range(CALLS):
            function(i, 1)

    return work


tracers = Tracer(enabled=False), Tracer(after=Profile(), heap=False), Tracer(after=Profile())
functions = [add] + [tracer.wrap(add, "add") for tracer in tracers]
print(*(time / CALLS for time in best_times([calls(function) for function in functions], 3)))
print(gc.mem_alloc() + gc.mem_free())
