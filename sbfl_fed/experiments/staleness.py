"""Whether reruns now would still say anything about a saved run."""

from sbfl_fed.project.secrets import unmask
from sbfl_fed.project.state import State
from sbfl_fed.runs.drift import drift
from sbfl_fed.runs.run import Run
from sbfl_fed.wording import first_few

MAX_NAMED = 5
REMEDY = "Run `pytest --fedrak` again, and then `fedrak why`."


def obstacle_to_reruns(run: Run, state: State) -> str | None:
    """Say why nothing can be verified against this run, or return None."""
    if run.invocation is None:
        return f"Nothing was rerun: an older fedrak saved this run, without pytest's arguments. {REMEDY}"
    if changed := drift(run, state):
        names = first_few(changed, MAX_NAMED)
        return f"Nothing was rerun or verified, because of changes since the run: {names}. {REMEDY}"
    if any("<secret:" in unmask(word) for word in run.invocation.arguments):
        return f"Nothing was rerun: a secret variable among pytest's arguments is no longer set. {REMEDY}"
    return None
