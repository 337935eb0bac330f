"""gridlog job with no id, as at the end of a batch script."""

import json
import subprocess

import pytest

from support import BUILD, run, wait_for
from support.jobs import PLUGIN, NodeCollector, needs_plugin
from support.lines import HOUR, Stream, T
from support.pipeline import NOBODY
from support.poller import Poller, needs_poller, wait_for_state
from support.runs import GIB, run_lines
from support.server import copy_for_anyone, make_certificate
from support.slurm import Cluster

NOW = T + 48 * 60
RUNNING = {"state": "RUNNING", "ended": None, "time_limit_s": 99 * HOUR, "batch": 1}


@pytest.fixture
def store(file_store, monkeypatch, tmp_path):
    (tmp_path / "conf").write_text(f"[collector]\ncontrol = {tmp_path}/none\n")
    monkeypatch.setenv("GRIDLOG_CONFIG", str(tmp_path / "conf"))
    monkeypatch.setenv("SLURM_JOB_ID", "1")
    return file_store


def running(job=1, **attempt):
    return [line.replace("closed=1", "closed=0")
            for line in run_lines(job, mem_used_bytes=GIB, attempt={**RUNNING, **attempt})]


def test_the_job_is_judged_as_if_it_had_completed(store):
    store.load(*running())
    own, = store.ask("job", now=NOW)["attempts"]
    assert own["finding_names"] == ["memory_excess", "time_limit"] and own["as_ended"]
    assert store.ask("job", 1, now=NOW)["attempts"][0]["findings"] == []
    assert not own["measured"]["tail_missing"]
    assert store.ask("job", now=NOW + 30)["attempts"][0]["measured"]["tail_missing"]


def test_after_a_failed_step_it_is_not_told_to_ask_for_less(store):
    store.load(*running(), Stream("n1").line("step", NOW, job=1, step="0", began=T, incarnation=T,
                                             exact=1, failed=1))
    assert store.ask("job", now=NOW)["attempts"][0]["findings"] == []


def test_the_task_that_has_the_id_of_its_array_reports_on_itself(store, monkeypatch):
    store.load(*running(1, array_job=1, array_task=7), *running(2, array_job=1, array_task=6))
    monkeypatch.setenv("SLURM_ARRAY_JOB_ID", "1")
    monkeypatch.setenv("SLURM_ARRAY_TASK_ID", "7")
    assert store.run("job", now=NOW).stdout.startswith("Job 1_7 ")


def test_no_fault_fails_the_job(store):
    assert "gridlog.db" in store.run("job").stderr
    store.load(Stream("ctl").attempt(T, 1, T, "PENDING"))
    assert "not yet heard that job 1 runs" in store.run("job", now=NOW).stderr


def test_outside_a_job_it_needs_an_id(store, monkeypatch):
    monkeypatch.delenv("SLURM_JOB_ID")
    assert "needs the argument ID, since SLURM_JOB_ID" in store.refusal("job", status=2)


class Site:
    """A node whose config has what docs/deploy.md gives it, and a server that it must ask."""

    def __init__(self, cluster, epoch=None):
        self.cluster, top = cluster, cluster.dir
        self.collector = NodeCollector(cluster, top / "n1", "n1",
                                       **({"epoch": epoch} if epoch else {}))
        self.poller = Poller(cluster).start()
        self.gridlog, self.config = copy_for_anyone(top), top / "site.conf"
        pem, key = make_certificate(top)
        self.config.write_text(
            f"[grid]\ncluster = test\n[collector]\ncontrol = {top}/control.n1\n"
            "[store]\nserver = https://127.0.0.1:9080\n[findings]\nmin_run = 2s\ntime_slack = 5m\n"
            f"[serve]\nuser = 0\nauthority = {pem}\nmunge_socket = {top}/munge.sock\n"
            f"certificate = {pem}\nprivate_key = {key}\nkeys = {top}/keys\nstream_port = off\n")
        self.load()

    def load(self):
        lines = "".join(path.read_text().rpartition("\n")[0] + "\n"
                        for path in (self.poller.output, self.collector.output))
        run("gridlog", "load", "--db", self.poller.db, "-",
            input=lines.replace("cluster=default", "cluster=test"))

    def ask(self, job):
        self.load()
        return json.loads(run("gridlog", "job", job, "--json", "--db", self.poller.db, "-c",
                              self.config).stdout)["attempts"][0]

    def finish(self, job):
        self.poller.wait_for(job=job, state=self.cluster.wait_for_end(job, 150)["JobState"])
        self.collector.closed(job)
        return self.ask(job)


@pytest.fixture
def cluster():
    with Cluster(plugstack=f"optional {PLUGIN} control=$DIR/control.%n\n") as cluster:
        yield cluster


@needs_plugin
@needs_poller
def test_a_real_batch_script_of_an_ordinary_user_prints_its_report(cluster):
    site = Site(cluster)
    server = cluster.start(BUILD / "gridlog", "serve", "-c", site.config, "--db", site.poller.db,
                           stdout=subprocess.PIPE)
    assert server.stdout.readline().startswith(b"Serving")
    server.stdout.close()
    output = cluster.out / "report"
    job = cluster.submit(f"srun sleep 3 && {site.gridlog} job -c {site.config}", "-wn1",
                         f"--uid={NOBODY}", "--array=4", "--time=3:00:00", f"--output={output}")
    wait_for(lambda: site.load() or cluster.completions(), "the job to end", 60, pause=0.2)
    shown = " ".join(output.read_text().split())
    assert shown.startswith(f"Job {job}_4 wrap RUNNING, judged as if it ended now Owner nobody")
    assert "last sample" not in shown and "0 sleep: 3" in shown
    assert "#SBATCH --time=00:0" in shown
    assert cluster.completions()[0]["JobState"] == "COMPLETED"


SPIN = "echo -10 >/proc/self/autogroup; exec nice -n -10 sh -c 'while :; do :; done'"


@pytest.mark.slow
@needs_plugin
@needs_poller
def test_a_real_suspension_is_not_counted(cluster):
    site = Site(cluster, "1s")

    def sample(count):
        wanted = len(site.collector.lines("node")) + count
        wait_for(lambda: len(site.collector.lines("node")) >= wanted, "samples", 60)

    def suspend_for(epochs):
        cluster.run("scontrol", "suspend", job)
        site.poller.next_poll()
        before = site.ask(job)
        sample(epochs)
        during = site.ask(job)
        assert [during["state"], during["findings"]] == ["SUSPENDED", []]
        assert during["elapsed_seconds"] == before["elapsed_seconds"] and during["cpu_pct"] > 70
        return during

    job = cluster.submit(SPIN, "-wn1", "--time=2")
    wait_for_state(cluster, job, "RUNNING")
    sample(6)
    suspend_for(15)
    cluster.run("scontrol", "resume", job)
    sample(4)
    resumed = site.ask(job)
    assert resumed["findings"] == [] and resumed["suspended_seconds"] >= 14
    last = suspend_for(8)
    cluster.run("scancel", job)
    ended = site.finish(job)
    assert ended["elapsed_seconds"] == last["elapsed_seconds"]
    assert ended["findings"] == [] and ended["cpu_pct"] > 70


@pytest.mark.slow
@needs_plugin
@needs_poller
def test_a_real_timeout_and_a_real_idle_session_are_found(cluster):
    site = Site(cluster, "1s")
    cluster.run("srun", "-wn1", "-c2", "--time=2", "sleep", "5")
    session = site.finish(int(cluster.completions()[0]["JobId"]))
    assert [(each["name"], each["sbatch"]) for each in session["findings"]] == [
        ("idle_session", [])]
    job = cluster.submit(SPIN, "-wn1", "--time=1")
    wait_for_state(cluster, job, "RUNNING")
    cluster.run("scontrol", "update", f"job={job}", "EndTime=now+5")
    assert site.finish(job)["finding_names"] == ["timed_out"]
