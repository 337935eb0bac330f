"""What a superuser adds to a PostgreSQL store belongs to the store's owner."""

import time

from support.lines import DAY, Store, Stream


def test_a_superusers_partitions_are_the_owners_to_drop(postgres):
    server, now = postgres.url("postgres"), int(time.time())
    postgres.sql(server, "CREATE ROLE loader LOGIN")
    postgres.sql(server, "CREATE DATABASE owned OWNER loader")
    owner, superuser = Store(postgres.url("owned", "loader")), Store(postgres.url("owned"))
    owner.load(Stream().node(now))
    superuser.load(Stream().node(now - 3 * DAY))
    superuser.ask("db", "prune")
    superuser.ask("db", "grant", "watcher")
    assert superuser.sql("SELECT DISTINCT tableowner FROM pg_tables"
                         " WHERE schemaname = 'public'") == [["loader"]]

    owner.load(Stream().node(now - 4 * DAY))
    day = f"node_data_{now // DAY - 4}"
    assert Store(postgres.url("owned", "watcher")).count(day) == 1
    owner.ask("db", "prune", "--force", now=now + 300 * DAY)
    assert owner.sql(f"SELECT to_regclass('node_data_{now // DAY - 3}') IS NULL") == [["t"]]
