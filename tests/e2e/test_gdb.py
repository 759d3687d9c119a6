"""Time travel in stock GDB, and the replay server behind it."""
import random
import re
import shutil

import pytest
from debugging import (
    CULPRITS, debug, frames, gdb_arguments, line_of, printed, record_overflow, record_tour,
)
from support import STATIC, dump, footfall, guest, one_line, record, run


@pytest.fixture(scope="module")
def tour(tmp_path_factory, level):
    trace = tmp_path_factory.mktemp("tour") / "it's a $tour.trace"
    record_tour(trace, level=level)
    return trace


@pytest.mark.parametrize("culprit", CULPRITS)
def test_reverse_continue_lands_on_the_overflow(trace, culprit, level):
    record_overflow(trace, culprit, level)
    output = debug(trace, "continue", "watch -l account.balance", "reverse-continue", "bt")
    assert "SIGSEGV" in output and "/* crash */" in output
    function = "read_name" if culprit == "read" else "set_name"
    guilty = (function, line_of("overflow.c", CULPRITS[culprit]))
    assert frames(output).index(guilty) == (culprit == "read"), output
    assert ("rename_account" in dict(frames(output))) == (culprit == "thread")


def test_a_session_reads_as_on_the_live_program(trace, level):
    program = record_tour(trace, level=level)
    commands = ["break add if amount == 2", "continue", "print amount", "print weight", "step"]
    commands += ["next", "print library_local", "print library_calls", "finish", "next", "next"]
    commands += ["print scaled", "print untouched", "print own", "watch total", "continue", "up"]
    commands += ["print result", "delete", "rwatch library_calls", "continue", "bt", "delete"]
    commands += ["awatch signals", "continue", "continue", "print number", "print signals"]
    live = run("gdb", *gdb_arguments(["tbreak main", "run", *commands]), program).stdout
    replayed = debug(trace, "tbreak main", "continue", *commands)

    def story(output):
        return re.findall(r"^(?:\d+\t.*\S;.*|(?:Old value|New value|Value).*)$", output, re.M)

    assert len(printed(live)) == 10 and printed(replayed) == printed(live)
    assert frames(replayed) == frames(live)
    assert len(story(live)) > 10 and story(replayed) == story(live)


def test_stepping_backwards(tour):
    commands = [f"break tour.c:{line_of('tour.c', 'sum')}", "continue", "continue", "continue"]
    commands += ["next", "print total", "delete", "reverse-next", "print total", "reverse-step"]
    commands += ["reverse-step", "bt 1", "reverse-finish", "reverse-finish", "print round"]
    commands += ["break add", "reverse-continue", "print amount", "delete", "reverse-continue"]
    output = debug(tour, *commands, "bt 1")
    assert printed(output) == ["18", "9", "3", "2"], output
    assert [name for name, _ in frames(output)] == ["library_scale", "_start"], output
    assert "No more reverse-execution history" in output


def test_instruction_steps_retrace_each_other(tour):
    commands = ["break add", "continue", "delete", *["print $pc", "stepi"] * 30]
    places = printed(debug(tour, *commands, *["reverse-stepi", "print $pc"] * 30))
    assert len(set(places)) > 25 and places[:30] == places[:29:-1]


@pytest.mark.parametrize("flags", [(), ("-no-pie",)])
def test_threads_have_their_own_stacks_and_locals(trace, flags, level):
    record_tour(trace, *flags, level=level)
    show = ["print own", "print library_local", "bt"]
    output = debug(trace, "break checkpoint", "continue", *show, "thread 1", *show)
    assert printed(output) == ["99", "5", "8", "15"], output
    assert {"worker", "main"} <= set(dict(frames(output)))


def test_a_static_program(trace, level):
    record(trace, guest("replay/overflow.c", *STATIC), level=level, status=-11)
    output = debug(trace, "continue", "watch -l account.balance", "reverse-continue", "bt")
    assert frames(output)[0] == ("set_name", line_of("overflow.c", "guilty loop"))


def test_a_forked_child_inherits_memory(tour):
    child = max({event["pid"] for event in dump(tour, "--function", "in_child")})
    commands = ["break checkpoint", "continue", "print total", "print untouched", "bt"]
    output = debug(tour, *commands, flags=["--pid", child])
    assert printed(output) == ["1030", "1234"]
    assert [name for name, _ in frames(output)] == ["checkpoint", "in_child", "main"]


def test_monitor_shows_and_changes_the_position(tour):
    output = debug(tour, "break checkpoint", "continue", "monitor position")
    position = int(re.search(r"Position (\d+) of", output)[1])
    first = next(e for e in dump(tour, "--from", 5000, "--count", 1) if e["event"] == "instr")
    commands = ["monitor goto 5k", "print/x $pc", f"goto {position}", "print own", "bt 1"]
    output = debug(tour, *commands, "monitor goto 9G", "goto end", "print total")
    assert printed(output) == [first["address"], "99", "-1"], output
    assert "Give a position from 0 to" in output


def test_only_a_replay_has_flags_and_the_past_is_fixed(tour, level):
    output = debug(tour, "break add", "continue", "print $eflags", "print total = 5", "print total")
    flags, total = printed(output)
    assert ("IF" if level == "replay" else "<unavailable>") in flags
    assert total == "0" and "a recorded run cannot be changed" in output


def test_memory_holds_what_the_kernel_wrote(trace, tmp_path, level):
    real = record(trace, guest("replay/kernel.c"), level=level, text=False).stdout
    debug(trace, "break checkpoint", "continue", f"dump binary value {tmp_path}/seen seen")
    assert (tmp_path / "seen").read_bytes() == real


def test_memory_across_many_chunks_in_both_directions(trace, tmp_path, level):
    real = record(trace, guest("replay/churn.c"), level=level, text=False).stdout
    save = f"append binary memory {tmp_path}/cells cells cells+16384"
    commands = ["break checkpoint", *["continue", save] * 3, *["reverse-continue", save] * 2]
    output = debug(trace, *commands, "delete", "watch early", "reverse-continue", "bt 1")
    assert (tmp_path / "cells").read_bytes() == real + real[16384:32768] + real[:16384]
    assert frames(output) == [("main", line_of("churn.c", "planted"))]


def test_memory_follows_mappings_and_is_never_stale(trace, level):
    record(trace, guest("replay/mappings.c"), level=level)
    shown = ["*moved", "*dropped", "*unmapped", "*shared", "copied[19999]"]
    output = debug(trace, "break checkpoint", "continue", *(f"print {name}" for name in shown))
    assert printed(output) == ["11", "0", "98 'b'"], output
    assert output.count("Cannot access memory") == 2


def test_a_gap_voids_memory_until_a_load_tells(trace):
    record(trace, guest("replay/mappings.c"), level="full", flags=["--function", "region"])
    output = debug(trace, "break checkpoint", "continue", "print later", "print between", "bt")
    assert printed(output) == ["2"] and "Cannot access memory" in output
    assert [name for name, _ in frames(output)] == ["checkpoint", "region", "main"]


def test_the_flight_recorder_keeps_enough_to_debug(trace):
    record(trace, guest("replay/churn.c"), level="full", flags=["--last", "4M"], text=False)
    commands = ["goto end", "break checkpoint", "reverse-continue", "bt 2", "print early"]
    output = debug(trace, *commands)
    assert [name for name, _ in frames(output)] == ["checkpoint", "main"], output
    assert "Cannot access memory" in output


def test_a_changed_program_is_reported(trace, tmp_path):
    program = shutil.copy(guest("replay/overflow.c"), tmp_path / "program")
    record(trace, program, level="full", status=-11)
    shutil.copy(guest("replay/mappings.c"), program)
    output = debug(trace, "continue")
    assert f"changed since the recording: {program}" in output and "SIGSEGV" in output


def test_a_lower_level_names_the_flag(trace):
    record_overflow(trace, "loop", level="memory")
    assert "--level full" in one_line(footfall("gdb", trace, status=2).stderr)


def packet(body):
    return b"$%s#%02x" % (body, sum(body) % 256)


def replies(trace, stream):
    output = footfall("gdb", "--serve", trace, input=stream, text=False).stdout
    return re.findall(rb"\$([^#]*)#..", output)


def test_malformed_requests_are_refused(tour):
    huge = b"f" * 16
    bad = [b"m", b"m,", b"m1,", b"mzz,1", b"m%s,%s" % (huge, huge), b"m1%s,1" % huge, b"Z", b"Hg1"]
    bad += [b"Z9,1,1", b"Z2,%s,9" % huge, b"z0,", b"Hgx", b"T", b"qRcmd,6", b"qRcmd,zz"]
    bad += [b"qXfer:auxv:read:", b"qXfer:auxv:read::1", b"qGetTLSAddr:1,2", b"G00", b"M0,1:00"]
    unknown = [b"", b"b", b"vNothing", b"qXfer:other:read::0,1", b"m" + b"0" * 100000]
    stream = b"noise\x03$cut short" + b"".join(map(packet, bad + unknown)) + b"$g#00$g#"
    assert replies(tour, stream) == [b"E01"] * len(bad) + [b""] * len(unknown)


def test_random_requests_never_end_the_server(tour):
    chance = random.Random(5)
    names = b"m Z0, Z2, Z4, z2, Hc Hg T g s c bs bc ? qRcmd, qGetTLSAddr: qXfer:threads:read::"
    parts = [b"0", b"1", b"-1", b",", b",", b":", b"7ffc", b"f" * 16, b"\xff", b"}", b"676f"]
    bodies = [
        chance.choice(names.split()) + b"".join(chance.choices(parts, k=chance.randrange(5)))
        for _ in range(3000)
    ]
    assert replies(tour, b"".join(map(packet, [*bodies, b"qAttached"])))[-1] == b"0"


def test_control_c_stops_a_search_where_it_began(trace):
    record_tour(trace)
    stream = packet(b"g") + packet(b"c") + b"\x03" + packet(b"g")
    before, stop, after = replies(trace, stream)
    assert stop.startswith(b"T02") and after == before


def test_memory_agrees_with_what_a_real_program_goes_on_to_load(trace):
    record(trace, "date", level="full", env={"LC_ALL": "C", "TZ": "UTC"})
    loads = {e["position"]: e for e in dump(trace) if e.get("op") == "load"}.values()
    stream = b"".join(
        packet(b"qRcmd," + (b"goto %d" % load["position"]).hex().encode())
        + packet(b"m%x,%x" % (int(load["address"], 16), load["size"]))
        for load in loads
    )
    answers = [reply.decode() for reply in replies(trace, stream)[2::3]]
    known = [(answer, load) for answer, load in zip(answers, loads) if answer != "E01"]
    assert len(known) > 0.99 * len(loads) > 10000
    assert [load for answer, load in known if not load["loaded"].startswith(answer)] == []
