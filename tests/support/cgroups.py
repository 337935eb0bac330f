"""Slurm's cgroups and their processes on a made-up machine, in either version of the tree."""

import itertools
import os
import shutil

MIB = 1 << 20
PAGE = os.sysconf("SC_PAGESIZE")
CONTROLLERS = ("cpuacct", "memory", "cpuset", "freezer")
PIDS = itertools.count(1000)


class Cgroup:
    """Its figures are attributes; `set` changes some, and rewrites its files in place."""

    def __init__(self, tree, path):
        self.tree, self.path = tree, path
        self.user_us = self.system_us = self.anon = self.shared = self.cache = self.peak = 0
        self.oom_kills = self.stalled_us = self.mapped = self.active = self.huge = 0
        self.faults = self.huge_faults = self.refaults = 0
        self.unreported = 0  # charged, but not yet in memory.stat
        self.limit, self.cpus, self.per_cpu_us, self.pids = None, "", [0] * 4, []
        self.set()

    def set(self, **figures):
        assert set(figures) <= set(vars(self))
        vars(self).update(figures)
        charged = self.anon + self.shared + self.cache + self.huge + self.unreported
        self.peak = max(self.peak, charged)
        files = self.files_v1(charged) if self.tree.version == 1 else self.files_v2(charged)
        for folder, controller in self.folders():
            folder.mkdir(parents=True, exist_ok=True)
            (folder / "cgroup.procs").write_text("".join(f"{pid}\n" for pid in self.pids))
            for name, text in files.items():
                if name.startswith(controller):
                    (folder / name).write_text(f"{text}\n")
        return self

    def files_v1(self, charged):
        return {
            "cpuacct.usage": (self.user_us + self.system_us) * 1000,
            "cpuacct.stat": f"user {self.user_us // 10000}\nsystem {self.system_us // 10000}",
            "cpuacct.usage_percpu": "".join(f"{us * 1000} " for us in self.per_cpu_us),
            "cpuset.cpus": self.cpus,
            "memory.stat": f"cache 0\nrss 0\ntotal_cache {self.cache + self.shared}\n"
                           f"total_rss {self.anon}\ntotal_shmem {self.shared}\ntotal_swap 0\n"
                           f"total_mapped_file {self.mapped}\ntotal_active_file {self.active}\n"
                           f"total_pgfault {self.faults}\n"
                           f"total_workingset_refault_file {self.refaults}",
            "memory.usage_in_bytes": charged,
            "memory.max_usage_in_bytes": self.peak,
            "memory.limit_in_bytes": self.limit or 9223372036854771712,
            "memory.oom_control": f"oom_kill_disable 0\nunder_oom 0\noom_kill {self.oom_kills}"}

    def files_v2(self, charged):
        pressure = f"some avg10=0.00 avg60=0.00 avg300=0.00 total={self.stalled_us}"
        return {
            "cpu.stat": f"usage_usec {self.user_us + self.system_us}\nuser_usec {self.user_us}\n"
                        f"system_usec {self.system_us}",
            "cpuset.cpus": self.cpus,
            "memory.stat": f"anon {self.anon}\nfile {self.cache + self.shared}\nkernel 0\n"
                           f"shmem {self.shared}\nfile_mapped {self.mapped}\nhugetlb {self.huge}\n"
                           f"active_file {self.active}\npgfault {self.faults}\n"
                           f"workingset_refault_file {self.refaults}\n"
                           f"thp_fault_alloc {self.huge_faults}",
            "memory.current": charged,
            "memory.peak": self.peak,
            "memory.max": self.limit or "max",
            "memory.swap.current": 0,
            "memory.events": f"low 0\noom 0\noom_kill {self.oom_kills}\noom_group_kill 0",
            "cpu.pressure": pressure, "memory.pressure": pressure, "io.pressure": pressure}

    def folders(self):
        root = self.tree.machine.root / "sys/fs/cgroup"
        return [(root / name / self.path, name) for name in self.tree.controllers]

    def remove(self):
        """By moving it, so that the next folder has another inode, as in the kernel."""
        for folder, _ in self.folders():
            folder.rename(self.tree.machine.root / f"removed-{next(PIDS)}")


class Process:
    def __init__(self, machine, name, uid=0, threads=1, running=()):
        """`running` has the CPU of each thread that runs."""
        self.machine, self.pid = machine, next(PIDS)
        self.name, self.threads, self.running = name, threads, running
        self.uid = uid
        self.set_memory()
        for thread in range(threads):
            self.write_stat(f"{self.pid}/task/{self.pid + thread * 100000}", thread)
        self.set()

    def set_memory(self, resident=0, mark=0, mapped=0, faults=0):
        """Call `set` afterwards."""
        self.resident, self.faults = resident, faults
        self.machine.write(f"proc/{self.pid}/status",
                           "Name:\tx\nUid:" + f"\t{self.uid}" * 4 + "\n"
                           f"VmHWM:\t{max(mark, resident) >> 10} kB\n"
                           f"RssFile:\t{mapped >> 10} kB\nThreads:\t{self.threads}\n")
        return self

    def write_stat(self, folder, thread, ticks=0, reaped_ticks=0, reaped_faults=0, code=0x400000):
        columns = dict.fromkeys(range(3, 53), 0)
        runs = thread < len(self.running)
        columns.update({3: "R" if runs else "S", 8: -1, 11: reaped_faults, 14: ticks,
                        16: reaped_ticks, 20: self.threads, 22: 10 ** 12, 23: 4096, 26: code,
                        10: self.faults, 24: self.resident // PAGE,
                        39: self.running[thread] if runs else 0})
        path = self.machine.root / "proc" / folder / "stat"
        path.parent.mkdir(parents=True, exist_ok=True)
        text = f"{self.pid} ({self.name}) {' '.join(map(str, columns.values()))}\n"
        path.write_text(text, errors="surrogateescape")

    def set(self, ticks=0, read=0, written=0, reaped_ticks=0, reaped_read=0, storage=0):
        def io(read):
            return f"rchar: {read}\nwchar: {written}\nread_bytes: {storage}\nwrite_bytes: 0\n"

        self.write_stat(str(self.pid), 0, ticks, reaped_ticks, reaped_ticks + reaped_read + storage)
        self.machine.write(f"proc/{self.pid}/io", io(read + reaped_read))
        storage = 0
        self.machine.write(f"proc/{self.pid}/task/{self.pid}/io", io(read))
        return self


class Step:
    """`tasks` is the cgroup of its tasks, and `daemon` its slurmstepd."""

    def __init__(self, job, name):
        self.job, self.name, tree = job, name, job.tree
        self.daemon = Process(tree.machine, "slurmstepd")
        tree.machine.write(f"proc/{self.daemon.pid}/cmdline", f"slurmstepd: [{job.id}.{name}]\0")
        self.top = self.tasks = self.slurm = Cgroup(tree, f"{job.path}/step_{name}")
        if tree.version == 2:
            self.slurm = Cgroup(tree, f"{self.top.path}/slurm")
            self.tasks = Cgroup(tree, f"{self.top.path}/user")
        self.slurm.set(pids=[self.daemon.pid])

    def run(self, name="solver", **options):
        process = Process(self.job.tree.machine, name, uid=self.job.uid, **options)
        self.tasks.set(pids=[*self.tasks.pids, process.pid])
        return process

    def reap(self, process):
        self.tasks.set(pids=[pid for pid in self.tasks.pids if pid != process.pid])
        shutil.rmtree(self.job.tree.machine.root / f"proc/{process.pid}")

    def burn(self, user_us, system_us=0):
        for cgroup in (self.tasks, self.job):
            cgroup.set(user_us=cgroup.user_us + user_us, system_us=cgroup.system_us + system_us)

    def remove(self):
        self.top.remove()


class Job(Cgroup):
    def __init__(self, tree, id, uid, folder):
        self.id, self.uid = id, uid
        user = f"/uid_{uid}" if tree.version == 1 else ""
        super().__init__(tree, f"{tree.top}{user}/{folder or f'job_{id}'}")

    def step(self, name):
        return Step(self, name)


class Tree:
    def __init__(self, machine, version, top=None, controllers=CONTROLLERS):
        self.machine, self.version = machine, version
        self.top = top or ("slurm" if version == 1 else "system.slice/slurmstepd.scope")
        self.controllers = controllers if version == 1 else ("",)
        machine.write("proc/sys/kernel/random/boot_id", "first\n")
        Cgroup(self, self.top)

    def job(self, id, uid=1234, folder=None, **figures):
        return Job(self, id, uid, folder).set(**figures)

    def running_job(self, id, **figures):
        """Returns the batch step of a new job with one process."""
        step = self.job(id, **figures).step("batch")
        step.process = step.run()
        return step
