"""Each of the simulator's workloads gets its findings, and its healthy jobs get none."""

from support import run
from support.lines import T, iso

WORKLOADS = {
    "stencil": ["bandwidth_bound"], "scalar-loops": ["unvectorised"], "serial": ["serial_code"],
    "half-the-cores": ["idle_cores"], "big-request": ["memory_excess"], "no-srun": ["idle_nodes"],
    "near-the-limit": ["memory_limit"], "uneven-mesh": ["node_imbalance"], "deadlock": ["stalled"],
    "many-threads": ["oversubscribed"], "throttled": ["low_clock"], "small-files": ["io_bound"],
    "swapper": ["memory_limit", "swapping"], "mpi-over-tcp": ["fabric_unused"],
    "bad-cable": ["fabric_errors"], "leaky": ["memory_growth"], "two-days-limit": ["time_limit"],
    "starved-gpu": ["gpu_underused", "gpu_too_large"], "cpu-build": ["gpu_unused"],
}


def test_no_job_gets_a_finding_that_its_workload_does_not_cause(file_store):
    file_store.load(*run("gridlog", "simulate", "--nodes=16", "--hours=12", "--epoch=5m",
                         "--end", iso(T)).stdout.splitlines())
    jobs = file_store.ask("jobs", now=T, limit=0, state="completed,timeout")["jobs"]
    for job in jobs:
        found = set(job["finding_names"])
        assert found - {"timed_out"} <= set(WORKLOADS.get(job["name"], [])), job
        assert ("timed_out" in found) == (job["state"] == "TIMEOUT" and "stalled" not in found), job
    assert len({name for job in jobs for name in job["finding_names"]}) >= 8
