"""Whether this project uses the team's weights, and the way back to its own."""

import hashlib
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from sbfl_fed.federation.arrays import Named
from sbfl_fed.federation.member.folder import team_folder
from sbfl_fed.federation.models.interface import FederatedModel, Records, held_back
from sbfl_fed.project.files import read_document, write_atomically, write_document
from sbfl_fed.project.state import State
from sbfl_fed.wording import plural

FORMAT = 1


@dataclass(frozen=True)
class WeightFiles:
    """The file that pytest or `fedrak predict` reads, and what stood there before the team's weights did."""

    state: State
    model: FederatedModel

    @property
    def in_use(self) -> Path:
        return self.model.path(self.state)

    @property
    def _kept(self) -> Path:
        return team_folder(self.state) / f"own-{self.in_use.name}"

    @property
    def _adopted(self) -> Path:
        """Digests of the last files adopted. Any other content is the project's own, from `fedrak tune` for one."""
        return team_folder(self.state) / f"{self.model.name}-adopted.json"

    def current(self) -> Path | None:
        return self.in_use if self.in_use.exists() else None

    def from_team(self) -> bool:
        if not (self.in_use.exists() and self._adopted.exists()):
            return False
        return digest(self.in_use) in read_document(self._adopted, FORMAT).get("digests", ())

    def own(self) -> Path | None:
        """The project's own weights. None stands for the shipped ones."""
        if not self.from_team():
            return self.current()
        return self._kept if self._kept.exists() else None

    def adopt(self, candidate: Path) -> None:
        """Puts the candidate in use, in such an order that after a kill the project's own weights can come back."""
        digests = [digest(candidate)]
        if self.from_team():
            digests.append(digest(self.in_use))
        elif self.in_use.exists():
            write_atomically(self._kept, self.in_use.read_bytes())
        else:
            self._kept.unlink(missing_ok=True)
        write_document(self._adopted, FORMAT, {"digests": digests})
        write_atomically(self.in_use, candidate.read_bytes())

    def go_back(self) -> None:
        if own := self.own():
            write_atomically(self.in_use, own.read_bytes())
        else:
            self.in_use.unlink(missing_ok=True)
        self._adopted.unlink(missing_ok=True)


def digest(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


def consider(files: WeightFiles, weights: Named, records: Records | None) -> str:
    """Adopts the team's weights unless this project's own data speak against them. Returns what happened, and why."""
    with TemporaryDirectory() as folder:
        candidate = Path(folder) / files.in_use.name
        if records:
            weights = records.personalise(weights, ~held_back(records.marks))
        files.model.write(weights, candidate)
        if records and records.suffice(held_back(records.marks)):
            return judge(files, candidate, records)
        return judge_on_too_little(files, candidate, records)


def judge(files: WeightFiles, candidate: Path, records: Records) -> str:
    """Adopts the candidate if on held-back records it is no worse than the weights in use or the project's own."""
    held = held_back(records.marks)
    team, current, own = (records.quality(path, held) for path in (candidate, files.current(), files.own()))
    judges = plural(int(held.sum()), f"held-back {files.model.noun}")
    best = max(current, own)
    if team >= best:
        files.adopt(candidate)
        return f"in use ({files.model.measure} {team:.3f} against {own:.3f} on {judges}, a gain of {team - own:.3f})"
    if own > current:
        files.go_back()
    return f"not adopted: it is worse here ({files.model.measure} {team:.3f} against {best:.3f} on {judges})"


def judge_on_too_little(files: WeightFiles, candidate: Path, records: Records | None) -> str:
    """Adopts the candidate unchecked, unless the project has tuned weights or its few records speak against it."""
    too_little = "too little data here to tell whether it is better"
    if files.own():
        return f"not adopted: {too_little}, so this project keeps the weights it has"
    if not files.model.is_modest(candidate):
        return f"not adopted: {too_little}, and it is too far from the shipped weights to take on trust"
    if records:
        everything = np.ones(len(records.marks), dtype=np.bool_)
        if records.quality(candidate, everything) < records.quality(None, everything):
            files.go_back()
            return f"not adopted: {too_little}, and it does worse on the little there is"
    files.adopt(candidate)
    return f"in use unchecked: {too_little}. `fedrak join --go-back` undoes this"
