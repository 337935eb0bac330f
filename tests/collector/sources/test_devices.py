"""Network interfaces and disks."""

import time

import pytest

from support.collector import holds

NET = "sys/class/net"


def test_traffic_is_summed_over_the_cards_without_loopback(machine, collector):
    machine.network(lo={"rx": 9999, "tx": 9999},
                    eth0={"rx": 4000, "tx": 500, "rx_packets": 4, "rx_errors": 1, "tx_drops": 2},
                    eth1={"rx": 2000, "tx": 100, "tx_packets": 7, "tx_errors": 4, "rx_drops": 6})
    node = collector.sample()
    holds(node, net_rx_bytes=6000, net_tx_bytes=600, net_rx_packets=4, net_tx_packets=7,
          net_errors=5, net_drops=8)
    seconds = int(node["span"]) / 1000
    assert int(node["net_rx_bytes_per_s"]) == pytest.approx(6000 / seconds, abs=0.51)
    assert int(node["net_tx_bytes_per_s"]) == pytest.approx(600 / seconds, abs=0.51)


def test_a_packet_through_a_vlan_a_bond_and_a_card_counts_once(machine, start):
    for path in ("up0/device/vendor", "up1/device/vendor", "trunk/lower_up0", "v7/lower_trunk",
                 "vpn/ifindex"):
        machine.write(f"{NET}/{path}", "9\n")
    machine.network(up0={}, up1={}, trunk={}, v7={}, vpn={})
    collector = start()
    collector.sample()
    machine.network(up0={"rx": 70}, up1={"rx": 30}, trunk={"rx": 100}, v7={"rx": 100},
                    vpn={"rx": 80})
    holds(collector.sample(), net_rx_bytes=100)


def test_a_restarted_card_gives_one_gap_in_all_of_its_figures(machine, collector):
    restarted = {"rx": -990, "tx": 5, "rx_packets": 1}
    machine.network(eth0=restarted, eth1={"rx": 50})
    holds(collector.sample(), net_rx_bytes=None, net_rx_bytes_per_s=None, net_tx_bytes=None,
          net_rx_packets=None, net_errors=None)
    machine.network(eth0={**restarted, "rx": -980}, eth1={"rx": 55})
    holds(collector.sample(), net_rx_bytes=15, net_tx_bytes=0)


@pytest.mark.parametrize("total", [2**63, 2**64 - 1, 10**23])
def test_a_counter_near_2_to_the_64_gives_gaps_and_no_spike(machine, collector, total):
    for rx, expected in ((total - 1000, None), (10, None), (30, 20)):
        machine.network(eth0={"rx": rx}, eth1={})
        holds(collector.sample(), net_rx_bytes=expected)


@pytest.mark.parametrize("others", [{}, {"eth1": {}}])
def test_a_driver_reload_across_a_sample_gives_gaps_and_no_zero(machine, start, others):
    machine.network(eth0={}, tun0={}, **others)
    collector = start()
    collector.sample()
    machine.network(tun0={}, **others)
    holds(collector.sample(), net_rx_bytes=None)
    machine.network(eth0={"rx": 5000}, tun0={}, **others)
    holds(collector.sample(), net_rx_bytes=None)
    machine.network(eth0={"rx": 5040}, tun0={}, **others)
    holds(collector.sample(), net_rx_bytes=40)


def test_containers_that_come_and_go_cost_no_figure(machine, collector):
    machine.network(veth1={"rx": 900}, eth1={"rx": 1}, eth0={"rx": 10})
    holds(collector.sample(), net_rx_bytes=11)
    machine.network(eth0={"rx": 30}, eth1={"rx": 2})
    holds(collector.sample(), net_rx_bytes=21)


def test_disks_are_summed_without_partitions_and_the_busiest_gives_the_share(machine, collector):
    sda = {"reads": 3, "sectors_read": 8, "writes": 1, "sectors_written": 2, "busy_ms": 10}
    machine.disks(sda=sda, sda1=sda, nvme0n1={"writes": 4, "sectors_written": 20, "busy_ms": 40})
    time.sleep(0.05)  # the interval must be longer than the busy time in it
    node = collector.sample()
    holds(node, disk_read_bytes=4096, disk_write_bytes=11264, disk_reads=3, disk_writes=5)
    span = int(node["span"])
    assert float(node["disk_busy_pct"]) == pytest.approx(4000 / span, abs=0.01)
    assert int(node["disk_write_bytes_per_s"]) == pytest.approx(11264000 / span, abs=0.51)


def test_what_is_built_on_other_disks_is_left_out(machine, start):
    places = {"sda": "pci0/block", "dm-0": "virtual/block", "md0": "virtual/block"}
    (machine.root / "sys/block").mkdir()
    for name, place in places.items():
        (machine.root / "sys/block" / name).symlink_to(f"../devices/{place}/{name}")
    machine.disks(**dict.fromkeys([*places, "sda1"], {}))
    collector = start()
    collector.sample()
    machine.disks(**dict.fromkeys([*places, "sda1"], {"sectors_read": 2}))
    holds(collector.sample(), disk_read_bytes=1024)


@pytest.mark.parametrize("name, place, counts", [
    ("nvme2c3n1", "virtual/nvme-fabrics/ctl/nvme3", True),
    ("nvme4n1", "virtual/nvme-fabrics/ctl/nvme4", True),
    ("nvme2n1", "virtual/nvme-subsystem/nvme-subsys2", False),
    ("rbd0", "rbd/0/block", True), ("rnbd0", "virtual/block", True),
    ("etherd/e1.0", "virtual/block", True), ("zd0", "virtual/block", False)])
def test_a_disk_that_is_attached_over_a_network_counts_once(machine, begin, name, place, counts):
    (machine.root / "sys/block").mkdir()
    for each, folder in ("sda", "pci0/block"), (name.replace("/", "!"), place):
        (machine.root / "sys/block" / each).symlink_to(f"../devices/{folder}/{each}")
    machine.disks(sda={}, **{name: {}})
    collector = begin()
    machine.disks(sda={}, **{name: {"sectors_read": 2}})
    holds(collector.sample(), disk_read_bytes=1024 * counts)


def test_busy_time_that_wraps_costs_only_the_busy_share(machine, collector):
    machine.disks(sda={"sectors_read": 2, "busy_ms": -995}, nvme0n1={})
    holds(collector.sample(), disk_read_bytes=1024, disk_busy_pct=None)


def test_a_node_without_disks_has_gaps_and_not_zeros(machine, start):
    machine.disks()
    holds(start().sample(), disk_read_bytes=None, disk_busy_pct=None, net_rx_bytes=0)
