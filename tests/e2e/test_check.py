"""`check` finds each fault at its marked lines, and nothing else."""
import re
import shutil

import pytest
from heap_faults import FOLDER, assert_one_fault, recorded, source_of
from support import STATIC, dump, footfall, footfall_json, guest, one_line, record, run

ROWS = [line.split("\t") for line in (FOLDER / "expected.tsv").read_text().splitlines()[1:]]
C_SCENES = {
    "overflow": "unterminated_strlen unterminated_strcmp long_memcmp long_memcpy_source long_rep "
    "long_write long_writev wild_index late_into_next late_into_previous late_across_end",
    "use-after-free": "freed_path freed_mapping freed_aligned freed_and_copied freed_in_child "
    "freed_copy_target late_stale late_disguised",
    "double-free": "twice_after_reuse",
    "invalid-free": "free_of_global",
    "leak": "lost_before_top lost_by_thread",
    "none": "good",
}
CPP_SCENES = {
    "use-after-free": "erased_node dangling_c_str",
    "overflow": "past_capacity",
    "mismatched-free": "delete_of_objects free_of_new",
    "leak": "shared_cycle",
}
SOME_SCENES = [("long_rep", "overflow"), ("unterminated_strcmp", "overflow"),
               ("freed_and_copied", "use-after-free"), ("lost_before_top", "leak"),
               ("good", "none")]
SCENES = FOLDER / "scenes.c"
PLAIN_CALLS = ("-fno-builtin", "-fno-optimize-sibling-calls")


def scenes(table):
    return [(scene, kind) for kind, names in table.items() for scene in names.split()]


@pytest.mark.parametrize("name, flags, kind", ROWS, ids=[row[0] for row in ROWS])
def test_programs(trace, name, flags, kind):
    source = source_of(name)
    assert_one_fault(recorded(trace, source, *flags.split()), source, kind)


@pytest.mark.parametrize("scene, kind", scenes(C_SCENES))
def test_scenes_in_c(trace, scene, kind):
    assert_one_fault(recorded(trace, SCENES, *PLAIN_CALLS, arguments=[scene]), SCENES, kind)


@pytest.mark.parametrize("scene, kind", SOME_SCENES)
def test_a_static_program_of_clang(trace, scene, kind):
    recorded(trace, SCENES, *PLAIN_CALLS, *STATIC, arguments=[scene], compiler="clang")
    assert_one_fault(trace, SCENES, kind)


@pytest.mark.parametrize("scene, kind", scenes(CPP_SCENES))
def test_scenes_in_cpp(trace, scene, kind):
    source = FOLDER / "scenes.cpp"
    recorded(trace, source, "-fno-optimize-sibling-calls", arguments=[scene])
    assert_one_fault(trace, source, kind)


@pytest.mark.parametrize("scene, kind", SOME_SCENES)
def test_level_full(trace, scene, kind):
    assert_one_fault(recorded(trace, SCENES, "-O0", arguments=[scene], level="full"), SCENES, kind)


@pytest.mark.parametrize("scene, kind", [("unterminated_strlen", "overflow"), ("good", "none")])
def test_a_c_library_without_debug_symbols(trace, tmp_path, scene, kind):
    run("objcopy", "-R", ".note.gnu.build-id", "-R", ".gnu_debuglink",
        "/lib/x86_64-linux-gnu/libc.so.6", tmp_path / "libc.so.6")
    record(trace, guest(SCENES, "-w", *PLAIN_CALLS), scene, level="replay",
           env={"LD_LIBRARY_PATH": str(tmp_path)})
    assert_one_fault(trace, SCENES, kind)


@pytest.mark.parametrize("hidden", ["-AVX2,-AVX512VL", "-AVX2,-AVX512VL,-SSE4_2,-SSSE3"])
def test_older_string_functions_raise_nothing(trace, hidden):
    record(trace, guest(source_of("string_tails"), "-w", "-O1", "-fno-builtin"), level="replay",
           env={"GLIBC_TUNABLES": f"glibc.cpu.hwcaps={hidden}"})
    assert footfall("check", trace).stdout == "No heap errors\n"


def test_a_report_has_words_and_a_position_that_other_commands_take(trace):
    source = source_of("far_overflow")
    error = assert_one_fault(recorded(trace, source, "-O0"), source, "overflow")
    assert error["message"] == ("The program writes 4 bytes at offset 440 of a block of 256 bytes, "
                                "past its end and inside another block")
    assert int(error["address"], 16) == int(error["block"]["address"], 16) + 440
    assert dump(trace, "--from", error["position"], "--count", 1)[1]["address"] == error["address"]
    text = footfall("check", trace, status=1).stdout
    assert f"Written at position {error['position']} " in text
    assert text.startswith("overflow: The program") and text.endswith("\n1 heap error\n")


def test_a_variable_that_is_freed_is_named(trace):
    recorded(trace, SCENES, "-O0", arguments=["free_of_global"])
    assert assert_one_fault(trace, SCENES, "invalid-free")["variable"] == "global"


@pytest.mark.parametrize("name, count, size", [("freed_node", 5, 8), ("leak_cycle", 3, 48)])
def test_repeats_are_counted(trace, name, count, size):
    [error] = footfall_json("check", recorded(trace, source_of(name), "-O0"), status=1)["errors"]
    assert (error["count"], error["size"]) == (count, size)
    footfall("check", trace, "--no-leaks", status=int(error["kind"] != "leak"))


def test_every_program_of_a_tree_is_checked(trace):
    programs = [guest(source_of(name), "-w", "-O0") for name in ("slack_byte", "freed_reused")]
    record(trace, "sh", "-c", '"$0"; "$1"', *programs, level="replay")
    errors = footfall_json("check", trace, "--no-leaks", status=1)["errors"]
    assert [error["kind"] for error in errors] == ["overflow", "use-after-free"]
    assert errors[0]["pid"] != errors[1]["pid"]


def test_an_allocator_of_the_programs_own(trace):
    source = source_of("own_allocator")
    assert_one_fault(recorded(trace, source, "-O0"), source, "none")
    names = ["--allocator", "pool_get=malloc", "--allocator", "pool_put=free"]
    assert_one_fault(trace, source, "use-after-free", *names)


def test_a_stripped_program_with_its_allocator_named(trace, tmp_path):
    """Its string functions have no names either."""
    program = guest(source_of("string_tails"), "-w", "-O1", "-fno-builtin", "-static")
    run("strip", program, "-o", tmp_path / "app")
    record(trace, tmp_path / "app", level="replay")
    symbols = re.findall(r"^0*(\w+) [TW] (malloc|free)$", run("nm", program).stdout, re.MULTILINE)
    names = [f"--allocator=app+0x{address}={name}" for address, name in symbols]
    assert footfall("check", trace, *names).stdout == "No heap errors\n"


def refusal(trace):
    done = footfall("check", trace, "--json", status=2)
    assert not done.stdout
    return done.stderr


def test_a_program_without_an_allocator_is_never_clean(trace, tmp_path):
    stripped = shutil.copy(guest(source_of("static_link"), "-w", "-O2", "-static"), tmp_path)
    run("strip", stripped)
    record(trace, stripped, level="replay")
    assert "--allocator" in one_line(refusal(trace))
    record(trace, "sh", "-c", stripped, level="replay")
    assert "--allocator" in footfall("check", trace, status=2).stderr


@pytest.mark.parametrize("level, flags, words", [
    ("memory", [], "--level replay or full"),
    ("full", ["--function", "main"], "only a region"),
    ("replay", ["--skip", "1000"], "only a region"),
])
def test_a_trace_that_lacks_too_much_is_refused(trace, level, flags, words):
    record(trace, guest(source_of("slack_byte"), "-w", "-O0"), level=level, flags=flags)
    assert words in one_line(refusal(trace))


@pytest.mark.parametrize("level", ["replay", "full"])
def test_a_killed_run_is_never_clean(trace, level):
    record(trace, "sh", "-c", "kill -KILL $$", level=level, status=-9)
    assert "not complete" in refusal(trace)
