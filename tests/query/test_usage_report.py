"""`gridlog report` against a plain model, and what it says of capacity, waste and bad input."""

import csv
import io
import random
from collections import defaultdict
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from support.lines import DAY, HOUR, Stream, T, pick
from support.runs import GIB, HEALTHY, add_totals, run_lines, working

# Each has a change of daylight saving near the end of a month. Havana skips its midnight.
CHANGES = [("Europe/Berlin", "2026-10-25"), ("Europe/Berlin", "2026-03-29"),
           ("America/Havana", "2026-03-08"), ("America/New_York", "2026-11-01")]
COMMANDS = {"gmx_mpi": "GROMACS", "lmp": "LAMMPS", "mdrun": "GROMACS", "own": "own", "bash": ""}
NODES = {"a": (64, 0, "cpu"), "b": (32, 0, "cpu,debug"), "c": (16, 4, "gpu,debug")}
FAILURES = {"FAILED", "TIMEOUT", "NODE_FAIL", "OUT_OF_MEMORY"}


def draw_attempts(draw, first, now):
    """Lone jobs and arrays, of which some are requeued, resized, suspended or still running."""
    for job in range(1, 90):
        in_array = 60 <= job < 75
        common = {"job": job, "user": f"u{draw.randrange(4)}", "qos": draw.choice(["low", "high"]),
                  "account": draw.choice(["bio", "chem", None]),
                  "partition": draw.choice(["cpu", "gpu", "debug"]),
                  **({"array_job": 60, "array_task": job} if in_array else {})}
        submitted, resized_from, restarts = draw.randrange(first, now - HOUR), None, 0
        for state in [*draw.choices(["REQUEUED", "RESIZING"], k=draw.choice([0, 0, 1, 2])),
                      draw.choice(["COMPLETED"] * 4 + ["CANCELLED", *sorted(FAILURES)])]:
            eligible = submitted + (0 if resized_from else draw.choice([0, 600]))
            started = eligible + (0 if resized_from else draw.choice([0, draw.randrange(HOUR)]))
            length = draw.choice([0, 30, draw.randrange(HOUR), *draw.choices(range(3 * DAY), k=3)])
            length = max(length, state in ("REQUEUED", "RESIZING"))
            if started >= now:
                break
            runs = started + length >= now
            length = min(length, now - started)
            cpus = draw.choice([1, 2, 3, 8, 9, 100])
            plain = not (resized_from or runs or state == "RESIZING") and length > 60
            paused = draw.randrange(length // 2) if plain and draw.random() < 0.3 else 0
            yield {**common, "state": "RUNNING" if runs else state, "submitted": submitted,
                   "eligible": eligible, "started": resized_from or started, "restarts": restarts,
                   "ended": None if runs else started + length, "suspended_s": paused,
                   "cpus": cpus, "gpus": draw.choice([0, 0, 2]), "mem_bytes": cpus * GIB,
                   "nodes": 1,
                   "node_list": f"n{job}"}, {
                "start": started, "length": length, "waited": None
                if resized_from else started - eligible,
                "busy": draw.choice([0.25, 0.5, 1]), "command": draw.choice(sorted(COMMANDS)),
                "memory": draw.choice([0.25, 0.75]),
                "measured": plain and not paused and not restarts and state != "REQUEUED"
                and draw.random() < 0.7}
            if runs:
                break
            submitted = started + length
            resized_from = (resized_from or started) if state == "RESIZING" else None
            restarts += state == "REQUEUED"


def lines_of(slurm, attempt, facts, now):
    yield slurm.attempt(attempt["ended"] or now, **attempt)
    if facts["measured"]:
        cpus = attempt["cpus"]
        sample = {**HEALTHY, **working(cpus * facts["busy"]), "cpus": cpus, "cores": cpus,
                  "node_cores": 128, "command": facts["command"], "mem_limit_bytes": cpus * GIB,
                  "mem_used_bytes": int(cpus * GIB * facts["memory"])}
        yield Stream(attempt["node_list"]).job(
            attempt["ended"], attempt["job"], facts["start"], facts["length"], closed=1,
            **add_totals({}, facts["length"], sample))


def cut_into_days(zone, start, end):
    """Each local date, with its part of the time. No zone changes within a quarter of an hour."""
    days = {}
    for at in range(start - start % 900, max(end, start + 1), 900):
        part = days.setdefault(datetime.fromtimestamp(at, zone).date(), [max(at, start), 0])
        part[1] = min(at + 900, end)
    return days.items()


def labels(date):
    return {"day": f"{date}", "month": f"{date:%Y-%m}", "week": f"{date:%G-W%V}"}


def size_class(cpus):
    most = 2 ** (cpus - 1).bit_length()
    return f"{most // 2 + 1}-{most}" if most > 2 else str(most)


def quantile(values, share):
    if not values:
        return None
    values, place = sorted(values), share * (len(values) - 1)
    low, high = values[int(place)], values[min(int(place) + 1, len(values) - 1)]
    return low + (high - low) * (place % 1)


def model(attempts, keys, zone, start, end):
    parts = defaultdict(list)
    for index, (attempt, facts) in enumerate(attempts):
        first, last = facts["start"], facts["start"] + facts["length"]
        if first >= end or max(last, first + 1) <= start:
            continue
        running = 1 - attempt["suspended_s"] / max(facts["length"], 1)
        for date, (low, high) in cut_into_days(zone, max(first, start), min(last, end)):
            names = {**attempt, **labels(date), "size": size_class(attempt["cpus"]),
                     "application": COMMANDS[facts["command"]] if facts["measured"] else ""}
            parts[tuple(names[key] or "" for key in keys)].append(
                (index, attempt, facts, running * (high - low) / HOUR, low == first))
    return {key: figures(each) for key, each in parts.items()}


def figures(parts):
    def hours(amount):
        return sum(amount(attempt, facts) * time for _, attempt, facts, time, _ in parts)

    def percent(part, whole):
        return 100 * part / whole if whole else None

    cores, measured = hours(lambda a, f: a["cpus"]), hours(lambda a, f: a["cpus"] * f["measured"])
    waits = [facts["waited"] for _, _, facts, _, starts in parts
             if starts and facts["waited"] is not None]
    return {"jobs": len({part[0] for part in parts}),
            "failed_jobs": len({part[0] for part in parts if part[1]["state"] in FAILURES}),
            "core_hours": cores, "gpu_hours": hours(lambda a, f: a["gpus"]),
            "coverage_pct": percent(measured, cores),
            "cpu_pct": percent(hours(lambda a, f: a["cpus"] * f["measured"] * f["busy"]), measured),
            "memory_pct": percent(hours(lambda a, f: a["cpus"] * f["measured"] * f["memory"]),
                                  measured),
            "energy_kwh": hours(lambda a, f: f["measured"] * HEALTHY["energy_j"] / 1000) or None,
            "wait_median_seconds": quantile(waits, 0.5), "wait_p95_seconds": quantile(waits, 0.95)}


def assert_near(row, expected, what):
    for key, value in expected.items():
        slack = 0.051 if key.endswith(("_pct", "_seconds")) else 0.0002
        assert row[key] == (None if value is None else pytest.approx(value, abs=slack)), (what, key)


def draw_listings(draw, first, now):
    """For each node, the times at which it went down or came back."""
    return {node: [(at, draw.random() < 0.3 and at > first)
                   for at in [first, *(day + draw.randrange(DAY)
                                       for day in range(first + 1, now - DAY, DAY))]]
            for node in NODES}


def capacity(listings, partition, start, end):
    sums = dict.fromkeys(["capacity_core_hours", "capacity_gpu_hours", "down_core_hours"], 0)
    for node, changes in listings.items():
        cores, gpus, partitions = NODES[node]
        for (at, is_down), (until, _) in zip(changes, [*changes[1:], (end, None)]):
            hours = max(min(until, end) - max(at, start), 0) / HOUR
            for key, amount in zip(sums, (cores, gpus, cores * is_down)):
                sums[key] += amount * hours * (partition in (None, *partitions.split(",")))
    return sums


@pytest.mark.parametrize("seed", [0, 2, *(pytest.param(seed, marks=pytest.mark.slow)
                                          for seed in (1, *range(3, 12)))])
def test_it_agrees_with_a_plain_model(store, seed):
    draw, slurm, (name, date) = random.Random(seed), Stream("ctl"), CHANGES[seed % len(CHANGES)]
    zone, options = ZoneInfo(name), {"env": {"TZ": name}}
    change = int(datetime.fromisoformat(date).replace(tzinfo=zone).timestamp())
    first, now = change - 9 * DAY, change + 9 * DAY
    attempts, listings = list(draw_attempts(draw, first, now)), draw_listings(draw, first, now)
    lines = [line for each in attempts for line in lines_of(slurm, *each, now)]
    lines += [slurm.listing(at, node, cpus=NODES[node][0], gpus=NODES[node][1],
                            drained=int(is_down),
                            partitions=NODES[node][2], state="DOWN" if is_down else "MIXED")
              for node, changes in listings.items() for at, is_down in changes]
    draw.shuffle(lines)
    for third in range(3):
        store.load(*lines[third::3], *lines[:5])
    for keys in (["account"], ["partition"], ["day"], ["application", "size"],
                 ["user", "week", "qos"],
                 ["month", "partition"]):
        start, end = draw.randrange(first, change - DAY), draw.randrange(change + 2 * DAY,
                                                                         now + DAY)
        reply = store.ask("report", by=",".join(keys), start=start, end=end, now=now,
                          options=options)
        end = min(end, now)
        rows = {tuple(pick(row, *keys)): row for row in reply["rows"] if row["jobs"]}
        expected = model(attempts, keys, zone, start, end)
        assert set(rows) == set(expected)
        for key, row in rows.items():
            assert_near(row, expected[key], key)
        total, whole = model(attempts, [], zone, start, end)[()], capacity(listings, None, start,
                                                                           end)
        share = 100 * total["core_hours"] / whole["capacity_core_hours"]
        assert_near(reply["total"], {**total, **whole, "allocated_pct": share}, keys)
        for row in reply["rows"] if keys == ["partition"] else []:
            assert_near(row, capacity(listings, row["partition"], start, end), row["partition"])
        waste = store.ask("waste", start=start, end=end, now=now)["total"]
        assert_near(reply["total"],
                    {key: waste[key] for key in ("wasted_core_hours", "wasted_gpu_hours",
                                                 "judged_core_hours")}, keys)


def ran(slurm, job, start, seconds, state="COMPLETED", **values):
    return slurm.attempt(start + seconds, job, start, state, started=start, ended=start + seconds,
                         **{"cpus": 4, **values})


def test_a_day_is_as_long_as_the_local_one(store):
    midnight = datetime(2026, 10, 24, tzinfo=ZoneInfo("Europe/Berlin"))
    store.load(ran(Stream("ctl"), 1, int(midnight.timestamp()), 4 * DAY, cpus=1))
    now = int((midnight + timedelta(days=9)).timestamp())
    reply = store.ask("report", by="day", end="2026-10-27", zone="Europe/Berlin", now=now)
    assert reply["start_time"] == "2026-09-30T22:00:00Z"
    assert [pick(row, "day", "core_hours", "jobs") for row in reply["rows"]] == [
        ["2026-10-24", 24, 1], ["2026-10-25", 25, 1], ["2026-10-26", 24, 1]]
    assert reply["total"]["jobs"] == 1


def test_storms_are_wasted_as_in_waste(store):
    slurm = Stream("ctl")
    store.load(*run_lines(**working(1), attempt={"account": "a"}),
               *(ran(slurm, job, T + job, 600, "FAILED", user="u2", account="b", gpus=1)
                 for job in range(2, 300)))
    period = {"start": T + 200, "now": T + DAY}
    waste = store.ask("waste", by="account", **period)
    assert len(waste["storms"]) == 1
    keys = ("core_hours", "judged_core_hours", "wasted_core_hours", "wasted_gpu_hours")
    assert {row["account"]: pick(row, *keys) for row in store.ask("report", **period)["rows"]} == {
        group["key"]: pick(group, *keys) for group in waste["groups"]}


def test_the_allocated_share_is_of_the_time_for_which_the_nodes_are_known(store):
    slurm = Stream("ctl")
    store.load(ran(slurm, 1, T, 4 * HOUR, partition="p"))
    period = {"start": T, "now": T + 4 * HOUR}
    keys = ("capacity_core_hours", "allocated_pct", "down_core_hours", "capacity_coverage_pct")
    assert pick(store.ask("report", **period)["total"], *keys) == [None] * 4
    store.load(slurm.listing(T + 3 * HOUR, "n1", cpus=8, partitions="p,all", drained=1,
                             state="MIXED+DRAIN"),
               slurm.listing(T + 3 * HOUR, "n2", cpus=8, partitions="idle,all", drained=1,
                             state="IDLE+DRAIN"),
               slurm.listing(T + 3 * HOUR, "n3", cpus=8, partitions="all", state="FUTURE"))
    reply = store.ask("report", by="partition", **period)
    assert pick(reply["total"], *keys) == [16, 25, 8, 25]
    assert [pick(row, "partition", *keys[:3]) for row in reply["rows"]] == [
        ["p", 8, 50, 0], ["all", 16, 0, 8], ["idle", 8, 0, 8]]
    assert store.ask("report", partition="p,all", **period)["total"]["capacity_core_hours"] == 16
    store.load(Stream("n1").task(T + 4 * HOUR, "a", T + 3 * HOUR, cpu_user_us=1, cpu_system_us=1))
    assert pick(store.ask("report", **period)["total"], "core_hours", "allocated_pct") == [17, 25]
    assert "25.0% of the period" in " ".join(store.run("report", **period).stdout.split())


def test_capacity_outlives_the_samples(store):
    start = 1_700_000_000
    store.load(*(Stream("ctl").listing(at, "n1", cpus=8) for at in (start, start + 89 * DAY)))
    store.run("db", "prune", now=start + 90 * DAY)
    assert store.count("listing_samples") == 1
    assert store.ask("report", start=start, end=start + DAY)["total"]["capacity_core_hours"] == 192


def test_packs_give_what_the_rows_give_also_after_late_lines(store):
    slurm = Stream("ctl")
    store.load(*run_lines(gpus=1),
               *(ran(slurm, job, T + 999 * job, 5000, user=f"u{job % 3}", qos="q")
                 for job in range(2, 120)))
    store.load(slurm.attempt(T + 9 * DAY, 2, T + 1998, "FAILED", started=T + 1998,
                             ended=T + 2 * DAY, cpus=9, user="u2", qos="q"))

    def reports():
        return [store.ask("report", by="user,day,qos,application", start=T + 7000, **options)
                for options in ({"now": T + DAY}, {"end": T + 20000, "now": T + 9 * DAY},
                                {"user": "u2", "now": T + 3 * DAY})]

    assert store.count("job_packs") > 30 and store.count("job_packs WHERE pack IS NULL") == 0
    packed = reports()
    assert packed[2]["total"]["failed_jobs"] == 1
    for hours in "hour / 3600000 % 3 = 0", "hour > 0":
        store.sql(f"UPDATE job_packs SET first_started = NULL, pack = NULL WHERE {hours}")
        assert reports() == packed
    store.run("db", "migrate")
    assert store.count("job_packs WHERE pack IS NULL") == 0
    store.sql("UPDATE job_packs SET pack = substr(pack, 1, 5)")
    assert "corrupt" in store.refusal("report", start=T)


def test_co2_needs_the_site_s_figure(store, tmp_path):
    store.load(*run_lines(minutes=60))
    (config := tmp_path / "gridlog.conf").write_text("[report]\nco2_grams_per_kwh = 400\n")
    assert pick(store.ask("report", now=T + DAY)["total"], "energy_kwh", "co2_kg") == [0.2, None]
    assert store.ask("report", now=T + DAY, config=config)["total"]["co2_kg"] == 0.08


def test_tables_fit_and_users_text_stays_text(store):
    name = "=1+1" + "x" * 60
    store.load(*run_lines(gpus=1, attempt={"account": name, "partition": "p", "qos": "\x1b[2J"}),
               Stream("ctl").listing(T, "n1", cpus=8, gpus=1, partitions="p"))
    for by in "account", "partition,day", "account,user,partition,application,size,week":
        text = store.run("report", by=by, now=T + HOUR).stdout
        assert max(map(len, text.splitlines())) <= 100 and "\x1b" not in text and "TOTAL" in text
    assert "\\x1b[2J" in store.run("report", by="qos", now=T + HOUR).stdout
    [row] = csv.DictReader(io.StringIO(store.run("report", "--csv", now=T + HOUR).stdout))
    assert row["account"].startswith("'=1+1") and float(row["core_hours"]) == 6.4


def test_bad_input_names_what_is_valid(store):
    store.load(*run_lines())
    assert "account, user, partition, qos, application, size" in store.refusal("report",
                                                                               by="user,x")
    assert "not after the start" in store.refusal("report", start=T, end=T)
    assert "over 100 years" in store.refusal("report", start="1970-01-02", now="2200-01-01")
    for zone in "Mars/Olympus", "/etc/localtime", "../zoneinfo/UTC", "Europe", "":
        assert "such as Europe/Berlin" in store.refusal("report", zone=zone)
    assert store.ask("report", by="User, user", now=T + DAY)["by"] == ["user"]
    done = store.run("report", "-A", "nobody", now=T + DAY)
    assert "No such job ran" in done.stdout and "'nobody' is unknown to the store" in done.stderr


@pytest.mark.parametrize("period, start, end", [
    ("this-month", "2026-01-31T23", "2026-02-10T12"),
    ("last-month", "2025-12-31T23", "2026-01-31T23"),
    ("this-quarter", "2025-12-31T23", "2026-02-10T12"),
    ("Last-Quarter", "2025-09-30T22", "2025-12-31T23"),
    ("this-year", "2025-12-31T23", "2026-02-10T12"),
    ("last-year", "2024-12-31T23", "2025-12-31T23")])
def test_a_named_period_follows_the_zone_s_calendar(file_store, period, start, end):
    file_store.load()
    reply = file_store.ask("report", period=period, by="day", zone="Europe/Berlin",
                           now="2026-02-10T12:00:00Z")
    assert pick(reply, "start_time", "end_time") == [f"{start}:00:00Z", f"{end}:00:00Z"]
    days = reply["calendar"]
    assert [reply["start_time"], *(day["end_time"] for day in days)] == [
        *(day["start_time"] for day in days), reply["end_time"]]
    assert days[0]["day"].endswith("-01") and len({day["day"] for day in days}) == len(days)
    assert "either --period" in file_store.refusal("report", period=period, start=T)
