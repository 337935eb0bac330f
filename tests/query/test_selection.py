"""The options that select jobs, for `jobs` and `waste`."""

import ctypes
import ctypes.util
import getpass
import json
import time

import pytest

from support.lines import DAY, HOUR, Store, T, iso
from support.runs import run_lines, working

NOW = T + HOUR
JOBS = {
    1: {"user": "ann", "account": "phys", "partition": "cpu", "qos": "normal", "name": "md-1"},
    2: {"user": "bob", "account": "bio", "partition": "gpu", "qos": "high", "name": "a, b",
        "state": "NODE_FAIL"},
    3: {"user": getpass.getuser(), "partition": "cpu", "name": "fit", "node_list": "n9"},
    11: {"user": "cyd", "account": "bio", "array_job": 10, "array_task": 1},
    12: {"user": "cyd", "account": "bio", "array_job": 10, "array_task": 2},
}


@pytest.fixture(scope="module", params=["sqlite", "postgres"])
def store(request, tmp_path_factory):
    store = Store(tmp_path_factory.mktemp("store") / "gridlog.db" if request.param == "sqlite"
                  else request.getfixturevalue("postgres").new_store())
    lines = [line for job, attempt in JOBS.items() for line in run_lines(
        job, minutes=12, attempt=attempt, command="gmx" if job == 2 else "solver", **working(2))]
    store.load(*(line.replace("host=n1", "host=n9") if " job=3 " in line else line
                 for line in lines))
    return store


@pytest.mark.parametrize("arguments, ids", [
    (["-u", "ann,bob"], "1 2"), (["--user", " ann , bob,"], "1 2"), (["-uann", "-ubob"], "1 2"),
    (["--me"], "3"), (["--me", "-u", "ann"], "1 3"), (["-A", "phys,bio", "-p", "gpu"], "2"),
    (["--accounts", ""], "3"), (["-q", "high,normal"], "1 2"), (["-j", "1,10"], "1 10_1 10_2"),
    (["-j", "10_2 3.batch"], "3 10_2"), (["-j", "10_[1,7-9],2"], "2 10_1"), (["-j12"], "10_2"),
    (["-s", "node-fail,PD"], "2"), (["-w", "n9", "-w", "n[20-30]"], "3"),
    (["--name", "md-*,fit"], "1 3"), (["--name", "a, b"], "2"), (["--application", "gmx"], "2"),
    (["--finding", "Idle-Cores", "-u", "bob"], "2"),
    (["-u", ","], ""), (["-w", ""], ""), (["-u", "ann' OR '1'='1"], ""),
])
def test_jobs_and_waste_select_the_same_jobs(store, arguments, ids):
    jobs = store.ask("jobs", "--sort=id", "--reverse", *arguments, now=NOW)["jobs"]
    assert [job["id"] for job in jobs] == ids.split()
    assert store.ask("waste", *arguments, now=NOW)["total"]["jobs"] == len(ids.split())


@pytest.mark.parametrize("command", ["jobs", "waste"])
@pytest.mark.parametrize("arguments, unknown", [
    (["-u", "ann,eve"], [("user", "eve")]), (["-u", "ann", "-A", "bio"], []),
    (["-A", "x", "-p", "cpu,y", "-q", "z"], [("account", "x"), ("partition", "y"), ("qos", "z")]),
    (["-j", "10_[1-2],99"], [("jobs", "99")]), (["-w", "n[1-4]"], [("hosts", "n[2-4]")]),
    (["--name", "a, b"], []), (["--application", "vasp"], [("application", "vasp")]),
])
def test_a_value_that_no_job_has_is_named_and_is_no_failure(store, command, arguments, unknown):
    done = store.run(command, "--json", *arguments, now=NOW)
    assert [each["option"] for each in json.loads(done.stdout)["unknown"]] == [*dict(unknown)]
    assert done.stderr == "".join(f"gridlog: --{option}: '{value}' is unknown to the store\n"
                                  for option, value in unknown)


def test_an_unknown_word_is_refused_with_the_valid_ones(store):
    for flag, valid in [("state", "OUT_OF_MEMORY, NODE_FAIL"), ("finding", "unvectorised"),
                        ("sort", "mem_pct"), ("format", "energy_j, command")]:
        message = store.refusal("jobs", **{flag: "odd"})
        assert message.startswith(f"--{flag}: 'odd'") and valid in message
    assert "\x1b" not in store.run("jobs", "-u", "\x1b[2J").stderr
    assert "name the whole array" in store.refusal("jobs", jobs="10_[1-99999]")


def start_of(store, text, now):
    return store.ask("waste", "-S", text, "-E", "2099-01-01", now=now)["start_time"]


@pytest.mark.parametrize("text, meant", [
    ("today", "2026-03-28T23:00"), ("Midnight", "2026-03-28T23:00"), ("noon", "2026-03-29T10:00"),
    ("yesterday", "2026-03-27T23:00"), ("yesterday 18:30", "2026-03-28T17:30"),
    ("10:00", "2026-03-29T08:00"), ("1:30am", "2026-03-29T00:30"), ("03/01", "2026-02-28T23:00"),
    ("12/24-18:00", "2025-12-24T17:00"), ("0301", "2026-02-28T23:00"),
    ("010225", "2025-01-01T23:00"), ("now-2hours", "2026-03-29T10:00")])
def test_a_time_is_spelt_as_for_sacct_in_the_local_zone(file_store, monkeypatch, text, meant):
    monkeypatch.setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3")
    file_store.load()
    assert start_of(file_store, text, "2026-03-29T12:00Z") == f"{meant}:00Z"


def test_a_time_that_does_not_exist_is_refused(file_store):
    file_store.load()
    for text in "25:00", "02/30", "13/01", "today-", "noonish", "01/02/2026", "2026":
        assert "--start" in file_store.refusal("jobs", start=text)


def test_times_mean_what_they_do_to_slurm(file_store):
    if not (name := ctypes.util.find_library("slurm")):
        pytest.skip("libslurm is not installed")
    parse = ctypes.CDLL(name).slurm_parse_time
    parse.restype = ctypes.c_long
    time.tzset()
    file_store.load()
    for text in ("today", "tomorrow", "midnight", "fika", "teatime", "23:59:58", "12:30 AM", "0105",
                 "12/31", "01.05.24", "06/01-10:00"):
        before, meant, after = time.time(), parse(text.encode(), 1), time.time()
        assert start_of(file_store, text, before) == iso(meant) or before // DAY != after // DAY
