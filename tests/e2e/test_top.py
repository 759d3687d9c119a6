"""`top` on LTTng's traces and on our own."""
import collections
import re

import pytest
from foreign_traces import event, write_lttng, write_tfile
from support import SAMPLES, footfall, footfall_json, guest, info, one_line, record, run


def context(pid, tid, name, misses):
    return dict(pid=pid, tid=tid, ppid=1, procname=name, perf_cpu_misses=misses)


def switch(time, cpu, running, previous, following):
    names = {0: "swapper", 10: "app", 11: "helper", 20: "other"}
    return event(time, "sched_switch", running, cpu, prev_comm=names[previous], prev_tid=previous,
                 next_comm=names[following], next_tid=following)


@pytest.fixture
def kernel(tmp_path):
    """CPU 0 runs thread 10 for 40 us and 20 for 60. CPU 1 runs 11 from 30 us to 80."""
    def app(misses):
        return context(10, 10, "app", misses)

    return write_lttng(tmp_path / "kernel", [
        event(0, "syscall_entry_open", app(100), filename="/a", flags=0),
        event(2, "syscall_exit_open", app(105), ret=3),
        event(10, "syscall_entry_read", app(105), fd=3),
        event(15, "syscall_exit_read", app(110), ret=500),
        switch(30, 1, context(0, 0, "swapper", 9000), 0, 11),
        switch(40, 0, app(120), 10, 20),
        event(45, "syscall_entry_sendfile64", context(10, 11, "helper", 9001), 1,
              out_fd=7, in_fd=3),
        event(60, "syscall_exit_sendfile64", context(10, 11, "helper", 9002), 1, ret=30),
        switch(80, 1, context(10, 11, "helper", 9003), 11, 0),
        event(90, "syscall_entry_read", context(20, 20, "other", 127), fd=3),
        event(100, "syscall_exit_read", context(20, 20, "other", 127), ret=-9),
    ])


def columns(rows, *keys):
    return [tuple(row[key] for key in keys) for row in rows]


def test_totals(kernel):
    top = footfall_json("top", kernel)
    assert (top["duration"], top["cpu_time_from"]) == (100_000, "sched_switch")
    assert columns(top["threads"], "tid", "name", "cpu_time", "bytes_read", "counters") == [
        (20, "other", 60_000, 0, {"perf_cpu_misses": 7}),
        (11, "helper", 50_000, 30, {"perf_cpu_misses": 3}),
        (10, "app", 40_000, 500, {"perf_cpu_misses": 20}),
    ]
    assert columns(top["processes"], "pid", "name", "cpu_time", "bytes_read", "bytes_written") == [
        (10, "app", 90_000, 530, 30), (20, "other", 60_000, 0, 0)]
    assert columns(top["files"], "name", "bytes_read", "reads", "bytes_written") == [
        ("/a", 530, 2, 0), ("(fd 7 of 10)", 0, 0, 30)]
    assert columns(top["syscalls"], "name", "calls", "failed_calls", "call_time",
                   "longest_call") == [
        ("read", 2, 1, 15_000, 10_000), ("sendfile64", 1, 0, 15_000, 15_000),
        ("open", 1, 0, 2000, 2000)]


def test_text(kernel):
    lines = [line.split() for line in footfall("top", kernel, "--limit", 1).stdout.splitlines()]
    assert "10 0.000090 90.0 530 bytes 30 bytes 3 23 app".split() in lines
    assert "2 1 0.000015 0.000010 read".split() in lines
    assert "and 2 more; see --limit".split() in lines


def test_a_run_is_shared_out_among_intervals(kernel):
    intervals = footfall_json("top", kernel, "--interval", "0.035ms")["intervals"]
    assert columns(intervals, "start", "duration") == [(0, 35_000), (35_000, 35_000),
                                                       (70_000, 30_000)]
    assert [dict(columns(interval["threads"], "tid", "cpu_time")) for interval in intervals] == [
        {10: 35_000, 11: 5000}, {10: 5000, 11: 35_000, 20: 30_000}, {11: 10_000, 20: 30_000}]


def test_a_filter_narrows_every_table(kernel):
    top = footfall_json("top", kernel, "--tid", 11)
    assert columns(top["processes"], "pid", "cpu_time") == [(10, 50_000)]
    assert columns(top["syscalls"], "name") == [("sendfile64",)]
    assert top["files"][0]["bytes_read"] + top["files"][0]["bytes_written"] == 30


def test_without_switches_cpu_time_is_time_outside_calls(tmp_path):
    app = dict(vpid=5, vtid=5)
    top = footfall_json("top", write_lttng(tmp_path / "calls", [
        event(0, "syscall_entry_getpid", app), event(1, "syscall_exit_getpid", app, ret=5),
        event(8, "syscall_entry_pause", app), event(50, "syscall_exit_pause", app, ret=-4),
    ]))
    assert top["cpu_time_from"] == "outside_syscalls" and top["threads"][0]["cpu_time"] == 7000


@pytest.mark.parametrize("interval, cause", [("0", "not a time"), ("1 week", "not a time"),
                                             ("nan", "not a time"), ("1ns", "intervals")])
def test_bad_intervals(kernel, interval, cause):
    assert cause in one_line(footfall("top", kernel, "--interval", interval, status=2).stderr)


def test_a_trace_without_times_is_refused(tmp_path):
    path = write_tfile(tmp_path / "frames.tf", [(b"", 0, b"", 0)])
    assert "no times" in one_line(footfall("top", path, status=2).stderr)


def test_our_own_trace(trace, tmp_path):
    record(trace, guest("file_traffic.c"), level="flow", cwd=tmp_path)
    top, summary = footfall_json("top", trace), info(trace)
    (data,) = [row for row in top["files"] if row["name"] == "data"]
    assert columns([data], "bytes_read", "reads", "bytes_written", "writes") == [(1000, 1, 3070, 4)]
    assert sorted(columns(top["threads"], "name", "bytes_written")) == [
        ("file_traffic", 70), ("file_traffic", 3000), ("reader", 0)]
    assert len(top["processes"]) == 2
    assert sum(row["calls"] for row in top["syscalls"]) == summary["syscalls"]
    assert ("chdir", 1, 1) in columns(top["syscalls"], "name", "calls", "failed_calls")
    assert sum(row["counters"]["instructions"] for row in top["processes"]) == (
        summary["instructions"])

    intervals = footfall_json("top", trace, "--interval", f"{top['duration'] // 5}ns")["intervals"]
    for key in ("cpu_time", "calls", "bytes_written"):
        assert sum(row[key] for part in intervals for row in part["threads"]) == (
            sum(row[key] for row in top["threads"])) > 0


def test_descriptors_are_followed_through_exec(trace, tmp_path):
    (tmp_path / "in").write_bytes(bytes(12345))
    record(trace, "sh", "-c", "cat <in >out; true", level="flow", cwd=tmp_path)
    top = footfall_json("top", trace, "--name", "cat")
    files = columns(top["files"], "name", "bytes_read", "bytes_written")
    assert ("in", 12345, 0) in files and ("out", 0, 12345) in files
    assert columns(top["processes"], "name") == [("cat",)]


@pytest.mark.skipif(not SAMPLES.exists(), reason="no folder of samples")
def test_a_real_kernel_trace_against_babeltrace():
    folder = SAMPLES / "tracecompass" / "bug446190"
    listing = run("babeltrace2", "--clock-cycles", folder).stdout
    top = footfall_json("top", folder)
    assert dict(columns(top["syscalls"], "name", "calls")) == (
        collections.Counter(re.findall(r" sys_(\w+):", listing)))

    since, running, expected = {}, {}, collections.Counter()
    for time, cpu, rest in re.findall(r"^\[(\d+)\].*?cpu_id = (\d+)(.*)", listing, re.M):
        since.setdefault(cpu, int(time))
        if switched := re.search(r"prev_tid = (\d+).*next_tid = (\d+)", rest):
            running[cpu] = int(switched[1])
        if cpu in running:
            expected[running[cpu]] += int(time) - since[cpu]
            since[cpu] = int(time)
        if switched:
            running[cpu] = int(switched[2])
    del expected[0]
    assert {row["tid"]: row["cpu_time"] for row in top["threads"] if row["cpu_time"]} == expected
