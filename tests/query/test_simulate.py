import collections
import json
import signal
import subprocess
import time

import pytest

from support import BUILD, parse_line, run, wait_for
from support.lines import HOUR, T, iso
from support.pipeline import Centre, Processes, rows, text_of


def simulate(*more, nodes=8, hours=1, end=T, **options):
    return run("gridlog", "simulate", "--nodes", nodes, "--hours", hours, "--end", iso(end), *more,
               **options)


@pytest.fixture(scope="module")
def days():
    """Long enough for every kind of mishap."""
    text = simulate("--epoch", "1h", nodes=24, hours=96).stdout
    kinds = collections.defaultdict(list)
    for line in map(parse_line, text.splitlines()):
        kinds[line["kind"]].append(line)
    return kinds


def test_the_same_seed_and_end_give_the_same_bytes():
    first = simulate("--seed", 5)
    assert first.stdout == simulate("--seed", 5).stdout != simulate("--seed", 6).stdout
    assert first.stderr == f"gridlog: wrote {len(first.stdout.splitlines())} simulated lines\n"


def test_the_store_takes_every_line_and_shows_a_busy_cluster(store):
    lines = simulate(nodes=16, hours=1).stdout.splitlines()
    assert store.load(*lines)["loaded"] == len(lines)
    stats = store.ask("stats", now=T)
    assert (stats["cluster"], stats["total_hosts"], stats["online_hosts"]) == ("simulated", 16, 16)
    attempts = {(line["job"], line["submitted"]): line
                for line in map(parse_line, lines) if line["kind"] == "attempt"}
    count = collections.Counter()
    for line in attempts.values():
        count[line["state"]] += int(line["count"])
    assert stats["results_in_progress"] == count["RUNNING"] > 0
    assert stats["results_unsent"] + stats["results_inactive"] == count["PENDING"] > 0
    assert stats["outcomes_success"] == count["COMPLETED"] > 0


def test_another_range_of_time_is_not_taken_for_a_repeat(store):
    store.load(*simulate(nodes=1).stdout.splitlines())
    assert store.load(*simulate(nodes=1, end=T + HOUR).stdout.splitlines())["repeated"] == 0


def test_the_queue_has_every_kind_of_mishap(days):
    assert {line["state"] for line in days["attempt"]} == {
        "PENDING", "RUNNING", "COMPLETED", "FAILED", "TIMEOUT", "CANCELLED", "OUT_OF_MEMORY",
        "PREEMPTED", "NODE_FAIL"}
    assert any(line["array_tasks"] for line in days["attempt"])
    assert any(line["restarts"] == "1" and line["state"] == "COMPLETED" for line in days["attempt"])
    assert {"DOWN+NOT_RESPONDING", "IDLE+DRAIN"} <= {line["state"] for line in days["listing"]}
    assert len({line["stream"] for line in days["node"]}) > 24


def test_a_job_s_totals_are_the_sums_of_its_lines(days):
    sums = collections.Counter()
    for line in days["job"]:
        for key, total in ("cpu_user_us", "total_user_us"), ("read_bytes", "total_read_bytes"):
            stay = line["host"], line["job"], line["incarnation"], key
            sums[stay] += int(line[key])
            assert sums[stay] == int(line[total])
    assert len(sums) > 1000


def test_a_node_does_the_work_of_its_jobs_and_is_never_overbooked(days):
    gflop, cores = collections.Counter(), collections.Counter()
    for line in days["job"]:
        hour = line["stream"], -(-int(line["at"]) // 3600000)
        gflop[hour] += float(line["gflops"]) * int(line["span"])
        cores[hour] += int(line["cores"]) * int(line["span"])
    for line in days["node"]:
        hour = line["stream"], int(line["at"]) // 3600000
        assert float(line["gflops"]) == pytest.approx(gflop[hour] / int(line["span"]), abs=0.01)
        assert cores[hour] <= 64 * int(line["span"])
    assert 0.7 < sum(cores.values()) / (24 * 64 * 96 * 3600000) < 1


def test_a_job_s_name_tells_what_it_wastes(days):
    names = {line["job"]: line["name"] for line in days["attempt"]}

    def most(name, key):
        return max(float(line[key]) for line in days["job"] if names[line["job"]] == name)

    assert {"gmx_mpi", "lmp", "vasp_std", "python"} <= {line["command"] for line in days["job"]}

    assert most("serial", "cpu_busy_pct") < 6.3 and most("dense-solver", "cores_idle") == 0
    assert most("big-request", "mem_used_pct") < 6 < 70 < most("analysis", "mem_used_pct")
    assert most("cpu-build", "gpu_busy_pct") == 0 < 90 < most("training", "gpu_busy_pct")


def test_live_lines_wait_for_their_time_and_a_signal_ends_them_whole():
    with subprocess.Popen([BUILD / "gridlog", "simulate", "--nodes=1", "--hours=0", "--epoch=1",
                           "--live"], stdout=subprocess.PIPE, stderr=subprocess.PIPE,
                          text=True) as process:
        seen = []
        while sum(line["kind"] == "node" for line in seen) < 2:
            seen.append(parse_line(process.stdout.readline()))
            assert int(seen[-1]["at"]) <= time.time() * 1000 + 5
        process.send_signal(signal.SIGTERM)
        count = len(seen) + len([parse_line(line) for line in process.stdout])
        assert (process.wait(20), process.stderr.read()) == (
            0, f"gridlog: wrote {count} simulated lines\n")


@pytest.mark.parametrize("more", [(), ("--connections", 2)])
def test_a_centre_gets_the_same_lines_over_relp(tmp_path, more):
    processes = Processes(tmp_path)
    try:
        centre = Centre(processes, tmp_path / "centre").plain().start()
        sent = json.loads(simulate("--relp", centre.address, "--json", *more, hours=0.1).stdout)
        got = [line[line.index("v="):] for line in text_of(centre.archive).splitlines()]
        assert sorted(got) == sorted(simulate(hours=0.1).stdout.splitlines())
        wait_for(lambda: rows(centre.db, "SELECT sum(last_seq - first_seq + 1) FROM ledger")
                 == [(sent["lines"],)])
        centre.stop()
        assert "does not take connection 1" in simulate("--relp", centre.address, status=1).stderr
    finally:
        processes.end()


@pytest.mark.parametrize("more, cause", [
    (("--nodes", 0), "from 1 to 1000000"), (("--hours", "1,5"), "such as 24 or 0.5"),
    (("--hours", 10**9), "before 1970"), (("--epoch", "2h"), "from 1s to 1h"),
    (("--for", "1m"), "needs --live"), (("--relp", "centre"), "HOST:PORT"),
    (("--cluster", "c" * 65), "1 to 64 bytes"), (("--csv",), "need --relp")])
def test_a_wrong_wish_is_refused_before_any_line(more, cause):
    done = simulate(*more, status=1)
    assert cause in done.stderr and done.stdout == ""


def test_a_full_disk_is_a_failure():
    with open("/dev/full", "w") as full:
        done = simulate(status=1, capture_output=False, stdout=full, stderr=subprocess.PIPE)
    assert "No space left" in done.stderr and "wrote" not in done.stderr
