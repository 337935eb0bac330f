"""gridlog-task run: what it reports, and that the command cannot tell that it is there."""

import os
import pty
import pwd
import signal
import subprocess
import sys

import pytest

from support import wait_for
from support.control import NOBODY, needs_root, now_ms, picked, task_message

CPUS = str(os.cpu_count())
LOADING_BYTES = 64 * 1024
UNTIL_TOLD = ["--", "sh", "-c", "echo ready; read line"]


def started(node, *arguments, **options):
    """A wrapper whose command has said that it is ready."""
    wrapper = node.spawn("run", *arguments, **options)
    assert wrapper.stdout.readline() == "ready\n"
    return wrapper


def finish(wrapper):
    _, messages = wrapper.communicate("\n", timeout=20)
    assert wrapper.returncode == 0, messages
    return messages


def test_a_task_has_a_start_and_an_end_with_its_names_and_duration(node):
    before = now_ms()
    assert node.task("run", "--batch", "night", "--name", "t1", "--account", "physics",
                     "--cpus", CPUS, "--", "/bin/sleep", "0.3") == ("", "")
    after = now_ms()
    end, start = node.end(), node.line("task", state="running")
    for line in start, end:
        assert picked(line, "cluster", "host", "batch", "name", "account", "cpus", "command") == (
            "alpha", "n1", "night", "t1", "physics", CPUS, "sleep")
    assert picked(start, "id", "started") == picked(end, "id", "started")
    assert picked(start, "ended", "duration_ms", "input_bytes") == (None, None, None)
    assert int(start["expires"]) - int(start["at"]) == 3 * 3600_000
    assert before <= int(end["started"]) <= int(end["ended"]) - 300 <= after - 300
    assert 300 <= int(end["duration_ms"]) <= after - before + 1


def test_a_task_is_counted_with_no_more_cpus_than_its_node_has(node):
    output, messages = node.task("run", "--cpus", "4096", "--", "echo", "ran")
    assert output == "ran\n" and f"the task is counted with {CPUS}\n" in messages
    node.end()
    assert node.ask(task_message(0xabc, cpus=4096)) == b"ok"
    node.line("task", id="abc")
    assert [line["cpus"] for line in node.lines("task")] == [CPUS] * 3


@pytest.mark.parametrize("uid", [None, pytest.param(NOBODY, marks=needs_root)])
def test_bytes_are_those_of_the_command_and_its_descendants(node, uid):
    node.task("run", "--", "sh", "-c", "dd if=/dev/zero of=/dev/null bs=1000 count=3000 "
              "status=none; head -c 2000000 /dev/zero | tail -c 7", uid=uid)
    end = node.end()
    assert end["output_bytes"] == "5000007"
    assert 7_000_000 <= int(end["input_bytes"]) < 7_000_000 + LOADING_BYTES


def test_cpu_time_and_peak_memory_are_the_commands(node):
    node.task("run", "--", sys.executable, "-Sc",
              "import time\nheld = b'x' * (100 << 20)\nwhile time.process_time() < 0.3: pass")
    end = node.end()
    assert 290_000 <= int(end["cpu_user_us"]) + int(end["cpu_system_us"]) < 3_000_000
    assert 100 << 20 <= int(end["rss_peak_bytes"]) < 140 << 20


@pytest.mark.parametrize("script, status, expected", [
    ("exit 0", 0, ("success", "0", None)),
    ("exit 3", 3, ("failed", "3", None)),
    ("exit 255", 255, ("failed", "255", None)),
    ("kill -KILL $$", -9, ("failed", None, "9")),
    ("ulimit -c 0; kill -SEGV $$", -11, ("failed", None, "11")),
    ("kill -TERM $$", -15, ("failed", None, "15")),
    ("kill -TERM $PPID; exit 1", 1, ("failed", "1", None)),
])
def test_the_exit_status_is_passed_on_and_decides_the_outcome(node, script, status, expected):
    node.task("run", "--", "sh", "-c", script, status=status)
    assert picked(node.end(), "state", "exit_code", "signal") == expected


@pytest.mark.parametrize("command, status, cause", [
    ("no-such-program", 127, "command not found"), ("/dev/null", 126, "Permission denied")])
def test_a_command_that_cannot_run_fails_as_in_a_shell(node, command, status, cause):
    _, messages = node.task("run", "--", command, status=status,
                            env={**os.environ, "PATH": "/usr/bin"})
    assert messages == f"gridlog-task: cannot run {command}: {cause}\n"
    assert picked(node.end(), "state", "exit_code") == ("failed", str(status))


@pytest.mark.parametrize("number, state", [
    (signal.SIGINT, "withdrawn"), (signal.SIGTERM, "withdrawn"), (signal.SIGHUP, "withdrawn"),
    (signal.SIGUSR1, "failed"), (signal.SIGRTMIN + 1, "failed")])
def test_a_signal_reaches_the_command_and_an_interruption_withdraws_it(node, number, state):
    wrapper = started(node, *UNTIL_TOLD, preexec_fn=lambda: signal.signal(number, signal.SIG_DFL))
    wrapper.send_signal(number)
    assert wrapper.wait(20) == -number
    assert picked(node.end(), "state", "signal") == (state, str(int(number)))


@pytest.mark.parametrize("status, state", [(0, "success"), (7, "withdrawn")])
def test_a_command_that_handles_an_interruption_keeps_its_own_status(node, status, state):
    wrapper = started(node, "--", "sh", "-c",
                      f"trap 'exit {status}' TERM; echo ready; while sleep 0.02; do :; done")
    wrapper.terminate()
    assert wrapper.wait(20) == status
    assert node.end()["state"] == state


def test_a_hangup_under_nohup_is_no_interruption(node):
    wrapper = started(node, *UNTIL_TOLD,
                      preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_IGN))
    wrapper.send_signal(signal.SIGHUP)
    wrapper.communicate(timeout=20)
    assert picked(node.end(), "state", "exit_code") == ("failed", "1")


def test_ctrl_c_reaches_the_command_once(node):
    script = """from signal import *
pthread_sigmask(SIG_BLOCK, [SIGINT, SIGUSR1])
print("ready", flush=True)
while sigwait([SIGINT, SIGUSR1]) == SIGINT: print("interrupted", flush=True)
exit(1)"""
    keyboard, terminal = pty.openpty()

    def take_terminal():
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        os.close(os.open(os.ttyname(terminal), os.O_RDWR))

    wrapper = started(node, "--", sys.executable, "-c", script, start_new_session=True,
                      preexec_fn=take_terminal)
    # Held back, so that a second SIGINT could not merge with the first.
    wrapper.send_signal(signal.SIGSTOP)
    os.waitid(os.P_PID, wrapper.pid, os.WSTOPPED)
    os.write(keyboard, b"\x03")
    assert wrapper.stdout.readline() == "interrupted\n"
    wrapper.send_signal(signal.SIGCONT)
    wrapper.send_signal(signal.SIGUSR1)
    assert wrapper.communicate(timeout=20) == ("", "")
    assert node.end()["state"] == "withdrawn"
    os.close(keyboard)
    os.close(terminal)


@pytest.mark.parametrize("command", [
    ["grep", "-E", "^Sig(Blk|Ign)", "/proc/self/status"], ["ls", "/proc/self/fd"], ["env"],
    ["printf", "[%s]", "", "a b", "--name", "--"], ["cat"]])
def test_the_command_inherits_what_it_would_without_the_wrapper(node, command):
    def unusual():
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR2])
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)

    with open(os.devnull) as extra:
        options = {"input": "text", "preexec_fn": unusual, "pass_fds": [extra.fileno()]}
        bare = subprocess.run(command, capture_output=True, text=True, **options)
        assert node.task("run", *command, **options) == (bare.stdout, "")
    assert node.end()["state"] == "success"


def test_a_task_is_counted_with_its_standard_streams_closed(node):
    node.task("run", "--", "true", preexec_fn=lambda: os.closerange(0, 3))
    assert node.end()["state"] == "success"


def test_a_reader_sees_the_end_of_output_when_the_command_closes_it(node):
    wrapper = started(node, "--", "sh", "-c", "echo ready; exec >&-; read line")
    assert wrapper.stdout.read() == ""
    assert wrapper.poll() is None


@needs_root
@pytest.mark.parametrize("uid", [NOBODY, 3_000_000])
def test_the_user_comes_from_the_kernel_not_the_environment(node, uid):
    node.task("run", "--", "true", uid=uid, env={**os.environ, "USER": "root", "LOGNAME": "root"})
    name = pwd.getpwuid(uid).pw_name if uid == NOBODY else None
    assert picked(node.end(), "uid", "user") == (str(uid), name)


@pytest.mark.parametrize("name", [
    "a \"b\" 'c' | d", "one\nv=1 kind=task end\r", "<script>", "=1+1", "-", "%41 100%", "\x1b[2J",
    "caf\udce9\udcff", "größe 計算", "x uid=0 state=failed"])
def test_odd_names_stay_text(node, name):
    node.task("run", "--name", name, "--batch", name, "--account", name, "--", "true")
    assert picked(node.end(), "name", "batch", "account", "state") == (name, name, name, "success")
    text = node.output.read_bytes()
    assert text.count(b"\n") == 2 and text.replace(b"\n", b"").decode().isprintable()


def test_the_longest_names_fit_in_a_line_however_they_are_encoded(node):
    program = node.folder / ("計" * 20)
    program.symlink_to("/bin/sh")
    node.task("run", "--name", "%" * 128, "--batch", " " * 128, "--account", "\udcff" * 64,
              "--", program, "-c", ":")
    assert picked(node.end(), "name", "batch", "account", "command") == (
        "%" * 128, " " * 128, "\udcff" * 64, "計" * 10)


@pytest.mark.parametrize("options, message", [
    (["--name", "x" * 129], "--name has 129 bytes, and the limit is 128"),
    (["--cpus", "0"], "--cpus needs a whole number from 1 to 4096, not '0'"),
    (["--cpus", "4097"], "--cpus needs a whole number from 1 to 4096"),
    (["--bach", "b"], "run has no option --bach")])
def test_wrong_usage_is_named_and_runs_nothing(idle_node, options, message):
    output, messages = idle_node.task("run", *options, "--", "echo", "ran", status=2)
    assert output == "" and message in messages


def test_the_command_runs_with_one_warning_when_the_collector_is_away(idle_node):
    output, messages = idle_node.task("run", "--", "sh", "-c", "echo ran; exit 5", status=5)
    assert output == "ran\n"
    assert messages.count("\n") == 1 and f"collector at {idle_node.control}" in messages


def test_the_command_runs_when_the_config_is_wrong(idle_node):
    idle_node.configure(epoch="soon")
    output, messages = idle_node.task("run", "--", "echo", "ran")
    assert output == "ran\n" and f"{idle_node.config}:5: epoch" in messages


def test_the_flag_beats_the_environment_which_beats_the_config(node):
    node.configure(control=node.folder / "absent")
    for flags, path in ([], node.control), (["--control", node.control], node.folder / "absent"):
        assert node.task("run", *flags, "--", "true",
                         env={**os.environ, "GRIDLOG_CONTROL": str(path)}) == ("", "")
    wait_for(lambda: len(node.lines("task", state="success")) == 2, "both ends")


def test_a_hung_collector_holds_nothing_up_and_counts_the_task_later(node):
    node.freeze()
    assert node.task("run", "--", "echo", "ran") == ("ran\n", "")
    finished = now_ms()
    node.thaw()
    assert node.end()["state"] == "success" and int(node.end()["ended"]) <= finished
    assert node.sample()["tasks_completed"] == "1"


def test_a_collector_that_starts_late_counts_the_task_from_its_true_start(idle_node):
    wrapper = started(idle_node, *UNTIL_TOLD)
    assert "the command runs anyway" in wrapper.stderr.readline()
    before_collector = now_ms()
    idle_node.start().line("task", state="running")
    assert finish(wrapper) == ""
    assert int(idle_node.end()["started"]) <= before_collector


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGKILL])
def test_a_task_outlives_a_restart_of_the_collector_and_is_counted_once(node, how):
    wrapper = started(node, *UNTIL_TOLD)
    first = node.line("task", state="running")
    node.stop(how)
    node.start()
    wait_for(lambda: node.lines("task")[-1]["stream"] != first["stream"], "the restatement")
    assert finish(wrapper) == ""
    assert node.end()["state"] == "success"
    assert {picked(line, "id", "started") for line in node.lines("task")} == {
        picked(first, "id", "started")}
    assert all(line["expires"] != line["at"] for line in node.lines("task"))
    assert node.sample()["tasks_completed"] == "1"


def test_a_task_that_ends_during_a_restart_keeps_its_outcome(node):
    wrapper = started(node, "--", "sh", "-c", "echo ready; echo $$; read line")
    command = int(wrapper.stdout.readline())
    node.line("task", state="running")
    node.stop()
    print(file=wrapper.stdin, flush=True)
    wait_for(lambda: not os.path.exists(f"/proc/{command}"), "the command's end")
    node.start()
    assert wrapper.wait(20) == 0 and wrapper.stderr.read() == ""
    assert node.end()["state"] == "success"


def test_an_end_that_no_collector_takes_gets_a_warning(node):
    wrapper = started(node, *UNTIL_TOLD)
    node.line("task", state="running")
    node.stop()
    assert "the task's end goes unrecorded" in finish(wrapper)


def test_a_killed_wrapper_expires_its_task_at_once_and_the_command_runs_on(node):
    wrapper = started(node, "--", "sh", "-c", "echo ready; read line; echo finished")
    node.line("task", state="running")
    wrapper.kill()
    [last] = wait_for(lambda: node.lines("task")[1:], "the task's last line")
    assert picked(last, "state", "ended", "expires") == ("running", None, last["at"])
    assert wrapper.communicate("\n", timeout=20)[0] == "finished\n"
    assert node.sample()["tasks_completed"] == "0"
    assert len(node.lines("task")) == 2


def test_tasks_that_run_side_by_side_are_each_counted_once(node):
    wrappers = [node.spawn("run", "--", "sh", "-c", f"exit {n % 4}") for n in range(40)]
    assert [wrapper.wait(60) for wrapper in wrappers] == [0, 1, 2, 3] * 10
    wait_for(lambda: len(node.lines("task", expires=None)) == 40, "every end")
    assert len({line["id"] for line in node.lines("task")}) == 40
    assert picked(node.sample(), "tasks_completed", "tasks_failed") == ("40", "30")
