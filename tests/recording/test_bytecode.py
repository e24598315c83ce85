"""Probes against the interpreter's own line events, on real standard-library code and on generated code."""

import dis
import inspect
import sys
from pathlib import Path
from types import CodeType

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

if sys.version_info[:2] != (3, 11):
    pytest.skip("probes are for Python 3.11", allow_module_level=True)

from sbfl_fed.recording.bytecode import with_probes


class Target(dict):
    __hash__ = object.__hash__

    def __missing__(self, slot):
        return 0


def probed(code, target):
    constants = tuple(probed(value, target) if isinstance(value, CodeType) else value for value in code.co_consts)
    return with_probes(code, constants, target)


def run(code):
    """The result, and the trace events."""
    events, namespace = [], {}

    def trace(frame, event, arg):
        if frame.f_code.co_filename == "<sample>":
            events.append((event, frame.f_lineno))
            return trace
        return None

    previous = sys.gettrace()
    sys.settrace(trace)
    try:
        exec(code, namespace)
    finally:
        sys.settrace(previous)
    return namespace["result"], events


def check(source):
    code, target = compile(source, "<sample>", "exec"), Target()
    result, events = run(code)
    assert run(probed(code, target)) == (result, events)
    assert set(target) == {line for event, line in events if event == "line" and line}


SIMPLE = [
    "log.append(n)",
    "n += 1",
    "n = (n\n{0}  and 2\n{0}  or 3)",
    "1 / (n % 2)",
    "pass",
    "log += [k for k in (1, 2)]",
]
HEADERS = ["if n % 2:", "if n > 1 and (n < 5 or log):", "for n in range(2):", "with suppress(ZeroDivisionError):"]


@st.composite
def blocks(draw, indent="    ", depth=0):
    lines = []
    for _ in range(draw(st.integers(1, 3))):
        kind = draw(st.sampled_from(["simple", "long", "yield"] + ["compound", "try"] * (depth < 3)))
        inner = blocks(indent + "    ", depth + 1)
        if kind == "simple":
            lines.append(indent + draw(st.sampled_from(SIMPLE)).format(indent))
        elif kind == "long":  # pushes jumps and constants past one byte
            lines += [f"{indent}n = {1000 + number} % 7" for number in range(draw(st.integers(15, 140)))]
        elif kind == "yield":
            lines.append(indent + draw(st.sampled_from(["yield n", "yield from [n]", "return"])))
        elif kind == "compound":
            lines += [indent + draw(st.sampled_from(HEADERS)), draw(inner)]
        else:
            ending = draw(st.sampled_from(["except ZeroDivisionError as error:", "finally:"]))
            lines += [indent + "try:", draw(inner), indent + ending, draw(inner)]
    return "\n".join(lines)


@settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(blocks(), st.integers(0, 3))
def test_generated_functions_behave_and_trace_as_before_and_mark_what_is_traced(body, n):
    check(
        f"from contextlib import suppress\ndef f(n, log):\n{body}\n    yield\n"
        f"result = []\nwith suppress(ZeroDivisionError):\n    result.extend(f({n}, result))\n"
    )


def test_coroutines_matches_and_exception_groups():
    check(
        inspect.cleandoc("""
        import types
        result = []
        @types.coroutine
        def pause():
            try:
                yield
            except KeyError:
                return "thrown"
        async def numbers():
            yield await pause()
        async def main():
            async for value in numbers():
                match value:
                    case "other": pass
                    case str(text) if text:
                        result.append(
                            text.upper(
                            ).center(9, "-"))
            try:
                raise ExceptionGroup("", [KeyError()])
            except* KeyError:
                result.append(dict(
                    a=1,
                ))
        task = main()
        task.send(None)
        try:
            task.throw(KeyError())
        except StopIteration:
            pass
        """)
    )


def listing(code):
    """Instructions without probes, with jumps and handlers as instruction numbers."""
    every, kept, numbers = list(dis.get_instructions(code)), [], {}
    real = [each for each in every if each.opname != "EXTENDED_ARG"]
    reads = [n for n, each in enumerate(real) if isinstance(each.argval, Target)][::2]
    probes = {each.offset for n in reads for each in real[n : n + 8]}
    for each in every:
        numbers[each.offset] = len(kept)
        if each.opname != "EXTENDED_ARG" and each.offset not in probes:
            kept.append(each)
    numbers[len(code.co_code)] = len(kept)
    return (
        [
            (each.opname, numbers[each.argval] if each.opcode in dis.hasjrel else each.arg, each.positions)
            for each in kept
        ],
        [(*map(numbers.get, entry[:3]), *entry[3:]) for entry in dis.Bytecode(code).exception_entries],
    )


@pytest.mark.parametrize("module", ["argparse.py", "asyncio/base_events.py"])
def test_library_code_keeps_its_instructions_positions_and_handlers(module):
    waiting = [compile((Path(dis.__file__).parent / module).read_bytes(), module, "exec")]
    while waiting:
        code = waiting.pop()
        waiting += [value for value in code.co_consts if isinstance(value, CodeType)]
        assert listing(with_probes(code, code.co_consts, Target())) == listing(code), code
