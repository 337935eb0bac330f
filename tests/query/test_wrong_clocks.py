"""Job reports where a clock is wrong, or a node writes under another name than Slurm's."""

import random
import re
import sqlite3
from dataclasses import dataclass

import pytest

from support.lines import DAY, HOUR, Store, Stream, T, pick
from support.runs import GIB, HEALTHY, add_totals, unchecked, working

YEARS = 3650 * DAY
OFFSETS = [20, 90, 360, 5 * HOUR, YEARS]
NOW = T + DAY
REASON = "a clock or host name was wrong"


@dataclass
class Off:
    """A clock that is off by so much between two minutes of the run."""
    seconds: float
    since: int = -1
    until: int = 999

    def __call__(self, minute):
        return self.seconds if self.since <= minute < self.until else 0


RIGHT = Off(0)


class Job:
    """Its lines as its nodes and the poller would write them, by clocks that may be wrong.

    use(node, minute) changes a sample, and lives[node] lists the minutes of each cgroup.
    """

    def __init__(self, job=1, nodes=2, minutes=48, start=T, use=None, lives=None, lost=(),
                 has_plugin=True, site="n", **attempt):
        self.job, self.nodes, self.minutes, self.start = job, nodes, minutes, start
        self.use, self.lives, self.lost = use or (lambda node, minute: {}), lives or {}, lost
        self.has_plugin, self.site, self.attempt = has_plugin, site, attempt

    def scheduler(self, clock=RIGHT):
        started, ended = (self.start + 60 * minute + clock(minute) for minute in (0, self.minutes))
        poller = Stream("ctl")
        return [poller.poll(ended), poller.attempt(ended, self.job, started, **{
            "state": "COMPLETED", "started": started, "ended": ended, "nodes": self.nodes,
            "cpus": 8 * self.nodes, "mem_bytes": 32 * GIB * self.nodes, "uid": 1000,
            "time_limit_s": 90 * self.minutes, "node_list": f"{self.site}[1-{self.nodes}]",
            **self.attempt})]

    def node(self, node, clock=RIGHT, name=None, every=1, late=0):
        """name(minute) is what the collector calls its host. It samples `every` so many minutes."""
        def at(minute):
            return self.start + 60 * minute + clock(minute)

        def stream(minute):
            host = name(minute) if name else f"{self.site}{node}"
            return streams.setdefault(host, Stream(host))

        streams, dates = {}, []
        for minute in range(self.minutes + 1):  # as gridlogd, it uses no time twice
            dates.append(at(minute) + 0.001 * (at(minute) in dates))
        lines = [stream(minute).node(date, jobs=0) for minute, date in enumerate(dates)]
        for first, last in self.lives.get(node, [(0, self.minutes)]):
            life, totals = hash((self.job, self.start, node, first)) % 2**53, {}
            for minute in range(first + every, last + 1, every):
                values = add_totals(totals, 60 * every, {**HEALTHY, **self.use(node, minute)})
                closed = (1 if self.has_plugin else 2) * (minute == last)
                if (node, minute) not in self.lost and (not closed or "ended" not in self.attempt):
                    lines.append(stream(minute).job(
                        dates[minute], self.job, at(first),
                        60 * every, life, closed, uid=1000, **values))
            if "ended" not in self.attempt:
                lines.append(stream(last).line(
                    "step", at(last) + late, job=self.job, began=at(first), incarnation=life,
                    step="batch" if node == 1 else str(first), exact=1,
                    cpu_user_us=totals["total_user_us"], cpu_system_us=0))
        return lines

    def lines(self, controller=RIGHT, **clocks):
        return self.scheduler(controller) + [
            line for node in range(1, self.nodes + 1)
            for line in self.node(node, clocks.get(f"n{node}", RIGHT))]


def ask(store, job=1, now=NOW):
    return store.ask("job", job, "--series", now=now, bucket=60)["attempts"]


def essence(attempt):
    """All that the lines say, apart from names and dates."""
    def rounded(values):
        return [value and float(f"{value:.3g}") for value in values or []]

    return {
        **{key: attempt.get(key) for key in (
            "coverage_pct", "cpu_pct", "mem_pct", "finding_names", "unchecked", "elapsed_seconds")},
        "totals": attempt["measured"] and pick(attempt["measured"], "cpu_seconds", "read_bytes",
                                               "tail_missing"),
        "waste": rounded([attempt["wasted_core_hours"]]),
        "figures": {key: each and rounded([each["value"], each.get("joules"), each.get("peak")])
                    for key, each in attempt["figures"].items()},
        "series": attempt["series"] and rounded(attempt["series"]["gflops"]),
        "steps": [[step["step"], step["nodes"], step["cpu_seconds"],
                   *rounded([step["elapsed_seconds"]])] for step in attempt["step_totals"]]}


def by_minute(node, minute):
    return {"gflops": 80 + minute}


def load_faults(store, faults, **description):
    """Job 1 has right clocks, and each of the next jobs one fault, on nodes of its own."""
    store.load(*(line for job, clocks in enumerate([{}, *faults], 1)
                 for line in Job(job, site=f"j{job}n", **description).lines(**clocks)))
    return [ask(store, job)[0] for job in range(1, len(faults) + 2)]


@pytest.mark.parametrize("has_plugin", [True, False])
def test_a_clock_that_is_off_for_the_whole_job_changes_nothing(store, has_plugin):
    faults = [{"n2": Off(sign * seconds)} for seconds in OFFSETS for sign in (1, -1)]
    faults += [{"controller": Off(seconds)} for seconds in (360, -360, -YEARS)]
    true, *others = load_faults(store, faults, use=by_minute, has_plugin=has_plugin)
    assert pick(true, "coverage_pct", "cpu_pct", "findings") == [100, 97.5, []]
    for other in others:
        assert essence(other) == essence(true)
    assert store.ask("waste", now=NOW)["groups"] == []
    assert {job["cpu_pct"] for job in store.ask("jobs", now=NOW, start=T - DAY)["jobs"]} == {97.5}


@pytest.mark.parametrize("nodes", [1, 2])
def test_a_clock_that_steps_in_mid_job_changes_nothing(file_store, nodes):
    faults = [{"n1": Off(sign * seconds, *minutes)} for seconds in (360, YEARS) for sign in (1, -1)
              for minutes in [(20, 22), (20, 99), (-1, 20), (-1, 1), (1, 2), (48, 99)]]
    true, *others = load_faults(file_store, faults, nodes=nodes, use=lambda node, minute: {
        **by_minute(node, minute), **(working(0) if minute > 24 else {})})
    assert true["finding_names"] == ["stalled"]
    for other in others:
        assert essence(other) == essence(true)


def test_once_its_samples_are_pruned_a_stepped_job_keeps_its_totals_and_is_not_judged(file_store):
    file_store.load(*Job(lost=[(2, 5)]).lines(n2=Off(YEARS, 20, 22)))
    with sqlite3.connect(file_store.path) as db:
        db.execute("DELETE FROM job_data")
    attempt, = ask(file_store)
    assert pick(attempt, "cpu_pct", "findings", "wasted_core_hours") == [97.5, [], None]
    assert attempt["measured"]["cpu_seconds"] == 2 * 7.8 * 48 * 60
    assert attempt["series"]["gflops"] == [80] * 48 + [None] * 48
    assert REASON in " ".join(file_store.run("job", 1).stdout.split())


@pytest.mark.parametrize("has_samples", [True, False])
def test_a_stored_total_that_is_not_the_last_gives_no_imbalance(file_store, tmp_path, has_samples):
    lines, stale = Job().lines(n2=Off(YEARS, 20, 22)), Store(tmp_path / "stale.db")
    file_store.load(*lines)
    stale.load(*(re.sub(r"(host=n2 .* total_user_us=)(\d+)",
                        lambda total: f"{total[1]}{min(int(total[2]), 21 * 468 * 10**6)}", line)
                 for line in lines))
    with sqlite3.connect(file_store.path) as db:
        db.execute("ATTACH ? AS stale", [str(stale.path)])
        db.execute("REPLACE INTO job_summaries SELECT * FROM stale.job_summaries")
        db.execute("DELETE FROM job_data WHERE NOT ?", [has_samples])
    attempt, = ask(file_store)
    assert pick(attempt, "cpu_pct", "findings") == [97.5, []]
    assert attempt["measured"]["cpu_seconds"] == 2 * 7.8 * 48 * 60


def test_a_first_span_that_includes_a_step_is_a_gap(file_store):
    job = Job()
    file_store.load(*job.scheduler(), *job.node(1), *(
        line.replace("span=60000", "span=420000") if "total_user_us=468000000 " in line else line
        for line in job.node(2, Off(360, 1))))
    assert pick(ask(file_store)[0], "coverage_pct", "cpu_pct", "findings") == [50, 97.5, []]


def test_a_short_stay_that_could_lie_anywhere_in_the_run_is_a_gap(store):
    store.load(*Job(lives={2: [(0, 20)]}).lines(n2=Off(-HOUR)))
    attempt, = ask(store)
    assert pick(attempt, "coverage_pct", "findings") == [50, []]
    assert unchecked(attempt)["idle_nodes"] == REASON


@pytest.mark.parametrize("seconds", [-720, -360, 360, 720, YEARS])
@pytest.mark.parametrize("minutes", [10, 30])
def test_attempts_of_a_requeued_job_keep_their_own_lines(file_store, seconds, minutes):
    first = Job(nodes=1, minutes=10, use=lambda node, minute: working(1), state="NODE_FAIL")
    second = Job(nodes=1, minutes=minutes, start=T + 720, restarts=1)
    file_store.load(*first.lines(n1=Off(seconds)), *second.lines(n1=Off(seconds)))
    assert [pick(each, "cpu_pct", "coverage_pct", "finding_names") for each in ask(file_store)] == [
        [12.5, 100, ["serial_code"]], [97.5, 100, []]]


def test_lines_of_an_unknown_use_of_the_id_are_not_taken(store):
    earlier = Job(start=T - 40 * DAY, use=lambda node, minute: working(1))
    store.load(*earlier.node(1), *earlier.node(2), *Job().lines(),
               *Job(2, start=T - 40 * DAY).node(1), *Job(2, uid=7).scheduler())
    assert pick(ask(store)[0], "cpu_pct", "coverage_pct", "wasted_core_hours") == [97.5, 100, 0]
    assert ask(store, 2)[0]["measured"] is None


def test_a_running_job_is_placed_too(store):
    faults = [{}, {"n2": Off(360)}, {"n2": Off(-360)}, {"n2": Off(YEARS)},
              {"n2": Off(YEARS, 20, 22)}, {"n2": Off(-360, 20)}]
    for job, clocks in enumerate(faults, 1):
        store.load(*Job(job, site=f"j{job}n", state="RUNNING", ended=None).lines(**clocks))
    true, *others = (essence(ask(store, job, T + 48 * 60)[0]) for job in range(1, len(faults) + 1))
    assert true["cpu_pct"] == 97.5 and others == [true] * len(others)


def test_a_running_job_is_not_idle_for_the_time_that_the_poller_is_behind(store):
    job = Job(state="RUNNING", ended=None)
    store.load(*job.lines(controller=Off(-1800)),
               *(Stream(host).node(at, jobs=0) for host in ("n1", "n2")
                 for at in range(T - 1800, T, 60)))
    assert pick(ask(store, now=T + 48 * 60)[0], "cpu_pct", "findings") == [97.5, []]


@pytest.mark.parametrize("seconds", [-1200, 3600])
def test_a_run_that_the_controller_misdated_is_not_judged(store, seconds):
    store.load(*Job(use=lambda node, minute: working(6)).lines(controller=Off(seconds, 20)),
               *(Stream(host).node(at, jobs=0) for host in ("n1", "n2")
                 for at in range(T + 49 * 60, T + 2 * HOUR, 60)))
    assert pick(ask(store)[0], "cpu_pct", "findings", "wasted_core_hours") == [75, [], None]


def test_a_process_that_cannot_be_killed_is_no_wrong_clock(store):
    job = Job(nodes=1, minutes=90, use=lambda node, minute: working(0 if minute > 24 else 8))
    store.load(*job.node(1), *Job(nodes=1, state="TIMEOUT").scheduler())
    assert pick(ask(store)[0], "cpu_pct", "finding_names") == [50, ["stalled"]]


def test_a_job_that_only_its_nodes_know_is_placed_by_most_of_them(store):
    job = Job(nodes=3)
    store.load(*job.node(1), *job.node(2, Off(-360)), *job.node(3, Off(YEARS, 20, 22)))
    assert pick(ask(store)[0], "elapsed_seconds", "cpu_pct", "coverage_pct", "findings") == [
        48 * 60, 97.5, 100, []]


def test_the_tasks_of_an_array_on_a_slow_node_are_no_outliers(store):
    store.load(*(line for task in range(8) for line in Job(
        100 + task, 1, 12, site=f"t{task}n", array_job=100, array_task=task).lines(
            n1=Off(-360 * (task == 5)))))
    array = store.ask("job", 100)["array"]
    assert array["outliers"] == [] and array["spreads"]["cpu_pct"]["tasks"] == 8


SECOND_NODES = {
    "renamed": lambda job: job.node(2, name=lambda minute: "n2" if minute < 20 else "x"),
    "renamed to Slurm's name": lambda job: job.node(
        2, name=lambda minute: "x" if minute < 20 else "n2"),
    "renamed twice": lambda job: job.node(2, name=lambda minute: ["n2", "x", "a"][minute // 17]),
    "another name": lambda job: job.node(2, name=lambda minute: "x"),
    "another name and clock": lambda job: job.node(2, Off(-360), lambda minute: "x"),
    "two names": lambda job: job.node(2) + job.node(2, name=lambda minute: "x"),
    "two collectors": lambda job: job.node(2) + job.node(2, late=0.005),
    "a third host": lambda job: job.node(2) + job.node(3),
}


@pytest.mark.parametrize("how", SECOND_NODES)
def test_a_node_counts_once_whatever_it_is_called(store, how):
    job = Job(use=by_minute)
    store.load(*job.scheduler(), *job.node(1), *SECOND_NODES[how](job),
               *Job(2, site="m", use=by_minute).lines())
    attempt, = ask(store)
    assert attempt["figures"]["cores_busy"]["peak"] == 16 and len(attempt["hosts"]) == 2
    ours, true = essence(attempt), essence(ask(store, 2)[0])
    assert ours == true


def test_two_collectors_with_different_epochs_count_the_time_once(store):
    job = Job(nodes=1)
    store.load(*job.lines(), *job.node(1, Off(0.5), every=2))
    attempt, = ask(store)
    assert attempt["measured"]["cpu_seconds"] == 7.8 * 48 * 60
    assert attempt["figures"]["power_w"]["joules"] == pytest.approx(200 * 48 * 60, rel=0.001)
    assert pick(attempt, "cpu_pct", "coverage_pct", "wasted_core_hours") == [97.5, 100, 0]


USES = [
    lambda node, minute: {},
    lambda node, minute: working(3),
    lambda node, minute: working(0) if minute > 24 else {},
    lambda node, minute: working(0) if node == 2 else {},
    lambda node, minute: {"gflops": 20} if node == 1 else {},
    lambda node, minute: {"mem_used_bytes": minute * GIB // 4},
]


def random_clock(chance):
    seconds = chance.choice([1, -1]) * chance.choice([*OFFSETS, chance.randint(4, 4000)])
    minutes = [-1, -1, 1, 47, 48, 99, 99, *chance.sample(range(48), 3)]
    since, until = sorted(chance.sample(minutes, 2))
    return Off(seconds, since, until if until > since else 99)


@pytest.mark.parametrize("seed", [1, *(pytest.param(seed, marks=pytest.mark.slow)
                                       for seed in range(2, 12))])
def test_under_random_clocks_a_report_is_the_true_one_or_admits_a_gap(file_store, seed):
    chance, lines, faults, count = random.Random(seed), [], {}, 60
    for number in range(count):
        nodes = chance.randint(1, 3)
        description = {
            "nodes": nodes, "use": chance.choice(USES), "has_plugin": chance.random() < 0.7,
            "lives": {3: chance.choice([[(0, 48)], [], [(0, 30), (32, 48)], [(4, 44)]])},
            "lost": [(chance.randint(1, 3), chance.randint(1, 47))][:chance.randint(0, 1)]}
        clocks = {f"n{chance.randint(1, nodes)}": random_clock(chance) for _ in range(2)}
        if chance.random() < 0.1:
            clocks["controller"] = Off(chance.choice([-YEARS, -360, 20, 360, 5 * HOUR]),
                                       chance.choice([-1, 20]))
        faults[2 * number + 2] = clocks, description["lives"], description["lost"]
        lines += Job(2 * number + 1, site=f"a{number}n", **description).lines()
        lines += Job(2 * number + 2, site=f"b{number}n", **description).lines(**clocks)
    chance.shuffle(lines)
    file_store.load(*lines)

    jobs = {job["job"]: job for job in file_store.ask("jobs", now=NOW, start=T - 2 * YEARS,
                                                      limit=0)["jobs"]}
    whole = 0
    for true, faulty in ((jobs[job], jobs[job + 1]) for job in range(1, 2 * count, 2)):
        story = faults[faulty["job"]]
        assert set(faulty["finding_names"]) <= set(true["finding_names"]), story
        if faulty["coverage_pct"] >= true["coverage_pct"]:
            assert faulty["cpu_pct"] == pytest.approx(true["cpu_pct"], abs=1), story
            if faulty["wasted_core_hours"] is not None:
                assert faulty["finding_names"] == true["finding_names"], story
                whole += 1
    assert whole >= 0.6 * count
