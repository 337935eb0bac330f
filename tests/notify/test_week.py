"""A simulated week of 500 nodes, whose lines are loaded and judged hour by hour."""

import collections
import re
import subprocess

import pytest

from support import BUILD, run
from support.lines import DAY, HOUR, iso

pytestmark = [pytest.mark.slow, pytest.mark.unsanitized]

MONDAY = 1_789_948_800
START, END = MONDAY - 7 * DAY, MONDAY + 9 * HOUR
CAP = 12

# What the simulator gives each sort of job, by its name.
FLAWS = {"stalled": {"deadlock"}, "idle_nodes": {"no-srun"}, "idle_gpus": {"cpu-build"},
         "memory": {"leaky", "near-the-limit", "swapper"}}


def hours_of_lines():
    with subprocess.Popen([BUILD / "gridlog", "simulate", "--nodes=500", "--epoch=20m",
                           f"--hours={(END - START) // HOUR}", "--end", iso(END)],
                          stdout=subprocess.PIPE) as simulator:
        lines, until = [], START + HOUR
        for line in simulator.stdout:
            if int(re.search(rb" at=(\d+)", line)[1]) > 1000 * (until + 30):
                yield until + 30, b"".join(lines)
                lines, until = [], until + HOUR
            lines.append(line)


def due_by_top(store, now):
    """The jobs that the default thresholds name, from what `gridlog top` shows."""
    for row in store.ask("top", now=now, limit=0)["rows"]:
        if row["confirmed"] and row["measured_nodes"] == row["nodes"]:
            if (row["gpu_idle_seconds"] or 0) >= HOUR:
                yield row["id"], "idle_gpus", row["user"]
            elif (row["idle_seconds"] or 0) >= HOUR / 2:
                yield row["id"], "stalled", row["user"]
            elif row["idle_seconds"] == 0 and (row["idle_nodes_seconds"] or 0) >= HOUR:
                yield row["id"], "idle_nodes", row["user"]


def test_it_sends_what_the_thresholds_say_and_nothing_twice(site, store):
    site.configure("[access]\ncoordinators = project03:cora\n", cluster="simulated",
                   digest="weekly", administrators="hpc@example.org", pipeline=None,
                   alerts_per_day=CAP)
    alerts, digests, events, told = collections.defaultdict(list), {}, [], set()
    for now, lines in hours_of_lines():
        run("gridlog", "load", "--db", store.path, "-", input=lines, text=False)
        for mail in site.notify(now):
            user = mail["To"].split("@")[0]
            if "last week" in mail["Subject"]:
                assert user not in digests and now == MONDAY + 7 * HOUR + 30
                digests[user] = mail
            elif user != "hpc":
                assert now not in alerts[user]
                alerts[user].append(now)
        new = site.events()
        events += new

        due = set(due_by_top(store, now))
        sent = {(each["id"], each["problem"], each["user"]) for each in new
                if each["event"] == "alert" and each["problem"] != "memory"}
        told |= sent
        assert sent <= due
        assert all(sum(now - at < DAY for at in alerts[user]) == CAP for _, _, user in due - told)

    assert all(later - earlier >= DAY for times in alerts.values()
               for earlier, later in zip(times, times[CAP:]))
    assert len({event["event_id"] for event in events}) == len(events)
    warned = [event for event in events if event["event"] == "alert"]
    things = {(each["job"], each["submitted"], each["problem"]) for each in warned}
    assert len(things) == len(warned)
    counts = collections.Counter((each["problem"], each["name"]) for each in warned)
    print(sum(map(len, alerts.values())), "alerts;", len(digests), "digests;", dict(counts),
          collections.Counter(event["event"] for event in events))
    assert {problem for problem, _ in counts} == set(FLAWS)
    assert all(name in FLAWS[problem] for problem, name in counts)

    groups = store.ask("waste", start=START, end=MONDAY, now=MONDAY + 7 * HOUR, limit=0)["groups"]
    over = {group["key"] for group in groups
            if group["wasted_core_hours"] >= 500 or group["wasted_gpu_hours"] >= 24}
    assert set(digests) == over | {"hpc", "cora"} and 0 < len(over) < len(groups)
    assert "sim023" in digests["hpc"].plain
    verdicts = [event["event"] for event in events if event["event"] in ("pipeline", "recovery")]
    assert "pipeline" in verdicts and "recovery recovery" not in " ".join(verdicts)
