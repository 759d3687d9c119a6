"""`dump`, and through it the names of code and the SELECT options of every command."""
import collections
import re
import shutil

import pytest
from support import dump, footfall, guest, info, one_line, program, record, run


def instructions(lines):
    return [line for line in lines if line["event"] == "instr"]


def entries(lines):
    """How often each function was entered at its start."""
    return collections.Counter(i["function"] for i in instructions(lines) if i["offset"] == 0)


@pytest.fixture(scope="module")
def selection(tmp_path_factory):
    trace = tmp_path_factory.mktemp("selection") / "test.trace"
    record(trace, guest("selection.c", "-static"))
    return trace


@pytest.fixture(scope="module")
def everything(selection):
    return dump(selection)


@pytest.mark.parametrize("name", ["rep_string", "rmw_atomics", "gather_mask", "fault_mid_block"])
def test_lines_add_up_to_the_totals(trace, name):
    record(trace, program(f"exact/{name}"), status=None)
    lines, totals = dump(trace), info(trace)
    counts = collections.Counter(line.get("op", line["event"]) for line in lines)
    assert [counts[kind] for kind in ("instr", "load", "store", "modify", "syscall")] == [
        totals[key] for key in ("instructions", "loads", "stores", "modifies", "syscalls")]
    assert [line["position"] for line in instructions(lines)] == list(range(counts["instr"]))
    assert len(footfall("dump", trace).stdout.splitlines()) == len(lines)


def test_text_shows_values_and_registers(trace):
    record(trace, guest("fall_through.S"), level="full")
    text = footfall("dump", trace, "--registers").stdout
    assert re.search(r"^ +2 +\d+  0x\w+ +first\+0x0 +incl .*\n"
                     r" +\d+ +modify 0x\w+ 4 = 0x11223344 -> 0x11223345\n"
                     r".* second\+0x0 .*\n.* load 0x\w+ 2 = 0x3345\n.* rax = 0x3345\n", text, re.M)
    assert "<first+0x0>" in text and "syscall exit(0)" in text
    modify = next(line for line in dump(trace) if line.get("op") == "modify")
    assert (modify["loaded"], modify["stored"]) == ("44332211", "45332211")


def test_events_read_like_strace(trace):
    record(trace, "cat", "/no/such file", status=1)
    text = footfall("dump", trace, "--events").stdout
    assert re.search(r'syscall openat\(AT_FDCWD, "/no/such file", 0, 0\)\n'
                     r".*syscall_return openat = -2 ENOENT\n", text)
    assert "--level full" in one_line(footfall("dump", trace, "--registers", status=2).stderr)


@pytest.mark.parametrize("flags", [[], ["-fcf-protection", "-Wl,-z,ibtplt"], ["-no-pie"]])
def test_names_outlive_the_program(tmp_path, trace, flags):
    copy = tmp_path / "names"
    shutil.copy(guest("names.cpp", *flags), copy)
    record(trace, copy)
    copy.unlink()
    called = entries(dump(trace, "--function", "main"))
    for name in "main", "shapes::area(int)", "shapes::area(int, int)", "puts@plt", "puts":
        assert called[name] == 1
    assert len(entries(dump(trace, "--function", "shapes::area"))) == 2
    assert len(entries(dump(trace, "--function", "shapes::area(int)"))) == 1


def test_stripped_code_has_the_bounds_that_nm_gave(tmp_path, trace):
    original = guest("names.cpp")
    run("strip", original, "-o", tmp_path / "bare")
    record(trace, tmp_path / "bare")
    start = int(re.search(r"^(\w+) T _ZN6shapes4areaEi$", run("nm", original).stdout, re.M)[1], 16)
    name = f"bare+{start:#x}"
    lines = instructions(dump(trace, "--function", name))
    assert {line["function"] for line in lines} == {name} and lines[-1]["text"] == "ret"


@pytest.mark.parametrize("flags", [[], ["-Wl,--build-id=none"]])
def test_a_debug_link_gives_names_only_if_it_belongs(tmp_path, trace, flags):
    bare, debug = tmp_path / "bare", tmp_path / "bare.debug"
    run("objcopy", "--only-keep-debug", guest("names.cpp", *flags), debug)
    run("objcopy", "--strip-all", f"--add-gnu-debuglink={debug}", guest("names.cpp", *flags), bare)
    record(trace, bare)
    assert entries(dump(trace, "--module", "bare"))["shapes::area(int)"] == 1
    run("objcopy", "--only-keep-debug", guest("names.cpp", "-no-pie", *flags), debug)
    record(trace, bare)
    footfall("dump", trace, "--function", "shapes::area", status=2)


def test_modules_share_out_the_instructions(trace):
    path = guest("names.cpp")
    record(trace, path)
    whole = instructions(dump(trace))
    for wanted, ending in ("libc", "/libc.so.6"), ("names", "/names"), (path, "/names"):
        expected = [line for line in whole if line["module"].endswith(ending)]
        assert expected and instructions(dump(trace, "--module", wanted)) == expected


@pytest.mark.parametrize("function, times", [
    ("recursive", 3), ("tail_calling", 1), ("abandoned", 1), ("interrupted", 2), ("threading", 1),
    ("forking", 2),
])
def test_function_means_while_on_the_stack(selection, function, times):
    lines = dump(selection, "--function", function)
    assert entries(lines)["inside"] == times
    assert not {"outside", "main"} & {line["function"] for line in instructions(lines)}


def test_function_has_no_gaps(selection):
    for function in "recursive", "abandoned", "interrupted":
        positions = [i["position"] for i in instructions(dump(selection, "--function", function))]
        assert positions == list(range(positions[0], positions[-1] + 1))


def test_function_that_is_entered_without_a_branch(trace):
    record(trace, guest("fall_through.S"), level="full")
    expected = [line for line in dump(trace, "--registers")
                if line["event"] in ("instr", "mem") and line["position"] in (3, 4)]
    lines = dump(trace, "--registers", "--function", "second")
    assert [line for line in lines if line["event"] in ("instr", "mem")] == expected
    assert len(expected) == 4


def test_windows_join_up(selection, everything):
    syscall = next(line["position"] for line in everything if line["event"] == "syscall")
    cuts = [0, 1, syscall, syscall + 7, len(instructions(everything))]
    assert everything == [line for start, end in zip(cuts, cuts[1:])
                          for line in dump(selection, "--from", start, "--count", end - start)]


def test_from_and_count_within_a_function(selection):
    whole = instructions(dump(selection, "--function", "interrupted"))
    for start, count in (0, 1), (5, 3), (20, 30), (0, len(whole)), (10, 10 ** 6):
        lines = dump(selection, "--function", "interrupted", "--from", whole[start]["position"],
                     "--count", count)
        assert instructions(lines) == whole[start:start + count]


@pytest.mark.parametrize("key", ["pid", "tid"])
def test_threads_and_processes(selection, everything, key):
    ids = {line[key] for line in everything}
    assert len(ids) == {"pid": 2, "tid": 3}[key]
    for wanted in ids:
        expected = [line for line in everything if line[key] == wanted]
        assert dump(selection, f"--{key}", wanted) == expected
        first = dump(selection, f"--{key}", wanted, "--count", 10)
        assert first == expected[:len(first)] and len(instructions(first)) == 10


def test_events_of_a_function(selection):
    lines = dump(selection, "--function", "interrupted")
    events = [line for line in lines if line["event"] not in ("instr", "mem")]
    assert dump(selection, "--function", "interrupted", "--events") == events
    assert [line["name"] for line in events if line["event"] == "signal"] == ["SIGUSR1"]


@pytest.mark.parametrize("option, value, message", [
    ("--function", "recursve", "did you mean 'recursive'"),
    ("--module", "selectoin", "did you mean 'selection'"),
    ("--tid", 2 ** 31 - 1, "no thread"),
    ("--from", "5G", "past the end"),
])
def test_what_the_trace_lacks_is_named(selection, option, value, message):
    assert message in one_line(footfall("dump", selection, option, value, status=2).stderr)
