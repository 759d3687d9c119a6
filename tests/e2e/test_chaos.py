"""record --chaos, --until-fail and --timeout."""
import signal

import pytest
from replaying import digest, expand
from support import FOOTFALL, footfall, guest, info, one_line, record, started, wait_until

# Counts its runs in a file, and does as $2 says in run number $1.
COUNTING = ["sh", "-c", 'echo >> runs; [ $(wc -l < runs) != "$1" ] || eval "$2"', "sh"]


def hunt(trace, *command, runs=300, flags=(), level="replay", **options):
    flags = [f"--until-fail={runs}", *flags]
    return record(trace, *command, level=level, flags=flags, cwd=trace.parent, **options)


def names_beside(trace):
    return sorted(path.name for path in trace.parent.iterdir())


@pytest.mark.parametrize("name", ["rare_atomicity", "rare_order", "overdraft", "late_update"])
def test_finds_a_rare_schedule_that_replays(name, trace):
    program = guest(f"schedules/{name}.c")
    result = hunt(trace, program, flags=["--chaos=1"], status=1, timeout=300)
    footfall("verify", trace)
    seed = info(trace)["chaos_seed"]
    assert f"run {seed} failed with status 1, with --chaos={seed}\n" in result.stderr


def test_replay_has_the_very_schedule_that_failed(trace):
    program = guest("schedules/rare_atomicity.c")
    hunt(trace, program, level="full", flags=["--chaos=1", "--with-inputs"], status=1)
    assert digest(expand(trace, "full")) == digest(trace)


@pytest.mark.parametrize("name", ["condition", "spin_locks"])
def test_correct_program_passes(name, trace):
    hunt(trace, guest(f"schedules/correct/{name}.c"), runs=5, flags=["--chaos=1"])


def test_deadlock_is_kept_whole(trace):
    program = guest("schedules/lock_order.c")
    result = hunt(trace, program, flags=["--chaos=1", "--timeout", "3"], status=124)
    assert "timed out after 3 s" in result.stderr
    assert info(trace)["complete"]
    footfall("verify", trace)


@pytest.mark.parametrize("level", ["replay", "full"])
def test_seed_is_in_the_trace(level, trace):
    record(trace, "true", level=level, flags=["--chaos=0"])
    assert info(trace)["chaos_seed"] == 0
    record(trace, "true", level=level, flags=["--chaos=77"])
    assert "Chaos seed    77\n" in footfall("info", trace).stdout
    if level == "replay":
        assert info(expand(trace, "flow"))["chaos_seed"] == 77
    record(trace, "true", level=level)
    assert info(trace)["chaos_seed"] is None


def test_chaos_chooses_a_seed_and_level_replay(trace):
    seeds = set()
    for _ in range(2):
        footfall("record", "-o", trace, "--chaos", "true")
        assert info(trace)["level"] == "replay"
        seeds.add(info(trace)["chaos_seed"])
    assert len(seeds) == 2


def test_runs_that_pass_leave_files_alone(trace):
    old = trace.with_name(trace.name + ".old")
    trace.write_text("newer")
    old.write_text("older")
    result = hunt(trace, *COUNTING, "9", "exit 1", runs=3)
    assert "run 2 of 3 passed" in result.stderr and "no failure in 3 runs" in result.stderr
    assert (trace.read_text(), old.read_text()) == ("newer", "older")
    assert names_beside(trace) == ["runs", trace.name, old.name]


@pytest.mark.parametrize("action, status", [("exit 7", 7), ("kill -SEGV $$", -signal.SIGSEGV)])
def test_keeps_the_first_failure_and_ends_as_it_did(action, status, trace):
    trace.write_text("before")
    assert "run 3 " in hunt(trace, *COUNTING, "3", action, level="flow", status=status).stderr
    assert (trace.parent / "runs").read_text() == "\n" * 3
    assert trace.with_name(trace.name + ".old").read_text() == "before"
    assert names_beside(trace) == ["runs", trace.name, trace.name + ".old"]
    assert info(trace)["complete"] and trace.stat().st_mode & 0o777 == 0o600


def test_each_run_reads_the_same_file(trace):
    (trace.parent / "input").write_text("line\n")
    with open(trace.parent / "input") as lines:
        assert hunt(trace, "cat", runs=3, stdin=lines).stdout == "line\n" * 3


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_interrupted_run_is_no_failure(number, trace):
    command = [FOOTFALL, "record", "-o", trace, "--until-fail", *COUNTING, "2"]
    with started(*command, ": > asleep; exec sleep 60", cwd=trace.parent) as process:
        wait_until((trace.parent / "asleep").exists)
        process.send_signal(number)
        assert "interrupted: no failure in 1 run," in process.communicate(timeout=30)[1]
    assert process.returncode == -number
    assert names_beside(trace) == ["asleep", "runs"]


def test_timeout_ends_the_whole_tree_even_if_it_resists(trace):
    script = "trap '' ABRT; sleep 600 & wait"
    result = record(trace, "sh", "-c", script, flags=["--timeout", "1"], status=124)
    assert "the run timed out after 1 s" in result.stderr
    footfall("info", trace)


@pytest.mark.parametrize(
    "flags, cause",
    [
        (["--chaos", "--level", "memory"], "--chaos needs --level replay or full"),
        (["--chaos=many"], "not 'many'"),
        (["--chaos="], "--chaos needs a value"),
        (["--until-fail=0"], "above 0"),
        (["--timeout", "0"], "seconds above 0"),
        (["--timeout", "nan"], "seconds above 0"),
        (["--until-fail", "-o", "/dev/null"], "needs a regular file"),
        (["--until-fail", "-o", "missing/trace"], "cannot write missing/trace"),
    ],
)
def test_bad_options(flags, cause, tmp_path):
    result = footfall("record", *flags, "--", "true", status=125, cwd=tmp_path)
    assert cause in one_line(result.stderr)
    assert not list(tmp_path.iterdir())


def test_missing_program_is_no_failed_run(trace):
    assert "cannot run" in one_line(hunt(trace, "./absent", status=127).stderr)
    assert not names_beside(trace)
