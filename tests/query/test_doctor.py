"""gridlog doctor, on what the store knows."""

import json
import random
from datetime import datetime, timezone

import pytest

from support import run
from support.lines import DAY, HOUR, Store, Stream, T, iso, pick

STATUSES = ["ok", "warning", "critical"]
YEAR = 365 * DAY


def archived(line, arrived):
    stamp = datetime.fromtimestamp(arrived, timezone.utc).isoformat(timespec="microseconds")
    return f"{stamp} 10.0.0.1\t<134>1 {stamp} n1 gridlog - - - {line}"


def examine(store, status, **flags):
    reply = store.ask("doctor", status=STATUSES.index(status), **flags)
    assert reply["status"] == status
    assert all(problem["remedy"] for problem in reply["problems"])
    return reply


def findings(reply):
    return [pick(problem, "check", "hosts") for problem in reply["problems"]]


def by_host(reply, *keys):
    return {host["host_id"]: pick(host, *keys) for host in reply["hosts"]}


def minutes(stream, count, start=T, **values):
    return [stream.node(start + 60 * minute, **values) for minute in range(count)]


def test_a_whole_pipeline_is_ok_in_one_line(store):
    store.load(*minutes(Stream("n1"), 5), *minutes(Stream("n2", "beta"), 5))
    assert store.run("doctor", now=T + 250).stdout == (
        "GRIDLOG OK: 0 problems; 2 hosts heard, 0 silent; 0 of 10 lines missing"
        " | heard=2 silent=0 missing=0 rejected=0\n")
    assert store.run("doctor", "--csv", now=T + 250, cluster="beta").stdout.splitlines()[1:] == [
        f"beta,n2,heard,5,5,0,0,{iso(T + 240)},10,,"]


def test_a_check_that_cannot_be_made_is_unknown(file_store):
    store = file_store
    assert "missing" in store.refusal("doctor", status=3)
    assert store.run("doctor", status=3).stdout.startswith("GRIDLOG UNKNOWN")
    store.load()
    assert "--start" in store.refusal("doctor", start="soon", status=3)
    assert examine(store, "critical")["hosts"] == []


def test_holes_and_a_lost_head_are_named_with_the_times_around_them(store):
    stream = Stream("n1")
    lines = minutes(stream, 10)
    store.load(*lines[2:4], *lines[7:])
    reply = examine(store, "warning", now=T + 550)
    name = f"{stream.stream:016x}"
    assert [pick(hole, "host_id", "stream", "first_seq", "last_seq", "after", "before")
            for hole in reply["missing"]] == [["n1", name, 1, 2, None, iso(T + 120)],
                                              ["n1", name, 5, 7, iso(T + 180), iso(T + 420)]]
    assert by_host(reply, "expected", "received", "missing") == {"n1": [10, 5, 5]}
    assert reply["problems"][0]["remedy"].endswith(
        f"gridlog-ship --resend --start {iso(T - 120)} --end {iso(T + 480)}")
    assert name in store.run("doctor", "--all", now=T + 550, status=1).stdout
    store.load(*lines)
    assert examine(store, "ok", now=T + 550)["missing"] == []


def test_a_limit_cuts_the_list_of_holes_and_none_of_the_counts(store):
    store.load(*(line for node in range(120) for line in minutes(Stream(f"n{node}"), 19)[::2]))
    reply = examine(store, "warning", now=T + 1090)
    assert (len(reply["missing"]), reply["missing_ranges"]) == (1000, 1080)
    assert set(map(tuple, by_host(reply, "received", "missing").values())) == {(10, 9)}
    assert len(examine(store, "warning", now=T + 1090, limit=0)["missing"]) == 1080
    assert "These are 3 of 1080 ranges" in store.run("doctor", "--all", now=T + 1090, limit=3,
                                                     status=1).stdout


@pytest.mark.parametrize("seed", range(3))
def test_exactly_the_missing_lines_are_named_whatever_the_order_and_clock(store, seed):
    dice = random.Random(seed)
    kept, lost = [], {}
    for stream in map(Stream, ["n1", "n1", "n2"]):
        step = dice.choice([-HOUR, 0, HOUR])
        for seq in range(1, 101):
            at = T + seq + (step if seq > 50 else 0)
            line = archived(stream.node(at, epoch=1), T + seq)
            if seq < 100 and (dice.random() < 0.3 or seq in (50, 51)):
                lost[stream.host, f"{stream.stream:016x}", seq] = at
            else:
                kept += [line] * dice.randint(1, 2)
    dice.shuffle(kept)
    for part in range(4):
        store.load(*kept[part::4])
    named = {(hole["host_id"], hole["stream"], seq): hole
             for hole in examine(store, "warning", now=T + 101)["missing"]
             for seq in range(hole["first_seq"], hole["last_seq"] + 1)}
    assert named.keys() == lost.keys()
    assert all(named[key]["resend_start"] < iso(at) < named[key]["resend_end"]
               for key, at in lost.items())


def test_a_hole_is_forgotten_a_day_after_it_came_to_light(store):
    stream = Stream("n1")
    first, _, third = minutes(stream, 3)
    store.load(archived(first, T), archived(third, T + 3 * DAY),
               archived(stream.node(T + 4 * DAY - 1), T + 4 * DAY))
    assert findings(examine(store, "warning", now=T + 4 * DAY)) == [["missing", "n1"]]
    assert examine(store, "ok", now=T + 4 * DAY + 1)["missing"] == []
    assert len(examine(store, "warning", now=T + 4 * DAY + 1, start="now-1w")["missing"]) == 1


def test_lines_that_the_collector_dropped_are_not_to_be_resent(store):
    stream = Stream("n1")
    lines = minutes(stream, 4, lines_dropped=0) + minutes(stream, 3, T + 240, lines_dropped=3)
    store.load(lines[0], *lines[4:])
    reply = examine(store, "warning", now=T + 400)
    assert findings(reply) == [["dropped", "n1"]]
    assert by_host(reply, "missing", "dropped") == {"n1": [3, 3]}
    store.load(minutes(stream, 2, T + 2 * DAY, lines_dropped=3)[1])
    assert findings(examine(store, "warning", now=T + 2 * DAY + 60)) == [["missing", "n1"]]


def test_a_hole_belongs_to_the_host_that_wrote_the_stream(store):
    stream = Stream("n1")
    own = minutes(stream, 2)[1]
    stream.host = "volunteer"
    store.load(stream.tasks(T + 61, published=1))
    store.load(own)
    assert findings(examine(store, "warning", now=T + 70)) == [["missing", "n1"]]


def test_a_tail_that_may_be_lost_is_a_note(store):
    before = Stream("n1")
    store.load(*minutes(before, 3), *minutes(Stream("n1"), 2, T + HOUR),
               *minutes(Stream("n1"), 2, T + HOUR + 120))
    reply = examine(store, "ok", now=T + HOUR + 200)
    assert [pick(entry, "stream", "first_seq", "after", "before") for entry in reply["breaks"]] == [
        [f"{before.stream:016x}", 4, iso(T + 120), iso(T + HOUR)]]
    assert pick(reply["problems"][0], "check", "severity") == ["break", "note"]


def test_silence_is_one_problem_and_spares_hosts_that_are_meant_to_be_off(store):
    slurm = Stream("ctl")
    now = T + HOUR
    store.load(*(slurm.listing(T, name) for name in ("n1", "n2", "n3", "new", "gone")),
               slurm.listing(T + 70, "off", powered_down=1),
               slurm.listing(T + 70, "waking", state="IDLE+POWERING_UP"),
               slurm.listing(T + 70, "woken", powered_down=1), slurm.listing(now - 30, "woken"),
               slurm.poll(now, period=10000), Stream("n3").node(now),
               Stream("n1").node(T), Stream("n2").tasks(T),
               *(minutes(Stream(name), 2)[1] for name in ("off", "waking", "woken", "gone")))
    store.ask("hosts", retire="gone", now=T + 600)
    reply = examine(store, "warning", now=now)
    assert findings(reply) == [["silent", "n[1-2]"], ["never_heard", "new"]]
    assert by_host(reply, "state", "missing") == {
        "ctl": ["heard", 0], "gone": ["retired", 1], "n1": ["silent", 0], "n2": ["silent", 0],
        "n3": ["heard", 0], "new": ["never_heard", 0], "off": ["powered_down", 1],
        "waking": ["powered_down", 1], "woken": ["powered_down", 1]}
    assert findings(examine(store, "ok", now=now, hosts="n3")) == []
    assert ["poller", "ctl"] in findings(examine(store, "warning", now=now + 31))
    assert "centre" in examine(store, "critical", now=now + 181)["problems"][0]["remedy"]


@pytest.mark.parametrize("skew", [-10 * YEAR, -45, 45, 10 * YEAR])
def test_a_wrong_clock_is_skew_and_neither_fakes_nor_hides_silence(store, skew):
    wrong, right = Stream("n1"), Stream("n2")
    for at in range(T, T + 300, 60):
        store.load(archived(wrong.node(at + skew), at), archived(right.node(at), at + 1))
    reply = examine(store, "warning", now=T + 250)
    assert findings(reply) == [["skew", "n1"]]
    assert by_host(reply, "state", "skew_seconds", "lag_seconds") == {
        "n1": ["heard", skew, 0], "n2": ["heard", 0, 1]}
    examine(store, "ok", now=T + 250, **{"max-skew": abs(skew) + 1})
    assert findings(examine(store, "critical", now=T + 430)) == [["silent", "n[1-2]"]]


def test_a_replay_is_lag_and_not_skew(store):
    stream = Stream("n1")
    lines = minutes(stream, 61)
    store.load(*(archived(line, T + HOUR + i / 100) for i, line in enumerate(lines[:31])))
    reply = examine(store, "warning", now=T + HOUR + 1)
    assert findings(reply) == [["lag", "n1"]]
    assert by_host(reply, "lag_seconds", "skew_seconds") == {"n1": [1800, None]}
    store.load(archived(lines[60], T + HOUR + 1))
    store.load(*(archived(line, T + HOUR + 2) for line in lines[31:60]))
    reply = examine(store, "ok", now=T + HOUR + 3)
    assert by_host(reply, "lag_seconds", "skew_seconds") == {"n1": [1, 0]}


def test_the_time_in_a_nodes_own_log_is_not_taken_for_arrival(store):
    store.load(*(f"{iso(T + DAY)} n1 gridlog: {line}" for line in minutes(Stream("n1"), 4)))
    assert by_host(examine(store, "ok", now=T + 200), "lag_seconds") == {"n1": [None]}


def test_arrival_changes_no_other_answer(store, tmp_path):
    stream = Stream("n1")
    lines = [*minutes(stream, 4), stream.tasks(T + 200, completed=1), stream.task(T + 100, "t")]
    other = Store(tmp_path / "other.db")
    store.load(*lines)
    other.load(*(archived(line, T + YEAR) for line in lines))
    for command in ("stats", "hosts", "jobs", "usage"):
        assert store.ask(command, now=T + 210) == other.ask(command, now=T + 210)


@pytest.mark.parametrize("skew", [-40 * YEAR, 10 * YEAR, 7000 * YEAR])
def test_a_clock_that_is_years_off_leaves_the_summary_as_it_was(store, skew):
    right, wrong = Stream("n1"), Stream("n2")
    store.load(right.node(T), right.tasks(T, completed=2), right.task(T, "t", T - 5, "running"))

    def answers():
        replies = [store.ask("stats", now=at) for at in (T + 10, T + HOUR)]
        for reply in replies:
            reply["node_summaries"] = reply["node_summaries"][:1]
        return replies, store.ask("series", start=T - 60, end=T + 60, bucket=30, now=T + 60)

    before = answers()
    store.load(*minutes(wrong, 3, T + skew, jobs=1), wrong.tasks(T + skew, completed=9))
    assert answers() == before


def test_rejected_lines_are_grouped_by_reason_until_a_whole_copy_comes(store):
    stream = Stream("n1")
    lines = minutes(stream, 2)
    bad = [lines[1][:-30], "a|b \x1b[2J", Stream().node(T, cpus="x"), Stream().node(T, cpus="y")]
    run("gridlog", "load", "--db", store.path, "-", input="\n".join([lines[0], *bad]))
    reply = examine(store, "warning", now=T + 60)
    assert [(group["reason"][:15], group["lines"]) for group in reply["rejected"]] == [
        ("cpus: 'y' is no", 2), ("not a gridlog l", 1), ("the line is cut", 1)]
    assert len(reply["problems"]) == 3
    assert "a\\x7cb \\x1b[2J" in store.run("doctor", "--all", now=T + 60, status=1).stdout
    store.load(lines[1])
    reply = examine(store, "warning", now=T + 60)
    assert len(reply["problems"]) == 2 and reply["rejected"][2]["recovered"] == 1
    assert examine(store, "critical", now="now+30d")["rejected"] == []


def test_the_greatest_seq_overflows_no_count(store):
    store.load(*(Stream("n1").node(T).replace("seq=1 ", f"seq={2**63 - 2} ") for _ in range(3)))
    done = store.run("doctor", "--json", now=T, status=1)
    assert json.loads(done.stdout)["hosts"][0]["expected"] == 2**63 - 1


def test_many_problems_of_one_kind_are_cut_short(store):
    store.load(*(minutes(Stream(f"n{i}"), 2)[1] for i in range(25)))
    brief = store.run("doctor", now=T + 60, status=1).stdout
    assert brief.count("--resend") == 10 and "15 more" in brief
    assert store.run("doctor", "--all", now=T + 60, status=1).stdout.count("--resend") == 25
