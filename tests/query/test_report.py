"""gridlog job: its figures, its screen, its series, arrays and comparisons."""

import csv
import gzip
import json
import sqlite3

import pytest

from support.lines import DAY, HOUR, Stream, T, iso, pick
from support.runs import (GIB, NO_COUNTERS, after, findings, on_node, report, run_lines, unchecked,
                          working)
from support.terminal import on_terminal


def test_a_metric_that_one_node_lacks_has_its_own_coverage(store):
    figures = report(store, nodes=4, vary=on_node(2, **NO_COUNTERS))["figures"]
    keys = "value", "per_node", "peak_pct", "nodes", "coverage_pct"
    assert pick(figures["gflops"], *keys) == [240, 80, 25, 3, 75]
    assert pick(figures["cores_busy"], *keys) == [31.2, 7.8, 97.5, 4, 100]
    assert figures["gflops"]["profile"] == [80] * 48 and figures["gpu_busy_pct"] is None
    assert "measured 75%" in store.run("job", 1).stdout


def test_totals_are_held_against_totals_and_means_against_one_node(store):
    attempt = report(store, nodes=8)
    assert pick(attempt["figures"]["mem_gb_per_s"], "value", "peak", "per_node", "peak_pct") == [
        320, 800, 40, 40]
    assert attempt["findings"] == [] and attempt["mem_pct"] == 75
    assert attempt["roofline"] == store.ask("jobs")["jobs"][0]["roofline"] == {
        "nodes": 8, "gflops": 640, "mem_gb_per_s": 320, "intensity": 2, "peak_gflops": 2560,
        "peak_gb_per_s": 800, "how": "measured", "coverage_pct": 100}


def test_each_figure_says_how_it_was_obtained(store):
    figures = report(store, mem_gb_how=2, energy_how=1)["figures"]
    assert [figures[key]["how"] for key in ("gflops", "mem_gb_per_s", "power_w")] == [
        "measured", "shared", "estimated"]
    assert figures["power_w"]["joules"] == 200 * 48 * 60
    rows = {row[:8].strip(): row for row in store.run("job", 1).stdout.splitlines()}
    assert rows["Mem b/w"].endswith("shared") and rows["Energy"].endswith("estimated")


def test_lost_lines_are_a_gap_in_the_profile_and_cost_no_cpu_time(store):
    attempt = report(store, vary=lambda node, minute: None if 12 < minute <= 24 else {})
    assert attempt["figures"]["cores_busy"]["profile"] == [7.8] * 12 + [None] * 12 + [7.8] * 24
    assert pick(attempt, "coverage_pct", "cpu_pct") == [75, 97.5]
    assert "####    ########" in store.run("job", 1).stdout


def test_shares_hold_for_a_running_job_and_for_a_time_before_its_last_line(store):
    store.load(*run_lines(attempt={"state": "RUNNING", "ended": None})[:-8])
    for now, is_past in (T + 40 * 60 + 50, False), (T + 20 * 60, True):
        attempt, = store.ask("job", 1, now=now)["attempts"]
        assert [attempt["cpu_pct"], attempt["measured"]["past_now"]] == [97.5, is_past]


def test_the_real_job_of_32_nodes_has_its_known_means_and_coverage(file_store, samples):
    store = file_store
    data = json.loads(gzip.decompress((samples / "traces/emmy-1403244/data.json.gz").read_bytes()))
    meta = json.loads((samples / "traces/emmy-1403244/meta.json").read_text())
    expected = json.loads((samples / "expected/emmy-1403244.json").read_text())
    start, lines, hosts = meta["startTime"], [], []
    for flops, traffic in zip(*(data[key]["node"]["series"] for key in ("flops_any", "mem_bw"))):
        stream = Stream(flops["hostname"])
        hosts.append(stream.host)
        lines += [stream.job(start + 60 * minute, meta["jobId"], start, gflops=round(gflops, 3),
                             mem_gb_per_s=round(gb, 3), counters_how=0, mem_gb_how=0)
                  for minute, (gflops, gb) in enumerate(zip(flops["data"], traffic["data"]), 1)
                  if gflops is not None]
    store.load(*lines, Stream("ctl").attempt(
        meta["stopTime"], meta["jobId"], start, "COMPLETED", started=start, ended=meta["stopTime"],
        node_list=",".join(hosts)))

    attempt, = store.ask("job", meta["jobId"])["attempts"]
    coverage = 100 * expected["flops_any"]["samples"] * 60 / (32 * meta["duration"])
    assert 90 < coverage < 91 and attempt["coverage_pct"] == pytest.approx(coverage, abs=0.1)
    for key, theirs in ("gflops", "flops_any"), ("mem_gb_per_s", "mem_bw"):
        figure, mean = attempt["figures"][key], expected[theirs]["mean"]
        assert figure["per_node"] == pytest.approx(mean, abs=0.001)
        assert figure["value"] == pytest.approx(32 * mean, rel=0.005)
        assert figure["coverage_pct"] == pytest.approx(coverage, abs=0.1)
    assert attempt["findings"] == []


def steps(job, nodes, count):
    return [Stream(f"n{node}").line("step", T + 60 * (step + 1), job=job, step=str(step), began=T,
                                    incarnation=T, exact=1, command="solver", failed=0,
                                    cpu_user_us=step * 10**6, cpu_system_us=0)
            for node in range(1, nodes + 1) for step in range(count)]


@pytest.mark.parametrize("fault", [{}, {"vary": on_node(3, gflops=9), "mem_used_bytes": GIB}])
def test_the_report_fits_a_screen(store, fault):
    store.load(*steps(1, 12, 40))
    attempt = report(store, nodes=12, gpus=4, gpu_busy_pct=90, **fault, attempt={
        "name": "x" * 128, "req_mem_per": "node", "req_mem_each_bytes": 32 * GIB})
    assert len(attempt["findings"]) == len(fault)
    assert pick(attempt["step_totals"][39], "step", "nodes", "cpu_seconds") == ["39", 12, 39 * 12]
    rows = store.run("job", 1).stdout.splitlines()
    assert len(rows) <= 24 + 2 * len(fault) and max(map(len, rows)) <= 80
    assert any(row.split()[:2] in (["Steps", "39"], ["39", "solver:"]) for row in rows)


def test_only_a_terminal_gets_colour_and_blocks(store, monkeypatch):
    report(store, vary=after(24, **working(0)), attempt={"name": "\x1b[2J\n\xff"})
    monkeypatch.setenv("TERM", "xterm")
    shown = on_terminal("gridlog", "job", 1, "--db", store.path)
    assert "\x1b[1m" in shown and "▇▇▇▇▇▇▇▇▁▁▁▁▁▁▁▁" in shown and "\x1b[2J" not in shown
    piped = store.run("job", 1).stdout
    assert "\x1b" not in piped and "#####.....  49%" in piped and "########________" in piped
    monkeypatch.setenv("NO_COLOR", "1")
    assert "\x1b" not in on_terminal("gridlog", "job", 1, "--db", store.path)


def test_every_attempt_of_a_requeued_job_is_shown_and_judged_alone(store):
    store.load(*run_lines(**working(1), attempt={"state": "NODE_FAIL"}),
               *run_lines(start=T + HOUR, attempt={"restarts": 1}))
    reply = store.ask("job", 1)
    assert [each["finding_names"] for each in reply["attempts"]] == [["serial_code"], []]
    assert reply["array"] is None
    assert "Earlier  NODE_FAIL after 48m00s" in store.run("job", 1).stdout


def imported(job, cpu_seconds, state="COMPLETED"):
    return Stream("ctl").attempt(T + HOUR, job, T, state, source="import", started=T,
                                 ended=T + HOUR, cpus=16, nodes=1, cpu_us=cpu_seconds * 10**6,
                                 task_rss_peak_bytes=GIB, mem_bytes=64 * GIB)


def test_an_imported_job_is_judged_only_as_far_as_accounting_can_tell(store):
    store.load(imported(1, 3590), imported(2, 8 * HOUR), imported(3, 5, "TIMEOUT"))
    serial, half, killed = (store.ask("job", job)["attempts"][0] for job in (1, 2, 3))
    assert pick(serial, "finding_names", "known_from", "measured") == [
        ["serial_code"], "accounting", None]
    assert half["findings"] == [] and "threads" in unchecked(half)["idle_cores"]
    assert pick(killed, "findings", "cpu_pct", "wasted_core_hours") == [[], None, None]
    shown = store.run("job", 1).stdout
    assert "59m50s of CPU time" in shown and "1 GiB in its largest task" in shown


def test_an_imported_timeout_is_found_where_its_cpu_time_shows_work(file_store):
    file_store.load(*(imported(job, seconds, "TIMEOUT")
                      for job, seconds in enumerate([5 * HOUR, HOUR, 4 * HOUR, 5], 1)))
    assert ["timed_out" in file_store.ask("job", job)["attempts"][0]["finding_names"]
            for job in (1, 2, 3, 4)] == [True, True, False, False]
    assert "timed out (it is not known" in file_store.run("job", 4).stdout
    assert file_store.run("job", 3).stdout.endswith(
        "Not checked: what accounting cannot tell; --json lists it.\n")


def test_a_wrapped_task_is_judged_and_gets_no_sbatch_line(store):
    store.load(Stream().task(T + HOUR, "t1", started=T, cpus=4, cpu_user_us=HOUR * 10**6,
                             cpu_system_us=0, rss_peak_bytes=GIB))
    finding, = store.ask("job", "t1")["attempts"][0]["findings"]
    assert pick(finding, "name", "core_hours", "sbatch") == ["serial_code", 3, []]


def load_array(store, odd_one):
    for task in range(8):
        own = {"minutes": 12 + task % 2, "mem_used_bytes": (1 + task % 2) * GIB,
               **(odd_one if task == 5 else {})}
        store.load(*run_lines(100 + task, **own, attempt={
            "array_job": 100, "array_task": task, "state": "COMPLETED"}))


def test_an_array_is_summarised_with_its_outliers(store):
    load_array(store, {"minutes": 40, "mem_used_bytes": 20 * GIB})
    store.load(Stream("ctl").attempt(T, 108, T, "FAILED", ended=T, array_job=100, array_task=8),
               Stream("ctl").attempt(T, 109, T, "PENDING", array_job=100, array_tasks="9-20",
                                     count=12))
    array = store.ask("job", 100, now=T + 3600)["array"]
    assert pick(array, "tasks", "states", "failed") == [
        21, {"COMPLETED": 8, "FAILED": 1, "PENDING": 12}, ["100_8"]]
    assert [pick(each, "id", "measure") for each in array["outliers"]] == [
        ["100_5", "peak_used_bytes"], ["100_5", "elapsed_seconds"]]
    assert pick(array["spreads"]["elapsed_seconds"], "least", "median", "greatest") == [
        720, 750, 2400]
    assert pick(findings(array)["memory_excess"], "tasks", "sbatch") == [7, []]
    assert "Outliers 100_5  memory 20 GiB, against 1.5 GiB" in store.run("job", 100).stdout
    assert store.ask("job", "100_5")["array"] is None


def test_the_line_for_an_array_suits_its_greatest_task(store):
    load_array(store, {"mem_used_bytes": 8 * GIB})
    assert findings(store.ask("job", 100)["array"])["memory_excess"]["sbatch"] == [
        "#SBATCH --mem=10G"]
    assert "several jobs" in store.refusal("job", "100_1", compare=100)


def test_two_runs_are_set_side_by_side(store):
    store.load(*run_lines(1, **working(1)), *run_lines(2, minutes=12, gflops=320))
    assert store.ask("job", 1, compare=2)["compare"]["attempts"] == store.ask("job", 2)["attempts"]
    rows = {row[:16].strip(): row[16:].split() for row in store.run("job", 1, compare=2).stdout
            .splitlines()}
    assert pick(rows, "Time", "GFLOP/s", "Findings") == [
        ["48m00s", "12m00s", "-75%"], ["80", "320", "+300%"], ["serial_code", "none"]]
    assert "no job '9'" in store.refusal("job", 1, compare=9)


def test_the_series_has_each_node_and_null_for_a_gap(store):
    store.load(*run_lines(nodes=2, minutes=4, vary=lambda node, minute:
                          None if (node, minute) == (2, 2) else {"gflops": 10 * node + minute}))
    series = store.ask("job", 1, "--series")["attempts"][0]["series"]
    assert pick(series, "start_time", "bucket_seconds", "bucket_count", "nodes", "coarse") == [
        iso(T), 60, 4, [{"host_id": "n1"}, {"host_id": "n2"}], False]
    assert series["gflops"] == [11, 12, 13, 14, 21, None, 23, 24]
    assert series["gpu_busy_pct"] == [None] * 8 and series["power_w"][0] == 200

    chosen = store.ask("job", 1, "--series", hosts="n2", bucket="2m")["attempts"][0]["series"]
    assert chosen["gflops"] == [21, 23.5]
    rows = list(csv.DictReader(store.run("job", 1, "--series", "--csv").stdout.splitlines()))
    assert set(series["metrics"]) < set(rows[0])
    assert pick(rows[5], "host_id", "time", "gflops") == ["n2", iso(T + 60), ""]
    assert "add --series" in store.refusal("job", 1, bucket=60)


def test_a_series_is_bounded_in_cells(store):
    store.load(*run_lines(nodes=300, minutes=1, attempt={"ended": T + DAY}))
    series = store.ask("job", 1, "--series")["attempts"][0]["series"]
    assert series["bucket_seconds"] == 300 and len(series["gflops"]) <= 200_000
    assert "--bucket 300 would do" in store.refusal("job", 1, "--series", bucket=60)


def test_a_report_outlives_the_samples(file_store):
    store = file_store
    store.load(*run_lines(nodes=2, minutes=600, vary=after(300, **working(0))))
    questions = [("job", 1), ("jobs", "--finding", "stalled", "--sort", "efficiency"), ("waste",)]
    before = [store.ask(*question, now=T + DAY) for question in questions]
    with sqlite3.connect(store.path) as db:
        assert db.execute("DELETE FROM job_data").rowcount == 1200
        assert db.execute("SELECT sum(length(packed)) FROM job_summaries").fetchone()[0] < 4000
    assert [store.ask(*question, now=T + DAY) for question in questions] == before
    assert before[1]["jobs"][0]["finding_names"] == ["stalled"]
    series = store.ask("job", 1, "--series")["attempts"][0]["series"]
    assert series["coarse"] and pick(series["cpus_busy"], 0, 200, 400) == [7.8, 7.8, 0]


def test_a_profile_is_pruned_with_its_attempt_and_not_with_the_one_before(file_store, tmp_path):
    file_store.load(*run_lines(attempt={"state": "REQUEUED"}),
                    *run_lines(start=T + 49 * 60, minutes=90, attempt={"restarts": 1}))
    (tmp_path / "conf").write_text(
        "[store]\nkeep_samples = 1d\nkeep_rollups = 1d\nkeep_jobs = 1d\n")
    for now, kept in (T + DAY + 2 * HOUR, [(T + 49 * 60,)]), (T + 3 * DAY, []):
        file_store.run("db", "prune", config=tmp_path / "conf", now=now)
        with sqlite3.connect(file_store.path) as db:
            assert db.execute("SELECT incarnation FROM job_summaries").fetchall() == kept


def test_numbers_at_the_limit_of_a_line_do_not_break_the_report(file_store):
    store = file_store
    most = 2**63 - 1
    node = Stream()
    store.load(*(node.job(T + at, 1, T, cpu_user_us=most, cpu_system_us=most, read_bytes=most,
                          write_bytes=1, total_user_us=most, total_system_us=most, cpus=0, cores=0,
                          mem_limit_bytes=0, peak_used_bytes=most) for at in (HOUR, HOUR + 1)))
    attempt, = store.ask("job", 1, "--series")["attempts"]
    assert set(attempt["series"]["cpus_busy"]) == {None}
    assert "nan" not in store.run("job", 1).stdout


@pytest.mark.parametrize("ending, title", [
    ({"state": "OUT_OF_MEMORY", "signal": 125, "reason": "OutOfMemory"}, "OUT_OF_MEMORY"),
    ({"state": "TIMEOUT", "signal": 15, "reason": "TimeLimit"}, "TIMEOUT"),
    ({"state": "FAILED", "signal": 11}, "FAILED, signal 11 (Segmentation fault)"),
    ({"state": "FAILED", "exit_code": 3, "reason": "NonZeroExitCode"}, "FAILED, exit status 3"),
    ({"state": "FAILED", "signal": 53, "reason": "JobLaunchFailure"},
     "FAILED, reason: JobLaunchFailure"),
    ({"state": "RUNNING", "ended": None}, "UNKNOWN, its end was not seen"),
])
def test_the_title_has_only_what_adds_to_the_state(file_store, ending, title):
    report(file_store, minutes=1, attempt=ending)
    assert file_store.run("job", 1).stdout.splitlines()[0].endswith(f"  {title}")


@pytest.mark.parametrize("seconds, held", [
    (9, "its 9 core-seconds"), (180, "its 3 core-minutes"), (900, "its 0.25 core-hours"),
    (0, "it")])
def test_a_short_job_holds_more_than_0_core_hours(file_store, seconds, held):
    file_store.load(Stream("ctl").attempt(T + HOUR, 1, T, "COMPLETED", started=T, ended=T + seconds,
                                          cpus=1))
    shown = file_store.run("job", 1).stdout
    assert f"no node has measured {held}\n" in shown and "Nothing was found" not in shown


def test_sparklines_in_a_file_have_a_legend(file_store):
    report(file_store, minutes=2)
    assert "start to end: low _.-=+*# high\nCPU" in file_store.run("job", 1).stdout
