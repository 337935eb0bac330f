"""Tables for people: what `jobs` shows, Slurm's words, and the width of every table."""

import csv
import io
import re
import unicodedata

import pytest

from support.arrays import array_lines
from support.lines import HOUR, Store, Stream, T, iso, pick
from support.runs import GIB, run_lines, working

NOW = T + HOUR


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    store, slurm = Store(tmp_path_factory.mktemp("store") / "gridlog.db"), Stream("ctl")
    store.load(
        *run_lines(1, minutes=30, start=T - 120, **working(2)),
        *run_lines(2, minutes=30, start=T - 60, gpus=2, gpu_busy_pct=40, mem_used_bytes=8 * GIB,
                   attempt={"user": "u2", "time_limit_s": 1800}, **working(8)),
        *array_lines(200, minutes=15),
        slurm.attempt(NOW, 1000, T, "PENDING", array_job=1000, array_tasks="200-209", count=10),
        slurm.attempt(NOW, 3, T + 60, "PENDING", reason="Resources", req_nodes=2, req_cpus=64,
                      req_gpus=4, req_mem_bytes=128 * GIB, time_limit_s=7200, eligible=T + 60),
        slurm.poll(NOW))
    return store


def table(store, *arguments):
    return store.run("jobs", *arguments, now=NOW).stdout


def cells(store, columns, *arguments):
    return [re.split(r"\s{2,}", line.strip())
            for line in table(store, "-o", columns, *arguments).splitlines()[1:]]


def test_each_efficiency_has_its_column_and_the_total_is_weighted(store):
    assert {"CPU%", "MEM%", "GPU%", "TIME%"} <= set(table(store).split())
    assert cells(store, "JobID,core_seconds,CPUEff,mem_pct,GPU%,TimeEff", "-j1,2") == [
        ["2", "4.00", "100%", "25%", "40%", "100%"], ["1", "4.00", "25%", "75%", "-", "67%"],
        ["TOTAL", "8.00", "62%", "50%", "40%", "80%"]]


def test_an_array_is_one_row_of_all_its_tasks_whatever_the_limit(store):
    array = ["1000_*", "200 CD,10 PD", "400.00", "56%"]
    columns = "id,state,core_seconds,cpu_pct"
    assert cells(store, columns, "--limit=2")[1:] == [array, ["TOTAL", "400.00", "56%"]]
    assert [row[0] for row in cells(store, "id", "--limit=3")] == ["3", "1000_*", "2", "TOTAL"]
    assert cells(store, "id,core_seconds", "--sort=core_seconds")[0] == ["1000_*", "400.00"]
    assert cells(store, "id,count", "--sort=cpu_pct", "--limit=1")[0] == ["1000_*", "210"]
    assert cells(store, "id,state", "-j1000_[3-5]", "--limit=1")[0] == ["1000_*", "3 COMPLETED"]
    assert cells(store, "id", "-j1000_3")[0] == ["1000_3"]
    assert len(cells(store, "id", "--array", "--limit=0")) == 204 + 1


def test_json_and_csv_keep_their_rows(store):
    reply = store.ask("jobs", now=NOW, limit=0)
    assert len(reply["jobs"]) == 204 and not {"total", "arrays"} & set(reply)
    rows = list(csv.DictReader(io.StringIO(table(store, "--csv", "--limit=0"))))
    assert [row["id"] for row in rows] == [job["id"] for job in reply["jobs"]]
    assert table(store, "--csv", "-j2", "-o", "JobID,TIME%") == "id,time_pct\n2,100\n"


def test_a_pending_job_shows_its_request_and_reason(store):
    heading, row = table(store, "-j3").splitlines()[1:]
    assert heading.split()[-6:] == "NODES CPUS GPUS MEMORY LIMIT REASON".split()
    assert re.search(r" 2 +64 +4 +128\S* GiB +2h00m +Resources$", row)


@pytest.mark.parametrize("key, heading", [
    ("submitted", "SUBMITTED"), ("started", "STARTED"), ("ended", "ENDED"), ("cpus", "CPUS"),
    ("efficiency", "GPU-OR-CPU%"), ("waste", "WASTED-CORE-H"), ("energy", "KWH")])
def test_the_column_that_it_sorts_by_is_shown(store, key, heading):
    assert table(store, "--sort", key).splitlines()[0].split().count(heading) == 1


def test_several_jobs_are_reported_in_turn(store):
    both = store.run("job", 1, 2, now=NOW).stdout
    assert both == "\n".join(store.run("job", id, now=NOW).stdout for id in (1, 2))
    assert [each["id"] for each in store.ask("job", 2, 1, now=NOW)["reports"]] == ["2", "1"]
    assert [line[:2] for line in store.run("job", 1, 2, "--csv").stdout.splitlines()] == [
        "id", "1,", "2,"]
    done = store.run("job", 1, 98, 99, 2, now=NOW, status=1)
    assert done.stdout == both and "'98'" in done.stderr and "'99'" in done.stderr


def test_usage_leads_with_core_hours_and_is_sorted_by_them(file_store):
    slurm = Stream("ctl")
    file_store.load(*(slurm.attempt(T, job, T - HOUR, "COMPLETED", started=T - HOUR, ended=T,
                                    account=account, cpus=cpus)
                      for job, account, cpus in [(1, "many", 1), (2, "many", 1), (3, "big", 6)]))
    assert file_store.ask("usage", now=T)["keys"] == ["many", "big"]
    lines = file_store.run("usage", now=T).stdout.splitlines()
    assert [line.split()[:3] for line in lines[:3]] == [
        ["ACCOUNT", "CORE-HOURS", "SHARE"], ["big", "6.00", "75.0%"], ["many", "2.00", "25.0%"]]


def test_series_needs_no_option(store):
    reply = store.ask("series", now=NOW)
    assert pick(reply, "bucket_seconds", "bucket_count") == [HOUR, 25]
    assert reply["results_done"][-1] == 202
    assert store.ask("series", "-S", "now-10m", now=NOW)["bucket_seconds"] == 30


@pytest.fixture(scope="module")
def wide(tmp_path_factory):
    """Names as long as a line takes them, some of double width, and large numbers."""
    store, slurm = Store(tmp_path_factory.mktemp("wide") / "gridlog.db"), Stream("ctl")
    long = {"user": "u" * 32, "account": "a" * 60, "partition": "p" * 60, "name": "模拟\x1b[2J" * 8}
    hosts = [f"{'rack-' * 9}{name}-node" for name in "abcdef"]
    lines = [line.replace("host=n1", f"host={hosts[0]}") for line in run_lines(
        4_000_000_000, minutes=30, gpus=4, gpu_busy_pct=0, **working(1),
        attempt={**long, "state": "OUT_OF_MEMORY", "node_list": hosts[0]})]
    for host in hosts:
        node = Stream(host)
        lines += [node.node(NOW - 120, cpus=256), node.tasks(NOW - 100),
                  node.tasks(NOW - 10, host, 10**9, 10**8, 10**6, 10**7, 10**8, 10**14, 10**14),
                  node.node(NOW - 10, cpus=256, cpu_busy_pct=99, mem_total_bytes=2**41),
                  slurm.listing(NOW - 10, host, state="IDLE+DRAIN+MAINTENANCE", reason="why " * 30)]
        del lines[-4]
    store.load(*lines, slurm.poll(NOW),
               slurm.attempt(NOW, 7, T - 400 * 24 * HOUR, "RUNNING", started=T - 399 * 24 * HOUR,
                             cpus=10**6, gpus=10**4),
               slurm.attempt(NOW, 8, T, "PENDING", array_job=8, count=15, req_cpus=10**6, **long,
                             array_tasks=",".join(map(str, range(1, 30, 2))), eligible=T,
                             reason="ReqNodeNotAvail, " + "n" * 40, req_mem_bytes=2**42),
               Stream("w").task(T, "t" * 32, started=T - 60, account="c" * 60))
    return store


def width(line):
    return sum(1 + (unicodedata.east_asian_width(each) in "WF") for each in line)


RANGE = ["--start", iso(NOW - 120), "--end", iso(NOW), "--bucket=1m"]


@pytest.mark.parametrize("arguments", [
    ["stats"], ["series"], ["usage"], ["usage", "--by=user"], ["jobs"], ["jobs", "--sort=waste"],
    ["report"], ["report", "--by=application,partition"],
    ["jobs", "--sort=efficiency"], ["waste"], ["waste", "--by=job"], ["waste", "--by=account"],
    ["top"], ["top", "--by=user"],
    ["nodes"], ["job", "4000000000", "--detail"],
    ["hosts"], ["nodes", *RANGE], ["job", "4000000000"], ["job", "4000000000", "--series"],
    ["nodes", *RANGE, "--metric=cpu_busy_pct", "--metric=mem_total_bytes"], ["doctor", "--all"],
], ids=lambda arguments: " ".join(arguments[:3]))
def test_a_table_fits_100_columns_and_speaks_slurm(wide, arguments):
    output = wide.run(*arguments, now=NOW, status=int(arguments[0] == "doctor")).stdout
    if arguments[0] == "doctor":  # its problems are sentences, one to a line
        output = output[output.index("CLUSTER"):]
    assert len(output.splitlines()) > 1 and max(map(width, output.splitlines())) <= 100, output
    assert not re.search(r"unsent|inactive|client.error|no.reply|withdrawn|workunit|\x1b", output,
                         re.I), output


def test_what_is_cut_can_still_be_told_apart_or_be_had_whole(wide):
    hosts = wide.run("hosts", now=NOW).stdout
    assert all(f"{name}-node" in hosts for name in "abcdef")
    assert "a" * 60 in table(wide, "-o", "+account")
