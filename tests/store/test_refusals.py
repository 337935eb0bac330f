"""No line stops the loading of the others."""

from support.lines import Stream, T


def test_the_least_and_the_greatest_streams_are_streams_like_any_other(store):
    nodes = [Stream(f"n{n}") for n in range(20)]
    for node, stream in zip(nodes, (0, 1, 2**63 - 1, 2**63, 2**64 - 1)):
        node.stream = stream
    for at, chosen in (T, nodes), (T + 60, nodes[:1]), (T + 60, nodes[1:2]):
        lines = [node.node(at) for node in chosen]
        assert store.load(*lines)["loaded"] == len(chosen)
        assert store.load(*lines)["repeated"] == len(chosen)
    assert store.count("node_samples") == 22
    assert store.ask("doctor", now=T + 60)["missing"] == []


def refuse_thirteen(store):
    store.load()
    if store.is_file:
        store.sql("CREATE TRIGGER unlucky BEFORE INSERT ON node_data WHEN new.forks = 13"
                  " BEGIN SELECT raise(ABORT, 'unlucky'); END")
    else:
        store.sql("ALTER TABLE node_data ADD CONSTRAINT unlucky CHECK (forks <> 13)")


def test_a_line_that_the_database_refuses_is_set_aside_and_can_be_loaded_later(store, tmp_path):
    refuse_thirteen(store)
    nodes = [Stream(f"n{n}") for n in range(10)]
    lines = [node.node(T + 60 * n, forks=13 if (i, n) in ((0, 0), (4, 7), (9, 29)) else 1)
             for n in range(30) for i, node in enumerate(nodes)]
    (tmp_path / "archive").write_text("".join(f"{line}\n" for line in lines))
    assert "refuses some lines" in store.follow(tmp_path / "archive")
    assert store.sql("SELECT sum(samples), sum(forks) FROM node_hours") == [["297", "297"]]
    assert store.count("rejects WHERE reason LIKE '%unlucky%' AND line LIKE '% forks=13 %'") == 3
    assert store.follow(tmp_path / "archive") == ""

    assert store.ask("load", tmp_path / "archive")["rejected"] == 3
    store.sql("DROP TRIGGER unlucky" if store.is_file
              else "ALTER TABLE node_data DROP CONSTRAINT unlucky")
    assert store.ask("load", tmp_path / "archive")["loaded"] == 3
