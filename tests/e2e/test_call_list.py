"""calls --list gives the values that live GDB prints."""
import functools
import json
import re
from pathlib import Path

import pytest
from support import STATIC, footfall, footfall_json, guest, one_line, record, run

FIXED = ("-fno-pie", "-no-pie")
IN_X87 = ("pass_long_double", "pass_complex_long_double", "pass_extended")


def listed(trace, names, *options):
    lines = footfall("calls", trace, "--list", names, "--json", *options).stdout.splitlines()
    return [json.loads(line) for line in lines]


def arguments(call):
    return {each["name"]: each["value"] for each in call["arguments"]}


def steady(value):
    """Without the stack's addresses, and with the symbols of clang's statics as they are."""
    return value and re.sub(r"(\w)\[(\w+)\]>", r"\1.\2>", re.sub(r"0x7f\w{10}", "STACK", value))


def passing(compiler, optimization):
    source = "values/passing.cpp" if "++" in compiler else "values/passing.c"
    return guest(source, optimization, *FIXED, compiler=compiler)


@functools.cache
def live_calls(program):
    script = Path(__file__).with_name("live_calls.py")
    output = run("gdb", "-nx", "-batch", "-x", script, program, env={"LC_ALL": "C.UTF-8"}).stdout
    return [json.loads(line[5:]) for line in output.splitlines() if line.startswith("call ")]


def without_addresses(value):
    return re.sub(r"0x\w+", "", value)


@pytest.mark.parametrize("optimization", ["-O0", "-O2"])
@pytest.mark.parametrize("compiler", ["gcc", "clang", "g++", "clang++"])
def test_every_class_of_the_abi(trace, compiler, optimization, level):
    program = passing(compiler, optimization)
    live, unoptimized = live_calls(program), live_calls(passing(compiler, "-O0"))
    record(trace, program, level=level)
    calls = listed(trace, ",".join({function for function, _, _ in live}))
    assert len(calls) == len(live) == len(unoptimized) > 15
    for call, (function, shown, result), (_, true, _) in zip(calls, live, unoptimized):
        assert function in call["function"]
        ours = arguments(call)
        for name, value in shown.items():
            if steady(ours[name] or "<optimized out>") == steady(value):
                continue
            # In optimized code, GDB may read a home before it is filled, or find none.
            assert without_addresses(value) != without_addresses(true[name]), call
            assert without_addresses(ours[name]) == without_addresses(true[name]), call
        if level == "full" and function in IN_X87:
            assert call["result"] is None
        elif function in ("pass_huge", "pass_quad", "pass_vector", "pass_wide"):
            assert call["result"] == true["value"]  # which GDB's finish gets wrong
        else:
            assert steady(call["result"]) == steady(result), call


@pytest.fixture(scope="module")
def values(level, tmp_path_factory):
    trace = tmp_path_factory.mktemp("values") / "passing.trace"
    record(trace, passing("gcc", "-O0"), level=level)
    return trace


@pytest.mark.parametrize(
    "names, where, expected",
    [
        ("pass_mode", "arg0 == 0x5", ["(READ | unknown: 0x4)"]),
        ("pass_mode", "value & WRITE && result < 4", ["WRITE", "(READ | WRITE)"]),
        ("pass_char", "result == '\\n' || (unsigned char)value > 127", ["10 '\\n'", "-1 '\\377'"]),
        ("pass_double", "value > 1e99", ["3.3333333333333332e+99"]),
        ("pass_string", '!value || value == ""', ['""', "0x0"]),
        ("pass_member", "from->b - from[0].a == 1 && more % 2", ["5"]),
        ("pass_large,pass_point", 'value.note == "a note" && result.many[29] == 3', ["{id = 9"]),
        ("pass_pointer", "((point *)value)->y != 0", []),
    ],
)
def test_where(values, names, where, expected):
    calls = listed(values, names, "--where", where)
    assert len(calls) == len(expected)
    for call, words in zip(calls, expected):
        assert words in call["result"]


@pytest.mark.parametrize(
    "options, words",
    [
        (("--list", "pass_pont"), "did you mean 'pass_point'"),
        (("--list", ","), "name a function"),
        (("--where", "1"), "needs --list"),
        (("--list", "main", "--format", "dot"), "not for --list"),
        (("--list", "pass_point", "--where", "valu == 1"), "no 'valu'; it has value (arg0)"),
        (("--list", "pass_point", "--where", "arg0.z"), "'arg0' has no member 'z'"),
        (("--list", "pass_point", "--where", "arg0 == 1"), "'arg0' is not a number"),
        (("--list", "pass_char", "--where", "arg0 = 1"), "'==' is needed"),
        (("--list", "pass_many", "--where", "result"), "has no 'result'"),
        (("--list", "pass_char", "--where", "(" * 200), "nests more than"),
    ],
)
def test_mistakes(values, options, words):
    assert words in one_line(footfall("calls", values, *options, status=2).stderr)


def test_a_condition_that_cannot_be_decided_is_counted(values):
    answer = footfall("calls", values, "--list", "pass_string", "--where", "*value == 'q'")
    assert answer.stdout.count("Position") == 1 and "is not known: 2" in answer.stderr


def test_text(values):
    call = listed(values, "pass_registers")[0]
    lines = footfall("calls", values, "--list", "pass_registers").stdout.splitlines()
    assert lines[0] == (f"Position {call['position']}, thread {call['tid']}: "
                        "pass_registers (a=6, b=7) = 42")
    assert lines[2].split() == ["from", "main", "at", "{file}:{line}".format(**call["stack"][1])]


def test_positions_serve_other_commands(values):
    call = listed(values, "pass_many")[0]
    pushed = footfall_json("who", values, "j", "--before", call["position"])["writes"][0]
    assert (pushed["function"], pushed["value"]) == ("main", "0xfff6")
    first, second = listed(values, "pass_char")[:2]
    assert listed(values, "pass_char", "--from", first["position"] + 1)[0] == second
    assert listed(values, "pass_char", "--from", first["position"], "--count", 1) == [first]
    inside = listed(values, "pass_char,pass_string", "--function", "give_strings")
    assert inside == listed(values, "pass_string")
    assert len(listed(values, "pass_char", "--function", "pass_char", "--count",
                      first["returned"] - first["position"] + 1)) == 2


def test_without_debug_information(trace, level):
    record(trace, guest("values/wanderer.c", "-O0", "-g0", "-fno-builtin", *STATIC), level=level)
    assert list(arguments(listed(trace, "descend")[0]).items())[0] == ("rdi", "2")
    assert listed(trace, "malloc", "--where", "size == 12345")[0]["result"].startswith("0x")
    measured = listed(trace, "strlen", "--where", 's == "measured"')
    assert [call["result"] for call in measured] == ["8"]
    opened = listed(trace, "open", "--where", "result < 0")[0]
    assert arguments(opened)["path"].endswith('"/no/such/file"') and opened["result"] == "-1"


def test_calls_that_nest_leave_or_run_elsewhere(trace, level):
    record(trace, guest("values/wanderer.c", "-O0", "-fno-builtin"), level=level)
    calls = listed(trace, "descend, leap,elsewhere")
    assert [call["position"] for call in calls] == sorted(call["position"] for call in calls)
    assert [(call["function"], *arguments(call).values(), call["result"]) for call in calls] == [
        ("descend", "2", "2"), ("descend", "1", "1"), ("descend", "0", "0"), ("leap", "7", None),
        ("elsewhere", "0x1", "0x1"), ("elsewhere", "0x2", "0x2")]
    assert [call["returned"] is None for call in calls] == [False] * 3 + [True, False, False]
    assert len({call["tid"] for call in calls}) == 3
    assert listed(trace, "elsewhere", "--pid", calls[-1]["pid"]) == calls[-1:]
    assert listed(trace, "strlen", "--module", "wanderer")[0]["result"] == "8"
    assert "leap (code=7) did not return" in footfall("calls", trace, "--list", "leap").stdout


def test_a_type_that_holds_itself_in_damaged_debug_information(trace, tmp_path):
    (source := tmp_path / "circle.c").write_text(
        "struct pair { int a[1], b[1]; };\n"
        "int take(struct pair pair) { return pair.a[0]; }\n"
        "int main(void) { return take((struct pair){0}); }\n")
    text = run("gcc", "-g", "-dA", "-S", source, "-o", "-").stdout
    pair = re.search(r"DIE \((\w+)\) DW_TAG_structure_type", text)[1]
    text, count = re.subn(r"(DW_TAG_array_type\)\s+\.long\s+)\w+", rf"\g<1>{pair}", text)
    assert count == 1
    run("gcc", "-x", "assembler", "-", "-o", tmp_path / "circle", input=text)
    record(trace, tmp_path / "circle", level="replay")
    assert [call["result"] for call in listed(trace, "take")] == ["0"]


def test_a_recording_that_falls_back_or_has_a_region(trace):
    reader = guest("async_reader.c")
    if record(trace, reader, level="replay", status=None).returncode == 77:
        pytest.skip("the kernel has no AIO")
    results = [call["result"] for call in listed(trace, "syscall")]
    assert results == ["0", "1", "1"] and footfall_json("info", trace)["fallbacks"]
    assert footfall_json("heap", trace)["total"]["blocks"] == len(listed(trace, "malloc")) > 0
    record(trace, guest("values/wanderer.c", "-O0", "-fno-builtin"), level="replay",
           flags=["--function", "descend"])
    assert [call["result"] for call in listed(trace, "descend,leap")] == ["2", "1", "0"]
    assert "only the allocator's calls in the region" in footfall("heap", trace).stderr


def test_a_lower_level_names_the_cure(trace):
    record(trace, passing("gcc", "-O0"), level="memory")
    assert "--level full" in one_line(footfall("calls", trace, "--list", "main", status=2).stderr)
