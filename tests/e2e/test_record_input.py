"""What `record` makes of its program and its output path, good and bad."""
import os
import shutil
import signal
import stat
import struct
from pathlib import Path

import pytest
from support import footfall, guest, info, one_line, program, record, run

LOOP_INSTRUCTIONS, LOOP_STATUS = 5006, 44
TRUE = Path("/bin/true").read_bytes()


def executable(path, content):
    path.write_bytes(content)
    path.chmod(0o755)
    return path


def assert_refused(trace, path, status, cause):
    trace.write_text("an earlier trace")
    message = one_line(record(trace, path, status=status).stderr)
    assert str(path) in message and cause in message.replace(str(path), "").lower()
    assert trace.read_text() == "an earlier trace"
    assert list(trace.parent.glob(f"{trace.name}*")) == [trace]


@pytest.mark.parametrize("name", ["no-such-program", "/no/such/program"])
def test_missing_program(name, trace):
    assert_refused(trace, name, 127, "no")


def test_program_without_permission(trace, tmp_path):
    assert_refused(trace, shutil.copyfile("/bin/true", tmp_path / "true"), 126, "permission")


def test_directory_as_program(trace):
    assert_refused(trace, "/usr", 126, "")


def test_32_bit_program(trace, tmp_path):
    source = ".globl _start; _start: mov $1, %eax; int $0x80"
    run(
        "gcc",
        "-m32",
        "-nostdlib",
        "-static",
        "-xassembler",
        "-",
        "-o",
        tmp_path / "old",
        input=source,
    )
    assert_refused(trace, tmp_path / "old", 126, "32-bit")


def test_foreign_program(trace, tmp_path):
    aarch64 = TRUE[:18] + struct.pack("<H", 183) + TRUE[20:]
    assert_refused(trace, executable(tmp_path / "foreign", aarch64), 126, "x86-64")


@pytest.mark.parametrize("size", [20, 100])
def test_program_cut_short(size, trace, tmp_path):
    assert_refused(trace, executable(tmp_path / "cut", TRUE[:size]), 126, "")


def test_missing_loader(trace, tmp_path):
    content = TRUE.replace(b"/lib64/ld-", b"/lib64/no-")
    assert_refused(trace, executable(tmp_path / "orphan", content), 127, "/lib64/no-")


def test_script_with_missing_interpreter(trace, tmp_path):
    assert_refused(trace, executable(tmp_path / "s", b"#!/no/shell\n"), 127, "/no/shell")


@pytest.mark.parametrize(
    "first_line",
    [
        "#!/bin/echo",
        "#! /bin/echo  two  words ",
        "#!/usr/bin/env echo",
        "#!./inner outer",
    ],
)
def test_script(first_line, trace, tmp_path):
    executable(tmp_path / "inner", b"#!/bin/echo inner\n")
    executable(tmp_path / "script", f"{first_line}\n".encode())
    command = ["./script", "a b", ""]
    assert record(trace, *command, cwd=tmp_path).stdout == run(*command, cwd=tmp_path).stdout
    assert info(trace)["complete"]


def test_script_keeps_its_name(trace, tmp_path):
    script = executable(tmp_path / "named", b"#!/bin/sh\ncat /proc/$$/comm")
    assert record(trace, script).stdout == run(script).stdout


def test_search_passes_over_files_that_cannot_run(trace, tmp_path):
    (tmp_path / "echo").write_text("not executable")
    assert record(trace, "echo", "hi", env={"PATH": f"{tmp_path}:/usr/bin"}).stdout == "hi\n"


def test_streams_belong_to_the_program(trace):
    result = record(trace, "sh", "-c", "cat; echo oops >&2; exit 3", input="in\n", status=3)
    assert result.stdout == "in\n"
    own, summary = result.stderr.splitlines()
    assert own == "oops" and str(trace) in summary and "instructions" in summary


def test_closed_streams_stay_closed(trace):
    def close_streams():
        os.closerange(0, 3)

    closed = "! test -e /proc/$$/fd/0 && ! test -e /proc/$$/fd/1 && ! test -e /proc/$$/fd/2"
    record(trace, "sh", "-c", closed, preexec_fn=close_streams)
    footfall("verify", trace)


def test_signal_state_is_inherited(trace):
    def ignore_and_block():
        for number in (signal.SIGHUP, signal.SIGCHLD):
            signal.signal(number, signal.SIG_IGN)
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])

    path = guest("transparent/alone_in_process.c")
    native = run(path, preexec_fn=ignore_and_block).stdout
    assert native.count("is not as by default") >= 3
    assert record(trace, path, preexec_fn=ignore_and_block).stdout == native


def test_preloaded_library_reaches_the_program(trace):
    library = program("transparent/lib/plugin1.so")
    maps = record(trace, "env", f"LD_PRELOAD={library}", "cat", "/proc/self/maps").stdout
    assert str(library) in maps


@pytest.mark.parametrize("output", ["missing/x.trace", ".", "/proc/x.trace"])
def test_unwritable_output(output, tmp_path):
    result = record(output, "echo", "ran", cwd=tmp_path, status=125)
    assert output in one_line(result.stderr)
    assert result.stdout == "" and not list(tmp_path.iterdir())


def test_trace_is_private_and_the_previous_one_is_kept(trace):
    trace.write_text("an earlier trace")
    trace.chmod(0o666)
    record(trace, "true", umask=0)
    assert stat.S_IMODE(trace.stat().st_mode) == 0o600
    assert trace.with_suffix(".trace.old").read_text() == "an earlier trace"


def test_output_patterns(tmp_path):
    result = record(
        "%q{RANK}-%p-%%.trace", "sh", "-c", "echo $$ $PPID", cwd=tmp_path, env={"RANK": "7"}
    )
    (written,) = tmp_path.iterdir()
    assert written.name in [f"7-{pid}-%.trace" for pid in result.stdout.split()]
    assert written.name in result.stderr


@pytest.mark.parametrize("pattern, cause", [("%q{UNSET}", "UNSET"), ("%q{A", "%q")])
def test_bad_output_patterns(pattern, cause, tmp_path):
    assert cause in one_line(record(pattern, "true", cwd=tmp_path, status=125).stderr)
    assert not list(tmp_path.iterdir())


def test_trace_outlives_its_program(trace, tmp_path):
    copy = shutil.copy(program("exact/loop"), tmp_path)
    record(trace, copy, status=LOOP_STATUS)
    before = footfall("dump", trace).stdout
    os.remove(copy)
    assert footfall("dump", trace).stdout == before
    assert before.count("_start") >= LOOP_INSTRUCTIONS
