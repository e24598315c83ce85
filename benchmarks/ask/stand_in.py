"""Stands in for the model under `--ask`: it keeps the page that it is sent, and prints the answer on file, if any.

    python stand_in.py WORKSPACE NUMBER CALLS

Only the largest cause is answered. The folder CALLS is new for each run of `fedrak why`.
"""

import sys
from pathlib import Path

AGAIN = b"\n## Your first fix did not work\n"


def main() -> None:
    workspace, number, calls = Path(sys.argv[1]), sys.argv[2], Path(sys.argv[3])
    page = sys.stdin.buffer.read()
    name = f"{number}-again.txt" if AGAIN in page else f"{number}.txt"
    if (calls / name).exists():
        sys.exit("only the largest cause is answered")
    (calls / name).touch()
    if not (kept := workspace / "pages" / name).exists():
        kept.write_bytes(page)
    if not (answer := workspace / "answers" / name).exists():
        sys.exit("there is no answer yet")
    sys.stdout.buffer.write(answer.read_bytes())


if __name__ == "__main__":
    main()
