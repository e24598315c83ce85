import pytest

from sbfl_fed.errors import FedrakError
from sbfl_fed.runs.archive import load_run
from sbfl_fed.tuning.seeding import seed_faults


def test_a_seeded_fault_is_recorded_as_the_plugin_records_it(project, monkeypatch):
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    project.with_calc().edit("calc.py", "n * 2", "-(-n / 2)")
    before = {path: path.read_bytes() for path in project.root.rglob("*")}
    seeded = seed_faults(project.root, 3, 120, [], lambda done: None)
    assert {path: path.read_bytes() for path in project.root.rglob("*")} == before
    assert len({line for _, _, line in seeded}) == 3

    run, file, line = seeded[0]
    pairs = zip(run.sources[file].splitlines(), before[project.root / file].splitlines(), strict=True)
    assert [number for number, (new, old) in enumerate(pairs, 1) if new != old] == [line]
    project.write({file: run.sources[file]}).run()
    real = load_run(project.root / ".fedrak" / "last-run.zip")
    assert [(r.id, r.outcome) for r in run.results] == [(r.id, r.outcome) for r in real.results]
    assert [(r.failure, run.hits(r)) for r in run.failing] == [(r.failure, real.hits(r)) for r in real.failing]


def test_the_cases_of_one_parametrized_test_count_as_one_against_a_mutant(project, monkeypatch):
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    tests = """
    import calc, pytest
    @pytest.mark.parametrize("n", range(10, 40))
    def test_add(n): assert calc.add(n, 5) == n + 5
    """
    [(run, _, _)] = seed_faults(project.with_calc().write({"test_calc.py": tests}).root, 1, 120, [], lambda done: None)
    assert len(run.failing) == 30


def test_a_project_with_no_passing_test_is_an_error(project):
    with pytest.raises(FedrakError, match="no test passed"):
        seed_faults(project.root, 3, 120, [], lambda done: None)
