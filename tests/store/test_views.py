"""The SQL views, and the dashboard on them, give what the command line gives."""

import collections
import contextlib
import functools
import json
import os
import sqlite3
import statistics
import time
from datetime import datetime

import pytest

from support import TOP, parse_line
from support.lines import DAY, HOUR, Store, Stream, T, keys_by_kind, pick
from support.world import LENGTH, World

START = (T // DAY + 3) * DAY
END = START + 3 * HOUR
DASHBOARD = json.loads((TOP / "conf/grafana/gridlog.json").read_text())
SAMPLED = ["node", "tasks", "job", "socket", "port", "filesystem", "gpu", "poll"]
TIMES = {"time", "began", "previous", "submitted", "eligible", "started", "ended", "first_heard"}


def seconds(text):
    return text and datetime.fromisoformat(text).timestamp()


class Site(Store):
    """A simulated cluster, a made-up history, and hosts in every state at this moment."""

    def __init__(self, path, server=None):
        super().__init__(path)
        self.server, now, poller = server, int(time.time()), Stream("ctl", "live")
        simulator = self.run("simulate", nodes=8, hours=3, epoch="10m", end=END)
        self.simulated = simulator.stdout.splitlines()
        host = functools.partial(Stream, cluster="live")
        self.load(*self.simulated, *World(30).lines,
                  host("busy").node(now, HOUR, jobs=1), host("idle").node(now, HOUR),
                  host("drained").node(now, HOUR),
                  host("offline").node(now - DAY), host("forgotten").node(now - 9 * DAY),
                  host("retired").line("retirement", now, retired=1),
                  poller.listing(now, "drained", drained=1), poller.listing(now, "never_heard"))

    def select(self, query):
        if self.server:
            [[text]] = self.server.sql(self.path, f"SELECT jsonb_agg(r) FROM ({query}) AS r")
            rows = json.loads(text)
        else:
            with contextlib.closing(sqlite3.connect(self.path)) as db:
                db.row_factory = sqlite3.Row
                rows = [dict(row) for row in db.execute(query)]
        assert rows
        return [{key: seconds(value) if key in TIMES else value for key, value in row.items()}
                for row in rows]

    def cells(self, bucket, *metrics):
        """What `nodes` says of the simulated cluster, by host and time."""
        reply = self.ask("nodes", cluster="simulated", start=START, end=END + bucket,
                         bucket=bucket, metric=",".join(metrics))
        keys = [(node["host_id"], START + i * bucket)
                for node in reply["nodes"] for i in range(reply["bucket_count"])]
        columns = [name for name, column in reply.items()
                   if isinstance(column, list) and len(column) == len(keys)]
        return {key: {name: reply[name][i] for name in columns}
                for i, key in enumerate(keys) if reply["samples"][i]}

    def ticks(self, cluster, start, end):
        reply = self.ask("series", cluster=cluster, start=start, end=end, bucket=30)
        return [{"time": seconds(reply["start_time"]) + 30 * i,
                 **{name: column[i] for name, column in reply.items()
                    if isinstance(column, list) and name != "samples"}}
                for i, samples in enumerate(reply["samples"]) if samples]


@pytest.fixture(scope="module")
def server_site(postgres):
    url = postgres.new_store()
    if os.environ.get("GRIDLOG_DISTRIBUTED") == "1":
        Store(url).ask("db", "distribute")
    return Site(url, postgres)


@pytest.fixture(scope="module")
def file_site(tmp_path_factory):
    return Site(tmp_path_factory.mktemp("views") / "gridlog.db")


@pytest.fixture(params=["file_site", "server_site"])
def site(request):
    return request.getfixturevalue(request.param)


def narrowed(rows, keys):
    return [{key: row[key] for key in keys} for row in rows]


def as_bag(rows, keys):
    return collections.Counter(tuple(row[key] for key in keys) for row in rows)


@pytest.mark.parametrize("kind", SAMPLED)
def test_a_view_of_samples_holds_the_lines_values(site, kind):
    lines = [parse_line(line) for line in site.simulated if f" kind={kind} " in line]
    keys = keys_by_kind()[kind]

    def spell(key, value):
        if isinstance(value, (float, int)):
            return f"{value * 1000:.0f}" if key in TIMES else str(value).removesuffix(".0")
        return value

    rows = site.select(f"SELECT * FROM gridlog_{kind}_samples WHERE cluster = 'simulated'")
    assert set(rows[0]) == {"cluster", "host", "time", "time_ms", "span_ms", *keys}
    assert all(row["time"] * 1000 == row["time_ms"] for row in rows)
    spelled = [{key: spell(key, value) for key, value in row.items()} for row in rows]
    assert (as_bag(spelled, ["host", "time", "span_ms", *keys])
            == as_bag(lines, ["host", "at", "span", *keys]))


def test_the_hours_are_the_node_series_by_the_hour(site):
    metrics = [key for key in keys_by_kind()["node"] if key not in ("machine", "cpu_model")]
    rows = site.select("SELECT * FROM gridlog_tasks_hours WHERE cluster = 'simulated'")
    found = {(row["host"], row["time"]): row for row in rows}
    for row in site.select("SELECT * FROM gridlog_node_hours WHERE cluster = 'simulated'"):
        found[row["host"], row["time"]].update(row)
    cells = site.cells(HOUR, *metrics)
    assert {key: {name: row[name] for name in cells[key]} for key, row in found.items()} == cells


@pytest.mark.parametrize("cluster, start, end",
                         [("simulated", START, END + 60), ("alpha", T - HOUR, T + 9 * LENGTH)])
def test_the_grid_is_the_series_by_the_tick(site, cluster, start, end):
    ticks = site.ticks(cluster, start, end)
    rows = site.select(f"SELECT * FROM gridlog_grid WHERE cluster = '{cluster}' ORDER BY time")
    keys = set(ticks[0]) - {f"{measure}_{resource}" for measure in ("total", "used", "down")
                            for resource in ("cores", "gpus")}
    keys = {key for key in keys if not key.startswith(("ended_", "throughput_"))}
    assert narrowed(rows, keys) == narrowed(ticks, keys)


@pytest.mark.parametrize("cluster", ["simulated", "alpha"])
def test_the_jobs_are_those_that_the_command_lists(site, cluster):
    keys = ("id submitted job name user_name account account_claimed outcome count"
            " eligible started ended elapsed_seconds core_seconds core_seconds_claimed"
            " gpu_seconds").split()
    jobs = [{**job, "user_name": job["user"],
             **{key: seconds(job[key]) for key in TIMES & set(job)}}
            for job in site.ask("jobs", cluster=cluster, limit=0)["jobs"]]
    rows = site.select(f"SELECT * FROM gridlog_jobs WHERE cluster = '{cluster}'")
    for job in jobs:
        job["core_seconds_claimed"] = job["core_seconds"] * job["account_claimed"]
        job["core_seconds"] -= job["core_seconds_claimed"]
    assert as_bag(rows, keys) == as_bag(jobs, keys)
    stats = site.ask("stats", cluster=cluster)
    for stage in "inactive", "unsent", "in_progress", "done":
        count = sum(row["count"] for row in rows if row["stage"] == stage)
        assert count == stats[f"results_{stage}"]


def test_the_hosts_are_in_the_states_that_the_command_gives(site):
    hosts = site.ask("hosts", cluster="live")["hosts"]
    states = {host["host_id"]: host["state"] for host in hosts}
    assert len(set(states.values())) == 7
    rows = site.select("SELECT * FROM gridlog_hosts WHERE cluster = 'live'")
    assert {row["host"]: row["state"] for row in rows} == states


def test_the_manual_names_every_view_and_every_column_that_is_not_a_field(file_site):
    manual = (TOP / "docs/sql.md").read_text()
    fields = {key for kind in SAMPLED for key in keys_by_kind()[kind]}
    for view in file_site.select("SELECT name FROM sqlite_master WHERE name GLOB 'gridlog_*'"):
        columns = file_site.select(f"SELECT name FROM pragma_table_info('{view['name']}')")
        names = {row["name"] for row in [view, *columns]} - fields
        assert [name for name in names if f"`{name}`" not in manual] == []


def by_hour(site, combine, *metrics):
    cells = site.cells(HOUR, *metrics)

    def measured(hour, name):
        return [cell[name] for key, cell in cells.items()
                if key[1] == hour and cell[name] is not None]

    return [{"time": hour, **{name: combine(measured(hour, name)) for name in metrics}}
            for hour in range(START, END, HOUR)]


def utilisation(site, ticks, resource):
    """The panel takes the use at a tick's own minute, where `series` may take an earlier one."""
    used = {row["time"]: row[f"used_{resource}"]
            for row in site.select("SELECT * FROM gridlog_load WHERE cluster = 'simulated'")}
    keys = ["time", *(f"{measure}_{resource}" for measure in ("total", "allocated", "down"))]
    rows = [{**row, f"used_{resource}": used.get(row["time"] // 60 * 60)}
            for row in narrowed(ticks, keys)]
    assert [row[f"used_{resource}"] for row in rows] == [
        pytest.approx(tick[f"used_{resource}"], abs=0.051) for tick in ticks]
    return rows


def efficiency(site, group):
    """Of the jobs that ended in the range, each weighed by what it held."""
    groups = collections.defaultdict(list)
    for job in site.ask("jobs", cluster="simulated", limit=0)["jobs"]:
        if job["ended"] and START <= seconds(job["ended"]) < END:
            groups[group(job)].append(job)

    def mean(jobs, key, weigh):
        known = [job for job in jobs if job[key] is not None and weigh(job)]
        return pytest.approx(statistics.fmean([job[key] for job in known], list(map(weigh, known))),
                             abs=0.051) if known else None

    return {key: (sum(job["core_seconds"] for job in jobs) / HOUR, {
        "cpu_pct": mean(jobs, "cpu_pct", lambda job: job["core_seconds"]),
        "memory_pct": mean(jobs, "mem_pct",
                           lambda job: (job["mem_bytes"] or 0) * job["elapsed_seconds"]),
        "gpu_pct": mean(jobs, "gpu_pct", lambda job: job["gpu_seconds"])}) for key,
            jobs in groups.items()}


def dashboard_answers(site):
    """What the command line says that each of the dashboard's queries should give."""
    use = "cpu_busy_pct", "mem_used_pct", "gpu_busy_pct"
    hosts = site.ask("hosts", cluster="simulated")["hosts"]
    states = collections.Counter(host["state"] for host in hosts)
    ticks = [tick for tick in site.ticks("simulated", START, END) if tick["time"] % 90 == 0]
    usage = site.ask("usage", cluster="simulated")
    accounts = zip(*pick(usage, "keys", "results", "core_seconds", "gpu_seconds"))
    jobs = site.ask("jobs", cluster="simulated", sort="core_seconds", limit=20)["jobs"]
    by_account = efficiency(site, lambda job: job["account"])
    by_end = efficiency(site, lambda job: seconds(job["ended"]) // HOUR * HOUR)
    return {
        "Utilisation of cores": utilisation(site, ticks, "cores"),
        "Utilisation of GPUs": utilisation(site, ticks, "gpus"),
        "Efficiency of the jobs that ended, by the hour": [
            {"time": hour, **by_end[hour][1]} for hour in sorted(by_end)],
        "Efficiency of the jobs that ended, by account": [
            {"account": key, "core_hours": hours, **means}
            for key,
            (hours, means) in sorted(by_account.items(), key=lambda item: (-item[1][0], item[0]))],
        "cluster": [{"cluster": name} for name in ("alpha", "live", "simulated")],
        "host": [{"host": host["host_id"]} for host in hosts],
        "Hosts now": [{"state": state, "hosts": states[state]} for state in sorted(states)],
        "Hosts": narrowed(ticks, ["time", "total_hosts", "online_hosts", "idle_hosts"]),
        "Queue": narrowed(
            ticks, ["time", "results_inactive", "results_unsent", "results_in_progress"]),
        "Use of the nodes, by the hour": by_hour(site, statistics.mean, *use),
        "Power, by the hour": by_hour(site, sum, "power_w", "gpu_power_w"),
        "One host": [{"time": at, **{name: cell[name] for name in use}}
                     for (host, at), cell in site.cells(60, *use).items()
                     if host == "simgpu001" and at < END],
        "Accounts": [
            {"account": key, "jobs": count, "core_hours": cores / HOUR, "gpu_hours": gpus / HOUR}
            for key, count, cores, gpus in sorted(accounts, key=lambda row: (-row[2], row[0]))],
        "Largest jobs": [
            {"user_name": job["user"], "core_hours": job["core_seconds"] / HOUR,
             **{key: job[key] for key in ("id", "account", "outcome", "elapsed_seconds")}}
            for job in jobs],
    }


def test_every_query_of_the_dashboard_agrees_with_the_command_line(server_site, monkeypatch):
    queries = {panel["title"]: target["rawSql"]
               for panel in DASHBOARD["panels"] for target in panel["targets"]}
    queries.update({item["name"]: item["query"]
                    for item in DASHBOARD["templating"]["list"] if item["type"] == "query"})
    variables = {"${cluster:sqlstring}": "'simulated'", "${host:sqlstring}": "'simgpu001'",
                 "$__interval_ms": 60000, "$__from": START * 1000, "$__to": END * 1000}
    answers = dashboard_answers(server_site)
    server_site.ask("db", "grant", "grafana")
    monkeypatch.setattr(server_site, "path", server_site.path.replace("admin@", "grafana@"))
    assert set(queries) == set(answers)
    for title, query in queries.items():
        for name, value in variables.items():
            query = query.replace(name, str(value))
        wanted = [{key: pytest.approx(value, rel=1e-12) if isinstance(value, float) else value
                   for key, value in row.items()} for row in answers[title]]
        assert server_site.select(query) == wanted, title
