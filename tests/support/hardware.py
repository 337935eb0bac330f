"""Adapters, mounts, RAPL zones, vendors' tools and GPUs for a made-up machine."""

import os
import time
from pathlib import Path

from support import run, wait_for

PORT_COUNTERS = ("port_rcv_data port_xmit_data port_rcv_packets port_xmit_packets symbol_error "
                 "port_rcv_errors link_downed port_xmit_discards").split()


def probe(root):
    return dict(line.split("=", 1)
                for line in run("gridlogd", "--probe", "--root", root).stdout.splitlines())


def lines_of(collector, node, kind, key):
    """The records of a node record's interval, which are written before it."""
    return {line[key]: line for line in collector.records(kind) if line["at"] == node["at"]}


def children(pid):
    return [int(each) for each in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]


def await_reads(pid, count):
    """Until the process has made so many more read calls."""
    def made():
        return int(Path(f"/proc/{pid}/io").read_text().split("syscr:")[1].split()[0])

    goal = made() + count
    wait_for(lambda: made() >= goal, "a reading between samples", pause=0.01)


def sample_until(collector, key):
    """Samples until a source that was held back gives the figure again."""
    return wait_for(lambda: (node := collector.sample())[key] is not None and node, key)


def replace(path, text):
    """At one stroke, for a file that may be read at any moment."""
    path.with_suffix(".new").write_text(text)
    path.with_suffix(".new").rename(path)


def port(machine, name, state="4: ACTIVE", rate="100 Gb/sec (4X EDR)", counted=True, **totals):
    folder = "sys/class/infiniband/{}/ports/{}".format(*name.split(":"))
    machine.write(f"{folder}/state", f"{state}\n")
    machine.write(f"{folder}/rate", f"{rate}\n")
    for counter, total in {**dict.fromkeys(PORT_COUNTERS if counted else (), 0), **totals}.items():
        kind = "counters_ext" if counter.endswith("_64") else "counters"
        machine.write(f"{folder}/{kind}/{counter}", f"{total}\n")


def lustre(machine, instance, read=0, written=0, opens=0):
    machine.write(f"sys/fs/lustre/llite/{instance}/uuid", "x\n")
    machine.write(f"sys/kernel/debug/lustre/llite/{instance}/stats", "".join([
        "snapshot_time 1700000000.1 secs.nsecs\n",
        f"read_bytes  {read // 100} samples [bytes] 1 9 {read} {2 ** 64}\n" * (read > 0),
        f"write_bytes {written // 100} samples [bytes] 1 9 {written}\n" * (written > 0),
        "read        77 samples [usecs] 1 9 4188 8642586\n",
        f"open        {opens} samples [usecs] 3 9 18140 38165090\n" * (opens > 0),
        f"opencount   {opens * 3} samples [reqs] 1 3 70 90\n"]))


def nfs_mount(export, point, device, age=90000, read=0, direct=0, written=0, getattrs=0,
              timeouts=0):
    return (f"36 1 0:{device} / {point} rw shared:1 - nfs4 {export} rw\n",
            f"device {export} mounted on {point} with fstype nfs4 statvers=1.1\n\topts:\trw\n"
            f"\tage:\t{age}\n\tevents:\t1 2 3 4 {getattrs // 2} 6\n"
            f"\tbytes:\t{read} {written} {direct} 0 {read // 2} {written} 0 0\n"
            f"\tper-op statistics\n\t        READ: {read // 100} 0 {timeouts} 0 0 0 0 0\n"
            f"\t     GETATTR: {getattrs} 0 0 0 0 0 0 0\n\t    SEQUENCE: {age} 0 0 0 0 0 0 0\n\n")


def mounts(machine, *nfs, gpfs=False):
    machine.write("proc/self/mountinfo", "1 0 8:1 / / rw - ext4 /dev/sda1 rw\n" +
                  "".join(info for info, _ in nfs))
    machine.write("proc/self/mountstats", "".join([
        "device nfsd mounted on /proc/fs/nfsd with fstype nfsd\n" * 100,
        "device scratch mounted on /scratch with fstype gpfs\n" * gpfs,
        *(stats for _, stats in nfs)]))


def zone(machine, number, name, total, range_uj=262143328850):
    """The count is written over the old one, so that it can be read at any moment."""
    folder = f"sys/class/powercap/intel-rapl:{number}"
    if not (machine.root / folder).exists():
        machine.write(f"{folder}/name", f"{name}\n")
        machine.write(f"{folder}/max_energy_range_uj", f"{range_uj}\n")
        machine.write(f"{folder}/energy_uj", "")
    with (machine.root / folder / "energy_uj").open("r+") as file:
        file.write(f"{total:<24}\n")


class Tool:
    """A shell script in PATH. It notes its process id and arguments each time that it starts."""

    def __init__(self, folder, monkeypatch, name):
        self.path, self.log = folder / "bin" / name, folder / f"{name}.starts"
        self.path.parent.mkdir(exist_ok=True)
        self.log.touch()
        monkeypatch.setenv("PATH", f"{self.path.parent}:{os.environ['PATH']}")

    def does(self, script):
        replace(self.path, f'#!/bin/sh\necho $$ "$@" >>{self.log}\n{script}\n')
        self.path.chmod(0o755)

    def starts(self):
        return [line.split() for line in self.log.read_text().splitlines()]

    def running(self):
        return [pid for pid, *_ in self.starts() if Path(f"/proc/{pid}").exists()]


class Cards:
    """What the stand-in library of nvml.c answers. A figure that is None is not supported."""

    def __init__(self, machine, minors):
        self.path = machine.root / "cards"
        machine.write("proc/driver/nvidia/version", "stand-in\n")
        self.figures = {"count": len(minors)}
        self.index = {minor: index for index, minor in enumerate(minors)}
        for minor in minors:
            self.set(minor, minor=minor, busy=0, used=0, total=80 << 30, milliwatts=60000,
                     millijoules=10 ** 6, celsius=30)

    def set(self, card=None, **figures):
        prefix = "" if card is None else f"{self.index[card]}."
        self.figures.update({prefix + key: value for key, value in figures.items()})
        replace(self.path, "".join(f"{key} {value}\n" for key, value in self.figures.items()
                                   if value is not None))


def confine(machine, step, *minors, major=195, caps=()):
    """To these cards, and to these of NVIDIA's capability files, on cgroup v1."""
    folder = f"sys/fs/cgroup/devices/{step.job.path}"
    allowed = ["1:*", "195:255", *(f"{major}:{n}" for n in minors), *(f"508:{n}" for n in caps)]
    machine.write(f"{folder}/devices.list", "".join(f"c {each} rwm\n" for each in allowed))
    machine.write(f"{folder}/step_batch/cgroup.procs", "1\n")
    return step


def let_pass(seconds):
    """For a test in which the length of an interval is itself the input."""
    time.sleep(seconds)
