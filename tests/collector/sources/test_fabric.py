import json
import shutil

import pytest

from support import wait_for
from support.collector import holds
from support.hardware import Tool, children, lines_of, port, probe, sample_until


def ports(collector, node):
    return lines_of(collector, node, "port", "port")


@pytest.mark.parametrize("tree", ["node-exporter", "procfs-hfi1-mlx4-mlx5", "xeon-2s-mlx4-fdr"])
def test_a_captured_adapter_gives_its_known_bytes(samples, captured, tree):
    known = json.loads((samples / "expected/machines.json").read_text())[tree]["infiniband"]
    if tree == "node-exporter":
        # This port has 64-bit counters too, which node_exporter calls legacy.
        known["mlx4_0:2"] = {"xmit_bytes": 14933760, "rcv_bytes": 18527668}
    readings = probe(captured(tree))
    assert sum(name.endswith(".active") for name in readings) == len(known)
    for name, figures in known.items():
        assert [readings[f"fabric.{name}.{way}_bytes"] for way in ("tx", "rx")] == [
            str(figures[key]).replace("N/A (no PMA)", "-") for key in ("xmit_bytes", "rcv_bytes")]


@pytest.mark.parametrize("name, rate, link, unit", [
    ("mlx5_0:1", "100 Gb/sec (4X EDR)", 12.5e9, 4), ("mlx4_0:2", "2.5 Gb/sec (1X SDR)", 312.5e6, 4),
    ("hfi1_0:1", "100 Gb/sec (4X EDR)", 12.5e9, 8)])
def test_data_is_counted_in_words_at_any_width_and_in_flits_on_omni_path(
        machine, begin, name, rate, link, unit):
    port(machine, name, rate=rate)
    collector = begin()
    port(machine, name, rate=rate, port_xmit_data=1000, port_rcv_data=7, port_xmit_packets=3,
         port_rcv_packets=2, symbol_error=4, link_downed=1, port_xmit_discards=9)
    node = collector.sample()
    holds(ports(collector, node)[name], tx_bytes=1000 * unit, rx_bytes=7 * unit, tx_packets=3,
          rx_packets=2, errors=5, discards=9, active=1, link_bytes_per_s=link)
    holds(node, fabric_tx_bytes=1000 * unit, fabric_rx_bytes=7 * unit, fabric_errors=5)


def test_a_renamed_omni_path_adapter_is_known_by_its_driver(machine):
    port(machine, "opap1s0:1", port_xmit_data=10)
    machine.write("sys/class/infiniband/opap1s0/device/driver/module/drivers/pci:hfi1/bind", "")
    assert probe(machine.root)["fabric.opap1s0:1.tx_bytes"] == "80"


def test_a_counter_that_has_stopped_gives_no_rate_and_is_said(machine, begin):
    port(machine, "mlx4_0:1", port_xmit_data=2 ** 32 - 9)
    collector = begin()
    for received in (1, 2):
        port(machine, "mlx4_0:1", port_xmit_data=2 ** 32 - 1, port_rcv_data=received,
             symbol_error=65535)
        holds(collector.sample(), fabric_tx_bytes=None, fabric_rx_bytes=4, fabric_errors=None)
    assert len(collector.said("port_xmit_data of port mlx4_0:1 has stopped")) == 1


def test_a_wide_counter_stands_in_for_one_that_has_stopped(machine, begin):
    port(machine, "mlx4_0:1", port_xmit_data=2 ** 32 - 1, port_xmit_data_64=2 ** 40)
    collector = begin()
    port(machine, "mlx4_0:1", port_xmit_data=2 ** 32 - 1, port_xmit_data_64=2 ** 40 + 5)
    holds(collector.sample(), fabric_tx_bytes=20)


@pytest.mark.parametrize("total", [2 ** 64 - 2, 2 ** 62, 2 ** 50, 3, "N/A (no PMA)"])
def test_a_counter_that_leaps_or_restarts_gives_a_gap_and_no_spike(machine, begin, total):
    port(machine, "mlx5_0:1", port_rcv_data=5000)
    port(machine, "mlx5_1:1")
    collector = begin()
    port(machine, "mlx5_0:1", port_rcv_data=total)
    port(machine, "mlx5_1:1", port_rcv_data=2)
    node = collector.sample()
    holds(node, fabric_rx_bytes=None)
    assert [ports(collector, node)[f"mlx5_{n}:1"]["rx_bytes"] for n in (0, 1)] == [None, "8"]


def test_a_port_that_is_down_has_one_line_that_says_so(machine, begin):
    port(machine, "mlx5_0:1")
    port(machine, "mlx5_0:2", state="1: DOWN")
    collector = begin()
    port(machine, "mlx5_0:1", state="1: DOWN", link_downed=1)
    node = collector.sample()
    [line] = ports(collector, node).values()
    holds(line, active=0, errors=1)
    node = collector.sample()
    holds(node, fabric_errors=0, fabric_tx_bytes=0)
    assert ports(collector, node) == {}
    port(machine, "mlx5_0:1", link_downed=1, port_xmit_data=3)
    holds(collector.sample(), fabric_errors=0, fabric_tx_bytes=12)


def test_counters_that_cannot_be_read_are_said_once_with_the_cause(machine, start):
    port(machine, "mlx5_0:1", counted=False)
    (machine.root / "sys/class/infiniband/mlx5_0/ports/1/counters/port_xmit_data").mkdir(
        parents=True)
    collector = start()
    for _ in range(3):
        holds(collector.sample(), fabric_tx_bytes=None)
    [message] = collector.said("fabric")
    assert message.endswith("mlx5_0/ports/1/counters/port_xmit_data: Is a directory")


def test_a_node_without_such_hardware_has_no_process_and_says_nothing(machine, begin):
    collector = begin()
    assert children(collector.process.pid) == []
    port(machine, "mlx5_0:1")
    collector.reload()
    collector.sample()
    holds(collector.sample(), fabric_tx_bytes=0)
    assert len(children(collector.process.pid)) == 1
    shutil.rmtree(machine.root / "sys/class/infiniband")
    holds(collector.sample(), fabric_tx_bytes=None)
    wait_for(lambda: collector.sample() and not children(collector.process.pid), "its end")
    for source in ("fabric", "lustre", "nfs", "gpfs", "energy", "meter", "gpu"):
        assert collector.said(f"source {source}") == []
        assert probe(machine.root)[f"source.{source}"].startswith("missing: there is no ")


def test_ip_over_a_fabric_is_not_ethernet(machine, begin):
    machine.network(eth0={}, ib0={})
    collector = begin()
    machine.network(eth0={"rx": 5, "tx": 6}, ib0={"rx": 100, "tx": 200})
    holds(collector.sample(), eth_bytes=11, net_rx_bytes=105)


@pytest.mark.parametrize("adapter, folder, received, sent", [
    ("bnxt_re0", "ports/1/hw_counters", ["rx_bytes"], ["tx_bytes"]),
    ("rdmap0s6", "ports/1/hw_counters", ["rx_bytes"], ["tx_bytes"]),
    ("efa_0", "hw_counters", ["rx_bytes"], ["tx_bytes"]),
    ("irdma0", "ports/1/hw_counters", ["ip4InOctets", "ip6InOctets"],
     ["ip4OutOctets", "ip6OutOctets"]),
    ("ionic_0", "ports/1/hw_counters", ["rx_rdma_ucast_bytes", "rx_rdma_mcast_bytes"],
     ["tx_rdma_ucast_bytes", "tx_rdma_mcast_bytes"]),
    ("erdma_0", "ports/1/hw_counters", ["hw_rx_bytes_cnt"], ["hw_tx_bytes_cnt"])])
def test_a_driver_s_own_counters_are_in_bytes(machine, begin, adapter, folder, received, sent):
    def count(times):
        for names, total in (received, 30), (sent, 500):
            for name in names:
                machine.write(f"sys/class/infiniband/{adapter}/{folder}/{name}",
                              f"{total * times}\n")

    port(machine, "mlx5_0:1")
    port(machine, f"{adapter}:1", counted=False)
    count(1)
    collector = begin()
    count(2)
    holds(collector.sample(), fabric_rx_bytes=30 * len(received), fabric_tx_bytes=500 * len(sent))


def test_roce_counts_once(machine, begin):
    def count(total):
        port(machine, "bnxt_re0:1", port_xmit_data=total // 4)
        machine.write("sys/class/infiniband/bnxt_re0/ports/1/hw_counters/tx_bytes", f"{total}\n")
        machine.network(eth0={"tx": total // 100})

    port(machine, "rxe0:1", counted=False)
    machine.write("sys/class/infiniband/rxe0/parent", "eth0\n")
    count(0)
    collector = begin()
    count(800)
    node = collector.sample()
    holds(node, fabric_tx_bytes=800, eth_bytes=8)
    assert list(ports(collector, node)) == ["bnxt_re0:1"]


def test_an_active_port_without_counters_makes_the_sums_gaps(machine, begin):
    port(machine, "mlx5_0:1")
    port(machine, "qedr0:1", counted=False)
    collector = begin()
    node = collector.sample()
    holds(node, fabric_tx_bytes=None, fabric_errors=None)
    holds(ports(collector, node)["mlx5_0:1"], tx_bytes=0)
    [message] = collector.said("fabric")
    assert message.endswith("qedr0/ports/1 has no counters of bytes")
    port(machine, "qedr0:1", state="1: DOWN", counted=False)
    collector.sample()
    holds(collector.sample(), fabric_tx_bytes=0)


@pytest.mark.parametrize("speed, link, active, rate", [(200000, 1, 1, 25e9), (0, 0, None, None)])
def test_slingshot_has_its_octets_and_its_interface_is_not_ethernet(machine, begin, speed, link,
                                                                    active, rate):
    def count(times):
        for name, total in (("sts_rx_ok_octets", 300), ("sts_tx_ok_octets", 5000),
                            ("pcs_uncorrected_cw", 1)):
            machine.write(f"sys/class/cxi/cxi0/device/telemetry/hni_{name}",
                          f"{total * times}@1700000000.000000001\n")
        machine.network(eth0={"rx": 5 * times}, hsn0={"rx": 100 * times})

    machine.write("sys/class/cxi/cxi0/device/properties/speed", f"{speed}\n")
    machine.write("sys/class/cxi/cxi0/device/properties/link", f"{link}\n")
    machine.write("sys/class/cxi/cxi1/device/physfn/vendor", "0x17db\n")
    machine.write("sys/class/net/hsn0/device/cxi/cxi0/uevent", "")
    count(1)
    collector = begin()
    count(2)
    node = collector.sample()
    holds(node, fabric_rx_bytes=300, fabric_tx_bytes=5000, fabric_errors=1, eth_bytes=5)
    holds(ports(collector, node)["cxi0:1"], active=active, link_bytes_per_s=rate, rx_packets=None)


@pytest.fixture
def opainfo(machine, short_dir, monkeypatch):
    port(machine, "hfi1_0:1", counted=False)
    return Tool(short_dir, monkeypatch, "opainfo")


def printing(sent, received):
    return f"""cat <<END
{'hfi1_1:1':34} PortGUID:0x001175010165b19d
   PhysicalState: Offline
{'hfi1_0:1':34} PortGID:0xfe80000000000000:001175010165b19c
   PortState:     Active
   Xmit Data: {sent:18} MB Pkts: {sent * 2:20}
   Recv Data: {received:18} MB Pkts: {received * 2:20}
   Link Quality: 5 (Excellent)
END"""


def test_the_example_in_the_manual_of_opainfo_gives_its_bytes(samples, machine, opainfo):
    opainfo.does(f"cat {samples}/opainfo/active-manpage-example.txt; echo")
    readings = probe(machine.root)
    assert readings["fabric.hfi1_0:1.tx_bytes"] == "22581581000000"
    assert readings["fabric.hfi1_0:1.rx_bytes"] == "18725619000000"
    assert readings["fabric.hfi1_0:1.rx_packets"] == "4024569756"


def test_opainfo_is_run_only_where_sysfs_has_no_counters(machine, begin, opainfo):
    opainfo.does(printing(10, 20))
    collector = begin()
    opainfo.does(printing(13, 21))
    node = collector.sample()
    holds(node, fabric_tx_bytes=3e6, fabric_rx_bytes=1e6, fabric_errors=None)
    holds(ports(collector, node)["hfi1_0:1"], tx_packets=6)
    runs = len(opainfo.starts())
    port(machine, "hfi1_0:1")
    collector.sample()
    holds(collector.sample(), fabric_errors=0)
    assert len(opainfo.starts()) == runs


@pytest.mark.parametrize("script, said", [
    ("echo no umad >&2; exit 3", "opainfo exited with 3 after printing: no umad"),
    ("echo hello", "opainfo printed no port, but: hello"),
    ("exec yes", "opainfo printed more than 4096 lines")])
def test_an_opainfo_that_fails_is_a_gap_with_its_cause(begin, opainfo, script, said):
    opainfo.does(script)
    collector = begin()
    holds(collector.sample(), fabric_tx_bytes=None, load1=1.5)
    [message] = collector.said("source fabric")
    assert message.endswith(said)
    opainfo.does(printing(1, 1))
    collector.reload()
    holds(sample_until(collector, "fabric_tx_bytes"), fabric_tx_bytes=0)


def test_traffic_through_an_adapter_in_switchdev_mode_counts_once(machine, begin):
    """An uplink with a virtual function, its representor, and an RDMA port for each."""
    def count(words, wire, function):
        for number in (1, 2):
            port(machine, f"mlx5_0:{number}", port_rcv_data=words)
        machine.network(up={"rx": wire}, rep={"rx": function}, vf={"rx": function})

    for name, port_name in (("up", "p0"), ("rep", "pf0vf0")):
        machine.write(f"sys/class/net/{name}/phys_port_name", f"{port_name}\n")
        machine.write(f"sys/class/net/{name}/device/infiniband/mlx5_0/node_type", "1: CA\n")
        for device in ("infiniband/mlx5_0/device", "net/vf/device/physfn"):
            machine.write(f"sys/class/{device}/net/{name}/type", "1\n")
    count(0, 0, 0)
    collector = begin()
    count(250, 1100, 100)
    holds(collector.sample(), fabric_rx_bytes=1000, net_rx_bytes=1100, eth_bytes=None)
