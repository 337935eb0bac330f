"""The lines of jobs that still run at NOW, and of jobs that tell of their hosts."""

from support.lines import Stream, T
from support.runs import HEALTHY, add_totals

NOW = T + 10
IDLE = {"busy": 0, "read_bytes": 0, "write_bytes": 0}


def running(job, hosts=("n1",), minutes=20, vary=None, attempt=None, heard=T, **changes):
    """Its last sample is at T. vary(host, minutes before T) gives changes, or None to lose it."""
    sample, start = {**HEALTHY, **changes}, T - 60 * minutes
    lines = [Stream("ctl").attempt(heard, job, start, **{
        "state": "RUNNING", "started": start, "nodes": len(hosts), "node_list": ",".join(hosts),
        "cpus": len(hosts) * sample["cpus"], "gpus": len(hosts) * sample.get("gpus", 0),
        **(attempt or {})})]
    for host in hosts:
        stream, totals = Stream(host), {}
        for ago in reversed(range(minutes)):
            own = vary(host, ago) if vary else {}
            values = add_totals(totals, 60, {**sample, **(own or {})})
            if own is not None:
                lines.append(stream.job(T - 60 * ago, job, start, incarnation=start, **values))
    return lines


def for_last(minutes, **changes):
    return lambda host, ago: changes if ago < minutes else {}


def scratch(host, ops, written=0):
    stream = Stream(host)
    return [stream.line("filesystem", T - 60 * ago, 60, type="lustre", name="scratch", reads=0,
                        writes=0, meta_ops=60 * ops, read_bytes=0, write_bytes=60 * written)
            for ago in range(6)]


def finished(users, hosts=("n1", "n2", "n3", "n4"), first=1, state="COMPLETED", attempt=None,
             **on_hosts):
    """A job of 20 minutes for each user, one after another, with changes on the named hosts."""
    lines = []
    for job, user in enumerate(users, first):
        start = T - 5 * 24 * 3600 + 1200 * job
        lines.append(Stream("ctl").attempt(
            start + 1200, job, start, state, started=start, ended=start + 1200, user=user,
            nodes=len(hosts), cpus=8 * len(hosts), node_list=",".join(hosts), **attempt or {}))
        lines += [Stream(host).job(start + 1200, job, start, span=1200, closed=1, **add_totals(
            {}, 1200, {**HEALTHY, **on_hosts.get(host, {})})) for host in hosts]
    return lines
