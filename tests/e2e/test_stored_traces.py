"""Traces that format version 1 wrote go on reading the same."""
import pytest
from support import LEVELS, ROOT, dump, footfall, guest, info, record

TRACES = ROOT / "tests" / "traces"
COUNTS = dict(instructions=88, calls=4, syscalls=6, signals=1, threads=2, processes=1)
ACCESSES = dict(loads=28, stores=21, modifies=4)


def stored(level):
    return TRACES / f"v1-{level}.trace"


@pytest.mark.parametrize("level", LEVELS)
def test_opens_whole_with_its_figures(level):
    footfall("verify", stored(level))
    accesses = dict.fromkeys(ACCESSES, 0) if level == "flow" else ACCESSES
    expected = dict(format_version=1, level=level, complete=True, host="example")
    expected.update(COUNTS, **accesses)
    found = info(stored(level))
    assert {key: found[key] for key in expected} == expected
    assert [thread["instructions"] for thread in found["thread_list"]] == [82, 6]
    assert [(image["path"], image["exit_status"]) for image in found["images"]] == [
        ("/tmp/example/stored", 7)
    ]


@pytest.mark.parametrize("level", LEVELS)
def test_dump_is_the_pinned_one(level):
    flags = ["--registers"] if level == "full" else []
    printed = footfall("dump", stored(level), *flags).stdout
    assert printed.splitlines() == stored(level).with_suffix(".txt").read_text().splitlines()


def main_thread_steps(trace):
    """The two threads may take turns differently, and their ids differ from run to run. Where a
    signal's frame lies depends on the processor's vector registers. The faulting `rep` stores the
    low byte of futex's result, which is EAGAIN if the other thread has ended already."""
    keys = ("event", "address", "bytes", "op", "size", "loaded", "stored")
    steps, in_handler, result = [], False, None
    for line in dump(trace):
        if line["event"] == "syscall_return":
            result = line["result"]
        if line["event"] == "faulted_mem" and "stored" in line:
            assert line.pop("stored") == f"{result & 0xff:02x}"
        if line["event"] in ("signal", "signal_return"):
            in_handler = line["event"] == "signal"
        if in_handler and line["event"] == "mem":
            del line["address"]
        if line["event"] in ("instr", "mem", "faulted_mem") and line["tid"] == line["pid"]:
            steps.append([line.get(key) for key in keys])
    return steps


@pytest.mark.parametrize("level", LEVELS)
def test_a_new_recording_has_the_same_steps(trace, level):
    record(trace, guest("stored.S"), level=level, status=7)
    assert main_thread_steps(trace) == main_thread_steps(stored(level))
