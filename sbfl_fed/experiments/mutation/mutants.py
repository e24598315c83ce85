"""The table of operators, and the mutants that they make of a statement."""

import re
import textwrap
from collections.abc import Callable, Iterator
from difflib import SequenceMatcher
from itertools import islice, zip_longest
from typing import NamedTuple

from sbfl_fed.experiments.mutation import expressions, flow
from sbfl_fed.experiments.mutation.sites import Hints, Rewrite, Site
from sbfl_fed.source.statements import DEFINITIONS, SourceFile, Statement
from sbfl_fed.wording import shorten

MAX_PER_OPERATOR = 8
MAX_QUOTED = 50
CALL = re.compile(r"[\w\])]\(")


class Operator(NamedTuple):
    edits: Callable[[Site], Iterator[Rewrite]]
    plausible: bool = True  # whether someone might write its edits, so that they can be leads or seeded faults
    words: str = ""  # for edits whose text would say nothing to a reader
    skips_code: bool = False  # its edits only keep code from running, which cures a failure by hiding it


OPERATORS = {
    "condition": Operator(expressions.conditions, skips_code=True),
    "deletion": Operator(flow.deletions, skips_code=True),
    "exception": Operator(flow.exceptions),
    "comparison": Operator(expressions.comparisons),
    "logic": Operator(expressions.logic),
    "arithmetic": Operator(expressions.arithmetic),
    "constant": Operator(expressions.constants),
    "call": Operator(expressions.calls),
    "boundary": Operator(expressions.boundaries),
    "clause": Operator(flow.clauses),
    "guard": Operator(flow.guards),
    "argument": Operator(expressions.arguments),
    "variable": Operator(expressions.variables),
    "result": Operator(flow.results),
    "conversion": Operator(flow.conversions),
    "switch": Operator(flow.switches, plausible=False, words="inverting its condition once"),
    "answer": Operator(flow.answers, plausible=False, words="returning just what the test expects"),
    "exit": Operator(flow.exits, skips_code=True),
}


class MutatedFunction(NamedTuple):
    """A mutated function, ready to compile by itself."""

    file: str
    line: int  # where `text` starts
    text: str
    owner: str  # the class around it, if any
    functions: list[tuple[str, int]]  # name and first line, from the outermost to the mutated one
    last_line: int  # of the mutated function, after the edit
    indent: str  # of its body


class Mutant(NamedTuple):
    file: str
    source: SourceFile
    statement: Statement
    operator: str
    edit: Rewrite

    def lines(self, first: int, last: int) -> str:
        """What becomes of these lines, which must include the edit."""
        (top, start), (bottom, end), text = self.edit
        lines = self.source.lines
        edited = lines[top - 1][:start] + text + lines[bottom - 1][end:]
        return "\n".join([*lines[first - 1 : top - 1], edited, *lines[bottom:last]])

    @property
    def added_lines(self) -> int:
        return self.edit.text.count("\n") - (self.edit.end[0] - self.edit.start[0])

    @property
    def size(self) -> int:
        """How many characters the edit removes and adds."""
        before, after = self.diff()
        kept = sum(block.size for block in SequenceMatcher(None, before, after).get_matching_blocks())
        return len(before) + len(after) - 2 * kept

    @property
    def avoids_errors(self) -> bool:
        """Whether the edit drops a call, or swallows whatever the statement raises."""
        before, after = self.diff()
        is_swallowed = after.startswith("try:") and "raise " not in after
        return is_swallowed or len(CALL.findall(after)) < len(CALL.findall(before))

    def diff(self) -> tuple[str, str]:
        """The lines removed and the lines added."""
        first, last = self.edit.start[0], self.edit.end[0]
        if self.edit.start == self.edit.end:
            return "", textwrap.dedent(self.edit.text).rstrip()
        return textwrap.dedent("\n".join(self.source.lines[first - 1 : last])), textwrap.dedent(self.lines(first, last))

    def in_words(self) -> str:
        if words := OPERATORS[self.operator].words:
            return words
        (top, start), (bottom, end), text = self.edit
        lines = self.source.lines[top - 1 : bottom]
        lines[-1] = lines[-1][:end]
        old, new = (shorten(" ".join(code.split()), MAX_QUOTED) for code in ("\n".join(lines)[start:], text))
        return f"`{new}` in place of `{old}`" if old else f"adding `{new}`"

    def function(self) -> MutatedFunction:
        chain = _functions_around(self.statement)
        outermost, innermost = chain[0], chain[-1]
        body = self.source.lines[innermost.children[0].line - 1]
        return MutatedFunction(
            self.file,
            outermost.line,
            self.lines(outermost.line, outermost.last_line),
            getattr(outermost.scope and outermost.scope.node, "name", ""),
            [(getattr(function.node, "name", ""), function.line) for function in chain],
            innermost.last_line + self.added_lines,
            body[: len(body) - len(body.lstrip())],
        )


def can_mutate(statement: Statement) -> bool:
    """Code outside functions ran at import, and cannot be swapped afterwards."""
    return statement.function is not None and not isinstance(statement.node, DEFINITIONS)


def mutants_of(file: str, source: SourceFile, statement: Statement, hints: Hints) -> list[Mutant]:
    """Operators take turns, so that the first few mutants differ most."""
    if not (statement.function and can_mutate(statement)):
        return []
    site = Site(source, statement, statement.function, hints)
    by_operator = [
        [Mutant(file, source, statement, name, edit) for edit in islice(operator.edits(site), MAX_PER_OPERATOR)]
        for name, operator in OPERATORS.items()
    ]
    distinct: dict[str, Mutant] = {}
    for turn in zip_longest(*by_operator):
        for mutant in filter(None, turn):
            distinct.setdefault(mutant.lines(statement.line, statement.end_line), mutant)
    distinct.pop(source.text(statement), None)
    return list(distinct.values())


def _functions_around(statement: Statement) -> list[Statement]:
    function = statement.function
    return [*_functions_around(function), function] if function else []
