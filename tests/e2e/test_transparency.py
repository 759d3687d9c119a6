"""Each guest in tests/guests/transparent checks itself, and must do as well when recorded."""
import os
import re
import signal
import subprocess

import pytest
from support import FOOTFALL, GUESTS, LEVELS, RUNS
from support import dump, footfall, guest, info, record, run, started

SOURCES = sorted((GUESTS / "transparent").glob("*.c"))


@pytest.mark.parametrize("level", LEVELS)
@pytest.mark.parametrize("source", SOURCES, ids=lambda source: source.stem)
def test_same_as_native(source, level, trace, tmp_path):
    path = guest(source)
    native = run(path, cwd=tmp_path).stdout
    assert ": ok" in native and "FAILED" not in native
    for _ in RUNS:
        assert record(trace, path, level=level, cwd=tmp_path).stdout == native
        footfall("verify", trace)


@pytest.mark.parametrize("name", ["stop_busy_child", "stop_routes", "hardened"])
def test_recording_stays_complete(name, trace, tmp_path):
    record(trace, guest(f"transparent/{name}.c"), level="flow", cwd=tmp_path)
    assert info(trace)["complete"]


def test_traced_child_is_reported_as_unrecorded(trace):
    result = record(trace, guest("transparent/traced_children.c"), level="flow")
    assert "got a tracer, so it ran on unrecorded" in result.stderr
    assert not info(trace)["complete"]


def test_status_is_that_of_the_last_thread(trace):
    status = run(guest("last_thread.c"), status=None).returncode
    record(trace, guest("last_thread.c"), status=status)
    assert info(trace)["images"][0]["exit_status"] == status


def test_turns_end_inside_blocks(trace):
    record(trace, guest("lost_update.c"), level="full")


def test_signal_arrives_once_by_either_route(trace):
    with started(FOOTFALL, "record", "-o", trace, guest("count_signals.c")) as recorder:
        recorder.stdout.readline()
        os.killpg(recorder.pid, signal.SIGTRAP)  # the recorder must survive it
        for _ in range(3):
            os.killpg(recorder.pid, signal.SIGRTMIN)
        recorder.send_signal(signal.SIGRTMIN)
        recorder.send_signal(signal.SIGRTMAX)
        assert recorder.wait(60) == 4
    assert info(trace)["complete"]


def test_signal_to_the_parent_reaches_the_recorders_parent(trace):
    child = "sh -c 'kill -USR1 $PPID; read line < /dev/stdin'"
    script = f"trap 'echo got; exit' USR1; {FOOTFALL} record -o {trace} {child} <&0 & wait"
    with started("bash", "-c", script, stdin=subprocess.PIPE) as shell:
        shell.wait(60)
        assert shell.stdout.readline() == "got\n"


@pytest.mark.parametrize(
    "deed, name",
    [
        ("selector", "mov"),
        ("stepped_rep", "stosb"),
        ("legacy_signal", "signal by int $0x80"),
        ("too_long", "the bytes 66 66"),
        ("engine_memory", "mprotect"),
        ("device", "mmap"),
        ("fault_events", "ioctl UFFDIO_API"),
    ],
)
def test_unsupported_stops_with_its_name_and_place(deed, name, trace):
    program = guest("unsupported.c", "-static", "-mno-red-zone")
    message = record(trace, program, deed, level="full", status=125).stderr.splitlines()[0]
    assert f" at {name}" in message and f" in {program}: " in message
    footfall("verify", trace)
    summary = info(trace)
    assert not summary["complete"]
    place = int(re.search(r"at (0x\w+) in", message)[1], 16)
    tail = dump(trace, "--from", summary["instructions"] - 1)
    last = [line for line in tail if line["event"] == "instr"][-1]
    assert 0 <= place - int(last["address"], 16) < 16


def test_invalid_instruction_gives_sigill(trace):
    program = guest("unsupported.c", "-static", "-mno-red-zone")
    record(trace, program, "invalid", status=-signal.SIGILL)
    assert info(trace)["complete"]
