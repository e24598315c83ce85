"""Inserts probes into CPython 3.11 bytecode wherever a tracer would see a new line.

A probe is `if not target[slot]: target[slot] = 1`, so only a line's first run reaches `__setitem__`.
A probe calls nothing, so stack depth is unchanged, and it takes the position of the instruction it
precedes, so tracebacks, debuggers and coverage.py see what they would have seen without it.
Positions here count two-byte code units. The tables are described in CPython's Objects/locations.md
and Objects/exception_handling_notes.txt.
"""

from __future__ import annotations

import re
from bisect import bisect_left
from itertools import accumulate
from opcode import hasjrel, opmap, opname

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from types import CodeType

EXTENDED_ARG, LOAD_CONST, RESUME = opmap["EXTENDED_ARG"], opmap["LOAD_CONST"], opmap["RESUME"]
STORE_WITH_CACHE = bytes([opmap["STORE_SUBSCR"], 0, 0, 0])
READ_WITH_CACHE = bytes([opmap["BINARY_SUBSCR"], 0]) + bytes(8)
SKIP_IF_TRUE = opmap["POP_JUMP_FORWARD_IF_TRUE"]
CALL_SEQUENCE = frozenset(opmap[name] for name in ("PRECALL", "CALL"))
BACKWARD = frozenset(op for op in hasjrel if "BACKWARD" in opname[op])
AWAIT_LOOP = opmap["JUMP_BACKWARD_NO_INTERRUPT"]
RESUMABLE = 0x20 | 0x80 | 0x200  # generators, coroutines and asynchronous generators

JUMP = re.compile(b"%s*[%s]" % (re.escape(bytes([EXTENDED_ARG])), re.escape(bytes(hasjrel))))
LOCATION = re.compile(rb"[\x80-\xff][\x00-\x7f]*")
LOCATION_VARINT = re.compile(rb"[\x40-\x7f]*[\x00-\x3f]")

Jump = tuple[int, int, int, int]  # start, end, opcode, target
# New instructions, locations and handlers, and each slot's line as a distance from the first line.
Insertion = tuple[bytes, bytes, bytes, tuple[int, ...]]


def with_probes(
    code: CodeType,
    constants: tuple[object, ...],
    target: object,
    slot_of: Callable[[int], int] = int,
    insertion: Insertion | None = None,
) -> CodeType:
    """Return `code` with `constants` in place of its own, and probes that mark the slot of each line."""
    instructions, locations, handlers, line_offsets = insertion or insert_probes(code)
    if not line_offsets:
        return code.replace(co_consts=constants)
    first_line = code.co_firstlineno
    slots = [slot_of(first_line + offset) for offset in line_offsets]
    return code.replace(
        co_code=instructions,
        co_consts=(*constants, 1, target, *slots),
        co_linetable=locations,
        co_exceptiontable=handlers,
        co_stacksize=code.co_stacksize + 3,
    )


def insert_probes(code: CodeType) -> Insertion:
    """Insert probes that find the number 1, their target and their slots after the code's own constants."""
    raw, spans = code.co_code, list(code.co_lines())
    jumps, handlers = _jumps(raw), _read_handlers(code.co_exceptiontable)
    starts = [span[0] >> 1 for span in spans]
    probed = _probe_points(code, spans, starts, jumps, handlers)
    if not probed:
        return b"", b"", b"", ()

    first = len(code.co_consts)
    lines = list(dict.fromkeys(probed.values()))
    by_line = {line: _probe(first, slot) for slot, line in enumerate(lines, first + 2)}
    probes = {starts[entry]: by_line[line] for entry, line in probed.items()}
    new_jumps, moved = _relocate(probes, jumps)

    locations = LOCATION.findall(code.co_linetable)
    pieces: list[bytes] = []
    copied = 0
    for start in sorted({*probes, *new_jumps}):
        entry = bisect_left(starts, start)
        probe = probes.get(start, b"")
        pieces += raw[copied * 2 : start * 2], probe
        copied = start
        if start in new_jumps:
            copied, jump = new_jumps[start]
            pieces.append(jump)
            locations[entry] = _resized(locations[entry], len(jump) >> 1)
        if probe:
            locations[entry] = _preceded(locations[entry], len(probe) >> 1)
    pieces.append(raw[copied * 2 :])
    line_offsets = tuple(line - code.co_firstlineno for line in lines)
    return b"".join(pieces), b"".join(locations), _write_handlers(handlers, moved), line_offsets


def _probe(one: int, slot: int) -> bytes:
    """Assemble a probe from the positions of its constants. The target comes right after the number 1."""
    operands = _instruction(LOAD_CONST, one + 1) + _instruction(LOAD_CONST, slot)
    store = _instruction(LOAD_CONST, one) + operands + STORE_WITH_CACHE
    return operands + READ_WITH_CACHE + _instruction(SKIP_IF_TRUE, len(store) >> 1) + store


def _jumps(raw: bytes) -> list[Jump]:
    jumps = []
    for match in JUMP.finditer(raw[::2]):
        start, end = match.span()
        opcode, distance = raw[end * 2 - 2], int.from_bytes(raw[start * 2 + 1 : end * 2 : 2], "big")
        jumps.append((start, end, opcode, end - distance if opcode in BACKWARD else end + distance))
    return jumps


def _probe_points(
    code: CodeType, spans: list[tuple[int, int, int | None]], starts: list[int], jumps: list[Jump], handlers: list[int]
) -> dict[int, int]:
    """The line to mark at each entry of the location table that can start a line."""
    opcodes = code.co_code[::2]
    entered = {bisect_left(starts, target) for target in handlers[2::4]}
    for start, _, opcode, target in jumps:
        entry = bisect_left(starts, target)
        # A generator's loop may go round again in a later test.
        resumes = code.co_flags & RESUMABLE and opcode in BACKWARD and opcode != AWAIT_LOOP
        if resumes or spans[entry][2] != spans[bisect_left(starts, start)][2]:
            entered.add(entry)
    points: dict[int, int] = {}
    marked: set[int] = set()  # lines certain to be marked on the way here
    previous = None
    joins = entered.union(bisect_left(starts, jump[3]) for jump in jumps)
    for entry in range(bisect_left(starts, opcodes.index(RESUME) + 1), len(spans)):
        line = spans[entry][2]
        if entry in joins:
            marked.clear()
        elif line == previous:
            continue
        is_new = line != previous or entry in entered
        if is_new and line and line not in marked and opcodes[starts[entry]] not in CALL_SEQUENCE:
            points[entry] = line
            marked.add(line)
        previous = line
    return points


def _relocate(probes: dict[int, bytes], jumps: list[Jump]) -> tuple[dict[int, tuple[int, bytes]], Callable[[int], int]]:
    """Each jump's old end and new instruction, and the new position of an old one, probe included."""
    growth = dict.fromkeys(sorted({*probes, *(jump[0] for jump in jumps)}), 0)
    growth.update((start, len(probe) >> 1) for start, probe in probes.items())
    positions, sizes = list(growth), {start: end - start for start, end, _, _ in jumps}
    shifts: list[int] = []

    def moved(position: int) -> int:
        return position + shifts[bisect_left(positions, position)]

    settled = False
    while not settled:  # a jump that needs another EXTENDED_ARG lengthens the jumps over it
        shifts[:] = accumulate(growth.values(), initial=0)
        settled, encoded = True, {}
        for start, end, opcode, target in jumps:
            instruction = _instruction(opcode, abs(moved(target) - moved(end)))
            if (extra := (len(instruction) >> 1) - sizes[start]) > 0:
                growth[start] += extra
                sizes[start] += extra
                settled = False
            encoded[start] = end, bytes([EXTENDED_ARG, 0]) * -extra + instruction
    return encoded, moved


def _instruction(opcode: int, argument: int) -> bytes:
    if argument < 256:
        return bytes((opcode, argument))
    return _instruction(EXTENDED_ARG, argument >> 8) + bytes((opcode, argument & 255))


def _resized(location: bytes, units: int) -> bytes:
    return bytes((location[0] & 0xF8 | units - 1,)) + location[1:]


def _preceded(location: bytes, units: int) -> bytes:
    """Entries for a probe and then its instruction: the first moves to the line, the others stay on it."""
    kind = location[0] >> 3 & 15
    if kind in (11, 12):  # one line, one or two lines down
        repeated = bytes((0x80 | 10 << 3 | location[0] & 7,)) + location[1:]
    elif kind in (13, 14):  # the line's distance comes first
        repeated = location[:1] + LOCATION_VARINT.sub(b"\0", location[1:], count=1)
    else:
        repeated = location
    full, rest = divmod(units - 1, 8)  # an entry covers at most 8 units
    return _resized(location, rest + 1) + _resized(repeated, 8) * full + repeated


def _read_handlers(table: bytes) -> list[int]:
    """Start, length, target and depth of each handler, flat."""
    numbers, value = [], 0
    for byte in table:
        value = value << 6 | byte & 63
        if not byte & 64:
            numbers.append(value)
            value = 0
    return numbers


def _write_handlers(handlers: list[int], moved: Callable[[int], int]) -> bytes:
    table = bytearray()
    for index in range(0, len(handlers), 4):
        start, length, target, depth = handlers[index : index + 4]
        first = len(table)
        for value in (moved(start), moved(start + length) - moved(start), moved(target), depth):
            table += bytes(value >> shift & 63 | 64 for shift in (24, 18, 12, 6) if value >> shift)
            table.append(value & 63)
        table[first] |= 128
    return bytes(table)
