"""Confines this process for good, before it runs mutated code. docs/reference/mutants.md lists what is not covered."""

import os
import sys
import tempfile
from collections.abc import Collection

from sbfl_fed.rerun.confinement import kernel, resources
from sbfl_fed.rerun.confinement.audit import Auditor


def confine(folder: str, keep: Collection[int], seconds: float) -> Auditor:
    """Allow writing only in `folder`, and no network. Every descriptor but those in `keep` is cut off."""
    folder = os.path.realpath(folder)
    sys.dont_write_bytecode = True
    tempfile.tempdir = folder
    os.environ.update(TMPDIR=folder, TEMP=folder, TMP=folder)
    resources.cut_off_descriptors(keep)
    resources.limit(seconds)
    files, sockets = kernel.restrict_files(folder), kernel.restrict_sockets()
    auditor = Auditor(folder, kernel_files=files, kernel_sockets=sockets)
    sys.addaudithook(auditor.hook())
    return auditor
