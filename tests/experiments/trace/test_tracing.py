import pytest

from sbfl_fed.runs.archive import load_run

CART = """
class Cart:
    def __init__(self, prices):
        self.prices = list(prices)  # builds
        self.label = "cart"  # unused

    def total(self, years):
        amount = sum(self.prices)
        if years > 1:  # parts
            amount = discounted(amount, years)  # calls
        return amount

    def __repr__(self):
        return f"Cart({self.label})"  # formats

def discounted(amount, years):
    rebate = amount * years // 100
    return amount + rebate  # bug
"""
CART_TESTS = """
from cart import Cart

def test_new_member():
    assert Cart([100]).total(0) == 100

def test_old_member():
    cart = Cart([2000, 400])
    due = cart.total(5)  # asks
    assert due == 2280  # checks
"""


@pytest.fixture
def cart(project):
    return project.write({"cart.py": CART, "test_cart.py": CART_TESTS})


def trace_of(project):
    [trace] = load_run(project.root / ".fedrak" / "last-run.zip").findings.traces
    return trace


def values_at(project, marker):
    place = project.place(marker)
    return {value.expression: value.failing for value in trace_of(project).values if value.place == place}


def measures_at(project, marker):
    place = project.place(marker)
    return {name: value for line, name, value in trace_of(project).relevance if line == place}


def test_a_trace_gives_the_values_their_way_to_the_assertion_and_each_statements_bearing(cart):
    run = cart.deep()
    trace = trace_of(cart)
    assert (trace.test, trace.passing_test) == ("test_cart.py::test_old_member", "test_cart.py::test_new_member")
    assert values_at(cart, "bug") == {"amount": "2400", "rebate": "120", "returns": "2520"}
    assert trace.parting == cart.place("parts")
    assert [value.place for value in trace.chain[-2:]] == [cart.place("asks"), cart.place("checks")]
    assert trace.chain[-1][1:3] == ("due", "2520")
    assert run.says("rebate = 120")

    bug, builds, unused = (measures_at(cart, marker) for marker in ("bug", "builds", "unused"))
    assert bug["bears_on_failure"] == builds["bears_on_failure"] == unused["traced"] == 1
    assert not {"bears_on_failure", "near_failure", "flows_into_failure"} & unused.keys()
    assert bug["flows_into_failure"] > builds["flows_into_failure"] > 0
    assert "only_builds_input" in builds and "only_builds_input" not in bug
    assert bug["first_run_late"] > builds["first_run_late"]
    assert (bug["shallow_call"], builds["shallow_call"]) == (0.5, 1)
    assert bug["returns_wrong_part"] == bug["makes_wrong_part"] == 1 and "makes_wrong_part" not in builds
    parts = measures_at(cart, "parts")
    assert parts["parts_from_passing"] == 1 and "near_failure" in parts and "flows_into_failure" not in parts


def test_a_verified_edit_gets_its_values_beside_a_passing_tests(cart):
    cart.edit("cart.py", "amount + rebate", "amount - rebate")
    cart.edit("test_cart.py", "Cart([100]).total(0) == 100", "Cart([10]).total(2) == 10")
    cart.run()
    cart.edit("cart.py", "amount - rebate", "amount + rebate")
    assert cart.deep().verdict == ("edit", True)
    shown = [value[1:] for value in trace_of(cart).values]
    assert shown == [("amount", "2400", "10"), ("rebate", "120", "0"), ("returns", "2520", "10")]


def test_values_that_say_nothing_are_left_out(project):
    code = "def scale(lock, n, factor):\n    return lock and n * factor  # bug\n"
    tests = """
    import pytest
    from scaling import scale
    @pytest.mark.parametrize("n", [0, 1])
    def test_scale(n):
        assert scale(object(), n, 2) == 0
    """
    project.write({"scaling.py": code, "test_scaling.py": tests}).deep()
    shown = [value[1:] for value in trace_of(project).values]
    assert shown == [("n", "1", "0"), ("factor", "2", None), ("returns", "2", "0")]


def test_the_turn_of_a_loop_that_failed_is_the_one_shown(project):
    tests = """
    from calc import halve
    def test_all():
        halves = [halve(n) for n in range(-1, -150, -1)]
        wrong = halve(-700)
        halve(-9)
        assert wrong == -350
    """
    project.with_calc().write({"test_calc.py": tests}).deep()
    assert values_at(project, "bug") == {"n": "-700", "returns": "-1400"}
    assert measures_at(project, "bug")["runs_often"] == 1


def test_a_subtest_is_traced_and_mutated_by_itself(project):
    """One subtest stays wrong under every mutant of the other's fault, so their test as a whole is never cured."""
    tests = """
    import unittest
    from calc import add, halve
    class Cases(unittest.TestCase):
        def test_all(self):
            with self.subTest("other"):
                self.assertEqual(add(1, 1), "two")
            for n in (4, -4, 8):
                with self.subTest(n=n):
                    self.assertEqual(halve(n), n / 2)
    """
    project.with_calc().write({"test_calc.py": tests}).deep()
    failing = "test_calc.py::Cases::test_all (n=-4)"
    mutants = load_run(project.root / ".fedrak" / "last-run.zip").findings.mutation.mutants
    [cure] = [mutant for mutant in mutants if mutant.change == "`n / 2` in place of `n * 2`"]
    assert cure.effects == {failing: "P"}

    project.edit("test_calc.py", '"two"', "2")
    [lead] = [lead for lead in project.deep().report["leads"] if lead["line"] == project.place("bug")[1]]
    assert lead["cured"] == [failing]
    assert trace_of(project)[:2] == (failing, "test_calc.py::Cases::test_all (n=4)")
    assert values_at(project, "bug") == {"n": "-4", "returns": "-8"}


def test_code_that_a_cache_hid_is_listed(project):
    code = """
    RATES = {}
    def load(country):
        return {"fr": 2}[country] / 10  # bug
    def rate(country):
        if country not in RATES:
            RATES[country] = load(country)
        return RATES[country]
    """
    tests = """
    from rates import rate
    def test_known():
        assert rate("fr")
    def test_value():
        assert rate("fr") == 0.02
    """
    project.write({"rates.py": code, "test_rates.py": tests})
    run = project.deep()
    assert project.place("bug") in [hidden for hidden, _ in trace_of(project).hidden]
    assert run.counts("bug") == (1, 1)


def test_a_long_test_gets_values_but_no_slice(project):
    code = "def count(n):\n    total = 0\n    for step in range(n):\n        total += 2  # bug\n    return total\n"
    tests = "from loop import count\ndef test_long():\n    assert count(100_000) == 100_000\n"
    project.write({"loop.py": code, "test_loop.py": tests}).run("--fedrak-deep", "--fedrak-budget=40")
    trace = trace_of(project)
    assert trace.values and not trace.relevance and not trace.chain


def test_a_method_that_only_formats_is_marked(cart):
    cart.edit("test_cart.py", "due = cart.total(5)", "due = cart.total(5) if str(cart) else 0")
    cart.deep()
    assert "only_formats" in measures_at(cart, "formats") and "only_formats" not in measures_at(cart, "bug")


def test_secrets_and_withheld_files_are_not_shown(project):
    secret, local = "s3cr3t-" + "x9Yz" * 60, "kept out of git " * 15
    code = """
    import os
    from local import PHRASE
    def size():
        text = "a" * 150 + os.environ["SHOP_TOKEN"]
        phrase = PHRASE
        return len(text) + len(phrase)  # bug
    """
    files = {"sizes.py": code, "local.py": f"PHRASE = {local!r}\n", ".gitignore": "local.py\n"}
    project.write({**files, "test_sizes.py": "from sizes import size\ndef test_size():\n    assert size() == 0\n"})
    project.commit()
    project.deep(env={"SHOP_TOKEN": secret})
    shown = repr(trace_of(project).values)
    assert "<secret>" in shown and "s3cr3t" not in shown and "kept out" not in shown
