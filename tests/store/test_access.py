"""gridlog db grant."""

import time
from urllib.parse import quote

import pytest

from support.lines import Store, Stream, T
from support.world import World, answers


def as_role(store, role):
    return Store(store.path.replace("admin@", f"{quote(role, safe='')}@"))


def test_a_granted_role_reads_everything_also_on_later_days(postgres, server_store):
    server_store.load(*World(31).lines)
    assert server_store.ask("db", "grant", "reader")["role_created"] is True
    assert server_store.ask("db", "grant", "reader")["role_created"] is False
    reader, now = as_role(server_store, "reader"), int(time.time())
    server_store.load(Stream("later").node(now, cpu_busy_pct=12.5))
    assert answers(reader) == answers(server_store)
    assert reader.ask("doctor", now=now, status=1) == server_store.ask("doctor", now=now, status=1)
    rows = postgres.sql(reader.path, "SELECT host, cpu_busy_pct FROM gridlog_node_samples")
    assert rows == [["later", "12.5"]]


def test_a_granted_role_writes_nothing(postgres, server_store, tmp_path):
    server_store.load(Stream().tasks(T))
    server_store.ask("db", "grant", "looker")
    server_store.load(Stream().tasks(time.time()))
    reader = as_role(server_store, "looker")
    (tmp_path / "lines").write_text(Stream().tasks(T + 1) + "\n")
    for command in ["load", tmp_path / "lines"], ["db", "prune"]:
        assert "permission denied" in reader.refusal(*command)
    assert "only the owner" in reader.refusal("db", "grant", "friend")
    assert postgres.sql(reader.path, """
        SELECT bool_or(has_table_privilege(oid, 'INSERT, UPDATE, DELETE, TRUNCATE, TRIGGER')),
               bool_or(has_schema_privilege(relnamespace, 'CREATE')),
               bool_and(has_table_privilege(oid, 'SELECT'))
        FROM pg_class
        WHERE relnamespace = current_schema()::regnamespace AND relkind IN ('r', 'p', 'v')
        """) == [["f", "f", "t"]]


def test_a_roles_name_stays_text(server_store):
    role = 'Ann "TEXT"; it\'s ?1 %s'
    server_store.load(Stream().tasks(T))
    assert server_store.ask("db", "grant", role)["role"] == role
    assert as_role(server_store, role).ask("stats", now=T)["total_hosts"] == 1


@pytest.mark.parametrize("arguments, cause", [
    (["grant", "admin"], "can write"),
    (["grant", "public"], "reserved"),
    (["grant", "r" * 64], "1 to 63 bytes"),
    (["grant"], "needs the name of a role"),
    (["prune", "reader"], "takes no argument"),
])
def test_what_would_not_be_one_read_only_role_is_refused(server_store, arguments, cause):
    assert cause in server_store.refusal("db", *arguments)


def test_a_file_has_no_roles(file_store):
    file_store.load()
    assert "SQLite" in file_store.refusal("db", "grant", "reader")
