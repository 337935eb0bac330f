import json
import os

import pytest

from support.collector import holds
from support.hardware import await_reads, children, probe, zone

J = 10 ** 6
PACKAGE_RANGE, DRAM_RANGE = 262143328850, 65712999613


def energies(collector, socket="0"):
    return collector.sockets(collector.sample())[socket]


@pytest.mark.parametrize("tree", ["broadwell-2s-pmu-rapl", "node-exporter",
                                  "procfs-hfi1-mlx4-mlx5"])
def test_captured_zones_give_their_known_readings_and_a_core_is_not_added(samples, captured, tree):
    known = json.loads((samples / "expected/machines.json").read_text())[tree]["rapl"]
    readings = probe(captured(tree))
    assert {name: value for name, value in readings.items() if name.startswith("energy.intel")} == {
        f"energy.{name}.{key}": str(value) for name, each in known.items() if each["name"] != "core"
        for key, value in (("domain", "package"), ("socket", each["name"].split("-")[1]),
                           ("energy_uj", each["energy_uj"]),
                           ("range_uj", each["max_energy_range_uj"]))}


def test_a_socket_has_its_dies_and_its_memory_and_the_node_their_power(machine, begin):
    def count(times):
        for number, name, joules in (("0", "package-0", 10), ("0:0", "core", 7), ("0:1", "dram", 2),
                                     ("1", "package-7-die-0", 20), ("a", "package-7-die-1", 30),
                                     ("b", "psys", 99), ("b:0", "dram", 99)):
            zone(machine, number, name, times * joules * J)

    count(1)
    collector = begin()
    count(2)
    node = collector.sample()
    holds(collector.sockets(node)["0"], energy_j=10, dram_energy_j=2)
    holds(collector.sockets(node)["7"], energy_j=50, dram_energy_j=None)
    assert float(node["power_w"]) == pytest.approx(62_000 / int(node["span"]), abs=0.06)


@pytest.mark.parametrize("package, dram", [(PACKAGE_RANGE - 5 * J, J), (J, DRAM_RANGE - 2 * J)],
                         ids=["package", "dram"])
def test_a_zone_that_wraps_gets_its_own_range_and_the_other_none(machine, begin, package, dram):
    zone(machine, "0", "package-0", package, PACKAGE_RANGE)
    zone(machine, "0:0", "dram", dram, DRAM_RANGE)
    collector = begin()
    zone(machine, "0", "package-0", (package + 100 * J) % PACKAGE_RANGE)
    zone(machine, "0:0", "dram", (dram + 8 * J) % DRAM_RANGE)
    holds(energies(collector), energy_j=100, dram_energy_j=8)


@pytest.mark.parametrize("isolate", ["", "energy"])
def test_every_wrap_of_a_long_epoch_is_seen(machine, begin, isolate):
    zone(machine, "0", "package-0", 0, 100 * J)
    collector = begin(isolate=isolate)
    for step in range(1, 6):
        zone(machine, "0", "package-0", step * 70 % 100 * J)
        await_reads([*children(collector.process.pid), collector.process.pid][0], 3)
    holds(energies(collector), energy_j=350)


def test_the_pause_between_readings_follows_the_shortest_range(machine):
    zone(machine, "0", "package-0", 0, PACKAGE_RANGE)
    zone(machine, "0:0", "dram", 0, DRAM_RANGE)
    assert probe(machine.root)["energy.read_every_us"] == "65712000"


@pytest.mark.parametrize("total", [3 * J, 2 ** 64 - 1, 250_000 * J, 100_000 * J],
                         ids=["restarts", "near 2^64", "leaps", "stands still"])
def test_a_count_that_is_not_believable_gives_a_gap(machine, begin, total):
    zone(machine, "0", "package-0", 100_000 * J)
    zone(machine, "1", "package-7", J)
    collector = begin()
    zone(machine, "0", "package-0", total)
    zone(machine, "1", "package-7", 5 * J)
    node = collector.sample()
    holds(node, power_w=None)
    assert [collector.sockets(node)[each]["energy_j"] for each in "07"] == [None, "4"]


def test_a_count_that_only_root_may_read_is_said_once(machine, begin):
    zone(machine, "0", "package-0", J)
    (machine.root / "sys/class/powercap/intel-rapl:0/energy_uj").chmod(0)
    powerless = ["setpriv", "--bounding-set=-dac_override,-dac_read_search"]
    collector = begin(prefix=powerless if os.geteuid() == 0 else [])
    holds(collector.sample(), power_w=None)
    [message] = collector.said("source energy")
    assert message.endswith("intel-rapl:0/energy_uj: Permission denied")


@pytest.mark.parametrize("vendor, joules", [("AuthenticAMD", 90), ("HygonGenuine", 90),
                                            ("GenuineIntel", 180)])
def test_dies_are_summed_only_where_each_has_a_counter(machine, begin, vendor, joules):
    def count(total):
        for die in "01":
            zone(machine, die, f"package-0-die-{die}", total)

    machine.write("proc/cpuinfo", f"processor\t: 0\nvendor_id\t: {vendor}\n")
    count(J)
    collector = begin()
    count(91 * J)
    holds(energies(collector), energy_j=joules)


def test_a_package_without_a_zone_makes_the_node_s_power_a_gap(machine, begin):
    zone(machine, "0", "package-0", J)
    collector = begin()
    zone(machine, "0", "package-0", 5 * J)
    holds(collector.sample(), power_w=None)
