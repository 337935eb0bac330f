"""Real jobs under a real Slurm, whose mail goes through msmtp to an SMTP server."""

import re
import time

import pytest

from support import BUILD, TOP, wait_for
from support.jobs import PLUGIN, NodeCollector, needs_plugin
from support.lines import Store
from support.mail import MailServer, Site
from support.pipeline import text_of
from support.poller import Poller, needs_poller
from support.slurm import Cluster

pytestmark = [needs_plugin, needs_poller]

FIRST = "echo -15 >/proc/self/autogroup; "  # before the other tests on this machine
SPIN = "nice -n -15 sh -c 'while :; do :; done'"
SERVER = "http://127.0.0.1:9080"


class RealSite(Site):
    """The cluster has a network of its own, so the servers and gridlog run inside."""

    def __init__(self, cluster, folder):
        self.cluster, self.smtp, self.loaded = cluster, MailServer(folder), set()
        self.store = Store(folder / "gridlog.db")
        super().__init__(folder, self.store.path)
        cluster.start(*self.smtp.command)
        self.collectors = [NodeCollector(cluster, cluster.dir / node, node, epoch="1s")
                           for node in ("n1", "n2")]
        self.poller = Poller(cluster).start()
        self.wait_for_port(self.smtp.port)
        self.load()

    def wait_for_port(self, port):
        listening = f":{port:04X} 00000000:0000 0A"
        wait_for(lambda: listening in self.cluster.run("cat", "/proc/net/tcp"),
                 f"port {port}", 60, 0.2)

    def load(self, change=lambda line: line):
        lines = {line for each in (self.poller, *self.collectors)
                 for line in text_of(each.output).split("\n")[:-1]} - self.loaded
        self.loaded |= lines
        self.store.load(*(change(line.replace("cluster=default", "cluster=test"))
                          for line in lines))

    def mails_about(self, job):
        return [mail for mail in self.smtp.mails()
                if re.search(rf"Job.(id=)?{job}\D", mail["Subject"])]


@pytest.fixture
def real(short_dir):
    program = short_dir / "mail-prog"
    program.write_text(f"#!/bin/sh\nexec {BUILD}/gridlog-mail -c {short_dir}/notify.conf \"$@\"\n")
    program.chmod(0o755)
    with Cluster(f"MailProg={program}", "GresTypes=gpu", gres="Name=gpu File=/dev/full\n",
                 plugstack=f"optional {PLUGIN} control=$DIR/control.%n\n") as cluster:
        yield RealSite(cluster, short_dir)


@pytest.fixture
def server(real):
    if "WITH_MUNGE 1" not in (BUILD / "config.h").read_text():
        pytest.skip("gridlog is built without MUNGE")
    real.configure(f"[store]\nserver = {SERVER}\n[serve]\nuser = 0\nstream_port = off\n"
                   f"munge_socket = {real.cluster.dir}/munge.sock\n[findings]\nmin_run = 1s\n",
                   cluster="test", sendmail=real.smtp.sendmail, report_wait="1m")
    real.config.write_text(real.config.read_text().replace("https://centre.example.org/", SERVER))
    (real.folder / "serve.conf").write_text(
        real.config.read_text().replace(f"server = {SERVER}", ""))
    process = real.cluster.start(BUILD / "gridlog", "serve", "-c", real.folder / "serve.conf")
    real.wait_for_port(9080)
    return process


def wait_for_mail(real, job, count=1):
    def arrived():
        real.load()
        return len(real.mails_about(job)) >= count

    wait_for(arrived, f"the mail of job {job}", 150, 0.5)
    return real.mails_about(job)


def test_a_job_s_mail_has_its_true_figures_and_comes_also_without_the_server(real, server):
    script = ("python3 -c 'import time; held = b\"x\" * (200 << 20)\n"
              "while time.process_time() < 2: pass\ntime.sleep(1)'")
    job = real.cluster.submit(FIRST + script, "--mail-type=END", "--mail-user=ann@example.org",
                              "--job-name=<b>é", "--cpus-per-task=2", "--mem=400", "--time=10")
    [mail] = wait_for_mail(real, job)
    assert mail["X-RcptTo"] == "ann@example.org"
    assert re.fullmatch(rf"Slurm Job_id={job} Name=<b>é Ended, .*COMPLETED.*", mail["Subject"])
    busy, memory, seconds = map(float, re.search(
        r"([\d.]+) of 2 cores busy .* (\d+) MiB of 400 MiB at its peak .* ([\d.]+)s of 10m00s",
        mail.words).groups())
    assert busy * seconds == pytest.approx(2, rel=0.35) and 200 <= memory <= 230
    assert f"{SERVER}/#/job/{job}?cluster=test" in mail.html and "<b>" not in mail.html

    assert real.cluster.stop(server) == 0
    other = real.cluster.submit("exit 3", "--mail-type=FAIL", "--mail-user=bob@example.org")
    [plain] = wait_for_mail(real, other)
    assert "Failed" in plain["Subject"] and (plain.words, plain.html) == ("", None)
    assert len(real.smtp.mails()) == 2


@pytest.mark.slow
def test_arrays_components_and_other_mail_as_slurmctld_sends_them(real, server):
    submit = real.cluster.submit
    array = submit("exit $((SLURM_ARRAY_TASK_ID == 2))", "--array=1-3", "--mail-type=END")
    [mail] = wait_for_mail(real, array)
    assert "2 of 3 tasks completed" in mail.words and mail["X-RcptTo"] == "root"

    tasks = submit("true", "--array=1-2", "--mail-type=END,ARRAY_TASKS")
    assert sorted(mail.words.split()[1] for mail in wait_for_mail(real, tasks, 2)) == [
        f"{tasks}_1", f"{tasks}_2"]

    het = submit("sleep 1", "--mail-type=BEGIN,END", "-wn1", ":", "-wn2")
    began, ended = sorted(wait_for_mail(real, het, 2), key=lambda mail: mail["Subject"])
    assert began.words == "" and f"Job {het}+1 (wrap) completed" in ended.words

    held = submit("true", "--hold", "--mail-type=END")
    real.poller.next_poll()
    real.cluster.run("scancel", held)
    assert "was cancelled" in wait_for_mail(real, held)[0].words


@pytest.mark.slow
def test_a_job_that_hangs_gets_one_alert_and_one_with_an_idle_gpu_is_cancelled_after_two(real):
    cluster = real.cluster
    real.configure(cluster="test", sendmail=real.smtp.sendmail, stalled="4s", idle_gpus="4s",
                   remind="off", alerts_per_day=9,
                   command=TOP / "conf/notify/cancel-idle-gpus")
    hung = cluster.submit(f"{FIRST}timeout 2 {SPIN}; sleep 1000", "-wn2")
    healthy = cluster.submit(FIRST + SPIN, "-wn2")

    def with_an_idle_gpu(line):
        """No card is at hand."""
        if " kind=job " not in line or " host=n1 " not in line:
            return line
        for key, value in {"gpus": 1, "gpus_how": 0, "gpus_used": 0, "gpu_busy_pct": 0}.items():
            line = re.sub(rf" {key}=\S+", f" {key}={value}", line)
        return line

    def run_until(condition, what):
        def step():
            real.load(with_an_idle_gpu)
            cluster.run(BUILD / "gridlog", "notify", "-c", real.config)
            return condition()

        wait_for(step, what, 120, 0.3)

    run_until(lambda: real.mails_about(hung), "the alert")
    later = time.monotonic() + 6
    run_until(lambda: time.monotonic() > later, "further runs")
    [alert] = real.smtp.mails()
    assert "has done no work" in alert["Subject"] and "after working before" in alert.words

    real.config.write_text(re.sub("remind = .*", "remind = 3s", real.config.read_text()))
    array = cluster.submit(f"{FIRST}{SPIN}", "-wn1", "--gres=gpu:1", "--array=1-2")
    for count in 1, 2:
        run_until(lambda: len(real.mails_about(f"{array}_1")) == count, f"warning {count}")
        assert cluster.state(f"{array}_1") == "RUNNING"
    run_until(lambda: cluster.state(f"{array}_1") != "RUNNING", "the cancellation")
    assert len(real.mails_about(f"{array}_1")) == 2 and real.mails_about(healthy) == []

    assert [cluster.state(job) for job in (hung, healthy)] == ["RUNNING", "RUNNING"]
    assert cluster.state(f"{array}_2") in ("PENDING", "RUNNING")
