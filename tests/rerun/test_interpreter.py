import pytest

from sbfl_fed.rerun.interpreter import flags_in, repeatable


@pytest.mark.parametrize(
    ("command", "flags"),
    [
        ("python -W error -uOO -X dev -X importtime -m pytest -W ignore", ("-Werror", "-O", "-O", "-Xdev")),
        ("python -bb bin/pytest -O", ("-b", "-b")),
        ("python -mpytest -b", ()),
        ("embedder --serve", ()),
    ],
)
def test_only_pythons_own_flags_are_kept(command, flags):
    assert flags_in(command.split()) == flags


def test_a_saved_run_cannot_give_the_interpreter_a_program():
    assert repeatable(["-cprint()", "-W", "script.py", "-Xpycache_prefix=/", "-O"]) == ("-O",)


def test_a_failure_that_needs_a_flag_comes_back_in_reruns(project):
    code = "import warnings\ndef old():\n    return 1\n"
    project.write({"api.py": code, "test_api.py": "import api\ndef test_old(): api.old()\n"}).commit()
    project.edit("api.py", "return 1", "warnings.warn('old')")
    assert project.run(launcher=("-W", "error::UserWarning", "-m", "pytest")).code == 1
    assert project.why().verdict == ("edit", True)
