"""The figures of use in /metrics, their cache, and the shipped alert rules."""

import re
import shutil
import subprocess
import time

import pytest

from support import TOP, wait_for
from support.lines import Stream, T, iso, pick
from support.running import IDLE, NOW, finished, running
from support.runs import working
from support.server import Server

RULES = TOP / "conf/prometheus/gridlog.rules.yml"
GPUS = {"gpus": 4, "gpus_how": 0, "gpus_used": 2, "gpu_busy_pct": 40, "gpu_min_pct": 0}


def promtool(*arguments, **options):
    if not shutil.which("promtool"):
        pytest.skip("promtool is not installed")
    subprocess.run(["promtool", *arguments], check=True, text=True, **options)


def values_of(text):
    text = re.sub('cluster="alpha",?', "", text).replace("{}", "")
    return {name: float(value) for name, value in re.findall(r"^gridlog_(.*) (\S+)$", text, re.M)}


def export(host, name, ops):
    return [Stream(host).line("filesystem", T - 60 * ago, 60, type="nfs", name=name, reads=60,
                              writes=0, meta_ops=60 * ops, read_bytes=6000, write_bytes=0)
            for ago in range(6)]


def test_use_power_file_systems_findings_and_suspects_name_nobody(store, tmp_path):
    secret = {"user": "secret", "account": "secret", "name": "secret"}
    store.load(*running(101, attempt=secret, **working(2)),
               *running(102, ("n2",), **working(8), **GPUS),
               *running(103, ("n3",), vary=lambda host, ago: None, **IDLE),
               *running(104, ("n4",), attempt={"state": "SUSPENDED"}, **IDLE),
               *finished("uvwxyz", n3={"clock_ghz": 1.2}), Stream("ctl").poll(T),
               Stream("n1").node(T, power_w=100.5, cpus=32, cpu_busy_pct=25),
               Stream("n9").node(T - 3600, power_w=900),
               Stream("n2").node(T, power_w=200, gpu_power_w=700, meter_power_w=1200,
                                 meter_scope=2),
               *export("n1", "nas:/home/secret", 10), *export("n2", "nas:/home/other", 20))
    with Server(tmp_path, store.path).start() as server:
        text, stale = (server.fetch(f"/metrics?now={iso(now)}", "ann").body.decode()
                       for now in (NOW, NOW + 1200))
    expected = {
        "jobs_running": 3, "cores_measured": 16, "cores_idle": 6,
        "gpus_measured": 4, "gpus_idle": 2,
        "processor_power_watts": 300.5, "gpu_power_watts": 700, "node_power_watts": 1200,
        'filesystem_read_bytes_per_second{type="nfs",filesystem="nas"}': 200,
        'filesystem_metadata_operations_per_second{type="nfs",filesystem="nas"}': 30,
        'jobs_with_finding{finding="idle_cores"}': 1, 'jobs_with_finding{finding="stalled"}': 0,
        "hosts_suspect": 1}
    assert {name: values_of(text).get(name) for name in expected} == expected
    stats = store.ask("stats", now=NOW)
    assert pick(values_of(text), "cores_allocated", "cores_used", "gpus_allocated") == (
        pick(stats, "allocated_cores", "used_cores", "allocated_gpus")) == [24, 8, 4]
    assert not re.search(r"secret|\bn\d", text)
    assert set(expected) & set(values_of(stale)) == {"hosts_suspect"}
    assert set(re.findall(r"gridlog_\w+", RULES.read_text())) <= set(
        re.findall(r"^gridlog_\w+", text, re.M))
    promtool("check", "metrics", input=text)


def test_costly_figures_are_kept_between_scrapes_but_not_over_a_restart(store, tmp_path):
    def scrape(server):
        return values_of(server.fetch("/metrics", "ann").body.decode())

    store.load(Stream("n1").node(time.time(), power_w=100))
    with Server(tmp_path, store.path).start() as server:
        assert wait_for(lambda: scrape(server).get("processor_power_watts")) == 100
        store.load(Stream("n2").node(time.time(), power_w=100))
        values = scrape(server)
        assert (values["hosts_online"], values["processor_power_watts"]) == (2, 100)
    with Server(tmp_path, store.path).start() as server:
        assert wait_for(lambda: scrape(server).get("processor_power_watts")) == 200


def test_each_alert_rule_fires_when_it_should_and_not_otherwise():
    cases = TOP / "tests/serve/alert_rules.yml"
    assert set(re.findall(r"alert: (\w+)", RULES.read_text())) == set(
        re.findall(r"alertname: (\w+)", cases.read_text()))
    promtool("test", "rules", cases)
