"""Traces that each format version wrote go on reading the same."""
import pytest
from support import LEVELS, ROOT, dump, footfall, guest, info, record

TRACES = ROOT / "tests" / "traces"
COUNTS = dict(instructions=88, calls=4, syscalls=6, signals=1, threads=2, processes=1)
ACCESSES = dict(loads=28, stores=21, modifies=4)


def stored(name, version=1):
    return TRACES / f"v{version}-{name}.trace"


@pytest.mark.parametrize("version", [1, 2])
@pytest.mark.parametrize("level", LEVELS)
def test_opens_whole_with_its_figures(level, version):
    footfall("verify", stored(level, version))
    accesses = dict.fromkeys(ACCESSES, 0) if level == "flow" else ACCESSES
    expected = dict(format_version=version, level=level, complete=True, host="example")
    expected.update(COUNTS, **accesses)
    found = info(stored(level, version))
    assert {key: found[key] for key in expected} == expected
    assert [thread["instructions"] for thread in found["thread_list"]] == [82, 6]
    assert [(image["path"], image["exit_status"]) for image in found["images"]] == [
        ("/tmp/example/stored", 7)
    ]


@pytest.mark.parametrize("pinned", sorted(TRACES.glob("v*.txt")), ids=lambda path: path.stem)
def test_dump_is_the_pinned_one(pinned):
    trace = pinned.with_suffix(".trace")
    flags = ["--registers"] if info(trace)["level"] in ("full", "replay") else []
    assert footfall("dump", trace, *flags).stdout.splitlines() == pinned.read_text().splitlines()


def test_a_repeat_stores_its_own_address():
    """The program stores its variable's address in that variable, in each of its two images."""
    trace = stored("repeat", 2)
    lines = dump(trace)
    starts = [int(line["address"], 16) for line in lines if line.get("bytes") == "488d1df91f0000"]
    assert len(set(starts)) == 2
    stores = {(int(line["address"], 16), line.get("stored")) for line in lines if "op" in line}
    for start in starts:
        assert (start + 0x2000, (start + 0x2000).to_bytes(8, "little").hex()) in stores


def test_a_recording_replays_to_the_statuses_that_it_ended_with():
    """The statuses are the kernel's, from the recorded run. The log holds none of the values."""
    trace = stored("replay", 2)
    assert "ok, replayed" in footfall("verify", trace).stdout
    summary = info(trace)
    assert (summary["threads"], summary["processes"], summary["signals"]) == (3, 2, 1)
    assert (summary["host"], summary["fallbacks"]) == ("example", [])
    lines = dump(trace)
    assert sum(line["event"] == "instr" for line in lines) == summary["instructions"]

    def numbers(event, key):
        return [int.from_bytes(bytes.fromhex(line[key]), "little") for line in lines
                if line["event"] == event and line["address"] == "0x403000" and line.get(key)]

    random = numbers("memory", "bytes")[-1]
    timed, threaded, signalled, forked = numbers("mem", "stored")
    assert numbers("mem", "loaded")[0] == random and 0 < (timed - random) % 2**64 < 2**32
    assert threaded == timed + 7
    assert signalled == (threaded << 8 | threaded >> 56) % 2**64
    assert forked == 2**64 - 1 - signalled
    statuses = [image["exit_status"] for image in summary["images"]]
    assert statuses == [signalled & 0xff, forked & 0xff]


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
