"""What a loader holds up: by a full poll, by its locks, and in SQLite's write-ahead log."""

import collections
import contextlib
import itertools
import json
import re
import statistics
import subprocess
import tempfile
import time
import zlib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from speed import built
from speed.traffic import host_of

MOST_FULL_POLL_SECONDS = 2
MOST_SHARE_UNDER_LOCK = 1 / 20
MOST_LOG_BYTES = 100e6
CONTROLLER = b"simctl"
SAMPLING_SECONDS = 0.01

# A loader first reads or writes each of these tables just after it has taken the lock.
LOCKS = """
    SELECT pid, bool_or(NOT granted) AS b,
     bool_or(granted AND (locktype = 'advisory' AND mode = 'ExclusiveLock' OR relation = ANY
      ('{usage_totals, ticks, counters, rejects}'::regclass[]))) AS c,
     bool_or(relation = 'state_history'::regclass) AS d, bool_or(relation = 'polls'::regclass
      OR relation = 'listing_samples'::regclass OR relation = 'attempt_events'::regclass) AS e
    FROM pg_locks JOIN pg_stat_activity USING (pid) WHERE application_name = 'gridlog'
    GROUP BY pid"""
WAITING, SHARED = "waiting for a lock", "under a lock that all loaders need"
STATES = [WAITING, SHARED, "under locks on its hosts' state, which the scheduler's loader may need",
          "under the lock on the scheduler's lines, which no other loader needs here"]


def simulate(stack, nodes, *options):
    simulator = stack.enter_context(subprocess.Popen(
        [built("gridlog"), "simulate", f"--nodes={nodes}", *options], stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL))
    stack.callback(simulator.kill)
    return simulator.stdout


def start_loading(store, source, **options):
    return subprocess.Popen([built("gridlog"), "load", "--json", "--db", store.path, source],
                            stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, **options)


def finish_loading(loader, lines=None):
    reply = json.loads(loader.communicate(lines)[0])
    assert reply["success"] and reply["rejected"] == reply["repeated"] == 0, reply
    return reply["loaded"]


def load(store, lines):
    finish_loading(start_loading(store, "-", stdin=subprocess.PIPE), b"".join(lines))


def time_poll(store, lines):
    """The seconds until a reader sees it, and until its jobs have been judged anew."""
    with tempfile.NamedTemporaryFile() as file:
        file.writelines(lines)
        file.flush()
        before, began = store.sql("SELECT count(*) FROM full_polls"), time.monotonic()
        loader = start_loading(store, file.name)
        while store.sql("SELECT count(*) FROM full_polls") == before and loader.poll() is None:
            time.sleep(0.02)
        loaded = time.monotonic()
        finish_loading(loader)
    return loaded - began, time.monotonic() - began


def full_poll(database, options):
    """gridlog load of a poll that restates every job and node"""
    with contextlib.ExitStack() as stack:
        store, times = database(stack), []
        store.load()
        lines = simulate(stack, options.nodes, "--hours=1", "--epoch=30s", "--full-poll=30s")
        for is_poll, part in itertools.groupby(lines, lambda line: host_of(line) == CONTROLLER):
            if not is_poll:
                load(store, part)
                continue
            poll = list(part)
            assert b" census=1 " in poll[-1]
            times.append(time_poll(store, poll))
            if len(times) > options.rounds:
                break
    jobs = sum(b" kind=attempt " in line for line in poll)
    loaded, judged = map(statistics.median, zip(*times[1:]))
    print(f"{store.name}: a full poll of {jobs} jobs and {options.nodes} nodes is loaded in "
          f"{loaded:.2f} s, and its jobs are judged by {judged:.2f} s; the first, into an empty "
          f"store, is loaded in {times[0][0]:.2f} s")
    return {"full poll": loaded <= MOST_FULL_POLL_SECONDS}


def see_locks(store):
    """What each loader is doing, as STATES. SQLite's one lock is byte 120 of its -shm file."""
    if store.name != "sqlite":
        return [state for _, *flags in store.sql(LOCKS)
                for state, is_on in zip(STATES, flags) if is_on]
    inode = Path(f"{store.path}-shm").stat().st_ino
    return [SHARED] * len(re.findall(rf"WRITE .*:{inode} 120 ", Path("/proc/locks").read_text()))


def locks(database, options):
    """loaders that share a cluster's nodes: their time under locks, and their waits"""
    with contextlib.ExitStack() as stack:
        store, folder = database(stack), Path(stack.enter_context(tempfile.TemporaryDirectory()))
        lines = simulate(stack, options.nodes, "--epoch=30s",
                         f"--hours={(options.epochs + 1) / 120:.4f}")
        # The first epoch makes the hosts.
        epochs = itertools.groupby(lines, lambda line: host_of(line) == CONTROLLER)
        load(store, [line for _, part in itertools.islice(epochs, 2) for line in part])
        # SQLite's loaders only take turns, so one is measured.
        count = 1 if store.name == "sqlite" else options.loaders
        shares = collections.defaultdict(list)
        for line in (line for _, part in epochs for line in part):
            shares[zlib.crc32(host_of(line)) % count].append(line)
        for number, share in shares.items():
            (folder / str(number)).write_bytes(b"".join(share))

        seen, samples, began = collections.Counter(), 0, time.monotonic()
        loaders = [start_loading(store, path) for path in folder.iterdir()]
        while running := sum(loader.poll() is None for loader in loaders):
            seen.update(see_locks(store))
            samples += running
            time.sleep(SAMPLING_SECONDS)
        count, seconds = sum(map(finish_loading, loaders)), time.monotonic() - began
    print(f"{store.name}: {len(loaders)} at once load {count} lines of {options.nodes} nodes at "
          f"{count / seconds:.0f} lines/s. Of a loader's time, in {samples} samples:")
    for state in [SHARED] if store.name == "sqlite" else STATES:
        print(f"  {seen[state] / samples:.1%} {state}")
    is_met = store.name == "sqlite" or seen[SHARED] / samples <= MOST_SHARE_UNDER_LOCK
    return {"time under the lock": is_met}


def log(database, options):
    """SQLite's write-ahead log while two loops of waste read and gridlog-load writes"""
    with contextlib.ExitStack() as stack:
        store = database(stack)
        archive = stack.enter_context(tempfile.NamedTemporaryFile(buffering=0))
        lines = simulate(stack, options.nodes, f"--hours={options.hours + 1000}")
        load(store, itertools.islice(lines, options.nodes * options.hours * 60 * 8))
        ends, greatest = time.monotonic() + options.seconds, 0

        def read():
            for count in itertools.count():
                if time.monotonic() >= ends:
                    return count
                store.ask("waste", start="now-60d")

        command = [built("gridlog-load"), "--db", store.path, "--archive", archive.name]
        loader = stack.enter_context(subprocess.Popen(command, stdin=subprocess.PIPE, bufsize=0))
        with ThreadPoolExecutor() as pool:
            readers = [pool.submit(read) for _ in range(2)]
            while time.monotonic() < ends:
                chunk = b"".join(itertools.islice(lines, 500))
                archive.write(chunk)
                loader.stdin.write(chunk)
                greatest = max(greatest, Path(f"{store.path}-wal").stat().st_size)
                time.sleep(0.1)
    reads = sum(reader.result() for reader in readers)
    print(f"{store.name}: in {options.seconds} s with {reads} reads, "
          f"the write-ahead log reached {greatest / 1e6:.0f} MB")
    return {"the log": greatest <= MOST_LOG_BYTES}
