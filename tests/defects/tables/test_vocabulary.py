import pytest

from sbfl_fed.defects.tables.vocabulary import meaning_of, size_column


@pytest.mark.parametrize(
    ("meaning", "names"),
    [
        ("lines", ["LOC_TOTAL", "CountLineCode", "ncloc", "ck_oo_numberOfLinesOfCode"]),
        ("complexity", ["v(g)", "CYCLOMATIC_COMPLEXITY", "SumCyclomatic"]),
        ("earlier fixes", ["numberOfBugsFoundUntil:", "recent_fixes"]),
        ("staleness", ["days_since_change"]),
        (None, ["prefix", "locks", "wibble"]),
    ],
)
def test_different_tools_names_share_a_meaning(meaning, names):
    assert {meaning_of(name) for name in names} == {meaning}


def test_lines_of_code_are_preferred_to_all_lines():
    assert size_column(["CountLine", "LOC_BLANK", "CountLineCode"]) == 2
    assert size_column(["LOC_BLANK"]) is None
