import re
from importlib.metadata import version

import pytest

from sbfl_fed.defects.learning.learners import LEARNERS
from sbfl_fed.federation.aggregation import RULES
from sbfl_fed.ranking.formulas import FORMULAS
from sbfl_fed.reports.formats import FORMATS


def test_version(fedrak):
    assert fedrak("--version").stdout == f"fedrak {version('fedrak')}\n"


def test_a_command_whose_extra_is_missing_prints_how_to_add_it(fedrak, tmp_path):
    (tmp_path / "sitecustomize.py").write_text("import sys; sys.modules['polars'] = None")
    (tmp_path / "table.csv").write_text("name,loc\na,1\n")
    done = fedrak("predict", "table.csv", env={"PYTHONPATH": str(tmp_path)})
    assert done.returncode == 1 and 'pip install "fedrak[learn]' in done.stderr and "Traceback" not in done.stderr


@pytest.mark.parametrize(
    ("command", "names"),
    [("rank", [*FORMULAS, *FORMATS]), ("train", LEARNERS), ("serve", RULES)],
    ids=["rank", "train", "serve"],
)
def test_help_is_plain_and_lists_every_row_of_a_table(fedrak, command, names):
    text = fedrak(command, "--help", env={"COLUMNS": "200"}).stdout
    assert "\\[" not in text
    assert set(names) <= set(re.findall(r"[\w-]+", text))


def test_a_report_does_not_replace_the_run_that_it_is_made_from(fedrak, project):
    project.with_calc().run()
    saved = (project.root / ".fedrak/last-run.zip").read_bytes()
    done = fedrak("rank", "--report", "json=.fedrak/last-run.zip", cwd=project.root)
    assert (done.returncode, (project.root / ".fedrak/last-run.zip").read_bytes()) == (2, saved)
