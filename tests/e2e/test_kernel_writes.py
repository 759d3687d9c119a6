"""What the trace says of a system call's writes, against the bytes that it really changed."""
import ctypes
from dataclasses import dataclass

import pytest
from support import BUILD, LEVELS, dump, footfall_json, guest, record

ctypes.CDLL(str(BUILD / "lib" / "libfootfall.so.1"))  # once loaded, it is found by its name
import footfall as ff  # noqa: E402

pytestmark = pytest.mark.filterwarnings("ignore::footfall.DebugInfoWarning")

ARENA, SIZE, SAVED = 0x10000000, 8192, 40  # as in kernel/arena.h
FILLS = (0xAA, 0x55)


@dataclass
class Call:
    expected: str
    text: str
    before: bytes
    after: bytes
    events: list
    position: int  # where `after` was saved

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

    def state(self):
        """The arena afterwards by its events alone, with None for a byte that they void."""
        state = list(self.before)
        for event in self.events:
            start = int(event.get("address", "0x0"), 16) - ARENA
            if event["event"] in ("map", "memory") and 0 <= start < SIZE:
                size = min(event["size"], SIZE - start)
                given = bytes.fromhex(event.get("bytes") or "")[:size]
                rest = 0 if event.get("content") == "zero" else None
                state[start:start + size] = [*given, *[rest] * (size - len(given))]
        return state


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
    images = [saved[i:i + SIZE] for i in range(0, len(saved), SIZE)]
    stretches = [[]]
    for event in dump(trace, "--events"):
        if is_save(event):
            stretches.append([])
        stretches[-1].append(event)
    assert len(images) == len(stretches) - 1 == 2 * len(lines)
    return trace, [
        Call(*line.split("\t"), *images[2 * i:2 * i + 2], stretches[2 * i + 1],
             stretches[2 * i + 2][0]["position"])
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


def test_events_hold_bytes_only_at_level_full(observed):
    level, _, calls = observed
    written = [e for call in calls for e in call.events if e.get("source") == "syscall"]
    assert {event["bytes"] is not None for event in written} == {level == "full"}


@pytest.mark.parametrize("name", ["calls.c", "pages.c"])
def test_the_state_equals_the_real_bytes_after_every_call(name, tmp_path):
    trace, calls = observe(tmp_path, name, "full")
    wrong, unavailable = set(), set()
    with ff.Trace(trace) as opened:
        for call in calls:
            seen = opened.known_memory((ARENA, SIZE), call.position).tolist()
            if any(byte not in (None, real) for byte, real in zip(seen, call.after)):
                wrong.add(call.text)
            if None in seen and call.expected != "doubtful":
                unavailable.add(call.text)
    assert (wrong, unavailable) == (set(), set())


def test_the_last_writer_is_the_call_and_only_where_it_wrote(observed):
    _, trace, calls = observed
    with ff.Trace(trace) as opened:
        for call, _ in both_fills(calls):
            if not call.changed():
                continue
            inside = opened.writes((ARENA + min(call.changed()), 1), call.position)[0]
            wanted = "UNKNOWN" if call.expected == "bounded" else "SYSCALL"
            assert inside.kind.name in ("SYSCALL", wanted), call.text
            if call.expected == "exact":
                beyond = ARENA + max(call.covered("syscall")) + 1
                assert opened.writes((beyond, 1), call.position)[0].kind.name == "STORE", call.text


@pytest.mark.parametrize("level", ["memory", "full"])
def test_no_change_to_pages_leaves_old_bytes(level, tmp_path):
    _, calls = observe(tmp_path, "pages.c", level)
    assert sum(bool(call.changed()) for call in calls) > 30
    for call in calls:
        if call.expected == "stored":
            assert call.covered("thread_exit") == {0, 1, 2, 3}
        elif call.expected != "missing" and "elsewhere" not in call.text:
            state = call.state()
            assert all(byte in (None, real) for byte, real in zip(state, call.after)), call.text
            assert not (level == "full" and call.expected == "exact" and None in state), call.text
        if call.text == "io_uring" and call.expected != "missing":
            assert call.covered("async_begin") == call.covered("async_end") == call.changed()


@pytest.mark.parametrize("level", LEVELS)
def test_shared_objects_have_one_name_in_every_process(level, trace):
    kinds = "anonymous second other file child_file segment child_segment wiped omitted kept"
    record(trace, guest("kernel/sharing.c"), level=level)
    events = dump(trace, "--events")
    parent, maps = events[0]["pid"], {}
    for kind, address in zip(kinds.split(), range(ARENA, 2 * ARENA, 0x10000)):
        maps[kind] = [e for e in events if e["event"] == "map" and e["address"] == hex(address)]
    names = {kind: (found[0]["device"], found[0]["inode"]) for kind, found in maps.items()}
    assert names["anonymous"] == names["second"]
    assert names["file"] == names["child_file"] and maps["child_file"][0]["offset"] == "0x1000"
    assert names["segment"] == names["child_segment"]
    assert len({names[kind] for kind in ("anonymous", "other", "file", "segment", "kept")}) == 5

    in_child = {kind: [e["content"] for e in maps[kind] if e["pid"] != parent] for kind in maps}
    assert [in_child[kind] for kind in ("wiped", "omitted", "kept")] == [["zero"], ["unmapped"], []]
    assert in_child["child_segment"] == ["shared", "unmapped"]
    [written] = [e for e in events if e.get("content") == "object_changed"]
    assert (written["device"], written["inode"]) == names["file"]
    assert (written["offset"], written["size"]) == ("0x7", 5)
    remote = [(e["address"], e["size"], e["target"]) for e in events if "target" in e]
    assert remote == ([] if level == "flow" else [(maps["kept"][0]["address"], 5, written["pid"])])
    threads = footfall_json("top", trace)["threads"]
    assert sorted(thread["name"] for thread in threads) == ["early", "late", "sharing", "sharing"]


def test_writes_that_cannot_be_found_may_be_anywhere(trace):
    record(trace, guest("kernel/sharing.c"), "unseen")
    doubts = [e for e in dump(trace, "--events") if e.get("source") == "perhaps"]
    assert (doubts[-1]["address"], doubts[-1]["size"]) == ("0x0", 1 << 47)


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
