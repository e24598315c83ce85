"""Writes the page that `fedrak why --ask` sends for each recorded fault that has none yet.

    python -m benchmarks.ask.pages WORKSPACE [--budget SECONDS]

Have a model with no other context answer each pages/NNN.txt in answers/NNN.txt, and then use `benchmarks.ask.replay`.
"""

from benchmarks.ask.workspace import Workspace
from benchmarks.script import parser_for


def main() -> None:
    parser = parser_for(__doc__, "workspace")
    parser.add_argument("--budget", type=float, default=6.0, help="for the reruns that come before the question")
    args = parser.parse_args()
    workspace = Workspace(args.workspace)
    workspace.install()
    for number in sorted(workspace.faults):
        if not (page := workspace.file("pages", number)).exists():
            report = workspace.why(number, args.budget)
            print(
                number, f"{page.stat().st_size} bytes" if page.exists() else f"no page: {report['notes']}", flush=True
            )


if __name__ == "__main__":
    main()
