"""Real scripts on a real Slurm: each is run, passed through `gridlog advise`, and run again.

On an idle machine, set GRIDLOG_IDLE=1: the jobs then run one at a time, and a rewritten script may
be no more than a tenth slower. pytest -s prints what each script was told.
"""

import contextlib
import importlib.util
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections import namedtuple
from pathlib import Path

import pytest

from support import BUILD, TOP, run, wait_for
from support.jobs import PLUGIN, NodeCollector, needs_plugin, totals
from support.poller import PROGRAM as POLLER, Poller, needs_poller
from support.runs import MIB
from support.slurm import Cluster

pytestmark = [needs_plugin, needs_poller]

IS_IDLE = os.environ.get("GRIDLOG_IDLE") == "1"

# The defaults, for runs of seconds on nodes of 2,000 MB.
THRESHOLDS = """[findings]
min_run = 3s
memory_slack = 200M
memory_per_core = 256M
time_slack = 5m
"""

# `less` is what it must then hold less of, `more` what it must get more of. A script with neither
# must be left as it is, unless it `may_change`. `is_wasteful` is what a person would say.
Script = namedtuple("Script", "options commands less more is_wasteful may_change",
                    defaults=["", "", True, False])

MEMORY = {
    "spike": Script("--mem=1500M", "work spike 335 write 400 spin 3.5", "mem"),
    "mapped": Script("--mem=1500M", "work scan 35", "mem"),
    "killed": Script("--mem-per-cpu=100M", "work hold 150 spin 0.5", more="mem", is_wasteful=False),
    "child": Script("--mem-per-cpu=1500M", "work spike 300; work nap 3.5", "mem"),
    "stream": Script("--mem 1800", "work read 1 hold 50 spin 3.5", "mem"),
}
SHAPES = {
    "wide_step": Script("--ntasks=2", "srun -n1 work spin 4; srun -n2 work spin 0.1"),
    "no_srun": Script("--nodes=2 --ntasks=4", "work spin 4", "nodes cpus"),
    "rank_each": Script("--nodes=2 --ntasks-per-node=2",
                        "srun --ntasks=2 --ntasks-per-node=1 sh $TOOLS/apart work spin 4", "cpus"),
    "serial": Script("-c2 -t 3:00:00", "work spin 4", "cpus time"),
    "default_memory": Script("--cpus-per-task 2", "work hold 250 spin 4", "cpus"),
    "memory_per_cpu": Script("-n 2 --mem-per-cpu=200", "work hold 250 spin 4", "cpus"),
    "exclusive": Script("--exclusive", "work hold 250 spin 4", "cpus"),
    "named_nodes": Script("-N2 -w n[1-2] --mem=1G", "work spin 4", "nodes cpus mem"),
    "srun_follows": Script("-c 2", "srun -c $SLURM_CPUS_PER_TASK work spin 4", "cpus"),
    "srun_insists": Script("-c 2", "srun -c 2 work spin 4"),
    "srun_regroups": Script("-N1 -n2", "srun -n1 -c2 work spin 4"),
    "step_memory": Script("--mem=1500M", "srun --mem=1G work spin 4"),
    "openmp": Script("-c 2 -t 1-0", "OMP_NUM_THREADS=$SLURM_CPUS_PER_TASK work share 8", "time"),
    "openmp_unused": Script("-c 2", "OMP_NUM_THREADS=1 work share 4", "cpus"),
    "openmp_phase": Script("-c 2", "OMP_NUM_THREADS=$SLURM_CPUS_PER_TASK work spin 5 share 1.2",
                           is_wasteful=False),
    "openmp_crowded": Script("-c 1", "OMP_NUM_THREADS=2 work share 4", more="cpus",
                             is_wasteful=False),
    "mpi": Script("-N1 -n2 --time 90", "mpirun mpi_work spin 3.5", "time"),
    "mpi_nodes": Script("-N2 -n2 --mem-per-cpu=1500M", "mpirun mpi_work hold 60 spin 2 nap 1.5",
                        "mem"),
    "mpi_one_rank": Script("-N1 -n2", "mpirun -np 1 mpi_work spin 4", "cpus"),
    "mpi_last_step": Script("-N1 -n2", "work spin 5; mpirun -np 2 mpi_work spin 0"),
    "numpy": Script("-c 2 --mem=1800M --time=60", "OPENBLAS_NUM_THREADS=1 python3 $TOOLS/solve.py",
                    "cpus mem time"),
    "make": Script("-c 2 -t 2:00:00", "make -B -s -j $SLURM_CPUS_PER_TASK -f $TOOLS/Makefile all",
                   "time"),
    "make_chain": Script("-c 2 --mem=1800M", "make -B -s -j -f $TOOLS/Makefile chain", "cpus mem"),
    "side_by_side": Script("-N1 -n2 --mem-per-cpu=950M -t 60",
                           "srun -n1 --exact work hold 300 nap 3.5 & "
                           "srun -n1 --exact work spin 3.5; wait $!", "time"),
    "array": Script("--array=1-2 --mem=900M", "work hold $((SLURM_ARRAY_TASK_ID * 100)) spin 3.5",
                    "mem"),
}

SOLVE = """import time, numpy
matrix = numpy.random.default_rng(1).random((1500, 1500))
while time.process_time() < 4:
    numpy.linalg.solve(matrix[:200, :200], matrix[0, :200])
"""
# Both nodes are this machine, so their first cores are one CPU. This gives each rank its own.
APART = """echo $$ >/sys/fs/cgroup/cpuset/tasks
exec taskset -c "$SLURM_NODEID" "$@"
"""
MAKEFILE = """all: 1.o 2.o 3.o 4.o
chain: 4.o 3.o
ifeq ($(MAKECMDGOALS),chain)
4.o: 3.o
endif
1.o 2.o 3.o 4.o:
\tcc -fopenmp -c -o $(DATA).$@ $(TOOLS)/work.c
\twork spin 1.9
"""

# It goes before the other tests, also where the kernel shares out time by session.
FRAME = """#!/bin/bash
#SBATCH --time=3 --output=%x.%j.out  # what it took
#SBATCH {options}
set -e
echo -10 >/proc/self/autogroup
renice -n -10 $$ >/dev/null
export TOOLS={tools} PATH={tools}:{python}:$PATH DATA={data}
export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_btl=self,vader,tcp
export OMPI_MCA_oob_tcp_if_include=lo OMPI_MCA_btl_tcp_if_include=lo
export OMPI_MCA_pml=ob1 OMPI_MCA_hwloc_base_binding_policy=none
began=$(date +%s%N)
{commands}
echo "took $((($(date +%s%N) - began) / 1000000))"
"""


def build_work(folder, compiler="cc", name="work", *flags):
    source = shutil.copy(Path(__file__).with_name("work.c"), folder)
    subprocess.run([compiler, "-O1", "-fopenmp", *flags, "-o", folder / name, source], check=True)
    return folder / name


class Loop:
    def __init__(self, cluster, data, epoch):
        self.cluster, self.data, self.config = cluster, data, cluster.dir / "findings.conf"
        self.config.write_text(THRESHOLDS)
        build_work(cluster.dir)
        (cluster.dir / "solve.py").write_text(SOLVE)
        (cluster.dir / "apart").write_text(APART)
        (cluster.dir / "Makefile").write_text(MAKEFILE)
        self.collectors = [NodeCollector(cluster, cluster.dir / node, node, **epoch)
                           for node in ("n1", "n2")]
        self.poller = Poller(cluster).start()

    def write(self, name, script):
        path = self.cluster.out / f"{name}.sh"
        path.write_text(FRAME.format(tools=self.cluster.dir, data=self.data / name,
                                     **script._asdict(),
                                     python=Path(sys.executable).parent))
        return path

    def make_data(self, path):
        """A file of 600 MiB that is not in the cache. Its holes spare the disk."""
        (self.data / path.stem).unlink(missing_ok=True)
        with open(self.data / path.stem, "wb") as file:
            file.truncate(600 * MIB)

    def drain(self):
        wait_for(lambda: not self.cluster.run("squeue", "--noheader"), "the jobs to end", 600, 0.2)

    def run(self, paths):
        """Submits each as a file, and returns its last job's attempts."""
        jobs = {}
        for name, path in paths.items():
            self.make_data(path)
            jobs[name] = self.cluster.run("sbatch", "--parsable", path).strip()
            if IS_IDLE:
                self.drain()
                (self.data / path.stem).unlink()
        self.drain()
        for collector in self.collectors:
            collector.ask()
        self.poller.next_poll()
        for collector in self.collectors:
            wait_for(lambda: all("0" not in totals(collector.records(), job)["closed"]
                                 for job in jobs.values()), "the jobs' last lines")
        lines = "".join(each.output.read_text().rpartition("\n")[0] + "\n"
                        for each in (self.poller, *self.collectors))
        self.gridlog("load", "-", input=lines.replace("cluster=default", "cluster=test"))
        return {name: self.outcome(name, job) for name, job in jobs.items()}

    def gridlog(self, *words, **options):
        return run("gridlog", *words, "--db", self.poller.db, "-c", self.config, **options)

    def outcome(self, name, job):
        attempts = [line for line in self.poller.attempts() if line["ended"] is not None and
                    job in (line["job"], line["array_job"])]
        output = "".join((self.cluster.out / f"{name}.sh.{line['job']}.out").read_text()
                         for line in attempts)
        last = attempts[-1]
        return {"states": {line["state"] for line in attempts}, "output": output,
                "ms": max(map(int, re.findall(r"took (\d+)", output)), default=None),
                "nodes": int(last["nodes"]), "cpus": int(last["cpus"]),
                "mem": int(last["mem_bytes"]),
                "time": int(last["time_limit_s"] or 10**9)}

    def close(self, scripts):
        paths = {name: self.write(name, script) for name, script in scripts.items()}
        originals = {name: path.read_text() for name, path in paths.items()}
        before = self.run(paths)
        advice = {name: self.gridlog("advise", path) for name, path in paths.items()}
        changed = {name: paths[name] for name in paths if advice[name].stdout != originals[name]}
        for name, path in changed.items():
            path.write_text(advice[name].stdout)
        after = self.run(changed)
        faults = []
        for name, script in scripts.items():
            if IS_IDLE and name in after and is_slower(before[name], after[name]):
                after[name] = self.run({name: paths[name]})[name]  # once more, in case of noise
            options = " ".join(re.findall(r"^#SBATCH (?!--time=3 )(.*)", advice[name].stdout, re.M))
            print(f"{name:15} {script.options:36} -> {options if name in after else 'as it is':48}",
                  before[name]["ms"], "ms",
                  *(["->", after[name]["ms"], "ms"] if name in after else []))
            faults += [f"{name}: {fault}\n{advice[name].stderr}"
                       for fault in find_faults(script, before[name], after.get(name))]
        wasteful = [name for name, script in scripts.items() if script.is_wasteful]
        print(f"{len(set(wasteful) & set(after))} of {len(wasteful)} wasteful scripts got advice")
        assert not faults, "\n".join(faults)


def is_slower(before, after):
    return None not in (before["ms"], after["ms"]) and after["ms"] > 1.1 * before["ms"]


def find_faults(script, before, after):
    if before["states"] != {"OUT_OF_MEMORY" if script.more == "mem" else "COMPLETED"}:
        yield f"it ended as {before['states']}: {before['output']}"
    if after is None:
        if script.less + script.more and not script.may_change:
            yield "it got no advice"
        return
    if after["states"] != {"COMPLETED"}:
        yield f"rewritten, it ended as {after['states']}: {after['output']}"
    if IS_IDLE and is_slower(before, after):
        yield f"it took {after['ms']} ms in place of {before['ms']}"
    for amount in "nodes", "cpus", "mem", "time":
        was, now = before[amount], after[amount]
        # Memory comes and goes with the CPUs.
        if not (now < was if amount in script.less else now > was if amount in script.more else
                now == was or amount == "mem" and before["cpus"] != after["cpus"]):
            yield f"its {amount} went from {was} to {now}"


@contextlib.contextmanager
def open_loop(has_plugin=True, **epoch):
    plugstack = f"optional {PLUGIN} control=$DIR/control.%n\n" if has_plugin else ""
    # A tmpfs would keep no cache.
    with Cluster(plugstack=plugstack) as cluster, tempfile.TemporaryDirectory(dir=BUILD) as data:
        yield Loop(cluster, Path(data), epoch)


def test_rewritten_scripts_run_and_hold_less():
    with open_loop(epoch="1s") as loop:
        loop.close({"no_srun": SHAPES["no_srun"],
                    **{name: MEMORY[name] for name in ("child", "killed")},
                    "wide_step": SHAPES["wide_step"]})


@pytest.mark.slow
def test_scripts_of_every_shape_run_when_rewritten():
    for tool in "mpicc", "mpirun", "make":
        if not shutil.which(tool):
            pytest.skip(f"{tool} is not installed")
    if importlib.util.find_spec("numpy") is None:
        pytest.skip("numpy is not installed")
    with open_loop(epoch="1s") as loop:
        build_work(loop.cluster.dir, "mpicc", "mpi_work", "-DWITH_MPI")
        loop.close({**MEMORY, **SHAPES})


@pytest.mark.slow
@pytest.mark.parametrize("has_plugin, epoch", [(True, {}), (False, {"epoch": "1s"}), (False, {})],
                         ids=["long epoch", "no plugin", "long epoch and no plugin"])
def test_memory_advice_is_safe_where_less_is_measured(has_plugin, epoch):
    with open_loop(has_plugin, **epoch) as loop:
        names = ["spike", "killed", *["mapped"] * bool(has_plugin or epoch)]
        # With neither, no sample comes between a short job's start and end.
        loop.close({name: MEMORY[name]._replace(may_change=not has_plugin and not epoch and
                                                name != "killed") for name in names})


IN_THE_GUEST = """
export PATH=$PATH:{folders} GRIDLOG_CONFIG=/tmp/conf GRIDLOG_DB=/tmp/db
printf '%s' '{thresholds}[grid]\ncluster = test\n[slurm]\nstate = /tmp/state\n' >/tmp/conf
gridlogd --epoch 2s --output file:/tmp/lines &
until [ -S /run/gridlog/control ]; do kill -0 $! || exit; sleep 1; done
submit() {{
    job=$(sbatch --parsable "$1")
    while [ -n "$(squeue --noheader)" ]; do sleep 1; done
    rm -f /tmp/data
    echo "ran $1 $(squeue --noheader --states=all --jobs="$job" --format='%T %m')"
}}
for script in {scripts}; do submit "$script"; done
sleep 3
printf '[collector]\noutput = file:/tmp/polls\n' >>/tmp/conf
gridlog-slurm --count=1
gridlog load /tmp/lines /tmp/polls >/dev/null
for script in {scripts}; do
    gridlog advise "$script" 2>&1 >"$script.new"
    submit "$script.new"
done
"""


@pytest.mark.slow
def test_memory_advice_is_safe_on_cgroup_v2(tmp_path):
    """The guest has no disk, so its files are shared memory, which a job must be left room for."""
    machine = TOP / "tests/support/slurm-vm"
    check = subprocess.run([machine, "check"], capture_output=True, text=True)
    if check.returncode != 0:
        pytest.skip(check.stderr.strip())
    scripts = {"spike": ("--mem=1500M", "spike 335 write 200 spin 4"),
               "mapped": ("--mem=1500M", "write 400 scan 40"),
               "killed": ("--mem-per-cpu=100M", "hold 150 spin 0.5"),
               "child": ("--mem-per-cpu=1500M", "spike 300; work spin 4")}
    paths = [tmp_path / name for name in scripts]
    for path, (options, actions) in zip(paths, scripts.values()):
        path.write_text(f"#!/bin/sh\n#SBATCH {options}\nset -e\nexport DATA=/tmp/data\n"
                        f"work {actions}\n")
    (tmp_path / "plugstack.conf").write_text(f"optional {PLUGIN}\n")
    (tmp_path / "script").write_text(IN_THE_GUEST.format(
        folders=f"{BUILD}:{tmp_path}", thresholds=THRESHOLDS, scripts=" ".join(map(str, paths))))
    files = [BUILD / "gridlogd", BUILD / "gridlog", POLLER, PLUGIN, build_work(tmp_path), *paths]
    output = subprocess.run([machine, "run", tmp_path, tmp_path / "script", *files],
                            stdout=subprocess.PIPE, text=True, check=True).stdout
    print(output)
    ran = {Path(path).name: (state, int(memory) * (1024 if unit == "G" else 1))
           for path, state, memory, unit in re.findall(r"^ran (\S+) (\w+) (\d+)(\w)", output, re.M)}
    assert ran["killed"][0] == "OUT_OF_MEMORY"
    for name in scripts:
        state, memory = ran[f"{name}.new"]
        assert state == "COMPLETED"
        assert memory > ran[name][1] if name == "killed" else memory < ran[name][1]
