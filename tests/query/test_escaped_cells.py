"""Cells with escaped characters keep a table's columns in line."""

import pytest

from support.lines import Stream, T


@pytest.mark.parametrize("locale", ["C.UTF-8", "C"])
def test_columns_stay_in_line_and_within_the_width(file_store, monkeypatch, locale):
    monkeypatch.setenv("LC_ALL", locale)
    slurm = Stream("ctl")
    names = ["plain", "\x1b[2J\x07", "\x01" * 60, "a\\x41\\xb", "grün", "\u202e\u0378", b"\xff\xfe"]
    file_store.load(*(slurm.attempt(T + 60, job, T, "COMPLETED", started=T, ended=T + 60, cpus=1,
                                    name=name) for job, name in enumerate(names, 1)))
    heading, *rows, total = file_store.run("jobs", now=T + 600).stdout.splitlines()
    assert [row.index("COMPLETED") for row in rows] == [heading.index("STATE")] * len(names)
    assert all(row.isprintable() and len(row) <= 100 for row in rows)
    assert locale != "C" or all(row.isascii() for row in rows)
