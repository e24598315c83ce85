"""A floor under the shipped weights' accuracy, on faults seeded in two small projects.

Every fault gets a copy of its project, and one pytest runs all the copies.
"""

import numpy as np
import pytest

from projects import Project
from sbfl_fed.localize import rank_run
from sbfl_fed.runs.archive import load_run

CALCULATOR = r"""
import re

def tokenize(text):
    tokens = re.findall(r"\d+\.?\d*|[a-z]+|\S", text.lower())
    if not tokens:
        raise ValueError("empty expression")
    return tokens

class Parser:
    def __init__(self, text, variables):
        self.tokens = tokenize(text)
        self.variables = variables or {}

    def take(self, *wanted):
        if self.tokens and self.tokens[0] in wanted:
            return self.tokens.pop(0)
        return None

    def sum(self):
        value = self.product()
        while operator := self.take("+", "-"):
            right = self.product()
            value = value + right if operator == "+" else value - right
        return value

    def product(self):
        value = self.power()
        while operator := self.take("*", "/", "%"):
            right = self.power()
            if operator == "*":
                value *= right
            elif right == 0:
                raise ValueError("division by zero")
            elif operator == "/":
                value /= right
            else:
                value %= right
        return value

    def power(self):
        base = self.atom()
        if self.take("^"):
            exponent = self.power()
            return base**exponent
        return base

    def atom(self):
        if self.take("-"):
            return -self.atom()
        if self.take("("):
            value = self.sum()
            if not self.take(")"):
                raise ValueError("missing bracket")
            return value
        token = self.tokens.pop(0)
        if token.isalpha():
            try:
                return self.variables[token]
            except KeyError:
                raise ValueError(f"unknown variable {token}") from None
        return float(token)

def evaluate(text, variables=None):
    parser = Parser(text, variables)
    value = parser.sum()
    if parser.tokens:
        raise ValueError("trailing input")
    return value
"""

CALCULATOR_TESTS = """
import pytest
from MODULE import evaluate

@pytest.mark.parametrize(("text", "value"), [("7", 7), ("1.5", 1.5), ("1+2", 3), ("5-2", 3), ("2*3", 6), ("1+2*3", 7)])
def test_arithmetic(text, value):
    assert evaluate(text) == value

def test_division():
    assert evaluate("8/2") == 4
    assert evaluate("7%4") == 3
    assert evaluate("7/2") == 3.5

def test_powers_group_to_the_right():
    assert evaluate("2^3") == 8
    assert evaluate("2^3^2") == 512

def test_negation():
    assert evaluate("(1+2)*2") == 6
    assert evaluate("-3+5") == 2

def test_variables():
    assert evaluate("x*2", {"x": 4}) == 8
    assert evaluate("X", {"x": 4}) == 4

@pytest.mark.parametrize("text", ["", "1/0", "(1", "y", "1 2"])
def test_errors(text):
    with pytest.raises(ValueError):
        evaluate(text)
"""

CALCULATOR_FAULTS = [
    (r"\d+\.?\d*|", r"\d+|"),
    ("text.lower()", "text"),
    ("variables or {}", "variables"),
    ("else value - right", "else right - value"),
    ('"*", "/", "%"', '"*", "/"'),
    ("right == 0", "right < 0"),
    ("value /= right", "value //= right"),
    ("exponent = self.power()", "exponent = self.atom()"),
    ("base**exponent", "exponent**base"),
    ("-self.atom()", "-self.sum()"),
    ("except KeyError", "except IndexError"),
    ("if parser.tokens:", "if len(parser.tokens) > 1:"),
]

SETTINGS = r"""
def strip_comment(line):
    if '"' in line:
        return line.strip()
    return line.partition("#")[0].strip()

def convert(text):
    if text.lower() in ("yes", "no"):
        return text.lower() == "yes"
    if text.lstrip("-").isdigit():
        return int(text)
    if text.startswith('"'):
        return text[1:-1]
    if "," in text:
        return [convert(part.strip()) for part in text.split(",")]
    return text

def parse(text):
    sections = {"": {}}
    current = sections[""]
    for number, raw in enumerate(text.splitlines(), 1):
        line = strip_comment(raw)
        if not line:
            continue
        if line.startswith("["):
            name = line.strip("[] ")
            current = sections.setdefault(name, {})
            continue
        key, equals, value = line.partition("=")
        if not equals:
            raise SyntaxError(f"line {number} has no value")
        current[key.strip()] = convert(value.strip())
    return sections

def lookup(sections, path, default=None):
    section, _, key = path.rpartition(".")
    values = sections.get(section, {})
    if key in values:
        return values[key]
    return sections[""].get(key, default)
"""

SETTINGS_TESTS = r"""
import pytest
from MODULE import lookup, parse

CASES = [("b", "b"), ("YES", True), ("no", False), ("3", 3), ("-3", -3), ('"a#b"', "a#b"), ("1, 2", [1, 2])]

@pytest.mark.parametrize(("text", "value"), CASES)
def test_values(text, value):
    assert parse(f"a = {text}")[""]["a"] == value

def test_comments_are_ignored():
    assert parse("# all\n\na = b # c # d") == {"": {"a": "b"}}

def test_a_value_may_hold_an_equals_sign():
    assert parse("a = b=c")[""] == {"a": "b=c"}

def test_a_section_can_be_opened_again():
    assert parse("[ s ]\na = 1")["s"] == {"a": 1}
    assert parse("[s]\na = 1\n[t]\n[s]\nb = 2")["s"] == {"a": 1, "b": 2}

def test_errors_name_their_line():
    with pytest.raises(SyntaxError, match="line 2"):
        parse("a = 1\nb")

def test_lookup():
    sections = parse("top = 1\n[a.b]\nzero = 0\none = 1")
    assert lookup(sections, "a.b.one") == 1
    assert lookup(sections, "a.b.zero") == 0

def test_lookup_falls_back():
    sections = parse("top = 1\n[a]")
    assert lookup(sections, "a.top") == 1
    assert lookup(sections, "missing.key", 5) == 5
"""

SETTINGS_FAULTS = [
    ('line.partition("#")[0]', 'line.rsplit("#", 1)[0]'),
    ('return text.lower() == "yes"', 'return text == "yes"'),
    ('text.lstrip("-").isdigit()', "text.isdigit()"),
    ("text[1:-1]", "text[1:]"),
    ("convert(part.strip())", "convert(part)"),
    ("text.splitlines(), 1", "text.splitlines()"),
    ('line.strip("[] ")', 'line.strip("[]")'),
    ("sections.setdefault(name, {})", "sections[name] = {}"),
    ('line.partition("=")', 'line.rpartition("=")'),
    ('path.rpartition(".")', 'path.partition(".")'),
    ("sections.get(section, {})", "sections[section]"),
    ("if key in values:", "if values.get(key):"),
]

FAULTS = [
    *((CALCULATOR, CALCULATOR_TESTS, *fault) for fault in CALCULATOR_FAULTS),
    *((SETTINGS, SETTINGS_TESTS, *fault) for fault in SETTINGS_FAULTS),
]


@pytest.fixture(scope="module")
def seeded(tmp_path_factory):
    """Each fault's own part of the run, with its line."""
    project, lines = Project(tmp_path_factory.mktemp("seeded")), []
    for number, (source, tests, right, wrong) in enumerate(FAULTS):
        assert source.count(right) == 1
        lines.append(source.partition(right)[0].count("\n"))
        module = f"m{number}"
        project.write(
            {f"{module}.py": source.replace(right, wrong), f"test_{number}.py": tests.replace("MODULE", module)}
        )
    project.plain("--fedrak", "--fedrak-top=0", "--tb=line")
    run = load_run(project.root / ".fedrak/last-run.zip")
    parts = [[result for result in run.results if result.file == f"test_{number}.py"] for number in range(len(FAULTS))]
    return [(run._replace(results=results), line) for results, line in zip(parts, lines, strict=True)]


def mean_reciprocal_rank(seeded, formula):
    """A fault in a tie counts as being in its middle."""
    ranks = []
    for run, line in seeded:
        suspects = rank_run(run, formula).suspects
        [fault] = [suspect for suspect in suspects if suspect.place.line == line]
        ranks.append(fault.rank + (suspects.tie_size(fault) - 1) / 2)
    return float(np.mean(1 / np.array(ranks)))


def test_the_shipped_weights_stay_above_their_floor_and_well_above_ochiai(seeded):
    ours, classic = mean_reciprocal_rank(seeded, "fedrak"), mean_reciprocal_rank(seeded, "ochiai")
    assert ours >= 0.58
    assert ours >= classic + 0.1
