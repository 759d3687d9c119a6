"""The command line itself: help, mistakes, and what `record` passes on."""
import json
import os
import re
import shutil
import signal

import pytest
from support import FOOTFALL, footfall, footfall_json, guest, info, one_line, program, record, run


def test_every_command_has_help_with_an_example():
    overview = footfall("--help").stdout
    names = re.findall(r"^  (\S+)", overview.split("Commands:")[1].split("\n\n")[0], re.M)
    assert {"record", "info", "verify", "dump", "export"} <= set(names)
    for name in names:
        text = footfall(name, "--help").stdout
        assert text.startswith(f"Usage: footfall {name} ")
        assert f"footfall {name} " in text.split("\nExample")[1]
        assert footfall("help", name).stdout == text


def test_version():
    assert re.fullmatch(r"footfall \d+\.\d+\.\d+\n", footfall("--version").stdout)


@pytest.mark.parametrize("arguments, status, message", [
    ("recrod", 2, "did you mean 'record'"),
    ("info", 2, "too few arguments"),
    ("info a b", 2, "unexpected argument 'b'"),
    ("info a --jsno", 2, "did you mean '--json'"),
    ("info missing.trace", 2, "missing.trace: No such file"),
    ("verify /bin/true", 2, "not a footfall trace"),
    ("info a -json", 2, "did you mean '--json'"),
    ("calls a -output=b", 2, "did you mean '--output'"),
    ("info a --json=yes", 2, "--json takes no value"),
    ("calls a -x", 2, "unknown option '-x'"),
    ("calls a -o", 2, "--output needs a value"),
    ("dump a --from", 2, "--from"),
    ("dump a --from 1x", 2, "--from takes a number"),
    ("dump a --count 0", 2, "above 0"),
    ("export a -o b", 2, "--format"),
    ("export a --format ctf", 2, "-o DIRECTORY"),
    ("export a --format cft -o b", 2, "did you mean 'ctf'"),
    ("record", 125, "too few arguments"),
    ("record --levle flow true", 125, "did you mean '--level'"),
    ("record --level ful true", 125, "did you mean 'full'"),
    ("record --last 0 true", 125, "--last takes a size"),
    ("record --marks --no-marks true", 125, "contradict"),
    ("record -o - true", 125, "standard output"),
])
def test_mistakes_get_one_line(tmp_path, arguments, status, message):
    result = footfall(*arguments.split(), status=status, cwd=tmp_path)
    assert message in one_line(result.stderr)
    assert result.stdout == ""
    assert os.listdir(tmp_path) == []


@pytest.mark.parametrize("words", [
    "TRACE -fdot -oout", "-f dot -o out TRACE", "-f=dot TRACE -o=out",
    "--form dot --output=out -- TRACE"])
def test_options_in_every_usual_spelling(tmp_path, trace, words):
    footfall("record", f"-o{trace}", program("exact/loop"), status=44)
    footfall("calls", *words.replace("TRACE", trace.name).split(), cwd=tmp_path,
             env={"POSIXLY_CORRECT": "1"})
    assert (tmp_path / "out").read_text().startswith("digraph")


def test_record_ends_with_one_line(tmp_path):
    result = footfall("record", "--level=FLOW", program("exact/loop"), status=44, cwd=tmp_path)
    assert re.fullmatch(r"footfall: recorded 5,006 instructions in .+: .*footfall\.trace",
                        one_line(result.stderr))
    assert info(tmp_path / "footfall.trace")["level"] == "flow"


@pytest.mark.parametrize("separator", [[], ["--"]])
def test_arguments_pass_through_untouched(trace, separator):
    words = ["--help", "-o", "", "--", "\udcff\udcfe", "é", "--level"]
    result = footfall("record", "-o", trace, *separator, "printf", "[%s]", *words)
    assert result.stdout == "".join(f"[{word}]" for word in words)


def test_environment_passes_through_untouched(trace):
    variables = ["LC_ALL=no_SUCH.locale", "RAW=\udcff", "EMPTY="]
    result = run("env", "-i", *variables, FOOTFALL, "record", "-o", trace, "/usr/bin/env")
    assert result.stdout.splitlines() == variables


def test_info_lists_processes_and_how_they_ended(trace):
    record(trace, "sh", "-c", "/bin/false; kill -TERM $$", status=-signal.SIGTERM)
    facts = info(trace)
    assert facts["complete"] and facts["processes"] == 2
    shell, _, false = facts["images"]
    assert (shell["signal"], shell["arguments"][:2]) == ("SIGTERM", ["sh", "-c"])
    assert (false["origin"], false["exit_status"], false["ppid"]) == ("exec", 1, shell["pid"])
    assert sum(thread["instructions"] for thread in facts["thread_list"]) == facts["instructions"]

    text = footfall("info", trace).stdout
    assert re.search(rf"^Instructions +{facts['instructions']:,}$", text, re.M)
    assert "sh -c '/bin/false; kill -TERM $$'" in text and "libc.so.6" in text


def test_names_from_the_program_stay_text(tmp_path, trace):
    hostile = shutil.copy("/bin/true", tmp_path / 'a\033[2J\n"\udcff')
    record(trace, hostile, "\033]0;title\a")
    for command in "info", "dump":
        text = footfall(command, trace, text=False).stdout.decode()
        assert "a\\x1b[2J\\x0a" in text and "\033" not in text
    assert info(trace)["images"][0]["path"].endswith('a\033[2J\n"\ufffd')
    for line in footfall("dump", trace, "--json").stdout.splitlines():
        assert json.loads(line)["event"]


def test_verify_tells_damage_from_a_whole_file(tmp_path, trace):
    record(trace, program("exact/loop"), status=44)
    assert "ok, 5,006 instructions" in footfall("verify", trace).stdout
    whole = trace.read_bytes()
    copy = tmp_path / "copy.trace"
    for offset in [*range(32), *range(32, len(whole), len(whole) // 60), len(whole) - 1]:
        copy.write_bytes(whole[:offset] + bytes([whole[offset] ^ 1]) + whole[offset + 1:])
        result = footfall("verify", copy, status=None)
        assert result.returncode in (1, 2) and one_line(result.stderr), offset

    copy.write_bytes(whole[:-1])
    assert "cut short" in one_line(footfall("verify", copy, status=1).stderr)
    assert not info(copy)["complete"] and "cut short" in info(copy)["incomplete_reason"]
    assert "not complete" in one_line(footfall("dump", copy).stderr)


def test_verify_passes_a_killed_program_with_a_note(trace):
    record(trace, program("transparent/die_kill"), status=-signal.SIGKILL)
    assert "not complete" in footfall("verify", trace).stdout


def test_a_full_output_is_an_error(trace):
    record(trace, program("exact/loop"), status=44)
    with open("/dev/full", "w") as full:
        for command in ["info", trace], ["dump", trace], ["--help"]:
            assert "No space left" in one_line(footfall(*command, stdout=full, status=2).stderr)


def test_undescribed_instructions_are_named(trace):
    record(trace, guest("far_return.S"))
    assert re.search(r"  _start\+0xd  l?ret.* 2,000 times", footfall("verify", trace).stdout)
    [found] = footfall_json("info", trace, "--undescribed")["undescribed"]
    assert (found["function"], found["count"]) == ("_start", 2000)
    assert footfall("dump", trace, "--count", 5).stdout.count("[accesses not recorded]") == 1
