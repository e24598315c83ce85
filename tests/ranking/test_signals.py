"""Each signal's value in a small scene, worked out from its definition."""

from functools import cache
from math import log, sqrt

import pytest

from made_runs import Code
from sbfl_fed.localize import rank_run
from sbfl_fed.ranking.contrast import Contrast
from sbfl_fed.ranking.signals import NAMES, measure_signals, traces
from sbfl_fed.ranking.weights import Weights, load_weights
from sbfl_fed.results import Line, Trace
from sbfl_fed.runs.findings import Findings
from sbfl_fed.runs.mutation_log import Effect, MutantResult, MutationLog, Sample
from sbfl_fed.runs.run import Failure, Step
from sbfl_fed.spectra.of_run import spectrum_of_run

TEST = "test_m.py::test_it"


def scaled(ochiai):
    return 1 + log(ochiai) / 5


def at_rank(rank):
    return 1 - log(rank) / log(1000)


def failing_everywhere(source, failure, test_source="def test_it():\n    assert f()\n", **fields):
    """One failing test that ran every named statement."""
    code = Code({"m.py": source})
    sources = {"test_m.py": test_source.encode()}
    return code, code.run(
        {TEST: " ".join(code.places)}, {}, {TEST: {"failure": failure}}, test_sources=sources, **fields
    )


def counts():
    """Ochiai scores: entry 1/2, pair and twin √3/2, only 1, some 1/√3."""
    code = Code(
        {
            "m.py": """
            def f(x):
                if x:  # entry
                    a = g()  # pair
                    b = g()  # twin
                    c = g()  # only
                    d = g()  # some
            """
        }
    )
    usual = "entry pair twin only"
    failing = {"t.py::test_a[1]": f"{usual} some", "t.py::test_b": usual, "t.py::test_c": usual}
    passing = {"t.py::test_a[2]": "entry pair twin", "t.py::test_a[3]": "entry"}
    passing.update({f"t.py::test_{number}": "entry" for number in range(7)})
    return code, code.run(failing, passing, changed=code.hits("twin"))


def traceback():
    code = Code(
        {
            "m.py": """
            def outer(x):
                try:  # try
                    return inner(x)  # call
                except KeyError:  # handler
                    return None
            def inner(x):
                if x:  # guard
                    return 1 / 0  # crash
            def other():
                return 1  # other
            """
        }
    )
    failure = Failure("ZeroDivisionError", "", (code.places["crash"], code.places["call"]))
    return code, code.run({TEST: " ".join(code.places)}, {}, {TEST: {"failure": failure}})


def shapes():
    source = """
    def f(x):
        if isinstance(x, str):  # check
            raise ValueError  # raise
        y = x  # copy
        try:  # try
            y = x and y  # logic
        except KeyError:  # handler
            y = x * 2  # sum
        y = g(  # long
            "a or b + c")
        return re.compile(y)  # regex
    """
    test = "def test_it():\n    with raises(ValueError):\n        f(1)\n"
    return failing_everywhere(source, Failure("Failed", "DID NOT RAISE", test_line=2), test)


def unasked():
    source = """
    class Point:
        def __repr__(self):
            return "point"  # words
        def __del__(self):
            close()  # clears
        def f(self):
            return 1  # plain
    """
    return failing_everywhere(source, Failure("AssertionError", test_line=2))


def asked():
    code, run = unasked()
    return code, run._replace(test_sources={"test_m.py": b"def test_it():\n    assert repr(Point())\n"})


def traced():
    """The trace of another group's test says nothing here. tests/experiments/trace/ checks the measures themselves."""
    code, run = unasked()
    lines = {name: Line(*place[:2]) for name, place in code.places.items()}
    own = Trace(TEST, relevance=tuple((lines["plain"], signal.name, 0.5) for signal in traces.SIGNALS))
    other = Trace("test_m.py::test_other", relevance=((lines["words"], "traced", 1),))
    return code, run._replace(findings=Findings(traces=(own, other)))


def strings():
    source = """
    def f(x):
        x = x.split(";")  # semicolon
        x = x.strip("z")  # letter
        return x.strip("q")  # neither
    """
    test = "def test_it():\n    assert f('a;b') == 'ab'\n"
    return failing_everywhere(source, Failure("AssertionError", "assert 'abz' == 'ab'", test_line=2), test)


def words():
    code = Code(
        {
            "invoice.py": """
            def rebate(x):
                return x  # named
            def first(x):
                rebate_rate = x  # uses
                return x  # beside
            def second(x):
                return overflow  # message
            def voucher(x):
                return x  # called
            """,
            "other.py": "def third(x):\n    return x  # none\n",
        }
    )
    test = "test_invoice.py::test_rebate"
    source = b"def test_rebate():\n    voucher(1)\n    assert 1 == 2\n"
    details = {test: {"failure": Failure("ValueError", "overflow", test_line=3)}}
    return code, code.run({test: " ".join(code.places)}, {}, details, test_sources={"test_invoice.py": source})


def steps():
    """With one failing test and no passing one, the focused Ochiai score is 1 for what the failing line needs."""
    code = Code(
        {
            "m.py": """
            def f():
                g()  # asserted
                g()  # feeds
                g()  # idle
                g()  # failing
            def h():
                g()  # apart
            """
        }
    )
    source = b"def test_it():\n    assert a()\n    x = b()\n    c()\n    assert d(x)\n"
    taken = tuple(
        Step(line, code.hits(names)) for line, names in enumerate(["asserted", "feeds", "idle apart", "failing"], 2)
    )
    details = {TEST: {"failure": Failure("AssertionError", test_line=5, steps=taken)}}
    return code, code.run({TEST: " ".join(code.places)}, {}, details, test_sources={"test_m.py": source})


def constants():
    code = Code({"m.py": "LIMIT = 5  # limit\ndef f():\n    return LIMIT  # reader\n"})
    return code, code.run({TEST: "reader"}, imported={"m.py": 0b110})


def mutants():
    code = Code(
        {
            "m.py": """
            def f(x):
                if x:  # branch
                    x = g(x)  # inner
                x = g(x)  # before
                return x  # last
            def g(x):
                return x  # closer
            def h(x):
                return x  # untried
            """
        }
    )

    def mutant(name, operator, effect, kept=0, broke=0):
        return MutantResult(*code.places[name], operator, 0, {TEST: effect}, kept, broke, 0.1)

    log = MutationLog(
        [
            mutant("branch", "comparison", Effect.CURED, kept=2),
            mutant("inner", "guard", Effect.CURED),
            mutant("inner", "call", Effect.SAME),
            mutant("before", "call", Effect.SAME),
            mutant("last", "deletion", Effect.CURED),
            mutant("last", "call", Effect.CURED, kept=4, broke=1),
            mutant("closer", "call", Effect.CLOSER, kept=3),
        ],
        [
            Sample(*code.places["branch"], 0, 1, 2, {TEST: ["x is None"]}),
            Sample(*code.places["before"], 0, 1, 2, {TEST: ["x is None"]}),
            Sample(*code.places["closer"], 0, 1, 6, {TEST: ["'-' in x"]}),
        ],
    )
    return code, code.run({TEST: " ".join(code.places)}, findings=Findings(mutation=log))


def ones(names):
    return dict.fromkeys(names.split(), 1)


PAIR, SOME = sqrt(3) / 2, 1 / sqrt(3)
RISES = {"entry": log(PAIR / 0.5), "twin": log(1 / PAIR)}
ASSERTED, IDLE = 0.1 / sqrt(3), 0.1

# A statement that is not listed has the value 0.
VALUES = {
    unasked: {"runs_unasked": ones("words clears")},
    asked: {"runs_unasked": ones("clears")},
    traced: {signal.name: {"plain": 0.5} for signal in traces.SIGNALS},
    counts: {
        "ochiai": {"entry": scaled(0.5), "pair": scaled(PAIR), "twin": scaled(PAIR), "only": 1, "some": scaled(SOME)},
        "ochiai_standing": {
            "only": 1,
            "pair": at_rank(2.5),
            "twin": at_rank(2.5),
            "some": at_rank(4),
            "entry": at_rank(5),
        },
        "sole_best": ones("only"),
        "failing_share": {**ones("entry pair twin only"), "some": 1 / 3},
        "in_every_failure": ones("entry pair twin only"),
        "in_varied_failures": ones("entry pair twin only"),
        "no_passing": ones("only some"),
        "missed_by_siblings": {"pair": 0.5, "twin": 0.5, **ones("only some")},
        "small_tie": {**ones("entry only some"), "pair": 1 - log(2, 30), "twin": 1 - log(2, 30)},
        "function_entry": dict.fromkeys(["entry", "pair", "twin", "only", "some"], scaled(0.5)),
        "chooses_rare_path": RISES,
        "changed": ones("twin"),
        "rare_change": {"twin": log(5, 1000)},
    },
    traceback: {
        "crashed_here": ones("crash"),
        "guards_the_error": ones("guard"),
        "let_the_error_through": {"handler": 0.5},
        "in_raising_function": ones("guard crash"),
        "in_traceback_function": ones("try call handler guard crash"),
    },
    shapes: {
        "size": {
            name: log(tokens, 40)
            for name, tokens in {
                "check": 5,
                "raise": 2,
                "copy": 3,
                "try": 2,
                "logic": 5,
                "handler": 3,
                "sum": 5,
                "long": 5,
                "regex": 5,
            }.items()
        },
        "several_lines": ones("long"),
        "is_raise": ones("raise"),
        "is_handler": ones("handler"),
        "only_passes_on": ones("copy"),
        "has_logic": ones("logic"),
        "has_arithmetic": ones("sum"),
        "has_string": ones("long"),
        "has_isinstance": ones("check"),
        "has_regex": ones("regex"),
        "by_a_check": ones("check copy"),
    },
    strings: {"shares_punctuation": ones("semicolon"), "in_the_difference": ones("letter")},
    steps: {
        "run_by_failing_line": ones("failing"),
        "feeds_failing_line": ones("failing feeds"),
        "fresh": ones("feeds idle apart failing"),
        "since_assertion": ones("feeds idle apart failing"),
        "focused_standing": {
            **dict.fromkeys(["feeds", "failing"], at_rank(1.5)),
            **dict.fromkeys(["idle", "apart"], at_rank(3.5)),
            "asserted": at_rank(5),
        },
        "function_best": {**ones("asserted feeds idle failing"), "apart": scaled(IDLE)},
        "chooses_failing_path": {"asserted": min(log(1 / ASSERTED) / 2, 1), "idle": min(log(1 / IDLE) / 2, 1)},
        "near_strong_suspect": {**ones("asserted feeds idle failing"), "apart": scaled(IDLE)},
    },
    constants: {"constant": ones("limit")},
    mutants: {
        "mutated": ones("branch inner before last closer"),
        "cure": ones("branch inner last"),
        "scarce_cure": dict.fromkeys(["branch", "inner", "last"], 1 / 3),
        "scarce_clean_cure": dict.fromkeys(["branch", "inner", "last"], 1 / 3),
        "witnessed_cure": {"branch": 2 / 4, "last": 4 / 8},
        "gentle_cure": ones("branch last"),
        "usual_cure": {"branch": 1 / 2, "inner": 1 / 3, "last": 2 / 3},
        "cure_at_branch": ones("branch"),
        "cure_by_repair": ones("branch"),
        "cure_by_removal": ones("last"),
        "cure_by_guard": ones("inner"),
        "cure_inside": ones("branch"),
        "cure_next": ones("before"),
        "cure_in_function": ones("branch inner before last"),
        "mending": ones("closer"),
        "closer_value": ones("closer"),
        "witnessed_mending": {"branch": 2 / 3, "last": 4 / 7, "closer": 3 / 4},
        "selective": {"branch": 2 / 3, "closer": 3 / 4},
        "selective_function": {**dict.fromkeys(["branch", "inner", "before", "last"], 2 / 3), "closer": 3 / 4},
        "inert": {"inner": 1 / 3, "before": 1 / 2},
        "edge_value": {"branch": 0.5, "before": 0.5},
        "odd_value_at_branch": {"branch": 0.5},
        "first_odd_value": {"branch": 0.5, "closer": 0.75},
    },
}

# How much a shared word counts depends on attention and rarity, so these give only the statements that match.
MATCHES = {
    "case_in_function_name": "named",
    "case_in_function": "named uses beside",
    "case_in_block": "uses",
    "name_in_function_name": "named",
    "name_in_statement": "uses",
    "message_in_statement": "message",
    "body_in_function_name": "named called",
    "body_in_function": "named uses beside called",
    "file_matches": "named uses beside message called",
}


@cache
def measured(scene):
    code, run = scene()
    recording = spectrum_of_run(run)
    evidence = Contrast(recording.spectrum, recording).evidence()
    statements = list(map(code.name_of, evidence.places))
    columns = measure_signals(evidence).T.tolist()
    return {name: dict(zip(statements, values, strict=True)) for name, values in zip(NAMES, columns, strict=True)}


@pytest.mark.parametrize(("scene", "signal"), [(scene, signal) for scene in VALUES for signal in VALUES[scene]])
def test_a_signal_has_the_value_that_its_definition_gives(scene, signal):
    values = {statement: value for statement, value in measured(scene)[signal].items() if value}
    assert values == pytest.approx(VALUES[scene][signal])


@pytest.mark.parametrize("signal", MATCHES)
def test_a_signal_of_words_marks_the_statements_that_share_them(signal):
    assert {name for name, value in measured(words)[signal].items() if value > 0.3} == set(MATCHES[signal].split())


def test_every_signal_is_tested_here_and_has_a_weight():
    shipped = load_weights()
    tested = [*MATCHES, *(signal for signals in VALUES.values() for signal, values in signals.items() if values)]
    assert sorted(set(tested)) == sorted(NAMES) == sorted({*shipped.signals, *shipped.deep})


def test_a_function_is_said_to_be_rarely_called_only_if_it_is():
    code = Code({"m.py": "def f():\n    g()  # rare\ndef g():\n    return 1  # usual\n"})

    def is_said(callers):
        passing = {f"t.py::test_{number}": "usual rare" if number < callers else "usual" for number in range(100)}
        [rare] = rank_run(
            code.run({TEST: "rare usual"}, passing), weights=Weights({"function_entry": 50})
        ).suspects.top(1)
        return "few passing tests call its function" in rare.reasons

    assert is_said(5) and not is_said(40)


def test_a_word_that_is_merely_the_functions_name_is_no_reason():
    code, run = words()
    suspects = rank_run(run).suspects
    reasons = {code.name_of(suspect.place): " ".join(suspect.reasons) for suspect in suspects}
    assert "overflow" in reasons["message"] and "rebate" in reasons["uses"]
    assert "shares" not in reasons["named"] + reasons["called"]
    assert not any("not true" in part.text for suspect in suspects for part in suspects.contributions(suspect))
