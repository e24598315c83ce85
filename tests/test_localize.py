import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from made_runs import Code
from sbfl_fed.localize import rank_run
from sbfl_fed.results import Cause, Change, Hunk, Lead, Line, Place, Proposal, Trace
from sbfl_fed.runs.findings import Answer, Conclusion, Findings
from sbfl_fed.runs.mutation_log import MutationLog
from sbfl_fed.runs.run import EVERY_NAME, Difference, Failure

SHOP = """
import math  # import

def rebate(total):
    rate = 5  # rate
    return total * rate / 100  # rebate

def price(total, member):
    total = math.ceil(total)  # round
    if member:  # member
        total += rebate(total)  # add
    return total  # price

def ship(weight):
    if weight > 100:  # heavy
        raise ValueError("too heavy")  # refuse
    return RATES[weight]  # lookup

def label(text):
    return text.title()  # label
"""
CODE = Code({"shop.py": SHOP})
MEMBER, SHIP = "t.py::test_member", "t.py::test_ship"
RAN = {MEMBER: "round member add rate rebate price", SHIP: "heavy lookup"}
PASSING = {"t.py::test_guest": "round member price", "t.py::test_label": "label"}
ONE = {MEMBER: RAN[MEMBER]}


def names(suspects, count=100):
    return [CODE.name_of(suspect.place) for suspect in suspects.top(count)]


def ids(ranking):
    return [[test.id for test in group.tests] for group in ranking.groups]


def hunk(name, *, deletion=False):
    file, line = CODE.places[name]
    return Hunk(file, line, ("    check()",), () if deletion else ("new",))


def since_green(*changes, edited="", failing=ONE, **fields):
    if edited:
        changes = (Change("edit", "shop.py"), *changes)
    fields = {"passed_before": list(failing), "hunks": [hunk(name) for name in edited.split()], **fields}
    differences = [Difference(change, (EVERY_NAME,)) for change in changes]
    changed = CODE.hits(edited)
    return CODE.run(failing, PASSING, changed=changed, changed_since="v1", differences=differences, **fields)


def concluded(run, *conclusions, **findings):
    return rank_run(run._replace(findings=Findings(conclusions, **findings)))


def undone(*hunks, tests=(MEMBER,)):
    return Conclusion(tests, Cause("edit", True, "Undone.", hunks=hunks))


def highest_chance(ranking):
    lists = [ranking.suspects, *(group.suspects for group in ranking.groups)]
    return max(row.probability for suspects in lists for row in [*suspects, *suspects.functions()])


@settings(max_examples=40, derandomize=True, deadline=None, database=None)
@given(
    st.lists(st.sets(st.sampled_from(sorted(CODE.places)), max_size=4), min_size=1, max_size=20),
    st.lists(st.tuples(st.sets(st.integers(0, 25)), st.sampled_from(["edit", "flaky", "order", "code"])), max_size=4),
    st.sampled_from(["fedrak", "ochiai", "fedrak-paper"]),
)
def test_every_failure_is_in_exactly_one_group_and_chances_add_up(rows, claims, formula):
    failing = {f"t.py::test_{number}": " ".join(row) for number, row in enumerate(rows)}
    conclusions = tuple(
        Conclusion(tuple(f"t.py::test_{n}" for n in tests), Cause(kind, kind != "code", hunks=(hunk("label"),)))
        for tests, kind in claims
    )
    ranking = rank_run(CODE.run(failing, PASSING, findings=Findings(conclusions)), formula)
    assert sorted(test for group in ids(ranking) for test in group) == sorted(failing)
    for group in ranking.groups:
        if group.elsewhere is not None:
            assert group.elsewhere + sum(suspect.probability for suspect in group.suspects) == pytest.approx(1)
        assert {suspect.column for suspect in group.suspects} <= {suspect.column for suspect in ranking.suspects}


def test_each_conclusion_is_a_group_however_many_there_are():
    failing = {f"t.py::test_{number}": "label" for number in range(30)}
    conclusions = [Conclusion((test,), Cause("order", True, test)) for test in list(failing)[:28]]
    ranking = concluded(CODE.run(failing, PASSING), *conclusions)
    assert [len(group.tests) for group in ranking.groups] == [2] + [1] * 28 and ranking.reran
    assert all(group.cause.summary == group.tests[0].id == group.cause.rerun[0] for group in ranking.groups[1:])


@pytest.mark.parametrize("frames", [(), (CODE.places["lookup"],)])
def test_one_error_in_400_tests_is_one_cause(frames):
    own = ["rate", "label", "add", "round", ""]
    failing = {f"t{number % 7}.py::test_{number}": own[number % 5] for number in range(400)}
    details = {
        test: {"failure": Failure("OSError", f"OSError: no server at port {5000 + number}", frames)}
        for number, test in enumerate(failing)
    }
    ranking = rank_run(CODE.run({**failing, "t.py::test_other": "heavy"}, PASSING, details))
    assert [len(group.tests) for group in ranking.groups] == [400, 1]


def test_equal_messages_of_failed_assertions_join_nothing():
    assert ids(rank_run(CODE.run(RAN, PASSING))) == [[MEMBER], [SHIP]]


def test_without_history_the_likeliest_kind_is_code():
    [group] = rank_run(CODE.run(ONE, PASSING)).groups
    assert (group.cause.kind, group.cause.verified, group.cause.rerun) == ("code", False, (MEMBER,))
    assert group.elsewhere < 0.2 and not group.weak


def test_an_edit_that_only_the_failure_ran_is_the_likeliest_cause():
    [group] = rank_run(since_green(edited="add")).groups
    assert (group.cause.kind, group.cause.files, group.changes) == ("edit", ("shop.py",), (Change("edit", "shop.py"),))
    assert names(group.suspects, 1) == ["add"] and group.suspects.top(1)[0].probability > 0.7


RIVALS = [Change("test", "t.py"), Change("data", "a.json"), Change("dependency", "lib"), Change("environment", "TZ")]


@pytest.mark.parametrize("change", RIVALS, ids=lambda change: change.kind)
def test_another_kind_of_change_caps_statements_and_functions(change):
    assert highest_chance(rank_run(since_green(change, edited="rate rebate"))) <= 0.5
    alone = rank_run(since_green(change))
    [group] = alone.groups
    assert highest_chance(alone) <= 0.2 and group.elsewhere > 0.6 and "weak" in group.weak
    assert (group.cause.kind, group.cause.files + group.cause.names) == (change.kind, (change.name,))


@pytest.mark.parametrize(
    ("change", "commits", "kind"),
    [
        (Change("test", "t.py", "2 edits"), {}, "code"),
        (Change("test", "t.py", "new tests"), {".": "abc"}, "code"),
        (Change("test", "t.py", "2 edits"), {".": "abc"}, "test"),
        (Change("test", "conftest.py", "added"), {".": "abc"}, "test"),
    ],
)
def test_only_a_new_test_points_to_an_old_bug(change, commits, kind):
    [group] = rank_run(since_green(change, passed_before=(), baseline_commits=commits)).groups
    assert group.cause.kind == kind


def test_it_is_said_when_nothing_changed_since_the_tests_passed():
    ranking = rank_run(since_green())
    assert ranking.groups[0].cause.summary.startswith("Nothing changed since v1") and highest_chance(ranking) <= 0.2
    assert "Nothing changed" not in rank_run(since_green(passed_before=())).groups[0].cause.summary


@pytest.mark.parametrize("formula", ["fedrak", "dstar"])
def test_a_verified_edit_heads_its_group_and_the_whole_list_likeliest_first(formula):
    findings = Findings((undone(hunk("import"), hunk("label"), hunk("round"), hunk("rebate")),))
    ranking = rank_run(CODE.run(RAN, PASSING, findings=findings), formula)
    for suspects in (ranking.groups[0].suspects, ranking.suspects):
        assert names(suspects, 4) == ["rebate", "round", "import", "label"]
        assert suspects.functions(1)[0].function == "rebate"
    unrun = ranking.suspects.top(4)[-1]
    assert (unrun.failed, unrun.passed) == (0, 1) and "undoing" in unrun.reasons[0]


def test_a_verified_deletion_is_shown_by_its_neighbours_even_if_the_module_did_not_import():
    details = {"t.py": {"line": 0, "failure": Failure("ImportError", "cannot import name 'check'")}}
    [group] = concluded(
        CODE.run({"t.py": ""}, details=details), undone(hunk("member", deletion=True), tests=("t.py",))
    ).groups
    assert names(group.suspects) == ["round", "member"] and group.elsewhere < 0.05


def test_the_neighbour_of_a_deletion_is_not_called_changed():
    run = since_green(edited="round member add", hunks=[hunk("member", deletion=True), hunk("add")])
    first = {CODE.name_of(suspect.place): suspect.reasons[:1] for suspect in rank_run(run).suspects}
    assert first["add"] == ("changed since v1",)
    assert first["round"] == first["member"] == ("beside lines deleted since v1",)


def test_cleared_edits_lose_their_boost_and_are_still_listed():
    run = since_green(edited="round")
    [group] = concluded(run, Conclusion((MEMBER,), Cause("code"), edits_cleared=True)).groups
    assert names(group.suspects) == names(rank_run(CODE.run(ONE, PASSING)).suspects) != names(rank_run(run).suspects)
    assert group.changes == (Change("edit", "shop.py"),)


@pytest.mark.parametrize("kind", ["test", "data", "dependency", "environment", "order", "unknown"])
def test_after_reruns_only_an_edit_or_code_gives_a_line_over_a_fifth(kind):
    assert highest_chance(concluded(since_green(edited="add"), Conclusion((MEMBER,), Cause(kind)))) <= 0.2


def test_a_flaky_test_accuses_no_line():
    ranking = concluded(CODE.run(RAN, PASSING), Conclusion((MEMBER,), Cause("flaky", True)))
    assert (len(ranking.groups[0].suspects), ranking.groups[0].elsewhere) == (0, 1)
    assert set(names(ranking.suspects)) == {"heavy", "lookup"}


def test_a_lead_goes_first_only_if_it_cured_the_whole_group():
    file, line = CODE.places["round"]
    run = CODE.run({**ONE, "t.py::test_twin": RAN[MEMBER]}, PASSING)

    def first_two(*cured):
        lead = Lead(Place(file, line, line), "a", "b", cured, ())
        return concluded(run, mutation=MutationLog(leads=[lead])).suspects.top(2)

    first, second = first_two(MEMBER, "t.py::test_twin")
    assert first.place.line == line and first.probability > second.probability
    assert first_two(MEMBER)[0].place.line != line


def test_an_answer_heads_its_group_in_its_own_order_and_brings_its_proposal():
    named = (
        *(Line(*CODE.places[name]) for name in ("price", "label", "round")),
        Line("no.py", 1),
        Line("shop.py", 999),
    )
    answer, trace = Answer((MEMBER,), named, Proposal("Because.")), Trace(SHIP)
    member, ship = concluded(CODE.run(RAN, PASSING), answers=(answer,), traces=(trace,)).groups
    assert names(member.suspects, 3) == ["price", "label", "round"]
    assert (member.proposal, member.trace, ship.proposal, ship.trace) == (answer.proposal, None, None, trace)


def test_notes_on_the_reruns_are_shown():
    ranking = concluded(CODE.run(ONE, PASSING), notes=("The budget ran out.",))
    assert ranking.reran and ranking.notes == ["The budget ran out."]


def test_what_was_not_recorded_is_said_and_gets_no_percentage():
    details = {test: {"unrecorded": "crashed its process"} for test in (MEMBER, "u.py::test_dies")}
    ranking = rank_run(CODE.run({**ONE, "u.py::test_dies": ""}, PASSING, details))
    [note] = ranking.notes
    assert "crashed its process" in note and "no project code" not in note
    assert {suspect.probability for suspect in ranking.suspects} == {None} == {g.elsewhere for g in ranking.groups}


def test_only_a_test_that_ran_nothing_is_said_to_have_run_no_project_code():
    ranking = rank_run(CODE.run({"t.py::test_idle": "", "u.py": ""}, PASSING, {"u.py": {"line": 0}}))
    assert [note.split()[:3] for note in ranking.notes] == [["t.py::test_idle", "ran", "no"], ["u.py", "could", "not"]]
    assert [group.cause.kind for group in ranking.groups] == ["unknown"] * 2


def test_subtests_are_ranked_apart_and_counted_as_their_test():
    failing = {f"{MEMBER} (n={number})": "add" for number in (1, 2)}
    passing = {f"{MEMBER} (n=3)": "round", MEMBER: "", f"{SHIP} (n=1)": "heavy", SHIP: ""}
    details = {test: {"parent": test.split()[0]} for test in [*failing, *passing] if " " in test}
    run = CODE.run(failing, passing, {**details, MEMBER: {"outcome": "ignored"}})
    ranking = concluded(run, Conclusion((MEMBER,), Cause("code", summary="Old.")))
    assert ranking.tally[:3] == (1, 1, 0) and ids(ranking) == [list(failing)]
    assert ranking.groups[0].cause == Cause("code", summary="Old.", rerun=(MEMBER,))


@pytest.mark.parametrize("copies", [1, 17])
def test_an_unverified_cure_goes_first_only_if_it_was_narrowed_down(copies):
    cause = Cause("edit", hunks=(hunk("round"),) * copies)
    run = CODE.run(ONE, PASSING)
    [group] = concluded(run, Conclusion((MEMBER,), cause)).groups
    [first] = group.suspects.top(1)
    expected = "round" if copies == 1 else names(rank_run(run).suspects, 1)[0]
    assert CODE.name_of(first.place) == expected
    assert ("seems to cure" in "".join(first.reasons)) == (copies == 1)
