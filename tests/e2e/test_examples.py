"""The branch predictor and the Python module in examples/."""
import ctypes
import importlib.util
import re

import numpy as np
import pytest
from support import BUILD, ROOT, dump, guest, info, one_line, program, record, run

LIBRARY = BUILD / "lib" / "libfootfall.so.1"
PREDICTOR = BUILD / "examples" / "branch_predictor"


@pytest.fixture(scope="module")
def binding():
    ctypes.CDLL(str(LIBRARY))  # once loaded, it is found by its name
    spec = importlib.util.spec_from_file_location("binding", ROOT / "examples" / "footfall.py")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def test_the_predictor_learns_a_pattern(trace):
    record(trace, guest("alternating_branch.S"), level="flow")
    branches, taken, mispredicted = map(int, re.findall(r"\d+", run(PREDICTOR, trace).stdout))
    assert (branches, taken) == (2000, 500 + 999)
    assert 0 < mispredicted < 40


def test_the_predictor_reports_a_bad_file():
    assert __file__ in one_line(run(PREDICTOR, __file__, status=2).stderr)


def joined(batches, name):
    return np.concatenate([getattr(batch, name) for batch in batches])


def test_totals_of_a_program_with_threads_and_children(binding, trace, tmp_path):
    record(trace, guest("file_traffic.c"), cwd=tmp_path)
    with binding.Trace(trace) as opened:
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
             if batch.event and batch.event.type == binding.EventType.SYSCALL]
    assert len(calls) == (kinds == binding.InstructionKind.SYSCALL).sum() == expected["syscalls"]
    assert (80, b"missing\0") in [(call.fields[0], call.data) for call in calls]


@pytest.mark.parametrize("name, start", [("exact/recursion", 7), ("exact/rep_string", 0)])
def test_a_window_agrees_with_dump(binding, trace, name, start):
    record(trace, program(name), level="full", status=run(program(name), status=None).returncode)
    lines = dump(trace, "--from", start, "--count", 300)
    with binding.Trace(trace) as opened:
        batches = list(opened.batches(start, 300, values=True, registers=True))
    code = {line["position"]: int(line["address"], 16)
            for line in lines if line["event"] == "instr"}
    assert joined(batches, "instructions")["address"].tolist() == list(code.values())
    assert [rip for batch in batches if batch.kind == binding.BatchKind.RUNS
            for rip in batch.registers["rip"][:-1]] == list(code.values())
    accesses = [line for line in lines if line["event"] == "mem"]
    assert accesses and joined(batches, "accesses").tolist() == [
        (line["position"], code[line["position"]], int(line["address"], 16), line["size"],
         binding.AccessKind[line["op"].upper()]) for line in accesses]
    assert [pair for batch in batches for pair in batch.values] == [
        tuple(bytes.fromhex(line[key]) if key in line else None for key in ("loaded", "stored"))
        for line in accesses]


def test_misuse_raises(binding, trace):
    with pytest.raises(binding.Error, match="test.trace"):
        binding.Trace(trace)
    record(trace, guest("alternating_branch.S"), level="flow")
    with binding.Trace(trace) as opened:
        with pytest.raises(binding.Error, match="--level full"):
            next(opened.batches(values=True))
        batches = opened.batches()
        next(batches)
    with pytest.raises(binding.Error, match="closed"):
        next(batches)
