"""Reads .gitignore files, for when git is missing or refuses the repository. Secrets must stay secret there too."""

import os
import re
from pathlib import Path
from typing import NamedTuple

WILDCARD = r"(?:^|(?<=/))\*\*/|(?<=/)\*\*$|\*+|\?|\[[!^]?\]?[^\]]*\]|\\.|."


class Rule(NamedTuple):
    pattern: re.Pattern[str]
    ignores: bool  # false for a rule that starts with "!"
    only_folders: bool


class IgnoreRules:
    def __init__(self, root: Path, top: str) -> None:
        """`top` is the highest folder whose rules count, seen from pytest's root."""
        self._root, self._top = root, Path(os.path.normpath(root / top))
        self._rules: dict[tuple[str, ...], list[Rule]] = {}

    def match(self, name: str) -> bool:
        """Say whether the rules ignore a file, or a folder that holds it."""
        path = os.path.normpath(os.path.join(self._root, name))
        top = os.path.join(self._top, "")
        if not path.startswith(top):
            return False
        parts = tuple(path.removeprefix(top).split(os.sep))
        return any(self._ignores(parts[:length], length < len(parts)) for length in range(1, len(parts) + 1))

    def _ignores(self, parts: tuple[str, ...], is_folder: bool) -> bool:
        """Apply the last rule that matches, in the deepest file that has one."""
        for depth in reversed(range(len(parts))):
            for rule in reversed(self._rules_in(parts[:depth])):
                if (is_folder or not rule.only_folders) and rule.pattern.fullmatch("/".join(parts[depth:])):
                    return rule.ignores
        return False

    def _rules_in(self, folder: tuple[str, ...]) -> list[Rule]:
        if folder not in self._rules:
            files = [self._top.joinpath(*folder, ".gitignore")]
            if not folder:
                files.insert(0, self._top / ".git/info/exclude")
            lines = [line.rstrip() for file in files for line in _lines(file)]
            self._rules[folder] = [rule for line in lines if line and line[0] != "#" and (rule := _rule(line))]
        return self._rules[folder]


def _lines(file: Path) -> list[str]:
    try:
        return file.read_text("utf-8-sig", "surrogateescape").splitlines()
    except OSError:
        return []


def _rule(line: str) -> Rule | None:
    pattern = line.removeprefix("!")
    anywhere = "" if "/" in pattern.removesuffix("/") else "(?:.*/)?"
    try:
        compiled = re.compile(anywhere + re.sub(WILDCARD, _translate, pattern.strip("/")))
    except re.error:  # such as the range [z-a], which git never matches
        return None
    return Rule(compiled, ignores=pattern == line, only_folders=pattern.endswith("/"))


def _translate(match: re.Match[str]) -> str:
    token = match[0]
    if token == "**/":
        return "(?:.*/)?"
    if token == "**" and match.string.endswith("/**") and match.end() == len(match.string):
        return ".+"
    if token[0] == "*":
        return "[^/]*"
    if token == "?":
        return "[^/]"
    if token[0] == "[" and len(token) > 1:
        return "[^/" + token[2:] if token[1] == "!" else token
    return re.escape(token[-1])
