"""A dump whose zone disagrees with the store is refused, and a requeue or a reused id is not."""

import subprocess
from datetime import datetime, timedelta

import pytest

from support import BUILD, run
from support.dumps import PENDING, RUNNING, dump, job, ms
from support.lines import Stream

NOW = "2026-12-01T00:00:00Z"
UTC = ("--timezone", "UTC")


def at(minutes, day="2026-01-20T08:00:00"):
    return (datetime.fromisoformat(day) + timedelta(minutes=minutes)).isoformat()


def timed(submit, start, end, number=100, day="2026-01-20T08:00:00", **cells):
    return job(number, **{"Submit": at(submit, day), "Start": at(start, day), "End": at(end, day),
                          **cells})


def results(site):
    return sum(site.ask("usage", "--now", NOW)["results"])


def refusal(site, content, zone):
    """Nothing of it is loaded or kept."""
    def state():
        return results(site), list(site.folder.glob("*import-*"))

    before = state()
    message = site.take(content, "--timezone", zone, status=1)["message"]
    assert state() == before
    assert "time zone" in message and "--timezone" in message
    return message


@pytest.mark.parametrize("zone, shift", [
    ("Europe/Oslo", "1h00m earlier"), ("America/Los_Angeles", "8h00m later"),
    ("Asia/Kolkata", "5h30m earlier"), ("Asia/Kathmandu", "5h45m earlier")])
def test_the_same_dump_in_another_zone_is_refused(site, zone, shift):
    site.take(dump(job(1), job(2)), *UTC)
    message = refusal(site, dump(job(1), job(2)), zone)
    assert "2 jobs twice" in message and shift in message and "--undo" in message


def test_a_real_dump_is_refused_in_another_zone_and_taken_in_its_own(site, samples):
    path = samples / "traces" / "sacct-fox-2025.txt"
    jobs = site.take(path, *UTC)["jobs"]
    refusal(site, path, "Asia/Tokyo")
    site.take(path, *UTC)
    assert results(site) == jobs


@pytest.mark.parametrize("older, newer", [
    (job(**RUNNING), job()), (job(**PENDING), job()), (job(**PENDING), job(**PENDING)),
    (job(JobName=None, User=None), job()), (timed(0, 0, 60), timed(0, 0, 60)),
], ids=["running", "pending", "both pending", "fewer columns", "as long as the shift"])
def test_a_dump_that_shares_one_job_is_refused(site, older, newer):
    site.take(dump(older), *UTC)
    refusal(site, dump(newer, timed(900, 901, 902, 7)), "Europe/Oslo" if older == newer else
            "America/New_York")


def test_an_older_dump_of_pending_jobs_is_refused(site):
    site.take(dump(job(1), job(2)), *UTC)
    refusal(site, dump(job(1, **PENDING), job(2, **PENDING)), "America/New_York")


def test_zones_that_differ_only_in_summer_are_told_apart(site):
    text = dump(*map(job, range(1, 20)), timed(0, 1, 2, day="2026-07-01T08:00:00"))
    site.take(text, *UTC)
    assert "1 job twice" in refusal(site, text, "Europe/London")


def test_a_job_that_runs_through_a_change_of_the_clocks_is_noticed(site):
    text = dump(timed(0, 1, 600, day="2026-03-28T22:00:00"))
    site.take(text, *UTC)
    refusal(site, text, "Europe/Oslo")


def test_a_requeued_job_is_noticed_in_another_zone(site):
    text = dump(timed(0, 1, 7, State="REQUEUED"), timed(7, 9, 20))
    site.take(text, *UTC)
    refusal(site, text, "Asia/Tokyo")


@pytest.mark.parametrize("state", ["RUNNING", "COMPLETED"])
def test_a_dump_is_held_against_what_the_poller_stated(site, state):
    submitted, started, ended = (int(ms(at(minutes))) // 1000 for minutes in (0, 5, 20))
    run("gridlog", "load", "--db", site.db, "-", input=Stream("ctl").attempt(
        ended, 100, submitted, state, user="ada", started=started,
        ended=ended if state == "COMPLETED" else None) + "\n")
    text = dump(timed(60, 65, 80))
    assert "1h00m later than the poller" in refusal(site, text, "UTC")
    site.take(text, "--timezone", "Europe/Oslo")
    assert results(site) == 1


@pytest.mark.parametrize("first, second", [
    ([timed(0, 10, 60, State="REQUEUED")], [timed(60, 70, 120)]),
    ([timed(0, 10, 60, State="PREEMPTED")], [timed(60, 70, 120, State="PREEMPTED")]),
    ([timed(0, 10, 60, State="NODE_FAIL")], [timed(60, 70, 0, **RUNNING)]),
    ([timed(0, 10, 60, State="FAILED")], [timed(60, 0, 0, **PENDING)]),
    ([timed(0, 10, 0, **RUNNING)], [timed(0, 10, 60, State="REQUEUED"), timed(60, 70, 120)]),
    ([timed(0, 10, 20)], [timed(120, 130, 140, User="bob")]),
    ([timed(0, 10, 20)], [timed(120, 130, 141)]),
    ([timed(0, 10, 20)], [timed(1440, 1450, 1460)]),
    ([timed(0, 10, 20)], [timed(0, 10, 20, Cluster="other"), timed(60, 70, 80, Cluster="more")]),
    ([timed(hour, hour + 55, hour + 60) for hour in (0, 60)],
     [timed(hour, hour + 55, hour + 60) for hour in (300, 360)]),
], ids=["requeued", "preempted twice", "running again", "pending again", "with its duplicate",
        "another user", "another length", "the next day", "other clusters", "scrontab"])
def test_a_requeue_or_a_reused_id_is_another_attempt(site, other_site, first, second):
    expected = len({(row["Submit"], row.get("Cluster")) for row in first + second})
    for place, order in (site, (first, second)), (other_site, (second, first)):
        kept = [place.take(dump(*rows), *UTC, *(
            () if "Cluster" in rows[0] else ("--cluster", "default"))) for rows in order]
        clusters = {each["cluster"] for reply in kept for each in reply["clusters"]}
        assert expected == sum(sum(place.ask("usage", "--now", NOW, "--cluster", name)["results"])
                               for name in clusters)


def test_force_imports_jobs_that_only_look_the_same(site):
    site.take(dump(timed(0, 10, 20)), *UTC)
    refusal(site, dump(timed(120, 130, 140)), "UTC")
    site.take(dump(timed(120, 130, 140)), *UTC, "--force")
    assert results(site) == 2


def test_of_two_zones_at_once_one_is_refused(site):
    (site.folder / "dump.txt").write_text(dump(*map(job, range(1, 500))))
    imports = [subprocess.Popen([BUILD / "gridlog", "import", site.folder / "dump.txt", "--db",
                                 site.db, "--timezone", zone]) for zone in ("UTC", "Asia/Tokyo")]
    assert sorted(each.wait() for each in imports) == [0, 1]
    assert results(site) == 499
