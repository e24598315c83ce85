"""Has many members visit one server at the same moment.

python -m benchmarks.federation.scale [--members 50]

The crowd runs as threads of this process, each with its own invite, folder, key and connection. POSIX only.
"""

import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from benchmarks.script import parser_for
from benchmarks.speed import generated
from benchmarks.speed.meter import FEDRAK, wait_for
from sbfl_fed.federation.invites import Invite
from sbfl_fed.federation.member.joining import join_once
from sbfl_fed.federation.models.interface import Sources
from sbfl_fed.federation.privacy.releases import DEFAULT_EPSILON
from sbfl_fed.federation.server import roster
from sbfl_fed.federation.server.folder import ServerFolder
from sbfl_fed.federation.server.status import team_status
from sbfl_fed.project.state import State


def make_project(folder: Path, seed: int, rows: int) -> Path:
    folder.mkdir()
    generated.table(rows, path=str(folder / "table.csv"), seed=seed)
    return folder


def start_server(folder: ServerFolder, *options: str) -> subprocess.Popen[str]:
    command = [*FEDRAK, "serve", "--port", "0", "--state", str(folder.path), *options]
    with (folder.path.parent / "log").open("w") as log:
        server = subprocess.Popen(command, stderr=log, text=True)
    while "serving at" not in Path(log.name).read_text():
        if server.poll() is not None:
            raise SystemExit(Path(log.name).read_text())
        time.sleep(0.2)
    return server


def invite(folder: ServerFolder, name: str) -> Invite:
    with roster.open_roster(folder) as store:
        return roster.invite_member(store, folder.identity(), name)[0]


def time_crowd(home: Path, folder: ServerFolder, prefix: str, members: int) -> None:
    projects = {invite(folder, f"{prefix}{at}"): make_project(home / f"{prefix}{at}", at, 200) for at in range(members)}

    def visit(key: Invite) -> None:
        join_once(key, Sources(State(projects[key]), projects[key] / "table.csv"), DEFAULT_EPSILON, first=True)

    start = time.perf_counter()
    with ThreadPoolExecutor(members) as pool:
        list(pool.map(visit, projects))
    print(f"{members} at once: {time.perf_counter() - start:.1f} s for all")


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--members", type=int, default=50)
    members = parser.parse_args().members
    with tempfile.TemporaryDirectory() as scratch:
        home, usages = Path(scratch), []
        folder = ServerFolder(home / "server")
        for name, size in (("alone", 1), ("m", members)):
            server = start_server(folder)
            try:
                time_crowd(home, folder, name, size)
            finally:
                server.terminate()
                usages.append(wait_for(server.pid)[2:])
        with roster.open_roster(folder) as store:
            status = team_status(store, folder.rules())
        updates = sum(member["updates"] for member in status["members"])
        print(f"stored {updates} of {2 * (members + 1)} updates, in {status['version']} versions")
        (quiet_cpu, quiet_memory), (cpu, memory) = usages
        print(f"server: {(cpu - quiet_cpu) / (members - 1):.3f} CPU s a visit")
        print(f"server: {quiet_memory:.0f} MB with one member, and {memory:.0f} MB with the crowd")


if __name__ == "__main__":
    main()
