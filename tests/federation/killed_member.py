"""Kills a member at every step of a visit, then lets it join again: `python killed_member.py FOLDER TABLE INVITE...`.

A step is an HTTP request or a file being replaced. Each invite gets one, and the script prints how many it reached.
"""

import os
import signal
import sys
from itertools import count
from pathlib import Path

from sbfl_fed.federation.invites import Invite
from sbfl_fed.federation.member.connection import PinnedTransport
from sbfl_fed.federation.member.folder import ledger_path
from sbfl_fed.federation.member.joining import join_once
from sbfl_fed.federation.models.interface import Sources
from sbfl_fed.project.state import State


def die_after(step):
    steps = count()

    def fatal(function):
        def call(*arguments):
            result = function(*arguments)
            polled = len(arguments) == 2 and str(getattr(arguments[1], "url", "")).endswith(
                ("pull-messages", "pull-object")
            )
            if not polled and next(steps) == step:
                os.kill(os.getpid(), signal.SIGKILL)
            return result

        return call

    os.replace = fatal(os.replace)
    PinnedTransport.handle_request = fatal(PinnedTransport.handle_request)


def join_in_child(line, project, table, fatal_step):
    """Forking saves a second of imports each time. Returns whether the child was killed."""
    if (child := os.fork()) == 0:
        die_after(fatal_step)
        first = not ledger_path(State(project)).exists()
        join_once(Invite.parse(line), Sources(State(project), table), 4.2, first=first)
        os._exit(0)
    code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    assert code in (0, -signal.SIGKILL)
    return code != 0


folder, table, *invites = sys.argv[1:]
for step, line in enumerate(invites):
    killed = join_in_child(line, Path(folder, str(step)), Path(table), step)
    join_in_child(line, Path(folder, str(step)), Path(table), None)
    if not killed:
        print(step + 1)
        break
