"""The installed distributions: their versions, those in lock files, and through which modules each is used."""

import json
import os
import re
import sys
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path

LOCK_FILE = r"(?:^|/)(?:(?:poetry|uv|pdm|Pipfile)\.lock|pylock[\w.-]*\.toml|[\w.-]*(?:requirements|constraints)[\w./-]*\.(?:txt|lock))$"  # noqa: E501
PIN = r"(?m)^([A-Za-z0-9][\w.-]*)(?:\[[^\]]*\])?\s*===?\s*([^\s;\\#]+)"
ANY_MODULE = "*"


def python_version() -> str:
    version = sys.version.partition(" ")[0]
    return version if sys.implementation.name == "cpython" else f"{sys.implementation.name} {version}"


def installed_in(folders: Iterable[str]) -> tuple[dict[str, str], list[str]]:
    """Give each distribution's version, and the folders that held any. Names suffice, which keeps a green run fast."""
    versions: dict[str, str] = {}
    holding = []
    for folder in dict.fromkeys(os.path.abspath(folder) for folder in folders if isinstance(folder, str)):
        try:
            entries = [entry for entry in os.listdir(folder) if entry.endswith((".dist-info", ".egg-info"))]
        except (OSError, ValueError):
            continue
        if entries:
            holding.append(folder)
        for entry in sorted(entries):
            name, _, rest = entry.rpartition(".")[0].partition("-")
            version = rest.partition("-")[0] or _version_in_metadata(Path(folder, entry))
            versions.setdefault(normalized(name), version)  # the first on the path is the one that is imported
    return versions, holding


def normalized(name: str) -> str:
    return name.lower().replace("_", "-").replace(".", "-")


def is_lock_file(name: str) -> bool:
    return bool(re.search(LOCK_FILE, name))


def locked_versions(name: str, content: bytes) -> dict[str, str]:
    """Read the versions that a lock file or requirements file pins. One that cannot be read pins none."""
    import tomllib

    try:
        text = content.decode("utf-8-sig")
        if name.endswith("Pipfile.lock"):
            sections = [json.loads(text).get(section, {}) for section in ("default", "develop")]
            pins = [(key, entry.get("version", "").lstrip("=")) for each in sections for key, entry in each.items()]
        elif name.endswith(("poetry.lock", "uv.lock", "pdm.lock", ".toml")):
            document = tomllib.loads(text)
            entries = document.get("package") or document.get("packages", [])
            pins = [(entry["name"], entry.get("version", "")) for entry in entries]
        else:
            pins = re.findall(PIN, text)
        return {normalized(package): str(version) for package, version in pins if version}
    except (ValueError, LookupError, TypeError, AttributeError):
        return {}


def modules_using(packages: Collection[str], folders: Sequence[str]) -> dict[str, set[str]]:
    """For each package, name its top-level modules and those of the distributions that need it, however indirectly.

    pytest and its plugins act on tests that do not import them, so they give `ANY_MODULE`.
    """
    from importlib.metadata import distributions

    installed = {}
    needed_by = defaultdict(set)
    for distribution in distributions(path=list(folders)):
        metadata = distribution.read_text("METADATA") or distribution.read_text("PKG-INFO") or ""
        headers = metadata.partition("\n\n")[0]
        if (name := re.search(r"(?m)^Name: *(\S+)", headers)) and normalized(name[1]) not in installed:
            installed[normalized(name[1])] = distribution
            for required, condition in re.findall(r"(?m)^Requires-Dist: *([\w.-]+)(.*)", headers):
                if not re.search(r"""extra *== *["'](?:dev|test|doc|lint|typ|bench|check)""", condition):
                    needed_by[normalized(required)].add(normalized(name[1]))

    def own_modules(package: str) -> set[str]:
        guessed = {package.replace("-", "_"), package.removeprefix("python-").removeprefix("py").replace("-", "_")}
        if package not in installed:
            return guessed
        read = installed[package].read_text
        listed = (read("top_level.txt") or "").split() or re.findall(
            r"(?m)^(\w+)(?:/|\.py,|\..*(?:so|pyd),)", read("RECORD") or ""
        )
        return set(listed) - {"__pycache__", "tests"} or guessed

    found = {}
    for package in packages:
        users, waiting = set(), [package]
        while waiting:
            users.add(user := waiting.pop())
            waiting += needed_by[user] - users
        # What FEDRak and pytest need for themselves does not reach a test that merely imports pytest.
        found[package] = {module for user in users - {"pytest"} for module in own_modules(user)}
        entry_points = installed[package].read_text("entry_points.txt") if package in installed else ""
        if package == "pytest" or "[pytest11]" in (entry_points or ""):
            found[package].add(ANY_MODULE)
    return found


def _version_in_metadata(folder: Path) -> str:
    for path in (folder / "METADATA", folder / "PKG-INFO", folder):
        if path.is_file() and (found := re.search(rb"(?m)^Version: *(\S+)", path.read_bytes())):
            return found[1].decode(errors="replace")
    return "unknown"
