"""Real jobs on a real Slurm on cgroup v2, in an emulated machine.

Its host needs free CPUs: the guest bills the time that it was kept waiting to whatever was running.
"""

import json
import subprocess

import pytest

from support import BUILD, TOP, parse_line
from support.cgroups import MIB
from support.collector import holds
from support.jobs import PLUGIN, assert_agrees, needs_plugin, report, totals

pytestmark = [pytest.mark.slow, needs_plugin]

VM = TOP / "tests/support/slurm-vm"
SCRIPT = """
collect() {{
    {gridlogd} --epoch "$1" --output file:/tmp/lines &
    until [ -S /run/gridlog/control ]; do kill -0 $! || exit; sleep 1; done
}}
submit() {{ sbatch --quiet --nodelist=n1 "$@"; }}
finish() {{
    while [ -n "$(squeue --noheader)" ]; do sleep 1; done
    kill $!
    wait $!
}}

collect 60s
submit --mem=700 --wrap='exec {load} 2500 500 30 3000'
submit --mem=700 --wrap='exec {load} 1500 350 5 3000'
finish

collect 2s
submit --mem=700 --cpus-per-task=2 --wrap='exec taskset 2 {load} 14000 400 1 0'
submit --mem=100 --wrap='exec {load} 0 300 0 0'
until [ -s slurm-3.out ]; do sleep 2; done
finish

cat /tmp/lines
for job in 1 2 3; do echo "own $job $(cat slurm-$job.out)"; done
"""


@pytest.fixture(scope="module")
def outcome(load, tmp_path_factory):
    check = subprocess.run([VM, "check"], capture_output=True, text=True)
    if check.returncode != 0:
        pytest.skip(check.stderr.strip())
    work = tmp_path_factory.mktemp("vm")
    (work / "plugstack.conf").write_text(f"optional {PLUGIN}\n")
    (work / "script").write_text(SCRIPT.format(gridlogd=BUILD / "gridlogd", load=load))
    rows = subprocess.run([VM, "run", work, work / "script", BUILD / "gridlogd", PLUGIN, load],
                          stdout=subprocess.PIPE, text=True, check=True).stdout.splitlines()
    (work / "lines").write_text("".join(f"{row}\n" for row in rows if row.startswith("v=")))
    own = (row.split(" ", 2)[1:] for row in rows if row.startswith("own "))
    return (work / "lines", [parse_line(row) for row in rows if row.startswith("v=")],
            {int(job): json.loads(figures) for job, figures in own})


def lines_of(lines, job):
    return [line for line in lines if line["kind"] == "job" and line["job"] == str(job)]


@pytest.mark.parametrize("job", [1, 2, 3])
def test_jobs_agree_with_what_they_measured_themselves(outcome, tmp_path, job):
    path, lines, own = outcome
    measured = totals(lines, job)
    assert measured["closed"] == ["1"]
    assert_agrees(measured, own[job])
    assert_agrees(report(path, job, tmp_path), own[job])
    assert max(line["node_jobs"] for line in lines_of(lines, job)) == ("1" if job == 3 else "2")


def test_serial_code_on_two_cores_leaves_one_idle(outcome):
    _, lines, own = outcome
    steady = [line for line in lines_of(lines, 3)
              if line["threads_running"] == "1" and line["core_min_pct"] is not None and
              int(line["mem_used_bytes"]) >= own[3]["memory_bytes"]]
    # Under emulation, Slurm's daemons and the script take a good part of the free core at times.
    line = min(steady, key=lambda line: float(line["core_min_pct"]))
    holds(line, cpus=2, cores=2, cores_running=1, processes=1, uid=0,
          mem_limit_bytes=700 * MIB, mem_used_bytes=pytest.approx(own[3]["memory_bytes"], rel=0.02))
    assert float(line["core_min_pct"]) < 15 and float(line["core_max_pct"]) > 75
    assert line["psi_cpu_pct"] is not None


def test_an_oom_kill_is_counted_and_fails_the_task(outcome):
    _, lines, _ = outcome
    holds(lines_of(lines, 4)[-1], closed=1, total_oom_kills=1)
    *_, tasks = (line for line in lines if line["kind"] == "tasks")
    holds(tasks, tasks_completed=2, tasks_failed=1)


def test_a_step_has_its_tasks_and_cpus(outcome):
    assert {(line["tasks"], line["cpus"]) for line in outcome[1]
            if line["kind"] == "step" and line["job"] == "3"} == {("1", "2")}
