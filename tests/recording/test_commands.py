import sys

import pytest

from sbfl_fed.recording.commands import BEHIND_SHELL, IGNORES_ENVIRONMENT, NO_PYTHON, RECORDABLE, CommandReader


@pytest.mark.skipif(sys.platform == "win32", reason="POSIX command lines")
@pytest.mark.parametrize(
    ("command", "verdict"),
    [
        ("python3.11 tool.py -I", RECORDABLE),
        ("python -Werror::ImportWarning -X Importtime -um tool -E", RECORDABLE),
        ("python -X utf8 -W error -B -u -sI tool.py", IGNORES_ENVIRONMENT),
        ("LANG=C timeout 5 env A=1 python -c 'print(1); print(2)' > out.txt", RECORDABLE),
        ("cd src && echo 1 | uv run python tool.py | sort", RECORDABLE),
        ("bash -lc 'python tool.py'", RECORDABLE),
        ("grep python notes.txt", NO_PYTHON),
        ("which python; env", NO_PYTHON),
        ("python tool.py; env", BEHIND_SHELL),
        ("python tool.py $PYTHONPATH", BEHIND_SHELL),
        ("PYTHONPATH=src python tool.py", BEHIND_SHELL),
        ("env -i python tool.py", BEHIND_SHELL),
        ("echo $(python tool.py)", BEHIND_SHELL),
        ("$PYTHON tool.py", BEHIND_SHELL),
        ("python 'unclosed", BEHIND_SHELL),
    ],
)
def test_a_command_is_followed_only_if_nothing_else_would_see_the_change(command, verdict, tmp_path):
    assert CommandReader(str(tmp_path), str(tmp_path)).verdict_on_shell(command) == verdict
