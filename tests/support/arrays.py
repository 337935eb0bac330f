"""The lines of a large job array whose tasks were all measured."""

from support.lines import Stream, T
from support.runs import HEALTHY, add_totals


def array_lines(tasks, leader=1000, user="u1", minutes=1):
    """Task i has the raw id leader + 1 + i, runs from T, and keeps 1 + i % 8 of 8 cores busy."""
    slurm, nodes, end = Stream("ctl"), [Stream(f"n{i}") for i in range(500)], T + 60 * minutes
    for task in range(tasks):
        job, node, totals = leader + 1 + task, nodes[task % len(nodes)], {}
        yield slurm.attempt(end, job, T, "COMPLETED", started=T, ended=end, array_job=leader,
                            array_task=task, user=user, cpus=8, nodes=1, node_list=node.host,
                            mem_bytes=HEALTHY["mem_limit_bytes"], time_limit_s=3600, name="sweep")
        for part in 1, 2:
            span = 30 * minutes
            yield node.job(T + span * part, job, T, span=span, incarnation=T, closed=part - 1,
                           **add_totals(totals, span, {**HEALTHY, "busy": 1 + task % 8}))
