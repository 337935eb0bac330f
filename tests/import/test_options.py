"""Dumps that sacct made with other options: time formats, units, columns of texts, and JSON."""

import json

import pytest

from support.dumps import JOB, dump, job, ms, pick, step

FIXED = [name for name in JOB if name != "JobName"]


@pytest.mark.parametrize("cell", [
    "Tue Jan  6 09:00:05 2026", "Tue Jan  6 09:00:05 CET 2026", "Tue Jan  6 08:00:05 UTC 2026",
    "Tue 06 Jan 2026 09:00:05 AM CET", "Tue, 06 Jan 2026 10:00:05 +0200",
    "Tuesday, January 6, 2026 09:00:05"])
def test_a_time_may_have_a_weekday_a_zones_name_and_its_year_last(site, cell):
    line = site.attempt(job(Submit=cell), zone="Europe/Oslo")
    assert line["submitted"] == ms("2026-01-06T08:00:05")


@pytest.mark.parametrize("name, hour", [("CEST", "00"), ("CET", "01")])
def test_a_zones_name_settles_the_repeated_hour(site, name, hour):
    line = site.attempt(job(Submit=f"Sun Oct 26 02:30:00 {name} 2025"), zone="Europe/Oslo")
    assert line["submitted"] == ms(f"2025-10-26T{hour}:30:00")


@pytest.mark.parametrize("cell, remedy", [("Tue Jan  6 09:00:05 EST 2026", "--timezone"),
                                          ("Ystday 20:13", "SLURM_TIME_FORMAT=%s"),
                                          ("Tue Jan  6 09:00:05", "cuts times at 19 characters")])
def test_a_time_that_does_not_tell_its_instant_is_refused_with_the_remedy(site, cell, remedy):
    assert remedy in site.refusal(dump(job(Submit=cell)), "--timezone", "Europe/Oslo")


REPLY = {"meta": {"command": ["sacct", "--json"]}, "jobs": [{"job_id": 1, "state": "FAILED"}]}


@pytest.mark.parametrize("content, option", [
    (json.dumps(REPLY, indent=2), "--json"),
    ("$ sacct\n" + json.dumps({"jobs": REPLY["jobs"] * 200}, indent=1), "--json"),
    (json.dumps({"jobs": REPLY["jobs"] * 40000}), "--json"),
    ("%YAML 1.1\n---\n!!str jobs:\n", "--yaml")], ids=["short", "long", "compact", "yaml"])
def test_sacct_json_and_yaml_are_named_with_the_remedy(site, content, option):
    message = site.refusal(content)
    assert f"sacct {option}" in message and "--parsable2" in message
    assert "--noheader" not in message


def test_a_size_that_units_rounded_to_zero_is_a_gap(site):
    line = site.attempt(job(AllocTRES="cpu=8,mem=0.00T,node=2", ReqTRES="cpu=8,mem=0.00T",
                            ReqMem="0.00T"), step("100.0", MaxRSS="0.00T", NTasks=1))
    assert pick(line, "cpus", "mem_bytes", "req_mem_bytes", "rss_peak_bytes",
                "task_rss_peak_bytes") == ["8", None, None, None, None]


@pytest.mark.parametrize("count", ["0.00G", "0.02K"])
def test_a_count_that_units_rounded_is_taken_from_the_node_list(site, count):
    line = site.attempt(job(AllocTRES=None, NNodes=count, ReqNodes=count, NodeList="n[1-16]"))
    assert pick(line, "nodes", "req_nodes") == ["16", None]


@pytest.mark.parametrize("cells, peak", [
    ({"NTasks": 1000}, None), ({"NTasks": 1000, "TRESUsageInTot": "mem=0.00G"}, 1 << 29),
    ({"NTasks": 1000, "TRESUsageInTot": "mem=2G"}, 2 << 30), ({"NTasks": 8}, 1 << 29), ({}, None)])
def test_a_step_whose_tasks_were_rounded_to_zero_may_have_been_the_largest(site, cells, peak):
    line = site.attempt(job(), step("100.batch", MaxRSS="0.50G"),
                        step("100.extern", MaxRSS="0.00G"), step("100.0", MaxRSS="0.00G", **cells))
    assert line["rss_peak_bytes"] == (peak and str(peak))


@pytest.mark.parametrize("texts", ["Constraints JobName", "JobName Constraints",
                                   "Constraints Comment JobName", "Constraints Layout JobName",
                                   "Constraints JobName Comment", "JobName Constraints Comment"])
def test_the_bars_of_constraints_stay_out_of_the_name(site, texts):
    pairs = [("intel|amd", "relax"), ("[r1|r2|r3]&ib", "relax"), ("intel", "relax"), ("", "relax"),
             ("", "a|b")]
    rows = [job(number, Constraints=constraints, JobName=name)
            for number, (constraints, name) in enumerate(pairs[:4 + (texts.count(" ") == 1)], 1)]
    found = site.attempts(dump(*rows, columns=FIXED + texts.split()))
    assert [line["name"] for line in found] == [row["JobName"] for row in rows]


@pytest.mark.parametrize("texts", ["SubmitLine JobName", "JobName SubmitLine"])
def test_a_name_that_cannot_be_told_from_the_text_beside_it_is_a_gap(site, texts):
    rows = job(1, SubmitLine="sbatch --wrap ls | wc"), job(2, JobName="a|b"), job(3)
    found = site.attempts(dump(*rows, columns=FIXED + texts.split()))
    assert [pick(line, "name", "user") for line in found] == [[None, "ada"], ["a|b", "ada"],
                                                              ["relax", "ada"]]
