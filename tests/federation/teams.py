"""A real server on loopback, and members to visit it."""

import json
import os
import secrets
import ssl
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import httpx
import numpy as np
from flwr.app import Message

from sbfl_fed.federation.flower.envelope import unwrap, wrap
from sbfl_fed.federation.flower.node import Node
from sbfl_fed.federation.member.connection import connect
from sbfl_fed.federation.member.joining import join_once
from sbfl_fed.federation.models.defect import Rows
from sbfl_fed.federation.models.interface import Sources, held_back
from sbfl_fed.federation.protocol import Claim, Claims, Gain, Goodbye, Grants, Offer, Receipt, Update, Updates
from sbfl_fed.federation.server import roster
from sbfl_fed.federation.server.folder import ServerFolder
from sbfl_fed.federation.server.store import Store
from sbfl_fed.project.state import State
from sbfl_fed.ranking.signals import NAMES
from sbfl_fed.tuning.faults import Fault
from sbfl_fed.tuning.store import keep_fault

WATCHED = [sys.executable, str(Path(__file__).with_name("watched.py"))]
METRICS = ("loc", "wmc", "cbo", "rfc", "lcom", "dit")


class Server:
    def __init__(self, home, *options):
        self.home, self.options = home, options
        self.folder = ServerFolder(home / "state")
        self.port = 0

    def start(self, **environment):
        command = [*WATCHED, self.home / "watch", "serve", "--state", self.folder.path, "--port", str(self.port)]
        self.home.mkdir(exist_ok=True)
        self.process = subprocess.Popen(
            [*command, *self.options], cwd=self.home, env=os.environ | environment, stderr=subprocess.PIPE, text=True
        )
        self.log = ""
        for line in self.process.stderr:
            self.log += line
            if "fedrak invite" in line:
                break
        assert "serving at" in self.log, self.log
        self.port = self.folder.identity().port
        return self

    def kill(self):
        self.process.kill()
        if not self.process.stderr.closed:
            self.log += self.process.communicate()[1]

    def invite(self, name=None):
        with closing(Store(self.folder.database)) as store:
            return roster.invite_member(store, self.folder.identity(), name or f"m{secrets.token_hex(4)}")[0]

    def http(self, **options):
        trusted = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        trusted.load_verify_locations(self.folder.certificate)
        url = f"https://127.0.0.1:{self.port}"
        return httpx.Client(base_url=url, verify=trusted, trust_env=False, timeout=120, **options)

    def status(self):
        with self.http(auth=("", self.folder.password())) as http:
            return http.get("/api/status").json()

    def updates(self, name):
        """How many defect updates of this member were ever stored."""
        return len(self._bodies(name))

    def waiting_updates(self, name):
        return [json.loads(body) for body in self._bodies(name) if body]

    def _bodies(self, name):
        with closing(Store(self.folder.database)) as store, store.transaction() as database:
            query = "SELECT body FROM updates WHERE member = ? AND model = 'defect'"
            return [body for (body,) in database.execute(query, (name,))]

    def stored_bytes(self):
        return b"".join(path.read_bytes() for path in self.folder.path.rglob("*") if path.is_file())


def write_table(path, seed, rows=400, metrics=METRICS, cause="cbo", prefix="module"):
    """Modules whose defects follow one metric. A longer table starts with the rows of a shorter one."""
    values = np.random.default_rng(seed).normal(size=(rows, len(metrics) + 1))
    labels = 2 * values[:, metrics.index(cause)] + values[:, -1] > 1
    lines = [",".join(["name", *metrics, "defective"])]
    for number, (row, label) in enumerate(zip(np.exp(values[:, :-1] + 3), labels, strict=True)):
        lines.append(",".join([f"{prefix}{seed}_{number}.py", *(f"{value:.4f}" for value in row), str(int(label))]))
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("\n".join(lines) + "\n")
    return path


def releasable(table):
    """How many of the table's rows are not held back."""
    return int((~held_back(Rows.of(table).marks)).sum())


def keep_faults(project, numbers, tell=NAMES[0]):
    """Known faults in which one signal marks the faulty statement. The same number gives the same fault."""
    for number in numbers:
        rng = np.random.default_rng(number)
        values, faulty = 0.2 * rng.random((12, len(NAMES))), np.arange(12) == 0
        values[:, NAMES.index(tell)] = faulty
        keep_fault(State(project), Fault(f"{number:016x}", values, rng.uniform(0.5, 1, 12), faulty))
    return project


def join(invite, project, table=None, epsilon=4.2, **options):
    """`fedrak join --once` without a new process. Returns what it printed."""
    project.mkdir(exist_ok=True)
    lines = []
    join_once(invite, Sources(State(project), table, say=lines.append), epsilon, **options)
    return "\n".join(lines)


def events(folder):
    return [json.loads(line) for line in (folder / "events").read_text().splitlines()]


def send(invite, model="defect", again=None, gain=None, **changes):
    """A visit by a member whose update is whatever the test says. Returns the update and the server's receipt."""
    with connect(invite) as http:
        node = Node(http)

        def answer(question, payload):
            node.send(Message(wrap(payload), reply_to=question), question)
            return node.receive()

        question = node.receive()
        offer = unwrap(question, Offer)
        key = again.claim if again else secrets.token_hex(16)
        claim = Claim(id=key, model=model, follows=offer.turns.get(model, [None])[-1])
        question = answer(question, Claims(claims=[claim]))
        unwrap(question, Grants)
        total = {next(iter(offer.models[model].weights)): [secrets.randbelow(10**9) / 10**9]}
        fields = {"claim": key, "model": model, "version": offer.models[model].version, "epsilon": 4.2, "count": 20}
        update = again or Update.model_construct(**fields | {"total": total} | changes)
        gains = [] if gain is None else [Gain(**fields, total=20 * gain, noise=0.1)]
        question = answer(question, Updates.model_construct(updates=[update], gains=gains))
        node.send(Message(wrap(Goodbye()), reply_to=question), question)
        return update, unwrap(question, Receipt)
