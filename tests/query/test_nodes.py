"""gridlog nodes."""

import csv
import io

from support.lines import Stream, T, pick

AXIS = {"start": T, "end": T + 180, "bucket": 60}


def test_each_column_rolls_up_by_its_own_rule(store):
    a, b = Stream("a"), Stream("b")
    store.load(b.tasks(T + 10, "", 5, 1, 2, 100, 150, 10, 1),
               b.tasks(T + 40, "beta", 7, 1, 3, 200, 400, 20, 2),
               b.tasks(T + 125, "beta", 9, 2, 2, 50, 60, 5, 5),
               a.tasks(T + 70, "alpha", 4, 0, 4, 10, 20, 100, 200))
    reply = store.ask("nodes", **AXIS)
    assert [pick(node, "host_id", "machine") for node in reply["nodes"]] == [
        ["a", "alpha"], ["b", "beta"]]
    assert reply["samples"] == [0, 1, 0, 2, 0, 1]
    assert reply["tasks_completed"] == [0, 4, 0, 7, 0, 9]
    assert reply["tasks_failed"] == [0, 0, 0, 1, 0, 2]
    assert reply["tasks_since_last"] == [0, 4, 0, 5, 0, 2]
    assert reply["avg_task_duration_ms"] == [0, 10, 0, 160, 0, 50]
    assert reply["max_task_duration_ms"] == [0, 20, 0, 400, 0, 60]
    assert reply["input_bytes_fetched"] == [0, 100, 0, 30, 0, 5]
    assert reply["output_bytes_uploaded"] == [0, 200, 0, 3, 0, 5]


def test_nodes_are_ordered_by_their_latest_machine_and_then_by_host(store):
    z, y, x = Stream("z"), Stream("y"), Stream("x")
    store.load(z.tasks(T, "old"), z.tasks(T + 1, "m1"), z.tasks(T + 2, ""), y.tasks(T, "m2"),
               x.tasks(T, "m2"), Stream("outside").tasks(T + 180, "m0"))
    assert [pick(node, "machine", "host_id") for node in store.ask("nodes", **AXIS)["nodes"]] == [
        ["m1", "z"], ["m2", "x"], ["m2", "y"]]


def test_a_mean_is_rounded_to_nearest_and_is_0_with_no_tasks(store):
    node = Stream()
    store.load(node.tasks(T, new=1, avg=1), node.tasks(T + 1, new=2, avg=2),
               node.tasks(T + 60, new=0, avg=9))
    assert store.ask("nodes", **AXIS)["avg_task_duration_ms"] == [2, 0, 0]


def test_great_values_neither_wrap_nor_lose_digits(store):
    node, great = Stream(), 2**63 - 1
    store.load(node.tasks(T, new=2**40, avg=2**40, read=great, written=2**62),
               node.tasks(T + 1, new=2**40, avg=2**40 + 2, read=great, written=1))
    reply = store.ask("nodes", start=T, end=T + 60, bucket=60)
    assert pick(reply, "avg_task_duration_ms", "input_bytes_fetched", "output_bytes_uploaded") == [
        [2**40 + 1], [None], [2**62 + 1]]


def test_a_metric_is_weighted_by_time_and_null_where_it_was_not_measured(store):
    node = Stream()
    store.load(node.node(T + 10, span=10, cpu_busy_pct="100", forks=3),
               node.node(T + 40, span=30, cpu_busy_pct="0.5", forks=4), node.node(T + 70, forks=0))
    reply = store.ask("nodes", "--metric", "cpu_busy_pct", "--metric", "FORKS,forks", **AXIS)
    assert pick(reply, "cpu_busy_pct", "forks") == [[25.38, None, None], [7, 0, None]]
    assert "'gigaflips' is not a node metric" in store.refusal("nodes", metric="gigaflips", **AXIS)


def test_40_nodes_by_5000_buckets_pass_and_41_do_not(store):
    store.load(*(Stream(f"n{number:02}").tasks(T) for number in range(1, 42)))
    axis = {"start": T, "end": T + 300_000, "bucket": 60}
    assert len(store.ask("nodes", hosts="n[01-40]", **axis)["samples"]) == 200_000
    message = store.refusal("nodes", **axis)
    assert "205000" in message and "200000" in message and "--bucket 120" in message


def test_a_host_list_chooses_nodes_and_a_huge_or_wrong_one_is_refused(store):
    store.load(*(Stream(f"n{number}").tasks(T, new=number) for number in range(1, 13)))
    assert store.ask("nodes", hosts="n[2,11],nobody", **AXIS)["tasks_since_last"] == [
        11, 0, 0, 2, 0, 0]
    assert "1,000,000" in store.refusal("nodes", hosts="n[1-9999]x[1-99999999]", **AXIS)
    assert "--hosts" in store.refusal("nodes", hosts="n[5-1]", **AXIS)


def test_csv_has_a_row_for_each_cell(store):
    store.load(Stream().tasks(T + 60, "m", new=3), Stream().node(T + 60, cpu_busy_pct="1.25"))
    rows = csv.DictReader(io.StringIO(
        store.run("nodes", "--csv", metric="cpu_busy_pct", **AXIS).stdout))
    assert [pick(row, "host_id", "tasks_since_last", "cpu_busy_pct") for row in rows] == [
        ["n1", "0", ""], ["n1", "3", "1.25"], ["n1", "0", ""]]


def test_a_node_s_overall_value_weighs_each_sample_by_its_time_in_any_buckets(store):
    a, b = Stream("b"), Stream("a")
    store.load(a.node(T + 10, span=10, cpu_busy_pct=100, forks=1, jobs=7, cpus=8),
               a.node(T + 70, span=30, cpu_busy_pct=20, forks=2, jobs=2, cpus=4), b.node(T))
    for bucket in 60, 600, 3600:
        assert store.ask("nodes", metric="cpu_busy_pct,forks,jobs,cpus",
                         **{**AXIS, "bucket": bucket})["overall"] == {
            name: {"rollup": rollup, "values": [None, value]} for name, rollup, value in [
                ("cpu_busy_pct", "mean", 40), ("forks", "sum", 3), ("jobs", "greatest", 7),
                ("cpus", "newest", 4)]}
