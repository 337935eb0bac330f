"""A centre under a simulated cluster in real time. One hourly full poll falls in the run."""

import bisect
import contextlib
import json
import math
import os
import re
import resource
import tempfile
import time
from pathlib import Path

from support import BUILD
from support.lines import iso
from support.pipeline import Centre, Processes, cpu_seconds

MOST_LAG_SECONDS = 5
AT = re.compile(rb" at=(\d+) ")


def count_connections(port):
    table = Path("/proc/net/tcp").read_text()
    return len(re.findall(rf"^ *\d+: \w+:{port:04X} \w+:\w+ 01 ", table, re.M))


def follow(store, centre, simulator, patience):
    """The loader's place in the archive over time, and the most connections at once."""
    places, connections, deadline = [(0, 0)], 0, math.inf
    while time.time() < deadline:
        has_ended = os.waitid(os.P_PID, simulator.pid, os.WEXITED | os.WNOHANG | os.WNOWAIT)
        [[place]] = store.sql("SELECT coalesce(max(position), 0) FROM read_offsets")
        if place > places[-1][0]:
            places.append((place, time.time()))
            if len(places) & (len(places) - 1) == 0:
                connections = max(connections, count_connections(centre.port))
        if has_ended:
            deadline = min(deadline, time.time() + patience)
            if place == centre.archive.stat().st_size:
                break
        time.sleep(0.1)
    return places, connections


def due_time(line, epoch):
    """A job's or step's last line is dated at its end, but simulated with the next sample."""
    at = int(AT.search(line)[1]) / 1000
    return math.ceil(at / epoch) * epoch if b" kind=job " in line or b" kind=step " in line else at


def find_lags(archive, places, since, epoch, until=math.inf):
    """For each line, the seconds from when it was due until a reader could see it. Sorted."""
    lags, offset, offsets = [], 0, [place for place, _ in places]
    with open(archive, "rb") as file:
        for line in file:
            offset += len(line)
            at, index = due_time(line, epoch), bisect.bisect_left(offsets, offset)
            if since < at <= until:
                lags.append((places[index][1] if index < len(places) else math.inf) - at)
    return sorted(lags)


def measure(database, options):
    """nodes and a poller send over RELP to a real rsyslog with gridlog-load"""
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    with contextlib.ExitStack() as stack:
        store, folder = database(stack), Path(stack.enter_context(tempfile.TemporaryDirectory()))
        processes = Processes(folder)
        stack.callback(processes.end)
        store.load()
        centre = Centre(processes, folder / "centre").plain()
        centre.db = store.path
        centre.start()
        # The first poll states every node and job, and is loaded while this wait lasts.
        begins = math.ceil((time.time() + options.nodes / 250) / options.epoch) * options.epoch
        simulator = processes.start(
            BUILD / "gridlog", "simulate", "--json", "--nodes", options.nodes, "--hours", 0,
            "--end", iso(begins), "--live", "--for", options.seconds, "--epoch", options.epoch,
            "--full-poll", options.seconds // 2 + 1,
            "--relp", centre.address, "--connections", options.connections or options.nodes + 1)
        started = time.time()
        places, connections = follow(store, centre, simulator, options.patience)
        reply, usage = json.loads(simulator.stdout.read()), os.wait4(simulator.pid, 0)[2]
        assert reply["success"], reply["message"]
        simulating = usage.ru_utime + usage.ru_stime
        [[loaded]] = store.sql("SELECT sum(last_seq - first_seq + 1) FROM ledger")
        loading = sum(map(cpu_seconds, processes.running("gridlog-load")))
        cpu = {"rsyslogd": cpu_seconds(centre.process.pid) - loading, "gridlog-load": loading,
               "the server": store.server_seconds()}
        lags = find_lags(centre.archive, places, begins, options.epoch)
        [[full_poll]] = store.sql("SELECT max(at) / 1000 FROM full_polls")
        assert full_poll > begins, "the run is too short for a full poll"
        after_poll = find_lags(centre.archive, places, full_poll - 1, options.epoch,
                               full_poll + options.epoch)
        first_poll = max(at for _, at in places if at < begins + options.epoch) - started
        print(
            f"{store.name}: {options.nodes} nodes every {options.epoch} s for {options.seconds} s, "
            f"{connections} connections: {reply['lines']} lines, {reply['lines'] - loaded} lost\n"
            f"  lag: median {lags[len(lags) // 2]:.1f} s, 99th percentile "
            f"{lags[len(lags) * 99 // 100]:.1f} s, greatest {lags[-1]:.1f} s\n"
            f"  greatest lag from the full poll to the next samples: {after_poll[-1]:.1f} s\n"
            f"  CPU: {', '.join(f'{name} {seconds:.0f} s' for name, seconds in cpu.items())}; "
            f"{loaded / sum(cpu.values()):.0f} lines/s a core; the simulator {simulating:.0f} s\n"
            f"  the first poll, into an empty store: {first_poll:.0f} s\n"
            f"  archive: {centre.archive.stat().st_size / reply['lines']:.0f} bytes a line")
    return {"lines lost": loaded == reply["lines"], "lag": lags[-1] < MOST_LAG_SECONDS}
