"""What a worker and its trials import, and from where."""

import hashlib
import importlib
import importlib.util
import os
import py_compile
import sys
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from types import MappingProxyType
from typing import Any

from sbfl_fed.rerun.messages import Overlay

BY_TIME = py_compile.PycInvalidationMode.TIMESTAMP
INSTALL_FOLDERS = ("site-packages", "dist-packages")
# Importing any module of these packages depends on nothing that a project sets up.
SELF_CONTAINED = ("numpy", "scipy", "pandas", "sklearn", "sqlalchemy", "sympy", "hypothesis", "_pytest")
# These must be imported when and where the project does it.
ORDER_DEPENDENT = (
    "gevent",
    "eventlet",
    "uvloop",
    "torch",
    "tensorflow",
    "jax",
    "polars",
    "grpc",
    "this",
    "antigravity",
)


def point_path_at_view(root: str, files: Sequence[str], in_view: Callable[[str], str]) -> None:
    """Make imports of the project find the private view, in this process and in its children.

    Otherwise an editable or installed copy would win, and a trial would silently run the unchanged code.
    """
    sys.path[:] = [entry if is_installed(entry) else in_view(entry) for entry in sys.path]
    importlib.invalidate_caches()
    ahead = [in_view(folder) for folder in _shadowed_import_roots(root, files, in_view)]
    inherited = in_view(os.environ.get("PYTHONPATH", ""))
    # A child reads the `.pth` files again, which name the real project.
    from_files = [entry for entry in sys.path if in_view(root) != root and entry.startswith(in_view(root))]
    sys.path[:0] = ahead
    if children_need := [*ahead, *filter(None, [inherited]), *from_files]:
        os.environ["PYTHONPATH"] = os.pathsep.join(dict.fromkeys(children_need))


def _shadowed_import_roots(root: str, files: Sequence[str], in_view: Callable[[str], str]) -> list[str]:
    """The folders of those top-level packages that would be imported from somewhere other than the view."""
    shadowed = []
    for top in dict.fromkeys(_top_level_file(Path(os.path.normpath(Path(root, file)))) for file in files):
        home = top.parent if top.name == "__init__.py" else top
        with suppress(OSError, ImportError, ValueError):
            origin = getattr(importlib.util.find_spec(home.stem), "origin", None)
            is_elsewhere = origin and os.path.realpath(origin) != in_view(str(top))
            if origin and is_elsewhere and Path(origin).read_bytes() == top.read_bytes():
                shadowed.append(str(home.parent))
    return list(dict.fromkeys(shadowed))


def _top_level_file(file: Path) -> Path:
    """The `__init__.py` of the outermost package around a file, or the file itself."""
    top = file
    for folder in file.parents:
        if not (folder / "__init__.py").is_file():
            break
        top = folder / "__init__.py"
    return top


def cache_bytecode(root: str, overlay: Overlay, kept: str) -> None:
    """Give each replaced module its bytecode, compiling it only if no earlier trial has left that in `kept`.

    A module that warns as it compiles gets none, so that it warns again when it is imported.
    """
    for name, source in overlay.items():
        if source and name.endswith(".py"):
            path = os.path.join(root, name)
            compiled = os.path.join(kept, hashlib.sha256(os.fsencode(name) + source).hexdigest())
            with suppress(OSError, py_compile.PyCompileError), warnings.catch_warnings(action="error"):
                if not os.path.exists(compiled):
                    py_compile.compile(path, compiled, doraise=True, invalidation_mode=BY_TIME)
                cached = Path(importlib.util.cache_from_source(path))
                cached.parent.mkdir(parents=True, exist_ok=True)
                cached.unlink(missing_ok=True)
                cached.write_bytes(Path(compiled).read_bytes())


def loaded_from(folder: str) -> list[str]:
    """The files of the loaded modules that lie in a folder, apart from installed ones and fedrak's own."""
    files = [file_of(module) for name, module in list(sys.modules.items()) if not name.startswith("sbfl_fed")]
    return [file for file in files if file and Path(file).is_relative_to(folder) and not is_installed(file)]


def worth_preloading(already: Iterable[str], folder: str) -> list[str]:
    """The modules, of others than the project in `folder`, that this process has added to those it `already` had."""
    known, names = set(already), []
    for name, module in list(sys.modules.items()):
        package, file = name.partition(".")[0], file_of(module)
        is_projects = Path(file).is_relative_to(folder) and not is_installed(file)
        is_safe = name == package or package in SELF_CONTAINED or package in sys.stdlib_module_names
        if file and name not in known and is_safe and not is_projects and package not in ORDER_DEPENDENT:
            names.append(name)
    return names


def preload(names: Iterable[str]) -> None:
    """Import modules once in the worker, so that no trial has to."""
    with warnings.catch_warnings(action="ignore"):
        for name in names:
            with suppress(BaseException):
                importlib.import_module(name)


def attributes_of(value: object) -> Mapping[Any, Any]:
    """An object's own attributes, read without waking a lazy module or running a property."""
    reader = type if issubclass(type(value), type) else object
    try:
        attributes = reader.__getattribute__(value, "__dict__")
    except (AttributeError, TypeError):
        return {}
    return attributes if type(attributes) in (dict, MappingProxyType) else {}


def file_of(module: object) -> str:
    file = attributes_of(module).get("__file__")
    return file if isinstance(file, str) else ""


def is_installed(path: str) -> bool:
    return any(part in INSTALL_FOLDERS for part in Path(path).parts) or path.startswith(os.path.dirname(os.__file__))
