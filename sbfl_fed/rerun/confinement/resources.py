"""Takes away what a worker inherited, and bounds what it can use."""

import faulthandler
import math
import os
import re
import sys
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

EXTRA_MEMORY = 1 << 30
MAX_FILE_BYTES = 256 << 20


def cut_off_descriptors(keep: Collection[int]) -> None:
    """Point each at the null device. Closing would free its number, which its old owner could then misuse."""
    faulthandler.disable()
    null = os.open(os.devnull, os.O_RDWR)
    listing = next(filter(os.path.isdir, ("/proc/self/fd", "/dev/fd")), None)
    for descriptor in map(int, os.listdir(listing)) if listing else range(3):
        if descriptor != null and descriptor not in keep:
            os.dup2(null, descriptor, inheritable=descriptor < 3)
    os.close(null)


def limit(seconds: float) -> None:
    """The limit on processor time only matters if the parent is no longer there to kill this process."""
    if sys.platform == "win32":
        return
    import resource

    limits = {resource.RLIMIT_CORE: 0, resource.RLIMIT_FSIZE: MAX_FILE_BYTES}
    limits[resource.RLIMIT_CPU] = math.ceil(min(seconds, 1e6) * (os.cpu_count() or 1)) + 10
    with suppress(OSError):
        if used := re.search(rb"VmData:\s*(\d+)", Path("/proc/self/status").read_bytes()):
            limits[resource.RLIMIT_DATA] = int(used[1]) * 1024 + EXTRA_MEMORY
    for kind, most in limits.items():
        lowest = min([most, *(now for now in resource.getrlimit(kind) if now != resource.RLIM_INFINITY)])
        resource.setrlimit(kind, (lowest, lowest))
