"""Jobs on parts of NVIDIA's cards, and the cards' health, through the stand-in for NVML."""

import pytest

from support.cgroups import Tree
from support.collector import holds
from support.hardware import Cards, confine, let_pass, lines_of
from support.jobs import sample_jobs

pytestmark = pytest.mark.usefixtures("nvml")


@pytest.fixture
def tree(machine):
    return Tree(machine, 1)


def pid_of(machine, step):
    machine.write(f"proc/{step.process.pid}/cgroup", f"4:memory:/{step.top.path}\n")
    return step.process.pid


def split(machine, cards, index, instance, used):
    """Adds a MIG device to the first card, of minor 3. Its file's minor is ten times its id."""
    machine.write("proc/devices", "Character devices:\n195 nvidia\n507 nvidia-caps-imex-channels\n"
                                  "508 nvidia-caps\n")
    machine.write(f"proc/driver/nvidia/capabilities/gpu3/mig/gi{instance}/access",
                  f"DeviceFileMinor: {10 * instance}\nDeviceFileMode: 292\n")
    cards.set(3, mig=1, busy=None, gpm=0, **{f"gpm{instance}": 0})
    cards.set(**{f"{64 + index}.instance": instance, f"{64 + index}.used": used,
                 f"{64 + index}.total": 1000})


def test_a_job_on_a_mig_instance_has_that_instance_s_figures(machine, tree, begin):
    cards = Cards(machine, [3])
    split(machine, cards, 1, 5, 50)
    split(machine, cards, 2, 13, 130)
    confine(machine, tree.running_job(7), 3, caps=[50, 51])
    confine(machine, tree.running_job(8), 3, caps=[130, 131])
    cards.set(3, in0=5, pid0=1)
    collector = begin()
    cards.set(3, gpm=90, gpm5=70, gpm13=0, millijoules=2 * 10 ** 6)
    let_pass(0.11)
    lines = sample_jobs(collector)
    holds(lines[7], gpus=1, gpus_how=0, gpu_part=1, gpu_busy_pct=70.01, gpu_sm_pct=70.02,
          gpu_mem_bytes=50, gpu_mem_total_bytes=1000, gpu_energy_j=None, node_gpus=None)
    holds(lines[8], gpus=1, gpu_busy_pct=0.01, gpu_mem_bytes=130)
    holds(lines_of(collector, lines[7], "gpu", "uuid")["GPU-3"], mig=1, jobs=2, job=None)
    split(machine, cards, 0, 2, 20)
    cards.set(3, gpm5=None)
    holds(sample_jobs(collector)[7], gpus=1, gpu_busy_pct=None, gpu_mem_bytes=50)


def test_a_job_that_is_not_confined_has_the_instance_that_it_was_seen_on(machine, tree, begin):
    cards = Cards(machine, [3])
    split(machine, cards, 0, 5, 50)
    split(machine, cards, 1, 6, 60)
    cards.set(3, pid0=pid_of(machine, tree.running_job(7)), in0=6)
    holds(sample_jobs(begin())[7], gpus=1, gpus_how=1, gpu_part=1, gpu_mem_bytes=60)


def test_jobs_that_share_a_card_have_their_own_processes_figures(machine, tree, begin):
    cards = Cards(machine, [0])
    first, second, _ = (pid_of(machine, confine(machine, tree.running_job(job), 0))
                        for job in (7, 8, 9))
    cards.set(0, busy=95, used=999, pid0=first, bytes0=100, sm0=30, pid1=second, bytes1=200,
              pid2=1, bytes2=400, sm2=60)
    collector = begin()
    lines = sample_jobs(collector)
    for job, busy, size in (7, 30, 100), (8, 0, 200), (9, 0, 0):
        holds(lines[job], gpus=None, gpus_how=2, gpu_part=2, gpu_busy_pct=busy, gpu_mem_bytes=size,
              gpu_energy_j=None)
    # Under MPS all use is the server's.
    cards.set(0, client0=first, client1=second, pid1=None, sm0=None)
    lines = sample_jobs(collector)
    holds(lines[7], gpu_busy_pct=None, gpu_mem_bytes=100)
    holds(lines[8], gpu_busy_pct=None, gpu_mem_bytes=200)


def test_errors_throttling_and_traffic_reach_the_card_its_job_and_the_node(machine, tree, begin):
    cards = Cards(machine, [0, 1])
    for job in 7, 8:
        confine(machine, tree.running_job(job), job - 7)
    cards.set(0, ecc=0, reasons=0x1 | 0x8)
    cards.set(1, ecc=5, gpm=0, field138=10, field139=20)
    collector = begin()
    cards.set(1, ecc=7, gpm=10, field138=11, field139=22, reasons=0x4 | 0x40)
    cards.set(xid0=31, xid1=48, xid2=45)
    let_pass(0.11)
    lines = sample_jobs(collector)
    card = lines_of(collector, lines[8], "gpu", "minor")["1"]
    holds(card, xids=3, xid=48, ecc_errors=2, throttled_power_pct=100, throttled_heat_pct=100,
          throttled_brake_pct=0, nvlink_bytes=3 << 10)
    seconds = int(card["span"]) / 1000
    assert int(card["pcie_bytes"]) == pytest.approx(20.41 * 2 ** 20 * seconds, abs=2)
    holds(lines[8], gpu_xids=3, gpu_xid=48, gpu_ecc_errors=2, gpu_capped_pct=100,
          gpu_slowed_pct=100)
    holds(lines[7], gpu_xids=0, gpu_xid=None, gpu_ecc_errors=0, gpu_capped_pct=0, gpu_slowed_pct=0)
    holds(collector.records("node")[-1], gpu_faults=3, gpu_slowed_pct=100)
    cards.set(xid3=13)
    holds(sample_jobs(collector)[8], gpu_xids=1, gpu_xid=None)
    holds(collector.records("node")[-1], gpu_faults=0)
