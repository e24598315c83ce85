"""Notes what a run depended on besides its code. Every green run pays for this, so it parses nothing."""

import os
import sys
from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import islice, pairwise
from pathlib import Path
from posixpath import basename, dirname, join

from sbfl_fed.project.checkout import NOT_THE_PROJECT, Checkout, files_under, name_from
from sbfl_fed.project.digests import DigestKey
from sbfl_fed.project.files import read_files
from sbfl_fed.project.packages import installed_in, python_version
from sbfl_fed.runs.run import Inputs, Result, Run, Snapshot

CONFIGURATION_FILES = (
    "pytest.toml",
    ".pytest.toml",
    "pytest.ini",
    ".pytest.ini",
    "pyproject.toml",
    "tox.ini",
    "setup.cfg",
)
# Python and the C library read these for every test, where no recorder sees it.
AMBIENT_VARIABLES = ("TZ", "LANG", "LC_ALL", "LC_CTYPE", "PYTHONHASHSEED", "PYTHONWARNINGS", "PYTHONOPTIMIZE")
# These differ from one command to the next.
VOLATILE_VARIABLES = ("_", "PWD", "OLDPWD", "SHLVL", "PYTEST_CURRENT_TEST", "PYTEST_VERSION")
MAX_TEXT_BYTES = 1 << 18
MAX_HELPERS = 200
MAX_LISTED = 5000


def inputs_of(run: Run, more: Sequence[Result] = ()) -> Inputs:
    """Gather what all of a run's tests and imports read, with `more` tests from an earlier run."""
    distinct = {run.import_inputs, *(result.inputs for result in (*run.results, *more))}
    files = {file for inputs in distinct for file in inputs.files}
    variables = {variable for inputs in distinct for variable in inputs.variables}
    return Inputs(tuple(sorted(files)), tuple(sorted(variables)))


def texts_of(run: Run) -> dict[str, bytes]:
    """Gather every file whose text, or outline, a run holds."""
    return {**(run.snapshot.texts if run.snapshot else {}), **run.test_sources, **run.sources}


def configuration_files(run: Run, root: Path) -> list[str]:
    """Name the files from which pytest may have taken its configuration."""
    names = list(CONFIGURATION_FILES)
    if run.invocation:
        words = [word for argument in run.invocation.arguments for word in argument.split("=", 1)]
        given = [word for flag, word in pairwise(words) if flag in ("-c", "--config-file")]
        names += [name_from(root, root / run.invocation.folder / word) for word in given]
    return names


def read_support_files(run: Run, root: Path) -> dict[str, bytes]:
    """Read what shapes the tests and is neither one nor product code: configuration, conftest files and helpers."""
    test_files = {*run.test_sources, *(result.node_id.partition("::")[0] for result in run.failing)}
    # The id of an error in a conftest file may be its folder.
    folders = _with_parents({dirname(name) if "." in basename(name) else name for name in test_files})
    wanted = [*configuration_files(run, root), *(join(folder, "conftest.py") for folder in sorted(folders))]
    known = run.sources.keys() | run.test_sources.keys()
    uncollected = sorted(name for name in test_files if name.endswith(".py"))
    texts = read_files(root, [name for name in (*wanted, *uncollected) if name not in known])
    modules = [name for name in _modules_near(root, test_files) if name not in known and name not in texts]
    # A helper counts if the tests, or another helper, mention it.
    mentioning = [*run.test_sources.values(), *texts.values()]
    while modules and (found := read_files(root, [name for name in modules if _is_mentioned(name, mentioning)])):
        texts |= found
        mentioning = list(found.values())
        modules = [name for name in modules if name not in found]
    return texts


def take_snapshot(
    run: Run,
    support: Mapping[str, bytes],
    inputs: Inputs,
    checkout: Checkout,
    key: DigestKey,
    environment: Mapping[str, str],
) -> Snapshot:
    """Describe a run's surroundings. `environment` is the one in which pytest was started."""
    root = checkout.root
    held = {*run.sources, *run.test_sources, *support}
    folders = {name for name in inputs.files if (root / name).is_dir()}
    read = [name for name in inputs.files if name not in folders]
    files = {name: key.of_file(root / name, by_time=True) for name in {*checkout.modified, *checkout.untracked} - held}
    files |= {name: key.of_file(root / name) for name in read if name not in held}
    texts = dict(support)
    if not run.failing:
        # git will not have these versions of tracked files, and a later red run is compared with them.
        edited = [name for name in checkout.modified if name.endswith(".py") or name in inputs.files]
        texts |= read_files(root, [name for name in edited if name not in held][:MAX_HELPERS], MAX_TEXT_BYTES)
    # These show a new file where git cannot: one that it ignores, or any without a repository.
    folders |= _with_parents({dirname(name) for name in held if not name.startswith(("/", ".."))})
    packages, package_folders = installed_in(sys.path)
    names = sorted(environment.keys() - set(VOLATILE_VARIABLES))
    return Snapshot(
        key_id=key.id,
        python=python_version(),
        packages=packages,
        package_folders=package_folders,
        variables={name: key.of_variable(name, environment[name]) for name in names},
        files=files,
        commits=checkout.heads,
        listings={folder: entries for folder in sorted(folders) if (entries := list_folder(root, folder)) is not None},
        texts=texts,
    )


def list_folder(root: Path, folder: str) -> list[str] | None:
    """Name a folder's entries, without hidden ones and caches. One that is too large to store gives None."""
    try:
        entries = os.listdir(root / folder)
    except OSError:
        return []
    shown = sorted(entry for entry in entries if entry[0] != "." and entry not in NOT_THE_PROJECT)
    return shown if len(shown) <= MAX_LISTED else None


def _modules_near(root: Path, test_files: Collection[str]) -> list[str]:
    """Name the modules in the tests' folders that are not named like tests."""
    folders = {dirname(name) for name in test_files if not name.startswith(("/", ".."))}
    above = {folder for folder in _with_parents(folders) if basename(folder).startswith("test")}
    names = {join(folder, entry) for folder in folders for entry in list_folder(root, folder) or ()}
    for folder in above:
        if dirname(folder) not in above:
            names.update(islice(files_under(root, folder), MAX_LISTED))
    modules = [name for name in names if name.endswith(".py") and not basename(name).startswith("test_")]
    return sorted(modules, key=lambda name: (name.count("/"), name))[:MAX_HELPERS]


def _is_mentioned(module: str, texts: Sequence[bytes]) -> bool:
    word = os.fsencode(basename(module.removesuffix(".py").removesuffix("/__init__")))
    return module.endswith("__init__.py") or any(word in text for text in texts)


def _with_parents(folders: Iterable[str]) -> set[str]:
    found = {""}
    for folder in folders:
        while folder not in found:
            found.add(folder)
            folder = dirname(folder)
    return found
