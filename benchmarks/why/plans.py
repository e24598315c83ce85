"""What a recipe of causes.py draws on, and the plan that it gives back."""

import ast
import random
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from benchmarks.why.rewrites import Names, Rewrite, first_line, insertion
from benchmarks.why.sites import Site


@dataclass
class Change:
    """Rewrites of the project's original lines, whole files by their paths from the tree, and variables."""

    rewrites: list[Rewrite] = field(default_factory=list)
    files: dict[str, str | None] = field(default_factory=dict)
    variables: dict[str, str | None] = field(default_factory=dict)


@dataclass
class Plan:
    kind: str
    change: Change
    victims: Sequence[str] = ()  # if they are known beforehand
    baselines: Sequence[str] = ("green", "green", "green", "uncommitted", "since")
    committed: Change | None = None  # what is old: it is committed, and there is no green run
    first: Sequence[str] = ()  # files of tests that run before the others
    dropped: Sequence[str] = ()  # files of tests that do not run
    after: Sequence[str] = ()  # the tests that pollute or are needed


class UnfitError(Exception):
    """The project offers no place for this recipe."""


class Project:
    """What recipes draw on, and the baseline that they build up."""

    def __init__(
        self,
        texts: Mapping[str, str],
        modules: Mapping[str, str],
        sites: list[Site],
        bugs: list[Rewrite],
        chance: random.Random,
    ) -> None:
        self.texts, self.modules, self.sites, self.bugs, self.chance = texts, modules, sites, bugs, chance
        self.name = Names(chance)
        self.baseline = Change()
        self.extra_tests: list[str] = []  # files that run after the project's own
        self.is_taken: set[tuple[str, int]] = set()

    def site(self, fits: Callable[[Site], object] = lambda site: True) -> Site:
        """A site that stays as it is in the baseline."""
        free = [site for site in self.sites if (site.file, site.node.lineno) not in self.is_taken and fits(site)]
        if not free:
            raise UnfitError
        return self.chance.choice(free)

    def rewire(self, expression: str, header: Callable[[Site], str], fits: Callable[[Site], object] = bool) -> Site:
        """Make a literal come from `expression` in the baseline, with `header` near the top of its module."""
        site = self.site(lambda site: site.is_literal and fits(site))
        self.is_taken.add((site.file, site.node.lineno))
        self.baseline.rewrites += [site.rewrite(self.texts, expression), self.header(site.file, header(site))]
        return site

    def header(self, file: str, text: str) -> Rewrite:
        definitions = (node for node in ast.parse(self.texts[file]).body if hasattr(node, "decorator_list"))
        return insertion(file, first_line(next(definitions)), f"{text}\n\n")

    def extra_test(self, body: str) -> str:
        """Add a file with one test to the baseline, and give the test's id."""
        file, name = f"integration/test_{self.name()}.py", f"test_{self.name()}"
        self.baseline.files[file] = function_text(name, body)
        self.extra_tests.append(file)
        return f"{file}::{name}"


def function_text(name: str, body: str) -> str:
    """Write a function without parameters."""
    return f"def {name}():\n" + "".join(f"    {line}\n" for line in body.splitlines()) + "\n\n"
