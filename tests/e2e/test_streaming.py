"""A walk that is fed by a running replay gives what the expansion gives, and needs no disk."""
import pytest
from replaying import expand, record_inputs
from support import footfall, footfall_json, info, program, run

RUNS = {
    "threads": lambda: [program("transparent/threads_sync")],
    "signals": lambda: [program("transparent/sigsuspend")],
    "tree": lambda: ["sh", "-c", "echo one | cat; (/bin/true); ls / | wc -l"],
}
# So small that any change of order changes the misses.
TINY_CACHES = ["--I1=1k,2,64", "--D1=1k,2,64", "--LL=8k,4,64", "--branches", "--by", "function"]


@pytest.fixture(scope="module")
def pairs(tmp_path_factory):
    folder, made = tmp_path_factory.mktemp("streaming"), {}
    for name, command in RUNS.items():
        recording = folder / f"{name}.trace"
        record_inputs(recording, *command())
        made[name] = recording, expand(recording, "memory")
    return made


def both(pair, *arguments):
    return [footfall_json(arguments[0], trace, *arguments[1:]) for trace in pair]


@pytest.mark.parametrize("name", RUNS)
def test_the_order_is_the_expansions(pairs, name):
    streamed, stored = both(pairs[name], "cache", *TINY_CACHES)
    assert streamed == stored
    assert streamed["events"]["Ir"] == info(pairs[name][0])["instructions"]


@pytest.mark.parametrize(
    "selection",
    [
        ["--from", "400001", "--count", "250003"],
        ["--from", "400001", "--warm"],
        ["--from", "400001", "--count", "7", "--warm=1000"],
        ["--function", "malloc", "--from", "200000", "--count", "2001"],
        ["--module", "libc.so.6", "--count", "30001"],
    ],
    ids=" ".join,
)
def test_selections_have_the_same_positions(pairs, selection):
    streamed, stored = both(pairs["tree"], "cache", *TINY_CACHES, *selection)
    assert streamed == stored and streamed["events"]["Ir"]


def test_one_process_of_a_tree(pairs):
    child = info(pairs["tree"][0])["images"][-1]["pid"]
    streamed, stored = both(pairs["tree"], "profile", "--pid", child, "--from", 1000)
    assert streamed == stored and streamed["functions"]


def test_it_needs_no_disk(pairs):
    for command in ("calls", "profile", "cache"):
        footfall(command, pairs["tree"][0], env={"TMPDIR": "/nonexistent"})


def test_it_runs_on_one_core(pairs):
    recording, stored = pairs["tree"]
    alone = run("taskset", "-c", "0", *footfall("calls", recording).args)
    assert alone.stdout == footfall("calls", stored).stdout
