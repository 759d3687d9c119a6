"""Children, daemons, and a recorded program under an interactive shell."""
import os
import pty
import select
import signal
import sys
import time

import pytest
from support import FOOTFALL, LEVELS, TIMEOUT, dump, footfall, info, record, started


@pytest.mark.parametrize("level", LEVELS)
def test_pipeline_is_one_trace(level, trace):
    result = record(trace, "sh", "-c", "seq 1000 | sort -r | head -1", level=level)
    assert result.stdout == "999\n"
    summary = info(trace)
    assert (summary["processes"], summary["threads"], summary["complete"]) == (4, 4, True)
    footfall("verify", trace)


def test_exec_with_an_empty_environment_is_followed(trace):
    assert record(trace, "env", "-i", "/usr/bin/env").stdout == ""
    calls = [line["name"] for line in dump(trace, "--events") if line["event"] == "syscall"]
    assert calls.count("execve") == 1 and calls[-1] == "exit_group"


def test_trace_shows_each_delivery_and_return(trace):
    record(trace, "sh", "-c", "trap : USR1; kill -USR1 $$; kill -USR1 $$")
    seen = [line for line in dump(trace, "--events") if line["event"].startswith("signal")]
    assert [line["event"] for line in seen] == ["signal", "signal_return"] * 2
    assert seen[0]["name"] == "SIGUSR1" and seen[0]["address"] == seen[1]["address"]
    handler = dump(trace, "--from", seen[0]["position"], "--count", 1)[0]
    assert handler["address"] == seen[0]["handler"]


def test_footfall_under_footfall(trace, tmp_path):
    inner = tmp_path / "inner.trace"
    assert (
        record(trace, FOOTFALL, "record", "-o", inner, "echo", "hi", level="flow").stdout == "hi\n"
    )
    assert info(inner)["complete"] and info(trace)["instructions"] > info(inner)["instructions"]


def test_daemon_is_announced_and_runs_to_its_end(trace, tmp_path):
    os.mkfifo(tmp_path / "gate")
    script = "setsid -f sh -c 'timeout 60 cat gate' 2>/dev/null; exit 3"
    with started(
        FOOTFALL, "record", "-o", trace, "--", "sh", "-c", script, cwd=tmp_path
    ) as recorder:
        announced = select.select([recorder.stderr], [], [], 30)[0]
        (tmp_path / "gate").write_text("released")
        stdout, stderr = recorder.communicate(timeout=TIMEOUT)
    assert announced and len(stderr.splitlines()) == 2, stderr
    assert (recorder.returncode, stdout) == (3, "released")
    footfall("verify", trace)


class Terminal:
    """An interactive bash on a pseudo-terminal."""

    def __init__(self):
        self.unread = ""
        self.pid, self.master = pty.fork()
        if self.pid == 0:
            environment = {"PS1": "ready> ", "PATH": os.environ["PATH"], "HISTFILE": ""}
            os.execve("/bin/bash", ["bash", "--norc", "--noediting", "-ib"], environment)
        self.expect("ready> ")

    def expect(self, text):
        while text not in self.unread:
            assert select.select([self.master], [], [], 30)[0], f"{text!r} not in {self.unread!r}"
            self.unread += os.read(self.master, 4096).decode()
        self.unread = self.unread.partition(text)[2]

    def type(self, keys, answer):
        os.write(self.master, keys.encode())
        self.expect(answer)

    def expect_status(self, status):
        self.expect("ready> ")
        self.type("echo status $?.\n", f"status {status}.")


@pytest.fixture
def terminal():
    shell = Terminal()
    yield shell
    os.close(shell.master)  # hangs up
    os.waitpid(shell.pid, 0)


def test_ctrl_c_ends_the_program(terminal, trace):
    busy = "sh -c 'echo $((6 * 7))!; while :; do :; done'"
    terminal.type(f"{FOOTFALL} record -o {trace} -- {busy}\n", "42!")
    terminal.type("\x03", "instructions")
    terminal.expect_status(128 + signal.SIGINT)
    assert info(trace)["complete"]


def test_ctrl_c_reaches_a_handler_once(terminal, trace, tmp_path):
    (tmp_path / "count.py").write_text(
        "import signal, sys\n"
        "seen = []\n"
        "signal.signal(signal.SIGINT, lambda *_: seen.append(print('caught', flush=True)))\n"
        "input('waiting')\n"
        "sys.exit(10 + len(seen))\n"
    )
    terminal.type(
        f"{FOOTFALL} record -o {trace} -- {sys.executable} {tmp_path}/count.py\n", "waiting"
    )
    time.sleep(0.3)  # Python misses a signal that comes just before it reads
    terminal.type("\x03", "caught")
    terminal.type("\n", "instructions")
    terminal.expect_status(11)


def test_job_control(terminal, trace):
    terminal.type(f"{FOOTFALL} record -o {trace} -- sed -u s/i/o/\nping\n", "pong")
    terminal.type("\x1a", "Stopped")
    terminal.type("bg\n", "Stopped")  # as soon as it reads the terminal
    terminal.type("fg\nping\n", "pong")
    terminal.type("\x04", "instructions")
    terminal.expect_status(0)
    assert info(trace)["complete"]


def test_child_can_continue_a_program_that_stopped_itself(trace):
    waker = "until grep -q ' T ' /proc/$$/stat; do :; done; kill -CONT $$"
    script = f"({waker}) & kill -STOP $$; echo on"
    assert record(trace, "bash", "-c", script).stdout == "on\n"


@pytest.mark.parametrize("stop", ["TSTP", "STOP"])
def test_program_that_stops_itself_stops_the_job(terminal, trace, stop):
    terminal.type(f"{FOOTFALL} record -o {trace} -- sh -c 'kill -{stop} $$; exit 5'\n", "Stopped")
    terminal.type("fg\n", "instructions")
    terminal.expect_status(5)
