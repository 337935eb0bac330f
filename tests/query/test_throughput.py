"""The jobs that ended: in each bucket of `series`, and as a rate there and in `stats`."""

from support.lines import Stream, T, pick


def minutes(ended):
    """A poll in each minute that has a count, and that many jobs that end just before it."""
    poller, lines = Stream("ctl"), []
    for minute, count in enumerate(ended):
        at = T + 60 * minute + 30
        if count is not None:
            lines += [poller.poll(at), *(
                poller.attempt(at, 100 * minute + job + 1, T, "FAILED" if job == 0 else "COMPLETED",
                               started=T, ended=at) for job in range(count))]
    return lines


def series(store, first, count, now=T + 9999):
    return store.ask("series", start=T + 60 * first, end=T + 60 * (first + count), bucket=60,
                     now=now)


def test_the_first_bucket_counts_its_jobs_and_a_gap_is_no_zero(store):
    store.load(*minutes([4, 0, None, 2]))
    assert pick(series(store, 0, 5), "ended_success", "ended_client_error") == [
        [3, 0, None, 1, None], [1, 0, None, 1, None]]
    assert series(store, 3, 1)["ended_success"] == [1]


def test_a_task_that_will_time_out_has_not_ended(store):
    store.load(Stream().task(T, "a", state="running"))
    ask = {"start": T, "end": T + 600, "bucket": 600}
    assert not any(store.ask("series", now=T + 9, **ask)["ended_no_reply"])
    assert 1 in store.ask("series", now=T + 999, **ask)["ended_no_reply"]


def test_throughput_is_of_six_buckets_wherever_the_range_begins(store):
    store.load(*minutes([9, 1, 2, 3, 4, 5, 6, 2, None, 7, 1, 1]))
    whole = series(store, 0, 12, now=T + 11 * 60 + 40)
    assert whole["throughput_seconds"] == 360
    assert whole["throughput_per_hour"] == [None, 60, 90, 120, 150, 180, 210, 220, None, None, 60,
                                            None]
    assert series(store, 6, 2)["throughput_per_hour"] == [210, 220]


def test_stats_gives_the_last_hour_s_rate_and_the_time_that_the_queue_takes(store):
    store.load(*minutes([5] * 10 + [1] * 61), Stream("ctl").attempt(
        T, 99, T, "PENDING", eligible=T, inactive=0, count=30, array_job=99))
    assert [pick(store.ask("stats", now=T + 60 * minute + 40), "throughput_per_hour",
                 "drain_seconds") for minute in (5, 6, 70, 80)] == [
        [None, None], [300, 360], [60, 1800], [None, None]]


def test_brief_stats_only_count_the_hosts(store):
    store.load(Stream("a").tasks(T), Stream("b").tasks(T), Stream("ctl").listing(T, "b", drained=1))
    whole, brief = store.ask("stats", now=T), store.ask("stats", "--brief", now=T)
    assert brief["host_counts"] == {
        state: len(names) for state, names in whole.pop("host_states").items()}
    assert pick(brief["host_counts"], "idle", "drained") == [1, 1]
    assert whole.pop("node_summaries") and brief == whole
