"""`dump` on other tracers' files: CTF in lttngtop's form, and GDB's frames."""
import random
import re
import struct

import pytest
from foreign_traces import EPOCH, Hex, event, write_gdb_ctf, write_lttng, write_tfile
from support import FOOTFALL, SAMPLES, dump, footfall, one_line, run

SAMPLE_TRACES = sorted(path.parent for path in SAMPLES.rglob("metadata"))
needs_samples = pytest.mark.skipif(not SAMPLE_TRACES, reason="no folder of samples")


def context(pid, tid, ppid, name):
    return dict(pid=pid, tid=tid, ppid=ppid, procname=name)


APP, WORKER = context(100, 100, 1, "app"), context(100, 102, 1, "worker")
KID, OTHER = context(101, 101, 100, "kid"), context(200, 200, 1, "other")
STORY = [
    event(1, "lttng_statedump_file_descriptor", APP, pid=100, fd=1, filename="/dev/tty"),
    event(2, "syscall_entry_openat", APP, dfd=-100, filename="/in", flags=0, mode=0),
    event(3, "syscall_exit_openat", APP, ret=3),
    event(4, "syscall_entry_openat", WORKER, dfd=3, filename="a", flags=0o2000000, mode=0),
    event(6, "syscall_exit_openat", WORKER, ret=4),
    event(7, "sched_process_fork", APP, parent_tid=100, parent_pid=100, child_tid=101,
          child_pid=101),
    event(8, "syscall_entry_read", APP, fd=4, count=64),
    event(9, "sched_process_exec", KID, 1, filename="/bin/kid", tid=101, old_tid=101),
    event(10, "syscall_entry_splice", KID, 1, fd_in=4, off_in=0, fd_out=1),
    event(11, "syscall_exit_splice", KID, 1, ret=-9),
    event(12, "syscall_exit_read", APP, ret=12, buf=Hex(4096)),
    event(13, "syscall_entry_close", APP, fd=4),
    event(14, "syscall_exit_close", APP, ret=0),
    event(15, "syscall_entry_write", OTHER, fd=1),
    event(16, "syscall_entry_fsync", APP, fd=4),
]
STORY_TEXT = """\
22:13:20.000001000 (+0.000000000) box (cpu 0) [app (100/100)] lttng_statedump_file_descriptor \
(pid = 100, fd = 1, filename = /dev/tty)
22:13:20.000002000 (+0.000001000) box (cpu 0) [app (100/100)] syscall_entry_openat \
(dfd = -100, filename = /in, flags = 0, mode = 0) = 3 (0.000001000s)
22:13:20.000004000 (+0.000002000) box (cpu 0) [worker (100/102)] syscall_entry_openat \
(dfd = 3</in>, filename = a, flags = 524288, mode = 0) = 4 (0.000002000s)
22:13:20.000007000 (+0.000003000) box (cpu 0) [app (100/100)] sched_process_fork \
(parent_tid = 100, parent_pid = 100, child_tid = 101, child_pid = 101)
22:13:20.000008000 (+0.000001000) box (cpu 0) [app (100/100)] syscall_entry_read \
(fd = 4</in/a>, count = 64)  ...interrupted...
22:13:20.000009000 (+0.000001000) box (cpu 1) [kid (101/101)] sched_process_exec \
(filename = /bin/kid, tid = 101, old_tid = 101)
22:13:20.000010000 (+0.000001000) box (cpu 1) [kid (101/101)] syscall_entry_splice \
(fd_in = 4, off_in = 0, fd_out = 1</dev/tty>) = -9 (0.000001000s)
22:13:20.000012000 (+0.000002000) box (cpu 0) [app (100/100)] syscall_exit_read \
(ret = 12, buf = 0x1000) [from 22:13:20.000008000 (+0.000004000) (cpu 0) syscall_entry_read]
22:13:20.000013000 (+0.000001000) box (cpu 0) [app (100/100)] syscall_entry_close \
(fd = 4</in/a>) = 0 (0.000001000s)
22:13:20.000015000 (+0.000002000) box (cpu 0) [other (200/200)] syscall_entry_write \
(fd = 1)  ...interrupted...
22:13:20.000016000 (+0.000001000) box (cpu 0) [app (100/100)] syscall_entry_fsync \
(fd = 4)  ...interrupted...
"""


@pytest.fixture
def story(tmp_path):
    return write_lttng(tmp_path / "story", STORY)


def text(path, *arguments):
    return footfall("dump", path, *arguments, env={"TZ": "UTC"}).stdout


def babeltrace_count(folder):
    report = run("babeltrace2", folder, "-c", "sink.utils.counter", "-p", "step=+0").stdout
    return int(re.search(r"(\d+) Event message", report)[1])


def test_text_has_lttngtops_form(story):
    assert text(story) == STORY_TEXT


def test_json_has_one_line_for_each_event(story):
    events = dump(story)
    assert len(events) == babeltrace_count(story) == len(STORY)
    assert events[6]["files"] == {"fd": "/in/a"}
    assert events[10] == {
        "event": "syscall_exit_read", "time": EPOCH * 10**9 + 12000, "host": "box", "cpu": 0,
        "pid": 100, "tid": 100, "procname": "app", "syscall": "read", "duration": 4000,
        "context": APP, "fields": {"ret": 12, "buf": "0x1000"},
    }


@pytest.mark.parametrize("arguments, tids", [
    (["--tid", "102"], {102}),
    (["--tid", "102, 200", "--tid", "101"], {101, 102, 200}),
    (["--pid", "100"], {100, 101, 102}),
    (["--pid", "100", "--no-children"], {100, 102}),
    (["--pid", "1"], {100, 101, 102, 200}),
    (["--name", "kid,other"], {101, 200}),
    (["--name", "app"], {100, 102}),
    (["--name", "worker"], {102}),
    (["--pid", "100", "--name", "kid,other"], {101}),
])
def test_filters(story, arguments, tids):
    assert dump(story, *arguments) == [line for line in dump(story) if line["tid"] in tids]


def test_a_call_is_folded_across_hidden_events(story):
    assert "(fd = 4</in/a>, count = 64) = 12 (0.000004000s)\n" in text(story, "--tid", 100)


def test_a_filter_that_matches_nothing_says_so(story):
    result = footfall("dump", story, "--tid", 7)
    assert result.stdout == "" and "matches" in one_line(result.stderr)


def test_highlight_shows_all_with_the_matches_in_bold(story):
    assert text(story, "--name", "kid", "--highlight").splitlines() == [
        f"\033[1m{line}\033[0m" if "[kid" in line else line for line in STORY_TEXT.splitlines()
    ]


def test_from_and_count_are_in_events(story):
    assert dump(story, "--from", 3, "--count", 4) == dump(story)[3:7]


def test_old_naming_and_threads_from_switches(tmp_path):
    def switch(time, cpu, previous, following):
        return event(time, "sched_switch", None, cpu, prev_comm=f"t{previous}", prev_tid=previous,
                     next_comm=f"t{following}", next_tid=following)

    folder = write_lttng(tmp_path / "old", [
        event(1, "sys_poll"),
        event(2, "lttng_statedump_process_state", tid=8, pid=7, ppid=1, name="t8",
              file_table_address=Hex(2**63)),
        event(3, "lttng_statedump_file_descriptor", file_table_address=Hex(2**63), fd=5,
              filename="/log"),
        switch(4, 0, 9, 8),
        switch(5, 1, 0, 9),
        event(6, "exit_syscall", None, 1, ret=1),
        event(7, "sys_dup2", oldfd=5, newfd=2),
        event(8, "exit_syscall", ret=2),
        event(9, "sys_write", fd=2),
        event(10, "exit_syscall", ret=6),
    ])
    lines = [line.split(" box ")[1] for line in text(folder).splitlines()]
    assert lines[0] == "(cpu 0) sys_poll ()  ...interrupted..."
    assert lines[5:] == [
        "(cpu 1) [t9 (?/9)] exit_syscall (ret = 1) "
        "[from 22:13:20.000001000 (+0.000005000) (cpu 0) sys_poll]",
        "(cpu 0) [t8 (7/8)] sys_dup2 (oldfd = 5</log>, newfd = 2) = 2 (0.000001000s)",
        "(cpu 0) [t8 (7/8)] sys_write (fd = 2</log>) = 6 (0.000001000s)",
    ]
    assert dump(folder, "--pid", 7)[0]["fields"]["next_tid"] == 8


@pytest.mark.parametrize("base, signed, value, text", [
    (16, "false", 0xBEEF, "0xbeef"), ("x", "true", -2, "0xfffe"), (8, "false", 0o644, "0644"),
    (2, "false", 5, "0b101"), (2, "false", 0, "0b0"), (10, "true", -2, "-2")])
def test_integers_are_shown_in_their_declared_base(tmp_path, base, signed, value, text):
    (tmp_path / "metadata").write_text(
        "/* CTF 1.8 */ trace { major = 1; minor = 8; byte_order = le; };"
        f"typealias integer {{ size = 16; align = 8; signed = {signed}; base = {base}; }} := n;"
        'event { name = "e"; fields := struct { n one; n two[1]; }; };')
    (tmp_path / "stream").write_bytes(value.to_bytes(2, "little", signed=value < 0) * 2)
    assert footfall("dump", tmp_path).stdout == f"e (one = {text}, two = [{text}])\n"


@pytest.mark.unsanitized
def test_a_damaged_length_does_not_take_all_memory(tmp_path):
    (tmp_path / "metadata").write_text(
        "/* CTF 1.8 */ trace { major = 1; minor = 8; byte_order = le; };"
        "typealias integer { size = 32; align = 8; signed = false; } := n;"
        'event { name = "e"; fields := struct { n count; n items[count]; }; };')
    (tmp_path / "stream").write_bytes(struct.pack("<II", 0x7000_0000, 1))
    assert "too much memory" in one_line(footfall("dump", tmp_path, status=1).stderr)


def test_names_stay_text(tmp_path):
    name = b'a\n\x1b[2J"\xff'
    folder = write_lttng(tmp_path / "odd", [
        event(1, "note", context(1, 1, 0, name), text=name, big=Hex(2**64 - 1)),
        *(event(2 + i, "note", APP, text="", big=Hex(0)) for i in range(100)),
    ])
    lines = text(folder).splitlines()
    assert lines[0].count('a\\x0a\\x1b[2J"\\xff') == 2 and hex(2**64 - 1) in lines[0]
    events = dump(folder)
    assert events[0]["fields"]["big"] == "0xffffffffffffffff"
    assert events[0]["fields"]["text"].startswith('a\n\x1b[2J"')
    assert {line["fields"]["text"] for line in events[1:]} == {""}


def test_a_parent_folder_is_merged_by_time(tmp_path):
    write_lttng(tmp_path / "kernel", [event(1, "a"), event(3, "c")])
    write_lttng(tmp_path / "ust" / "uid" / "0", [event(2, "b"), event(4, "d")], host="far")
    write_gdb_ctf(tmp_path / "gdb", FRAMES)
    (tmp_path / "notes.txt").write_text("not in any trace")
    (tmp_path / "loop").symlink_to(tmp_path)
    events = dump(tmp_path)
    assert len(events) == 4 + babeltrace_count(tmp_path / "gdb")
    assert [(line["event"], line["host"]) for line in events[-4:]] == [
        ("a", "box"), ("b", "far"), ("c", "box"), ("d", "far")]


def test_more_streams_than_the_soft_limit_on_open_files(tmp_path):
    folder = write_lttng(tmp_path / "wide", [event(cpu, "a", None, cpu) for cpu in range(100)])
    assert run("prlimit", "--nofile=32:", FOOTFALL, "dump", folder).stdout.count("\n") == 100


def test_lost_events_are_reported(tmp_path):
    result = footfall("dump", write_lttng(tmp_path / "lossy", [event(1, "a")], discarded=42))
    assert "events (42)" in one_line(result.stderr)


@pytest.mark.parametrize("contents", ["x", "Taken on the build machine.\n" * 9])
def test_a_stray_file_is_named(story, contents):
    (story / "notes.txt").write_text(contents)
    assert str(story / "notes.txt") in one_line(footfall("dump", story, status=1).stderr)


def test_hidden_files_and_subfolders_are_not_streams(story):
    (story / ".notes").write_text("hello")
    (story / "index").mkdir()
    assert text(story) == STORY_TEXT


def test_metadata_saved_with_crlf(story):
    (story / "metadata").write_bytes((story / "metadata").read_bytes().replace(b"\n", b"\r\n"))
    assert text(story) == STORY_TEXT


@pytest.mark.parametrize("name, size", [("metadata", 0), ("metadata", 500), ("channel0_0", 300)])
def test_a_cut_file_gets_one_line(story, name, size, monkeypatch):
    monkeypatch.setenv("LSAN_OPTIONS", "detect_leaks=0")  # libbabeltrace2's parser leaks here
    (story / name).write_bytes((story / name).read_bytes()[:size])
    message = one_line(footfall("dump", story, status=1).stderr)
    assert str(story) in message and name in message


def test_metadata_in_packets(story):
    plain = (story / "metadata").read_bytes()
    bits = (37 + len(plain)) * 8
    packet = struct.pack("<I20xII3xBB", 0x75D11D57, bits, bits, 1, 8) + plain
    (story / "metadata").write_bytes(packet)
    assert text(story) == STORY_TEXT
    (story / "metadata").write_bytes(packet[:-10])
    assert "metadata: cut short" in one_line(footfall("dump", story, status=1, timeout=10).stderr)


def test_a_packet_size_that_aborts_the_library(story):
    data = bytearray((story / "channel0_0").read_bytes())
    data[27] = 0x80  # the top of content_size
    (story / "channel0_0").write_bytes(data)
    last = footfall("dump", story, status=1).stderr.splitlines()[-1]
    assert str(story) in last and "damaged" in last


def test_time_that_steps_backwards(tmp_path):
    folder = write_lttng(tmp_path / "back", [event(1, "a"), event(9, "a"), event(5, "a")])
    assert "backwards" in one_line(footfall("dump", folder, status=1).stderr)


def test_a_folder_without_a_trace(tmp_path):
    assert "no CTF trace" in one_line(footfall("dump", tmp_path, status=2).stderr)


@pytest.mark.parametrize("arguments", [["--tid", "x"], ["--pid", "1,,2"], ["--highlight"],
                                       ["--function", "main"]])
def test_bad_options(story, arguments):
    assert arguments[0] in one_line(footfall("dump", story, *arguments, status=2).stderr)


# ---- GDB ----

def register_block(frame, size):
    """Words that differ from each other and hold zero bytes."""
    return b"".join(struct.pack("<Q", word << 16 | frame) for word in range(1, 80))[:size]


def frames_of(size):
    return [(register_block(i, size), 0x404000 + i, bytes([0, i, 255]), -i) for i in range(3)]


FRAMES = frames_of(560)


def gdb_registers(target, path, frame, names):
    commands = ["set architecture i386:x86-64", "set osabi GNU/Linux", f"target {target} {path}",
                f"tfind {frame}", *(f"p/x ${name}" for name in names)]
    output = run("gdb", "-nx", "-batch", *(word for line in commands for word in ("-ex", line)))
    return dict(zip(names, re.findall(r"^\$\d+ = (\S+)", output.stdout, re.M), strict=True))


@pytest.mark.parametrize("target, write, size", [("tfile", write_tfile, 560),
                                                 ("ctf", write_gdb_ctf, 561)])
def test_registers_are_those_that_gdb_shows(tmp_path, target, write, size):
    path = write(tmp_path / "frames", frames_of(size))
    names = "rax rbx rsp r15 rip eflags gs mxcsr orig_rax fs_base gs_base".split()
    (ours,) = [line["registers"] for line in dump(path, "--from", 1, "--count", 1)
               if line["event"] == "register"]
    assert {name: ours[name] for name in names} == gdb_registers(target, path, 1, names)


@pytest.mark.parametrize("write", [write_tfile, write_gdb_ctf])
def test_frames_as_text(tmp_path, write):
    (tmp_path / "tmp").mkdir()
    path = write(tmp_path / "frames", frames_of(17))
    assert footfall("dump", path, "--from", 2, env={"TMPDIR": str(tmp_path / "tmp")}).stdout == (
        "status: stopped by tstop, 3 frames\n"
        "variable 1, $hits, initially 100\n"
        "tracepoint 2 at 0x401000, *0x401000\n"
        "    collect $regs\n"
        "frame 2, tracepoint 2, *0x401000\n"
        "    rax=0x10002 rbx=0x20002\n"
        "    memory 0x404002: 00 02 ff\n"
        "    $hits = -2\n"
    )
    assert not list((tmp_path / "tmp").iterdir())


def test_a_target_description_decides_the_layout(tmp_path):
    description = """<?xml version="1.0"?>
<!DOCTYPE target SYSTEM "gdb-target.dtd">
<target><feature name="core">
<reg name="pc" bitsize="32" regnum="5"/>
<reg name="r0" bitsize="16" regnum="0"/><reg name="r1" bitsize="16"/>
</feature></target>"""
    path = write_tfile(tmp_path / "arm.tf", [(bytes(range(1, 9)), 0, b"x", 0)], description)
    assert [line["registers"] for line in dump(path) if "registers" in line] == [
        {"r0": "0x201", "r1": "0x403", "pc": "0x8070605"}]


def test_a_cut_tfile_shows_its_whole_frames(tmp_path):
    path = write_tfile(tmp_path / "cut.tf", FRAMES)
    path.write_bytes(path.read_bytes()[:-30])
    result = footfall("dump", path, status=1)
    assert "frame 1," in result.stdout and "cut short in frame 2" in one_line(result.stderr)


def test_damaged_tfiles_never_crash(tmp_path):
    path = write_tfile(tmp_path / "damaged.tf", frames_of(24))
    whole, chance = path.read_bytes(), random.Random(7)
    for _ in range(60):
        data = bytearray(whole)
        for _ in range(4):
            data[chance.randrange(8, len(data))] = chance.choice(b"\0\n:;RMV\xff")
        path.write_bytes(data)
        assert footfall("dump", path, status=None).returncode in (0, 1)


# ---- Real traces ----

@needs_samples
@pytest.mark.parametrize("folder", SAMPLE_TRACES, ids=lambda folder: folder.name)
def test_samples_have_babeltraces_event_count(folder):
    assert len(dump(folder)) == babeltrace_count(folder)
    assert text(folder)


@needs_samples
def test_gdbs_own_files_agree_in_both_formats():
    ctf, tfile = ([line for line in dump(SAMPLES / "gdb" / name) if "frame" in line]
                  for name in ("demo.ctf", "demo.tf"))
    for ours, described in zip(ctf, tfile, strict=True):
        assert ours.pop("registers", {}).items() <= described.pop("registers", {}).items()
        assert ours == described
    assert [line["value"] for line in ctf if line["frame"] == 2 and "value" in line][-1] == 103
