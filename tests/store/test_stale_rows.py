"""The view `gridlog_jobs` shows no figures of a row that is stale."""

from support.lines import T
from support.runs import run_lines


def test_each_kind_of_mark_hides_the_figures_of_its_rows_alone(store):
    store.load(*run_lines(1, minutes=5), *run_lines(2, minutes=5, start=T + 3600))
    [[cluster, first]] = store.sql("SELECT cluster, id FROM results WHERE job = 1")
    store.sql("UPDATE job_rows SET hosts = 6, hosts_from = started_ms, hosts_to = started_ms + 9,"
              " oldest_sample = started_ms")
    [[at]] = store.sql(f"SELECT started_ms FROM job_rows WHERE result = {first}")
    for columns, values, shown in [
            ("cluster, job", f"{cluster}, 1", "2"),
            ("cluster, job", f"{cluster} + 1, 1", "12"),
            ("cluster, result", f"{cluster}, {first}", "2"),
            ("hosts, first_at, last_at", f"2, {at} + 1, {at} + 2", "2"),
            ("hosts, first_at, last_at", f"8, {at} + 1, {at} + 2", "12"),
            ("last_at", f"{at} + 1", "2")]:
        store.sql("DELETE FROM job_marks")
        store.sql(f"INSERT INTO job_marks ({columns}) VALUES ({values}), ({values})")
        rows = store.sql("SELECT job, cpu_pct FROM gridlog_jobs ORDER BY job")
        assert len(rows) == 2 and "".join(job for job, pct in rows if pct) == shown, columns
