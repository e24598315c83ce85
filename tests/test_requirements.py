import tomllib
from pathlib import Path

ROOT = Path(__file__).parent.parent


def test_the_lowest_versions_that_ci_installs_are_the_declared_ones():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    extras = project["optional-dependencies"]
    declared = [*project["dependencies"], *extras["learn"]]
    lines = (ROOT / "requirements/lowest.txt").read_text().splitlines()
    assert {line for line in lines if not line.startswith("#")} == {each.replace(">=", "==") for each in declared}
