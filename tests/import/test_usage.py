"""What the report says of an imported job: its shares, its steps, its GPUs and its exit code."""

import itertools

import pytest

from support import run
from support.dumps import dump, job, ms, step
from support.lines import Stream


def report(site, *rows, number=100):
    site.take(dump(*rows), "--timezone", "UTC")
    return site.ask("job", number)["attempts"][-1]


@pytest.mark.parametrize("total", ["00:00:00", "00:00.014"])
def test_cpu_time_comes_from_the_steps_usage_where_total_cpu_lacks_it(site, total):
    found = report(site, job(TotalCPU=total),
                   step("100.extern", TRESUsageInTot="cpu=213503982334-14:25:51,mem=0"),
                   step("100.0", TRESUsageInTot="cpu=04:00:00,energy=0,mem=1G,vmem=9G"),
                   step("100.1", TRESUsageInTot="cpu=02:00:00,mem=4G"))
    assert (found["cpu_pct"], found["mem_pct"]) == (75, 25)


def test_total_cpu_stands_where_the_steps_usage_is_less(site):
    assert report(site, job(TotalCPU="06:00:00"),
                  step("100.0", TRESUsageInTot="cpu=05:00:00"))["cpu_pct"] == 75


@pytest.mark.parametrize("total, share", [("08:00:09", 100), ("09:00:00", None)])
def test_more_cpu_time_than_the_job_held_gives_no_share(site, total, share):
    found = report(site, job(TotalCPU=total))
    assert (found["cpu_pct"], found["efficiency_pct"]) == (share, share)
    assert found["accounting"]["cpu_us"] > 8 * 3600e6


@pytest.mark.parametrize("state", ["FAILED", "TIMEOUT"])
def test_a_job_that_did_not_complete_has_a_cpu_share_but_no_blame_for_idle_cores(site, state):
    found = report(site, job(State=state, TotalCPU="00:48:00"))
    assert found["cpu_pct"] == 10
    assert not {"idle_cores", "serial_code"} & set(found["finding_names"])


@pytest.mark.parametrize("cells, share", [
    ({"MaxRSS": "1G", "NTasks": "8", "TRESUsageInTot": "mem=2G"}, 12.5),
    ({"MaxRSS": "1G", "NTasks": "8", "AveRSS": "512M"}, 25),
    ({"MaxRSS": "1G", "NTasks": "8"}, 50),
    ({"MaxRSS": "1G", "AllocTRES": "cpu=1,node=1"}, 6.3),
    ({"MaxRSS": "1G"}, None)])
def test_the_memory_share_is_of_the_largest_step_with_all_its_tasks(site, cells, share):
    found = report(site, job(), step("100.batch", MaxRSS="10M"), step("100.0", **cells))
    assert found["mem_pct"] == share and found["cpu_pct"] is None
    assert found["findings"] == []


def test_the_largest_task_of_a_job_with_one_cpu_is_all_of_it(site):
    assert report(site, job(AllocTRES="cpu=1,mem=4G", MaxRSS="1G"))["mem_pct"] == 25


def test_the_memory_share_is_in_the_report_for_people(site):
    report(site, job(), step("100.batch", MaxRSS="4G"))
    assert "4 GiB of 16 GiB" in run("gridlog", "job", 100, "--db", site.db).stdout


@pytest.mark.parametrize("steps, widest", [
    ([], [False, None, None, None]),
    ([("batch", 1)], [True, 0, 0, 0]),
    ([("batch", 1), ("0", 1), ("1", 6)], [True, 2, 6, 2]),
    ([("batch", 1), ("1", 6)], [False, None, 6, 2]),
    ([("batch", 1), ("0", None)], [False, 1, None, 2])])
def test_the_widest_step_is_known_only_if_every_step_and_its_size_is(site, steps, widest):
    found = report(site, job(), *(step(f"100.{name}", NTasks=tasks) for name, tasks in steps))
    assert [found["widest_step"][key] for key in ("complete", "count", "tasks", "nodes")] == widest
    assert found["request"]["mode"] == ("batch" if steps else None)


def test_a_step_that_cannot_be_read_leaves_the_widest_and_the_largest_unknown(site):
    site.take(dump(job(), step("100.0", NTasks=1, MaxRSS="1G"), step("100.1", NTasks="many")),
              "--timezone", "UTC", status=1)
    (found,) = site.ask("job", 100)["attempts"]
    assert (found["widest_step"]["complete"], found["mem_pct"]) == (False, None)


def test_a_dump_gives_what_it_has_of_the_request_and_does_not_claim_the_rest(site):
    found = report(site, job(ReqMem="2000Mc", ReqTRES="cpu=8,gres/gpu:1g.5gb=2,gres/gpu=2"))
    assert found["request"] == {
        "known": False, "mode": None, "exclusive": None, "mem_is_default": None,
        "options": {"mem_per_cpu_bytes": 2000 << 20, "gpu_type": "1g.5gb"}}


@pytest.mark.parametrize("start", ["08:10:00", "09:10:00"])
def test_the_time_limit_runs_on_when_a_job_changes_size(site, start):
    site.take(dump(job(Submit="2026-01-20T09:10:00", Start=f"2026-01-20T{start}",
                       End="2026-01-20T09:22:00", TotalCPU="00:01:00", Timelimit="01:20:00",
                       AllocTRES="cpu=4,node=1")), "--timezone", "UTC")
    report(site, job(State="RESIZING", Timelimit="01:20:00", TotalCPU="08:00:00"))
    attempts = site.ask("job", 100)["attempts"]
    assert [(a["time_pct"], a["cpu_pct"], a["findings"]) for a in attempts] == [
        (75, None, []), (90, None, [])]
    assert "1h12m of 1h20m" in run("gridlog", "job", 100, "--db", site.db).stdout


@pytest.mark.parametrize("share", ["gres/shard=2", "gres/mps=50", "gres/shard:a100=1"])
def test_a_job_with_part_of_a_gpu_is_not_judged_on_its_cores(site, share):
    found = report(site, job(AllocTRES=f"cpu=8,{share},node=2", TotalCPU="00:48:00"))
    assert (found["findings"], found["efficiency_pct"], found["cpu_pct"]) == ([], None, 10)


def seconds(column):
    return int(ms(job()[column])) // 1000


def load(site, kind, **fields):
    line = Stream("ctl", "test").line(kind, seconds("End"), **fields)
    run("gridlog", "load", "--db", site.db, "-", input=line + "\n")


@pytest.mark.parametrize("named, node, gpus", [
    (False, "n2", None), (False, "n3", 0), (True, "n2", 0)])
def test_a_dump_that_names_no_gpu_leaves_a_gap_on_nodes_with_cards(site, other_site, named, node,
                                                                   gpus):
    rows = [job(TotalCPU="00:48:00"), job(101, AllocTRES="cpu=1" + ",gres/gpu=1" * named)]
    acts = [lambda each: each.take(dump(*rows), "--timezone", "UTC", "--cluster", "test"),
            lambda each: load(each, "listing", node=node, listed=1, gpus=4)]
    for each, order in zip((site, other_site), itertools.permutations(acts)):
        for act in order:
            act(each)
        jobs = each.ask("jobs", "--start", "2026-01-20")["jobs"]
        (listed,) = [entry for entry in jobs if entry["job"] == 100]
        for found in each.ask("job", 100)["attempts"][0], listed:
            assert found["gpus"] == gpus
            assert bool(found["wasted_core_hours"]) == (gpus == 0)


def polled(site, **fields):
    load(site, "attempt", job=100, submitted=seconds("Submit"), count=1, started=seconds("Start"),
         **fields)


def test_a_dump_without_gpus_does_not_take_those_that_the_poller_saw(site):
    polled(site, source="poll", state="RUNNING", gpus=2, req_gpus=2)
    found = report(site, job(ReqTRES="cpu=8"))
    assert (found["state"], found["gpus"], found["req_gpus"]) == ("COMPLETED", 2, 2)


@pytest.mark.parametrize("source", ["poll", "inferred"])
def test_an_exit_code_past_128_is_not_replaced_by_what_sacct_makes_of_it(site, source):
    polled(site, source=source, state="FAILED", ended=seconds("End"), exit_code=137, signal=0)
    assert report(site, job(State="FAILED", ExitCode="9:0"))["exit_code"] == 137


@pytest.mark.parametrize("of_step, code", [("0:9", 137), ("9:0", 9), ("0:15", 9)])
def test_a_killed_step_restores_the_exit_code_that_sacct_cut(site, of_step, code):
    assert report(site, job(State="FAILED", ExitCode="9:0"),
                  step("100.0", ExitCode=of_step))["exit_code"] == code
