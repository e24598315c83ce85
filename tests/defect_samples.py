"""Made-up metric tables and git repositories."""

import os
import subprocess
from datetime import UTC, datetime, timedelta

import numpy as np

from sbfl_fed.defects.reports.output import table_csv
from sbfl_fed.defects.tables.table import Table


def sample_table(rows=200, seed=0, cause="loc", metrics=("loc", "wibble", "wobble", "wubble")):
    """Independent metrics, of which `cause` alone makes modules defective."""
    rng = np.random.default_rng(seed)
    normal = rng.normal(size=(rows, len(metrics)))
    labels = (normal[:, metrics.index(cause)] + rng.normal(scale=0.4, size=rows) > 0.7).astype(float)
    names = np.array([f"m{seed}_{row}.py" for row in range(rows)], dtype=object)
    return Table(f"project{seed}.csv", names, metrics, np.ceil(np.exp(4 + normal)), labels)


def saved(table, folder):
    path = folder / table.source
    path.write_text(table_csv(table), encoding="utf-8")
    return path


def module_text(name, functions):
    return "".join(f"def {name}_{at}(x):\n    return x + {at} if x else '{name}'\n\n" for at in range(functions))


class Repo:
    START = datetime(2015, 1, 1, 12, tzinfo=UTC)

    def __init__(self, folder):
        self.folder, self.day = folder, 0
        folder.mkdir()
        self.git("init", "-q", "-b", "main")

    def git(self, *arguments, author="A"):
        when = (self.START + timedelta(days=self.day)).isoformat()
        identity = {"NAME": author, "EMAIL": f"{author}@example.com", "DATE": when}
        env = {f"GIT_{role}_{key}": value for role in ("AUTHOR", "COMMITTER") for key, value in identity.items()}
        env |= {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
        subprocess.run(["git", *arguments], cwd=self.folder, env=os.environ | env, check=True, capture_output=True)

    def commit(self, message, appended=(), author="A", days=1):
        self.day += days
        for name, text in dict(appended).items():
            (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
            with open(self.folder / name, "ab") as file:
                file.write(text.encode())
        self.git("add", "-A")
        self.git("commit", "-q", "--allow-empty", "-m", message, author=author)

    def rewrite(self, message, files, days=1):
        for name in files:
            (self.folder / name).unlink(missing_ok=True)
        self.commit(message, files, days=days)


def repo_with_a_hot_spot(folder):
    """Eight modules, of which the small `hot.py` needs a fix every other month."""
    repo = Repo(folder)
    repo.commit("Start", {f"{name}.py": module_text(name, 5 + at) for at, name in enumerate(["hot", *"abcdefg"])})
    for at in range(12):
        repo.commit("Fix a crash", {"hot.py": f"h{at} = {at}\n"}, author="AB"[at % 2], days=30)
        repo.commit("Add a setting", {f"{'abcdefg'[at % 7]}.py": f"s{at} = {at}\n"}, days=30)
    return repo
