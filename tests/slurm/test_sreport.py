"""`gridlog report` against sreport, on a real slurmdbd."""

import time

import pytest

from support import wait_for
from support.lines import HOUR, iso
from support.poller import Poller, add_accounting, needs_poller, squeue, wait_for_state
from support.slurm import Cluster

pytestmark = [needs_poller, pytest.mark.slow]

SHRINK = "sleep 3; scontrol update job=$SLURM_JOB_ID numnodes=1; sleep 3"


def run_jobs(cluster, poller):
    """One that is suspended, one that is requeued, one that shrinks, an array and a failure."""
    paused = cluster.submit("sleep 12", "-Aphysics", "-c2")
    requeued = cluster.submit("sleep 600", "-Achem")
    for job in paused, requeued:
        wait_for_state(cluster, job, "RUNNING")
    time.sleep(2)
    cluster.run("scontrol", "suspend", paused)
    time.sleep(3)
    poller.next_poll()
    cluster.run("scontrol", "resume", paused)
    cluster.run("scontrol", "requeue", requeued)
    wait_for_state(cluster, requeued, "PENDING")
    cluster.run("scontrol", "update", f"job={requeued}", "starttime=now+1")
    wait_for_state(cluster, requeued, "RUNNING")
    time.sleep(2)
    cluster.run("scancel", requeued)
    cluster.submit(SHRINK, "-Achem", "-Jshrink", "-N2", "-n4")
    cluster.submit("sleep 2", "-Aphysics", "--array=1-3")
    cluster.submit("sleep 1; false", "-Achem")
    wait_for(lambda: not squeue(cluster), "the jobs to end", 120)


def counted_twice(cluster):
    """Slurm dates a shrunk job's second record from its first start, so sreport overcounts."""
    rows = [row.split("|") for row in cluster.run(
        "env", "SLURM_TIME_FORMAT=%s", "sacct", "-aXDnP", "--name=shrink",
        "-ostart,end,alloccpus").split()]
    (_, resized, _), (start, _, cpus) = sorted(rows, key=lambda row: int(row[1]))
    return (int(resized) - int(start)) * int(cpus)


def test_the_core_hours_are_sreport_s():
    with Cluster() as cluster:
        add_accounting(cluster)
        start = int(time.time()) // HOUR * HOUR
        first, last = (iso(at).rstrip("Z") for at in (start, start + 2 * HOUR))
        poller = Poller(cluster).start()
        run_jobs(cluster, poller)
        wait_for(lambda: "RUNNING" not in cluster.run("sacct", "-aXn", "-ostate"), "slurmdbd")
        poller.next_poll()
        cluster.run("sacctmgr", "--immediate", "rollup", first, last)
        rows = cluster.run("sreport", "-nP", "-tseconds", "cluster", "AccountUtilizationByUser",
                           f"start={first}", f"end={last}", "user=root", "format=account,used")
        expected = {account: int(used) for account,
                    used in (row.split("|") for row in rows.split())}
        reply = poller.ask("report", "--start", iso(start))
        assert set(expected) == {"physics", "chem"}
        expected["chem"] -= counted_twice(cluster)
        assert {row["account"]: round(row["core_hours"] * HOUR)
                for row in reply["rows"]} == expected
        assert reply["total"]["jobs"] == 9 and 0 < reply["total"]["allocated_pct"] <= 100
        stats = poller.ask("stats")
        assert (stats["total_cores"], stats["allocated_cores"], stats["down_cores"]) == (4, 0, 0)
