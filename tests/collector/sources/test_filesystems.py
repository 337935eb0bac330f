"""Lustre, NFS and GPFS."""

import shutil
import time
from pathlib import Path

import pytest

from support import wait_for
from support.collector import holds
from support.hardware import (Tool, children, lines_of, lustre, mounts, nfs_mount, probe,
                              replace, sample_until)


def filesystems(collector, node):
    return lines_of(collector, node, "filesystem", "name")


@pytest.mark.parametrize("file, folder, read, written, opens", [
    ("llite-stats-2015.txt", "proc/fs", 1003, 203517, 33),
    ("llite-stats-2017-usecs.txt", "proc/fs", 48567943168, 107462907658240, 10271),
    ("lctl-get_param-2.14.txt", "sys/kernel/debug", 0, 0, 35955554),
    ("llite-stats-2025-start_time.txt", "sys/kernel/debug", 96, 176653, 45)])
def test_captured_lustre_statistics_give_their_known_values(
        samples, machine, file, folder, read, written, opens):
    text = (samples / "lustre" / file).read_text().rpartition(".stats=\n")[2]
    machine.write(f"{folder}/lustre/llite/my-fs-ffff880378305c00/stats", text)
    readings = probe(machine.root)
    assert [int(readings[f"lustre.my-fs.{key}"]) for key in ("read_bytes", "write_bytes", "opens")
            ] == [read, written, opens]


def test_lustre_mounts_of_one_name_are_one_line_and_an_idle_one_has_none(machine, begin):
    for instance in ("work-a1", "work-b2", "home-c3"):
        lustre(machine, instance)
    collector = begin()
    lustre(machine, "work-a1", read=500, opens=2)
    lustre(machine, "work-b2", read=100, written=300)
    node = collector.sample()
    [line] = filesystems(collector, node).values()
    assert (line["type"], line["name"]) == ("lustre", "work")
    holds(line, read_bytes=600, write_bytes=300, reads=6, writes=3, opens=2, meta_ops=2,
          timeouts=None)
    holds(node, fs_read_bytes=600, fs_write_bytes=300, fs_ops=11)


@pytest.mark.parametrize("instance, read", [("work-a1", 100), ("work-a1", 2 ** 64 - 1),
                                            ("work-b2", 90000)],
                         ids=["cleared", "near 2^64", "remounted"])
def test_lustre_statistics_that_restart_give_a_gap(machine, begin, instance, read):
    lustre(machine, "work-a1", read=5000)
    collector = begin()
    shutil.rmtree(machine.root / "sys/fs/lustre/llite/work-a1")
    lustre(machine, instance, read=read)
    node = collector.sample()
    holds(node, fs_read_bytes=None)
    holds(filesystems(collector, node)["work"], read_bytes=None)


def test_lustre_without_debugfs_is_said_once_and_leaves_the_sum_unknown(machine, begin):
    lustre(machine, "work-a1")
    shutil.rmtree(machine.root / "sys/kernel/debug")
    mounts(machine, nfs_mount("s:/home", "/home", 50))
    collector = begin()
    for read in (100, 200, 300):
        mounts(machine, nfs_mount("s:/home", "/home", 50, read=read))
        node = collector.sample()
        holds(node, fs_read_bytes=None)
        holds(filesystems(collector, node)["s:/home"], read_bytes=100)
    [message] = collector.said("source lustre")
    assert "needs root, and debugfs mounted" in message and "work-a1/stats: No such" in message


@pytest.mark.parametrize("modes, is_named", [("[none] integrity confidentiality", False),
                                             ("none [integrity] confidentiality", True),
                                             ("none integrity [confidentiality]", True)])
def test_lustre_that_cannot_be_read_under_kernel_lockdown_names_it(machine, begin, modes, is_named):
    lustre(machine, "work-a1")
    shutil.rmtree(machine.root / "sys/kernel/debug")
    machine.write("sys/kernel/security/lockdown", f"{modes}\n")
    collector = begin()
    collector.sample()
    [message] = collector.said("source lustre")
    assert ("lockdown" in message, "needs root" in message) == (is_named, not is_named)


@pytest.mark.parametrize("file, export, known", [
    ("mountstats-el8.7-nfs-rdma.txt", "example.com:/group",
     [5990252963873, 271047280191, 1730835995062, 212213971093]),
    ("mountstats-el8.7-nfs-rdma.txt", "example.com:/work",
     [41568180225, 14269941286, 23191576124, 14729236454]),
    ("mountstats-el8-rpc1.0.txt", "192.168.122.24:/exports", [0, 1048576, 0, 1048576]),
    ("mountstats-el8-rpc1.0.txt", "rhel8u0-node2-beta:/exports", [0, 1048576, 0, 1048576])])
def test_captured_nfs_statistics_give_their_known_bytes(samples, machine, file, export, known):
    machine.write("proc/self/mountstats", (samples / "procfiles" / file).read_text())
    readings = probe(machine.root)
    assert [int(readings[f"nfs.{export}.{key}_bytes"])
            for key in ("read", "write", "server_read", "server_write")] == known


@pytest.mark.parametrize("tree", ["node-exporter", "procfs-hfi1-mlx4-mlx5"])
def test_a_captured_export_that_is_mounted_again_counts_once(captured, tree):
    readings = probe(captured(tree))
    assert [readings[f"nfs.192.168.1.1:/srv/test.{key}"]
            for key in ("read_bytes", "server_read_bytes", "reads")] == [
        "1207640230", "1210214218", "1298"]


def test_nfs_mounts_count_once_for_each_superblock(machine, begin):
    def mount_all(**figures):
        mounts(machine, nfs_mount("s:/home/a", "/home/a", 50, **figures),
               nfs_mount("s:/home/b", "/home/b", 50, **figures),
               nfs_mount("s:/data", "/data", 51, **figures),
               nfs_mount("s:/data", "/data\\040ro", 52, **figures))

    mount_all()
    lustre(machine, "work-a1")
    collector = begin()
    mount_all(age=90060, read=1000, direct=24, written=50, getattrs=8, timeouts=1)
    lustre(machine, "work-a1", written=7)
    node = collector.sample()
    lines = filesystems(collector, node)
    assert sorted(lines) == ["s:/data", "s:/home/a", "work"]
    holds(lines["s:/home/a"], read_bytes=1024, write_bytes=50, server_read_bytes=500, reads=10,
          meta_ops=8, opens=4, timeouts=1)
    holds(lines["s:/data"], read_bytes=2048)
    holds(node, fs_read_bytes=3072, fs_write_bytes=157, fs_ops=54)


def test_an_automounter_leaves_a_gap_only_where_a_count_was_lost(machine, begin):
    home = nfs_mount("s:/home", "/home", 50)
    mounts(machine, home, nfs_mount("s:/idle", "/idle", 51))
    collector = begin()
    mounts(machine, home, nfs_mount("s:/new", "/new", 52, age=0, read=700))
    holds(collector.sample(), fs_read_bytes=700)
    mounts(machine, home)
    holds(collector.sample(), fs_read_bytes=None)
    mounts(machine, nfs_mount("s:/home", "/home", 50, age=3, read=900))
    holds(collector.sample(), fs_read_bytes=None)
    holds(collector.sample(), fs_read_bytes=0)


IO_S = "_io_s_ _n_ 10.0.0.1 _nn_ n1 _rc_ 0 _t_ 1 _tu_ 2 _br_ 0 _bw_ 0 _oc_ 1 _iu_ 0"


def reply(read=0, opens=0):
    return (f"echo _fs_io_s_ _n_ 10.0.0.1 _nn_ n1 _rc_ 0 _t_ 1 _tu_ 2 _cl_ c _fs_ scratch _d_ 4 "
            f"_br_ {read} _bw_ 9 _oc_ {opens} _cc_ {opens} _rdc_ {read // 100} _wc_ 1 "
            "_dir_ 0 _iu_ 0")


@pytest.fixture
def mmpmon(machine, short_dir, monkeypatch):
    """Its `answers` is the script that it runs for fs_io_s."""
    mounts(machine, gpfs=True)
    tool = Tool(short_dir, monkeypatch, "mmpmon")
    tool.answers = lambda script: replace(short_dir / "answer", f"{script}\n")
    tool.does(f"while read -r request; do case $request in fs_io_s) . {short_dir}/answer;; "
              f"io_s) echo {IO_S};; esac; done")
    tool.answers(reply())
    return tool


@pytest.mark.parametrize("file, known", [
    ("fs_io_s-two-filesystems.txt", {"scratch.read_bytes": 205607400434, "project.read_bytes": 0,
                                     "scratch.write_bytes": 74839282351, "project.write_bytes": 0,
                                     "scratch.reads": 59420404, "project.meta_ops": 1195}),
    ("fs_io_s-ess.txt", {"cesroot.read_bytes": 224331, "cesroot.write_bytes": 225922})])
def test_captured_output_of_mmpmon_gives_its_known_values(samples, machine, mmpmon, file, known):
    mmpmon.does(f"read -r _; cat {samples}/mmpmon/{file} {samples}/mmpmon/io_s-ess.txt; read -r _")
    readings = probe(machine.root)
    known = {**known, "read_bytes": 0, "write_bytes": 0}
    assert {key: int(readings[f"gpfs.{key}"]) for key in known} == known


def test_one_mmpmon_serves_every_sample_and_ends_with_the_collector(begin, mmpmon):
    collector = begin()
    mmpmon.answers(reply(read=1200, opens=3))
    node = collector.sample()
    holds(filesystems(collector, node)["scratch"], read_bytes=1200, write_bytes=0, meta_ops=6)
    holds(node, fs_read_bytes=1200, fs_ops=18)
    mmpmon.answers(reply(read=100))
    holds(collector.sample(), fs_read_bytes=None, fs_write_bytes=None)
    assert [arguments for _, *arguments in mmpmon.starts()] == [["-p", "-s"]]
    assert collector.stop() == 0
    assert mmpmon.running() == []


def test_an_mmpmon_that_buffers_its_output_to_a_pipe_is_heard(machine, mmpmon):
    mmpmon.does(f"exec sed -e 's/^io_s$/{IO_S}/' -e 's/^fs_io_s$/{reply(read=5)[5:]}/'")
    assert probe(machine.root)["gpfs.scratch.read_bytes"] == "5"


@pytest.mark.parametrize("script, said", [
    ("exit 111", "mmpmon exited with 111"),
    ("echo no daemon >&2; exit 111", "mmpmon printed no counters, but: no daemon"),
    ("kill -9 $$", "mmpmon was ended by signal 9"),
    (f"printf %s '{reply(read=900)[5:]}'; exit", "mmpmon exited with 0"),
    (reply(read=900).partition(" _bw_")[0], "mmpmon printed no counters, but: _fs_io_s_"),
    ("echo _fs_io_s_ _n_ 1 _rc_ 1 _t_ 1 _tu_ 2 _cl_ - _fs_ -", "printed no counters"),
    (r"printf '\377\033[2J\000junk\n'", r"printed no counters, but: \xff\x1b[2J"),
    ("exec cat /dev/zero", "mmpmon printed more than 1024 lines"),
    (f"exec yes {reply()[5:]}", "mmpmon printed more than 1024 lines")],
    ids=["exits", "complains", "killed", "cut off", "half a line", "refuses", "junk", "zeros",
         "endless"])
def test_an_mmpmon_that_dies_or_prints_garbage_is_a_gap_and_is_replaced(
        begin, mmpmon, script, said):
    collector = begin()
    mmpmon.answers(script)
    holds(collector.sample(), fs_read_bytes=None, load1=1.5)
    [message] = collector.said("source gpfs")
    assert said.lower() in message.lower()
    assert mmpmon.running() == []
    mmpmon.answers(reply(read=5000))
    holds(sample_until(collector, "fs_read_bytes"), fs_read_bytes=0)


def test_an_mmpmon_that_keeps_failing_is_started_less_and_less_often(begin, mmpmon):
    mmpmon.does("exit 1")
    began = time.monotonic()
    collector = begin()
    for _ in range(20):
        collector.sample()
    assert 2 <= len(mmpmon.starts()) <= 2 + time.monotonic() - began
    assert len(collector.said("source gpfs")) == 1


def test_an_mmpmon_that_hangs_is_ended_and_the_other_sources_go_on(machine, start, mmpmon):
    sleeper = machine.root / "sleeper"
    mmpmon.answers(f"sleep 600 & echo $! >>{sleeper}; wait")
    lustre(machine, "work-a1", read=100)
    collector = start(epoch="1s")
    wait_for(lambda: collector.said("source gpfs: its process"), "the deadline")
    assert collector.said("source gpfs")[0].endswith("did not answer within 500 ms")
    wait_for(lambda: collector.records("node"), "a sample")
    lustre(machine, "work-a1", read=300)
    wait_for(lambda: any(line["read_bytes"] == "200" for line in collector.records("filesystem")),
             "Lustre's line")
    for node in collector.records("node"):
        holds(node, fs_read_bytes=None, load1=1.5)

    mmpmon.answers(reply())
    collector.reload()
    wait_for(lambda: collector.records("node")[-1]["fs_read_bytes"], "GPFS to come back")
    assert len(mmpmon.running()) == 1 and len(children(collector.process.pid)) == 2
    assert not any(Path(f"/proc/{pid}").exists() for pid in sleeper.read_text().split())


def test_gpfs_without_mmpmon_is_said(machine, monkeypatch):
    if Path("/usr/lpp/mmfs/bin/mmpmon").exists():
        pytest.skip("this machine has a real mmpmon")
    mounts(machine, gpfs=True)
    monkeypatch.setenv("PATH", "/nowhere")
    assert probe(machine.root)["source.gpfs"] == (
        "missing: mmpmon is neither in PATH nor in /usr/lpp/mmfs/bin")
