"""A node or GPU counts once in the cluster's load, however its samples overlap."""

import collections
import random

from support.lines import Stream, T


def test_two_collectors_on_one_host_count_its_cores_once(store):
    for offset in 7, 31:
        collector = Stream("n1")
        store.load(*(line for at in range(T + offset, T + 600, 60) for line in (
            collector.node(at, cpus=8, cpu_busy_pct=100),
            collector.line("gpu", at, 60, uuid="GPU-0", minor=0, busy_pct=100))))
    reply = store.ask("stats", now=T + 550)
    assert [reply["used_cores"], reply["used_gpus"]] == [8, 1]


def test_the_load_is_that_of_the_first_sample_to_end_in_any_order_of_lines(store):
    chance = random.Random(16)
    lines, kept = [], {}
    for host in "n1", "n2":
        for collector in sorted((Stream(host) for _ in range(3)), key=lambda each: each.stream):
            for _ in range(40):
                at, span = T + 45 * chance.randrange(250), chance.choice([20, 60, 60, 300, 4000])
                card, busy = chance.choice([None, None, 0, 1]), chance.choice([None, 25, 50, 100])
                kept[at, host, card] = span, busy
                lines.append(collector.node(at, span=span, cpus=4, cpu_busy_pct=busy)
                             if card is None else
                             collector.line("gpu", at, span, uuid="GPU", minor=card, busy_pct=busy))
    counted = {}
    for (at, host, card), (span, busy) in sorted(kept.items(), key=lambda item: item[0][0]):
        for minute in range(at // 60 * 60, at - span, -60) if busy else ():
            counted.setdefault((minute, host, card), busy)
    expected = collections.defaultdict(lambda: [0] * 4)
    for (minute, _, card), busy in counted.items():
        more = [1, 400 * busy, 0, 0] if card is None else [0, 0, 1, 100 * busy]
        expected[minute] = [a + b for a, b in zip(expected[minute], more)]

    chance.shuffle(lines)
    for part in range(8):
        store.load(*lines[part::8])
    rows = store.sql("SELECT at / 1000, hosts, busy_cores, cards, busy_gpus FROM load_minutes")
    assert {int(at): [*map(int, sums)] for at, *sums in rows if any(map(int, sums))} == expected


def test_a_replaced_sample_leaves_its_minutes_to_the_others(store):
    first, second = sorted((Stream("n1"), Stream("n1")), key=lambda each: each.stream)
    store.load(first.node(T + 60, cpus=4, cpu_busy_pct=25),
               first.node(T + 180, span=180, cpus=4, cpu_busy_pct=50))
    store.load(second.node(T + 180, cpus=4, cpu_busy_pct=100))
    assert store.sql("SELECT hosts, busy_cores FROM load_minutes ORDER BY at") == [
        ["1", "10000"], ["0", "0"], ["1", "40000"]]
    assert store.sql("SELECT span FROM node_samples ORDER BY at") == [["60000"], ["60000"]]
