"""Chaos finds each kind of schedule bug, and makes no correct program fail."""
import os
import shutil

import pytest
from support import GUESTS, footfall, guest, program, record, run

RUNS = int(os.environ.get("FOOTFALL_CHAOS_RUNS", 200))
FOLDER = GUESTS / "schedules"
STATUSES = dict(many_threads=0, thread_cancel=0, threads_sync=0, exit_blocked=23, thread_exit=12)


def hunt(trace, command, runs, status, seconds=60):
    flags = ["--chaos=1", f"--until-fail={runs}", "--timeout", seconds]
    return record(trace, *command, level="replay", flags=flags, status=status, timeout=3600)


def build(source, folder):
    if source.suffix != ".rs":
        return guest(source, *(["-fopenmp"] if source.stem.startswith("omp_") else []))
    if not shutil.which("rustc"):
        pytest.skip("needs rustc")
    run("rustc", "-O", source, "-o", folder / source.stem, timeout=300)
    return folder / source.stem


@pytest.mark.parametrize("source", sorted(FOLDER.glob("*.c")), ids=lambda path: path.stem)
def test_bug_is_found(source, trace):
    hunt(trace, [guest(source)], 1000, 124 if source.stem == "lock_order" else 1, seconds=10)
    footfall("verify", trace)


@pytest.mark.parametrize("source", sorted(FOLDER.glob("correct/*")), ids=lambda path: path.stem)
def test_correct_program_passes(source, trace):
    hunt(trace, [build(source, trace.parent)], RUNS, 0)


@pytest.mark.parametrize("name, status", STATUSES.items())
def test_stress_program_passes(name, status, trace):
    command = [program(f"transparent/{name}")]
    if status:
        command = ["sh", "-c", f'"$0"; [ $? = {status} ]', *command]
    assert "FAILED" not in hunt(trace, command, RUNS, 0).stdout
