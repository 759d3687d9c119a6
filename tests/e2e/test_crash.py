"""crash names each kind of death. tests/real tries every scene in more builds."""
import re
import shlex
import subprocess

import pytest
from debugging import debug
from explaining import DEATHS, build, check_death, record_death, whole_file
from support import footfall, footfall_json, one_line, record

MESSAGES = {
    "assertion": r"deaths: .*deaths.c:\d+: assertion: Assertion `number < 0' failed.",
    "canary": r"\*\*\* stack smashing detected \*\*\*: terminated",
    "double_free": r"free\(\): double free .*",
}
HEAP_ERRORS = {"unmapped_block": "use-after-free", "freed_link": "use-after-free",
               "double_free": "double-free", "overrun": "overflow"}


@pytest.mark.parametrize("name", DEATHS)
def test_scenes(trace, name):
    hint = record_death(trace, name, "replay").stderr.splitlines()[-2]
    answer = check_death(trace, name)
    assert hint.endswith(f"footfall crash {trace}")
    assert re.fullmatch(MESSAGES.get(name, ""), answer["message"] or "")
    assert (answer["heap_error"] or {}).get("kind") == HEAP_ERRORS.get(name)


def test_a_null_pointer_from_long_ago_and_gdb_at_each_step(trace):
    record(trace, build("null_long_ago.c", "gcc", "-O0"), level="replay", status=-11)
    answer = footfall_json("crash", trace)
    whole_file("null_long_ago.c").check(answer, "constant")
    assert (answer["signal"], answer["address"]) == ("SIGSEGV", "0x8")
    ways = re.findall(r"^  footfall (gdb .*)  # .*:(\d+)$", footfall("crash", trace).stdout, re.M)
    assert len(ways) == 1 + len(answer["steps"])
    for command, line in (ways[0], ways[-1]):
        shown = footfall(*shlex.split(command), "-batch", "-nx", "-ex", "frame",
                         stderr=subprocess.STDOUT).stdout
        assert f"null_long_ago.c:{line}\n" in shown


def test_monitor_commands_ask_about_the_position(trace):
    record_death(trace, "freed_link", "replay")
    scene = DEATHS["freed_link"]
    output = debug(trace, f"break deaths.c:{min(scene.marked('source'))}", "continue",
                   "monitor origin node [1] --asm", "monitor who node[1]", "monitor heap",
                   "monitor crash", "monitor origin nod")
    assert "node[1] = (long *)&number;" in output and "Source: a constant" in output
    assert ": wrote: " in output and re.search(r"^live +32 +1 ", output, re.M)
    assert "died of SIGSEGV" in output and "did you mean" in output


def test_a_trace_without_values_gives_the_stack(trace):
    record_death(trace, "null_base", "flow")
    answer = footfall_json("crash", trace)
    assert answer["kind"] == "null-pointer" and answer["source"] is None
    assert {DEATHS["null_base"].line(answer)} == DEATHS["null_base"].marked("crash")


def test_nothing_crashed(trace):
    assert "crash" not in record_death(trace, "none", "replay").stderr.replace(str(trace), "")
    assert "no process crashed" in one_line(footfall("crash", trace, status=1).stderr)
