"""AMD's Instinct GPUs, on trees that are laid out as the amdgpu driver's source has them."""

import struct

import pytest

from support.cgroups import Tree
from support.collector import holds
from support.counters import x86
from support.hardware import Cards, confine, lines_of, probe, zone
from support.jobs import sample_jobs

KFD = "sys/class/kfd/kfd"
JOULE = 2 ** 16

# The members of gpu_metrics_v1_N after its header. Alignment is left to the struct module.
LINKS = "4H 2I 5Q 2I xgmi:16Q"
TAIL = "Q 22H " + " ".join(f"0Q busy{part}:8I {{xcp}}" for part in range(8)) + " I"
LAYOUTS = {3: "10H energy:Q Q 14H I 4H 2I 4H Q 4H throttle:Q",
           4: "10H energy:Q Q 2I 4H 2I 5Q xgmi:16Q Q 22H",
           5: f"42H energy:Q Q 2I {LINKS} Q 22H",
           6: f"6H energy:Q Q cycles:6I I {LINKS} " + TAIL.format(xcp="36H 8Q"),
           7: f"6H Q energy:Q Q cycles:6I I {LINKS} 9H " + TAIL.format(xcp="36H 16Q"),
           8: f"6H Q energy:Q Q cycles:6I I {LINKS} 9H " + TAIL.format(xcp="44H 40Q")}


def metrics(revision, **members):
    """What is not given has all bits set."""
    form, values = "@I", [0]
    for member in LAYOUTS[revision].split():
        name, _, code = member.rpartition(":")
        given = members.get(name, [])
        given = given if isinstance(given, list) else [given]
        form += code
        unset = 256 ** struct.calcsize(code[-1]) - 1
        values += given + [unset] * (int(code[:-1] or 1) - len(given))
    table = struct.pack(form + "0Q", *values)
    return struct.pack("<HBB", len(table), 1, revision) + table[4:]


class Device:
    def __init__(self, machine, minor, model="0x74a1", pci_class="0x120000", partitions=1,
                 power="power1_input"):
        self.machine, self.folder = machine, f"sys/class/drm/renderD{minor}/device"
        machine.write("sys/module/amdgpu/initstate", "live\n")
        machine.write(f"{KFD}/topology/nodes/0/properties", "location_id 0\ndrm_render_minor 0\n")
        (machine.root / KFD / "proc").mkdir(exist_ok=True)
        self.set({"vendor": "0x1002", "device": model, "class": pci_class, "unique_id": "ab12",
                  "product_name": "Instinct", "gpu_busy_percent": 0, "mem_info_vram_used": 10,
                  "mem_info_vram_total": 64 << 30, "hwmon/hwmon3/temp2_input": 41000,
                  "ras/umc_err_count": "ue: 2\nce: 9", "current_compute_partition": "SPX",
                  **({f"hwmon/hwmon3/{power}": 90_000_000} if power else {})})
        for part in range(partitions):
            count = len(list((machine.root / KFD).glob("topology/nodes/*")))
            node = f"{KFD}/topology/nodes/{count}"
            machine.write(f"{node}/gpu_id", f"{1000 + minor + part}\n")
            machine.write(f"{node}/properties", f"simd_count 304\nlocation_id {minor << 8 | part}\n"
                                                f"domain 0\ndrm_render_minor {minor + part}\n")

    def set(self, files):
        for name, value in files.items():
            self.machine.write(f"{self.folder}/{name}", f"{value}\n")

    def measure(self, revision, **members):
        (self.machine.root / self.folder / "gpu_metrics").write_bytes(metrics(revision, **members))


def use(machine, step, minor, size):
    machine.write(f"proc/{step.process.pid}/cgroup", f"4:memory:/{step.top.path}\n")
    machine.write(f"{KFD}/proc/{step.process.pid}/vram_{1000 + minor}", f"{size}\n")
    return step


@pytest.mark.parametrize("revision", LAYOUTS)
def test_each_version_of_the_metrics_gives_what_it_has(machine, begin, revision):
    card = Device(machine, 128)
    card.measure(revision, energy=JOULE, xgmi=[1] * 14, cycles=[2 ** 32 - 50, 0, 0, 0, 0, 0])
    collector = begin()
    card.set({"gpu_busy_percent": 80, "ras/umc_err_count": "ue: 3\nce: 99"})
    card.measure(revision, energy=31 * JOULE, xgmi=[2] * 14, throttle=1 << 36,
                 cycles=[150, 2, 100, 0, 20, 10])
    node = collector.sample()
    power, heat, brake = {3: (0, 100, 0), 4: [None] * 3, 5: [None] * 3}.get(revision, (50, 10, 1))
    holds(lines_of(collector, node, "gpu", "uuid")["AMD-ab12-128"], minor=128, busy_pct=80,
          mem_used_bytes=10, mem_total_bytes=64 << 30, temperature_c=41, energy_j=30, ecc_errors=1,
          nvlink_bytes=14 << 10 if revision > 3 else None, throttled_power_pct=power,
          throttled_heat_pct=heat, throttled_brake_pct=brake, xids=None)
    holds(node, gpu_faults=1, gpu_slowed_pct=heat)


def test_an_unknown_version_leaves_the_power_to_the_sensor(machine, begin):
    card = Device(machine, 128)
    table = metrics(8, energy=JOULE)
    (machine.root / card.folder / "gpu_metrics").write_bytes(table[:3] + b"\x09" + table[4:])
    holds(begin().sample(), gpu_power_w=90)


def test_the_energy_of_an_mi250_counts_once_and_only_for_a_job_with_both_dies(machine, begin):
    tree = Tree(machine, 1)
    dies = [Device(machine, 128 + die, "0x740c", "0x038000",
                   power=None if die % 2 else "power1_average") for die in range(4)]
    for job, minors in (7, [128, 129]), (8, [130]), (9, [131]):
        confine(machine, tree.running_job(job), *minors, major=226)
    for die, each in enumerate(dies):
        each.measure(3, energy=0 if die % 2 else JOULE)
    collector = begin()
    for die in 0, 2:
        dies[die].measure(3, energy=21 * JOULE)
    dies[3].set({"gpu_busy_percent": 60})
    lines = sample_jobs(collector)
    holds(lines[7], gpus=2, gpus_how=0, gpu_energy_j=20)
    holds(lines[8], gpus=1, gpu_energy_j=None, gpu_busy_pct=0)
    holds(lines[9], gpus=1, gpu_energy_j=None, gpu_busy_pct=60)
    node = collector.records("node")[-1]
    assert float(node["gpu_power_w"]) == pytest.approx(40_000 / int(node["span"]), abs=0.11)


def test_each_partition_of_an_mi300_has_its_own_use_and_memory(machine, begin):
    tree, card = Tree(machine, 1), Device(machine, 128, partitions=2)
    Device(machine, 136)
    use(machine, tree.running_job(7), 129, 500)
    card.set({"gpu_busy_percent": 99})
    card.measure(8, busy0=[0] * 4, busy1=[100, 100, 40, 0])
    collector = begin()
    line = sample_jobs(collector)[7]
    holds(line, gpus=1, gpus_how=1, gpu_busy_pct=60, gpu_mem_bytes=500, gpu_energy_j=None,
          node_gpus=3)
    holds(lines_of(collector, line, "gpu", "minor")["128"], busy_pct=0, mem_used_bytes=0,
          power_w=90)
    holds(collector.records("node")[-1], gpu_power_w=180)
    card.set({"current_compute_partition": "CPX"})
    collector.sample()
    assert collector.said("partitioned anew")


def test_an_mi300a_has_no_vram_and_its_energy_includes_the_processor_s(machine, begin):
    def count(joules):
        card.measure(8, energy=10 * joules * JOULE)
        zone(machine, "0", "package-0", joules * 10 ** 6)
        zone(machine, "1", "package-7", joules * 10 ** 6)

    x86(machine, "AuthenticAMD", 25, 144, "AMD Instinct MI300A Accelerator")
    card = Device(machine, 128, "0x74a0")
    card.set({"mem_info_vram_used": 0, "mem_info_vram_total": 0})
    use(machine, confine(machine, Tree(machine, 1).running_job(7), 128, major=226), 128, 500)
    count(1)
    collector = begin()
    count(4)
    holds(sample_jobs(collector)[7], gpu_mem_bytes=500, gpu_mem_total_bytes=None, gpu_energy_j=30,
          energy_j=None)


def test_jobs_that_share_a_card_have_their_memory_and_no_use(machine, begin):
    tree = Tree(machine, 1)
    Device(machine, 128).set({"gpu_busy_percent": 90})
    for job in 7, 8:
        use(machine, confine(machine, tree.running_job(job), 128, major=226), 128, job)
    for job, line in sample_jobs(begin()).items():
        holds(line, gpus=None, gpus_how=2, gpu_part=2, gpu_mem_bytes=job, gpu_busy_pct=None)


def test_a_display_chip_is_no_gpu_and_hides_none(machine, begin, nvml):
    Device(machine, 128, "0x1638", "0x030000")
    assert probe(machine.root)["source.gpu"].startswith("missing")
    Cards(machine, [0])
    assert "gpu.GPU-0.minor" in probe(machine.root)
    Device(machine, 129)
    collector = begin()
    assert list(lines_of(collector, collector.sample(), "gpu", "minor")) == ["129"]
