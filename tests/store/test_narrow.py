"""The narrow rows of samples and the packed rows of jobs and hours lose nothing."""

import random

import pytest

from support import BUILD, wait_for
from support.lines import DAY, HOUR, Store, Stream, T
from support.pipeline import Processes, append

START = T - T % DAY
EDGES = [None, 0, 1, 2**15 - 1, 2**15, 2**31 - 1, 2**31, 2**32, 2**63 - 1]


def text(value):
    return "" if value is None else str(value)


@pytest.mark.parametrize("kind, key, fields", [
    ("node", {"epoch": 60_000}, ["cores", "forks", "threads", "mem_used_bytes", "lines_dropped"]),
    ("socket", {"socket": 2**31 - 1}, ["cpus", "switches", "mem_total_bytes"]),
    ("port", {"port": "a:1"}, ["rx_packets", "errors", "link_bytes_per_s"]),
    ("job", {"job": 2**32 - 1, "incarnation": 2**63 - 1, "began": T, "closed": 0},
     ["processes", "suspended_ms", "total_oom_kills", "mem_limit_bytes"]),
])
def test_a_value_of_any_size_is_kept_and_a_gap_is_not_a_zero(store, kind, key, fields):
    node, chance = Stream(), random.Random(1)
    node.seq = iter(range(2**31 - 20, 2**32))
    rows = [[edge] * len(fields) for edge in EDGES] + [
        chance.choices(EDGES, k=len(fields)) for _ in range(40)]
    spans = chance.choices([None, 0, 60, 2**31], k=len(rows))
    store.load(*(node.line(kind, T + i, span, **key, **dict(zip(fields, row)))
                 for i, (row, span) in enumerate(zip(rows, spans))))
    assert store.sql(f"SELECT span_ms, {', '.join(fields)} FROM gridlog_{kind}_samples"
                     " ORDER BY time_ms") == [[text(span and 1000 * span), *map(text, row)]
                                              for row, span in zip(rows, spans)]
    assert store.sql(f"SELECT min(seq), max(seq) FROM {kind}_samples") == [
        [str(2**31 - 20), str(2**31 - 21 + len(rows))]]


def test_what_does_not_change_is_stored_once_a_day_and_pruned_with_it(store, tmp_path):
    node = Stream()
    for day in 0, 1:
        for part in 0, 1:
            store.load(*(node.node(START + day * DAY + 60 * minute, cpu_model="X", cores=64,
                                   forks=minute % 3) for minute in range(part, 50, 2)))
    assert store.count("node_defaults") == 2
    (tmp_path / "conf").write_text("[store]\nkeep_samples = 1d\n")
    store.ask("db", "prune", now=START + 2 * DAY, config=tmp_path / "conf")
    assert store.count("node_defaults") == 1
    assert store.count("gridlog_node_samples WHERE cpu_model = 'X' AND cores = 64") == 50


def test_a_running_loader_stores_again_what_was_pruned_behind_its_back(store, tmp_path):
    node, archive, processes = Stream(), tmp_path / "archive", Processes(tmp_path)
    (tmp_path / "conf").write_text("[store]\nkeep_samples = 9999d\nkeep_rollups = 9999d\n")
    store.load()
    append(archive, node.node(T, cores=64) + "\n")
    try:
        processes.start(BUILD / "gridlog-load", "--db", store.path, "--archive", archive,
                        "-c", tmp_path / "conf")
        wait_for(lambda: store.count("node_samples") == 1)
        store.ask("db", "prune", "--force", now=T + 99 * DAY)
        assert store.count("node_defaults") == 0
        store.ask("db", "repair", config=tmp_path / "conf")
        append(archive, node.node(T + 1, cores=64) + "\n")
        wait_for(lambda: store.count("node_samples WHERE cores = 64") == 2)
    finally:
        processes.end()


def test_node_series_are_the_same_from_packed_hours_as_from_samples(store):
    chance, lines = random.Random(2), []
    for host in "n1", "n1", "n2":
        node, values = Stream(host), {}
        for at in sorted(chance.sample(range(START, START + 3 * HOUR, 20), 150)):
            if chance.random() < 0.3:
                values = {"published": chance.randrange(2),
                          "machine": chance.choice([None, "a", "é b"]),
                          "input_bytes_fetched": chance.choice(EDGES),
                          **{name: chance.choice([0, 0, 3, 2**40]) for name in (
                              "tasks_completed", "tasks_failed", "tasks_since_last",
                              "avg_task_duration_ms", "max_task_duration_ms")}}
            lines.append(node.tasks(at + chance.choice([0, 0, 0.25]), **values))
    lines += [Stream("n3").tasks(START + second) for second in range(800)]
    chance.shuffle(lines)
    for part in range(4):
        store.load(*lines[part::4])
    assert store.count("tasks_hours WHERE series_samples <> samples") == 1

    def ask():
        return [store.ask("nodes", start=START + 700, end=START + 10_000, bucket=bucket, **hosts)
                for bucket in (45, 432, 5000) for hosts in ({}, {"hosts": "n2"})]

    packed = ask()
    store.sql("UPDATE tasks_hours SET series_samples = 0, series = NULL")
    assert ask() == packed


def test_a_packed_job_is_the_same_line_by_line_as_at_once(file_store, tmp_path):
    chance, node, whole = random.Random(3), Stream(), Store(tmp_path / "whole.db")
    lines = [node.job(T + 60 * minute + chance.randrange(5) / 1000, 1, T - chance.randrange(2),
                      incarnation=1, span=chance.choice([60, 60, 60.002, 7, None]),
                      command=chance.choice([None, "a", "ü"]),
                      **{name: chance.choice(EDGES[:-1] + [chance.randrange(10**11)] * 9)
                         for name in ("cpu_user_us", "cpu_system_us", "mem_used_bytes", "gflops",
                                      "fabric_bytes", "total_user_us", "threads_running")})
             for minute in range(1, 120)]
    whole.load(*lines)
    chance.shuffle(lines)
    for part in range(15):
        file_store.load(*lines[part::15])
    packed = "SELECT last_at, hex(packed) FROM job_summaries"
    assert file_store.sql(packed) == whole.sql(packed)


def test_a_damaged_packed_row_is_an_error_and_no_figure(file_store):
    node = Stream()
    file_store.load(node.tasks(T), node.job(T, 1, T - 60, cpu_user_us=1, cpu_system_us=0),
                    Stream("ctl").attempt(T, 1, T - 60, "RUNNING", started=T - 60, node_list="n1"))
    file_store.sql("UPDATE job_summaries SET packed = substr(packed, 1, 9)")
    file_store.sql("UPDATE tasks_hours SET series = substr(series, 1, 2)")
    assert "corrupt" in file_store.refusal("job", 1)
    assert "corrupt" in file_store.refusal("nodes", start=T - 60, end=T + 60, bucket=60)
