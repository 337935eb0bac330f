"""GPUs, through a stand-in for NVML: no test here has a real card."""

import pytest

from support import wait_for
from support.collector import holds
from support.hardware import (Cards, await_reads, children, let_pass, lines_of, probe,
                              sample_until)

pytestmark = pytest.mark.usefixtures("nvml")


def gpus(collector, node):
    return lines_of(collector, node, "gpu", "uuid")


def test_each_card_has_a_line_and_the_node_their_mean_and_sum(machine, begin):
    cards = Cards(machine, [3, 0])
    collector = begin()
    cards.set(3, busy=90, used=5 << 30, millijoules=10 ** 6 + 250_000, celsius=71)
    cards.set(0, busy=15, millijoules=10 ** 6 + 50_000)
    node = collector.sample()
    line = gpus(collector, node)["GPU-3"]
    assert line["model"] == "Stand-in 80GB"
    holds(line, minor=3, mig=0, busy_pct=90, mem_used_bytes=5 << 30, mem_total_bytes=80 << 30,
          energy_j=250, temperature_c=71, sm_pct=None, jobs=None, job=None)
    holds(node, gpu_busy_pct=52.5)
    assert float(node["gpu_power_w"]) == pytest.approx(300_000 / int(node["span"]), abs=0.11)
    with open(f"/proc/{collector.process.pid}/maps") as maps:
        assert "libnvidia-ml" not in maps.read()


def test_gpm_gives_the_activity_over_each_interval(machine, begin):
    cards = Cards(machine, [0])
    cards.set(0, gpm=0, busy=1)
    collector = begin()
    for total, rise in ((40, 40), (65, 25)):
        cards.set(0, gpm=total)
        let_pass(0.11)
        line = gpus(collector, collector.sample())["GPU-0"]
        assert [line[f"{key}_pct"] for key in ("busy", "sm", "occupancy", "tensor", "dram", "fp64")
                ] == [f"{rise}.01", f"{rise}.02", f"{rise}.03", None, f"{rise}.1", f"{rise}.11"]


def test_without_gpm_use_is_polled_between_samples(machine, begin):
    cards = Cards(machine, [0])
    collector = begin()
    cards.set(0, busy=100)
    # The stand-in reads its file six times for this figure, and then again for the power.
    await_reads(children(collector.process.pid)[0], 7)
    cards.set(0, busy=20)
    holds(collector.sample(), gpu_busy_pct=60)


def test_an_old_driver_gives_what_it_has(machine, begin, nvml_builds, monkeypatch):
    monkeypatch.setenv("LD_LIBRARY_PATH", str(nvml_builds / "old"))
    Cards(machine, [0]).set(0, milliwatts=200_000, used=1000, celsius=None)
    collector = begin()
    line = gpus(collector, collector.sample())["GPU-0"]
    holds(line, power_w=200, mem_used_bytes=1512, temperature_c=None, mig=0)
    assert float(line["energy_j"]) == pytest.approx(0.2 * int(line["span"]))


@pytest.mark.parametrize("total", [5, 2 ** 62])
def test_an_energy_count_that_restarts_or_leaps_gives_a_gap(machine, begin, total):
    cards = Cards(machine, [0])
    collector = begin()
    cards.set(0, millijoules=total)
    holds(gpus(collector, collector.sample())["GPU-0"], energy_j=None, power_w=None, busy_pct=0)


def test_a_lost_card_is_a_gap_and_the_others_go_on(machine, begin):
    cards = Cards(machine, [0, 1])
    collector = begin()
    cards.set(1, lost=1)
    node = collector.sample()
    holds(node, gpu_busy_pct=None, gpu_power_w=None)
    holds(gpus(collector, node)["GPU-0"], busy_pct=0)
    holds(gpus(collector, node)["GPU-1"], busy_pct=None, mem_used_bytes=None, energy_j=None)
    cards.set(0, lost=1)
    collector.sample()
    assert collector.said("without source gpu: no GPU answers: GPU is lost")


def test_the_error_with_which_the_only_card_is_lost_is_reported(machine, begin):
    cards = Cards(machine, [0])
    collector = begin()
    cards.set(0, lost=1)
    cards.set(xid0=79)
    node = collector.sample()
    holds(node, gpu_faults=1, gpu_busy_pct=None)
    holds(gpus(collector, node)["GPU-0"], xid=79, mem_used_bytes=None)
    collector.sample()
    assert collector.said("no GPU answers")


def test_a_library_that_hangs_is_ended_and_loaded_anew(machine, start):
    cards = Cards(machine, [0])
    collector = start(epoch="1s")
    wait_for(lambda: collector.records("gpu"), "a card's line")
    [first] = children(collector.process.pid)
    cards.set(hangs=1)
    wait_for(lambda: collector.said("did not answer within 500 ms"), "the deadline")
    node = wait_for(lambda: [each for each in collector.records("node")[-1:]
                             if each["gpu_busy_pct"] is None], "a gap")[0]
    holds(node, load1=1.5)
    cards.set(hangs=None)
    sample_until(collector, "gpu_busy_pct")
    assert first not in children(collector.process.pid)


def test_a_library_that_starts_slowly_is_waited_for_without_holding_up_samples(machine, start):
    cards = Cards(machine, [0])
    cards.set(starting=1)
    collector = start(epoch="1s")
    holds(collector.sample(), gpu_busy_pct=None, load1=1.5)
    pids = children(collector.process.pid)
    assert collector.said("source gpu")[0].endswith("is still starting")
    cards.set(starting=None)
    sample_until(collector, "gpu_busy_pct")
    assert children(collector.process.pid) == pids


@pytest.mark.parametrize("figures, said", [
    ({"broken": 1}, "NVML does not start: stand-in fault"), ({"count": 0}, "NVML finds no GPU"),
    ({"count": 65}, "65 GPUs are past the limit of 64")])
def test_a_library_that_is_of_no_use_is_said_once(machine, begin, figures, said):
    Cards(machine, [0]).set(**figures)
    collector = begin()
    holds(collector.sample(), gpu_busy_pct=None)
    assert collector.said("source gpu") == [f"gridlogd: going on without source gpu: {said}"]


def test_a_driver_whose_library_does_not_load_is_said(machine, monkeypatch, tmp_path):
    Cards(machine, [0])
    (tmp_path / "libnvidia-ml.so.1").write_text("no library")
    monkeypatch.setenv("LD_LIBRARY_PATH", str(tmp_path))
    assert probe(machine.root)["source.gpu"].startswith("missing: cannot load NVML")
