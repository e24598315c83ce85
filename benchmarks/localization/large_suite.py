"""Runs a real project's tests with one line broken, without `--fedrak` and with it.

    python -m benchmarks.localization.large_suite PROJECT FILE:LINE [-- PYTEST_ARGUMENTS]

PROJECT is a source tree in which FILE:LINE has been broken, and whose tests' packages are installed beside fedrak.
It is ranked with no edit known, and with that line as the only recent edit.
"""

import os
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import sbfl_fed
from benchmarks.script import parser_for
from benchmarks.speed.meter import Usage, meter
from sbfl_fed.project.state import State
from sbfl_fed.spectra.importers.junit import Cases


def run_tests(project: Path, arguments: list[str]) -> tuple[Usage, dict[str, str]]:
    paths = [project, project / "src", *filter(None, [os.environ.get("PYTHONPATH")])]
    env = {**os.environ, "PYTHONHASHSEED": "0", "PYTHONPATH": os.pathsep.join(map(str, paths))}
    with TemporaryDirectory() as scratch:
        report = Path(scratch, "junit.xml")
        command = [sys.executable, "-m", "pytest", "-q", "--tb=line", f"--junitxml={report}", *arguments]
        return meter(command, (1,), cwd=project, env=env), {case.id: case.outcome for case in Cases([report]).all}


def main() -> None:
    parser = parser_for(__doc__, "project")
    parser.add_argument("place")
    parser.add_argument("arguments", nargs="*")
    args = parser.parse_args()
    project = args.project.resolve()
    file, _, line = args.place.rpartition(":")
    plain, before = run_tests(project, args.arguments)
    ranked, after = run_tests(project, [*args.arguments, "--fedrak"])
    print(f"plain: {plain}; with fedrak: {ranked}; saved run: {State(project).last_run.stat().st_size / 1e6:.1f} MB")
    print("other outcomes:", sorted({test for test, _ in before.items() ^ after.items()}))
    for formula, changed in (("fedrak", {}), ("fedrak", {file: 1 << int(line)}), ("ochiai", {})):
        start = time.process_time()
        loaded = sbfl_fed.load(root=project)
        ranking = sbfl_fed.rank(loaded._replace(data=loaded.data._replace(changed=changed)), formula)
        seconds = time.process_time() - start
        suspect = ranking.suspects.find(file, int(line))
        standing = f"rank {suspect.rank}, in a tie of {ranking.suspects.tie_size(suspect)}" if suspect else "not ranked"
        title = f"{formula}, knowing the edit" if changed else formula
        print(f"{title}: {standing}; {len(ranking.groups)} causes; {seconds:.1f} s; {ranking.tally}")


if __name__ == "__main__":
    main()
