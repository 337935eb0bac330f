"""No wrong clock prunes what the retention keeps, and a store that was so pruned is repaired."""

import gzip
import os
import time
from pathlib import Path

import pytest

from support import released
from support.lines import DAY, HOUR, Stream
from support.pipeline import append

NOW = int(time.time()) // HOUR * HOUR
YEAR = 365 * DAY


def ahead(seconds):
    """Options for running a program on a wrong clock."""
    library = next(Path("/usr/lib").glob("*/faketime/libfaketimeMT.so.1"), None)
    if library is None:
        pytest.skip("libfaketime is not installed")
    return {"env": {**os.environ, "LD_PRELOAD": str(library), "FAKETIME": f"{seconds:+}",
                    "FAKETIME_DONT_FAKE_MONOTONIC": "1", "FAKETIME_DISABLE_SHM": "1",
                    "ASAN_OPTIONS": "exitcode=99:verify_asan_link_order=0"}}


def write(archive, hosts, times, offset=0):
    """The hosts' lines at these times, as a centre whose clock is so far ahead receives them."""
    streams = [Stream(host) for host in hosts]
    append(archive, "".join(
        f"{time.strftime('%FT%TZ', time.gmtime(at + offset))} 127.0.0.1\t<134>1 "
        f"{stream.node(at, forks=1)}\n" for at in times for stream in streams))


def days(first, last):
    return range(NOW + first * DAY, NOW + last * DAY + 1, DAY // 2)


def kept(store, start=-20):
    """How many samples since that day the samples and the rollups hold."""
    axis = {"start": NOW + start * DAY, "end": NOW + HOUR, "metric": "forks"}
    # The start is rounded down to a bucket, which must not reach the sample before it.
    return [sum(filter(None, store.ask("nodes", bucket=bucket, **axis)["forks"]))
            for bucket in (6 * HOUR + 1, HOUR)]


@pytest.mark.parametrize("offset, was_followed", [
    (10 * YEAR, False), (10 * YEAR, True), (25 * DAY, True), (-10 * YEAR, True)])
def test_a_machine_that_runs_once_on_a_wrong_clock_prunes_nothing(store, tmp_path, offset,
                                                                  was_followed):
    archive = tmp_path / "archive.log"
    write(archive, ["n1"], days(-20, -1))
    if was_followed:
        store.follow(archive)
    write(archive, ["n1"], [NOW + offset - 60, NOW + offset])
    store.follow(archive, **ahead(offset))
    store.run("db", "prune", options=ahead(offset))
    write(archive, ["n1"], [NOW])
    store.follow(archive)
    assert kept(store) == [40, 40]


def test_a_centre_that_stays_on_a_wrong_clock_is_outvoted_by_its_nodes(store, tmp_path):
    archive, offset = tmp_path / "archive.log", 10 * YEAR
    write(archive, ["n1", "n2"], days(-40, 0), offset)
    write(archive, ["centre"], [at + offset for at in days(-40, 0)])
    store.follow(archive, **ahead(offset))
    assert kept(store) == [82, 82]
    assert "no longer kept" in store.refusal("nodes", start=NOW - 35 * DAY, end=NOW, bucket=DAY + 1)


def test_one_node_on_a_wrong_clock_neither_hastens_nor_stops_pruning(store, tmp_path):
    archive = tmp_path / "archive.log"
    write(archive, ["n1", "n2"], days(-40, 0))
    for host, offset in ("early", -10 * YEAR), ("late", 10 * YEAR):
        write(archive, [host], [at + offset for at in days(-40, 0)], -offset)
    write(archive, ["n3"], [NOW])
    store.follow(archive)
    assert kept(store, -29) == [119, 119]
    assert "no longer kept" in store.refusal("nodes", start=NOW - 32 * DAY, end=NOW, bucket=DAY + 1)


def test_a_silence_ages_nothing_and_pruning_goes_on_after_it(store, tmp_path):
    archive = tmp_path / "archive.log"
    write(archive, ["n1"], days(-100, -80))
    store.follow(archive)
    write(archive, ["n1"], days(-20, 0))
    store.follow(archive)
    assert kept(store, -89) == [60, 60]
    assert "no longer kept" in store.refusal("nodes", start=NOW - 92 * DAY, end=NOW, bucket=DAY + 1)


def test_pruning_as_of_the_future_needs_force(store):
    store.load(Stream().node(NOW, forks=1))
    assert "--force" in store.refusal("db", "prune", now=NOW + YEAR)
    assert kept(store) == [1, 1]


@pytest.mark.parametrize("by_hand", [False, True], ids=["by the loader", "by gridlog load"])
def test_a_repair_brings_back_what_was_pruned_and_counts_nothing_twice(store, tmp_path, by_hand):
    def answers():
        return [store.ask(*words, now=NOW) for words in (["stats"], ["usage"], ["job", 1])]

    archive, node, slurm = tmp_path / "archive.log", Stream(), Stream("ctl")
    write(archive, ["n1", "n2"], days(-20, -1))
    append(archive, "".join(f"{line}\n" for line in [
        *(node.job(NOW - DAY + 60 * n, 1, NOW - DAY, cpu_user_us=10**7, cpu_system_us=0)
          for n in range(1, 21)),
        slurm.attempt(NOW - DAY + 1200, 1, NOW - DAY, "COMPLETED", started=NOW - DAY,
                      ended=NOW - DAY + 1200, cpus=1, node_list="n1")]))
    store.follow(archive)
    store.ask("db", "prune", "--force", now=NOW + 10 * YEAR)
    write(archive, ["n1"], [NOW - 60])
    store.follow(archive)
    store.load(late := Stream("n2").node(NOW, forks=1))  # only its rollup takes it
    append(archive, f"{late}\n")
    assert store.count("node_samples") == 0
    before = answers()

    assert "will bring back" in store.run("db", "repair").stderr
    if by_hand:
        assert store.ask("load", archive)["loaded"] == 100
    store.follow(archive)
    assert store.ask("load", archive)["loaded"] == 0
    assert kept(store) == [80, 80] and store.count("job_samples") == 20
    assert answers()[1:] == before[1:]
    assert store.run("db", "repair").stderr == ""


def test_a_migration_repairs_a_store_that_the_first_release_pruned_so(tmp_path):
    store = released.file_store(tmp_path / "gridlog.db")
    for table, in store.sql("SELECT name FROM sqlite_master WHERE type = 'table'"
                            " AND (name GLOB '*_samples' OR name GLOB '*_hours')"
                            " AND name NOT IN ('step_samples', 'retirement_samples')"):
        store.sql(f"DELETE FROM {table}")
    store.sql(f"UPDATE horizons SET at = {(NOW + 8 * YEAR) * 1000} WHERE tier < 2")
    store.ask("db", "migrate")
    store.follow(released.archive(tmp_path / "log")[0])
    released.check_answers(store)


def imported(archive, first, last):
    """A kept file that covers these times."""
    stream = Stream("import")
    archive.with_name(f"import-20260101T000000Z-{stream.stream:016x}.log.gz").write_bytes(
        gzip.compress(f"{stream.poll(last, span=last - first, source='import')}\n".encode()))


def test_an_import_that_reaches_into_the_future_makes_no_time_pass(store, tmp_path):
    archive = tmp_path / "archive.log"
    imported(archive, NOW - DAY, NOW + 11 * YEAR)
    write(archive, ["n1"], days(-20, -1))
    store.follow(archive)
    write(archive, ["n1"], [NOW + 10 * YEAR])
    store.follow(archive, **ahead(10 * YEAR))
    assert kept(store) == [39, 39]


def test_a_refill_counts_old_jobs_though_a_recent_import_comes_first(file_store, tmp_path):
    archive, slurm = tmp_path / "archive.log", Stream("ctl")
    imported(archive, NOW - 3 * DAY, NOW)
    for at in days(-8, 0):
        line = slurm.attempt(at, at % 10**6, at - 9, "COMPLETED", started=at - 9, ended=at, cpus=1)
        append(archive, f"{line}\n" * 3000)
    (tmp_path / "conf").write_text("[store]\nkeep_jobs = 2d\n")
    file_store.follow(archive, "-c", tmp_path / "conf")
    assert file_store.ask("stats", now=NOW)["results_done"] == 17


def test_a_repair_keeps_the_data_of_running_jobs_and_doctor_names_the_lost_ones(store, tmp_path):
    archive, node, slurm, config = tmp_path / "archive.log", Stream(), Stream("c"), tmp_path / "c"
    config.write_text("[store]\nkeep_jobs = 400d\n")
    write(archive, ["n1"], days(-2, 0))
    append(archive, slurm.attempt(NOW - DAY, 1, NOW - DAY, "COMPLETED", ended=NOW - DAY) + "\n")
    store.follow(archive, "-c", config)
    store.ask("db", "prune", "--force", now=NOW + 10 * YEAR, config=config)
    store.load(*(lines := [node.job(NOW - 60, 2, NOW - 120, cpu_user_us=5),
                           slurm.attempt(NOW - 60, 2, NOW - 120, "RUNNING", node_list="n1")]))
    append(archive, "".join(f"{line}\n" for line in lines))
    [[summary]] = store.sql("SELECT packed FROM job_summaries")

    assert "all ended jobs" in store.run("db", "repair", config=config).stderr
    store.follow(archive, "-c", config)
    assert store.sql("SELECT job, packed FROM job_summaries") == [["2", summary]]
    assert "were pruned under a wrong clock" in store.run("doctor", status=2).stdout
