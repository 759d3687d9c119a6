"""What the trace says of a system call's writes, against the bytes that it really changed."""
from dataclasses import dataclass

import pytest
from support import dump, guest, record

ARENA, SIZE, SAVED = 0x10000000, 8192, 40  # as in kernel/arena.h
FILLS = (0xAA, 0x55)


@dataclass
class Call:
    expected: str
    text: str
    before: bytes
    after: bytes
    events: list

    def changed(self):
        return {i for i, (old, new) in enumerate(zip(self.before, self.after)) if old != new}

    def covered(self, source):
        """The offsets in the arena that its memory events of that source cover."""
        offsets = set()
        for event in self.events:
            if event["event"] == "memory" and event["source"] == source:
                start = int(event["address"], 16) - ARENA
                offsets.update(range(max(start, 0), min(start + event["size"], SIZE)))
        return offsets


def is_save(event):
    return (
        event["event"] == "syscall"
        and event["name"] == "write"
        and int(event["arguments"][0], 16) == SAVED
    )


def observe(folder, name, level):
    """Records a guest of kernel/arena.h. Returns the trace and its calls, each with both fills."""
    trace = folder / "trace"
    lines = record(trace, guest(f"kernel/{name}"), level=level, cwd=folder).stdout.splitlines()
    saved = (folder / "saved").read_bytes()
    images = [saved[i : i + SIZE] for i in range(0, len(saved), SIZE)]
    stretches = [[]]
    for event in dump(trace, "--events"):
        if is_save(event):
            stretches.append([])
        stretches[-1].append(event)
    assert len(images) == len(stretches) - 1 == 2 * len(lines)
    return trace, [
        Call(*line.split("\t"), *images[2 * i : 2 * i + 2], stretches[2 * i + 1])
        for i, line in enumerate(lines)
    ]


@pytest.fixture(scope="module", params=["memory", "full"])
def observed(request, tmp_path_factory):
    return request.param, *observe(tmp_path_factory.mktemp("calls"), "calls.c", request.param)


def both_fills(calls):
    half = len(calls) // 2
    pairs = [pair for pair in zip(calls[:half], calls[half:]) if pair[0].expected != "missing"]
    assert len(pairs) > 100
    return pairs


def test_every_changed_byte_is_in_an_event(observed):
    _, _, calls = observed
    missed = {
        call.text: sorted(call.changed() - call.covered("syscall") - call.covered("perhaps"))
        for call in calls
    }
    assert {text: offsets for text, offsets in missed.items() if offsets} == {}


def test_no_byte_is_blamed_that_was_not_written(observed):
    _, _, calls = observed
    wrong = {}
    for one, other in both_fills(calls):
        # An input may be written back as it was.
        inputs = {i for i, pair in enumerate(zip(one.before, other.before)) if pair != FILLS}
        written = one.changed() | other.changed() | inputs
        extra = one.covered("syscall") & other.covered("syscall") - written
        if one.expected == "padded":
            extra = {i for i in extra if written.isdisjoint(range(i - 7, i))}
        if extra:
            wrong[one.text] = sorted(extra)
    assert wrong == {}


def test_common_calls_are_exact_and_the_others_bounded(observed):
    _, _, calls = observed
    doubtful = [call for call in calls if call.covered("perhaps") and call.expected != "missing"]
    assert [call.text for call in doubtful if call.expected != "bounded"] == []
    assert [call.text for call in doubtful if len(call.covered("perhaps")) == SIZE] == []


def test_events_hold_the_real_bytes_only_at_level_full(observed):
    level, _, calls = observed
    for call in calls:
        state = bytearray(call.before)
        for event in call.events:
            start = int(event["address"], 16) - ARENA if event["event"] == "memory" else -1
            if 0 <= start < SIZE and event["bytes"]:
                state[start : start + event["size"]] = bytes.fromhex(event["bytes"])
        assert state == (call.after if level == "full" else call.before), call.text


@pytest.mark.parametrize(
    "command",
    [
        ["ls", "-l", "/usr"],
        ["bash", "-c", "echo $(echo a | cat) > file; read line < file; sleep 0.01 & wait"],
        ["/usr/bin/python3", "-I", "-c", "import subprocess; subprocess.run('true')"],
        ["make", "-j2", "-f", "/dev/null", "--eval", "all: a b\na b: ; @true"],
        ["git", "init", "-q", "."],
    ],
    ids=lambda command: command[0],
)
def test_common_programs_leave_no_doubt(command, trace, tmp_path):
    record(trace, *command, cwd=tmp_path)
    writes = [event for event in dump(trace, "--events") if event["event"] == "memory"]
    assert len(writes) > 10
    assert {event["source"] for event in writes} <= {"syscall", "signal"}
