"""No record is released twice, in seeded random histories of a codebase, its machines and its server."""

import random
import shutil
from collections import Counter
from contextlib import suppress

import numpy as np
import pytest

from federation.offline import STEPS, OfflineServer
from sbfl_fed.defects.tables.table import Table
from sbfl_fed.errors import InputError
from sbfl_fed.federation.member.folder import ledger_path
from sbfl_fed.federation.member.sending import Sender
from sbfl_fed.federation.models.defect import Rows
from sbfl_fed.federation.privacy import releases
from sbfl_fed.federation.privacy.ledger import Account, Ledger
from sbfl_fed.federation.privacy.releases import Release
from sbfl_fed.federation.protocol import Update
from sbfl_fed.project.state import State

MACHINES = ("ci", "laptop", "desktop")


class World:
    """A module's true identity is its number. It is in the table's labels, which no mark depends on."""

    def __init__(self, home, seed, monkeypatch):
        self.home, self.rng = home, random.Random(seed)
        home.mkdir()
        self.server = OfflineServer(home / "store", quorum=1)
        self.upstream, self.modules_made = {}, 0
        self.add_modules()
        self.checkouts = {machine: dict(self.upstream) for machine in MACHINES}
        self.backups, self.caches = [self.server.back_up("backup0")], []
        self.drafts = []  # the modules behind each release; its payload holds its position here
        monkeypatch.setattr(Rows, "release", lambda *call: ({"trait:any": self.note_draft(*call)}, 1))
        monkeypatch.setattr(Rows, "release_gain", lambda *call: Release(self.note_draft(*call), 1))
        monkeypatch.setattr(releases, "noised_count", lambda count, epsilon: count + self.rng.randint(-5, 5))

    def note_draft(self, rows, weights, chosen, epsilon, count):
        self.drafts.append(rows.table.labels[chosen].astype(int).tolist())
        return np.array([len(self.drafts) - 1.0])

    def times_released(self):
        """Sending the same payload again is no second release."""
        sent = {each.total["trait:any"][0] if isinstance(each, Update) else each.total for each in self.server.received}
        return Counter(module for position in sent for module in self.drafts[int(position)])

    def visit(self, machine, **options):
        modules = self.checkouts[machine]
        names = [path or str(position) for position, (path, _) in enumerate(modules.values(), 1)]
        values = np.array([[size, 1.0] for _, size in modules.values()])
        table = Table("", np.array(names, dtype=object), ("loc", "cbo"), values, np.array(list(modules), dtype=float))
        killed_when = self.rng.choice([None] * 6 + list(STEPS))
        self.server.visit(self.home / machine, {"defect": Rows.of(table)}, killed_when=killed_when, **options)

    def add_modules(self, machine=None):
        numbers = range(self.modules_made, self.modules_made + self.rng.choice([3, 15, 60]))
        self.modules_made = numbers.stop
        added = {n: (f"src/m{n}.py" if self.rng.random() < 0.9 else "", self.rng.random()) for n in numbers}
        self.upstream = added | self.upstream  # at the top, which shifts the rows that have no name

    def edit_modules(self, machine):
        for number in self.rng.sample(sorted(self.upstream), len(self.upstream) // 3):
            path, _ = self.upstream[number]
            if path and self.rng.random() < 0.3:
                path = f"moved{self.rng.randrange(9)}/m{number}.py"
            self.upstream[number] = path, self.rng.random()
        if len(self.upstream) > 5:
            del self.upstream[self.rng.choice(sorted(self.upstream))]

    def pull(self, machine):
        self.checkouts[machine] = dict(self.upstream)

    def work_a_day(self, machine):
        """The sender pulls first, and the others may lag. If there is no sender, someone takes over."""
        ledgers = {each: Ledger.load(ledger_path(State(self.home / each))) for each in MACHINES}
        senders = [each for each, ledger in ledgers.items() if ledger.account("defect").sends]
        if senders:
            self.pull(self.rng.choice(senders))
        else:
            self.take_over(machine)
        for each in self.rng.sample(MACHINES, 2):
            self.visit(each)

    def take_over(self, machine):
        self.visit(machine, take_over=["defect"])

    def claim_to_be_first(self, machine):
        """Even falsely, unless the server has forgotten the member: then nothing could contradict the user."""
        if not self.server.received or self.server.status()["members"][0]["updates"]:
            with suppress(InputError):
                self.visit(machine, first=True)

    def lose_cache(self, machine):
        shutil.rmtree(self.home / machine, ignore_errors=True)

    def save_cache(self, machine):
        if (self.home / machine).exists():
            self.caches.append(shutil.copytree(self.home / machine, self.home / f"cache{self.rng.random()}"))

    def restore_cache(self, machine):
        """Any machine's cache of any age. As in CI, it comes with a fresh checkout."""
        if self.caches:
            self.lose_cache(machine)
            shutil.copytree(self.rng.choice(self.caches), self.home / machine)
            self.pull(machine)

    def back_up_server(self, machine):
        self.backups.append(self.server.back_up(f"backup{len(self.backups)}"))

    def restore_server(self, machine):
        """An outdated ledger and a server that has forgotten the same turns would be the past itself over again.

        So, as the privacy reference requires, every ledger in use has heard of the last turn, and older ones go.
        """
        for each in MACHINES:
            self.server.visit(self.home / each, {})
        self.caches.clear()
        self.server.restore(self.rng.choice(self.backups))

    def run(self, steps):
        weights = {
            self.add_modules: 8,
            self.work_a_day: 10,
            self.edit_modules: 3,
            self.pull: 1,
            self.visit: 3,
            self.take_over: 2,
            self.save_cache: 2,
            self.restore_cache: 1,
            self.claim_to_be_first: 1,
            self.lose_cache: 1,
            self.back_up_server: 1,
            self.restore_server: 1,
        }
        self.claim_to_be_first("ci")
        for action in self.rng.choices(list(weights), list(weights.values()), k=steps):
            action(self.rng.choice(MACHINES))
        return self.times_released()


SEEDS, LENGTH = range(10), 80


def test_no_record_is_released_twice_and_many_are_released_once(tmp_path, monkeypatch):
    released, made = 0, 0
    for seed in SEEDS:
        world = World(tmp_path / str(seed), seed, monkeypatch)
        times = world.run(LENGTH)
        assert max(times.values(), default=0) <= 1, f"seed {seed}"
        released, made = released + len(times), made + world.modules_made
    assert released > made / 5


def take_over_without_catching_up(sender, records, take_over=Sender.take_over):
    pending = take_over(sender, records)
    sender.account.catching_up = False
    return pending


@pytest.mark.parametrize(
    "flaw",
    [
        (Account, "accounts_for", lambda account, turns: True),
        (Account, "recognises", lambda account, rows: np.isin(rows.marks, account.known)),
        (Sender, "take_over", take_over_without_catching_up),
    ],
    ids=lambda flaw: flaw[1],
)
def test_these_histories_catch_a_missing_safeguard(tmp_path, monkeypatch, flaw):
    monkeypatch.setattr(*flaw)
    histories = (World(tmp_path / str(seed), seed, monkeypatch).run(LENGTH) for seed in SEEDS)
    assert any(max(times.values(), default=0) > 1 for times in histories)
