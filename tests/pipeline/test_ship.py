"""gridlog-ship, with the test in omprog's place, against a real central rsyslogd."""

import gzip
import itertools
import json
import os
import re
import shutil
import signal
import socket
import subprocess
import time
from pathlib import Path

import pytest

from support import BUILD, TOP, run, wait_for
from support.cluster import unpacked
from support.pipeline import (STREAM, Centre, append, certificates, cpu_seconds, line, lines,
                              loaded, read_line, rejects, require_namespaces, send_to, seqs_in,
                              ship_settings, status_of, text_of)

HEADER = "<134>1 2026-01-31T08:00:00Z n1 gridlog - - - "
MIB = 1 << 20
YEAR = 365 * 86400
LONGEST_LINE = 7680


class Shipping:
    def __init__(self, processes, folder, address):
        self.processes, self.folder, self.spool = processes, folder, folder / "spool"
        self.config, self.raw = folder / "ship.conf", folder / "node.log"
        self.configure(address)

    def configure(self, *addresses, **keys):
        self.config.write_text(ship_settings(self.folder, *addresses, **keys))
        return self

    def run(self, *arguments, input="", status=0):
        return run("gridlog-ship", "-c", self.config, *arguments, input=input, status=status)

    def start(self, *wrapper):
        self.process = self.processes.start(*wrapper, BUILD / "gridlog-ship", "-c", self.config)
        assert read_line(self.process) == "OK\n"
        return self

    def offer(self, text):
        self.process.stdin.write(f"{HEADER}{text}\n".encode())
        return read_line(self.process)

    def hand_over(self, first, last):
        self.process.stdin.write(lines(first, last, HEADER).encode())
        for _ in range(first, last + 1):
            assert read_line(self.process) == "OK\n"

    def kill(self):
        self.process.kill()
        self.process.wait()

    def complaint(self):
        return self.process.stderr.readline().decode()

    def segments(self):
        return sorted(self.spool.glob("*.spool*"))

    def disk_bytes(self):
        return sum(path.stat().st_blocks * 512 for path in self.segments())

    def cap(self):
        """As rsyslog runs it."""
        run("gridlog-cap", self.raw, env={**os.environ, "GRIDLOG_CONFIG": str(self.config)})

    def resend(self, first, last, *files, status=0):
        return self.run("--resend", "--start", 1790000000 + first, "--end", 1790000000 + last,
                        *files, status=status)


@pytest.fixture
def shipping(processes, short_dir, centre):
    return Shipping(processes, short_dir, centre.address)


@pytest.fixture
def spare(processes, short_dir):
    made = Centre(processes, short_dir / "spare")
    with made.holder:
        yield made


def await_archived(centre, last, first=1):
    wait_for(lambda: seqs_in(centre.archive) == set(range(first, last + 1)))


def order_in(centre):
    return [int(seq) for seq in re.findall(r" seq=(\d+) ", text_of(centre.archive))]


def test_each_line_is_confirmed_and_archived_once_with_its_sender(shipping, centre):
    centre.start()
    result = shipping.run(input=lines(1, 500, HEADER))
    assert (result.stdout, result.stderr) == ("OK\n" * 501, "")
    archived = [each.split(" ", 1)[1] for each in text_of(centre.archive).splitlines(True)]
    assert sorted(archived) == sorted(lines(1, 500, f"127.0.0.1\t{HEADER}").splitlines(True))


def test_the_centre_may_be_named_by_host_name(shipping, centre):
    centre.start()
    shipping.run("--centre", f"localhost:{centre.port}", input=lines(1, 1, HEADER))
    assert seqs_in(centre.archive) == {1}


def test_the_centre_may_have_an_ipv6_address(shipping, processes, short_dir):
    try:
        centre = Centre(processes, short_dir / "six", "::1")
    except OSError:
        pytest.skip("this machine has no IPv6 loopback")
    shipping.configure(centre.start().address).run(input=lines(1, 1, HEADER))
    assert f" ::1\t{HEADER}{line(1)}\n" in text_of(centre.archive)


def test_lines_wait_for_a_centre_that_is_down_and_outlive_the_shipper(shipping, centre):
    shipping.start().hand_over(1, 300)
    assert centre.address in shipping.complaint()
    shipping.kill()
    shipping.start()
    centre.start()
    await_archived(centre, 300)


@pytest.mark.parametrize("unread", [1, 64, 65, 500])
def test_lines_that_a_dying_centre_never_read_are_sent_again_unprompted(shipping, centre, unread):
    centre.start()
    shipping.start().hand_over(1, 100)
    await_archived(centre, 100)
    centre.freeze()
    shipping.hand_over(101, 100 + unread)
    time.sleep(0.1)
    centre.stop(signal.SIGKILL)
    centre.start()
    await_archived(centre, 100 + unread)


def test_a_librelp_that_cannot_connect_after_an_engine_has_ended_reconnects(shipping, centre):
    library = shipping.folder / "librelp_1_10.so"
    subprocess.run(["cc", "-shared", "-fPIC", "-D_GNU_SOURCE", "-o", library,
                    Path(__file__).with_name("librelp_1_10.c")], check=True)
    centre.start()
    shipping.start("env", f"LD_PRELOAD={library}",
                   "ASAN_OPTIONS=exitcode=99:verify_asan_link_order=0").hand_over(1, 1)
    await_archived(centre, 1)
    centre.stop()
    centre.start()
    shipping.hand_over(2, 2)
    await_archived(centre, 2)


def test_a_reconnect_rewinds_over_acknowledged_lines_but_not_over_settled_ones(shipping, centre):
    centre.start()
    shipping.configure(centre.address, rewind="1s").start().hand_over(1, 200)
    last = 200

    def settled():
        nonlocal last
        shipping.hand_over(last := last + 1, last)
        return int(text_of(shipping.spool / "settled").split()[1]) > len(lines(1, 100, HEADER))

    wait_for(settled)
    shipping.hand_over(last + 1, last + 300)
    await_archived(centre, last + 300)
    shipping.kill()
    centre.stop(signal.SIGKILL)
    centre.archive.unlink()
    centre.start()
    shipping.start()
    wait_for(lambda: seqs_in(centre.archive) >= set(range(last + 1, last + 301)))
    assert min(seqs_in(centre.archive)) > 90


def test_connections_that_never_last_repeat_a_line_only_for_two_rewinds(shipping, centre):
    centre.start()
    shipping.configure(centre.address, rewind="1s").run(input=lines(1, 1, HEADER))
    first_sent = time.monotonic()

    def repeats_nothing():
        before = order_in(centre)
        shipping.run()
        return order_in(centre) == before

    wait_for(repeats_nothing, pause=0.25)
    assert time.monotonic() - first_sent > 1.9 and len(order_in(centre)) >= 3


def test_a_live_line_overtakes_a_long_replay(shipping, centre):
    shipping.run(input=lines(1, 8000, HEADER), status=1)
    centre.start()
    shipping.start()
    wait_for(centre.archive.exists, pause=0.001)
    centre.freeze()
    before = len(order_in(centre))
    shipping.hand_over(30_000, 30_000)
    centre.process.send_signal(signal.SIGCONT)
    wait_for(lambda: 30_000 in seqs_in(centre.archive))
    assert order_in(centre).index(30_000) < before + 200 < 8000


def remedy_in(said):
    """The arguments of the first command that a shipper printed, with the end of the last."""
    commands = re.findall(r"run: gridlog-ship (.*)", said)
    return [*commands[0].split()[:-1], commands[-1].split()[-1]]


def test_a_full_spool_drops_its_oldest_lines_and_says_how_to_resend_them(shipping, centre):
    shipping.raw.write_text(lines(1, 4000, "2026-01-31T08:00:00Z n1 gridlog: "))
    shipping.configure(centre.address, spool_size="128 KB")
    said = shipping.run(input=lines(1, 4000, HEADER), status=1).stderr
    assert 100_000 < shipping.disk_bytes() <= 128 << 10
    dropped = sum(map(int, re.findall(r"dropped (\d+) lines", said)))
    centre.start()
    shipping.run()
    assert seqs_in(centre.archive) == set(range(dropped + 1, 4001))
    run("gridlog-ship", *remedy_in(said))
    assert sorted(order_in(centre)) == list(range(1, 4001))


def test_the_command_that_a_full_relay_prints_resends_from_the_relays_files(
        processes, short_dir, centre):
    relay = Centre(processes, short_dir / "relay", role="relay")
    relay.config = relay.config.replace("--spool-size 8G", "--spool-size 128K")
    relay.settings = ship_settings(short_dir, centre.address)
    with relay.holder:
        relay.start().send(*(line(seq).encode() for seq in range(1, 3001)))
    centre.start()
    wait_for(lambda: 3000 in seqs_in(centre.archive), seconds=60)
    assert 1 not in seqs_in(centre.archive)
    run("gridlog-ship", "-c", relay.folder / "gridlog.conf",
        *remedy_in(text_of(relay.folder / "relay-ship.log")))
    await_archived(centre, 3000)


@pytest.fixture(scope="module")
def busy_hour():
    """The lines of a node with 256 jobs. Each is another simulated job, with all its figures."""
    epochs = {}
    for each in run("gridlog", "simulate", "--nodes", 330, "--hours", 1,
                    "--end", 1790000040).stdout.splitlines():
        if " kind=job " in each and " span=60000 " in each:
            at, rest = each.split(" at=")[1].split(" ", 1)
            epochs.setdefault(at, []).append(rest)
    full = [jobs[:256] for jobs in epochs.values() if len(jobs) >= 256]
    assert len(full) > 40

    def hour(number):
        return "".join(
            f"{HEADER}v=1 kind=job cluster=test host=n1 stream={STREAM} seq={minute * 256 + i} "
            f"at={1790000040000 + minute * 60000} {rest}\n"
            for minute, jobs in zip(range(number * 60, number * 60 + 60), itertools.cycle(full))
            for i, rest in enumerate(jobs, 1))
    return hour


def test_a_96th_of_the_default_spool_holds_an_hour_of_256_jobs(shipping, centre, busy_hour):
    default = int(re.search(r"spool_size = (\d+)M", text_of(TOP / "conf/gridlog.conf"))[1])
    shipping.configure(centre.address, spool_size=f"{default * 1024 // 96}K")
    assert "dropped" not in shipping.run(input=busy_hour(0), status=1).stderr
    centre.start()
    shipping.start()
    wait_for(lambda: centre.archive.exists() and centre.archive.stat().st_size > 20 * MIB, pause=1)
    await_archived(centre, 60 * 256)


@pytest.mark.slow
def test_the_default_spool_holds_four_days_of_256_jobs(shipping, processes, busy_hour):
    log = shipping.folder / "ship.log"
    with log.open("w") as said:
        shipper = processes.start(BUILD / "gridlog-ship", "-c", shipping.config,
                                  stdout=subprocess.DEVNULL, stderr=said)
    for hours in itertools.count():
        shipper.stdin.write(busy_hour(hours).encode())
        if "dropped" in text_of(log):
            break
    print(f"{hours} hours in {shipping.disk_bytes() // MIB} MiB; {cpu_seconds(shipper.pid)} s of "
          f"CPU; {status_of(shipper.pid, 'RssAnon')} kB of its own memory")
    assert hours >= 4 * 24


def test_settled_lines_give_their_room_back(shipping, centre):
    """The spool may be in RAM."""
    shipping.spool.mkdir(mode=0o700)
    for start in range(0, 40 * MIB, MIB):
        (shipping.spool / f"{start:018}.spool").write_text("gridlog spool 1\n".ljust(MIB, "\n"))
    shipping.configure(centre.address, rewind="1s").start().hand_over(1, 1)
    assert len(shipping.segments()) == 40
    centre.start()
    seqs = itertools.count(2)
    wait_for(lambda: shipping.offer(line(next(seqs))) and shipping.disk_bytes() <= 16 * MIB,
             seconds=60, pause=0.02)
    await_archived(centre, next(seqs) - 1)


def test_raw_files_are_few_at_rest_and_twice_the_spool_until_it_turns_over_after_an_overrun(
        shipping, centre):
    def mibs_after_rotation():
        """Older files of 1 MiB each are there in plenty, and dated in the wrong order."""
        for number in range(1, 101):
            with open(f"{shipping.raw}.full.{number:06}.gz", "wb") as file:
                file.truncate(MIB)
            os.utime(file.name, (0, (100 - number) * YEAR // 2))
        shipping.raw.write_text(lines(1, 3))
        shipping.cap()
        *older, newest = sorted(shipping.folder.glob("node.log*"))
        assert unpacked(newest) == lines(1, 3) and older[-1].name == "node.log.full.000100.gz"
        newest.unlink()
        return len(older) + 1

    Path(f"{shipping.raw}.full.gz").write_bytes(gzip.compress(b"from an earlier release"))
    assert mibs_after_rotation() == 32
    shipping.configure(centre.address, spool_size="128K")
    assert "dropped" in shipping.run(input=lines(1, 3000, HEADER), status=1).stderr
    shipping.configure(centre.address, spool_size="20M")
    assert mibs_after_rotation() == 32 + 2 * 20
    shipping.run(input=lines(3001, 6000, HEADER), status=1)
    assert mibs_after_rotation() == 33 + 2 * shipping.disk_bytes() // MIB
    append(shipping.config, "not a setting\n")
    assert mibs_after_rotation() == 33 + 2 * shipping.disk_bytes() // MIB


def test_a_spool_of_the_first_release_is_delivered_whole(shipping, centre):
    shutil.copytree(TOP / "tests/fixtures/v1/spool", shipping.spool)
    shipping.spool.chmod(0o700)
    held = [entry[9:] for path in shipping.segments() for entry in text_of(path).splitlines()[1:]]
    assert len(held) == 40 and len(shipping.segments()) > 2
    shipping.configure(centre.address, spool_size="128K")
    shipping.run(input=lines(1, 200, HEADER), status=1)
    centre.start()
    assert shipping.run().stderr == ""
    archived = [each.split("\t")[1] for each in text_of(centre.archive).splitlines()]
    assert archived == held + lines(1, 200, HEADER).splitlines()
    wait_for(lambda: sum(last - first + 1 for first, last in loaded(centre.db) or []) == 240)
    assert rejects(centre.db) == []


def leave_both_files(path):
    path.with_suffix("").write_text(unpacked(path))


def leave_half_a_temporary(path):
    leave_both_files(path)
    os.truncate(path.rename(path.with_name(".compressing")), 100)


@pytest.mark.parametrize("damage", [leave_both_files, leave_half_a_temporary])
def test_a_crash_in_compressing_costs_nothing(shipping, centre, damage):
    shipping.configure(centre.address, spool_size="128K").run(input=lines(1, 200, HEADER), status=1)
    damage(shipping.segments()[1])
    centre.start()
    assert shipping.run(input=lines(201, 400, HEADER)).stderr == ""
    assert sorted(order_in(centre)) == list(range(1, 401))
    assert not (shipping.spool / ".compressing").exists()


def test_a_damaged_compressed_segment_costs_only_its_own_lines_and_is_named(shipping, centre):
    shipping.configure(centre.address, spool_size="128K").run(input=lines(1, 200, HEADER), status=1)
    damaged = shipping.segments()[1]
    held = set(map(int, re.findall(r" seq=(\d+)", unpacked(damaged))))
    os.truncate(damaged, damaged.stat().st_size // 2)
    centre.start()
    assert "damaged bytes" in shipping.run().stderr
    assert set() < set(range(1, 201)) - seqs_in(centre.archive) < held


def test_the_longest_line_goes_whole_through_stock_rsyslog_a_relay_and_each_resend(
        processes, short_dir, centre, node):
    def longest(seq):
        padding = " more=".ljust(LONGEST_LINE - len(line(seq)), "x")
        return line(seq).replace(" end", f"{padding} end")

    def copies():
        return [text_of(centre.archive).count(f" {text}\n") for text in texts]

    def resend(host, *arguments):
        run("gridlog-ship", "-c", host.folder / "gridlog.conf", "--resend", "--start", 1790000001,
            "--end", 1790000010, *arguments)

    texts = [longest(seq) for seq in range(1, 11)]
    assert {len(text) for text in texts} == {LONGEST_LINE}
    node.centre = relay = Centre(processes, short_dir / "relay", role="relay")
    relay.settings = ship_settings(relay.folder, centre.start().address)
    node.config = f'global(localHostname="{"n" * 253}")\n{node.config}'
    with relay.holder:
        relay.start()
        send_to(node.start(spool_size="128K").socket, texts)
        wait_for(lambda: copies() == [1] * 10)
        assert "n" * 253 in text_of(centre.archive) and any(node.folder.glob("spool/*.gz"))
        resend(relay, relay.archive)
        resend(node)
        resend(node, node.raw)
        wait_for(lambda: copies() == [4] * 10)


def test_a_full_disk_costs_sent_lines_their_room_and_leaves_new_ones_with_rsyslog(shipping, centre):
    require_namespaces()
    shipping.spool.mkdir()
    shipping.start("unshare", "-m", "sh", "-c",
                   'mount -t tmpfs -o size=64k,mode=700 tmpfs "$0" && exec "$@"', shipping.spool)
    refused = next(seq for seq in range(1, 1000) if shipping.offer(line(seq)) != "OK\n")
    centre.start()
    for seq in range(refused, 3 * refused):
        wait_for(lambda: shipping.offer(line(seq)) == "OK\n", pause=0.01)
    await_archived(centre, 3 * refused - 1)


def flip_a_byte(path):
    path.write_text(path.read_text().replace("seq=5 ", "seq=7 "))


@pytest.mark.parametrize("damage, lost", [
    (lambda path: os.truncate(path, path.stat().st_size - 9), {10}),
    (lambda path: append(path, "\0" * 50_000), set()),
    (lambda path: os.truncate(path, 3), set(range(1, 11))),
    (flip_a_byte, {5}),
    (lambda path: path.with_name("settled").write_text("junk"), set()),
], ids=["cut", "zeros", "cut header", "flipped byte", "bookmark"])
def test_a_torn_spool_costs_only_the_torn_lines(shipping, centre, damage, lost):
    shipping.run(input=lines(1, 10, HEADER), status=1)
    damage(shipping.segments()[0])
    centre.start()
    shipping.run(input=lines(11, 20, HEADER))
    assert sorted(order_in(centre)) == sorted(set(range(1, 21)) - lost)


def test_a_spool_deleted_under_the_shipper_is_made_again(shipping, centre):
    shipping.start().hand_over(1, 3)
    for path in list(shipping.spool.iterdir()):
        path.unlink()
    shipping.spool.rmdir()
    shipping.hand_over(4, 6)
    centre.start()
    await_archived(centre, 6, first=4)


def test_a_spool_of_another_version_or_open_to_all_is_named_and_left_untouched(shipping):
    shipping.spool.mkdir()
    newer = shipping.spool / f"{0:018}.spool"
    newer.write_text("gridlog spool 2\nanything\n")
    assert "another version" in shipping.run(status=1).stderr
    assert newer.read_text() == "gridlog spool 2\nanything\n"
    shipping.spool.chmod(0o777)
    assert "any user" in shipping.run(status=1).stderr


@pytest.mark.parametrize("when", ["before the handshake", "between lines"])
def test_a_frozen_centre_is_left_for_the_next(shipping, centre, spare, when):
    centre.start()
    spare.start()
    shipping.configure(centre.address, spare.address, timeout="1s").start()
    if when == "between lines":
        shipping.hand_over(1, 1)
        wait_for(lambda: seqs_in(centre.archive) | seqs_in(spare.archive))
    centre.freeze()
    time.sleep(0.1)  # or its last answer, which the kernel dates by ticks, can pass for a new one
    shipping.hand_over(1, 2)
    await_archived(spare, 2)


def test_it_returns_to_the_preferred_centre(shipping, centre, spare):
    spare.start()
    shipping.configure(centre.address, spare.address, timeout="1s").start().hand_over(1, 2)
    await_archived(spare, 2)
    centre.start()
    wait_for(lambda: seqs_in(centre.archive) == {1, 2}, seconds=60)


@pytest.mark.parametrize("fault, ending", [("down", "end of input"), ("frozen", "SIGTERM")])
def test_it_ends_promptly_and_says_that_lines_are_left(shipping, centre, fault, ending):
    if fault == "frozen":
        centre.start().freeze()
    shipping.start().hand_over(1, 7)
    if ending == "SIGTERM":
        shipping.process.terminate()
    else:
        shipping.process.stdin.close()
    assert shipping.process.wait(10) == 1
    assert f"the spool {shipping.spool} keeps them" in shipping.process.stderr.read().decode()


def test_an_idle_shipper_never_wakes(shipping, centre):
    centre.start()
    shipping.start().hand_over(1, 3)
    await_archived(centre, 3)

    def wakeups():
        return sum(status_of(thread.name, "voluntary_ctxt_switches")
                   for thread in Path(f"/proc/{shipping.process.pid}/task").iterdir())

    def sleeps_through_a_second():
        before = wakeups()
        time.sleep(1.1)
        return wakeups() == before

    # The last acknowledgement may come late. A timer of up to a second would spoil every try.
    wait_for(sleeps_through_a_second, "the shipper to fall idle")


def test_a_centre_that_keeps_hanging_up_is_tried_ever_more_rarely(shipping):
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.settimeout(30)
        shipping.configure(f"127.0.0.1:{server.getsockname()[1]}").start().hand_over(1, 1)
        tries = []
        for _ in range(4):
            connection, _ = server.accept()
            tries.append(time.monotonic())
            connection.close()
    for earlier, later, least in zip(tries, tries[1:], (0.24, 0.49, 0.99)):
        assert later - earlier > least


def test_failed_handshakes_end_the_shipper_before_librelp_has_leaked_much(shipping, centre):
    shipping.configure(*[centre.start().address] * 8, timeout="1s", tls=certificates("another"))
    shipping.start().hand_over(1, 1)
    assert shipping.process.wait(60) == 1
    assert b"Ending to free memory" in shipping.process.stderr.read()


def test_an_oversized_line_is_cut_and_its_neighbours_arrive(shipping, centre):
    centre.start()
    oversized = HEADER + "x" * 5_000_000 + "\n\n"
    shipping.run(input=lines(1, 1, HEADER) + oversized + lines(2, 2, HEADER))
    assert seqs_in(centre.archive) == {1, 2}
    assert centre.archive.stat().st_size < 10_000


def test_a_resend_takes_each_line_of_the_period_once_from_the_spool_and_raw_files(shipping, centre):
    header = "2026-01-31T08:00:00Z n1 gridlog: "
    shipping.run(input=lines(25, 50, HEADER), status=1)
    shipping.raw.write_text(lines(21, 30, header).replace("\n", "\r\n"))
    Path(f"{shipping.raw}.2.gz").write_bytes(gzip.compress(lines(1, 20, header).encode()))
    centre.start()
    assert "acknowledged 31 lines" in shipping.resend(10, 40).stdout
    assert sorted(order_in(centre)) == list(range(10, 41))
    assert "acknowledged 3 lines" in shipping.resend(28, 99, shipping.raw).stdout


@pytest.mark.parametrize("first, last, said", [
    (100, 199, None),
    (300, 999, None),
    (99, 150, f"seq 1 to 99 of the stream {STREAM}, written before 2026-09-21T14:15:00Z"),
    (150, 350, "seq 201 to 299 of the stream"),
    (150, 250, "between 2026-09-21T14:16:40Z and 2026-09-21T14:18:20Z"),
    (250, 350, "seq 201 to 299 of the stream"),
])
def test_a_resend_sends_what_is_kept_and_fails_naming_the_rest(shipping, centre, first, last, said):
    shipping.raw.write_text(lines(300, 400) + lines(100, 200) + lines(120, 130))
    centre.start()
    done = shipping.resend(first, last, status=1 if said else 0)
    assert said in done.stderr if said else done.stderr == ""
    assert seqs_in(centre.archive) == seqs_in(shipping.raw) & set(range(first, last + 1))


def test_a_resend_fails_for_the_time_before_a_diskless_node_booted(shipping, centre):
    shipping.raw.write_text(lines(1, 100))
    centre.start()
    assert "any line before 2026-09-21T14:13:21Z" in shipping.resend(-3600, 1, status=1).stderr


def dated(seqs, years):
    return "".join(re.sub(r" at=(\d+)", lambda at: f" at={int(at[1]) + years * YEAR * 1000}",
                          line(seq)) + "\n" for seq in seqs)


@pytest.mark.parametrize("years", [-10, 10])
@pytest.mark.parametrize("stepped", [range(1, 50), range(40, 60)], ids=["at boot", "for a while"])
def test_the_resend_that_doctor_prints_brings_lines_of_a_stepped_clock(
        shipping, centre, years, stepped):
    texts = [dated([seq], years * (seq in stepped)) for seq in range(1, 101)]
    shipping.raw.write_text("".join(texts))
    arrived = texts[:stepped[0] // 2] + texts[80:]
    db = shipping.folder / "gridlog.db"
    run("gridlog", "load", "--db", db, "-", input="".join(arrived))
    reply = json.loads(run("gridlog", "doctor", "--json", "--db", db, "--now", 1790000101,
                           status=1).stdout)
    hole, = reply["missing"]
    centre.start()
    shipping.run("--resend", "--start", hole["resend_start"], "--end", hole["resend_end"])
    assert seqs_in(centre.archive) >= set(range(hole["first_seq"], hole["last_seq"] + 1))


def test_a_resend_that_cannot_be_whole_says_why(shipping, centre, short_dir):
    assert "no line to resend" in shipping.resend(1, 2, status=1).stderr
    shipping.raw.write_text(lines(1, 5))
    assert "from 2026-09-21T14:13:21Z to 2026-09-21T14:13:25Z" in shipping.resend(
        8, 9, status=1).stderr
    assert "refused" in shipping.resend(1, 2, status=1).stderr
    (short_dir / "cut.gz").write_bytes(gzip.compress(lines(6, 9).encode())[:-4])
    centre.start()
    said = shipping.resend(1, 99, "absent", short_dir / "cut.gz", shipping.raw, status=1).stderr
    assert "absent: No such file" in said and "cut.gz: it is cut short" in said
    assert seqs_in(centre.archive) == set(range(1, 10))


@pytest.mark.parametrize("arguments, status, message", [
    ([], 1, "centre = HOST:PORT under [ship]"),
    (["--centre", "::1:20514"], 2, "[IPV6]:PORT"),
    (["--centre", ",".join(["localhost:1"] * 9)], 2, "at most 8"),
    (["--centre", "localhost:1", "--spool", "/dev/null/spool"], 1, "/dev/null/spool"),
    (["--spool-size", "64"], 2, "128K"),
    (["--resend", "--start", "now"], 2, "--end"),
    (["--resend", "--start", "now", "--end", "now-1h"], 2, "before"),
    (["--resend", "--start", "soon", "--end", "now"], 2, "--start"),
    (["--cap", "node.log", "--resend", "--start", "now", "--end", "now"], 2, "--cap"),
    (["-c", "/nonexistent"], 1, "/nonexistent"),
    (["surplus"], 2, "--help"),
])
def test_a_wrong_start_says_what_to_change_and_confirms_nothing(arguments, status, message):
    result = run("gridlog-ship", *arguments, input="", status=status)
    assert result.stdout == "" and message in result.stderr


def test_a_wrong_centre_in_the_config_is_named_by_file_line_and_key(shipping):
    assert f"{shipping.config}:2: centre: " in shipping.configure("nowhere").run(status=1).stderr
