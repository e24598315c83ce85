"""Local-only against federated ranking, from untrained weights, with each project as a member.

    python -m benchmarks.federation.ranking RUNS [--cache FOLDER] [--trained-on OTHER_RUNS]

RUNS comes from record_bugs.py. A fifth of all bugs at a time is hidden from everyone and scored. Local-only fits a
project's other bugs by SMO. Federated releases and personalises as `fedrak join` does, and always adopts.
"""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.federation.rounds import PRIVACY, Setting, federate, gain, rule_settings
from benchmarks.localization.recorded_bugs import recorded_bugs
from benchmarks.script import parser_for
from sbfl_fed.federation.arrays import Floats, Named
from sbfl_fed.federation.models.interface import held_back
from sbfl_fed.federation.models.ranking import RANKING, Faults, named, signal_weights
from sbfl_fed.ranking.signals import NAMES
from sbfl_fed.tuning.faults import Fault
from sbfl_fed.tuning.quality import reciprocal_ranks
from sbfl_fed.tuning.training import Examples, train_weights

FOLDS = 5

Projects = dict[str, list[Fault]]


def splits(projects: Projects, repeats: int) -> Iterator[tuple[Projects, Projects]]:
    """What each member knows, and what is hidden from it."""
    ids = [fault.id for faults in projects.values() for fault in faults]
    for seed in range(repeats):
        folds = dict(zip(ids, np.random.default_rng(seed).permutation(len(ids)) % FOLDS, strict=True))
        for fold in range(FOLDS):
            known = {name: [f for f in faults if folds[f.id] != fold] for name, faults in projects.items()}
            yield known, {name: [f for f in faults if folds[f.id] == fold] for name, faults in projects.items()}


def measure(projects: Projects, start: Named, setting: Setting | None, repeats: int, *, personalised: bool) -> Floats:
    """Sums of reciprocal ranks for each project: of the weights as they arrive, and after personalising them."""
    sums, rng = np.zeros((len(projects), 2)), np.random.default_rng(0)
    for known, hidden in splits(projects, repeats):
        members = {name: Faults(faults) for name, faults in known.items()}
        team = federate(RANKING, start, list(members.values()), setting, rng) if setting else start
        for at, (name, member) in enumerate(members.items()):
            if hidden[name]:
                # Working alone, a project has no reason to hold faults back.
                chosen = ~held_back(member.marks) | (setting is None)
                own = member.personalise(team, chosen) if personalised else team
                sums[at] += [reciprocal_ranks(hidden[name], signal_weights(weights)).sum() for weights in (team, own)]
    return sums / repeats


def main() -> None:
    parser = parser_for(__doc__, "runs")
    parser.add_argument("--cache", type=Path)
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--trained-on", type=Path, help="start from weights trained on other projects' runs")
    options = parser.parse_args()
    projects: Projects = {}
    bugs: dict[str, int] = {}
    for bug in recorded_bugs([options.runs]):
        fault = bug.fault("plain", options.cache)
        projects.setdefault(bug.project, []).extend([fault] if fault else [])
        bugs[bug.project] = bugs.get(bug.project, 0) + 1
    sizes = np.array(list(bugs.values()), dtype=float)
    start = named(np.zeros(len(NAMES)))
    if options.trained_on:
        others = (bug.fault("plain", options.cache) for bug in recorded_bugs([options.trained_on]))
        start = named(train_weights(Examples([fault for fault in others if fault])))
    local = measure(projects, start, None, options.repeats, personalised=True)
    print(f"{sizes.sum():.0f} bugs, {len(sizes)} members")
    print("| Weights | MRR, no faults of its own | Gain | MRR, personalised | Gain |\n|---|---|---|---|---|")
    print("| Local only | {:.3f} | | {:.3f} | |".format(*local.sum(axis=0) / sizes.sum()))
    for setting in [Setting()] if options.trained_on else (*PRIVACY, *rule_settings()):
        scores = measure(projects, start, setting, options.repeats, personalised=setting in PRIVACY)
        cells = [
            f"{scores[:, at].sum() / sizes.sum():.3f} | {gain(scores[:, at], local[:, at], sizes)}" for at in range(2)
        ]
        print(f"| {setting.title} | {cells[0]} | {cells[1] if setting in PRIVACY else '|'} |", flush=True)


if __name__ == "__main__":
    main()
