"""gridlog nodes --part, nodes with no option, and job --detail."""

import csv
import io

import pytest

from support.lines import DAY, Store, Stream, T, pick
from support.runs import GIB, run_lines

AXIS = {"start": T, "end": T + 180, "bucket": 60}


def card(stream, at, minor, span=60, **values):
    return stream.line("gpu", at, span, uuid=f"GPU-{minor}", minor=minor, **values)


def lustre(stream, at, name="scratch", **values):
    return stream.line("filesystem", at, 60, type="lustre", name=name, **values)


def rows(table, *keys):
    return [pick(row, *keys) for row in table]


def test_each_part_has_a_series_by_its_fields_rules(store):
    a, b = Stream("n10"), Stream("n9")
    store.load(card(a, T + 10, 10, span=10, busy_pct=100, energy_j=3, temperature_c=70),
               card(a, T + 40, 10, span=30, busy_pct=0.5, energy_j=4, temperature_c=50),
               card(a, T + 70, 2, energy_j=0), card(b, T + 130, 0, busy_pct=7),
               card(Stream("n1", "beta"), T, 0), card(b, T + 180, 1),
               lustre(a, T, read_bytes=5), lustre(a, T, "=home", read_bytes=6))
    ask = {"part": "GPU", "metric": "busy_pct,ENERGY_J,temperature_c,busy_pct", **AXIS}
    reply = store.ask("nodes", cluster="alpha", **ask)
    assert rows(reply["nodes"], "host_id", "part", "minor") == [
        ["n9", "0", 0], ["n10", "2", 2], ["n10", "10", 10]]
    assert reply["samples"] == [0, 0, 1, 0, 1, 0, 2, 0, 0]
    assert reply["busy_pct"] == [None, None, 7, None, None, None, 25.38, None, None]
    assert reply["energy_j"][3:] == [None, 0, None, 7, None, None]
    assert reply["temperature_c"][6] == 70
    store.load(*(Stream(f"m{number}").node(T) for number in range(9)))
    assert store.ask("nodes", hosts="n9", **ask)["busy_pct"] == [None, None, 7]
    text = store.run("nodes", "--csv", part="filesystem", **AXIS).stdout
    assert rows(csv.DictReader(io.StringIO(text)), "part", "read_bytes")[::3] == [
        ["lustre:=home", "6"], ["lustre:scratch", "5"]]


def test_a_wrong_part_or_metric_names_the_valid_ones_and_too_many_cells_are_refused(file_store):
    node = Stream()
    file_store.load(*(card(node, T, minor) for minor in range(41)))
    assert "socket, gpu, port, filesystem" in file_store.refusal("nodes", part="fan")
    assert "rx_bytes, tx_bytes" in file_store.refusal("nodes", part="port", metric="gflops")
    assert "mem_total_bytes, mem_used_bytes" in file_store.refusal("nodes", part="socket",
                                                                   metric="")
    message = file_store.refusal("nodes", part="gpu", start=T, end=T + 300_000, bucket=60)
    assert "41 parts" in message and "--bucket 120" in message


def test_with_no_option_each_node_has_a_row_of_its_newest_use(file_store):
    a, b = Stream("a"), Stream("b")
    file_store.load(a.node(T - 1200, cpu_busy_pct=1), b.node(T - 1200, cpu_busy_pct=2),
                    a.node(T, cpu_busy_pct=50, mem_used_bytes=GIB, mem_used_pct=25, gpu_busy_pct=9))
    head, first, second, _ = file_store.run("nodes", now=T).stdout.splitlines()
    assert head.split() == ["HOST", "FROM", "CPU%", "MEM-USED", "MEM%", "GPU%"]
    assert first.split()[3] == "50.0%" and first.split()[-2:] == ["25.0%", "9.0%"]
    assert second.split()[3:] == ["2.0%", "-", "-", "-"]


def job_with_parts(skew=0):
    """Ten minutes on socket 1 and card 1 of two nodes. Job 2 joins it on n2 at half time."""
    def vary(node, minute):
        return {"traffic_how": 2, "sockets_shared": 2} if node == 2 and minute > 5 else {}

    job = run_lines(nodes=2, minutes=10, vary=vary, gpus=1, sockets=2, sockets_shared=0)
    skewed = run_lines(nodes=2, minutes=10, vary=vary, gpus=1, sockets=2, sockets_shared=0,
                       start=T + skew)
    lines = job[:11] + skewed[11:]
    for node, shift in (Stream("n1"), 0), (Stream("n2"), skew):
        for minute in range(-2, 14):
            at, runs = T + shift + 60 * minute, 1 <= minute <= 10
            holder = 1 if 1 <= minute < 10 else 2
            lines += [
                node.line("socket", at, 60, socket=0, gflops=999),
                node.line("socket", at, 60, socket=1, gflops=minute if runs else 999, energy_j=10),
                card(node, at, 0, job=2, job_how=0, busy_pct=99),
                card(node, at, 1, job=holder, job_how=0, busy_pct=4 * minute if runs else 99,
                     mem_used_bytes=holder * GIB, model="A long name of a card " * 4),
                lustre(node, at, write_bytes=100, meta_ops=1)]
    return lines


@pytest.mark.parametrize("skew", [0, 3600])
def test_a_job_has_only_its_own_parts_and_times_whatever_the_node_s_clock(store, skew):
    store.load(*job_with_parts(skew))
    [attempt] = store.ask("job", 1, "--detail", "--series", bucket=60)["attempts"]
    detail, series = attempt["detail"], attempt["series"]["parts"]
    assert rows(detail["sockets"], "host_id", "socket", "gflops", "energy_j", "how") == [
        ["n1", 1, 5.5, 100, "measured"], ["n2", 1, 5.5, 100, "shared"]]
    assert rows(detail["gpus"], "host_id", "minor", "busy_pct", "peak_used_bytes",
                "coverage_pct") == [["n1", 1, 22, GIB, 100], ["n2", 1, 22, GIB, 100]]
    assert rows(detail["filesystems"], "part", "write_bytes", "meta_ops", "read_bytes",
                "coverage_pct") == [["lustre:scratch", 1500, 15, None, 75]]
    assert [node["how"]["fabric_bytes_per_s"] for node in detail["nodes"]] == ["measured", "shared"]
    assert series["sockets"]["gflops"] == 2 * list(range(1, 11))
    assert series["gpus"]["busy_pct"] == 2 * list(range(4, 44, 4))


@pytest.fixture(scope="module")
def filled(tmp_path_factory):
    store = Store(tmp_path_factory.mktemp("store") / "gridlog.db")
    store.load(*job_with_parts())
    return store


def test_the_tables_fit_and_mark_what_is_shared_and_csv_has_a_row_for_each_figure(filled):
    text = filled.run("job", 1, "--detail").stdout
    assert max(map(len, text.splitlines())) <= 100
    sockets = text[text.index("Sockets"):].splitlines()
    assert [row.split()[:3] for row in sockets[1:4]] == [
        ["HOST", "SOCKET", "GFLOP/S"], ["n1", "1", "5.50"], ["n2", "1", "*5.50"]]
    assert "shared with other jobs" in sockets[4] and "lustre:scratch" in text
    figures = csv.DictReader(io.StringIO(filled.run("job", 1, "--detail", "--csv",
                                                    hosts="n2").stdout))
    assert [row for row in rows(figures, "table", "host_id", "metric", "value", "how")
            if row[2] == "gflops"] == [["nodes", "n2", "gflops", "80", "measured"],
                                       ["sockets", "n2", "gflops", "5.5", "shared"]]


def test_a_last_line_is_joined_to_the_sample_that_followed_and_a_first_part_to_none(file_store):
    node = Stream()
    job = {"began": T + 30, "sockets": 1, "sockets_shared": 0}
    file_store.load(
        node.job(T + 60, 1, span=30, **job), node.job(T + 120, 1, **job),
        node.job(T + 140, 1, span=20, closed=1, **job), node.node(T + 140.1, span=20.1),
        *(node.line("socket", at, span, socket=0, energy_j=joules)
          for at, span, joules in [(T + 60, 60, 100), (T + 120, 60, 10), (T + 140.1, 20.1, 1)]))
    [socket] = file_store.ask("job", 1, "--detail")["attempts"][0]["detail"]["sockets"]
    assert pick(socket, "energy_j", "coverage_pct") == [11, 72.7]


def test_pruned_samples_are_said_to_be_gone(file_store):
    later = T + 40 * DAY
    file_store.load(*job_with_parts(), Stream().node(later))
    file_store.run("db", "prune", "--force", now=later)
    detail = file_store.ask("job", 1, "--detail")["attempts"][0]["detail"]
    assert detail["pruned_before"] and detail["sockets"] == [] and len(detail["nodes"]) == 2
    assert "no longer kept" in file_store.run("job", 1, "--detail").stdout
    assert "no longer kept" in file_store.refusal("nodes", part="gpu", start=T, end=T + DAY,
                                                  bucket="1h")


def test_a_part_s_overall_value_is_of_all_its_samples(store):
    node = Stream()
    store.load(card(node, T + 10, 0, span=10, busy_pct=100, energy_j=3),
               card(node, T + 70, 0, span=30, busy_pct=20, energy_j=4),
               card(node, T, 1, busy_pct=5))
    assert store.ask("nodes", part="gpu", metric="busy_pct,energy_j", **AXIS)["overall"] == {
        "busy_pct": {"rollup": "mean", "values": [40, 5]},
        "energy_j": {"rollup": "sum", "values": [7, None]}}
