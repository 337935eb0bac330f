"""The power of a whole node or its modules, and what a job gets of it."""

import json

import pytest

from support import run
from support.cgroups import Tree
from support.collector import holds
from support.hardware import let_pass, probe, replace, zone
from support.jobs import sample_jobs

W = 10 ** 6


def sensor(machine, number, watts, label="", below="/device", battery=0):
    folder = f"sys/class/hwmon/hwmon{number}{below}"
    for name, value in [("name", "power_meter"), ("power1_oem_info", label),
                        ("power1_is_battery", battery)]:
        machine.write(f"{folder}/{name}", f"{value}\n")
    replace(machine.root / folder / "power1_average", f"{round(watts * W)}\n")


def test_cray_s_count_of_joules_comes_before_a_sensor(machine, begin):
    sensor(machine, 0, 5)
    machine.write("sys/cray/pm_counters/energy", "1000 J 1700000000000000 us\n")
    collector = begin()
    machine.write("sys/cray/pm_counters/energy", "1020 J 1700000000100000 us\n")
    node = collector.sample()
    holds(node, meter_scope=2, power_w=None)
    assert float(node["meter_power_w"]) == pytest.approx(20_000 / int(node["span"]), abs=0.06)
    holds(collector.sample(), meter_power_w=None, meter_scope=None)


@pytest.mark.parametrize("below", ["", "/device"])
def test_an_acpi_meter_gives_the_mean_of_its_readings(machine, begin, below):
    sensor(machine, 3, 200, "Intel(R) Node Manager", below)
    sensor(machine, 4, 9, battery=1)
    collector = begin()
    sensor(machine, 3, 400, below=below)
    holds(collector.sample(), meter_power_w=300, meter_scope=2)


@pytest.mark.parametrize("parts, watts, scope", [
    ({"Module": 400, "Grace": 100, "CPU": 70, "SysIO": 1}, 800, 1),
    ({"Grace": 100, "CPU": 70, "SysIO": 1}, 200, 0)])
def test_the_parts_of_a_grace_are_not_added_to_it(machine, begin, parts, watts, scope):
    for socket in range(2):
        for number, (part, each) in enumerate(parts.items()):
            sensor(machine, 10 * socket + number, each, f"{part} Power Socket {socket}")
    holds(begin().sample(), meter_power_w=watts, meter_scope=scope)


def test_two_meters_of_one_node_are_not_used(machine):
    sensor(machine, 0, 200)
    sensor(machine, 1, 200)
    assert probe(machine.root)["source.meter"].startswith("missing")


@pytest.mark.parametrize("meter, scope, words", [
    (5000, "nodes", "for whole nodes"), (0, "packages", "for the CPUs"),
    (0.2, "packages", "for the CPUs"), (4294967.295, "packages", "for the CPUs")],
    ids=["works", "reads nothing", "reads too little", "does not know"])
def test_a_job_s_energy_is_the_meter_s_if_that_is_believable(machine, begin, tmp_path, meter,
                                                             scope, words):
    def count(joules):
        zone(machine, "0", "package-0", joules * W)
        zone(machine, "1", "package-7", joules * W)

    sensor(machine, 0, meter)
    count(1)
    Tree(machine, 1).running_job(7, cpus="0")
    collector = begin()
    count(4)
    let_pass(0.05)
    line = sample_jobs(collector)[7]
    joules = 5 * int(line["span"]) if scope == "nodes" else 6
    assert float(line["energy_j"]) == pytest.approx(joules, rel=0.02)
    collector.stop()
    run("gridlog", "load", collector.output, "--db", tmp_path / "db")
    report = ["gridlog", "job", "7", "--db", tmp_path / "db"]
    [attempt] = json.loads(run(*report, "--json").stdout)["attempts"]
    assert attempt["figures"]["power_w"]["scope"] == scope
    assert words in run(*report).stdout
