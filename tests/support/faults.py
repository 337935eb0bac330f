"""The faults that a Cluster must outlast, each a context that undoes itself, and the verdict."""

import contextlib
import os
import random
import re
import signal
import subprocess
import time
from collections import Counter, namedtuple

from support import BUILD, TOP, run, wait_for
from support.cluster import RECORD, records_in, unpacked
from support.pipeline import append, text_of

KILL, TERM = signal.SIGKILL, signal.SIGTERM
NODES, CENTRES = ("n1", "n2", "n3"), ("c1", "c1", "c2")
YEAR = 365 * 86400
CLOCK_STEPS = (6 * 60, -6 * 60, 10 * YEAR, -10 * YEAR)

# `targets` are the hosts, or the other part of the site, of which the fault takes one.
Fault = namedtuple("Fault", "name targets begin")
FAULTS = {}


def fault(name, targets, *arguments):
    def register(function):
        begin = contextlib.contextmanager(function)
        FAULTS[name] = Fault(name, targets, lambda *where: begin(*where, *arguments))
        return function
    return register


@fault("kill -9 of a node's rsyslog", NODES, KILL)
@fault("SIGTERM of a node's rsyslog", NODES, TERM)
@fault("kill -9 of the relay", ["r1"], KILL)
@fault("SIGTERM of the relay", ["r1"], TERM)
@fault("kill -9 of a central rsyslog", CENTRES, KILL)
@fault("SIGTERM of a central rsyslog", CENTRES, TERM)
def rsyslog_ends(cluster, host, chance, how):
    host.stop(how)
    yield
    host.start()


@fault("kill -9 of a shipper", [*NODES, "r1"], "gridlog-ship", KILL)
@fault("SIGTERM of a shipper", [*NODES, "r1"], "gridlog-ship", TERM)
@fault("kill -9 of a loader", CENTRES, "gridlog-load", KILL)
@fault("SIGTERM of a loader", CENTRES, "gridlog-load", TERM)
def program_ends(cluster, host, chance, program, how):
    if program == "gridlog-load" or not cluster.stock:
        wait_for(lambda: host.signal(program, how), program)
    yield


@fault("a frozen centre", CENTRES)
def centre_freezes(cluster, host, chance):
    host.freeze()
    yield
    host.process.send_signal(signal.SIGCONT)


@fault("a partition", [*NODES, "r1", "c1", "c2"])
def cable_is_pulled(cluster, host, chance):
    cluster.ip(f"link set {host.name} nomaster")
    yield
    cluster.ip(f"link set {host.name} master switch")


@fault("failover to the second centre", ["c1"])
def centre_stays_away(cluster, host, chance):
    host.stop(KILL)
    yield
    spare = cluster.hosts["c2"]
    if not cluster.stock and not cluster.troubled & {"c2", "n2"}:
        before = len(text_of(spare.archive))
        wait_for(lambda: "host=n2" in text_of(spare.archive)[before:], "the failover", 60)
    host.start()


@fault("the database locked", ["database"], "locked")
@fault("the database away", ["database"], "away")
def database_fails(cluster, host, chance, how):
    with getattr(cluster.database, how)():
        yield


@fault("more loaders with the same lines", ["database"])
def archives_are_loaded_again(cluster, host, chance):
    """They race the centres' own for the newest lines, and one is killed."""
    loaders = [subprocess.Popen([BUILD / "gridlog", "load", "-c", centre.folder / "gridlog.conf",
                                 *centre.archives()],
                                stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
               for centre in cluster.centres * 2]
    time.sleep(chance.uniform(0, 0.3))
    loaders[0].kill()
    yield
    for loader in loaders:
        loader.wait()


def archived(cluster):
    return records_in(*(path for centre in cluster.centres for path in centre.archives())).keys()


@contextlib.contextmanager
def full_disk(cluster):
    before, disk = archived(cluster), os.statvfs(cluster.disk)
    used = (disk.f_blocks - disk.f_bfree) * disk.f_frsize
    cluster.mount_disk(f"remount,size={used + (16 << 20)}")
    with open(cluster.disk / "filler", "wb", buffering=0) as filler, contextlib.suppress(OSError):
        while filler.write(bytes(1 << 20)):
            pass
    yield
    os.unlink(filler.name)
    cluster.mount_disk("remount,size=4g")
    cluster.unarchived |= cluster.written().keys() - before


@fault("the archive's disk full", ["centres"])
def disk_fills(cluster, host, chance):
    with full_disk(cluster):
        yield


@fault("a power cut at a centre", CENTRES)
def power_is_cut(cluster, host, chance):
    """The loader has not seen the unsynced tail either, which may come back as zeros."""
    host.archive.touch()
    host.signal("gridlog-load", signal.SIGSTOP)
    synced = host.archive.stat().st_size
    yield
    host.crash("gridlog-load")
    size = host.archive.stat().st_size
    os.truncate(host.archive, min(synced + chance.randrange(500), size))
    if chance.random() < 0.5:
        os.truncate(host.archive, size)
    host.start()


@fault("rotation during catch-up", CENTRES)
def archive_is_rotated(cluster, host, chance):
    """The stopped loader's file is renamed, compressed and deleted; then the loader may die."""
    config = host.folder / "logrotate.conf"
    config.write_text(
        re.sub("systemctl .*", f"kill -HUP {host.process.pid}",
               text_of(TOP / "conf/logrotate/gridlog-centre"))
        .replace("/var/log/gridlog", str(host.archive.parent)))
    config.chmod(0o644)

    def rotate():
        subprocess.run(["/usr/sbin/logrotate", "--force", "--state", f"{config}.state", config],
                       check=True)
        wait_for(lambda: not any(each.endswith("archive.log.1") for each in open_files()))

    def open_files():
        for entry in os.scandir(f"/proc/{host.process.pid}/fd"):
            with contextlib.suppress(OSError):
                yield os.readlink(entry)

    host.signal("gridlog-load", signal.SIGSTOP)
    rotate()
    yield
    rotate()
    host.signal("gridlog-load", chance.choice([KILL, signal.SIGCONT]))
    rotate()


@fault("a torn spool", [*NODES, "r1"])
def spool_is_torn(cluster, host, chance):
    host.crash("gridlog-ship")
    for newest in sorted(host.spool.glob("*.spool") if not cluster.stock
                         else host.spool.glob("forward.0*"))[-1:]:
        os.truncate(newest, max(newest.stat().st_size - chance.randrange(1, 2000), 0))
        append(newest, chance.choice(["", "\0" * 20_000, "0badc0de half a li"]))
    yield
    host.start()


@contextlib.contextmanager
def wrong_clocks(offsets):
    """Out and back, so there is a step in each direction. A loader that starts prunes at once."""
    for host, seconds in offsets.items():
        host.set_clock(seconds)
    time.sleep(1)  # libfaketime reads its file once a second
    for host in offsets:
        host.signal("gridlog-load", TERM)
    yield
    for host in offsets:
        host.set_clock(0)


@fault("a clock step", [*NODES, "r1", "c1", "c2"])
def clock_steps(cluster, host, chance):
    with wrong_clocks({host: chance.choice(CLOCK_STEPS)}):
        yield


def can_join(chosen, name, target):
    """Within the bounds: a full archive disk comes with no second fault at a centre."""
    targets = {target, *(each for _, each in chosen)}
    return (target not in dict(map(reversed, chosen))
            and not ("centres" in targets and targets & {"c1", "c2", "database"}))


def plan(seed, count, most_at_once=3):
    """Rounds of (fault, target). Each fault comes equally often, alone or with others."""
    chance, names, rounds, size = random.Random(seed), [], [], 0
    while len(names) < count:
        names += chance.sample(sorted(FAULTS), len(FAULTS))
    for name in names[:count]:
        target = chance.choice(FAULTS[name].targets)
        if not rounds or len(rounds[-1]) >= size or not can_join(rounds[-1], name, target):
            rounds.append([])
            size = chance.randint(1, most_at_once)
        rounds[-1].append((name, target))
    return rounds


def inflict(cluster, rounds, seed, seconds=(0.3, 3), say=print):
    """Only around a full disk does it wait for the site to recover before the next round."""
    chance, patience = random.Random(seed), 5 if cluster.stock else 60
    for chosen in rounds:
        say(time.strftime("%T"), "; ".join(f"{name} ({target})" for name, target in chosen))
        cluster.troubled = {target for _, target in chosen}
        if "centres" in cluster.troubled:
            cluster.settle(patience)
        with contextlib.ExitStack() as stack:
            for name, target in chosen:
                stack.enter_context(FAULTS[name].begin(cluster, cluster.hosts.get(target), chance))
            time.sleep(chance.uniform(*seconds))
        if "centres" in cluster.troubled:
            cluster.settle(patience)
        time.sleep(chance.uniform(0, seconds[1] / 2))


def answers(cluster, db, now):
    period = ["--start", now - 3600, "--end", now, "--bucket", 60, "--now", now]
    return {"stats": cluster.gridlog("stats", "--now", now, db=db),
            "series": cluster.gridlog("series", *period, db=db),
            "nodes": cluster.gridlog("nodes", *period, db=db)}


def tally(cluster, patience=60):
    """Stops the traffic. Each of its lines is one task, so the sums show a line counted twice."""
    cluster.stop_producers()
    lost, rows = cluster.settle(patience), Counter(cluster.stored())
    traffic = records_in(*(node.copy for node in cluster.nodes))
    counted = sum(answers(cluster, None, int(time.time()) + 60)["nodes"]["tasks_since_last"])
    copies = sum(len(RECORD.findall(unpacked(path)))
                 for centre in cluster.centres for path in centre.archives())
    return {"written": len(cluster.written()), "lost": len(lost), "archived": copies,
            "duplicated": sum(rows.values()) - len(rows) + counted - len(traffic.keys() - lost)}


def rebuild(cluster):
    """The store's answers, and a new one's from the archives and what a full disk missed."""
    missed = cluster.folder / "missed.log"
    written = cluster.written()
    missed.write_text("".join(f"{written[key]}\n" for key in cluster.unarchived))
    rebuilt, now = cluster.make_database(cluster.folder / "rebuilt"), int(time.time()) + 60
    run("gridlog", "load", "-c", cluster.centres[0].folder / "gridlog.conf", "--db",
        rebuilt.location, missed,
        *(path for centre in cluster.centres for path in centre.archives()))
    return answers(cluster, None, now), answers(cluster, rebuilt.location, now)
