"""What GDB shows besides variables: processes, threads, signals, system calls and mappings."""
import re
import shutil

import pytest
from debugging import debug, frames, gdb_arguments, printed
from support import FOOTFALL, footfall, guest, info, record, run


@pytest.fixture(scope="module")
def session(tmp_path_factory, level):
    """The trace, and the program's own copy of /proc/self/maps."""
    trace = tmp_path_factory.mktemp("session") / "session.trace"
    return trace, record(trace, guest("replay/session.c"), level=level, status=-11).stdout


def test_signal_details(session):
    fields = ["si_signo", "si_code", "_sifields._rt.si_sigval.sival_int"]
    commands = ["continue", *(f"print $_siginfo.{field}" for field in fields), "continue"]
    commands += ["print $_siginfo.si_code", "print $_siginfo._sifields._sigfault.si_addr"]
    assert printed(debug(session[0], *commands)) == ["10", "-1", "42", "1", "(void *) 0x1230"]


def test_the_process_that_crashed_is_the_default(trace, level):
    script = '/bin/true; timeout 60 "$0" abort; /bin/true'
    record(trace, "sh", "-c", script, guest("replay/session.c"), level=level)
    pid = next(image["pid"] for image in info(trace)["images"] if image["name"] == "session")
    output = debug(trace, "continue", "continue", "print $_siginfo._sifields._kill.si_pid", "bt")
    assert f"debugging process {pid} (session), which died of SIGABRT" in output
    assert printed(output) == [str(pid)] and frames(output)[-1][0] == "main"


def test_threads_have_their_names_of_that_moment(session):
    def names(output):
        return re.findall(r'^[* ] +\d+ +Thread \S+ "(.*?)" +\w', output, re.M)

    output = debug(session[0], "break outer", "break checkpoint", *["continue", "info threads"] * 2)
    assert names(output) == ["session"] * 3 + ['a<b>&"c'] * 2


def test_system_calls_are_caught_both_ways(session):
    commands = ["catch syscall madvise getpid", *["continue"] * 3, *["reverse-continue"] * 2]
    output = debug(session[0], *commands, "print $rdx", "print $orig_rax", "reverse-continue")
    caught = re.findall(r"\((call to|returned from) syscall (\w+)\)", output)
    there = [("call to", "madvise"), ("returned from", "madvise"), ("call to", "madvise")]
    assert caught == there + there[1::-1], output
    assert printed(output) == ["4", "28"] and "No more reverse-execution history" in output


def test_mappings_are_those_that_the_kernel_listed(session):
    trace, real = session
    output = debug(trace, "break fflush", "continue", "info proc mappings")
    rows = re.findall(r"^ +(0x\w+) +(0x\w+) +0x\w+ +(0x\w+) +(\S{4}) +(\S+)$", output, re.M)
    shown = {(int(a, 16), int(b, 16), int(at, 16), how, name) for a, b, at, how, name in rows}
    rows = re.findall(r"^(\w+)-(\w+) (\S+) (\w+) \S+ \d+ +(\S+)$", real, re.M)
    listed = {(int(a, 16), int(b, 16), int(at, 16), how, name) for a, b, how, at, name in rows}
    names = {row[-1] for row in shown}
    assert {"[heap]", "[stack]", "[vdso]", str(guest("replay/session.c"))} <= names
    files = {row for row in shown if row[-1].startswith("/")}
    assert len(files) >= 15 and files <= listed


def watched(output):
    return re.findall(r"^Old value = (.*)\nNew value = (.*)$", output, re.M)


def test_a_watchpoint_sees_pages_go(session):
    commands = ["break madvise", "continue", "delete", "watch -l *word", *["continue"] * 3]
    changes = [("77", "0"), ("0", "78"), ("78", "<unreadable>")]
    output = debug(session[0], *commands, *["reverse-continue"] * 3)
    assert watched(output) == changes + [change[::-1] for change in changes[::-1]], output


@pytest.mark.parametrize("jump", ["goto", "monitor goto"])
def test_a_watchpoint_has_its_true_old_value_after_a_jump(session, jump):
    output = debug(session[0], "break half if number == 3", "continue", "monitor position")
    position = re.search(r"Position (\d+) of", output)[1]
    output = debug(session[0], "watch counter", "continue", f"{jump} {position}", "continue")
    assert watched(output) == [("0", "1"), ("3", "4")], output


def test_a_long_double_result_is_unavailable(trace):
    record(trace, guest("replay/session.c"), level="full", status=-11)
    commands = ["break half", "continue", "finish", "info all-registers", "print $st1"]
    output = debug(trace, *commands)
    assert "unavailable: the trace does not hold x87" in output and "Value returned" not in output
    assert re.search(r"^st0 +<unavailable>", output, re.M) and printed(output) == ["<unavailable>"]


def test_upper_halves_of_vectors_are_unavailable(trace, tmp_path):
    record(trace, guest("replay/vectors.c"), level="full")
    expected = ["{1, 2, <unavailable>, <unavailable>}"]
    assert printed(debug(trace, "break add", "continue", "print a")) == expected
    footfall("export", trace, "-f", "tfile", "-o", tmp_path / "frames", "--at", "add")
    commands = gdb_arguments(["tfind 0", "print a"])
    assert printed(run("gdb", "-x", tmp_path / "frames.gdb", *commands).stdout) == expected


def build(folder, name, text, *flags):
    (folder / f"{name}.c").write_text(text)
    run("gcc", "-g", "-O2", folder / f"{name}.c", *flags, "-o", folder / name)
    return folder / name


LIBRARY = """
int calls = 7;
__attribute__((noipa)) int deepest(int *p) { volatile char pad[72] = {1}; return *p + pad[0]; }
int entry(int *p) { volatile char pad[200] = {2}; return deepest(p) + pad[0] + calls; }
"""
PROGRAM = """
int entry(int *);
__attribute__((noipa)) int middle(void) { volatile char pad[40] = {3}; return entry(0) + pad[0]; }
int main(void) { return middle() + 1; }
"""
# Too large for the trace to keep a copy of the segment that holds the unwind tables.
BALLAST = "const char ballast[1 << 20] = {1};\n"


@pytest.mark.parametrize("ballast", ["", BALLAST], ids=["small", "large"])
def test_a_backtrace_has_the_recorded_names_after_a_rebuild(trace, tmp_path, ballast, level):
    library = build(tmp_path, "lib.so", LIBRARY + ballast, "-shared", "-fPIC")
    program = build(tmp_path, "program", PROGRAM + ballast, library)
    record(trace, program, level=level, status=-11)
    build(tmp_path, "lib.so", LIBRARY.replace("deepest", "impostor"), "-shared", "-fPIC")
    program.unlink()
    output = debug(trace, "break middle", "continue", "continue", "bt", "print (int)calls")
    assert [name for name, _ in frames(output)] == ["deepest", "entry", "middle", "main"], output
    assert printed(output) == ["7"] and " impostor (" not in output


SCRIPTED = r"""
__asm__(".pushsection .debug_gdb_scripts, \"MS\", @progbits, 1\n"
        ".asciz \"\\4inline\\nprint('script ' + 'ran')\\n\"\n.popsection");
int main(void) { return 0; }
"""


def test_no_script_is_loaded_from_a_recording(trace, tmp_path, level):
    program = build(tmp_path, "program", SCRIPTED)
    trusting = ["-iex", "set auto-load safe-path /", *gdb_arguments(["info address main"])]
    if "script ran" not in run("gdb", *trusting, program).stdout:
        pytest.skip("this GDB runs no Python")
    record(trace, program, level=level)
    shutil.move(program, tmp_path / "elsewhere")
    output = footfall("gdb", trace, "--", *trusting).stdout
    assert 'Symbol "main" is ' in output and "script ran" not in output


def test_the_server_alone_serves_the_files_too(session):
    commands = [f"target remote | {FOOTFALL} gdb --serve {session[0]}", "break fflush", "continue"]
    output = run("gdb", *gdb_arguments([*commands, "bt"])).stdout
    assert [name for name, _ in frames(output)][1:] == ["copy_maps", "main"]
