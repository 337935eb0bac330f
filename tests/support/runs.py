"""The lines of whole jobs, which are healthy in every way that a test does not name."""

from support.lines import Stream, T

MIB = 2**20
GIB = 2**30

# One node's sample. `busy` is in CPUs; sums are for each second.
HEALTHY = {
    "busy": 7.8, "cpus": 8, "cores": 8, "node_cores": 32, "node_jobs": 1, "command": "solver",
    "processes": 1, "threads_running": 8, "cores_running": 8, "swap_bytes": 0,
    "mem_used_bytes": 24 * GIB, "mem_limit_bytes": 32 * GIB,
    "read_bytes": 1000, "write_bytes": 1000,
    "gflops": 80, "vector_pct": 80, "ipc": 1.5, "clock_ghz": 2.5, "socket_balance_pct": 98,
    "counters_how": 0, "mem_gb_per_s": 40, "mem_gb_how": 0,
    "peak_gflops": 320, "peak_gb_per_s": 100,
    "traffic_how": 0, "fabric_bytes": 50 * MIB, "fabric_errors": 0, "eth_bytes": 1000,
    "fs_read_bytes": 0, "fs_write_bytes": 0, "fs_ops": 1, "energy_j": 200, "energy_how": 0,
}
SUMS = {"read_bytes", "write_bytes", "fabric_bytes", "fabric_errors", "eth_bytes", "fs_read_bytes",
        "fs_write_bytes", "fs_ops", "energy_j", "refault_bytes"}
NO_COUNTERS = dict.fromkeys(["gflops", "vector_pct", "ipc", "clock_ghz", "socket_balance_pct",
                             "counters_how", "mem_gb_per_s", "mem_gb_how"])


def working(cores):
    return {"busy": cores, "threads_running": round(cores), "cores_running": round(cores)}


def add_totals(totals, span, sample):
    """The sample as a line's values. `totals` carries the running totals from line to line."""
    values = {key: round(value * span) if key in SUMS and value is not None else value
              for key, value in sample.items()}
    values.update(cpu_user_us=round(values.pop("busy") * span * 1e6), cpu_system_us=0)
    for total, amount in [("total_user_us", "cpu_user_us"), ("total_system_us", "cpu_system_us"),
                          ("total_read_bytes", "read_bytes"), ("total_write_bytes", "write_bytes")]:
        if values.get(amount) is not None:
            totals[total] = totals.get(total, 0) + values[amount]
    totals["peak_used_bytes"] = max(totals.get("peak_used_bytes", 0), values["mem_used_bytes"] or 0)
    totals["peak_bound_bytes"] = max(
        totals["peak_used_bytes"] + (values["swap_bytes"] or 0),
        (values.get("peak_charged_bytes") or 0) - (values.get("mem_cache_bytes") or 0))
    return {**totals, **values}


def run_lines(job=1, nodes=1, minutes=48, start=T, vary=None, attempt=None, **changes):
    """vary(node, minute), both counted from 1, gives further changes, or None to lose a line."""
    sample, end = {**HEALTHY, **changes}, start + 60 * minutes
    lines = [Stream("ctl").attempt(end, job, start, **{
        "state": "COMPLETED", "started": start, "ended": end, "nodes": nodes,
        "cpus": nodes * (sample["cpus"] or 8), "gpus": nodes * sample.get("gpus", 0),
        "mem_bytes": nodes * sample["mem_limit_bytes"], "time_limit_s": 90 * minutes,
        "node_list": f"n[1-{nodes}]", **(attempt or {})})]
    for node in range(1, nodes + 1):
        stream, totals = Stream(f"n{node}"), {}
        for minute in range(1, minutes + 1):
            own = vary(node, minute) if vary else {}
            values = add_totals(totals, 60, {**sample, **(own or {})})
            if own is not None:
                lines.append(stream.job(start + 60 * minute, job, start, incarnation=start,
                                        closed=int(minute == minutes), **values))
    return lines


def on_node(number, **changes):
    return lambda node, minute: changes if node == number else {}


def after(last_usual, **changes):
    return lambda node, minute: changes if minute > last_usual else {}


def report(store, **description):
    """Loads such a job, and returns its attempt."""
    store.load(*run_lines(**description))
    return store.ask("job", description.get("job", 1))["attempts"][-1]


def findings(attempt):
    return {finding["name"]: finding for finding in attempt["findings"]}


def unchecked(attempt):
    return {check["name"]: check["reason"] for check in attempt["unchecked"]}
