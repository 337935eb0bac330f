"""Memory, paging, NUMA and pressure."""

import resource
import shutil
import time

import pytest

from support.collector import NUMA, holds

KIB = 1024


def test_used_memory_is_what_is_not_available_and_shared_memory_is_no_cache(collector):
    holds(collector.sample(), mem_total_bytes=8000 * KIB, mem_used_bytes=2000 * KIB,
          mem_used_pct=25, mem_cache_bytes=3500 * KIB, mem_shared_bytes=600 * KIB,
          swap_total_bytes=2000 * KIB, swap_used_bytes=500 * KIB)


def test_an_old_kernel_gets_available_memory_from_free_cache_and_slab(machine, collector):
    machine.meminfo(MemTotal=8000, MemFree=1000, Buffers=100, Cached=4000, Shmem=600,
                    SReclaimable=300)
    holds(collector.sample(), mem_used_bytes=3200 * KIB, mem_used_pct=40, swap_used_bytes=None)


def test_paging_is_the_amount_of_the_interval(machine, collector):
    machine.vmstat(pgpgin=77, pswpin=3, pswpout=5, pgfault=900, pgmajfault=8, oom_kill=1)
    page = resource.getpagesize()
    holds(collector.sample(), swap_in_bytes=3 * page, swap_out_bytes=5 * page, page_faults=900,
          major_faults=8, oom_kills=1)
    holds(collector.sample(), swap_in_bytes=0, page_faults=0, oom_kills=0)


def test_one_counter_near_2_to_the_64_costs_only_its_own_figure(machine, collector):
    machine.vmstat(pgfault=2**64 - 2000, pgmajfault=8)
    holds(collector.sample(), page_faults=None, major_faults=8)
    machine.vmstat(pgfault=5, pgmajfault=10)
    holds(collector.sample(), page_faults=None, major_faults=2)
    machine.vmstat(pgfault=9, pgmajfault=10)
    holds(collector.sample(), page_faults=4, major_faults=0)


@pytest.mark.parametrize("total", [2**63, 2**64 + 5000, 10 * 2**63 + 5000])
def test_a_counter_is_read_up_to_63_bits_and_never_wraps(machine, collector, total):
    machine.write("proc/vmstat", f"pgfault {2**63 - 1}\npgmajfault {total}\n")
    node = collector.sample()
    assert (node["page_faults"], node["major_faults"]) == (str(2**63 - 1 - 1000), None)


def test_numa_memory_goes_to_its_socket_and_shows_imbalance(machine, collector):
    machine.numa(0, free=200, numa_hit=600, numa_miss=0)
    machine.numa(1, free=3000, numa_hit=100, numa_miss=100)
    node = collector.sample()
    holds(node, numa_used_max_pct=80, numa_used_min_pct=10, numa_miss_pct=12.5)
    sockets = collector.sockets(node)
    holds(sockets["0"], mem_total_bytes=4000 * KIB, mem_used_bytes=3200 * KIB)
    holds(sockets["7"], mem_total_bytes=4000 * KIB, mem_used_bytes=400 * KIB)


def test_a_late_numa_node_without_cpus_belongs_to_no_socket(machine, collector):
    machine.numa(33, free=3400)
    machine.write(f"{NUMA}/node33/cpulist", "\n")
    machine.write(f"{NUMA}/online", "0-1,33\n")
    node = collector.sample()
    holds(node, numa_nodes=3, numa_used_min_pct=0, numa_used_max_pct=60)
    for socket in collector.sockets(node).values():
        holds(socket, mem_total_bytes=4000 * KIB)


def test_pressure_is_stalled_time_over_the_span(machine, collector):
    stalled_us = {"cpu_some": 50000, "memory_some": 40000, "memory_full": 30000, "io_some": 20000,
                  "io_full": 10000}
    machine.pressure(**stalled_us)
    time.sleep(0.06)  # the interval must be longer than the stalls in it
    node = collector.sample()
    for key, us in zip(("cpu", "mem", "mem_full", "io", "io_full"), stalled_us.values()):
        assert float(node[f"psi_{key}_pct"]) == pytest.approx(us / 10 / int(node["span"]), abs=0.01)


def test_more_stalled_time_than_has_passed_is_a_gap(machine, collector):
    machine.pressure(cpu_some=10**12)
    holds(collector.sample(), psi_cpu_pct=None, psi_io_pct=0)


def arc(machine, size, least):
    machine.write("proc/spl/kstat/zfs/arcstats", "9 1 0x01 4 9 1 2\nname  type data\n" + "".join(
        f"{name:32}4    {kib * KIB}\n"
        for name, kib in [("c", 7), ("c_min", least), ("l2_size", 3), ("size", size)]))


def test_what_the_cache_of_zfs_gives_back_is_not_used(machine, begin):
    arc(machine, 1500, 300)
    collector = begin()
    node = collector.sample()
    holds(node, mem_used_bytes=800 * KIB, mem_used_pct=10, mem_cache_bytes=4700 * KIB,
          numa_used_min_pct=None, numa_used_max_pct=None)
    holds(collector.sockets(node)["0"], mem_used_bytes=None, mem_total_bytes=4000 * KIB)
    arc(machine, 200, 300)
    holds(collector.sample(), mem_used_bytes=2000 * KIB, numa_used_max_pct=60)


def test_the_cache_of_zfs_is_on_the_only_numa_node(machine, begin):
    shutil.rmtree(machine.root / NUMA / "node1")
    arc(machine, 1500, 300)
    holds(begin().sample(), numa_used_max_pct=30)


def test_zfs_that_is_loaded_later_is_noticed(machine, collector):
    arc(machine, 1000, 0)
    machine.meminfo(MemTotal=8000, MemAvailable=5000)
    holds(collector.sample(), mem_used_bytes=2000 * KIB)


def test_the_pool_of_huge_pages_has_every_size(machine, collector):
    def pool(kib):
        machine.write("proc/meminfo", "MemTotal: 90000 kB\nHugePages_Total: 10\nHugePages_Free: 4\n"
                      f"HugePages_Rsvd: 0\nHugepagesize: 2048 kB\nHugetlb: {kib} kB\n")

    pool(20480)
    holds(collector.sample(), mem_huge_total_bytes=20480 * KIB, mem_huge_used_bytes=12288 * KIB)
    pool(20480 + 3 * 64)
    for size, free in (2048, 4), (64, 1):
        machine.write(f"sys/kernel/mm/hugepages/hugepages-{size}kB/free_hugepages", f"{free}\n")
    holds(collector.sample(), mem_huge_total_bytes=20672 * KIB, mem_huge_used_bytes=12416 * KIB)
