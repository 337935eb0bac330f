"""A new store on each database, with its size and its server's CPU time."""

import contextlib
import json
import sqlite3
import subprocess
import tempfile
from pathlib import Path

from support.lines import Store
from support.pipeline import cpu_seconds
from support.postgres import Postgres, citus_cluster

SERVER_SETTINGS = {"shared_buffers": "1GB", "max_wal_size": "4GB"}


class Sqlite(Store):
    name = "sqlite"

    def __init__(self, stack):
        super().__init__(Path(stack.enter_context(tempfile.TemporaryDirectory())) / "gridlog.db")

    def sql(self, query):
        with contextlib.closing(sqlite3.connect(f"{self.path.as_uri()}?mode=ro", uri=True)) as db:
            return db.execute(query).fetchall()

    def size(self):
        return self.path.stat().st_size

    def server_seconds(self):
        return 0


class Server(Store):
    name = "postgres"

    def __init__(self, stack):
        self.server = stack.enter_context(self.make_server())
        super().__init__(self.server.new_store())
        self.psql = stack.enter_context(subprocess.Popen(
            [self.server.programs / "psql", "-XqAt", "-v", "ON_ERROR_STOP=1", "-d", self.path],
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True))

    def make_server(self):
        return Postgres(SERVER_SETTINGS)

    def sql(self, query):
        print(f"SELECT coalesce(jsonb_agg(answer), '[]') FROM ({query}) AS answer (a);",
              file=self.psql.stdin, flush=True)
        return [list(row.values()) for row in json.loads(self.psql.stdout.readline())]

    def size(self):
        return self.sql("SELECT pg_database_size(current_database())")[0][0]

    def server_seconds(self):
        return cpu_seconds(self.server.process.pid)


class Citus(Server):
    """A coordinator and two workers. Only the coordinator's CPU time is counted."""
    name = "citus"

    def __init__(self, stack):
        super().__init__(stack)
        self.ask("db", "distribute")

    def make_server(self):
        return citus_cluster()


DATABASES = {database.name: database for database in (Sqlite, Server, Citus)}
