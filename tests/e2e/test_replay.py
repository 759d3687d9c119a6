"""A replay does exactly what the recorded run did, whatever that drew on."""
import signal

import pytest
from debugging import debug, printed
from replaying import check_expansion, check_replay, record_inputs
from support import FOOTFALL, GUESTS, RUNS, TIMEOUT
from support import footfall, footfall_json, guest, info, program, run, started
from test_programs import each_row, status_of

SOURCES = sorted(source.stem for source in (GUESTS / "inputs").glob("*.c"))
# These are only verified here. tests/real/test_replay_guests.py does the rest.
SLOW_SOURCES = ["changed_file", "dropped_pages", "interrupted_rep", "killed_children",
                "racy_counter", "spin_wait", "thread_join", "timer_signals"]
SLOW_PROGRAMS = ["close_fds", "deep_recursion", "exceptions", "exit_blocked", "many_threads",
                 "threads_sync", "timer_hot_loop"]


def source_guest(name):
    return guest(f"inputs/{name}.c", "-O1", "-Wl,-z,lazy")


def check_source(name, trace):
    """Each guest folds all that it saw into `digest`, and prints that."""
    shown = check_replay(trace, source_guest(name)).stdout
    output = debug(trace, "handle all nostop", "break done", "continue", "print/x digest")
    assert [int(value, 16) for value in printed(output)] == [int(shown, 16)]
    if name != "shared_objects":  # only the stored run has to stop its rep into shared memory
        check_expansion(trace, source_guest(name))


@pytest.mark.parametrize("name", SOURCES)
def test_sources_of_nondeterminism(name, trace):
    for _ in RUNS:
        check_replay(trace, source_guest(name))
    if name not in SLOW_SOURCES:
        check_source(name, trace)


@each_row("exact")
def test_exact_counts(row, trace):
    path = program(f"exact/{row['name']}")
    for _ in RUNS:
        check_replay(trace, path, status=status_of(row))
    counted = counts(trace)
    assert counted == {key: int(row[key]) for key in counted}
    check_expansion(trace, path, status=status_of(row))


def counts(trace):
    summary = footfall_json("info", trace, "--count")
    keys = ("instructions", "calls", "syscalls", "loads", "stores", "modifies")
    return {key: summary[key] for key in keys}


@each_row("transparent")
def test_stress_programs(row, trace):
    path = program(f"transparent/{row['name']}")
    native = run(path, status=status_of(row)).stdout
    for _ in RUNS:
        assert check_replay(trace, path, status=status_of(row)).stdout == native
    if row["name"] not in SLOW_PROGRAMS:
        check_expansion(trace, path, status=status_of(row))


@pytest.mark.parametrize(
    "source", sorted((GUESTS / "transparent").glob("*.c")), ids=lambda source: source.stem
)
def test_same_as_native(source, trace, tmp_path):
    path = guest(source)
    native = run(path, cwd=tmp_path).stdout
    for _ in RUNS:
        assert record_inputs(trace, path, cwd=tmp_path).stdout == native
        footfall("verify", trace)


FALLBACKS = {
    "written_while_running": "another process writes",
    "robust_owner_killed": "robust mutex",
    "word_cleared_by_sharer": "when another process ends",
    "sharer_traced": "gets a tracer",
    "pinned_pages": "asynchronous I/O",
    "library_rewritten": "opened for writing",
    "shared_with_key": "protection key",
}


@pytest.mark.parametrize("scene", FALLBACKS)
def test_falls_back_where_inputs_are_unknown(scene, trace, tmp_path):
    path = guest("unknown_inputs.c")
    if run(path, scene, status=None, cwd=tmp_path).returncode == 77:
        pytest.skip("the kernel does not allow this scene")
    record_inputs(trace, path, scene, cwd=tmp_path)
    assert FALLBACKS[scene] in info(trace)["fallbacks"][0]["reason"]
    footfall("verify", trace)


def test_a_process_outlives_its_recorder(trace):
    command = ["sh", "-c", "dd if=/dev/zero bs=1 &"]
    with started(FOOTFALL, "record", "--level", "replay", "-o", trace, *command) as recorder:
        assert "waiting for processes" in recorder.stderr.readline()
        recorder.send_signal(signal.SIGINT)
        recorder.wait(TIMEOUT)
        assert len(recorder.stdout.read(300000)) == 300000  # more checks than a slot holds
    footfall("verify", trace)
