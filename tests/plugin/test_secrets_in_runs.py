"""Neither ignored files nor secret variables reach a saved run or a report."""

import sys
import zipfile

import pytest

from sbfl_fed.project.secrets import unmask
from sbfl_fed.project.state import State
from sbfl_fed.runs.archive import load_run
from sbfl_fed.runs.hits import lines_in

REPORTS = [f"--fedrak-report={kind}=../out/{kind}" for kind in ("html", "sarif", "markdown")]
LOCAL = """
# a remark of madeup origin
TAX = 20
DB_PASSWORD = "madeup-hunter2"
def rounded(madeup_amount,
            digits=0):
    if madeup_amount > 5:
        return madeup_amount + 0
    return madeup_amount
"""


def written(project, finished):
    """Everything that FEDRak stored or wrote."""
    parts = [repr(finished.report).encode(), finished.out.partition("fedrak")[2].encode()]
    for path in [*State(project.root).folder.glob("*.zip"), *project.root.parent.glob("out/*")]:
        if path.suffix == ".zip":
            with zipfile.ZipFile(path) as archive:
                parts += [archive.read(name) for name in archive.namelist()]
        else:
            parts.append(path.read_bytes())
    return b"\n".join(parts)


@pytest.mark.parametrize("path", [None, ""], ids=["with git", "without the git program"])
def test_ignored_files_are_ranked_reused_and_compared_without_their_text(project, path):
    project.write({".gitignore": "*local*", "local_settings.py": LOCAL})
    project.write({"shop.py": "from local_settings import TAX, rounded\ndef total(p):\n    return rounded(p + TAX)\n"})
    tests = "import shop, local_settings as s\ndef test_big(): assert shop.total(1) == 21, s.DB_PASSWORD\n"
    project.write({"test_shop.py": tests, "test_local.py": "import shop\ndef test_small(): shop.total(-19)  # madeup"})
    project.commit()
    env = None if path is None else {"PATH": path}
    project.run(env=env)
    project.edit("local_settings.py", "+ 0", "+ 1")
    finished = project.run("test_shop.py", "--tb=no", "-rN", *REPORTS, env=env)
    assert finished.first == ("local_settings.py", 7) and finished.statements[0]["function"] == "rounded"
    assert finished.spectrum["local_settings.py", 6] == (1, 1)
    assert finished.spectrum["local_settings.py", 2] == (1, 1)
    assert lines_in(load_run(State(project.root).last_run).changed["local_settings.py"]) == [7]
    assert b"madeup" not in written(project, finished)


def test_a_secret_variable_is_masked_in_messages_ids_arguments_and_edits(project, monkeypatch):
    token = "madeup-" + "0123456789abcdef" * 4 + "-madeup"
    monkeypatch.setenv("API_TOKEN", token)
    tests = """
    import os, pytest, api
    @pytest.mark.parametrize("token", [os.environ["API_TOKEN"]])
    def test_scheme(token):
        assert api.header(token) == "Bearer"
    def test_other(): pass
    """
    project.write({"api.py": "def header(token):\n    return f'token {token}'\n", "test_api.py": tests})
    finished = project.run("--tb=no", "-rN", f"--override-ini=junit_suite_name={token}", *REPORTS)
    assert b"madeup" not in written(project, finished) and b"89abcdef" not in written(project, finished)
    run = load_run(State(project.root).last_run)
    assert unmask(run.failing[0].id) == f"test_api.py::test_scheme[{token}]"
    assert f"--override-ini=junit_suite_name={token}" in map(unmask, run.invocation.arguments)
    assert project.run("-k", "other").says("1 test failed earlier")


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no such modes")
def test_an_existing_state_folder_becomes_owner_only(tmp_path):
    state = State(tmp_path)
    state.folder.mkdir()
    state.folder.chmod(0o755)
    state.create()
    assert state.folder.stat().st_mode & 0o777 == 0o700


def test_strings_of_an_ignored_test_and_a_secret_pasted_into_code_are_withheld(project):
    project.write({".gitignore": "test_local.py", "api.py": "def login(word, hint):\n    return False\n"}).commit()
    project.write({"test_local.py": "import api\ndef test_login(): assert api.login('madeup-hunter2', 'madeup words')"})
    project.edit("api.py", "False", "word == 'madeup-token-12345'")
    finished = project.run("--tb=no", "-rN", *REPORTS, env={"API_TOKEN": "madeup-token-12345"})
    assert finished.first == ("api.py", 2) and b"madeup" not in written(project, finished)
