"""Code that does not record keeps an exact count, stops at any, and is as transparent."""
import random
import re

import pytest
import random_code
from support import FOOTFALL, GUESTS, STATIC, dump, guest, info, program, record, run
from test_programs import each_row, status_of

NEVER = ["--skip", "1000G"]
# Those about signals, faults and changing code, where it differs from code that records.
TRANSPARENT = """alignment_check code_on_stack code_remapped demand_paging fault_kinds many_targets
no_stack returns segment_bases signal_registers signal_storm trap_flag unwind_from_handler
x87_pointers""".split()


def instructions_run(result):
    return int(re.search(r"ran only (\d+) instructions", result.stderr)[1])


@each_row("exact")
def test_count(row, trace):
    result = record(trace, program(f"exact/{row['name']}"), flags=NEVER, status=status_of(row))
    assert instructions_run(result) == int(row["instructions"])


@pytest.mark.parametrize("name", TRANSPARENT)
def test_same_as_native(name, trace, tmp_path):
    path = guest(f"transparent/{name}.c")
    native = run(path, cwd=tmp_path).stdout
    assert record(trace, path, flags=NEVER, cwd=tmp_path).stdout == native


def test_stops_anywhere_in_random_code(trace, tmp_path):
    source, path, whole = tmp_path / "random.S", tmp_path / "random", tmp_path / "whole.trace"
    source.write_text(random_code.source("stops", functions=120))
    run("gcc", "-O2", *STATIC, source, GUESTS / "oracle" / "harness.c", "-o", path)
    recorder = ["setarch", "-R", FOOTFALL, "record", "-o"]
    run(*recorder, whole, "--", path)
    total = info(whole)["instructions"]

    def addresses(*arguments):
        return [line["address"] for line in dump(*arguments) if line["event"] in ("instr", "mem")]

    for skip in random.Random(1).sample(range(total - 10_000, total - 300), 12):
        run(*recorder, trace, "--skip", skip, "--", path)
        assert info(trace)["instructions"] == total - skip
        assert addresses(trace, "--count", 300) == addresses(whole, "--from", skip, "--count", 300)
