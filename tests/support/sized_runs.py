"""The lines of batch jobs whose request and steps are known, as from the poller and the plugin."""

from support.lines import Stream, T
from support.runs import GIB, run_lines

MEMORY_UNITS = {"mem": "node", "mem_per_cpu": "cpu", "mem_per_gpu": "gpu"}


def step_lines(job, hosts, steps, start, seconds, side_by_side):
    """The batch step, and for each (tasks, nodes, CPUs a task) one of srun's that does the work."""
    each = seconds if side_by_side or not steps else seconds // len(steps)

    def line(host, step, began=start, length=seconds, **values):
        return Stream(host).line("step", began + length, length, job=job, step=step, began=began,
                                 incarnation=start, exact=1, cpu_system_us=0, **values)

    return [line(hosts[0], "batch", tasks=1, nodes=1, cpus=1, cpu_user_us=0)] + [
        line(host, str(number), start + (0 if side_by_side else number * each), each,
             tasks=(own := (tasks + nodes - 1 - index) // nodes), nodes=nodes, cpus=own * cpus,
             cpus_per_task=cpus, cpu_user_us=own * each * 10**6)
        for number, (tasks, nodes, cpus) in enumerate(steps)
        for index, host in enumerate(hosts[:nodes])]


def sized_run(job=1, nodes=1, tasks=1, cpus_per_task=8, steps=(), attempt=None, start=T, minutes=48,
              side_by_side=False, **changes):
    """It has 4 GiB for each CPU by default, and needs 1 GiB on a node. Keywords that begin with
    req_ or name a memory option are of its request, and `steps` None is without the plugin."""
    cpus = changes.pop("cpus", tasks * cpus_per_task // nodes)
    option = next((key for key in MEMORY_UNITS if key in changes), None)
    each = changes.pop(option) if option else 4 * GIB
    limit = each * {"mem": 1, "mem_per_gpu": changes.get("gpus")}.get(option, cpus)
    request = {
        "name": "job.sh", "partition": "main", "batch": 1, "exclusive": "no", "req_nodes": nodes,
        "req_cpus": tasks * cpus_per_task, "req_gpus": nodes * changes.get("gpus", 0),
        "req_tasks": tasks, "req_cpus_per_task": cpus_per_task, "req_mem_each_bytes": each,
        "req_mem_per": MEMORY_UNITS.get(option, "cpu"), "req_mem_default": int(option is None),
        **{key: changes.pop(key) for key in list(changes) if key.startswith("req_")}}
    hosts = [f"n{node + 1}" for node in range(nodes)]
    sample = {"cpus": cpus, "cores": cpus, "mem_limit_bytes": limit, "mem_used_bytes": GIB,
              "busy": cpus, "threads_running": cpus, "cores_running": cpus, **changes}
    lines = run_lines(job, nodes, minutes, start, attempt={**request, **(attempt or {})}, **sample)
    if steps is None:
        return [line.replace(" closed=1 ", " closed=2 ") for line in lines]
    return lines + step_lines(job, hosts, steps, start, 60 * minutes, side_by_side)


def listings(count, cpus=32, mem_bytes=128 * GIB, **values):
    return [Stream("ctl").listing(T, f"n{node + 1}", cpus=cpus, mem_bytes=mem_bytes,
                                  partitions="main", **values) for node in range(count)]
