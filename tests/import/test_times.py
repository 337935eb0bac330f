"""Zones and daylight saving. In Oslo, 02:00 to 03:00 came twice on 2025-10-26: 00:00Z to 02:00Z."""

import pytest

from support.dumps import PENDING, RUNNING, attempts_of, dump, job, ms, pick

OSLO = "Europe/Oslo"


def night(submit, start, end=None, **cells):
    times = {"Submit": submit, "Start": start, "End": end}
    return job(**{name: f"2025-10-26T{time}:00" for name, time in times.items() if time}, **cells)


def utc(*times):
    return [time and ms(f"2025-10-26T{time}:00") for time in times]


def test_times_are_local_unless_a_zone_is_given(site, other_site, monkeypatch):
    monkeypatch.setenv("TZ", "America/New_York")
    assert site.attempts(dump(job()))[0]["submitted"] == ms("2026-01-20T13:00:05")
    assert other_site.attempt(job(), zone=OSLO)["submitted"] == ms("2026-01-20T07:00:05")


@pytest.mark.parametrize("cell", ["1768896005", "2026-01-20T08:00:05Z", "2026-01-20T10:00:05+0200",
                                  "2026-01-20 03:00:05 -05:00"])
def test_a_time_that_names_its_instant_needs_no_zone(site, cell):
    assert site.attempt(job(Submit=cell), zone=OSLO)["submitted"] == ms("2026-01-20T08:00:05")


@pytest.mark.parametrize("zone", ["Europe/Olso", "Europe", "+02:00", ""])
def test_an_unknown_zone_is_not_taken_for_utc(site, zone):
    assert "has no zone" in site.refusal(dump(job()), "--timezone", zone)


@pytest.mark.parametrize("cell", ["Unknown", "None", "", "0", "1970-01-01T01:00:00",
                                  "2106-02-07T07:28:15"])
def test_no_time_is_absent_and_never_zero(site, cell):
    assert site.attempt(job(Eligible=cell), zone=OSLO)["eligible"] is None


@pytest.mark.parametrize("row, instants", [
    (night("01:00", "01:30", "02:30", Elapsed="01:00:00"), ("23:30", "00:30")),
    (night("01:00", "01:30", "02:30", Elapsed="02:00:00"), ("23:30", "01:30")),
    (night("01:00", "02:10", "04:00", Elapsed="02:50:00"), ("00:10", "03:00")),
    (night("01:00", "02:10", "04:00", Elapsed="01:50:00"), ("01:10", "03:00")),
    (night("01:00", "02:10", "02:20", Elapsed="01:10:00"), ("00:10", "01:20")),
    (night("01:00", "02:10", "04:00", Elapsed="01:50:00", Suspended="01:00:00"),
     ("00:10", "03:00")),
    (night("01:00", "02:50", "02:20"), ("00:50", "01:20")),
    (night("02:40", "02:10", "02:20"), ("01:10", "01:20")),
    (night("01:00", "02:10", "04:00"), (None, "03:00")),
])
def test_the_repeated_hour_is_settled_by_elapsed_and_by_order_or_is_absent(site, row, instants):
    expected = [time and ms(f"2025-10-{25 if time > '12' else 26}T{time}:00") for time in instants]
    assert pick(site.attempt(row, zone=OSLO), "started", "ended") == expected


@pytest.mark.parametrize("elapsed, started", [("04:50:00", "00:10"), ("03:50:00", "01:10")])
def test_a_running_jobs_start_is_settled_by_the_time_of_the_dump(site, elapsed, started):
    rows = (night("01:00", "02:10", **RUNNING, Elapsed=elapsed),
            night("04:00", "05:00", **RUNNING, Elapsed="01:00:00", number=101))
    line = site.attempts(dump(*rows), "--timezone", OSLO)[0]
    assert pick(line, "started", "at") == utc(started, "05:00")


def test_a_job_whose_submit_time_stays_ambiguous_is_reported_with_the_remedy(site):
    rows = job(1, **PENDING, Submit="2025-10-26T02:30:00"), job(2)
    reply = site.take(dump(*rows), "--timezone", OSLO, status=1)
    assert "daylight saving repeats" in reply["message"]
    assert "SLURM_TIME_FORMAT=%s" in reply["message"]
    assert [line["job"] for line in attempts_of(reply)] == ["2"]


@pytest.mark.parametrize("zone, row", [
    ("UTC", night("01:00", "01:30", "04:00", Elapsed="03:30:00")),
    (OSLO, job(Submit="2025-03-30T02:30:00")),
])
def test_a_dump_that_cannot_be_of_the_local_zone_asks_for_its_own(site, monkeypatch, zone, row):
    monkeypatch.setenv("TZ", zone)
    assert "--timezone" in site.refusal(dump(job(1), row))
    assert site.take(dump(job(1), row), "--timezone", zone, status=1)["jobs"] == 1


def test_a_dump_from_the_future_asks_for_its_zone(site):
    now = ["--now", "2026-01-20T08:20:00Z"]
    assert "--timezone" in site.refusal(dump(job()), *now)
    assert "wrong clock" in site.refusal(dump(job()), "--now", "2016-01-20T08:20:00Z",
                                         "--timezone", OSLO)
    assert site.take(dump(job()), *now, "--timezone", OSLO)["jobs"] == 1
