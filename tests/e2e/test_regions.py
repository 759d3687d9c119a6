"""Recording part of a run: functions, modules, counts, marks and the flight recorder."""
import signal
from collections import Counter

import pytest
from support import FOOTFALL, LEVELS, STATIC, dump, footfall, guest, info, program, record, run


def instructions(trace, *select):
    return [line for line in dump(trace, *select) if line["event"] == "instr"]


def functions(trace, *select):
    """How many instructions each function ran."""
    return Counter(line.get("function") for line in instructions(trace, *select))


def steps(trace, *select):
    """Instructions and accesses, without what differs between two runs of a static program."""
    lines = [line for line in dump(trace, *select) if line["event"] in ("instr", "mem")]
    return [{key: line[key] for key in line.keys() - {"position", "pid", "tid"}} for line in lines]


def record_region(trace, *flags, level="memory"):
    result = record(trace, guest("regions.c"), flags=flags, level=level)
    assert result.stdout == "child: ok\n"
    footfall("verify", trace)
    return result


@pytest.mark.parametrize("level", LEVELS)
def test_function_covers_its_callees_in_every_thread_and_process(level, trace):
    record_region(trace, "--function", "steps", level=level)
    calls = 1 + 1000 + 5 + 7 + 11
    assert functions(trace) == {"steps": 3 * calls + 5, "step": 2 * calls}
    summary = info(trace)
    assert (summary["calls"], summary["syscalls"]) == (calls, 0)
    if level != "flow":
        assert (summary["loads"], summary["stores"], summary["modifies"]) == (
            calls + 5,
            calls,
            calls,
        )


@pytest.mark.parametrize(
    "name, expected",
    [
        ("recurse", {"recurse": 10 * 3 + 9}),
        ("tail_call", {"tail_call": 3, "steps": 3 * 23 + 3, "step": 2 * 23}),
    ],
)
def test_function_that_recurses_or_jumps_away(name, expected, trace):
    record_region(trace, "--function", name)
    assert functions(trace) == expected


def test_function_left_by_longjmp(trace):
    record_region(trace, "--function", "call_with_one")
    seen = functions(trace)
    assert seen["call_with_one"] == 3 and seen["jump_back"] and not seen["steps"]


def test_function_of_a_library(trace):
    record_region(trace, "--function", "fork")
    assert info(trace)["syscalls"] >= 1 and not functions(trace)["main"]


@pytest.mark.parametrize("level", LEVELS)
def test_module(level, trace):
    record_region(trace, level=level)
    own = functions(trace, "--module", "regions")
    assert own["step"] == 2 * 1024
    record_region(trace, "--module", "regions", level=level)
    assert functions(trace) == own


@pytest.mark.parametrize("option", ["--function", "--module"])
def test_name_that_never_matches(option, trace):
    assert "no_such_name" in record_region(trace, option, "no_such_name").stderr
    assert info(trace)["instructions"] == 0


@pytest.mark.parametrize("option, name", [("--function", "steps"), ("--module", "libc.so.6")])
def test_name_that_matches_gets_no_warning(option, name, trace):
    assert len(record_region(trace, option, name).stderr.splitlines()) == 1


@pytest.mark.parametrize("level", ["flow", "memory"])
@pytest.mark.parametrize(
    "name, status, windows",
    [
        (
            "loop",
            44,
            [(0, 1), (1, 1), (4, 3), (7, 4999), (2502, 1001), (5005, 9), (5006, 1), (9000, 1)],
        ),
        ("rep_string", 104, [(skip, 3) for skip in range(0, 30, 4)]),
        ("self_modify", 56, [(10, 17), (29, 40)]),
    ],
)
def test_skip_and_length_are_exact(name, status, windows, level, trace, tmp_path):
    path, whole = program(f"exact/{name}"), tmp_path / "whole.trace"
    # Without randomisation, so that stack addresses are equal too.
    recorder = ["setarch", "-R", FOOTFALL, "record", "--level", level, "-o"]
    run(*recorder, whole, "--", path, status=status)
    total = info(whole)["instructions"]
    for skip, length in windows:
        run(*recorder, trace, "--skip", skip, "--length", length, "--", path, status=status)
        assert info(trace)["instructions"] == max(0, min(length, total - skip))
        if skip < total:
            assert steps(trace) == steps(whole, "--from", skip, "--count", length)


@pytest.mark.parametrize("level", LEVELS)
def test_skip_and_length_far_into_a_run(level, trace):
    """Where the stack lies changes the count of the C library's instructions before `main`."""
    recorder = ["setarch", "-R", FOOTFALL, "record", "--level", level, "-o", trace]

    def window(skip, length):
        command = [guest("scatter.c", *STATIC), 20_000_000]
        assert run(*recorder, "--skip", skip, "--length", length, "--", *command).stdout == "done\n"

    window(50_000_000, "3M")
    assert info(trace)["instructions"] == 3_000_000
    last = [line["address"] for line in instructions(trace, "--from", 2_999_989)]
    window(52_999_989, 11)
    assert [line["address"] for line in instructions(trace)] == last


def test_length_counts_within_the_function(trace):
    record_region(trace, "--function", "steps", "--length", 6 + 5 * 10)
    assert functions(trace) == {"steps": 4 + 3 * 10, "step": 2 + 2 * 10}


def test_length_is_shared_by_threads(trace):
    record(trace, program("transparent/threads_sync"), flags=["--length", 400_001])
    assert info(trace)["instructions"] == 400_001


@pytest.mark.parametrize("flags", [(), ("-O0", "-std=c99", "-pedantic-errors"), STATIC], ids=str)
def test_marks(flags, trace):
    path = guest("marks.c", *flags)
    assert run(path).stdout == record(trace, path).stdout == "403\n"
    marked = functions(trace)
    assert marked.keys() == {"main", "inside"}
    record(trace, path, flags=["--no-marks"])
    whole = functions(trace)
    assert whole["outside"] and whole["inside"] == marked["inside"]


@pytest.mark.parametrize("level", LEVELS)
def test_flight_recorder_keeps_the_moments_before_a_crash(level, trace):
    limit, stores = 8 << 20, 20_000_000
    record(
        trace,
        guest("scatter.c"),
        stores,
        "abort",
        flags=["--last", "8M"],
        level=level,
        status=-signal.SIGABRT,
    )
    footfall("verify", trace)
    assert list(trace.parent.iterdir()) == [trace]
    kept = info(trace)["instructions"]
    assert functions(trace, "--from", kept - 20_000)["last_words"]
    if level == "flow":  # the whole loop fits
        assert kept > 5 * stores
    else:
        assert limit / 4 < trace.stat().st_size < limit * 1.25 and kept < 5 * stores


@pytest.mark.parametrize("linking", ["-pie", "-static"])
def test_an_ifunc_selects_what_it_resolves_to(trace, linking):
    record(trace, guest("ifunc_region.c", linking), flags=("--function", "dispatched"))
    assert info(trace)["instructions"] == 7 * 2
