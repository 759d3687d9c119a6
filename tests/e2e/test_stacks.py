"""Call stacks at a position, against addr2line and against live GDB."""
import ctypes
import random
import re
import shutil

import pytest
from call_support import addr2line
from support import BUILD, dump, guest, info, record, run

ctypes.CDLL(str(BUILD / "lib" / "libfootfall.so.1"))  # once loaded, it is found by its name
import footfall as ff  # noqa: E402

pytestmark = pytest.mark.filterwarnings("ignore::footfall.DebugInfoWarning")


def steps_in(trace, *selection):
    return [event for event in dump(trace, *selection) if event["event"] == "instr"]


def own_lines(stack):
    return [frame.line for frame in stack.frames if (frame.file or "").endswith("inlined.cpp")]


def innermost_chain(stack):
    count = 1 + next(i for i, frame in enumerate(stack.frames) if not frame.inlined)
    return stack.frames[:count]


@pytest.fixture(scope="module")
def inlined(tmp_path_factory):
    program = guest("calls/inlined.cpp", "-no-pie", "-gdwarf-4")
    trace = tmp_path_factory.mktemp("inlined") / "inlined.trace"
    record(trace, program, level="flow")
    return program, trace


def chains_of(trace, program):
    """The innermost chain of inlined frames at each address of the program that ran."""
    positions = {int(step["address"], 16): step["position"]
                 for step in steps_in(trace, "--module", program.name)}
    with ff.Trace(trace) as opened:
        return {address: innermost_chain(opened.stack(position))
                for address, position in positions.items()}


def test_inlined_frames_are_those_of_addr2line(inlined):
    program, trace = inlined
    chains = {at: chain for at, chain in chains_of(trace, program).items() if chain[0].file}
    assert max(map(len, chains.values())) >= 5
    for chain, expected in zip(chains.values(), addr2line(program, chains)):
        places = [(frame.file.rpartition("/")[2], str(frame.line)) for frame in chain]
        assert places == [frame[1:] for frame in expected]
        # Where there is no linkage name, addr2line may give the symbol of the host.
        for frame, (name, *_) in zip(chain[:-1], expected):
            assert name in (frame.function, chain[-1].function)


@pytest.mark.parametrize("form", ["split", "dwz", "dwz and zstd"])
def test_inlined_frames_from_shared_and_split_dwarf(inlined, tmp_path, trace, form):
    program, plain = inlined
    other = tmp_path / program.name
    if form == "split":
        other = guest("calls/inlined.cpp", "-no-pie", "-gdwarf-5", "-gsplit-dwarf")
    else:
        shutil.copy(program, other)
        shutil.copy(program, tmp_path / "twin")
        run("dwz", "-m", tmp_path / "common", other, tmp_path / "twin")
    if form == "dwz and zstd":
        for path in (other, tmp_path / "common"):
            run("objcopy", "--compress-debug-sections=zstd", path)
    record(trace, other, level="flow")

    def shown(chains):
        return sorted([(frame.function, frame.line or 0) for frame in chain]
                      for chain in chains.values())

    assert shown(chains_of(trace, other)) == shown(chains_of(plain, program))


def test_stacks_are_those_of_live_gdb(inlined):
    program, trace = inlined
    script = ["handle SIGILL pass nostop", "break *probe", "run"] + ["backtrace", "continue"] * 20
    output = run("gdb", "-q", "-nx", "-batch", *(f"-ex={line}" for line in script), program,
                 status=None).stdout
    live = [[int(line) for line in re.findall(r"^#.*inlined\.cpp:(\d+)$", backtrace, re.M)]
            for backtrace in re.split(r"^(?=#0 )", output, flags=re.M)[1:]]
    entries = [step for step in steps_in(trace, "--function", "probe") if step["offset"] == 0]
    with ff.Trace(trace) as opened:
        stacks = [opened.stack(step["position"]) for step in entries]
    # Where an address has several lines, GDB prefers a statement's; addr2line judges those.
    assert len(live) > 6 and [own_lines(stack)[2:] for stack in stacks] == [s[2:] for s in live]
    assert {stack.frames[-1].function for stack in stacks} == {"_start", "clone3"}
    assert {stack.base for stack in stacks} == {ff.StackBase.THREAD}


def test_the_order_of_questions_changes_no_answer(trace):
    """The trace is long enough for checkpoints."""
    record(trace, guest("calls/cases.c"), "tail", level="flow")
    positions = sorted(random.Random(1).sample(range(info(trace)["instructions"]), 40))
    with ff.Trace(trace) as opened:
        rising = {position: opened.stack(position).frames for position in positions}
    random.Random(2).shuffle(positions)
    with ff.Trace(trace) as opened:
        assert {position: opened.stack(position).frames for position in positions} == rising
    for position in positions[:5]:
        assert rising[position][0].address == int(
            steps_in(trace, "--from", position, "--count", 1)[0]["address"], 16)


def test_coroutines_and_other_threads(trace):
    record(trace, guest("calls/switches.c"), level="flow")
    steps = [step for step in steps_in(trace, "--function", "body")
             if step["function"] == "in_body"]
    worker = steps_in(trace, "--function", "take_turn_in_thread", "--count", 1)[0]["position"]
    with ff.Trace(trace) as opened:
        for step in reversed(steps):
            stack = opened.stack(step["position"])
            assert [frame.function for frame in stack.frames[:4]] == [
                "in_body", "pause_task", "body", "task"]
            assert len(stack.frames) <= 5 and stack.base == ff.StackBase.COROUTINE
        waiting = opened.stack(worker, opened.stack(0).thread)
        assert waiting.position < worker and "main" in [frame.function for frame in waiting.frames]
        with pytest.raises(ff.Error, match="has not begun, or has ended"):
            opened.stack(0, opened.stack(worker).thread)
        with pytest.raises(ff.Error, match="no instruction at position"):
            opened.stack(opened.summary.instructions)
