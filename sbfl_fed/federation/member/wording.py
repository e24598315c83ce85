"""What `fedrak join` says about releases."""

from sbfl_fed.federation.member.spending import Pending, Spending
from sbfl_fed.federation.models.interface import FederatedModel, Records, held_back
from sbfl_fed.wording import plural


def describe_release(model: FederatedModel, pending: Pending) -> str:
    epsilon = pending.update.epsilon
    privacy = "without noise" if epsilon is None else f"noised at epsilon {epsilon:g}"
    return f"one sum of gradients from {plural(pending.records, model.noun)}, {privacy}"


def explain_no_release(spending: Spending, records: Records, presumed: int) -> str:
    model, held, new = spending.model, held_back(records.marks), int(spending.sendable(records).sum())
    if presumed:
        why = f"another machine of this member may have spent these {model.noun}s; any added to them will be sent"
        why += ". Give every machine the same invite" if model.shares_marks else " if .fedrak/ is kept"
    elif new:
        why = f"{plural(new, f'new {model.noun}')} so far, and a release takes {model.fewest}"
    elif held.all():
        why = f"{plural(len(held), model.noun)} so far, held back to judge the team's weights"
    else:
        why = f"no new {model.noun}s, and each is released only once, to any team"
    return f"{model.name}: nothing to send ({why})"
