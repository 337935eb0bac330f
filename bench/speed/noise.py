"""The longest interruptions of a pinned loop of fixed work. In an MPI job they delay every rank."""

import contextlib
import os
import subprocess
import sys
from pathlib import Path
from statistics import median

from speed import built, say
from speed.collector import Peers
from speed.process import children
from speed.site import Site
from speed.table import figure, spread

SECONDS = 5


def pin(pid, cpus):
    """Every thread of a process and of its descendants."""
    for thread in Path(f"/proc/{pid}/task").iterdir():
        os.sched_setaffinity(int(thread.name), cpus)
    for child in children(pid):
        pin(child, cpus)


# Each returns the monitor's processes, and what to call each second.

def start_nothing(stack):
    return [], lambda: None


def start_gridlog(stack):
    site = Site(stack, job_count=0)
    return [site.monitor(stack).pid, site.rsyslogd], lambda: None


def start_peer(stack, name):
    peers = Peers(stack, [name])
    return [peers.running[name].pid], peers.serve


# The title, the start, and whether it shares the loop's CPU, as it must on a node that is full.
MONITORS = [("no monitor", start_nothing, True),
            ("gridlog's whole node on its CPU", start_gridlog, True),
            ("gridlog's whole node on another CPU", start_gridlog, False),
            ("collectd on its CPU", lambda stack: start_peer(stack, "collectd"), True),
            ("node_exporter on its CPU", lambda stack: start_peer(stack, "node_exporter"), True)]


def longest_of_each_second(start, monitor_cpus, loop_cpu, seconds):
    with contextlib.ExitStack() as stack:
        pids, serve = start(stack)
        serve()
        for pid in pids:
            pin(pid, monitor_cpus)
        loop = stack.enter_context(subprocess.Popen(
            ["taskset", "-c", str(loop_cpu), built("fixed-work"), str(seconds)],
            stdout=subprocess.PIPE))
        for _ in range(seconds):
            serve()
        return [float(line) for line in loop.stdout]


def measure(table, options):
    """the longest interruptions of a pinned loop, with each monitor at 1 Hz and with none"""
    *others, loop_cpu = cpus = sorted(os.sched_getaffinity(0))
    seconds = max(round(SECONDS * options.length), 1)
    longest = {title: [] for title, _, _ in MONITORS}
    if not others:
        sys.exit("this part needs two CPUs")
    with contextlib.ExitStack() as stack:
        stack.callback(os.sched_setaffinity, 0, cpus)
        os.sched_setaffinity(0, others)  # and with this script, every receiver
        for _ in range(options.rounds):
            for title, start, is_shared in MONITORS:
                longest[title] += longest_of_each_second(
                    start, [loop_cpu] if is_shared else others, loop_cpu, seconds)
            say(", ".join(f"{title} {figure(median(each[-seconds:]))}"
                          for title, each in longest.items()))
    for title, each in longest.items():
        table.report(f"A pinned loop's longest interruption in a second, with {title}",
                     f"{spread(each)} µs")
