"""A team server and three members on this machine: `python examples/federation/demo.py`.

It needs the [federate] extra, works in a temporary folder, and uses only the commands that a real team would. The
members' code and tables are made up. With --wait, the server stays up so that you can open its dashboard.
"""

import os
import random
import subprocess
import sys
import tempfile
from pathlib import Path

FEDRAK = [sys.executable, "-m", "sbfl_fed_cli"]
METRICS = ("loc", "reach", "tangle", "drift")  # of the team's own tool; the shipped weights know only the first
MEMBERS = {"shop": METRICS, "billing": ("loc", "reach", "drift"), "search": ("loc", "reach", "tangle")}

MODULE = """\
def price(amount, member):
    fee = 5
    if member:
        return amount + fee
    return amount
"""
TESTS = """\
from {name} import price

def test_guests_pay_the_amount():
    assert price(100, False) == 100

def test_members_pay_less():
    assert price(100, True) < 100
"""


def fedrak(folder: Path, *arguments: str, invite: str = "") -> str:
    environment = os.environ | {"FEDRAK_INVITE": invite}
    return subprocess.check_output([*FEDRAK, *arguments], cwd=folder, env=environment, text=True)


def show(folder: Path, *arguments: str, invite: str = "") -> None:
    print(f"\n{folder.name}$ fedrak {' '.join(arguments)}", flush=True)
    print(fedrak(folder, *arguments, invite=invite), end="")


def make_project(folder: Path) -> Path:
    folder.mkdir()
    (folder / "pytest.ini").write_text("[pytest]\n")
    return folder


def write_table(path: Path, metrics: tuple[str, ...]) -> None:
    """Writes a table in which `reach` is what causes defects."""
    rng, lines = random.Random(str(metrics)), [",".join(["name", *metrics, "defective"])]
    for number in range(1000):
        row = {metric: round(rng.lognormvariate(3, 1)) for metric in metrics}
        defective = row["reach"] * rng.lognormvariate(0, 0.8) > 50
        lines.append(",".join([f"module_{number}.py", *map(str, row.values()), str(int(defective))]))
    path.write_text("\n".join(lines) + "\n")


def confirm_a_fault(project: Path) -> None:
    (project / "test_price.py").write_text(TESTS.format(name=project.name))
    (project / f"{project.name}.py").write_text(MODULE)
    subprocess.run([sys.executable, "-m", "pytest", "--fedrak"], cwd=project, capture_output=True, check=False)
    fedrak(project, "confirm", f"{project.name}.py:4")


def run_team(home: Path, lead: Path) -> None:
    print("\nThe tables are made up, with a cause that the shipped weights do not know. Real gains are smaller.")
    invites = {name: fedrak(lead, "invite", name).strip() for name in MEMBERS}
    for name, metrics in MEMBERS.items():
        project = make_project(home / name)
        write_table(project / "metrics.csv", metrics)
        confirm_a_fault(project)
        show(project, "join", "--first", "--table", "metrics.csv", invite=invites[name])
    print("\nThe next night, shop has no new rows. It receives the weights, and reports what they gain.")
    show(home / "shop", "join", "--once", "--table", "metrics.csv", invite=invites["shop"])
    print("\nA laptop of shop's uses the same invite.")
    show(make_project(home / "laptop"), "join", "--receive-only", invite=invites["shop"])
    show(lead, "members")


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        lead = make_project(Path(scratch, "server"))
        write_table(lead / "sample.csv", METRICS)
        serve = ["serve", "--port", "0", "--metrics", "sample.csv"]
        print(f"server$ fedrak {' '.join(serve)}", flush=True)
        with subprocess.Popen([*FEDRAK, *serve], cwd=lead, stderr=subprocess.PIPE, text=True) as server:
            try:
                for line in server.stderr or ():
                    print(line, end="")
                    if "fedrak invite" in line:
                        break
                run_team(Path(scratch), lead)
                if "--wait" in sys.argv:
                    input("\nThe dashboard's address and password file are above. Press Enter to stop.")
            finally:
                server.terminate()


if __name__ == "__main__":
    main()
