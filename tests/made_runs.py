"""Runs made by hand, in which a comment at the end of a line names its statement."""

import textwrap

from sbfl_fed.runs.rows import Patterns
from sbfl_fed.runs.run import Failure, Frame, Result, Run


class Code:
    def __init__(self, files):
        self.files = {name: textwrap.dedent(text).lstrip("\n") for name, text in files.items()}
        self.places = {
            text.rpartition("# ")[2]: Frame(name, number)
            for name, source in self.files.items()
            for number, text in enumerate(source.split("\n"), 1)
            if "  # " in text
        }

    def hits(self, names):
        hits = {}
        for file, line in map(self.places.__getitem__, names.split()):
            hits[file] = hits.get(file, 0) | 1 << line
        return hits

    def name_of(self, place):
        return next(name for name, (file, line) in self.places.items() if (file, line) == place[:2])

    def run(self, failing, passing=None, details=None, **fields):
        """`failing` and `passing` give the statements that each test ran, and `details` more fields of its result."""
        patterns, results = Patterns(), []
        for outcome, tests in (("failed", failing), ("passed", passing or {})):
            for test, names in tests.items():
                failure = Failure("AssertionError", "assert 1 == 2", test_line=2) if outcome == "failed" else None
                result = Result(test, outcome, patterns.pack(self.hits(names)), test.partition("::")[0], 1, failure)
                results.append(result._replace(**(details or {}).get(test, {})))
        return Run(results, patterns, {name: text.encode() for name, text in self.files.items()}, **fields)
