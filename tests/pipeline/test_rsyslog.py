"""The shipped drop-ins in real rsyslogd processes, through faults."""

import gzip
import itertools
import json
import os
import re
import shutil
import signal
import socket
import struct
import subprocess
from pathlib import Path

import pytest

from support import TOP, run, wait_for
from support.pipeline import (AS_NOBODY, line, loaded, needs_root, rejects, require_namespaces,
                              send_to, seqs_in, text_of, with_built_programs)

LOGROTATE = "/usr/sbin/logrotate"


def await_loaded(centre, last):
    wait_for(lambda: loaded(centre.db) == [(1, last)], seconds=60)


def test_lines_reach_the_raw_file_the_archive_and_the_store(centre, node):
    centre.start()
    node.start().send(1, 3000)
    await_loaded(centre, 3000)
    assert f" gridlog: {line(3000)}\n" in text_of(node.raw)
    assert len(text_of(centre.archive).splitlines()) == 3000
    assert text_of(centre.folder / "load.log") == text_of(node.folder / "ship.log") == ""


def test_malformed_cut_and_oversized_lines_are_set_aside_and_their_neighbours_load(centre, node):
    bad = {"cpus": line(91).replace("cpus=4", "cpus=four"),
           "cut": line(92)[:-20],
           "7,680 bytes": line(93).replace(" end", f" more={'x' * 7400} end"),
           "longer": line(94).replace(" end", f" more={'x' * 50_000} end"),
           "'novel' is unknown": line(95).replace("kind=socket", "kind=novel")}
    centre.start()
    node.start()
    for seq, text in enumerate(bad.values(), 1):
        send_to(node.socket, [line(seq), text])
    node.send(6, 6)
    await_loaded(centre, 6)
    for expected, (origin, reason, text) in zip(bad, rejects(centre.db), strict=True):
        assert expected in reason and bad[expected][:100] in text
        assert origin.startswith(f"{centre.archive}, byte ")


@needs_root
def test_another_user_cannot_add_a_line_even_through_a_socket_left_open(centre, node):
    centre.start()
    node.start()
    for text in (line(99), '@cee:{"uid":0} ' + line(99), line(99) + " @[_UID=0]"):
        subprocess.run(["logger", "--socket-errors=on", "-u", node.socket, "-t", "gridlog", text],
                       check=True, **AS_NOBODY)
    node.send(1, 1)
    await_loaded(centre, 1)
    assert seqs_in(node.raw) == seqs_in(centre.archive) == {1}


def test_lines_sent_before_rsyslog_asks_for_senders_still_name_theirs(short_dir):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as receiver:
        receiver.bind(str(short_dir / "socket"))
        run("fault-traffic", "n1", f"syslog:{short_dir}/socket", os.devnull, 1, input="")
        receiver.setsockopt(socket.SOL_SOCKET, socket.SO_PASSCRED, 1)
        (_, _, credentials), = receiver.recvmsg(4096, 4096)[1]
    pid, uid, _ = struct.unpack("iII", credentials)
    assert pid != 0 and uid == os.geteuid()


def test_the_guard_refuses_everyone_when_rsyslog_does_not_name_the_sender(node):
    seen = node.folder / "seen.log"
    node.config = node.config.replace('annotate="on"', 'annotate="off"').replace(
        '    if "uid', f'action(type="omfile" file="{seen}")\n    if "uid')
    node.start().send(1, 1)
    wait_for(lambda: seqs_in(seen))
    node.stop()
    assert not node.raw.exists()


@pytest.mark.parametrize("escaping", ["on", "off"])
def test_any_message_is_one_line_of_the_archive(centre, escaping):
    centre.config += f'global(parser.escapeControlCharactersOnReceive="{escaping}")'
    odd = [b"<134>one\ntwo\r\nthree", b"nul\0inside", b"\xff\xfe", b"<134>" + b"x" * 50_000]
    centre.start().send(line(1).encode(), *odd, line(2).encode())
    await_loaded(centre, 2)
    archived = centre.archive.read_bytes().splitlines()
    assert [each.split()[1] for each in archived] == [b"127.0.0.1"] * (len(odd) + 2)
    assert len(rejects(centre.db)) == len(odd)


def test_a_burst_past_a_rate_limit_and_a_cut_line_are_reported_and_never_stored(centre, node):
    node.config = 'global(maxMessageSize="1024")\n' + node.config.replace(
        'rateLimit.interval="0"', 'rateLimit.interval="1" rateLimit.burst="50"')
    centre.start()
    node.start().send(1, 1)
    send_to(node.socket, [line(2).replace(" end", f" more={'1' * 1000} end")])
    node.send(3, 500)
    wait_for(lambda: node.send(501, 501) or 501 in seqs_in(node.raw))
    wait_for(lambda: (loaded(centre.db) or [[0, 0]])[-1][1] == 501)
    reply = json.loads(run("gridlog", "doctor", "--json", "--db", centre.db, "--now", 1790000501,
                           status=1).stdout)
    named = {seq for hole in reply["missing"]
             for seq in range(hole["first_seq"], hole["last_seq"] + 1)}
    assert named == set(range(1, 502)) - seqs_in(node.raw) | {2} and len(named) > 1
    assert [(each["lines"], "cut" in each["reason"]) for each in reply["rejected"]] == [(1, True)]


def test_the_raw_file_is_rotated_by_size(node):
    assert 'sizeLimit="16777216"' in node.config
    node.config = node.config.replace("16777216", "50000")
    node.start().send(1, 1000)
    wait_for(lambda: 1000 in seqs_in(node.raw) or node.send(1000, 1000))
    node.stop()
    rotated = [gzip.decompress(path.read_bytes()).decode()
               for path in sorted(node.folder.glob("node.log.*"))]
    assert all(40_000 < len(text) < 60_000 for text in rotated)
    seqs = re.findall(r" seq=(\d+) ", "".join(rotated) + text_of(node.raw))
    assert list(map(int, seqs[:1000])) == list(range(1, 1001))


@pytest.mark.parametrize("module", ["omfwd", "omrelp"])
def test_lines_that_a_stock_module_forwards_are_loaded(centre, node, module):
    """With the snippets of docs/delivery.md."""
    def snippet(word):
        blocks = re.findall(r"(?:^    .*\n)+", (TOP / "docs/delivery.md").read_text(), re.M)
        text = with_built_programs(next(block for block in blocks if f'type="{word}"' in block))
        return re.sub(r'port="2051\d"', f'port="{centre.port}"', text).replace(
            "centre.example.org", centre.host).replace("/var/spool/rsyslog", str(node.folder))

    if module == "omfwd":
        centre.config = re.sub(r'input\(type="imrelp"[^)]*\)', snippet("imtcp").replace(
            "port=", f'address="{centre.host}" port='), centre.config)
    node.config = 'module(load="omrelp")\n' + re.sub(
        r'action\(type="omprog"[^)]*\)', snippet(module), node.config)
    centre.start()
    node.start().send(1, 100)
    await_loaded(centre, 100)


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGKILL], ids=["stopped", "killed"])
def test_a_centre_restarted_under_traffic_loses_nothing(centre, node, how):
    centre.start()
    node.start()
    for first in (1, 1001):
        node.send(first, first + 499)
        wait_for(lambda: first in seqs_in(centre.archive), pause=0.001)
        centre.stop(how)
        node.send(first + 500, first + 999)
        centre.start()
    await_loaded(centre, 2000)


def test_the_loader_catches_up_while_no_line_comes(centre):
    centre.config = centre.config.replace('interval="20"', 'interval="1"')
    centre.archive.write_text(f"{line(1)}\n")
    await_loaded(centre.start(), 1)
    assert (text_of(centre.archive), rejects(centre.db)) == (f"{line(1)}\n", [])


def test_a_killed_loader_is_started_again_and_loses_nothing(processes, centre, node):
    centre.start()
    node.start()
    for first in (1, 501, 1001):
        node.send(first, first + 499)
        os.kill(wait_for(lambda: processes.running("gridlog-load"))[0], signal.SIGKILL)
        wait_for(lambda: first + 499 in seqs_in(centre.archive))
    node.send(1501, 1501)
    await_loaded(centre, 1501)


def test_an_orderly_stop_delivers_the_last_lines_and_leaves_no_process(processes, centre, node):
    centre.start()
    node.start().send(1, 2000)
    wait_for(lambda: 2000 in seqs_in(node.raw))
    node.stop()
    centre.stop()
    assert loaded(centre.db) == [(1, 2000)]
    assert processes.running() == []


@pytest.mark.skipif(not shutil.which(LOGROTATE), reason="logrotate is not installed")
def test_the_shipped_rotation_under_traffic_loses_nothing(centre, node):
    centre.start()
    node.start()
    rotated, log = centre, centre.archive
    shipped = (TOP / "conf/logrotate/gridlog-centre").read_text()
    config = rotated.folder / "logrotate.conf"
    config.write_text(re.sub("systemctl .*", f"kill -HUP {rotated.process.pid}", shipped)
                      .replace("/var/log/gridlog", str(rotated.folder)))
    config.chmod(0o644)
    rotated.folder.chmod(0o755)
    seqs = itertools.count(1)

    def traffic():
        send_to(node.socket, [line(next(seqs)) for _ in range(50)])

    for _ in range(3):
        wait_for(lambda: traffic() or seqs_in(log))
        newest = max(seqs_in(log))
        wait_for(lambda: any(last >= newest for _, last in loaded(centre.db) or []))
        with subprocess.Popen([LOGROTATE, "--force", "--state", f"{config}.state", config]) as each:
            wait_for(lambda: traffic() or each.poll() is not None)
        assert each.returncode == 0
    last = next(seqs) - 1
    await_loaded(centre, last)
    assert log.with_suffix(".log.3.gz").exists()
    assert rejects(centre.db) == []
    assert text_of(centre.folder / "load.log") == ""


def test_lines_reach_the_store_while_the_archives_disk_is_full(centre, node):
    require_namespaces()
    disk = centre.folder / "disk"
    disk.mkdir()
    centre.config = centre.config.replace(str(centre.archive), f"{disk}/archive.log")
    centre.archive = disk / "archive.log"
    centre.start(wrapper=["unshare", "-m", "sh", "-c",
                          'mount -t tmpfs -o size=64k tmpfs "$0" && exec "$@"', disk])
    inside = Path(f"/proc/{centre.process.pid}/root{disk}")
    (inside / "other").write_bytes(b"x" * 32768)

    node.start().send(1, 1000)
    await_loaded(centre, 1000)
    assert 0 < len(seqs_in(inside / "archive.log")) < 200
    assert "did not get" in wait_for(lambda: text_of(centre.folder / "load.log"))

    (inside / "other").unlink()
    node.send(1001, 1020)
    await_loaded(centre, 1020)
    assert 1020 in seqs_in(inside / "archive.log")
