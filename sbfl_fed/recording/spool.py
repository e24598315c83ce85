"""The temporary folder through which child processes are started and hand in their lines."""

import os
import shutil
import sys
import tempfile
from io import FileIO
from os import listdir, replace, unlink

import sbfl_fed
from sbfl_fed.recording.launches import OWNER_VARIABLE
from sbfl_fed.recording.scope import Scope
from sbfl_fed.runs.hits import Hits, add_line

# Any Python that a test starts may read this, so it keeps to syntax that all of them know.
SITECUSTOMIZE = """\
import os, sys
spool = {spool!a}
if __name__ == "sitecustomize":
    owner = os.environ.pop({variable!a}, None)
    if os.environ.get("PYTHONPATH") == spool:
        del os.environ["PYTHONPATH"]
    elif "PYTHONPATH" in os.environ:
        os.environ["PYTHONPATH"] = os.environ["PYTHONPATH"].replace(spool + os.pathsep, "", 1)
    sys.path[:] = [entry for entry in sys.path if entry != spool]
    this = sys.modules.pop("sitecustomize")
    try:
        import sitecustomize
    except ImportError:
        sys.modules["sitecustomize"] = this
if owner and sys.version_info[:2] == {version!a}:
    known = set(sys.modules)
    try:
        if "sbfl_fed" not in known:
            sys.modules["sbfl_fed"] = type(sys)("sbfl_fed")
            sys.modules["sbfl_fed"].__path__ = {package!a}
        from sbfl_fed.recording.child import record_child
        record_child(spool, owner, {scope!a})
    except Exception:
        pass
    for name in set(sys.modules) - known:
        if name.startswith(("sbfl_fed", "__future__", "itertools", "atexit")):
            del sys.modules[name]
"""


class Spool:
    def __init__(self, scope: Scope, parent: str | None = None) -> None:
        self.folder = tempfile.mkdtemp(prefix="fedrak-", dir=parent)
        self._creator = os.getpid()
        os.mkdir(os.path.join(self.folder, "lines"))
        script = SITECUSTOMIZE.format(
            spool=self.folder,
            variable=OWNER_VARIABLE,
            version=sys.version_info[:2],
            package=list(sbfl_fed.__path__),
            scope=scope.arguments,
        )
        with open(os.path.join(self.folder, "sitecustomize.py"), "w", encoding="ascii") as file:
            file.write(script)

    def collect(self) -> dict[str, Hits]:
        """What children have handed in since the last call, by owner."""
        found: dict[str, Hits] = {}
        try:
            names = listdir(f"{self.folder}/lines")
        except OSError:
            return found
        for name in names:
            taken = f"{self.folder}/{name}"
            try:
                replace(f"{self.folder}/lines/{name}", taken)  # a child that is still running starts a new file
                with FileIO(taken) as file:
                    records = file.readall().decode("utf-8", "surrogateescape").split("\0")[:-1]
                unlink(taken)
            except OSError:
                continue  # Windows cannot move a file while it is being written; it is taken next time
            hits = found.setdefault(name.partition(".")[0], {})
            for record in records:
                line, _, path = record.partition(" ")
                add_line(hits, path, int(line))
        return found

    def remove(self) -> None:
        if os.getpid() == self._creator:
            shutil.rmtree(self.folder, ignore_errors=True)
