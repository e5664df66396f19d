"""The optimizer on small programs, run by MicroPython. The board tests prove it on lite itself.

A program reports by calling `t`. That and its other helpers are in `tests/harness/programs.py`.
"""

import functools

import pytest

from lite.host.bundle._optimizer import mpy, optimize
from lite.host.bundle._optimizer.code import Op, functions
from lite.host.bundle._optimizer.flow import fit_frame, has_small_frame
from lite.host.bundle._optimizer.names import FIRMWARE
from tests.harness import programs
from tests.harness.programs import compiled, traces

SEEDS = range(60)


@functools.cache
def corpus():
    return [compiled(programs.program(seed)) for seed in SEEDS]


@functools.cache
def optimized_corpus():
    return list(map(optimize, corpus()))


def functions_of(data):
    return functions(mpy.read(data).module)


def named(data, name):
    return next(function for function in functions_of(data) if function.name == name)


def count(data, op):
    return sum(each.op is op for function in functions_of(data) for each in function.code)


def check_same(source, *options, interpreter="current"):
    """Run `source` plain and optimized, and return both files."""
    plain = compiled(source, *options)
    small = optimize(plain)
    before, after = traces([plain, small], interpreter)
    assert before not in ("[]", "crashed") and after == before
    return plain, small


# Files

VARIED = f"""
def f(a, b=1, *c, d, e=2, **g):
    return lambda: (a, g, 1.5, 2j, 1 << 70, b"\\0", ("é" * 30, None, ...), -17, -64, -65, 63, 64, 1 << 29)
def wide({", ".join(f"p{n}=0" for n in range(140))}):
    while p139:
        try:
            {"; ".join(f"p{n}.name{n} = p{n}" for n in range(140))}
            continue
        finally:
            break
"""

NATIVE = """
def _double(x):
    return 2 * x
@micropython.native
def change(x):
    global _scale
    _scale = _double(x)
    return lambda: _scale
@micropython.viper
def fast(x: int) -> int:
    return x + 1
def plain(x):
    unused = 0
    value = change(x)()
    return _scale, 0, value
t((plain(1), plain(2), fast(1)))
"""


def test_a_file_is_written_as_it_was_read():
    data = compiled(VARIED)
    assert mpy.write(mpy.read(data)) == data


def test_writing_a_file_changes_nothing_that_matters():
    """The compiler leaves some jumps longer than they need be, and keeps functions that dead code makes."""
    written = [mpy.write(mpy.read(data)) for data in corpus()]
    assert all(len(new) <= len(old) for old, new in zip(corpus(), written))
    assert traces(written) == traces(corpus())


@pytest.mark.parametrize("arch", ["x86", "x64", "armv6m", "xtensawin", "rv32imc"])
def test_a_file_with_native_code_is_written_as_it_was_read(arch):
    data = compiled(NATIVE, f"-march={arch}")
    assert mpy.read(data).native and mpy.write(mpy.read(data)) == data


def test_bytecode_beside_native_code_shrinks_and_sees_what_that_assigns():
    plain, small = check_same(NATIVE, "-march=x86", interpreter="x86")
    assert len(small) < len(plain)


def test_firmware_names_have_the_compiler_s_numbers():
    for name in FIRMWARE.values():
        data = compiled(f"x.{name}")
        assert name in mpy.read(data).names and name.encode() not in data


def test_what_it_cannot_read_is_refused():
    with pytest.raises(ValueError, match="version 6"):
        optimize(b"M\7" + compiled("")[2:])
    with pytest.raises(ValueError, match="assembler"):
        optimize(compiled("@micropython.asm_thumb\ndef f():\n    nop()", "-march=armv6m"))


# Frames


def test_frames_are_the_compiler_s():
    """With handlers they differ: the compiler reserves too much in a `try`, and too little for some jumps."""
    exact = total = 0
    for function in (function for data in corpus() for function in functions_of(data)):
        frame, handlers = function.frame, function.handlers
        fit_frame(function)
        assert function.handlers <= handlers and function.frame <= frame + 2
        total += not handlers
        exact += not handlers and function.frame == frame
    assert exact == total > 300


def test_a_frame_that_fit_the_machine_s_stack_still_does():
    pairs = [
        (function, named(small, function.name))
        for plain, small in zip(corpus(), optimized_corpus())
        for function in functions_of(plain)
        if str(function.name).startswith("f") and has_small_frame(function)
    ]
    assert len(pairs) > 10 and all(has_small_frame(after) for _, after in pairs)


TIGHT = {
    "a moved load": "def f(a):\n    a = t(a, a, a, a, a, a, a, a, a)\n    return t(1, a)",
    "a skipped pop": "def f(a):\n    t(a)\n    return t(a, a, a, a, a, a, a, a, a)",
    "an inlined call": "def _g(a): return t(a, a, a, a, a, a)\ndef f(a): return t(a, a, a, a, a, a, _g(a))",
}


@pytest.mark.parametrize("source", TIGHT.values(), ids=TIGHT)
def test_a_full_frame_does_not_overflow_to_the_heap(source):
    plain = compiled(source)
    assert all(map(has_small_frame, functions_of(plain) + functions_of(optimize(plain))))


# The stack grows towards the locals, so a frame that is too small overwrites `kept`.
DEEP = {
    "a finally in a jump": "while a:\n    try: break\n    finally: max([a, a, a, a], key=id)",
    "two finally blocks": "while a:\n    try: break\n    finally:\n        while a:\n"
    "            try: break\n            finally: max([a, a, a, a], key=id)",
    "a jump out of a try": "while a:\n    try: break\n    except KeyError: pass",
    "a jump out of a finally": "while a:\n    try: break\n    finally: break",
    "a with": "with a: pass",
}


@pytest.mark.parametrize("body", DEEP.values(), ids=DEEP)
def test_unwinding_has_room(body):
    body = body.replace("\n", "\n    ")
    source = f"def f(a, kept):\n    {body}\n    t(kept)\nf(Guard(0), 'kept')"
    assert traces([optimize(compiled(source))])[0].endswith("'kept']")


# Each pass: a program, and an instruction of which the pass leaves fewer.

CALLS = "\nfor n in 0, 1, 2: t(f(n))"
PASSES = {
    "prune": ("def f(a):\n    if a: return 1\n    else: return 2\n    t(a.never)", Op.LOAD_NONE),
    "thread a jump": ("def f(a):\n    while more():\n        if a: continue\n        t(a)", Op.JUMP),
    "thread a return": ("def f(a): return (t(a) if a else -a) if more() else ~a", Op.JUMP),
    "thread a not": ("def f(a):\n    if a is not None: return a", Op.UNARY),
    "share tails": ("def f(a):\n    if a: return t(a).__class__\n    return t(a).__class__", Op.LOAD_ATTR),
    "keep on the stack": ("def f(a):\n    b = -a\n    return b * 2", Op.STORE_FAST),
    "drop a dead store": ("def f(a):\n    b = t(a)", Op.STORE_FAST),
    "share a slot": ("def f(a):\n    b = a\n    if more(): t(b)\n    return a + b", Op.STORE_FAST),
    "spare a local": ("def f(a):\n    b = t(a)\n    return max(0, 1, b)", Op.STORE_FAST),
    "spare a jump": ("def f(a): return t(-a if a else 5)", Op.JUMP),
    "cache": ("def f(a): return [" + "t(a), " * 12 + "]", Op.LOAD_GLOBAL),
    "skip pops": ("def f(a):\n    t(a)\n    t(-a)", Op.POP),
    "inline a function": ("def _g(a, b): return a - b\ndef f(a): return _g(a, 1)", Op.MAKE_FUNCTION),
    "inline a constant": ("_K = 3\ndef f(a): return a + _K", Op.LOAD_GLOBAL),
    "localize": ("_row = [1]\nrow = _row + _row\ndef f(a): return row", Op.STORE_NAME),
    "import": ("def f(a):\n    from math import floor\n    return floor(a)", Op.LOAD_STRING),
    "swap": ("def f(a, b=5):\n    while more(): a, b = b, a\n    return a", Op.ROT_TWO),
    "range": ("def f(a):\n    for b in range(a): t(a)", Op.ROT_TWO),
    "except as": ("def f(a):\n    try: 1 // a\n    except Exception as e: t(type(e))", Op.SETUP_FINALLY),
    "repeat a load": ("def f(a): return a, 'x', 'x'", Op.LOAD_STRING),
    "reload a global": ("def f(a):\n    global g\n    g = a\n    return g", Op.LOAD_GLOBAL),
    "forget a class's name": ("class _A: x = 1\ndef f(a): return _A.x", Op.LOAD_STRING),
    "text as a name": ("def f(a): return 'longer than ten characters'", Op.LOAD_OBJECT),
}


@pytest.mark.parametrize("source, op", PASSES.values(), ids=PASSES)
def test_each_pass_fires_and_changes_nothing(source, op):
    plain, small = check_same(source + CALLS)
    assert count(small, op) < count(plain, op)


def test_a_round_number_becomes_a_shift():
    _, small = check_same("t(1 << 29)", interpreter="arm")
    assert count(small, Op.BINARY) == 1


def test_exports_remain():
    plain = compiled("from math import floor\n_K = floor(1)\nt(_K)\n_L = 2\n_f = lambda: _L")
    assert {"_K", "_L", "_f"}.isdisjoint(mpy.read(optimize(plain)).names)
    assert count(optimize(plain, {"floor", "_K", "_L", "_f"}), Op.STORE_NAME) == 4


# Programs on which a pass must hold back.

ATTEMPTS = """
for n in 0, 1, 2:
    try: t(f(n))
    except Exception as error: t(type(error))
"""
TRAPS = {
    "continue in a with": "def f(a):\n    while more():\n        with Guard(0):\n            if a: continue",
    "continue in a finally": "def f(a):\n    while more():\n        try: t(a)\n        finally: continue",
    "async with": """
class Lock:
    async def __aenter__(self): t(1)
    async def __aexit__(self, *details): t(2)
async def wait(a):
    while more():
        async with Lock():
            if a: continue
            return
def f(a): return list(wait(a))
""",
    "a function that is one of two": """
def _g(a): return 10
def f(a): return [a, a, a, a, a, a, a, a, a, (t if a else _g)(a)]
""",
    "a local that only a break needs": """
def f(a):
    b = -a
    while more():
        try:
            if a: break
        finally:
            c = t(7)
            t((c, c))
        return a
    return b
""",
    "the same tail in and after a try": """
def f(a):
    try:
        if a < 1: return t(9 // (a & 1))
    except ZeroDivisionError: return "caught"
    return t(9 // (a & 1))
""",
    "an argument that assigns a local": "def f(a):\n    b = t(a := a + 1)\n    return a, 0, b",
    "a condition that assigns a local": "def f(a): return t(-a if (a := a - 1) else a)",
    "a global that changes between loads": """
def bump():
    global g
    g += 1
g = 0
def f(a): return [g, bump(), g, bump(), g, bump(), g, bump(), g, bump(), g, bump(), g]
""",
    "an unreachable call": "def _g(): pass\ndef f(a):\n    if a: return 1\n    else: return 2\n    _g()",
    "a keyword-only parameter": "def _g(*, a): return a\ndef f(a): return _g(a)",
    "a bare raise": "def _g(): raise\ndef f(a):\n    try: return [a, a, a, a, a, a, a, a, 1 // a]\n"
    "    except Exception: _g()",
    "a local from the last call": """
def _g(a):
    if a: b = 1
    return b
def f(a):
    for each in 1, a: t([a, a, a, a, a, _g(each)])
""",
    "a deleted local in the other branch": "def f(a, b=1):\n    del b\n    return t(-a if a else b)",
    "a copy of an unbound local": "def f(a):\n    if a: b = 1\n    b = b\n    if a: return b",
    "an unbound local after an effect": "def f(a):\n    if a: b = 1\n    c = t(a)\n    return max(b, 0, c)",
    "a finally that deletes": "def f(a, b=1):\n    try: t(a)\n    finally: a = None; del b\n    return a",
    "a method that the argument replaces": """
box = Box()
def change(a):
    box.m = lambda _: a
box.m = t
def f(a):
    b = change(a)
    return box.m(b)
""",
    "a global that changes while a generator waits": """
def g():
    value = yield
    yield level, 0, value
level = 1
waiting = g()
next(waiting)
level = 2
t(next(waiting))
f = t
""",
    "a member made from the global of its name": "_K = 1\nclass A:\n    _K = _K + 1\ndef f(a): return A._K",
    "a built-in for an import that fails": "try: from math import abs\nexcept ImportError: pass\nf = abs",
    "an import that fails": "def f(a):\n    from math import nothing\n    return nothing",
}


@pytest.mark.parametrize("source", TRAPS.values(), ids=TRAPS)
def test_traps(source):
    check_same(source + ATTEMPTS)


def test_a_submodule_can_be_imported_from_its_package(tmp_path):
    (tmp_path / "package").mkdir()
    (tmp_path / "package/part.py").write_text("value = 1")
    source = f"import sys\nsys.path.append({str(tmp_path)!r})\nfrom package import part\nt(part.value)"
    assert traces([optimize(compiled(source))]) == ["[1]"]


@pytest.mark.parametrize(
    "between", ["", "if a > 1: box.x = schedule(look, 0)"], ids=["straight", "at a label"]
)
def test_no_jump_is_put_between_two_effects(between):
    """A scheduled callback runs at the next jump, so it must see both assignments."""
    check_same(f"""
from micropython import schedule
box = Box()
def look(_):
    t(box.y)
def f(a):
    box.y = "torn"
    if a == 0:
        box.z = schedule(look, 0)
        box.y = "whole"
        return
    {between or "box.x = schedule(look, 0)"}
    box.y = "whole"
    return
for n in 0, 1, 2: f(n)
""")


@pytest.mark.parametrize("interpreter", ["current", "x86", "arm"])
def test_random_programs_do_the_same(interpreter):
    before, after = traces(corpus(), interpreter), traces(optimized_corpus(), interpreter)
    assert "crashed" not in before and len(set(before)) > 0.9 * len(SEEDS)
    assert [seed for seed, old, new in zip(SEEDS, before, after) if old != new] == []
