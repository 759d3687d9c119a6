"""What GDB can do only on a recording: all registers, calls, and long runs."""
import json
import re
import subprocess

import pytest
from debugging import debug, frames, gdb_arguments, line_of, printed
from support import FOOTFALL, ROOT, guest, record, run


@pytest.fixture(scope="module")
def short(tmp_path_factory):
    trace = tmp_path_factory.mktemp("short") / "short.trace"
    record(trace, guest("replay/callable.c"), level="replay")
    return trace


@pytest.fixture(scope="module")
def long(tmp_path_factory):
    """Of several strides between checkpoints."""
    trace = tmp_path_factory.mktemp("long") / "long.trace"
    record(trace, guest("replay/callable.c"), 55000, level="replay")
    return trace


def test_registers_are_those_of_the_live_program_both_ways(short):
    names = "eflags st0 st1 fctrl fstat ftag mxcsr+0 ymm0.v4_double ymm1.v4_double cs ss".split()
    show = [f"print ${name}" for name in names]
    steps = ["break *mix", "continue", "delete", "stepi 14", *[*show, "stepi"] * 40]
    live = run("gdb", *gdb_arguments(["starti", *steps]), guest("replay/callable.c")).stdout
    shown = printed(debug(short, *steps, *["reverse-stepi", *show] * 40))
    states = [shown[i:i + len(names)] for i in range(0, len(shown), len(names))]
    assert len(states) == 80 and sum(states[:40], []) == printed(live)
    assert states[:40] == states[:39:-1] and len({state[0] for state in states}) > 2


def test_gdb_is_told_of_the_registers_that_the_program_had(short):
    commands = ["break *mix", "continue", "info all-registers"]
    live = run("gdb", *gdb_arguments(["starti", *commands]), guest("replay/callable.c")).stdout
    shown = debug(short, *commands)
    name = r"^(?!pkru|bnd)(\w+) {2,}"  # protection keys and Intel's MPX are not served
    names = [set(re.findall(name, text, re.M)) for text in (shown, live)]
    assert names[0] - {"fs_base", "gs_base"} == names[1] - {"fs_base", "gs_base"}
    assert "fioff" in names[0] and "unavailable" not in shown


def test_calls_leave_the_replay_as_it_was(short):
    commands = ["break finished", "continue", "print $pc", "print bump(2)", "print bump(3)"]
    commands += ["print counter", 'print joined("left", "right")', "print halved(5)", "print $pc"]
    output = debug(short, *commands, "continue", "print counter")
    before, *values, text, half, after, last = printed(output)
    assert values == ["7", "8", "5"] and text.endswith('"left+right"'), output
    assert (half, after, last) == ("2.5", before, "5")


@pytest.mark.parametrize(
    "call, cause", [("asks_the_kernel()", "makes a system call"), ("faults(0)", "SIGSEGV")]
)
def test_a_call_that_cannot_finish_is_an_error(short, call, cause):
    output = debug(short, "break mix", "continue", f"print {call}", "continue", "print bump(1)")
    assert cause in output and "will be abandoned" in output
    assert "No more reverse-execution history" in output and printed(output) == ["6"], output


def test_a_condition_may_call(short):
    commands = ["break mix if bump(1) == 5", "break finished if bump(1) == 6", "continue", "bt 1"]
    assert [name for name, _ in frames(debug(short, *commands))] == ["finished"]


def test_other_writes_are_refused(short):
    commands = ["break mix", "continue", "print bump(1)", "set var counter = 9", "set var $rdi = 9"]
    output = debug(short, *commands, "print counter", "print $rdi")
    assert output.count("a recorded run cannot be changed") >= 2
    assert printed(output) == ["6", "5", "5"]


def test_a_watchpoint_on_a_busy_page_stops_where_it_does_live(short):
    commands = ["break jostle", "continue", "watch -l crowded.watched"]
    commands += ["continue", "print (char *)$pc - (char *)jostle", "p/d crowded.after[0]"] * 6
    live = run("gdb", *gdb_arguments(["starti", *commands]), guest("replay/callable.c")).stdout
    back = ["delete 1", "continue", *["reverse-continue", "print/d crowded.after[0]", "bt 1"] * 6]
    output = debug(short, *commands, *back)
    assert printed(output) == printed(live) + printed(live)[::-2] and len(printed(live)) == 12
    assert frames(output) == [("jostle", line_of("callable.c", "rare store"))] * 6


def test_an_access_watchpoint_on_a_busy_page(short):
    commands = ["break jostle", "continue", "awatch -l crowded.watched"]
    commands += ["continue", "print (char *)$pc - (char *)jostle", "p/d crowded.after[0]"] * 6
    live = run("gdb", *gdb_arguments(["starti", *commands]), guest("replay/callable.c")).stdout
    assert printed(debug(short, *commands)) == printed(live) and len(printed(live)) == 12


def test_bookmarks(short):
    commands = ["break mix", "continue", "monitor bookmark before", "delete", "continue"]
    commands += ["print limit", "goto before", "print limit", "bt 1", "monitor bookmark"]
    output = debug(short, *commands, "monitor bookmark 12")
    assert printed(output) == ["7", "100"] and frames(output)[0][0] == "mix"
    assert re.search(r"^before: position \d+$", output, re.M) and "not a position" in output


@pytest.mark.parametrize("megabytes", [40, 2000])
def test_back_across_checkpoints_within_their_budget(long, megabytes):
    commands = ["break finished", "continue", "monitor checkpoints", "reverse-stepi 3"]
    commands += ["watch -l limit", "reverse-continue", "bt 1", "print limit"]
    output = debug(long, *commands, flags=["--checkpoint-memory", f"{megabytes}M"])
    assert frames(output) == [("main", line_of("callable.c", "early store"))], output
    count, size = map(int, re.search(r"(\d+) checkpoints, in about (\d+) MiB", output).groups())
    assert printed(output) == ["100"] and size <= megabytes and (count > 3) == (megabytes > 40)


class Editor:
    """Drives GDB over its machine interface, set up as the manual tells VS Code to."""

    def __init__(self, trace):
        command = ["timeout", "60", "gdb", "-nx", "-i=mi", "-iex", "set mi-async on"]
        self.gdb = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, bufsize=1
        )
        manual = (ROOT / "docs" / "debugging.md").read_text()
        launch = json.loads(re.search(r"```json(.*?)```", manual, re.S)[1])
        for step in launch["customLaunchSetupCommands"]:
            text = step["text"].replace("footfall", str(FOOTFALL))
            assert "^error" not in self.send(text.replace("crash.trace", str(trace)), "^")

    def wait(self, start):
        return next(line for line in self.gdb.stdout if line.startswith((start, "^error")))

    def send(self, command, until="^done"):
        print(command, file=self.gdb.stdin)
        return self.wait(until)

    def value(self, expression):
        return re.search(r'value="(.*)"', self.send(f"-data-evaluate-expression {expression}"))[1]


def test_an_editor_can_drive_it(short):
    editor = Editor(short)
    with editor.gdb:
        assert "reverse" in editor.send("-list-target-features")
        editor.send("-break-insert finished")
        assert 'func="finished"' in editor.send("-exec-continue", "*stopped")
        editor.send("-break-watch limit")
        stop = editor.send("-exec-continue --reverse", "*stopped")
        assert f'line="{line_of("callable.c", "early store")}"' in stop
        assert (editor.value("limit"), editor.value("bump(1)")) == ("100", "6")
        assert 'func="mix"' in editor.send("-exec-step --reverse", "*stopped")


def test_an_interrupt_stops_a_run_on_its_way(trace):
    record(trace, guest("replay/callable.c"), 300000, 1, level="replay")
    editor = Editor(trace)
    with editor.gdb:
        editor.send("-break-insert -t churn")
        editor.send("-exec-continue", "*stopped")
        editor.send("-exec-continue", "*running")
        stop = editor.send("-exec-interrupt", "*stopped")
        assert 'signal-name="SIGINT"' in stop and 'func="churn"' in stop
        editor.send("-break-watch limit")
        assert 'old="7",new="100"' in editor.send("-exec-continue --reverse", "*stopped")
