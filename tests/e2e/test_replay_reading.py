"""The commands on a recording: regions, kept files, fallbacks, the sandbox, and bad input."""
import json
import os
import re
import shutil
import signal
import stat
import subprocess

import pytest
from debugging import debug, frames, printed
from replaying import CHUNK, START, digest, expand, record_inputs, records, rewrite
from support import (
    BUILD,
    FOOTFALL,
    STATIC,
    dump,
    footfall,
    footfall_json,
    guest,
    info,
    one_line,
    program,
    record,
    run,
    started,
    wait_until,
)

TEXT_FORMATS = ["folded", "lackey", "dinero", "pinatrace", "tenet", "callgrind", "chrome"]
EXPORT = ["export", "-o", "-", "--from", "90k", "--count", "20k", "--format"]
TREE = ["sh", "-c", "echo one | cat; /bin/true"]


@pytest.fixture(scope="module")
def tour(tmp_path_factory):
    trace = tmp_path_factory.mktemp("tour") / "tour.trace"
    record_inputs(trace, guest("replay/tour.c", guest("replay/library.c")))
    return trace


def without_name(result, trace):
    return result.stdout.replace(str(trace), "")


@pytest.mark.parametrize(
    "level, command",
    [
        ("flow", ["calls"]),
        ("memory", ["profile", "--by", "line"]),
        ("memory", ["cache", "--json"]),
        ("full", ["dump", "--from", "100000", "--count", "300", "--registers"]),
        ("full", ["dump", "--count", "50"]),
        ("full", ["dump", "--function", "main", "--count", "200"]),
        ("full", ["who", "total"]),
        *(("full", [*EXPORT, name]) for name in TEXT_FORMATS),
    ],
)
def test_commands_answer_as_on_the_expansion(level, command, tour):
    stored = expand(tour, level)
    answers = [without_name(footfall(command[0], t, *command[1:]), t) for t in (tour, stored)]
    assert answers[0] == answers[1] and answers[0]


def test_library_replays_on_first_use(tour):
    assert digest(tour) == digest(expand(tour, "full"))


def test_tables_and_events_need_no_replay(tour, tmp_path):
    alone = tmp_path / "bin" / "footfall"
    alone.parent.mkdir()
    shutil.copy(FOOTFALL, alone)
    summary = json.loads(run(alone, "info", tour, "--json").stdout)
    assert summary["level"] == "replay" and summary["instructions"] > 100000
    assert [summary[key] for key in ("loads", "stores", "modifies", "calls")] == [None] * 4
    assert "syscall exit_group" in run(alone, "dump", tour, "--events").stdout
    run(alone, "top", tour)
    assert "footfall-expander" in run(alone, "calls", tour, status=2).stderr


@pytest.mark.parametrize(
    "name, flags",
    [
        ("regions.c", ["--function", "main"]),
        ("regions.c", ["--module", "regions"]),
        ("regions.c", ["--skip", "1001", "--length", "777"]),
        ("ifunc_region.c", ["--function", "strlen"]),
        ("marks.c", []),
    ],
)
def test_regions(name, flags, trace, tmp_path):
    """Without address randomisation, a second run is the same as the first."""
    command = ["setarch", "-R", FOOTFALL, "record", "-o"]
    path, stored = guest(name, *STATIC), tmp_path / "stored"
    run(*command, trace, "--level", "replay", *flags, "--", path)
    run(*command, stored, "--level", "memory", *flags, "--", path)
    assert info(trace)["instructions"] is None

    def code_of(recorded):
        return [row["address"] for row in dump(recorded) if row["event"] == "instr"]

    assert code_of(trace) == code_of(stored) != []
    assert footfall_json("info", trace, "--count")["instructions"] == info(stored)["instructions"]


def test_a_region_of_a_tree_is_cut_along_the_one_order(trace):
    record_inputs(trace, *TREE)
    total = info(trace)["instructions"]
    whole, skip = expand(trace, "flow"), total // 3

    def steps(rows):
        return [(row["pid"], row["address"]) for row in rows if row["event"] == "instr"]

    wanted = steps(dump(whole, "--from", skip + total // 3 - 300, "--count", 300))
    part = expand(trace, "memory", "--skip", skip, "--length", total // 3)
    assert info(part)["instructions"] == total // 3
    assert steps(dump(part, "--from", total // 3 - 300)) == wanted != []


def test_outlives_its_files_and_packs(trace, tmp_path):
    library = shutil.copy(guest("replay/library.c"), tmp_path / "library.so")
    path = shutil.copy(guest("replay/tour.c", tmp_path / "library.so"), tmp_path / "tour")
    record_inputs(trace, path)
    script = ["break main", "continue", "backtrace"]
    before = digest(trace), footfall("profile", trace, "--by", "line").stdout
    stack = frames(debug(trace, *script))
    assert stack[0][0] == "main" and stack[0][1] > 0

    for victim in (library, path):
        with open(victim, "r+b") as file:
            file.write(bytes(os.path.getsize(victim)))
    footfall("pack", trace)
    assert stat.S_IMODE(trace.stat().st_mode) == 0o600
    home = tmp_path / "home"
    home.mkdir()
    alone = dict(env={"HOME": str(home)}, cwd=home)
    assert (digest(trace), footfall("profile", trace, "--by", "line", **alone).stdout) == before
    assert frames(debug(trace, *script)) == stack
    assert not list(home.iterdir())


def test_inputs_outlive_their_files(trace, tmp_path):
    source = tmp_path / "input"
    source.write_text("b\na\n")
    assert record_inputs(trace, "sort", source).stdout == "a\nb\n"
    source.unlink()
    footfall("verify", trace)


def test_pack_carries_a_separate_debug_file(trace, tmp_path):
    path, debug_file = shutil.copy(guest("matrix.c"), tmp_path), tmp_path / "matrix.debug"
    run("objcopy", "--only-keep-debug", path, debug_file)
    run("objcopy", "--strip-debug", f"--add-gnu-debuglink={debug_file}", path)
    record_inputs(trace, path)
    packed = tmp_path / "packed"
    footfall("pack", trace, "-o", packed)
    debug_file.unlink()
    os.unlink(path)
    assert "matrix.c" not in footfall("profile", trace, "--by", "line").stdout
    assert "matrix.c" in footfall("profile", packed, "--by", "line").stdout
    assert frames(debug(packed, "break main", "continue", "backtrace"))[0][1] > 0


def test_gdb_runs_no_script_from_a_recording(trace, tmp_path):
    source, path, marker = tmp_path / "scripted.c", tmp_path / "scripted", tmp_path / "ran"
    source.write_text(
        '__asm__(".pushsection .debug_gdb_scripts, \\"MS\\", @progbits, 1\\n.byte 4\\n"'
        f'".asciz \\"name\\\\nopen(\'{marker}\', \'w\')\\"\\n.popsection");int main(void) {{}}'
    )
    run("gcc", "-g", source, "-o", path)
    trusting = ["-iex", "set auto-load safe-path /"]
    run("gdb", "-nx", "-batch", *trusting, path)
    marker.unlink()
    record_inputs(trace, path)
    path.unlink()
    output = footfall("gdb", trace, "--", "-nx", "-batch", *trusting, "-ex", "info line main")
    assert "scripted.c" in output.stdout and not marker.exists()


def test_cpu_hides_features(trace):
    path = guest("cpu_features.c")
    for name, seen in ("x86-64-v2", "1 0 0\n"), ("x86-64-v3", "1 1 0\n"):
        assert record_inputs(trace, path, flags=["--cpu", name]).stdout == seen
        footfall("verify", trace)


def test_a_missing_feature_is_named(trace):
    record_inputs(trace, "/bin/true")

    def add_every_feature(kind, head, body):
        """The last feature word has XOP and TBM, which no processor with FSGSBASE and AES has."""
        if kind != START:
            return kind, head, body
        end = len(head) - 7  # two empty strings and three zeros follow it
        start = end - 1
        while head[start - 1] & 0x80:
            start -= 1
        return kind, head[:start] + b"\xff\xff\xff\xff\x0f" + head[end:], body

    rewrite(trace, add_every_feature)
    message = one_line(footfall("verify", trace, status=2).stderr)
    assert "which this one lacks" in message and ("sse4a" in message or "xop" in message)


def test_falls_back_for_asynchronous_input(trace):
    path = guest("async_reader.c")
    if run(path, status=None).returncode == 77:
        pytest.skip("the kernel has no AIO")
    result = record_inputs(trace, path)
    assert result.stdout == "ELF\n" and "asynchronous" in result.stderr
    summary = info(trace)
    first, child = summary["fallbacks"]
    assert first["pid"] == summary["images"][0]["pid"] and "asynchronous" in first["reason"]
    assert 0 < first["position"] < child["position"] < summary["instructions"]
    footfall("verify", trace)
    assert info(expand(trace, "full"))["instructions"] == summary["instructions"]
    assert footfall_json("who", trace, "before")["writes"][0]["function"] == "main"
    assert printed(debug(trace, "continue", "print before")) == ["1 '\\001'"]
    refusal = footfall("expand", trace, "--level", "flow", "-o", "/dev/null", status=2).stderr
    assert "only whole and at level full" in refusal


def test_a_replay_that_parts_says_where(trace):
    command = [FOOTFALL, "record", "--level", "replay", "-o", trace, guest("poked_word.c")]
    with started(*command, stdin=subprocess.PIPE) as recording:
        pid, address = map(int, recording.stdout.readline().split())
        with open(f"/proc/{pid}/mem", "r+b", buffering=0) as memory:
            memory.seek(address)
            memory.write(b"\7")
        assert recording.communicate("\n", 60)[0] == "7\n"
    message = one_line(footfall("verify", trace, status=1).stderr)
    assert "parts from the recording between positions" in message
    assert footfall("profile", trace, status=1).stdout == ""
    assert footfall("dump", trace, "--count", 5).stdout.count("\n") >= 5


def test_a_cut_file_replays_up_to_the_cut(trace):
    record_inputs(trace, *TREE)
    whole, data = info(trace)["instructions"], trace.read_bytes()
    chunks = [body for kind, _, body in records(trace) if kind == CHUNK]
    counts = []
    for body in chunks[1:]:
        trace.write_bytes(data[: data.index(body) + 1])
        counts.append(footfall_json("info", trace, "--count")["instructions"])
    assert counts == sorted(counts) and 0 < counts[0] and counts[-1] < whole


def test_a_killed_recorder_leaves_what_replays(trace):
    spin = ["/usr/bin/python3", "-c", "import os\nwhile True: os.getpid()"]
    with started(FOOTFALL, "record", "--level", "replay", "-o", trace, *spin) as recorder:
        wait_until(lambda: re.search(r'"chunks": ([2-9]|\d\d)',
                                     footfall("info", trace, "--json", status=None).stdout))
        recorder.send_signal(signal.SIGKILL)
    assert "cut short" in footfall("verify", trace, status=1).stderr
    assert footfall_json("info", trace, "--count")["instructions"] > 0


def test_a_lost_chunk_is_an_error(trace):
    record_inputs(trace, guest("inputs/thread_join.c"))
    chunks = [body for kind, _, body in records(trace) if kind == CHUNK]
    rewrite(trace, lambda kind, head, body: None if body == chunks[3] else (kind, head, body))
    assert "a turn is missing" in one_line(footfall("verify", trace, status=1).stderr)


@pytest.mark.unsanitized  # the replayer can have none
def test_the_sandbox_holds_native_code(trace, tmp_path):
    record_inputs(trace, program("exact/loop"), status=None)
    shutil.copytree(BUILD / "libexec", tmp_path / "libexec")
    replayer = tmp_path / "libexec/footfall/footfall-replayer"
    shutil.copy(BUILD / "tests/bin/intruding_replayer", replayer)
    (tmp_path / "bin").mkdir()
    copy = shutil.copy(FOOTFALL, tmp_path / "bin")
    said = one_line(run(copy, "verify", trace, status=1).stderr).partition("tried ")[2]
    results = dict(word.split("=") for word in said.split())
    assert results.pop("map") == "0"
    assert len(results) == 11 and set(results.values()) == {"-1"}
    forged = run(copy, "heap", trace, "--allocator", "_start=malloc", status=1)
    assert "overwrote the replayer's memory" in one_line(forged.stderr)


def test_a_replay_without_room_says_so(trace, tmp_path):
    record_inputs(trace, "/bin/true")
    limited = run("prlimit", "--fsize=1000", FOOTFALL, "dump", trace, status=2)
    assert "File too large" in one_line(limited.stderr) and limited.stdout == ""
    assert "No space left" in footfall("expand", trace, "-o", "/dev/full", status=2).stderr
    nowhere = {"TMPDIR": str(tmp_path / "missing")}
    assert "TMPDIR" in one_line(footfall("dump", trace, status=2, env=nowhere).stderr)


def test_a_recorder_without_room_leaves_what_replays(trace):
    record_inputs(trace, *TREE)
    limit = f"--fsize={trace.stat().st_size * 99 // 100 - 2000}"
    command = [FOOTFALL, "record", "--level", "replay", "-o", trace, *TREE]
    assert run("prlimit", limit, *command, status=125).stdout == "one\n"
    summary = footfall_json("info", trace, "--count")
    assert summary["damaged"] and summary["instructions"] > 0


def test_a_replay_ends_with_its_command(trace):
    record_inputs(trace, guest("long_count.c"))
    with started(FOOTFALL, "dump", trace) as command:

        def children(pid):
            with open(f"/proc/{pid}/task/{pid}/children") as file:
                return file.read().split()

        wait_until(lambda: children(command.pid))
        (expander,) = children(command.pid)
        wait_until(lambda: children(expander))
        with open(f"/proc/{expander}/fd/5", "rb") as expansion:
            wait_until(lambda: os.fstat(expansion.fileno()).st_size > 200000)
            command.kill()
            command.communicate(timeout=60)  # the expander has these pipes too
            summary = run(FOOTFALL, "info", "/dev/stdin", "--json", stdin=expansion).stdout
    assert json.loads(summary)["damaged"]


def test_an_empty_region_is_reported(trace):
    record_inputs(trace, program("exact/loop"), flags=["--function", "absent"], status=None)
    assert "in its region, --function absent" in one_line(footfall("calls", trace).stderr)
    assert "replayed the whole run" in footfall("verify", trace).stdout
    assert info(expand(trace, "flow", "--length", 5))["instructions"] == 5


def test_pack_follows_a_link_and_refuses_damage(trace, tmp_path):
    record_inputs(trace, program("exact/loop"), status=None)
    link = tmp_path / "link"
    link.symlink_to(trace)
    footfall("pack", link)
    assert link.is_symlink()
    data = trace.read_bytes()
    at = data.index(next(body for kind, _, body in records(trace) if kind == CHUNK)) + 20
    trace.write_bytes(data[:at] + bytes([data[at] ^ 1]) + data[at + 1:])
    assert "checksum" in one_line(footfall("pack", trace, status=1).stderr)


def test_refusals(trace, tmp_path):
    refused = record_inputs(trace, "true", flags=["--last", "1M"], status=125)
    assert "--last" in one_line(refused.stderr)
    refused = record(trace, "true", flags=["--cpu", "x86-64-v2"], status=125)
    assert "--level replay" in one_line(refused.stderr)
    record_inputs(trace, "true")
    for command in "expand", "pack":
        assert "name one" in footfall(command, trace, "-o", "-", status=2, cwd=tmp_path).stderr
    record(trace, "true")
    for command in ["expand", trace, "-o", tmp_path / "out"], ["pack", trace]:
        assert "not recorded with --level replay" in footfall(*command, status=2).stderr
    assert not (tmp_path / "out").exists()
