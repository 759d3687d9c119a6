"""Crashes, kills, full disks and damaged files: what is whole stays readable."""
import json
import os
import random
import resource
import signal
import struct
import subprocess
import time
from pathlib import Path

import psutil
import pytest
from support import (
    FOOTFALL,
    LEVELS,
    RUNS,
    TIMEOUT,
    dump,
    footfall,
    footfall_json,
    guest,
    info,
    one_line,
    program,
    record,
    started,
    wait_until,
)

STORES = 30_000_000  # for scatter.c: about 75 MB of trace


def segments_made_by(pids):
    rows = [line.split() for line in Path("/proc/sysvipc/shm").read_text().splitlines()[1:]]
    return [row for row in rows if int(row[4]) in pids]


def is_running(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def tree_of(pid):
    return [psutil.Process(pid), *psutil.Process(pid).children(recursive=True)]


def assert_nothing_stays(processes):
    wait_until(lambda: not any(map(is_running, processes)))
    wait_until(lambda: not segments_made_by([process.pid for process in processes]), timeout=5)


def assert_incomplete_but_readable(trace):
    summary = footfall_json("info", trace, status=None)
    assert summary["complete"] is False and summary["incomplete_reason"]
    if summary["instructions"]:
        last = footfall("dump", trace, "--from", summary["instructions"] - 1, status=None)
        assert last.returncode in (0, 1) and last.stdout
    return summary


def recording_scatter(trace, stores):
    command = [FOOTFALL, "record", "-o", trace, "--", guest("scatter.c"), stores, "announce"]
    return started(*command, stdin=subprocess.PIPE)


def wait_for_chunks(trace):
    wait_until(lambda: trace.exists() and trace.stat().st_size > 8 << 20)


@pytest.mark.parametrize("level", LEVELS)
@pytest.mark.parametrize(
    "name, number", [("die_segv", signal.SIGSEGV), ("die_abort", signal.SIGABRT)]
)
def test_crash_leaves_a_complete_trace(name, number, level, trace):
    record(trace, program(f"transparent/{name}"), level=level, status=-number)
    summary = info(trace)
    assert summary["complete"]
    tail = dump(trace, "--from", summary["instructions"] - 1)
    assert "signal" in [line["event"] for line in tail]


def test_program_that_kills_itself_loses_nothing(trace):
    record(trace, guest("scatter.c"), 1_000_000, "kill", status=-signal.SIGKILL)
    assert info(trace)["stores"] > 1_000_000


def test_program_killed(trace):
    with recording_scatter(trace, 10**12) as recorder:
        pid = int(recorder.stdout.readline())
        wait_for_chunks(trace)
        processes = tree_of(recorder.pid)
        os.kill(pid, signal.SIGKILL)
        assert recorder.wait(TIMEOUT) == -signal.SIGKILL
        assert_nothing_stays(processes)
    summary = assert_incomplete_but_readable(trace)
    assert summary["stores"] > 1_000_000 and "kill" in summary["incomplete_reason"].lower()


def test_recorder_killed(trace):
    with recording_scatter(trace, STORES) as recorder:
        pid = int(recorder.stdout.readline())
        wait_for_chunks(trace)
        processes = tree_of(recorder.pid)
        for process in processes:
            if process.pid != pid:
                process.kill()
        assert recorder.communicate("\n", TIMEOUT)[0] == "done\n"
        assert_nothing_stays(processes)
    assert assert_incomplete_but_readable(trace)["stores"] > 1_000_000


def test_stalled_recorder_drops_nothing(trace):
    with recording_scatter(trace, STORES) as recorder:
        running = psutil.Process(int(recorder.stdout.readline()))
        recorder.send_signal(signal.SIGSTOP)
        wait_until(lambda: running.status() == psutil.STATUS_SLEEPING)
        time.sleep(1.5)  # through several of the engine's timed waits
        recorder.send_signal(signal.SIGCONT)
        recorder.communicate("\n", TIMEOUT)
    summary = info(trace)
    assert summary["complete"] and STORES < summary["stores"] < STORES + 100_000


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP], ids=str)
def test_signal_to_footfall_ends_the_program_and_the_trace(number, trace):
    with recording_scatter(trace, 10**12) as recorder:
        recorder.stdout.readline()
        processes = tree_of(recorder.pid)
        recorder.send_signal(number)
        assert recorder.wait(TIMEOUT) == -number
        assert_nothing_stays(processes)
    assert info(trace)["complete"]


def test_full_disk(trace):
    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (12 << 20, 12 << 20))

    result = record(trace, guest("scatter.c"), STORES, preexec_fn=limit_file_size, status=125)
    assert result.stdout == "done\n" and "File too large" in result.stderr
    assert assert_incomplete_but_readable(trace)["stores"] > 1_000_000


@pytest.fixture(scope="module")
def small_trace(tmp_path_factory):
    path = tmp_path_factory.mktemp("small") / "small.trace"
    record(path, program("exact/rep_string"), status=104)
    return path.read_bytes()


def sample_of_offsets(content, count=200):
    """Both ends and a seeded choice of the rest; every offset when tests are repeated."""
    offsets = range(len(content))
    if len(RUNS) > 1:
        return offsets
    return [*offsets[:40], *offsets[-40:], *random.Random(1).sample(offsets, count)]


def test_cut_at_any_byte(small_trace, trace):
    for size in sample_of_offsets(small_trace):
        trace.write_bytes(small_trace[:size])
        result = footfall("info", trace, "--json", status=None)
        if result.stdout:
            assert json.loads(result.stdout)["complete"] is False, size
        else:
            assert result.returncode in (1, 2) and one_line(result.stderr), size
        assert footfall("verify", trace, status=None).returncode in (1, 2), size


def test_every_whole_chunk_survives_a_cut(trace):
    record(trace, guest("scatter.c"), 10_000_000)
    size, stores = trace.stat().st_size, info(trace)["stores"]
    for fraction in (0.999, 0.75, 0.5):
        os.truncate(trace, int(size * fraction))
        assert fraction - 0.2 < assert_incomplete_but_readable(trace)["stores"] / stores <= 1


def test_verify_catches_a_changed_byte(small_trace, trace):
    for offset in sample_of_offsets(small_trace):
        changed = bytearray(small_trace)
        changed[offset] ^= 1 << offset % 8
        trace.write_bytes(changed)
        result = footfall("verify", trace, status=None)
        # A changed magic or version makes it another kind of file, which is an error.
        assert result.returncode == (2 if offset < 12 else 1), offset
        assert str(trace) in result.stdout + result.stderr


def test_verify_catches_an_added_byte(small_trace, trace):
    trace.write_bytes(small_trace + b"\0")
    footfall("verify", trace, status=1)


@pytest.mark.parametrize("command", ["info", "verify", "dump"])
def test_files_that_are_not_traces(command, small_trace, trace, tmp_path):
    trace.write_bytes(small_trace[:8] + struct.pack("<I", 4711) + small_trace[12:])
    (tmp_path / "empty").touch()
    os.mkfifo(tmp_path / "fifo")
    causes = {
        trace: "4711",
        "/bin/true": "not a",
        tmp_path / "empty": "",
        tmp_path / "fifo": "",
        tmp_path / "missing": "No such file",
        tmp_path: "",
    }
    for path, cause in causes.items():
        result = footfall(command, path, status=2, timeout=10)
        assert str(path) in one_line(result.stderr) and cause in result.stderr
        assert result.stdout == ""
