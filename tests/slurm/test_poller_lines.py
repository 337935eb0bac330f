"""What gridlog-slurm says of the jobs and nodes of a real cluster."""

import os

import pytest

from support import wait_for
from support.poller import Poller, needs_poller
from support.slurm import Cluster

pytestmark = needs_poller

GATED = "until [ -e gate.$SLURM_JOB_ID ]; do sleep 0.1; done"


@pytest.fixture
def cluster():
    with Cluster() as started:
        yield started


def values(line, *keys):
    return tuple(line[key] for key in keys)


def test_a_job_is_stated_at_each_change_and_never_with_a_forecast(cluster):
    poller = Poller(cluster).start()
    job = cluster.submit(GATED + "; exit 3", "--begin=now+1hour", "--time=5", "--nodes=2",
                         "--mem=100", "--account=physics", "--job-name=sim")
    waiting = poller.wait_for(job=job, reason="BeginTime")
    assert values(waiting, "state", "inactive", "restarts", "count") == ("PENDING", "1", "0", "1")
    assert values(waiting, "name", "user", "uid", "account", "partition", "time_limit_s") == (
        "sim", "root", "0", "physics", "debug", "300")
    assert values(waiting, "req_nodes", "req_cpus", "req_mem_bytes") == ("2", "2", str(200 << 20))
    assert set(values(waiting, "eligible", "started", "ended", "cpus", "node_list")) == {None}

    cluster.run("scontrol", "update", f"job={job}", "nice=50")
    # An update clears the reason until the scheduler's next pass, which a poll may see.
    wait_for(lambda: cluster.run("squeue", "--noheader", "--format=%r").strip() == "BeginTime")
    poller.next_poll()
    poller.next_poll()
    quiet, stated = poller.next_poll(), poller.attempts()[-1]
    assert poller.lines(at=quiet["at"]) == [quiet]
    assert {**stated, "at": None, "seq": None} == {**waiting, "at": None, "seq": None}

    cluster.run("scontrol", "update", f"job={job}", "starttime=now")
    running = poller.wait_for(job=job, state="RUNNING")
    assert values(running, "nodes", "cpus", "mem_bytes", "gpus", "node_list") == (
        "2", "2", str(200 << 20), "0", "n[1-2]")
    assert values(running, "ended", "exit_code", "inactive") == (None, None, None)

    (cluster.out / f"gate.{job}").touch()
    ended = poller.wait_for(job=job, state="FAILED")
    start, end = cluster.run("env", "SLURM_TIME_FORMAT=%s", "squeue", "--noheader", "--states=all",
                             "--format=%S %e").split()
    assert values(ended, "started", "ended", "exit_code", "signal", "node_list") == (
        f"{start}000", f"{end}000", "3", "0", "n[1-2]")

    lines = poller.lines()
    assert [int(line["seq"]) for line in lines] == list(range(1, len(lines) + 1))
    for line, following in zip(lines, lines[1:]):
        assert (line["at"] == following["at"]) == (line["kind"] != "poll")
    polls = poller.lines("poll")
    assert [poll["census"] for poll in polls] == ["1"] + ["0"] * (len(polls) - 1)
    assert [poll["previous"] for poll in polls] == [None] + [poll["at"] for poll in polls[:-1]]


def test_any_name_stays_text_and_a_job_that_never_ran_has_no_start(cluster):
    names = [b"\xff\xfe", b"a\"b'|c\nd <script>", b"=1+1 end", "\u00e9".encode() * 400]
    jobs = [cluster.submit("true", "--hold", b"--job-name=" + name) for name in names]
    cluster.run("scancel", jobs[0])
    poller = Poller(cluster)
    poller.once()
    lines = poller.attempts()
    assert [os.fsencode(line["name"]) for line in lines] == [name[:128] for name in names]
    assert values(lines[0], "state", "started", "cpus") == ("CANCELLED", None, None)
    assert lines[0]["ended"] is not None
    assert values(lines[1], "time_limit_s", "time_limit_word") == (None, "UNLIMITED")


def test_tasks_cancelled_out_of_an_array_are_counted_once(cluster):
    scattered = ",".join(str(n * n) for n in range(1, 31))
    array = cluster.submit("true", "--hold", f"--array={scattered}")
    poller = Poller(cluster).start()
    assert values(poller.wait_for(job=array), "count", "array_task") == ("30", None)

    cluster.run("scancel", f"{array}_[841,900]")
    split = poller.wait_for(job=array, source="inferred")
    assert values(split, "state", "split", "count", "started") == ("CANCELLED", "841", "2", None)
    assert poller.attempts(source="poll")[-1]["count"] == "28"

    cluster.run("scancel", f"{array}_[1-900]", status=None)
    assert poller.wait_for(job=array, source="poll", state="CANCELLED")["count"] == "1"
    assert [line["count"] for line in poller.attempts(source="inferred")] == ["2", "27"]


def test_a_requeue_closes_the_old_attempt_and_names_a_failed_node():
    with Cluster("KillWait=30", "ReturnToService=0") as cluster:
        by_hand = cluster.submit(f"trap '' TERM; touch ready; {GATED}", "--nodelist=n1")
        by_failure = cluster.submit("sleep 600", "--nodelist=n2")
        poller = Poller(cluster).start()
        first = poller.wait_for(job=by_hand, state="RUNNING")
        poller.wait_for(job=by_failure, state="RUNNING")
        wait_for((cluster.out / "ready").exists)

        cluster.run("scontrol", "requeue", by_hand)
        cluster.run("scontrol", "update", "node=n2", "state=down", "reason=no power " + "x" * 300)
        kept = "submitted", "started", "restarts", "node_list", "cpus", "ended"
        assert values(poller.wait_for(job=by_hand, state="COMPLETING"), *kept) == (
            values(first, *kept))
        (cluster.out / f"gate.{by_hand}").touch()

        second = poller.wait_for(job=by_hand, restarts=1)
        old = poller.wait_for(job=by_hand, source="inferred")
        assert values(old, "state", *kept) == (
            "REQUEUED", *values(first, *kept[:-1]), second["submitted"])
        assert values(second, "state", "started", "cpus") == ("PENDING", None, None)
        assert poller.wait_for(job=by_failure, source="inferred")["state"] == "NODE_FAIL"
        down = poller.wait_for("listing", node="n2", drained=1)
        assert down["state"].startswith("DOWN") and down["reason"] == "no power " + "x" * 119


def test_a_node_is_stated_when_it_changes_and_when_it_is_removed():
    with Cluster("MaxNodeCount=8", "TreeWidth=65533", "PrivateData=cloud") as cluster:
        cluster.run("scontrol", "create", "NodeName=extra", "CoresPerSocket=16", "RealMemory=64000",
                    "State=CLOUD")
        poller = Poller(cluster).start()
        assert values(poller.wait_for("listing", node="n1"), "state", "drained", "cpus",
                      "mem_bytes", "partitions") == ("IDLE", "0", "2", str(2000 << 20), "debug")
        assert values(poller.lines("listing", node="extra")[0], "cpus", "powered_down") == (
            "16", "1")

        cluster.run("scontrol", "update", "node=n2", "state=drain", "reason=bad disk")
        cluster.run("scontrol", "delete", "NodeName=extra")
        poller.wait_for("listing", node="n2", state="IDLE+DRAIN", drained=1, reason="bad disk")
        poller.wait_for("listing", node="extra", listed=0)
        assert len(poller.lines("listing", node="n1")) == 1


@pytest.mark.parametrize("private", [False, True])
def test_a_user_from_whom_jobs_are_hidden_takes_no_census(private):
    hidden = "PartitionName=secret Nodes=n1 Hidden=YES AllowGroups=root"
    with Cluster(hidden, "PrivateData=jobs,nodes" if private else "") as cluster:
        job = cluster.submit("true", "--hold", "--partition=secret")
        poller = Poller(cluster)
        poller.once(user="nobody")
        assert ("PrivateData" in poller.log.read_text()) == private
        assert len(poller.attempts(job=job)) == (not private)
        assert poller.lines("poll")[0]["census"] == ("0" if private else "1")

        poller.once()
        assert poller.lines("poll")[1]["census"] == "1"
        assert len(poller.attempts(job=job)) == 1 + (not private)
