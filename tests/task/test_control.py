"""The collector's side of the control socket, as docs/control-protocol.md describes it."""

import contextlib
import os
import socket
import stat
import threading
from urllib.parse import unquote

import pytest

from support import parse_line, run, wait_for
from support.control import NOBODY, needs_root, now_ms, picked, task_message

FIGURES = ("tasks_completed", "tasks_failed", "tasks_since_last", "avg_task_duration_ms",
           "max_task_duration_ms", "input_bytes_fetched", "output_bytes_uploaded")


def figures(sample):
    return [value and int(value) for value in picked(sample, *FIGURES)]


def reason(reply):
    assert reply.startswith(b"refused reason="), reply
    return unquote(reply.decode().split("=", 1)[1])


def test_each_sample_has_the_tasks_that_finished_since_the_previous_one(node):
    assert figures(node.sample()) == [0, 0, 0, 0, 0, 0, 0]
    for number, (state, ms) in enumerate([("success", 100), ("failed", 400), ("withdrawn", 3)]):
        assert node.ask(task_message(number, state=state, duration_ms=ms, input_bytes=10 * ms,
                                     output_bytes=ms)) == b"ok"
    sample = node.sample()
    assert figures(sample) == [3, 1, 3, 168, 400, 5030, 503]
    assert picked(sample, "host", "machine", "seconds_since_hb") == ("n1", os.uname()[1], "0")
    assert figures(node.sample()) == [3, 1, 0, 0, 0, 0, 0]


def test_bytes_that_were_not_measured_or_overflow_are_a_gap_in_that_sample_alone(node):
    node.ask(task_message(1, input_bytes=5, output_bytes=2**63 - 1))
    node.ask(task_message(2, output_bytes=1))
    assert figures(node.sample()) == [2, 0, 2, 100, 100, None, None]
    node.ask(task_message(3, input_bytes=5, output_bytes=6))
    assert figures(node.sample()) == [3, 0, 1, 100, 100, 5, 6]


def test_a_stopping_collector_samples_the_tasks_that_it_has_not_yet(node):
    node.freeze()
    node.connect().send(task_message())
    node.stop()
    assert sum(int(line["tasks_since_last"]) for line in node.lines("tasks")) == 1
    assert not node.control.exists()


def test_a_running_task_is_restated_at_each_sample_and_for_a_new_epoch(node):
    node.connect().send(task_message(state="running"))
    node.line("task")
    node.sample()
    wait_for(lambda: len(node.lines("task")) == 2, "the restatement")
    node.reload(epoch="5s")
    last = wait_for(lambda: node.lines("task")[2:], "the new expiry")[0]
    assert int(last["expires"]) - int(last["at"]) == 30_000


@needs_root
def test_a_message_cannot_name_its_own_user_host_or_time(node):
    before = now_ms()
    assert node.ask(task_message(uid=0, user="root", host="n2", cluster="beta", at=5,
                                 started=before, ended=before + 10**9,
                                 future_key=1), uid=NOBODY) == b"ok"
    end = node.end()
    assert picked(end, "uid", "user", "host", "cluster") == (str(NOBODY), "nobody", "n1", "alpha")
    assert before <= int(end["ended"]) == int(end["at"]) <= now_ms()


def test_a_malformed_message_is_refused_with_its_cause_and_counts_nothing(node):
    for message, cause in [
        (b"x" * 2049, "longer than 2048 bytes"),
        (task_message(name="x" * 100_000), "longer than 2048 bytes"),
        (b"task id=1\0", "holds a NUL"),
        (b"\xff" * 2048, "has no verb"),
        (b"task  id=1", "is not key=value"),
        (b"task" + b" k=v" * 65, "more than 64 keys"),
        (b"task", "id needs"),
        (b"sample host=n2", "`publisher` must come before"),
        (task_message()[:-6], "is not key=value"),
        (task_message(name="%4"), "broken % escape"),
        (task_message(name="%00"), "or a NUL"),
        (task_message(name="x" * 129), "name is longer than 128 bytes"),
        (task_message(id="../x"), "id needs"),
        (task_message(cpus=None), "cpus and started need values"),
        (task_message(started=now_ms() + 3600_000), "started is in the future"),
        (task_message(state="done"), "state is not"),
        (task_message(duration_ms=None), "duration_ms need values"),
        (task_message(duration_ms=-1), "duration_ms is not a number"),
        (task_message(input_bytes=2**63), "input_bytes is not a number"),
        (task_message(exit_code=256), "exit_code is not a number"),
    ]:
        with node.connect() as client:
            client.send(message)
            assert cause in reason(client.recv(4096))
            assert client.recv(4096) == b""
    assert node.sample()["tasks_completed"] == "0"
    assert node.lines("task") == []


def test_a_connection_cannot_end_a_task_other_than_its_own(node):
    node.connect().send(task_message(1, state="running"))
    client = node.connect()
    client.send(task_message(2, state="running"))
    client.send(task_message(1))
    assert "one task" in reason(client.recv(4096))
    assert node.sample()["tasks_completed"] == "0"
    assert [line["id"] for line in node.lines("task") if line["expires"] == line["at"]] == ["2"]


def test_a_client_that_never_reads_its_replies_is_disconnected(node):
    client = node.connect()
    with pytest.raises(ConnectionError):
        for _ in range(100_000):
            client.send(b"sync")
    assert node.answers()


def test_silent_and_noisy_clients_delay_no_epoch(idle_node):
    idle_node.configure(epoch="1s")
    node = idle_node.start()
    for _ in range(300):
        node.connect()
    done = threading.Event()
    replies = []

    def pester(message):
        while not done.is_set():
            replies.append(node.ask(message)[:2])

    threads = [threading.Thread(target=pester, args=[m]) for m in (b"sync", b"task \xff" * 9000)]
    for thread in threads:
        thread.start()
    try:
        began = now_ms()
        node.task("run", "--", "true")
        wait_for(lambda: sum(int(n["at"]) > began for n in node.lines("node")) >= 3, "3 epochs")
    finally:
        done.set()
        for thread in threads:
            thread.join()
    times = [int(line["at"]) for line in node.lines("node") if int(line["at"]) > began]
    assert [at // 1000 - times[0] // 1000 for at in times] == list(range(len(times)))
    assert len(replies) > 100 and set(replies) == {b"ok", b"re"}
    assert node.end()["state"] == "success"


def test_a_burst_of_tasks_waits_for_a_stalled_output_and_loses_no_line(idle_node):
    syslog = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
    syslog.bind(str(idle_node.folder / "syslog"))
    idle_node.configure(output=f"syslog:{idle_node.folder}/syslog")
    node = idle_node.start()
    sent = 0
    with contextlib.suppress(TimeoutError):
        while sent < 5000:
            with node.connect() as client:
                sent += 1
                client.send(task_message(sent))
                client.settimeout(1 if sent > 128 else 20)
                assert client.recv(4096) == b"ok"
    assert sent < 5000, "the collector's memory grows with the burst"
    if os.geteuid() == 0:
        sent += 1
        assert node.ask(task_message(sent), uid=NOBODY) == b"ok"

    with syslog:
        syslog.settimeout(20)
        ids = set()
        while len(ids) < sent:
            line = parse_line(syslog.recv(4096).decode())
            assert picked(line, "cluster", "host") == ("alpha", "n1")
            ids |= {line["id"]} if line["kind"] == "task" else set()
    assert "dropped" not in node.log.read_text()


def test_the_socket_is_open_to_everyone_whatever_the_umask(idle_node):
    idle_node.control = idle_node.folder / "run" / "control"
    idle_node.configure()
    idle_node.start(umask=0o077)
    assert stat.S_IMODE(idle_node.control.stat().st_mode) == 0o666
    assert stat.S_IMODE(idle_node.control.parent.stat().st_mode) == 0o755


def test_a_second_collector_leaves_the_first_its_socket(node):
    second = run("gridlogd", "-c", node.config, "--epoch", "1s", "--count", 1, "--output", "stdout")
    assert "another collector listens there" in second.stderr and "kind=tasks" in second.stdout
    assert node.answers()


def test_a_reload_moves_the_socket_and_keeps_the_running_tasks(node):
    client = node.connect()
    client.send(task_message(state="running"))
    old, node.control = node.control, node.folder / "moved"
    node.reload()
    assert node.answers() and not old.exists()
    client.send(task_message())
    assert client.recv(4096) == b"ok"


def test_a_file_in_the_sockets_place_is_named_and_left_alone(node):
    node.reload(control=node.config)
    assert f"{node.config}: it exists and is not a socket" in node.log.read_text()
    assert node.config.is_file()


def test_a_flush_takes_a_sample_but_cannot_multiply_the_lines(node):
    def flush():
        client = node.connect()
        client.send(b"flush")
        return client.recv(4096)

    for count in range(1, 9):
        wait_for(lambda: flush() == b"ok", "the collector to be between samples")
        wait_for(lambda: node.output.read_text().count(" kind=node ") >= count, "the sample")
    assert flush().startswith(b"refused")
