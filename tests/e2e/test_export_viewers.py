"""Exports for viewers, against Debian's readers or cases worked out by hand."""
import collections
import csv
import io
import json
import os
import re
import struct

import pytest

from export_support import export, read_ctf, recorded
from export_support import small_trace, workers_trace  # noqa: F401 (fixtures)
from support import dump, footfall, footfall_json, guest, info, program, record, run

HOSTILE_FUNCTION = b'=cmd|"a",b;c\\\n\x1b[1m\xff\nfn=(1) 12'
HOSTILE_FILE = '-x", y;\n'


@pytest.fixture(scope="module")
def hostile(tmp_path_factory):
    """The small program, with hostile names for itself and for the function `copy`."""
    path = tmp_path_factory.mktemp("hostile") / HOSTILE_FILE
    renaming = "copy=" + os.fsdecode(HOSTILE_FUNCTION)
    run("objcopy", "--strip-debug", "--redefine-sym", renaming, guest("export/small.S"), path)
    return recorded(tmp_path_factory, path)


def annotate(trace, folder, *options, select=()):
    """What callgrind_annotate makes of the export: the counts of each event, by function."""
    footfall("export", trace, "--format", "callgrind", "-o", folder / "profile", *select)
    result = run("callgrind_annotate", "--auto=no", "--threshold=100", *options, folder / "profile")
    assert result.stderr == ""
    costs = {}
    for line in re.sub(r" \( *[\d.]+%\)", "", result.stdout).splitlines():
        if match := re.fullmatch(r"([\d,. ]+)  (?:\S*?:)?(\S.*?)(?: \[.*\])?", line):
            counts = match[1].replace(",", "").replace(".", "0").split()
            costs[match[2]] = [int(count) for count in counts]
    return costs


def test_callgrind_by_hand(small, tmp_path):
    own = {"PROGRAM TOTALS": [15, 2, 4], "_start": [12, 0, 3], "copy": [3, 2, 1]}
    assert annotate(small, tmp_path) == own
    assert annotate(small, tmp_path, "--inclusive=yes") == {**own, "_start": [15, 2, 4]}


def test_callgrind_of_a_window_inside_a_call(small, tmp_path):
    costs = annotate(small, tmp_path, select=("--from", 5, "--count", 3))
    assert costs == {"PROGRAM TOTALS": [3, 1, 1], "_start": [1, 0, 0], "copy": [2, 1, 1]}


def test_callgrind_agrees_with_callgrind(workers, tmp_path):
    theirs = tmp_path / "theirs"
    run("valgrind", "--tool=callgrind", f"--callgrind-out-file={theirs}", guest("export/workers.c"))
    report = run("callgrind_annotate", "--auto=no", "--threshold=100", theirs).stdout
    costs = annotate(workers, tmp_path)
    for name in ("work", "step"):
        count = re.search(rf"^ *([\d,]+) .*workers.c:{name} ", report, re.MULTILINE)[1]
        assert costs[name][0] == int(count.replace(",", ""))
    assert costs["PROGRAM TOTALS"][0] == info(workers)["instructions"]
    source = run("callgrind_annotate", "--auto=yes", "--show=Ir", tmp_path / "profile").stdout
    assert re.search(r"^ *3,000 .* step\(\);$", source, re.MULTILINE)
    assert "workers.c:step (3,000x)" in source


def test_callgrind_at_level_flow(trace, tmp_path):
    record(trace, guest("export/small.S"), level="flow")
    assert annotate(trace, tmp_path) == {"PROGRAM TOTALS": [15], "_start": [12], "copy": [3]}


def test_callgrind_hostile_names(hostile, tmp_path):
    costs = annotate(hostile, tmp_path)
    assert costs[r'=cmd|"a",b;c\\x0a\x1b[1m\xff\x0afn=(1) 12'] == [3, 2, 1]
    assert len(costs) == 3


def test_folded(small, workers):
    assert export(small, "folded") == "_start 12\n_start;copy 3\n"
    lines = [line.rsplit(" ", 1) for line in export(workers, "folded").splitlines()]
    assert sum(int(count) for _, count in lines) == info(workers)["instructions"]
    assert sum(stack.endswith(";main;work;step") for stack, _ in lines) == 1


def test_folded_hostile_names(hostile):
    assert export(hostile, "folded").splitlines() == [
        "_start 12",
        r'_start;=cmd|"a",b\x3bc\\x0a\x1b[1m\xff\x0afn=(1)\x2012 3',
    ]


def slices(trace, *options):
    """(tid, names from the root, begin, end) of each slice. Asserts that they nest in time."""
    stacks, latest, found = collections.defaultdict(list), {}, []
    for event in json.loads(export(trace, "chrome", *options))["traceEvents"]:
        tid, stack = event["tid"], stacks[event["tid"]]
        assert event["ts"] >= latest.get(tid, 0)
        latest[tid] = event["ts"]
        if event["ph"] == "B":
            stack.append(event)
        elif event["ph"] == "E":
            assert event["name"] == stack[-1]["name"] and event["ts"] > stack[-1]["ts"]
            found.append((tid, [each["name"] for each in stack], stack.pop()["ts"], event["ts"]))
    assert not any(stacks.values())
    return found


def test_chrome_by_hand(small):
    assert [each[1:] for each in slices(small, "--by-position")] == [
        (["_start", "copy"], 0.004, 0.007),
        (["_start", "exit"], 0.015, 0.015001),
        (["_start"], 0, 0.015001),
    ]
    assert [each[1:] for each in slices(small, "--by-position", "--from", 5, "--count", 4)] == [
        (["_start", "copy"], 0.005, 0.007),
        (["_start"], 0.005, 0.009),
    ]
    assert [each[1] for each in slices(small, "--depth", 1)] == [["_start", "exit"], ["_start"]]


def test_chrome_threads(workers):
    steps = collections.Counter(tid for tid, names, *_ in slices(workers) if names[-1] == "step")
    assert list(steps.values()) == [1000] * 3


def test_chrome_begins_a_program_after_the_one_that_execs_it(trace):
    record(trace, "env", "env", "true", level="flow")
    roots = [each[2:] for each in slices(trace, "--by-position") if each[1] == ["_start"]]
    assert len(roots) >= 3
    assert all(end <= begin for (_, end), (begin, _) in zip(roots, roots[1:]))


def test_chrome_shows_real_time(trace):
    record(trace, "sleep", "0.05", level="flow", flags=["--function", "nanosleep"])
    times = [event["time"] for event in dump(trace) if event.get("name") == "clock_nanosleep"]
    (found,) = [each[2:] for each in slices(trace) if each[1][-2:] == ["clock_nanosleep"] * 2]
    assert [round(time * 1000) for time in found] == times


@pytest.mark.parametrize("name", ["longjmp", "coroutines", "spawn_family", "syscall_restart"])
def test_timelines_nest_in_unusual_programs(trace, tmp_path, name):
    record(trace, program(f"transparent/{name}"), level="flow", status=None)
    for options in [], ["--by-position"]:
        assert any(names[-1] == "main" for _, names, *_ in slices(trace, *options))
    footfall("export", trace, "--format", "lttng", "-o", tmp_path / "lttng")
    names = collections.Counter(name for name, _ in read_ctf(tmp_path / "lttng"))
    assert names["lttng_ust_cyg_profile:func_entry"] == names["lttng_ust_cyg_profile:func_exit"] > 0


def test_chrome_hostile_names(hostile):
    events = json.loads(export(hostile, "chrome"))["traceEvents"]
    assert {event["args"]["name"] for event in events if event["ph"] == "M"} == {HOSTILE_FILE}
    _, called, _ = [event for event in events if event["ph"] == "B"]
    assert called["name"] == HOSTILE_FUNCTION.decode(errors="replace")
    assert called["cat"] == HOSTILE_FILE


def read_drcov(trace):
    header, records = re.split(rb"(?<= bbs)\n", export(trace, "drcov", text=False), 1)
    lines = header.decode().split("\n")
    assert lines[0] == "DRCOV VERSION: 2"
    assert lines[2] == f"Module Table: version 2, count {len(lines) - 5}"
    assert lines[3] == "Columns: id, base, end, entry, path"
    assert lines[-1] == f"BB Table: {len(records) // 8} bbs"
    return [line.split(", ") for line in lines[4:-1]], list(struct.iter_unpack("<IHH", records))


def test_drcov_by_hand(small, hostile):
    modules, blocks = read_drcov(small)
    assert modules == [["0", "0x400000", "0x402000", "0x0", str(guest("export/small.S").resolve())]]
    sizes = {0x1000: 25, 0x1019: 9, 0x101E: 4, 0x1022: 9, 0x102B: 19}
    assert blocks == [(offset, size, 0) for offset, size in sizes.items()]
    assert [len(module) for module in read_drcov(hostile)[0]] == [5]


def test_drcov_offsets_are_those_of_the_file(workers):
    modules, blocks = read_drcov(workers)
    (number,) = [int(module[0]) for module in modules if module[4].endswith("/workers")]
    address = re.search(r"(\w+) t step", run("nm", guest("export/workers.c")).stdout)[1]
    assert (int(address, 16), number) in [(offset, module) for offset, _, module in blocks]
    for offset, size, module in blocks:
        assert offset + size <= int(modules[module][2], 16) - int(modules[module][1], 16)


def test_tenet_by_hand(small):
    first, *rest = export(small, "tenet").splitlines()
    names = "rax rcx rdx rbx rsp rbp rsi rdi r8 r9 r10 r11 r12 r13 r14 r15 rip".split()
    assert [item.split("=")[0] for item in first.split(",")] == names
    assert first.endswith(",rip=0x401000")
    assert rest == [
        "rsp=0x403040,rip=0x401005",
        "rip=0x40100d,mw=0x403000:2a",
        "rip=0x401014,mr=0x403004:00000000,mw=0x403004:01000000",
        "rsp=0x403038,rip=0x40102b,mw=0x403038:1910400000000000",
        "rip=0x401034,mr=0x403010:000102030405060708090a0b0c0d0e0f",
        "rip=0x40103d,mw=0x403020:000102030405060708090a0b0c0d0e0f",
        "rsp=0x403040,rip=0x401019,mr=0x403038:1910400000000000",
        "rcx=0x2,rip=0x40101e",
        "rcx=0x1,rip=0x401020",
        "rip=0x40101e",
        "rcx=0x0,rip=0x401020",
        "rip=0x401022",
        "rax=0x3c,rip=0x401027",
        "rip=0x401029",
    ]


def test_tenet_shows_what_the_kernel_wrote(trace):
    record(trace, "head", "-c", "6", level="full", input="secret")
    lines = export(trace, "tenet").splitlines()
    assert len(lines) == info(trace)["instructions"]
    assert any(re.match(rf"rax=0x6,.*,mw=0x\w+:{b'secret'.hex()}$", line) for line in lines)


def read_csv(trace):
    rows = list(csv.DictReader(io.StringIO(export(trace, "csv")), strict=True))
    assert all(None not in row and None not in row.values() for row in rows)
    return rows


def test_csv_by_hand(small):
    header, *rows = export(small, "csv", "--from", 2, "--count", 1).splitlines()
    assert header == (
        "position,pid,tid,event,pc,module,function,address,size,loaded,stored,name,path,result"
    )
    pid = dump(small)[0]["pid"]
    assert rows == [
        f"2,{pid},{pid},instr,0x40100d,small,_start,,7,,,,,",
        f"2,{pid},{pid},modify,0x40100d,small,_start,0x403004,4,0x_00000000,0x_00000001,,,",
    ]


def test_csv_holds_every_event(workers):
    rows, counts = read_csv(workers), info(workers)
    found = collections.Counter(row["event"] for row in rows)
    assert [found[name] for name in ("instr", "load", "store", "modify", "syscall")] == [
        counts[name] for name in ("instructions", "loads", "stores", "modifies", "syscalls")
    ]
    assert ("openat", "/dev/zero") in {(row["name"], row["path"]) for row in rows}
    assert ("read", "5") in {(row["name"], row["result"]) for row in rows}


@pytest.mark.parametrize("first, cell", [("2024", "'2024"), ("True", "'True"), ("name", "name")])
def test_a_csv_column_begins_with_text(trace, first, cell):
    record(trace, "cat", first, "7", first, level="flow", status=1, env={"LC_ALL": "C"})
    start = next(event for event in dump(trace, "--events") if event.get("paths") == [first])
    rows = csv.DictReader(export(trace, "csv", "--from", start["position"] - 1).splitlines())
    assert [row["path"] for row in rows if row["path"]] == [cell, "7", cell]


def test_csv_names_never_become_formulas(hostile, trace):
    rows = [row for row in read_csv(hostile) if row["event"] == "instr"]
    assert {row["module"] for row in rows} == {r"""'-x", y\x3b\x0a"""}
    assert rows[4]["function"] == r"""'=cmd|"a",b\x3bc\\x0a\x1b[1m\xff\x0afn=(1) 12"""
    paths = ["=1+1", "+1", "@SUM(A1)", " =1", "\t=1"]
    record(trace, "cat", *paths, level="flow", status=1)
    found = {row["path"] for row in read_csv(trace)}
    assert {"'=1+1", "'+1", "'@SUM(A1)", "' =1", r"\x09=1"} <= found


@pytest.fixture(scope="module")
def lttng(workers):
    footfall("export", workers, "--format", "lttng", "-o", workers.parent / "lttng")
    return workers.parent / "lttng"


@pytest.mark.parametrize("reader", ["babeltrace", "babeltrace2"])
def test_lttng_system_calls(workers, lttng, reader):
    events = [event for event in read_ctf(lttng, reader=reader) if "lttng_ust" not in event[0]]
    events = [event for event in events if event[0] != "sched_switch"]
    entries = [fields for name, fields in events if name.startswith("syscall_entry_")]
    assert len(entries) == info(workers)["syscalls"]
    assert all({"cpu_id", "pid", "tid", "ppid"} <= set(fields) for fields in entries)
    assert {fields["procname"] for fields in entries} == {"workers"}
    start = next(i for i, (_, f) in enumerate(events) if f.get("filename") == "/dev/zero")
    names, (opening, opened, reading, read) = zip(*events[start:][:4])
    assert names[::2] == ("syscall_entry_openat", "syscall_entry_read")
    assert names[1::2] == ("syscall_exit_openat", "syscall_exit_read")
    assert (opening["dfd"], reading["fd"]) == ("-100", opened["ret"])
    assert (reading["count"], read["ret"]) == ("5", "5")
    children = {fields["child_tid"] for name, fields in events if name == "sched_process_fork"}
    assert children == {fields["tid"] for fields in entries} - {opening["pid"]}


def test_lttng_switches_say_who_runs(lttng):
    running = collections.defaultdict(lambda: "0")
    for name, fields in read_ctf(lttng / "kernel"):
        assert running[fields["cpu_id"]] == fields["tid"]
        if name == "sched_switch":
            assert fields["prev_tid"] == fields["tid"]
            assert fields["next_tid"] == "0" or fields["next_tid"] not in running.values()
            running[fields["cpu_id"]] = fields["next_tid"]
    assert set(running.values()) == {"0"}


def test_lttng_switches_leave_out_sleep(trace, tmp_path):
    record(trace, "sh", "-c", "sleep 0.2; true", level="flow")
    footfall("export", trace, "--format", "lttng", "-o", tmp_path / "lttng")
    usage = footfall_json("top", tmp_path / "lttng")
    assert usage["cpu_time_from"] == "sched_switch"
    assert len(usage["processes"]) == 2
    (sleeper,) = [row for row in usage["threads"] if row["name"] == "sleep"]
    assert 0 < sleeper["cpu_time"] <= usage["duration"] - 200_000_000


def entered(directory):
    # Reading the C library's separate debug information would take most of the time.
    events = read_ctf(directory, "--debug-info", f"--debug-info-dir={directory}/none")
    return [fields for name, fields in events if name == "lttng_ust_cyg_profile:func_entry"]


def test_lttng_debug_info(lttng):
    entries = entered(lttng)
    steps = collections.Counter(each["vtid"] for each in entries if each["func"] == "step+0")
    assert list(steps.values()) == [1000] * 3
    assert [each["src"] for each in entries if each["func"] == "work+0"] == ["workers.c:16"] * 3


def test_lttng_debug_info_after_exec_and_dlclose(trace, tmp_path):
    record(trace, "env", program("transparent/dlopen_reuse"), level="flow")
    for _ in range(2):  # the second replaces the first
        footfall("export", trace, "--format", "lttng", "-o", tmp_path / "lttng")
    modules = {fields.get("bin", "").partition("+")[0] for fields in entered(tmp_path / "lttng")}
    assert {"env", "dlopen_reuse", "plugin1.so", "plugin2.so"} <= modules
    names = [name for name, _ in read_ctf(tmp_path / "lttng" / "kernel") if "exec" in name]
    assert names == ["syscall_entry_execve", "sched_process_exec", "syscall_exit_execve"]


def test_footfall_reads_its_own_lttng(lttng):
    assert "</dev/zero>, count = 5) = 5" in footfall("dump", lttng / "kernel").stdout
