"""The cores and GPUs of `stats` and `series`."""

import csv
import io

from support.lines import HOUR, Stream, pick

T = 1_790_000_100  # the start of a bucket of 300 s
KEYS = [f"{measure}_{resource}" for resource in ("cores", "gpus")
        for measure in ("total", "allocated", "used", "down")]


def busy_cluster():
    """For ten minutes n1 is half busy and n2 a quarter. Then n2 goes down, and nothing is heard."""
    slurm, n1, n2 = Stream("ctl"), Stream("n1"), Stream("n2")
    lines = [slurm.listing(T, "n1", cpus=8, gpus=2), slurm.listing(T, "n2", cpus=16, gpus=0),
             slurm.attempt(T + 400, 1, T, "COMPLETED", started=T + 100, ended=T + 400, cpus=6,
                           gpus=1),
             slurm.attempt(T + 200, 2, T, "RUNNING", started=T + 200, cpus=4),
             slurm.listing(T + HOUR, "n2", cpus=16, gpus=0, drained=1, state="DOWN"),
             slurm.attempt(T + HOUR, 2, T, "SUSPENDED", started=T + 200, cpus=4)]
    for at in range(T + 60, T + 660, 60):
        lines += [n1.node(at - 7, cpus=8, cpu_busy_pct=50),
                  n2.node(at + 7, cpus=16, cpu_busy_pct=25),
                  n1.line("gpu", at - 7, 60, uuid="GPU-0", minor=0, busy_pct=70)]
    return lines


def test_the_series_has_them_in_any_order_of_lines_and_a_gap_is_null(store):
    lines = busy_cluster()
    store.load(*lines[::-2])
    store.load(*lines)
    reply = store.ask("series", start=T, end=T + HOUR + 300, bucket=300)
    rows = list(zip(*pick(reply, *KEYS)))
    assert rows[0] == (24, 10, 8, 0, 2, 1, 0.7, 0)
    assert rows[1] == (24, 4, 8, 0, 2, 0, 0.7, 0)
    assert rows[5] == (None,) * 8
    assert rows[12] == (24, 0, None, 16, 2, 0, None, 0)
    table = store.run("series", start=T, end=T + HOUR + 300, bucket=300).stdout
    assert "GPUS-USED" in table and max(map(len, table.splitlines())) <= 100


def test_the_summary_does_not_take_a_minute_that_lacks_hosts(store):
    store.load(*busy_cluster())
    assert pick(store.ask("stats", now=T + 610), *KEYS) == [24, 4, 8, 0, 2, 0, 0.7, 0]
    assert "Cores       24 in all, 4 allocated, 8 used, 0 down" in store.run("stats",
                                                                             now=T + 610).stdout
    [row] = csv.DictReader(io.StringIO(store.run("stats", "--csv", now=T + 610).stdout))
    assert list(row)[-8:] == KEYS and row["used_gpus"] == "0.7"


def test_without_a_scheduler_only_the_use_is_known(store):
    node = Stream("n1")
    store.load(node.node(T + 600, epoch=600, cpus=4, cpu_busy_pct=50), node.task(T + 600, "a", T))
    assert pick(store.ask("stats", now=T + 1100), *KEYS) == [None, None, 2, *[None] * 5]
    assert store.ask("stats", now=T + HOUR)["used_cores"] is None
