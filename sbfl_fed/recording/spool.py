"""The temporary folder through which child processes are started and hand in what they ran."""

import os
import shutil
import sys
import tempfile

import sbfl_fed
from sbfl_fed.project.product_code import ProductCode
from sbfl_fed.project.unpatched import System, list_folder, read_bytes, write_bytes
from sbfl_fed.recording.child import GAP, RUNNING_BYTES
from sbfl_fed.recording.inputs import FILE, VARIABLE
from sbfl_fed.runs.hits import add_line
from sbfl_fed.runs.observations import Observations

# Any Python that a test starts may read this, so it keeps to syntax that all of them know.
SITECUSTOMIZE = """\
import os, sys
spool = {spool!a}
if __name__ == "sitecustomize":
    context, kept, was_set = None, [], True
    for entry in os.environ.get("PYTHONPATH", "").split(os.pathsep):
        if entry.startswith(spool + "/"):
            state, context = entry.split("/")[-2:]
            was_set = state == "set"
        elif entry != spool:
            kept.append(entry)
    if kept or was_set:
        os.environ["PYTHONPATH"] = os.pathsep.join(kept)
    else:
        del os.environ["PYTHONPATH"]
    for entry in [entry for entry in sys.path if entry.startswith(spool)]:
        sys.path.remove(entry)
        sys.path_importer_cache.pop(entry, None)
    this = sys.modules.pop("sitecustomize")
    try:
        import sitecustomize
    except ImportError:
        sys.modules["sitecustomize"] = this
if context:
    known, gap = set(sys.modules), "started another version of Python, which cannot be recorded"
    try:
        if sys.version_info[:2] == {version!a}:
            gap = "started a Python in which recording failed"
            if "sbfl_fed" not in known:
                sys.modules["sbfl_fed"] = type(sys)("sbfl_fed")
                sys.modules["sbfl_fed"].__path__ = {package!a}
            from sbfl_fed.recording.child import record_child
            record_child(spool, context, {product!a})
            gap = None
    except Exception:
        pass
    for name in set(sys.modules) - known:
        del sys.modules[name]
    try:
        if gap:
            with open("%s/records/%s.%d" % (spool, context, os.getpid()), "a") as file:
                file.write("{gap} %s\\0" % gap)
    except EnvironmentError:
        pass
"""


class Spool:
    def __init__(self, product: ProductCode, parent: str | None = None) -> None:
        self.folder = tempfile.mkdtemp(prefix="fedrak-", dir=parent)
        self._product = product
        self._creator = System.getpid()
        self._announced: list[str] = []
        os.mkdir(os.path.join(self.folder, "records"))
        script = SITECUSTOMIZE.format(
            spool=self.folder,
            version=sys.version_info[:2],
            package=list(sbfl_fed.__path__),
            product=(product.root, product.boundary, product.sources),
            gap=GAP,
        )
        with open(os.path.join(self.folder, "sitecustomize.py"), "w", encoding="ascii") as file:
            file.write(script)

    def announce(self, contexts: list[str]) -> None:
        """Tell children which test and subtests are running, outermost first."""
        if contexts and contexts != self._announced:
            self._announced = contexts
            write_bytes(f"{self.folder}/running", " ".join(contexts).encode().ljust(RUNNING_BYTES))

    def collect(self) -> dict[str, Observations]:
        """Take what children have handed in since the last call, by context."""
        found: dict[str, Observations] = {}
        for name in list_folder(f"{self.folder}/records"):
            taken = f"{self.folder}/{name}"
            try:
                System.replace(f"{self.folder}/records/{name}", taken)  # a running child starts a new file
                content = read_bytes(taken) or b""
                System.unlink(taken)
            except OSError:
                continue  # Windows cannot move a file while it is being written; it is taken next time
            observations = found.setdefault(name.partition(".")[0], Observations())
            for record in content.decode("utf-8", "surrogateescape").split("\0")[:-1]:
                self._read_record(record, observations)
        return found

    def remove(self) -> None:
        if System.getpid() == self._creator:
            shutil.rmtree(self.folder, ignore_errors=True)

    def _read_record(self, record: str, observations: Observations) -> None:
        kind, _, text = record.partition(" ")
        if kind == FILE:
            observations.files.add(text)
        elif kind == VARIABLE:
            observations.variables.add(text)
        elif kind == GAP:
            observations.unrecorded = text
        elif self._product.name_of(System.path.join(self._product.root, text)):  # children lack `python_files`
            add_line(observations.hits, text, int(kind))
