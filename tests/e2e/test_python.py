"""The Python package gives what the commands give."""
import ctypes
import enum
import os
import random
import re
import shutil
import signal
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from explaining import build, record_death
from support import (BUILD, FOOTFALL, GUESTS, ROOT, STATIC, TIMEOUT, dump, footfall_json, guest,
                     info, program, record, run)

ctypes.CDLL(str(BUILD / "lib" / "libfootfall.so.1"))  # once loaded, it is found by its name
import footfall as ff  # noqa: E402

pytestmark = pytest.mark.filterwarnings("ignore::footfall.DebugInfoWarning")
SOURCE = GUESTS / "store_lines.c"


@pytest.fixture(scope="module")
def stores(tmp_path_factory):
    path = tmp_path_factory.mktemp("python") / "stores.trace"
    record(path, guest("store_lines.c"), level="full")
    with ff.Trace(path) as opened:
        yield path, opened


def line_of(text):
    return next(number for number, line in enumerate(SOURCE.open(), 1) if text in line)


def joined(batches, name):
    return np.concatenate([getattr(batch, name) for batch in batches])


def test_totals_of_a_program_with_threads_and_children(trace, tmp_path):
    record(trace, guest("file_traffic.c"), cwd=tmp_path)
    with ff.Trace(trace) as opened:
        batches = list(opened.batches())
    expected = info(trace)
    for key in ("instructions", "calls", "loads", "threads", "processes", "complete"):
        assert getattr(opened.summary, key) == expected[key]
    kinds = joined(batches, "instructions")["kind"]
    assert len(kinds) == expected["instructions"]
    assert np.bincount(joined(batches, "accesses")["kind"]).tolist() == [
        expected["loads"], expected["stores"], expected["modifies"]]
    assert len({batch.tid for batch in batches}) == 3 and len({b.pid for b in batches}) == 2
    calls = [batch.event for batch in batches
             if batch.event and batch.event.type == ff.EventType.SYSCALL]
    assert len(calls) == (kinds == ff.InstructionKind.SYSCALL).sum() == expected["syscalls"]
    assert (80, b"missing\0") in [(call.fields[0], call.data) for call in calls]


@pytest.mark.parametrize("name, start", [("exact/recursion", 7), ("exact/rep_string", 0)])
def test_a_window_agrees_with_dump(trace, name, start):
    record(trace, program(name), level="full", status=run(program(name), status=None).returncode)
    lines = dump(trace, "--from", start, "--count", 300)
    with ff.Trace(trace) as opened:
        batches = list(opened.batches(start, 300, values=True, registers=True))
    code = {line["position"]: int(line["address"], 16)
            for line in lines if line["event"] == "instr"}
    assert joined(batches, "instructions")["address"].tolist() == list(code.values())
    assert [rip for batch in batches if batch.kind == ff.BatchKind.RUNS
            for rip in batch.registers["rip"][:-1]] == list(code.values())
    accesses = [line for line in lines if line["event"] == "mem"]
    assert accesses and joined(batches, "accesses").tolist() == [
        (line["position"], code[line["position"]], int(line["address"], 16), line["size"],
         ff.AccessKind[line["op"].upper()]) for line in accesses]
    assert [pair for batch in batches for pair in batch.values] == [
        tuple(bytes.fromhex(line[key]) if key in line else None for key in ("loaded", "stored"))
        for line in accesses]


def test_misuse_raises(trace):
    with pytest.raises(ff.Error, match="test.trace"):
        ff.Trace(trace)
    record(trace, guest("alternating_branch.S"), level="flow")
    with ff.Trace(trace) as opened:
        with pytest.raises(ff.Error, match="--level full"):
            next(opened.batches(values=True))
        batches = opened.batches()
        next(batches)
    with pytest.raises(ff.Error, match="closed"):
        next(batches)


def test_the_structs_and_enumerations_are_those_of_the_headers():
    prefixes = dict(Level="LEVEL_", AccessKind="", BatchKind="BATCH_", EventType="EVENT_",
                    InstructionKind="INSTRUCTION_", StackBase="STACK_", WriteKind="WRITE_",
                    Doubt="DOUBT_", Column="COLUMN_", Status="ERR_", HeapOrder="HEAP_BY_")
    facts = ["sizeof(ff_error) == 512", "FF_MAX_REGISTER_SIZE == 64"]
    for name, value in vars(ff.structs).items():
        if isinstance(value, np.dtype):
            facts.append(f"sizeof(ff_{name.lower()}) == {value.itemsize}")
        elif isinstance(value, enum.EnumMeta):
            facts += [f"FF_{'' if each.name in ('OK', 'END') else prefixes[name]}{each.name} == "
                      f"{each.value}" for each in value]
        elif hasattr(value, "_fields_"):
            struct = "ff" + re.sub("([A-Z])", r"_\1", name).lower()
            facts += [f"offsetof({struct}, {field}) == {getattr(value, field).offset}"
                      for field, _ in value._fields_]
    source = [f"#include <footfall/{path.name}>" for path in ROOT.glob("include/footfall/*.h")]
    source += [f'_Static_assert({fact}, "{fact}");' for fact in facts]
    assert len(facts) > 150
    run("gcc", "-fsyntax-only", "-xc", "-", f"-I{ROOT}/include", input="\n".join(source))


def test_calls_have_their_values(trace):
    record(trace, guest("values/wanderer.c", "-O0", "-fno-builtin"), level="replay")
    with ff.Trace(trace) as opened:
        calls = list(opened.calls("descend,leap", "arg0 > 1"))
        with pytest.raises(ff.Error, match="has no 'dept'"):
            next(opened.calls("descend", "dept"))
    assert [(call.arguments, call.result) for call in calls] == [
        ({"depth": "2"}, "2"), ({"code": "7"}, None)]
    assert [frame.function for frame in calls[1].frames[:2]] == ["leap", "main"]
    assert calls[0].position < calls[0].returned and calls[1].returned is None


def test_the_heap_agrees_with_the_command(trace):
    record(trace, guest("heap/pool.c"), level="replay")
    named = "pool_get=malloc(_,size)"
    expected = footfall_json("heap", trace, "--allocator", named, "--sort", "live")
    with ff.Trace(trace) as opened:
        heap = opened.heap(allocators=[named], order=ff.HeapOrder.LIVE, blocks=True)
        kept = next(block for block in heap.blocks if block.size == 48)
        history = opened.heap(address=kept.address, thread=opened.threads[0]).blocks
        assert opened.heap(0).total == ff.HeapUsage(0, 0)
    assert vars(heap.total) == expected["total"] and len(heap.blocks) == heap.live.blocks
    assert [[frame.line for frame in site.frames] for site in heap.sites] == [
        [frame["line"] for frame in site["stack"]] for site in expected["sites"]]
    assert kept.allocated.frames[0].function == "pool_get" and kept.freed is None
    assert [block.size for block in history] == [1 << 15]


def test_a_recording_answers_as_its_expansion(trace, tmp_path):
    record(trace, guest("store_lines.c"), level="replay", flags=["--function", "main"])
    run(FOOTFALL, "expand", trace, "--level", "full", "-o", tmp_path / "stored")
    with ff.Trace(trace) as recording, ff.Trace(tmp_path / "stored") as stored:
        assert recording.summary.is_replay and recording.fallbacks == []
        (thread,) = recording.threads
        assert thread.instructions is recording.summary.loads is None
        assert list(recording.windows(10**9)) == [(0, stored.summary.instructions)]
        columns = ["position", "address", "function", "line", "stored"]
        pd.testing.assert_frame_equal(recording.frame("accesses", columns, thread=thread),
                                      stored.frame("accesses", columns))
        assert recording.registers(5) == stored.registers(5)
        assert recording.stack(5).frames == stored.stack(5).frames
    assert recording.summary.loads == stored.summary.loads > 0


@pytest.mark.parametrize("name", ["thread_cancel", "spawn_family", "exceptions", "sigsuspend"])
def test_a_recording_has_the_state_of_its_expansion_at_any_position(name, trace, tmp_path):
    record(trace, program(f"transparent/{name}"), level="replay", status=None)
    run(FOOTFALL, "expand", trace, "--level", "full", "-o", tmp_path / "stored")
    with ff.Trace(trace) as recording, ff.Trace(tmp_path / "stored") as stored:
        for position in random.Random(1).sample(range(stored.summary.instructions), 12):
            registers = stored.registers(position)
            assert recording.registers(position) == registers
            top = registers["rsp"], 64
            known = stored.known_memory(top, position)
            assert (recording.known_memory(top, position) == known).filled(True).all()
            assert recording.stack(position).frames == stored.stack(position).frames


def own_children():
    return set(Path("/proc/thread-self/children").read_text().split())


def test_a_recording_answers_after_ctrl_c_and_in_a_fork(trace):
    record(trace, guest("store_lines.c"), level="replay")
    others = own_children()
    with ff.Trace(trace) as recording:
        first, second = recording.registers(100), recording.registers(200)
        if not (child := os.fork()):
            signal.alarm(TIMEOUT)
            try:
                is_same = recording.registers(100) == first
                recording.close()
                os._exit(not is_same)
            finally:
                os._exit(2)
        assert os.waitpid(child, 0)[1] == 0 and recording.registers(100) == first
        (expander,) = map(int, own_children() - others)
        os.kill(expander, signal.SIGTERM)
        os.waitid(os.P_PID, expander, os.WEXITED | os.WNOWAIT)
        assert recording.registers(200) == second


def test_a_recording_replays_at_a_lower_level(trace):
    record(trace, guest("store_lines.c"), level="replay")
    with ff.Trace(trace) as recording:
        assert recording.summary.calls is None
        recording.replay(ff.Level.FLOW)
        assert recording.summary.calls == footfall_json("info", trace, "--count")["calls"]
        assert recording.summary.loads is None
        with pytest.raises(ff.Error, match="replayed at that level"):
            next(recording.batches(values=True))


def test_a_recording_lists_its_fallbacks(trace):
    if record(trace, guest("async_reader.c"), level="replay", status=None).returncode == 77:
        pytest.skip("the kernel has no AIO")
    with ff.Trace(trace) as recording:
        assert [vars(each) for each in recording.fallbacks] == info(trace)["fallbacks"] != []


@pytest.mark.parametrize("name", ["stored.S", "export/small.S"])
def test_frames_agree_with_dump(trace, name):
    record(trace, guest(name), level="full", status=None)
    lines = dump(trace)
    code = {line["position"]: line for line in lines if line["event"] == "instr"}

    def value(line, key):
        known = key in line and line["size"] <= 8
        return int.from_bytes(bytes.fromhex(line[key]), "little") if known else None

    with ff.Trace(trace) as opened:
        instructions = opened.frame("instructions")
        columns = ["position", "code_address", "address", "size", "kind", "loaded", "stored"]
        accesses, arrays = opened.frame("accesses", columns), opened.arrays("accesses", columns)
    keys = ["position", "pid", "tid", "length", "function", "module"]
    assert instructions[keys].values.tolist() == [[row[k] for k in keys] for row in code.values()]
    expected = [
        (line["position"], int(code[line["position"]]["address"], 16), int(line["address"], 16),
         line["size"], ff.AccessKind[line["op"].upper()], value(line, "loaded"),
         value(line, "stored")) for line in lines if line["event"] == "mem"]
    assert list(zip(*(array.tolist() for array in arrays.values()))) == expected
    assert [tuple(None if cell is pd.NA else cell for cell in row)
            for row in accesses.itertuples(index=False)] == expected


def test_each_process_has_its_own_addresses(trace):
    record(trace, guest("shared_code/turns.c"))
    expected = [int(line["address"], 16) for line in dump(trace) if line["event"] == "instr"]
    with ff.Trace(trace) as opened:
        assert joined(list(opened.batches()), "instructions")["address"].tolist() == expected
        assert opened.arrays("instructions", ["address"])["address"].tolist() == expected


def test_more_accesses_than_instructions(trace):
    record(trace, program("exact/rep_string"), level="full", status=None)
    with ff.Trace(trace) as opened:
        addresses = opened.arrays("accesses", "address")["address"]
        assert len(addresses) > opened.summary.instructions
        assert addresses.tolist() == joined(opened.batches(), "accesses")["address"].tolist()


def test_windows_and_threads_tile_the_trace(trace, tmp_path):
    record(trace, guest("file_traffic.c"), cwd=tmp_path)
    with ff.Trace(trace) as opened:
        whole = opened.arrays("accesses")
        by_window = [opened.arrays("accesses", start=start, count=count)
                     for start, count in opened.windows()]
        by_thread = [opened.frame("instructions", [], thread=each) for each in opened.threads]
        assert [len(part) for part in by_thread] == [each.instructions for each in opened.threads]
        assert opened.frame("accesses", start=2**70).empty
    assert len(by_window) > 2 and "main" in whole["function"]
    for name, array in whole.items():
        assert np.array_equal(np.concatenate([part[name] for part in by_window]), array)


def test_tables_refuse_what_they_lack(trace):
    record(trace, guest("alternating_branch.S"), level="flow")
    with ff.Trace(trace) as opened:
        with pytest.raises(ff.Error, match="--level memory"):
            opened.frame("accesses")
        with pytest.raises(ValueError, match="no column 'size'"):
            opened.frame("instructions", ["size"])
        with pytest.raises(ValueError, match="negative"):
            opened.frame("instructions", start=-1)
    with pytest.raises(ff.Error, match="closed"):
        opened.frame("instructions")


def test_a_rebuilt_program_lends_no_lines_and_is_named_once(trace, tmp_path):
    copy = shutil.copy(guest("matrix.c", *STATIC), tmp_path / "program")
    record(trace, copy, flags=["--function", "main", "--length", "100"])
    shutil.copy(guest("store_lines.c"), copy)
    with ff.Trace(trace) as opened, pytest.warns(ff.DebugInfoWarning, match=str(copy)) as said:
        opened.frame("accesses")
        frame = opened.frame("instructions")
    assert len(said) == 1 and frame["function"][0] == "main"
    assert frame["file"].isna().all() and not frame["line"].any()


def test_reading_debug_information_leaves_the_callers_descriptors_alone(trace):
    record(trace, "/bin/true")
    before = {name: os.readlink(name) for name in Path("/proc/self/fd").iterdir() if name.exists()}
    with ff.Trace(trace) as opened:
        opened.frame("instructions")
    assert before == {name: os.readlink(name) for name in Path("/proc/self/fd").iterdir()
                      if name.exists()}


def test_writers_and_stacks_agree_with_who(stores):
    path, opened = stores
    writes = opened.writes("answer", limit=2)
    expected = footfall_json("who", path, "answer", "-n2")["writes"]
    assert [write.position for write in writes] == [write["position"] for write in expected]
    last = writes[0]
    assert (last.kind, last.old, last.new) == (ff.WriteKind.STORE, b"\7\0\0\0", b"\x2a\0\0\0")
    assert (last.frame.function, last.frame.file, last.frame.line) == (
        "set_answer", str(SOURCE), line_of("answer = value"))
    stack = opened.stack(last.position)
    assert [(frame.function, frame.inlined) for frame in stack.frames[:2]] == [
        ("set_answer", True), ("main", False)]
    assert (stack.frames[1].line, stack.thread) == (line_of("set_answer(42)"), last.thread)
    assert [frame.function for frame in stack.frames] == [
        frame["function"] for frame in expected[0]["stack"]]


def test_memory_and_registers_at_a_position(stores):
    _, opened = stores
    (write,) = opened.writes("answer")
    assert opened.memory("answer", write.position) == b"\7\0\0\0"
    assert opened.memory((write.address, 1), write.position + 1) == b"\x2a"
    registers = opened.registers(write.position)
    assert registers["rip"] == write.frame.address == opened.register("RIP", write.position)
    assert registers["xmm0"] == opened.register("xmm0", write.position)
    assert opened.known_memory("answer").tolist() == [42, 0, 0, 0]
    assert opened.known_memory((8, 2)).tolist() == [None, None]
    for unknown in lambda: opened.memory((8, 2)), lambda: opened.register("st0", write.position):
        with pytest.raises(ff.Unavailable):
            unknown()
    with pytest.raises(ff.Error, match="did you mean 'answer'"):
        opened.writes("anwser")


def test_dask_on_two_workers_agrees_with_pandas(tmp_path):
    from distributed import Client, LocalCluster
    for name in "a.trace", "a.trace", "b":  # the first becomes a.trace.old
        record(tmp_path / name, guest("file_traffic.c"), cwd=tmp_path)
    (tmp_path / "notes.txt").write_text("not a trace")
    frame = ff.dask_frame(tmp_path, "accesses", partition_instructions=1)
    counts = frame.groupby(["trace", "function"])["size"].sum()
    env = {"PYTHONPATH": str(ROOT / "python"), "LD_LIBRARY_PATH": str(BUILD / "lib")}
    with pytest.MonkeyPatch.context() as patch:
        for key, value in env.items():
            patch.setenv(key, value)
        with LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1",
                          dashboard_address="127.0.0.1:0", local_directory=str(tmp_path / "work"),
                          ) as cluster, Client(cluster) as client:
            found = counts.compute()
            used = client.run(lambda: ff.cluster._open.cache_info().misses)
    assert len(used) == 2 and all(used.values())
    expected, windows = {}, 0
    for path in tmp_path / "a.trace", tmp_path / "b":
        with ff.Trace(path) as opened:
            windows += len(list(opened.windows()))
            sums = opened.frame("accesses").groupby("function")["size"].sum()
            expected.update({(str(path), name): size for name, size in sums.items() if size})
    assert found.to_dict() == expected and frame.npartitions == windows > 4


def test_dask_refuses_a_trace_that_was_recorded_again(trace):
    with pytest.raises(ff.Error, match="no trace in"):
        ff.dask_frame(trace.parent, "instructions")
    record(trace, guest("alternating_branch.S"))
    frame = ff.dask_frame(trace, "instructions")
    record(trace, guest("alternating_branch.S"))
    with pytest.raises(ff.Error, match="has changed"):
        frame.compute()


def test_origins_and_crashes_agree_with_the_commands(trace):
    record_death(trace, "freed_link", "replay")
    expected = footfall_json("crash", trace)
    with ff.Trace(trace) as opened:
        crash = opened.crash()
        again = opened.origin(*crash.origin.start)
        with pytest.raises(ff.Error, match="did you mean 'pointer'"):
            opened.origin("pointr")
    assert (crash.kind, crash.heap_error.kind) == ("freed-pointer", "use-after-free")
    assert again.steps == crash.origin.steps and again.source.kind == "freed"
    assert [(step.stack.position, step.frame.line) for step in again.steps] == [
        (step["position"], step["line"]) for step in expected["steps"]]
    record(trace, build("pipe_byte.c", "gcc", "-O0"), level="replay")
    with ff.Trace(trace) as opened:
        source = opened.origin("result").source
        assert opened.crash() is None
    assert (source.file, source.offset, source.sender.source.kind) == ("pipe", 6, "constant")


def test_check_gives_what_the_command_gives(trace, tmp_path):
    record(trace, guest("faults/freed_reused.c", "-w", "-O0"), level="replay")
    [error] = footfall_json("check", trace, status=1)["errors"]
    (tmp_path / "rules").write_text("{\nstale\nMemcheck:Addr8\nfun:main\n}\n")
    with ff.Trace(trace) as opened:
        [found] = opened.check()
        assert opened.check(suppressions=tmp_path / "rules") == []
    assert (found.kind, found.message) == (error["kind"], error["message"])
    assert found.stack.position == error["position"] and found.earlier is None
    assert [frame.line for frame in found.freed.frames] == [each["line"] for each in error["freed"]]


def test_races_are_those_of_the_command(trace):
    record(trace, guest("races/racy.c", "-O0"), level="replay")
    with ff.Trace(trace) as opened:
        races = opened.races()
    expected = footfall_json("races", trace, status=1)["races"]
    assert [race.message for race in races] == [race["message"] for race in expected]
    assert races[0].variable == "hits" and races[0].earlier.frames[0].function == "count"
