"""Windows' job objects, which bound a worker's memory and end whatever it started when it ends."""

import ctypes
import sys

EXTENDED_LIMIT_INFORMATION = 9
LIMIT_PROCESS_MEMORY, LIMIT_DIE_ON_UNHANDLED_EXCEPTION, LIMIT_KILL_ON_JOB_CLOSE = 0x100, 0x400, 0x2000


class _BasicLimits(ctypes.Structure):
    """JOBOBJECT_BASIC_LIMIT_INFORMATION."""

    _fields_ = (
        ("times", ctypes.c_int64 * 2),
        ("flags", ctypes.c_uint32),
        ("working_set", ctypes.c_size_t * 2),
        ("active_processes", ctypes.c_uint32),
        ("affinity", ctypes.c_size_t),
        ("priorities", ctypes.c_uint32 * 2),
    )


class _Limits(ctypes.Structure):
    """JOBOBJECT_EXTENDED_LIMIT_INFORMATION."""

    _fields_ = (
        ("basic", _BasicLimits),
        ("io_counters", ctypes.c_uint64 * 6),
        ("process_memory", ctypes.c_size_t),
        ("job_memory", ctypes.c_size_t),
        ("peak_memory", ctypes.c_size_t * 2),
    )


class _MemoryCounters(ctypes.Structure):
    """PROCESS_MEMORY_COUNTERS."""

    _fields_ = (
        ("size_and_faults", ctypes.c_uint32 * 2),
        ("working_set_and_pools", ctypes.c_size_t * 6),
        ("committed", ctypes.c_size_t),
        ("peak_committed", ctypes.c_size_t),
    )


def enter(extra_memory: int | None = None) -> None:
    """Put this process in a new job, where it may add at most `extra_memory` bytes to what it has now.

    The job's only handle closes when this process ends, however that happens, and Windows then ends its descendants.
    """
    if sys.platform != "win32":
        return
    kernel = ctypes.WinDLL("kernel32")
    kernel.CreateJobObjectW.restype = ctypes.c_void_p
    this_process = ctypes.c_void_p(-1)
    limits, used = _Limits(), _MemoryCounters()
    limits.basic.flags = LIMIT_KILL_ON_JOB_CLOSE | LIMIT_DIE_ON_UNHANDLED_EXCEPTION  # a crash opens no dialog
    if extra_memory and kernel.K32GetProcessMemoryInfo(this_process, ctypes.byref(used), ctypes.sizeof(used)):
        limits.basic.flags |= LIMIT_PROCESS_MEMORY
        limits.process_memory = used.committed + extra_memory
    job = ctypes.c_void_p(kernel.CreateJobObjectW(None, None))
    kernel.SetInformationJobObject(job, EXTENDED_LIMIT_INFORMATION, ctypes.byref(limits), ctypes.sizeof(limits))
    kernel.AssignProcessToJobObject(job, this_process)
