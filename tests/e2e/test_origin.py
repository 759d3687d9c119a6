"""origin follows a value to the marked lines. tests/real tries every scene in more builds."""
import re
import shlex

import pytest
from explaining import VALUES, build, check_value, record_values, whole_file
from support import dump, footfall, footfall_json, guest, one_line, record

PROGRAMS = {
    "struct_copy.c": ("-O0", "config.limit", "constant"),
    "large_copy.c": ("-O0 -fno-builtin", "result", "constant"),
    "masked_store.c": ("-O1 -mavx2", "result", "syscall"),
    "sorted.c": ("-O0", "result", "constant"),
    "vector_growth.cpp": ("-O0", "result", "constant"),
    "other_thread.c": ("-O0", "result", "constant"),
    "spills.c": ("-O2", "result", "syscall"),
    "floating.c": ("-O1 -lm", "result", "syscall"),
    "pipe_byte.c": ("-O0", "result", "syscall"),
    "unset_field.c": ("-O0", "result", "uninitialized"),
    "unset_local.c": ("-O0", "result", "uninitialized"),
}


def record_program(trace, name, level="full", **options):
    record(trace, build(name, "gcc", *PROGRAMS[name][0].split()), level=level, **options)


@pytest.fixture(scope="module")
def flows(tmp_path_factory):
    return record_values(tmp_path_factory.mktemp("flows"), "flows.c", "replay", "gcc", "-O2")


@pytest.fixture(scope="module")
def objects(tmp_path_factory):
    return record_values(tmp_path_factory.mktemp("objects"), "objects.cpp", "full", "clang", "-O0")


@pytest.mark.parametrize("name", PROGRAMS)
def test_programs(trace, name):
    _, expression, kind = PROGRAMS[name]
    record_program(trace, name)
    whole_file(name).check(footfall_json("origin", trace, expression), kind)


@pytest.mark.parametrize("name", VALUES)
def test_scenes(flows, objects, name):
    check_value(flows if VALUES[name].path.suffix == ".c" else objects, name)


@pytest.mark.parametrize("name, file, offsets", [
    ("parsed", "numbers", range(6, 11)), ("mapped", "numbers", [7]), ("piped", "pipe", [16]),
    ("own_file", "saved", [8])])
def test_input_has_its_file_and_offset(flows, name, file, offsets):
    source = check_value(flows, name)["source"]
    assert source["file"].endswith(file) and source["offset"] in offsets


def test_a_loop_is_one_step(flows):
    steps = check_value(flows, "long_loop")["steps"]
    assert len(steps) <= 4 and max(step["times"] for step in steps) == 20000


def test_a_saved_register_is_not_followed_into_calls(flows):
    functions = {step["function"] for step in check_value(flows, "across_calls")["steps"]}
    assert functions == {"play_across_calls"}


def test_the_command_for_another_input_follows_it(flows):
    story = footfall("origin", flows, "sum").stdout
    (command,) = re.findall(r"meets it here: footfall (.*)", story)
    source = footfall_json(*shlex.split(command))["source"]
    assert source["kind"] == "constant"
    assert {VALUES["sum"].line(source)} == VALUES["sum"].marked("other")


def test_the_story_is_in_source_lines_and_its_instructions_are_the_traces(trace):
    record_program(trace, "struct_copy.c")
    story = footfall("origin", trace, "config.limit").stdout
    assert re.findall(r"\| (.*;)", story) == [
        "config = draft;", "draft = defaults;", "settings->limit = 4096;"]
    assert "main::draft.limit = 0x1000 (4096)" in story and "mov" not in story
    last = footfall_json("origin", trace, "config.limit", "--asm")["steps"][0]
    for told in last["instructions"]:
        ran = dump(trace, "--from", told["position"], "--count", 1)[0]
        assert (ran["address"], ran["text"]) == (told["address"], told["text"])
    assert last["position"] == footfall_json("who", trace, "config.limit")["writes"][0]["position"]
    local = footfall_json("origin", trace, "draft.limit", "--before", last["position"])
    assert local["value"] == "4096" and local["source"]["stack"][0]["line"] == 15


def test_an_endless_chain_says_how_to_go_on(trace):
    record(trace, guest("origin/treadmill.c"), level="full")
    source = footfall_json("origin", trace, "result")["source"]
    assert source["kind"] == "unfinished"
    rest = footfall_json("origin", trace, source["rest"]["expression"], "--before",
                         source["rest"]["position"])
    assert rest["source"]["syscall"] == "getpid"


def test_a_chain_stops_at_the_start_of_a_region(trace):
    record_program(trace, "spills.c", flags=["--function", "carry"])
    end = footfall_json("info", trace)["instructions"]
    source = footfall_json("origin", trace, "$rax", "--before", end - 1)["source"]
    assert source["kind"] == "unknown" and "region" in source["description"]


@pytest.mark.parametrize("expression, cause", [
    ("config.limt", "'limit'"), ("confg", "'config'"), ("config.limit * 2", "config.limit * 2"),
    ("$rip", "$rip"), ("$eax+2:4", "only 4 bytes")])
def test_bad_expressions(trace, expression, cause):
    record_program(trace, "struct_copy.c")
    assert cause in one_line(footfall("origin", trace, expression, status=2).stderr)


def test_a_trace_without_values_is_refused(trace):
    record_program(trace, "struct_copy.c", level="memory")
    assert "--level" in one_line(footfall("origin", trace, "config", status=2).stderr)
