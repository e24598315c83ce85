"""How slow work tells a front end where it stands."""

from collections.abc import Callable

Progress = Callable[[str, int, int], None]
"""Takes the stage, the steps done and the steps in all."""


def unreported(stage: str, done: int, total: int) -> None:
    pass


Status = Callable[[str], None]
"""Takes a few words on what is being done, for work that has no count of steps."""


def silent(doing: str) -> None:
    pass
