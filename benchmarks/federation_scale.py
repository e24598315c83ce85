"""Times `fedrak join --once` on a 1,000-row table, then has many members visit one server at the same moment.

python benchmarks/federation_scale.py [--members 50]

The crowd runs as threads of this process, each with its own invite, folder, key and connection. POSIX only.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from sbfl_fed.federation.invites import Invite
from sbfl_fed.federation.member.joining import join_once
from sbfl_fed.federation.models.interface import Sources
from sbfl_fed.federation.server import roster
from sbfl_fed.federation.server.folder import ServerFolder
from sbfl_fed.privacy.releases import DEFAULT_EPSILON
from sbfl_fed.project.state import State

FEDRAK = [sys.executable, "-m", "sbfl_fed_cli"]
METRICS = "wmc,dit,noc,cbo,rfc,lcom,ca,ce,npm,lcom3,loc,dam,moa,mfa,cam,ic,cbm,amc,max_cc,avg_cc"


def make_project(folder: Path, seed: int, rows: int) -> Path:
    values = np.random.default_rng(seed).lognormal(3, 1, (rows, METRICS.count(",") + 2))
    values[:, -1] = values[:, 3] * values[:, -1] > 1000
    folder.mkdir()
    np.savetxt(folder / "table.csv", values, "%.6g", ",", header=f"{METRICS},defective", comments="")
    return folder


def start_server(folder: ServerFolder) -> subprocess.Popen[str]:
    command = [*FEDRAK, "serve", "--port", "0", "--state", str(folder.path)]
    with (folder.path.parent / "log").open("w") as log:
        server = subprocess.Popen(command, stderr=log, text=True)
    while "serving at" not in Path(log.name).read_text():
        if server.poll() is not None:
            raise SystemExit(Path(log.name).read_text())
        time.sleep(0.2)
    return server


def usage_of(process: subprocess.Popen[str]) -> tuple[float, float]:
    """CPU seconds and peak megabytes, once it has ended."""
    usage = os.wait4(process.pid, 0)[2]
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / (1024**2 if sys.platform == "darwin" else 1024)


def invite(folder: ServerFolder, name: str) -> Invite:
    with roster.open_roster(folder) as store:
        return roster.invite_member(store, folder.identity(), name)[0]


def time_one_member(home: Path, folder: ServerFolder, rows: int) -> None:
    project, start = make_project(home / f"rows{rows}", rows, rows), time.perf_counter()
    command = [*FEDRAK, "join", invite(folder, project.name).line, "--once", "--table", "table.csv"]
    cpu, _ = usage_of(subprocess.Popen(command, cwd=project, stdout=subprocess.DEVNULL, text=True))
    print(f"join --once, {rows:,} rows: {time.perf_counter() - start:.1f} s, {cpu:.1f} CPU s")


def time_crowd(home: Path, folder: ServerFolder, members: int) -> None:
    projects = {invite(folder, f"m{at}"): make_project(home / f"m{at}", at, 200) for at in range(members)}

    def visit(key: Invite) -> None:
        join_once(key, Sources(State(projects[key]), projects[key] / "table.csv"), DEFAULT_EPSILON)

    start = time.perf_counter()
    with ThreadPoolExecutor(members) as pool:
        list(pool.map(visit, projects))
    print(f"{members} members at once: {time.perf_counter() - start:.1f} s for all")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--members", type=int, default=50)
    members = parser.parse_args().members
    with tempfile.TemporaryDirectory() as scratch:
        home, usages = Path(scratch), []
        folder = ServerFolder(home / "server")
        for crowd in (False, True):
            server = start_server(folder)
            try:
                if crowd:
                    time_crowd(home, folder, members)
                else:
                    time_one_member(home, folder, 1000)
                    time_one_member(home, folder, 100_000)
            finally:
                server.terminate()
                usages.append(usage_of(server))
        with roster.open_roster(folder) as store:
            updates = sum(member.updates for member in roster.list_members(store))
            print(f"stored {updates} of {members + 2} updates, in {roster.count_aggregations(store)} versions")
        (quiet_cpu, quiet_memory), (cpu, memory) = usages
        print(f"server: {(cpu - quiet_cpu) / (members - 2):.3f} CPU s a visit")
        print(f"server: {quiet_memory:.0f} MB with one member, and {memory:.0f} MB with the crowd")


if __name__ == "__main__":
    main()
