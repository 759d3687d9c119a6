"""A replay does exactly what the recorded run did, whatever that drew on."""
import pytest
from debugging import debug, printed
from replaying import check_expansion, check_replay, record_inputs
from support import GUESTS, RUNS, footfall, footfall_json, guest, program, run
from test_programs import each_row, status_of

SOURCES = sorted((GUESTS / "inputs").glob("*.c"))
# Too long to store in CI, or with a rep into shared memory, which only the stored run has to stop.
UNCOMPARED = {"dropped_pages", "racy_counter", "shared_objects", "deep_recursion", "many_threads",
              "timer_hot_loop", "threads_sync", "exceptions"}


@pytest.mark.parametrize("source", SOURCES, ids=lambda source: source.stem)
def test_sources_of_nondeterminism(source, trace):
    """Each guest folds all that it saw into `digest`, and prints that."""
    path = guest(source, "-O1", "-Wl,-z,lazy")
    for _ in RUNS:
        shown = check_replay(trace, path).stdout
    output = debug(trace, "handle all nostop", "break done", "continue", "print/x digest")
    assert [int(value, 16) for value in printed(output)] == [int(shown, 16)]
    if source.stem not in UNCOMPARED or len(RUNS) > 1 and source.stem != "shared_objects":
        check_expansion(trace, path)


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
    if row["name"] not in UNCOMPARED or len(RUNS) > 1:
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
