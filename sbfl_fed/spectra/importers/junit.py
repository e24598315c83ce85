"""Reads test outcomes from JUnit XML, and finds the case that a coverage.py context stands for."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

from sbfl_fed.errors import InputError
from sbfl_fed.runs.run import MAX_MESSAGE, Outcome
from sbfl_fed.spectra.importers.loaded import check_size

MAX_BYTES = 1 << 30
# What pytest cannot put in XML, and writes as #x1B.
ILLEGAL = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f]")
OUTCOMES: dict[str, Outcome] = {
    "failure": "failed",
    "error": "failed",
    "skipped": "ignored",
    "flakyFailure": "flaky",
    "flakyError": "flaky",
}


class Case(NamedTuple):
    classname: str
    name: str
    outcome: Outcome
    message: str = ""
    traceback: str = ""

    @property
    def id(self) -> str:
        return f"{self.classname}.{self.name}" if self.classname else self.name


class Cases:
    def __init__(self, paths: Sequence[Path]) -> None:
        self.all = [case for path in paths for case in _read(path)]
        self._by_name: defaultdict[str, defaultdict[str, list[Case]]] = defaultdict(lambda: defaultdict(list))
        for case in self.all:
            for name in {case.name, re.split(r"[\[ ]", case.name, maxsplit=1)[0]}:
                self._by_name[name][case.classname].append(case)

    def of(self, test: str) -> list[Case]:
        """Find the cases of a pytest id, or of `module.Class.function`, which stands for all of a function's."""
        if "::" in test:
            address, bracket, parameters = test.partition("[")
            file, *classes, name = address.split("::") if "::" in address else test.split("::")
            owner = ".".join([file.removesuffix(".py").replace("/", "."), *classes])
            name += bracket + parameters if "::" in address else ""
        else:
            owner, _, name = test.rpartition(".")
        owners: dict[str, list[Case]] = self._by_name.get(ILLEGAL.sub(lambda c: f"#x{ord(c[0]):02X}", name), {})
        if owner in owners:
            return owners[owner]
        # One side may know the module by a longer name: --junit-prefix, or a test folder that is no package.
        longer = [other for other in owners if other.endswith(f".{owner}") or owner.endswith(f".{other}")]
        return owners[longer[0]] if len(longer) == 1 else []


def _read(path: Path) -> Iterator[Case]:
    check_size(path, MAX_BYTES)
    count = 0
    try:
        with path.open("rb") as file:
            for _, element in ElementTree.iterparse(file):
                if element.tag == "testcase":
                    count += 1
                    yield _case(element)
                    element.clear()
    except (ElementTree.ParseError, LookupError, ValueError) as error:
        raise InputError(f"{path} is cut short or is not XML ({error}). Write it with `pytest --junitxml`.") from error
    if not count:
        raise InputError(f"{path} holds no <testcase>, so it is not a JUnit report. Use `pytest --junitxml`.")


def _case(element: ElementTree.Element) -> Case:
    classname, name = element.get("classname", ""), element.get("name", "")
    for tag, outcome in OUTCOMES.items():
        if (detail := element.find(tag)) is not None:
            text = detail.text or ""
            if text.startswith("[XPASS(strict)]"):  # the code did nothing wrong
                return Case(classname, name, "ignored")
            return Case(classname, name, outcome, detail.get("message", "")[:MAX_MESSAGE], text)
    return Case(classname, name, "passed")
