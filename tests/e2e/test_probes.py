"""Probes report each entry and return, the same in a replayer as on a stored trace."""
import json

import pytest
from support import BUILD, STATIC, footfall, guest, program, record, run

FUNCTIONS = [
    f"probed_{name}" for name in "leaf tail jumping recursive looping yielding forking".split()
]
# Each call's argument, result and outer call.
CALLS = [
    ("called", 6, None),
    ("tail-calling", 11, None),
    ("tail-called", 11, "tail-calling"),
    ("wrapped", 7, None),
    ("never returns", None, None),
    ("abc", 3, None),
    ("bc", 2, "abc"),
    ("c", 1, "bc"),
    ("looping", 7, None),
    ("first coroutine", 15, None),
    ("second coroutine", 16, None),
    ("in a handler", 12, None),
    ("in a thread", 11, None),
    ("forking", 7, None),
    ("in a child", 10, None),
]


def hits(trace, *functions):
    lines = run(BUILD / "tests" / "probe_hits", trace, *functions).stdout.splitlines()
    return [json.loads(line) for line in lines]


def record_both(folder, *command):
    """A recording, and its expansion."""
    traces = {"replay": folder / "replay.trace", "full": folder / "full.trace"}
    record(traces["replay"], *command, level="replay", status=None)
    footfall("expand", traces["replay"], "--level", "full", "-o", traces["full"])
    return traces


@pytest.fixture(scope="module", params=[(), STATIC], ids=["dynamic", "static"])
def traces(request, tmp_path_factory):
    return record_both(tmp_path_factory.mktemp("probes"), guest("replay/probed.c", *request.param))


def test_calls_however_they_are_entered_and_left(traces, level):
    found = hits(traces[level], *FUNCTIONS)
    assert [hit["position"] for hit in found] == sorted(hit["position"] for hit in found)
    entries = {hit["call"]: hit for hit in found if not hit["is_return"]}
    results = {hit["call"]: hit["rax"] for hit in found if hit["is_return"]}
    assert CALLS == [
        (hit["text"], results.get(call), entries.get(hit["outer"], {}).get("text"))
        for call, hit in entries.items()
    ]
    stacks = {hit["text"]: [frame["function"] for frame in hit["stack"]] for hit in found}
    assert stacks["wrapped"][:3] == ["probed_leaf", "wrapper", "dispatch"]
    assert stacks["in a handler"][1] == "handle" and "main" in stacks["in a handler"]


def test_an_ifunc_is_its_implementation(traces, level):
    callers = {hit["text"]: hit["stack"][1]["function"] for hit in hits(traces[level], "strlen")}
    assert callers["called"] == callers["in a thread"] == callers["in a child"] == "probed_leaf"
    assert callers["through the PLT"] == "library_wrapper"


def test_an_ifunc_that_was_resolved_before_a_region(trace):
    record(trace, guest("replay/probed.c"), level="replay", flags=["--function", "probed_tail"])
    assert [hit["rax"] for hit in hits(trace, "strlen") if hit["is_return"]] == [11]


def test_memory_is_true_or_missing(traces, level):
    indirect, unmapped, shared = hits(traces[level], "probed_peeking")[::2]
    assert indirect["inner"] == "behind a pointer"
    assert unmapped["text"] is False and shared["text"] is None


def assert_alike(traces, keys, *functions):
    replayed, stored = (
        [[hit[key] for key in keys] for hit in hits(trace, *functions)] for trace in traces.values()
    )
    assert replayed and replayed == stored


def test_a_replayer_reports_what_the_stored_trace_holds(traces):
    keys = ["name", "tid", "position", "call", "outer", "registers", "text"]
    assert_alike(traces, keys, *FUNCTIONS)


def test_the_replayers_own_memory_is_not_the_programs(traces):
    assert_alike(traces, ["position", "text"], "probed_straying")


@pytest.mark.parametrize("name", ["dlopen_reuse", "spawn_family"])
def test_libraries_that_take_turns_and_process_trees(tmp_path, name):
    traces = record_both(tmp_path, program(f"transparent/{name}"))
    assert_alike(traces, ["name", "tid", "position", "call", "outer"], "malloc", "free", "strlen")
