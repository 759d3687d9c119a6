"""One answer to "is this function on the stack": in `dump`, in `profile` and while recording."""
import collections

import pytest
from call_support import profile_of
from support import dump, footfall, guest, info, record

SCHEDULERS, TASKS, TURNS = 6 * 4, 2, 3
RESUMED = TASKS * (TURNS - 1)  # in one scheduler, and in each of the two processes that migrate
# The calls of the marker functions of switches.c that a selection takes in.
MARKS = {
    "body": {"in_body": (SCHEDULERS + 2) * RESUMED},
    "pause_task": {"in_body": (SCHEDULERS + 2) * RESUMED},
    "task": {"in_body": (SCHEDULERS + 2) * RESUMED},
    "scheduler": {"in_scheduler": SCHEDULERS * TASKS * TURNS},
    "take_turn": {"in_scheduler": SCHEDULERS * TASKS * TURNS + TASKS + 2 * RESUMED},
    "small_scheduler": {"in_scheduler": 1},
    "small_task": {"in_main": 1},
    "goroutine": {"in_body": 2 * RESUMED},
    "visitor": {"in_visitor": 3 * 4},
    "handler": {"in_visitor": 3 * 2},
}


def instructions(trace, *arguments):
    return [(event["function"], event["offset"])
            for event in dump(trace, *arguments) if event["event"] == "instr"]


def marks(steps):
    return collections.Counter(name for name, at in steps if at == 0 and name.startswith("in_"))


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    trace = tmp_path_factory.mktemp("switches") / "whole.trace"
    record(trace, guest("calls/switches.c"), level="flow")
    return trace


@pytest.fixture(scope="module")
def profile(whole):
    return profile_of(whole)[0]


@pytest.mark.parametrize("function", MARKS)
def test_all_agree_on_coroutines(whole, profile, trace, function):
    selected = instructions(whole, "--function", function)
    assert marks(selected) == MARKS[function]
    assert profile[function]["inclusive"]["instructions"] == len(selected)
    level = "full" if function == "body" else "flow"
    record(trace, guest("calls/switches.c"), level=level, flags=["--function", function])
    assert instructions(trace) == selected


@pytest.mark.parametrize("function", ["scheduler", "handler"])
def test_a_replay_follows_them_too(whole, trace, tmp_path, function):
    record(tmp_path / "inputs", guest("calls/switches.c"), level="replay")
    footfall("expand", tmp_path / "inputs", "--level", "flow", "--function", function, "-o", trace)
    assert instructions(trace) == instructions(whole, "--function", function)


def test_a_recorded_function_can_be_selected_again(trace):
    """Each region begins in the middle of a coroutine, whose frames an earlier one showed."""
    record(trace, guest("calls/switches.c"), level="flow", flags=["--function", "body"])
    first = ["--pid", info(trace)["images"][0]["pid"]]
    assert instructions(trace, "--function", "body", *first) == instructions(trace, *first)


@pytest.mark.parametrize(
    "program, case, function",
    [
        ("cases.c", "jumps", "descend"),
        ("cases.c", "jumps", "catcher"),
        ("cases.c", "alternate", "catcher"),
        ("cases.c", "alternate", "handler"),
        ("cases.c", "coroutines", "coroutines"),
        ("cases.c", "coroutines", "descend"),
        ("cases.c", "cold", "split"),
        ("cases.c", "stubs", "tail_to_library"),
        ("throws.cpp", "", "box::descend"),
        ("throws.cpp", "", "catcher"),
    ],
)
def test_recording_a_function_equals_selecting_it(tmp_path, program, case, function):
    """Lazy binding runs in them too. Its instructions vary with addresses, so they are left out."""
    command = [guest(f"calls/{program}"), case]
    record(tmp_path / "whole", *command, level="flow")
    record(tmp_path / "part", *command, level="flow", flags=["--function", function])
    own = ["--module", command[0].name]
    selected = instructions(tmp_path / "whole", "--function", function, *own)
    assert selected and instructions(tmp_path / "part", *own) == selected


def test_a_function_stays_selected_in_a_circle_of_tail_calls(trace):
    record(trace, guest("calls/cases.c"), "tail", level="flow")
    rows, total = profile_of(trace, "--function", "pong")
    assert rows["pong"]["inclusive"]["instructions"] == total["instructions"]
    assert rows["ping"]["calls"] == rows["pong"]["calls"] == 600_000


def test_a_cold_part_can_be_selected(trace):
    record(trace, guest("calls/cases.c"), "cold", level="flow")
    assert profile_of(trace, "--function", "split.cold")[0]["rare"]["calls"] == 6
