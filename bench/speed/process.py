"""What the kernel says that a process has used."""

import os
import time
from pathlib import Path

from support.pipeline import status_of


def children(pid):
    return [int(child) for file in Path(f"/proc/{pid}/task").glob("*/children")
            for child in file.read_text().split()]


def own_cpu_seconds(pid):
    """User and system time of all threads, by the clock that clock_getcpuclockid(3) gives."""
    return time.clock_gettime(~pid << 3 | 2)


def cpu_seconds(pid):
    """Of a process and its descendants, living or not."""
    try:
        fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
        reaped = sum(map(int, fields[13:15])) / os.sysconf("SC_CLK_TCK")
        return own_cpu_seconds(pid) + reaped + sum(map(cpu_seconds, children(pid)))
    except OSError:
        return 0


def cpu_us_at_rest(pid):
    """Waits until it sleeps."""
    while Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "S":
        time.sleep(0.001)
    return cpu_seconds(pid) * 1e6


def memory_mb(pid, *keys):
    """The sum of some rows of smaps_rollup, for a process and its descendants."""
    rows = (row.split() for row in Path(f"/proc/{pid}/smaps_rollup").read_text().splitlines())
    return (sum(int(row[1]) for row in rows if row[0].rstrip(":") in keys) * 1024 / 1e6
            + sum(memory_mb(child, *keys) for child in children(pid)))


def private_mb(pid):
    return memory_mb(pid, "Private_Clean", "Private_Dirty")


def wake_ups(pid):
    """Of the main thread."""
    return status_of(pid, "voluntary_ctxt_switches")


def all_wake_ups(pid):
    """Of every thread of a process and of its descendants."""
    return (sum(status_of(thread.name, "voluntary_ctxt_switches")
                for thread in Path(f"/proc/{pid}/task").iterdir())
            + sum(map(all_wake_ups, children(pid))))
