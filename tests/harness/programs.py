"""Random programs that always end, and a way to see what compiled programs do on MicroPython.

`python -m tests.harness.programs FIRST COUNT [INTERPRETER]` compares those with the seeds from FIRST on,
plain and optimized. Without COUNT, it prints the program.
"""

import random
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

import mpy_cross

from lite.host.bundle._optimizer import optimize
from tests.harness import toolchain

# Imports each program and prints what it gave to `t`. The helpers are builtins, which need no import.
_RUNNER = """
import builtins, sys

def t(value):
    trace.append(value)
    return value

def more():
    global fuel
    fuel -= 1
    return fuel > 0 and fuel % 4

class Guard:
    def __init__(self, swallows):
        self.swallows = swallows
    def __enter__(self):
        return t(70)
    def __exit__(self, kind, error, traceback):
        t(kind)
        return self.swallows

class Box:
    pass

builtins.t, builtins.more, builtins.Guard, builtins.Box = t, more, Guard, Box
sys.path.insert(0, sys.argv[1])
for name in sys.argv[2:]:
    trace, fuel = [], 60
    try:
        __import__(name)
    except Exception as error:
        t(type(error))
    print(trace)
"""


def compiled(source, *options):
    """What mpy-cross makes of `source`."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "p.py").write_text(source, encoding="utf-8")
        subprocess.run([mpy_cross.mpy_cross, "-O3", *options, "p.py"], cwd=folder, check=True)
        return Path(folder, "p.mpy").read_bytes()


def traces(files, interpreter="current"):
    """A line for each of the `.mpy` `files`: what it traced, or "crashed" if the interpreter did."""
    names = [f"p{number}" for number in range(len(files))]
    lines = []
    with tempfile.TemporaryDirectory() as folder:
        for name, data in zip(names, files):
            Path(folder, name + ".mpy").write_bytes(data)
        Path(folder, "runner.py").write_text(_RUNNER)
        start = [*toolchain.interpreter(interpreter), "-X", "heapsize=32M", f"{folder}/runner.py", folder]
        while len(lines) < len(names):
            done = subprocess.run(start + names[len(lines) :], capture_output=True, text=True, timeout=60)
            lines += done.stdout.splitlines() + ["crashed"] * bool(done.returncode)
    return lines


def _indented(lines):
    return ["    " + line for line in lines]


class _Scope(NamedTuple):
    names: list  # of the variables
    kind: str = "function"  # or "generator", or "module"
    in_loop: bool = False


class _Writer:
    """Values are small ints. A function calls only earlier ones, so none recurs."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.callees = []  # (name, number of parameters)
        self.generators = []
        self.recent = []  # statements, to repeat so that paths end alike
        self.count = 0

    def pick(self, *options):
        return self.random.choice(options)

    def chance(self, probability):
        return self.random.random() < probability

    def fresh(self, prefix):
        self.count += 1
        return f"{prefix}{self.count}"

    def fill(self, template, scope, depth):
        """`E` becomes an expression, `A` a short one, and `V` a variable."""
        parts = {
            "E": lambda: self.expression(scope, depth),
            "A": lambda: self.expression(scope, 0),
            "V": lambda: self.pick(*scope.names),
        }
        return re.sub(r"\b[EAV]\b", lambda match: parts[match[0]](), template)

    def call(self, scope, depth):
        name, count = self.pick(*self.callees)
        if name.startswith("_") and self.chance(0.85):  # to have one call
            self.callees.remove((name, count))
        callee = self.pick(*[name] * 8, f"(total if A else {name})", f"(A and total or {name})")
        return self.fill(f"{callee}({', '.join('E' * count)})", scope, depth)

    def expression(self, scope, depth):
        if depth <= 0 or self.chance(0.25):
            constant = self.pick("0", "1", "2", "3", "-1", "300", "1048576", "_K", "_L", "state", "box.x")
            return self.pick(*scope.names) if self.chance(0.6) else constant
        if self.callees and self.chance(0.2):
            return self.call(scope, depth - 1)
        if scope.kind == "generator" and self.chance(0.1):
            return self.fill("((yield E) or 0)", scope, depth - 1)
        if self.chance(0.04):
            inner = scope._replace(kind="function")
            return self.fill(self.pick(*_CLOSURES), inner, depth - 1)
        return self.fill(self.pick(*_EXPRESSIONS), scope, depth - 1)

    def simple(self, scope):
        if self.recent and self.chance(0.25):
            return self.pick(*self.recent[-3:])
        if self.chance(0.1):
            name = self.pick(*scope.names)
            use = self.pick("t(@)", "box.m(@)", "t(total(A, @))", "box.x = @", "V = A - @", "t(state + @)")
            return self.fill(f"@ = E; {use}", scope, 2).replace("@", name)
        line = self.fill(self.pick(*_STATEMENTS), scope, self.pick(0, 1, 1, 2))
        self.recent.append(line)
        return line

    def leave(self, scope):
        options = ["raise KeyError", "raise ValueError(1)"] + ["break", "continue"] * 3 * scope.in_loop
        if scope.kind != "module":
            options += [self.fill("return " + self.pick("E", "V", "0"), scope, 1)] * 4
        return self.pick(*options)

    def block(self, scope, depth, leaves=0.25):
        lines = [line for _ in range(self.pick(1, 1, 2, 3)) for line in self.statement(scope, depth)]
        return _indented(lines + [self.leave(scope)] * self.chance(leaves))

    def statement(self, scope, depth):
        if depth <= 0 or self.chance(0.45):
            return [self.simple(scope)]
        kinds = [self.branch] * 4 + [self.loop, self.attempt] * 3 + [self.guard, self.definition]
        return self.pick(*kinds)(scope, depth - 1)

    def branch(self, scope, depth):
        lines = []
        for head in ["if E:", *self.pick([], ["else:"], ["elif E:"], ["elif E:", "else:"])]:
            lines += [self.fill(head, scope, 2), *self.block(scope, depth)]
        return lines

    def loop(self, scope, depth):
        heads = [*_LOOPS, *(f"for V in {name}(A):" for name in self.generators)]
        head = self.fill(self.pick(*heads), scope, 1)
        body = self.block(scope._replace(in_loop=True), depth)
        if head == "while True:":
            body.insert(0, "    if not more(): break")
        return [head, *body, *(["else:", *self.block(scope, depth)] if self.chance(0.2) else [])]

    def attempt(self, scope, depth):
        lines = ["try:", *self.block(scope, depth)]
        kinds = self.random.sample(["KeyError", "ZeroDivisionError", "Exception"], self.pick(0, 1, 1, 2))
        for kind in kinds:
            if self.chance(0.4):
                name = self.fresh("error")
                lines += [f"except {kind} as {name}:", f"    t(type({name}))"]
            else:
                lines.append(f"except {kind}:")
            lines += self.block(scope, depth) + ["    raise"] * self.chance(0.1)
        if kinds and self.chance(0.2):
            lines += ["else:", *self.block(scope, depth)]
        if not kinds or self.chance(0.2):
            lines += ["finally:", *self.block(scope, depth, leaves=0.15)]
        return lines

    def guard(self, scope, depth):
        head = self.pick("with Guard(A):", "with Guard(A) as V:", "with Guard(0), Guard(1) as V:")
        return [self.fill(head, scope, 0), *self.block(scope, depth)]

    def definition(self, scope, depth):
        """An inner function or a class, and a use of it."""
        name, shared = self.fresh(self.pick("inner", "_inner")), self.pick(*scope.names)
        outer, self.recent = self.recent, []
        inner = _Scope([shared, "p"])
        declared = "global" if shared in _GLOBALS else "nonlocal"
        body = [f"    {declared} {shared}"] * (shared != "p") + self.block(inner, depth) + ["    return p"]
        self.recent = outer
        if self.chance(0.6):
            return [f"def {name}(p=2):", *body, self.fill(f"t({name}(A))", scope, 0)]
        members = [self.pick("_K = _K + 1", "_K = 9", "_K = _L"), "def get(self, p=_K):", *body]
        return [f"class {name}:", *_indented(members), f"t({name}().get())"]

    def function(self):
        kind = self.pick("function", "function", "function", "generator")
        name = self.fresh(self.pick("f", "_f", "_f") if kind == "function" else "g")
        names = [f"v{number}" for number in range(self.pick(1, 2, 3, 4, 6, 20))]
        count = 1 if kind == "generator" else min(len(names), self.pick(0, 1, 2, 3))
        scope, self.recent = _Scope(names, kind), []
        body = [f"{each} = {self.pick(0, 1, 5)}" for each in names[count:]]
        body = [line if self.chance(0.95) else "if more(): " + line for line in body]
        for _ in range(self.pick(1, 2, 3)):
            body += self.statement(scope, self.pick(0, 1, 2, 3))
        body += ["yield 8"] * (kind == "generator") + [self.fill("return E", scope, 1)]
        if kind == "generator":
            self.generators.append(name)
        else:
            self.callees.append((name, count))
        return [f"def {name}({', '.join(names[:count])}):", *_indented(body)]

    def program(self):
        lines = [_START]
        for _ in range(self.pick(2, 3, 5)):
            lines += self.function()
        scope, self.recent = _Scope(_GLOBALS, "module"), []
        calls = [f"{name}({', '.join(['n'] * count)})" for name, count in self.callees]
        for call in calls + [f"[(x, bump()) for x in {name}(n)]" for name in self.generators]:
            lines += ["for n in 0, 1, 2:", f"    try: t({call})", "    except Exception as e: t(type(e))"]
        return "\n".join(lines + self.statement(scope, 2)) + "\n"


_GLOBALS = ["state", "_m", "n"]
_START = """\
_K = 7
_L = 1000
_m = state = 1
box = Box()
box.x, box.m = 0, t
row = [0, 1, 2]
def total(*values, **named):
    return sum(values) + sum(named.values())
def bump():
    global state
    state += 1
    box.m = t if state & 1 else lambda value: t(-value)
    return state
"""
_EXPRESSIONS = (
    *("t(E)", "t(E)", "bump()", "box.m(E)", "total(E, E, k=A)", "total(*[A, A], **{'k': E})", "row[E % 3]"),
    *("(E + E)", "(E - E)", "(E & 3)", "(9 // E)", "(E < E)", "(A < E <= A)", "(E == A)", "(not E)", "(-E)"),
    *("(E and E)", "(E or E)", "(E if E else E)", "(E if E else A)", "(A if not E else A)"),
    *("len('a longer text'[A & 3 :])", "len({A, E})"),
)
_CLOSURES = (
    "(lambda q=A: q + E)()",
    "sum([E for q in row if A])",
    "sum(E for q in row)",
    "{1: E for q in row}[1]",
)
_STATEMENTS = (
    *(
        "V = E",
        "V = E",
        "V = V",
        "V += E",
        "V = V = E",
        "V, V = V, V",
        "V, V, V = E, A, A",
        "V, *rest = E, A",
    ),
    *("t(E)", "t(E)", "t(V)", "E", "box.x = E", "box.x += A", "row[A % 3] = E", "row[1] -= A", "pass") * 2,
    *("t((V := E) + V if (V := A) else V)", "V = t(V := A); t((V, 0, V))"),
    *("t((V, V, V))", "V = 4; del V", "from math import floor; t(floor(A))"),
)
_LOOPS = (
    *("for V in range(2):", "for V in range(E % 3):", "for V in range(2, A % 2, -1):", "for V in (E, A):"),
    *("while more():", "while more() and E:", "while True:"),
)


def program(seed):
    """The source of a program."""
    return _Writer(seed).program()


def differing(seeds, interpreter="current"):
    """The seeds of the programs that do something else once optimized."""
    plain = [compiled(program(seed)) for seed in seeds]
    before, after = traces(plain, interpreter), traces(list(map(optimize, plain)), interpreter)
    return [seed for seed, old, new in zip(seeds, before, after) if old != new or old == "crashed"]


if __name__ == "__main__":
    first = int(sys.argv[1])
    if len(sys.argv) == 2:
        print(program(first))
    else:
        print("differing:", differing(range(first, first + int(sys.argv[2])), *sys.argv[3:]))
