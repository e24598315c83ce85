"""A worker process, from its start to the moment when a fork of it becomes a trial."""

import gc
import importlib
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

from sbfl_fed.errors import FedrakError
from sbfl_fed.rerun import imports
from sbfl_fed.rerun.confinement import Confinement, processes
from sbfl_fed.rerun.fork_server import Channel, await_trial
from sbfl_fed.rerun.messages import Message, Observation, Setup

if TYPE_CHECKING:
    import pytest


def main() -> None:
    """Serve the engine on standard input and output."""
    engine = Channel(os.dup(0), os.dup(1))
    processes.cut_off_descriptors([engine.incoming, engine.outgoing])
    if greeting := engine.receive():
        Worker(greeting, engine).start_clean()


class Worker:
    def __init__(self, greeting: Message, engine: Channel) -> None:
        self._setup, self._engine = Setup(*greeting["setup"]), engine
        self._forks_after_plugins: bool = greeting["after_plugins"]
        self._writes_bytecode = _has_no_bytecode(self._setup)
        sys.dont_write_bytecode = True
        os.environ.pop("FEDRAK_ASK", None)  # or the plugin in a trial would start reruns of its own
        if greeting["own_hash_seed"]:
            del os.environ["PYTHONHASHSEED"]
        try:
            self._confinement = Confinement(self._setup, greeting["scratch"])
        except (OSError, FedrakError) as error:
            self._refuse(str(error))

    def start_clean(self) -> NoReturn:
        """Start pytest as the user did, and fork each trial before anything of the project's is loaded."""
        setup, in_view = self._setup, self._confinement.in_view
        os.chdir(in_view(setup.folder))
        if setup.as_module:
            sys.path.insert(0, os.getcwd())
        imports.point_path_at_view(setup.root, setup.files, in_view)
        trial = None if self._forks_after_plugins else self._await_trial()
        try:
            import pytest

            from sbfl_fed.rerun.driver import Driver
        except Exception as error:  # the project may be one of pytest's own dependencies
            self._refuse(f"pytest cannot be imported: {error}", trial)

        def pause() -> None:
            nonlocal trial
            trial = trial or self._await_trial()
            driver.begin(*trial)

        driver = Driver(setup, self._confinement, pause)
        arguments = [f"--rootdir={setup.root}", *setup.arguments]
        sys.argv = ["pytest", *map(in_view, arguments)]
        try:
            pytest.main(sys.argv[1:], [driver])
        finally:
            self._refuse("pytest stops before it has collected the tests", trial)

    def start_from(self, session: "pytest.Session") -> NoReturn:
        """In a fork of a finished pytest: let each trial use the tests that it has collected already."""
        from sbfl_fed.rerun import pytest_internals
        from sbfl_fed.rerun.driver import Driver

        if not self._confinement.is_in_place:
            self._refuse("the modules that are loaded belong to the real project, not to a copy")
        driver = Driver(self._setup, self._confinement, lambda: None)
        driver.begin(*self._await_trial())
        gc.unfreeze()  # observers look for the project's functions among the collector's objects
        pytest_internals.reopen(session)
        driver.serve(session, {item.nodeid: item for item in session.items})

    def _await_trial(self) -> tuple[Message, Channel]:
        """Serve the engine. This returns only in a trial that is ready to load the project."""
        self._engine.send({"ready": True, "loaded": self._loaded()})
        request, channel = await_trial(self._engine, self._prepare, self._confinement.leave_trial)
        overlay = {name: None if text is None else text.encode("latin-1") for name, text in request["overlay"].items()}
        try:
            self._confinement.enter_trial(overlay)
        except (OSError, FedrakError) as error:
            self._refuse(str(error), (request, channel))
        for name in request["unset"]:
            os.environ.pop(name, None)
        importlib.invalidate_caches()
        if self._writes_bytecode:
            sys.dont_write_bytecode, sys.pycache_prefix = False, self._confinement.bytecode
        imports.cache_bytecode(self._confinement.in_view(self._setup.root), overlay, self._confinement.bytecode)
        _reseed_numpy()
        return request, channel

    def _prepare(self, request: Message) -> None:
        if self._forks_after_plugins:  # or each trial would import it anew, through pytest's rewriter
            imports.preload(request["observer"][:1])
        imports.preload(request["preload"])
        if request["preload"] and (self._loaded() or _thread_count() > 1):
            self._engine.send({"spoiled": True})
            os._exit(0)
        gc.freeze()  # or each trial's collector would touch, and so copy, all of the worker's memory

    def _loaded(self) -> list[str]:
        """The project's files that are loaded already, which an overlay would come too late for."""
        root = self._confinement.in_view(self._setup.root)
        files = imports.loaded_from(self._confinement.in_view(self._confinement.top))
        return [Path(os.path.relpath(file, root)).as_posix() for file in files]

    def _refuse(self, reason: str, trial: tuple[Message, Channel] | None = None) -> NoReturn:
        if trial:
            failure = Observation("UsageError", message=reason)
            trial[1].send({"result": {"items": [], "collectors": {"": failure}, "modules": []}})
        else:
            self._engine.send({"problem": reason})
        os._exit(0)


def _has_no_bytecode(setup: Setup) -> bool:
    """Whether the project runs without cached bytecode, so that trials gain from a cache of their own."""
    folders = {Path(setup.root, file).parent for file in setup.files}
    return not sys.pycache_prefix and not any((folder / "__pycache__").is_dir() for folder in folders)


def _thread_count() -> int:
    count: Callable[[], int] = getattr(sys.modules.get("threading"), "active_count", lambda: 1)
    return count()


def _reseed_numpy() -> None:
    """A fork reseeds `random`, but would repeat NumPy's draws, and so hide a flaky test."""
    if generators := sys.modules.get("numpy.random"):
        generators.seed()


if __name__ == "__main__":
    main()
