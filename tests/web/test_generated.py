"""The dashboard's metric lists, and the manual's, are those of the tables."""

from support import TOP, run

HINT = "run scripts/regenerate"


def test_the_dashboard_s_metric_lists_follow_the_tables():
    assert run("describe-fields", "dashboard").stdout == (
        TOP / "query/web/src/generated.ts").read_text(), HINT


def test_the_manual_s_job_metrics_follow_their_table():
    listed = run("describe-fields", "job-manual").stdout
    assert f'this part.\n{listed}.\\" END' in (TOP / "man/gridlog-job.1").read_text(), HINT
