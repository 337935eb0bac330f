"""A store's SQL views, on either engine."""

import contextlib
import sqlite3
import subprocess

from support.postgres import find_programs


def query(store, statement):
    """The rows, as lists of texts in which NULL is empty."""
    if "://" in str(store.path):
        text = subprocess.check_output([find_programs() / "psql", "-XqAt", "-F", "\t", "-d",
                                        store.path, "-c", statement], text=True)
        return [row.split("\t") for row in text.splitlines()]
    with contextlib.closing(sqlite3.connect(store.path)) as db:
        return [["" if cell is None else str(cell).removesuffix(".0") for cell in row]
                for row in db.execute(statement)]
