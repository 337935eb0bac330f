"""The stored row of each job: it is used, it is kept current, and no answer depends on it."""

import contextlib
import fnmatch
import random
import subprocess

import pytest

from support import BUILD, released
from support.lines import DAY, HOUR, Stream, T, pick
from support.runs import GIB, run_lines, working
from support.views import query

NOW = T + 2 * DAY
SHORT_RUNS = "[findings]\nmin_run = 1m\nstorm_jobs = 3\n"
SORTS = ["submitted", "started", "ended", "elapsed", "cpus", "core_seconds", "id", "efficiency",
         "waste"]


@pytest.fixture
def anew(tmp_path, monkeypatch):
    """A config whose answers are the same as the loaders', but which can use none of their rows."""
    (tmp_path / "loader.conf").write_text(SHORT_RUNS)
    (tmp_path / "reader.conf").write_text(SHORT_RUNS + "outlier = 3\n")
    monkeypatch.setenv("GRIDLOG_CONFIG", str(tmp_path / "loader.conf"))
    return {"config": tmp_path / "reader.conf"}


@contextlib.contextmanager
def rows_left_stale(store):
    """As between a loader's commit and its writing of the rows."""
    store.sql("ALTER TABLE job_rows_turn RENAME TO out_of_reach")
    yield
    store.sql("ALTER TABLE out_of_reach RENAME TO job_rows_turn")


def measured_job(chance, job, start, who):
    """Its second node may have no lines, or may lose the job early."""
    silent_from = chance.choice([0, 3, 9, 9])
    state = chance.choice(["COMPLETED", "COMPLETED", "FAILED", "REQUEUED", "RUNNING"])
    lines = run_lines(
        job, nodes=2, minutes=5, start=start, **working(chance.choice([0, 1, 4, 4, 8])),
        mem_used_bytes=chance.choice([2, 24]) * GIB,
        vary=lambda node, minute: None if node == 2 and minute > silent_from else {},
        attempt={**who, "state": state, **({"ended": None} if state == "RUNNING" else {})})
    if state == "REQUEUED":
        lines += run_lines(job, minutes=3, start=start + 300, attempt={**who, "restarts": 1})
    return lines


def unmeasured_job(chance, job, start, who):
    state = chance.choice(["COMPLETED", "FAILED", "FAILED", "TIMEOUT", "RUNNING", "PENDING"])
    end = start + chance.choice([0, 30, 900])
    ran = {"started": start, "cpus": chance.choice([4, 8]),
           "node_list": chance.choice(["n1", "n3"])}
    ended = {"ended": end, "cpu_us": chance.choice([None, 10**6, 10**8])}
    return [Stream("ctl").attempt(end, job, start, state, **who,
                                  **ran if state != "PENDING" else {},
                                  **ended if state not in ("PENDING", "RUNNING") else {},
                                  source=chance.choice(["poll", "import"]), time_limit_s=4 * HOUR)]


def history(chance):
    lines = []
    for job in range(1, 31):
        who = {"user": chance.choice(["ann", "bob"]), "account": chance.choice(["phys", "chem"]),
               "name": chance.choice(["md-1", "md-2", "é"])}
        make = chance.choice([measured_job, unmeasured_job])
        lines += make(chance, job, T + 600 * chance.randrange(6), who)
    for task in range(4):
        state = chance.choice(["success", "running"])
        lines.append(Stream("n1").task(T + 700, f"t{task}", T, state, cpu_user_us=task * 10**8,
                                       cpu_system_us=0))
    second = Stream("n2")
    lines += [second.node(T + at, epoch=300, jobs=chance.choice([0, 0, 0, None]))
              for at in range(0, HOUR, 300)]
    lines += [Stream("ctl").listing(T, "n3", gpus=4), Stream("ctl").poll(T + 2 * HOUR)]
    chance.shuffle(lines)
    return lines


def questions(chance):
    now = {"now": chance.choice([NOW, NOW, T + HOUR, T + chance.randrange(1001, HOUR)])}
    narrowed = chance.choice([{}, {"user": "ann"}, {"account": "chem"}, {"start": T + 1000}])
    yield ["jobs"], {"limit": 0, **now}
    yield ["waste"], {"by": chance.choice(["user", "account", "job"]), **narrowed, **now}
    yield ["jobs", *chance.choice([[], ["--reverse"]])], {
        "sort": chance.choice(SORTS[-2:]), "limit": chance.choice([0, 3]), **narrowed, **now}
    yield ["jobs", *chance.choice([[], ["--reverse"]])], {
        "finding": chance.choice(["any", "idle_nodes"]), "sort": chance.choice(SORTS),
        "limit": chance.choice([0, 3]), **narrowed, **now}


def assert_agrees(store, chance, anew):
    for words, flags in questions(chance):
        assert store.ask(*words, **flags) == store.ask(*words, **flags, **anew), (words, flags)


@pytest.mark.parametrize("seed", [1, *(pytest.param(seed, marks=pytest.mark.slow)
                                       for seed in range(2, 14))])
def test_no_answer_depends_on_the_rows(store, anew, seed):
    chance = random.Random(seed)
    lines = history(chance)
    store.load(*lines[:-60])
    for first in range(-60, 0, 20):
        with rows_left_stale(store):
            store.load(*lines[first:][:20])
            assert store.count("job_marks") > 0
            assert_agrees(store, chance, anew)
        store.load()
        assert store.count("job_marks") == 0
        assert_agrees(store, chance, anew)
    store.run("db", "prune", "--force", now=T + 60 * DAY)
    assert store.count("gridlog_node_samples") == 0
    assert_agrees(store, chance, anew)


def test_lists_are_filtered_and_sorted_as_their_own_columns_say(store, anew):
    chance = random.Random(20)
    store.load(*history(chance))
    for now in NOW, T + 1900:
        jobs = store.ask("jobs", limit=0, now=now)["jobs"]
        for flags, matches in [
            ({"state": "running,failed"}, lambda job: job["state"] in ("RUNNING", "FAILED")),
            ({"state": "pending"}, lambda job: job["state"] == "PENDING"),
            ({"state": "unknown,vanished"}, lambda job: job["state"] in ("UNKNOWN", "VANISHED")),
            ({"name": "m?-*", "user": "bob"},
             lambda job: fnmatch.fnmatch(job["name"], "md-*") and job["user"] == "bob"),
            ({"name": "é*"}, lambda job: job["name"] == "é"),
            ({"hosts": "n[2-3]"}, lambda job: job["node_list"] in ("n[1-2]", "n3")),
            ({"finding": "idle_cores"}, lambda job: "idle_cores" in job["finding_names"]),
        ]:
            first = store.ask("jobs", limit=2, now=now, **flags)["jobs"]
            assert first == list(filter(matches, jobs))[:2], flags
        ranked = [job["efficiency_pct"]
                  for job in store.ask("jobs", limit=0, sort="efficiency", now=now)["jobs"]]
        known = sorted((job["efficiency_pct"] for job in jobs if job["efficiency_pct"] is not None))
        assert known and ranked == known[::-1] + [None] * (len(jobs) - len(known))


def listed(store, *keys, **flags):
    return [pick(job, *keys) for job in store.ask("jobs", now=NOW, **flags)["jobs"]]


def test_readers_use_the_row_unless_their_thresholds_or_time_differ(store, anew):
    store.load(*run_lines(**working(4)))
    store.sql("UPDATE job_rows SET cpu_pct = 10000")
    assert listed(store, "cpu_pct") == [[1]]
    assert listed(store, "cpu_pct", **anew) == [[50]]
    assert store.ask("jobs", now=T + 600)["jobs"][0]["cpu_pct"] == 50


def test_a_row_follows_the_lines_of_a_node_that_the_job_left_unused(store):
    store.load(*run_lines(nodes=2, vary=lambda node, minute: None if node == 2 else {}))
    assert listed(store, "coverage_pct", "finding_names") == [[50, []]]
    second = Stream("n2")
    store.load(*(second.node(T + at, jobs=0) for at in range(0, HOUR, 60)))
    assert listed(store, "coverage_pct", "finding_names") == [[100, ["idle_nodes"]]]
    assert query(store, "SELECT findings FROM gridlog_jobs") == [["idle_nodes"]]


@pytest.mark.parametrize("program", ["migrate", "loader"])
def test_a_changed_threshold_renews_every_row(store, tmp_path, program):
    store.load(*run_lines(**working(4)))
    assert query(store, "SELECT findings FROM gridlog_jobs") == [["idle_cores"]]
    (tmp_path / "lenient.conf").write_text("[findings]\ncpu_use = 40%\n")
    (tmp_path / "archive").write_text("")
    if program == "migrate":
        store.ask("db", "migrate", config=tmp_path / "lenient.conf")
    else:
        store.follow(tmp_path / "archive", "--config", tmp_path / "lenient.conf")
    assert query(store, "SELECT findings, wasted_core_hours FROM gridlog_jobs") == [["", "0"]]
    assert listed(store, "finding_names") == [[["idle_cores"]]]


def test_the_view_has_a_jobs_request_totals_and_waste(store):
    store.load(*run_lines(nodes=2, minutes=60, **working(4),
                          attempt={"partition": "cpu", "qos": "long", "eligible": T}),
               Stream("ctl").attempt(T, 2, T, "PENDING", partition="gpu", time_limit_s=60))
    assert query(store, 'SELECT "partition", qos, nodes, mem_bytes, time_limit_s, wait_seconds, '
                        "command, cpu_seconds, read_bytes, energy_j, coverage_pct, cpu_pct, "
                        "mem_pct, gpu_pct, wasted_core_hours, wasted_gpu_hours, main_cause "
                        "FROM gridlog_jobs ORDER BY job") == [
        ["cpu", "long", "2", str(64 * GIB), "5400", "0", "solver", "28800", "7200000", "1440000",
         "100", "50", "75", "", "8", "0", "idle_cores"],
        ["gpu", "", "", "", "60", *[""] * 12]]


def test_gpus_that_were_not_measured_have_no_waste_in_the_view_or_an_array(store):
    store.load(*(line for job in (1, 2) for line in run_lines(
        job, minutes=12, attempt={"gpus": 2, "array_job": 1, "array_task": job})))
    assert query(store, "SELECT wasted_core_hours, wasted_gpu_hours FROM gridlog_jobs") == [
        ["0", ""]] * 2
    array = store.ask("job", 1)["array"]
    assert [array["wasted_core_hours"], array["wasted_gpu_hours"]] == [0, None]


def test_a_pruned_job_leaves_no_row(store, tmp_path):
    (tmp_path / "brief.conf").write_text("[store]\nkeep_jobs = 40d\n")
    store.load(*run_lines(1, minutes=2), *run_lines(2, minutes=2, start=T + 30 * DAY))
    store.run("db", "prune", "--force", now=T + 50 * DAY, config=tmp_path / "brief.conf")
    assert [store.count("job_rows"), store.count("job_marks")] == [1, 0]


def test_a_released_store_has_its_rows_after_migration(tmp_path):
    store = released.file_store(tmp_path / "gridlog.db")
    store.ask("db", "migrate")
    assert store.count("job_rows") == store.count("results WHERE weight > 0") > 0
    assert store.count("gridlog_jobs WHERE cpu_pct > 0") > 0 == store.count("job_marks")


def test_loaders_side_by_side_leave_every_row_right(server_store, anew, tmp_path):
    chance = random.Random(21)
    lines = history(chance)
    server_store.load()
    for part in range(3):
        (tmp_path / f"part{part}").write_text("".join(f"{line}\n" for line in lines[part::3]))
    loaders = [subprocess.Popen([BUILD / "gridlog", "load", "--db", server_store.path,
                                 tmp_path / f"part{part}"]) for part in range(3)]
    assert [loader.wait() for loader in loaders] == [0] * 3
    assert_agrees(server_store, chance, anew)


def test_judging_more_jobs_takes_no_more_round_trips(postgres, server_store, anew):
    def count_statements(*words, **flags):
        before = (postgres.folder / "log").stat().st_size
        server_store.run(*words, **flags)
        return (postgres.folder / "log").read_bytes()[before:].count(b" LOG:  ")

    server_store.path += "&options=-clog_statement%3Dall"
    counts = []
    for jobs in range(40), range(40, 200):
        server_store.load(*(line for job in jobs
                            for line in run_lines(job + 1, minutes=1, start=T + 60 * job)))
        counts.append([count_statements("waste", now=NOW, **anew),
                       count_statements("jobs", now=NOW, limit=0),
                       count_statements("db", "migrate", **anew)])
    assert all(0 < few and many < few + 10 for few, many in zip(*counts)), counts
