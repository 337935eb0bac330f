"""The address check: who may speak for a host, live and when the archive is loaded again."""

import json
import re

import pytest

from support import run, wait_for
from support.lines import Stream
from support.pipeline import (Centre, append, line, loaded, rejects, seqs_in, ship_settings,
                              text_of)

HOSTS = """\ufeff# As /etc/hosts, but saved on another system.\r
127.0.0.1  r1\r
127.0.0.11 N1.example.org\r
127.0.0.12 n2  other:n9\r
127.0.0.20 ctl\r
fd00::11   n1\r
"""
N1, N2, CONTROLLER, RELAY, STRANGER = (f"127.0.0.{last}" for last in (11, 12, 20, 1, 99))
VIA = "<134>1 - - gridlog-relay - - - "
T = 1790000000


@pytest.fixture
def settings(short_dir):
    (short_dir / "hosts").write_text(HOSTS)
    return f"[senders]\naddresses = {short_dir}/hosts\nrelays = r[1-2]\ncontrollers = test:ctl\n"


def archived(sender, text):
    return f"2026-01-31T08:00:00Z {sender}\t{text}"


def poll(cluster="test"):
    return re.sub(r"cluster=\S+", f"cluster={cluster}", Stream("ctl").poll(T))


def load(folder, settings, *paths, status=0, input=None):
    (folder / "load.conf").write_text(settings)
    return json.loads(run("gridlog", "load", "--json", "-c", folder / "load.conf", "--db",
                          folder / "loaded.db", *paths, input=input, status=status).stdout)


def test_who_may_speak_for_whom(short_dir, settings):
    retirement = Stream("n1").line("retirement", T, retired=1)
    taken = [archived(N1, line(1)), archived("fd00::11", line(2)),
             archived(f"::ffff:{N1}", line(3)), archived(RELAY, line(4)),
             archived(RELAY, f"{VIA}{N1} {line(5)}"),
             archived(RELAY, f"{VIA}{RELAY} {VIA}{N1} {line(6)}"),
             archived(N2, line(7, host="n9", cluster="other")),
             archived(CONTROLLER, poll()), archived(RELAY, f"{VIA}{CONTROLLER} {poll()}"),
             line(8, host="imported"), poll("imported"), retirement]
    refused = [archived(N2, line(11)), archived(STRANGER, line(12)),
               archived(N1, line(13, host="n10")), archived(N2, line(14, host="n9")),
               archived(RELAY, f"{VIA}{N2} {line(15)}"), archived(N2, f"{VIA}{N1} {line(16)}"),
               archived(N1, poll()), archived(RELAY, poll()), archived(CONTROLLER, poll("beta")),
               archived(N1, retirement), archived(RELAY, retirement)]
    reply = load(short_dir, settings, "-", input="\n".join(taken + refused))
    assert sorted(row[2] for row in rejects(short_dir / "loaded.db")) == sorted(refused)
    assert all("sender" in row[1] for row in rejects(short_dir / "loaded.db"))
    assert reply["loaded"] + reply["repeated"] == len(taken)


def test_a_line_behind_a_cut_one_has_its_own_sender(short_dir, settings):
    text = archived(N2, line(9, host="n2"))[:150] + archived(N1, line(1))
    assert load(short_dir, settings, "-", input=text)["loaded"] == 1


def test_the_check_holds_through_a_relay_and_in_a_rebuild(processes, centre, short_dir, settings):
    centre.settings = settings
    relay = Centre(processes, short_dir / "relay", role="relay")
    relay.settings = ship_settings(relay.folder, centre.start().address)
    for listener, base in ((centre, 0), (relay.start(), 1)):
        listener.send(line(50 + base).encode(), f"{VIA}{N1} {line(60 + base)}".encode(),
                      (line(70 + base)[:90] + archived(N1, line(80 + base))).encode(), source=N2)
        listener.send(line(1 + base).encode(), source=N1)
    wait_for(lambda: loaded(centre.db) == [(1, 2)] and len(rejects(centre.db)) == 8)
    assert load(short_dir, settings, centre.archive) | {"repeated": 0} == {
        "success": True, "message": "", "loaded": 2, "repeated": 0, "rejected": 8}

    run("gridlog-ship", "-c", relay.folder / "gridlog.conf", "--resend", "--start", T + 2, "--end",
        T + 51, relay.archive, status=1)  # the stream has holes
    assert text_of(centre.archive).count(f"{RELAY}\t{VIA}{N2} {line(51)}\n") == 2

    append(short_dir / "hosts", f"{STRANGER} n3\n")
    centre.send(line(3, host="n3").encode(), source=STRANGER)
    wait_for(lambda: loaded(centre.db) == [(1, 3)])
    assert 3 in seqs_in(centre.archive)


def test_the_loader_refuses_an_archive_that_names_no_sender(short_dir, settings):
    (short_dir / "conf").write_text(settings)
    (short_dir / "archive.log").write_text(line(1) + "\n")
    done = run("gridlog-load", "-c", short_dir / "conf", "--db", short_dir / "db", "--archive",
               short_dir / "archive.log", input="")
    assert "names no sender" in done.stderr
    assert loaded(short_dir / "db") == []


@pytest.mark.parametrize("hosts, keys, message", [
    (None, "addresses = HOSTS", "cannot read"), ("", "addresses = HOSTS", "names no sender"),
    ("n1 10.0.0.1", "addresses = HOSTS", "hosts:1: 'n1' is not an address"),
    (HOSTS, "addresses = HOSTS\ncontrollers = ctl", "needs its cluster"),
    (HOSTS, "relays = r1", "without the key addresses")], ids=range(5))
def test_a_check_that_cannot_be_made_loads_nothing(short_dir, hosts, keys, message):
    if hosts is not None:
        (short_dir / "hosts").write_text(hosts)
    settings = "[senders]\n" + keys.replace("HOSTS", f"{short_dir}/hosts")
    assert message in load(short_dir, settings, "-", input=line(1), status=1)["message"]
    assert not (short_dir / "loaded.db").exists()
