"""`races` on programs whose races are marked in their source."""
import re
import shutil
from collections import defaultdict
from pathlib import Path

import pytest
from support import GUESTS, STATIC, footfall, footfall_json, guest, one_line, record, run

SOURCES = GUESTS / "races"


def marked_pairs(name):
    """For each `// race NAME` comment, its lines."""
    pairs = defaultdict(set)
    for number, line in enumerate((SOURCES / name).read_text().splitlines(), 1):
        if mark := re.search(r"// race (\w+)$", line):
            pairs[mark[1]].add(number)
    return pairs


def line_in(name, stack):
    lines = (frame["line"] for frame in stack if Path(frame["file"] or "").name == name)
    return next(lines, None)


def races_by_mark(trace, name):
    """Requires exactly the marked races, and returns them."""
    answer = footfall_json("races", trace, status=1)
    assert answer["possible"] == []
    marks = {frozenset(lines): mark for mark, lines in marked_pairs(name).items()}
    found = {}
    for race in answer["races"]:
        lines = frozenset(line_in(name, race[side]["stack"]) for side in ("first", "second"))
        assert lines in marks and marks[lines] not in found, race
        assert race["first"]["tid"] != race["second"]["tid"] or "OpenMP" in race["message"]
        assert race["first"]["position"] < race["second"]["position"]
        found[marks[lines]] = race
    assert found.keys() == set(marks.values())
    return found


def assert_clean(trace):
    assert footfall("races", trace).stdout == "No data races\n"


BUILDS = {
    "unoptimised": lambda name: guest(f"races/{name}", "-O0"),
    "static": lambda name: guest(f"races/{name}", *STATIC),
    "clang": lambda name: guest(f"races/{name}", compiler="clang"),
}


@pytest.fixture(scope="module")
def racy(tmp_path_factory):
    trace = tmp_path_factory.mktemp("races") / "racy.trace"
    record(trace, guest("races/racy.c", "-O0"), level="replay")
    return trace


@pytest.mark.parametrize("build, level", [("static", "full"), ("clang", "replay")])
def test_each_race_is_found_once(trace, build, level):
    record(trace, BUILDS[build]("racy.c"), level=level)
    races_by_mark(trace, "racy.c")


def test_a_report_names_what_was_raced_for(racy):
    races = races_by_mark(racy, "racy.c")
    for name in ("hits", "stock", "lookups", "answer", "plain_flag"):
        assert races[name]["variable"] == name
    assert races["hits"]["count"] > 100
    assert races["local"]["variable"] == "pass_a_local::number"
    assert races["text"]["variable"].startswith("text")
    assert "transfer->state at offset 8 of a block of 24 bytes" in races["field"]["message"]
    assert " frees " in races["free"]["message"]
    source = (SOURCES / "racy.c").read_text().splitlines()
    assert source[line_in("racy.c", races["field"]["allocated"]) - 1].endswith("// allocated")


@pytest.mark.parametrize("build", BUILDS)
def test_nothing_that_is_ordered_is_reported(trace, build):
    record(trace, BUILDS[build]("ordered.c"), level="replay")
    assert_clean(trace)


@pytest.mark.parametrize("seed", [1, 2])
def test_nor_under_other_schedules(trace, seed):
    record(trace, guest("races/ordered.c", "-O0"), level="replay", flags=[f"--chaos={seed}"])
    assert_clean(trace)


@pytest.mark.parametrize("optimisation", ["-O0", "-O2"])
def test_cplusplus(trace, optimisation):
    record(trace, guest("races/library.cpp", optimisation), level="replay")
    races_by_mark(trace, "library.cpp")


def test_openmp(trace):
    record(trace, guest("races/openmp.c", "-O0"), level="replay",
           env={"OMP_WAIT_POLICY": "passive"})
    races_by_mark(trace, "openmp.c")


@pytest.mark.skipif(not shutil.which("rustc"), reason="needs rustc")
def test_rust(trace):
    program = trace.parent / "channel"
    run("rustc", "-g", "-O", "--edition=2021", SOURCES / "channel.rs", "-o", program)
    record(trace, program, level="replay")
    races_by_mark(trace, "channel.rs")


def test_processes_race_in_shared_memory(trace, level):
    record(trace, guest("races/processes.c"), level=level)
    race = races_by_mark(trace, "processes.c")["counter"]
    assert race["first"]["pid"] != race["second"]["pid"]


def test_processes_with_a_lock_do_not(trace):
    record(trace, guest("races/processes.c"), "with a lock", level="replay")
    assert footfall_json("races", trace)["races"] == []


def test_each_process_of_a_tree_is_checked(trace):
    script = '"$0" > /dev/null & "$1" | cat; wait'
    programs = guest("races/ordered.c", "-O0"), guest("races/racy.c", "-O0")
    record(trace, "sh", "-c", script, *programs, level="replay")
    races_by_mark(trace, "racy.c")


def test_a_flag_without_debug_information_is_only_possible(trace):
    record(trace, guest("races/flag.c", "-g0"), level="replay")
    answer = footfall_json("races", trace)
    assert answer["races"] == []
    assert [race["variable"] for race in answer["possible"]] == ["ready"]


def test_a_counter_without_it_is_still_a_race(trace):
    record(trace, guest("races/flag.c", "-g0"), "counter", level="replay")
    races = footfall_json("races", trace, status=1)["races"]
    assert {race["variable"] for race in races} == {"hits"}


def test_helgrinds_suppressions_apply(racy, tmp_path):
    rules = tmp_path / "helgrind.supp"
    rules.write_text("{\n   counter\n   Helgrind:Race\n   fun:count\n}\n")
    answer = footfall_json("races", racy, "--suppressions", rules, status=1)
    assert answer["suppressed"] == 1
    assert len(answer["races"]) == len(marked_pairs("racy.c")) - 1


@pytest.mark.parametrize("level, flags, cause", [
    ("memory", [], "--level replay or full"),
    ("replay", ["--function", "announce"], "region"),
])
def test_a_trace_that_cannot_be_judged_is_refused(trace, level, flags, cause):
    record(trace, guest("races/flag.c", "-g0"), level=level, flags=flags)
    refused = footfall("races", trace, "--json", status=2)
    assert cause in one_line(refused.stderr) and refused.stdout == ""


def test_a_trace_that_is_cut_short_is_not_called_clean(trace, level):
    record(trace, guest("races/flag.c", "-g0"), level=level)
    trace.write_bytes(trace.read_bytes()[:-100])
    refused = footfall("races", trace, status=2)
    assert "only a part of the run was checked" in refused.stderr
    assert "No data races\n" not in refused.stdout
