"""Suppression files and SARIF, which `check` and `races` share."""
import json
import os
import re
from pathlib import Path

import jsonschema
import pytest
from heap_faults import FOLDER, recorded, source_of
from support import footfall, footfall_json, guest, one_line, run

SLACK = "{\n slack\n Memcheck:Addr1\n fun:main\n}\n"


@pytest.fixture(scope="module")
def slack(tmp_path_factory):
    """One byte is written past a block, in main."""
    return recorded(tmp_path_factory.mktemp("findings") / "trace", source_of("slack_byte"), "-O0")


def check_with(trace, tmp_path, rules, **options):
    (tmp_path / "rules").write_bytes(rules.encode())
    return footfall("check", trace, "--json", "--suppressions", tmp_path / "rules", **options)


@pytest.mark.parametrize("name, flags", [
    ("slack_byte", "-O0"), ("read_overflow", "-O0"), ("double_free", "-O0"),
    ("leak_overwritten", "-O0"), ("vector_iterator", "-O2"),
    ("memcpy_overflow", "-O0 -fno-builtin"),
])
def test_the_rules_that_memcheck_writes_apply(trace, tmp_path, name, flags):
    program = guest(source_of(name), "-w", *flags.split())
    log = run("valgrind", "--leak-check=full", "--gen-suppressions=all", "--undef-value-errors=no",
              program, status=None).stderr
    rules = "".join(re.findall(r"^{$.*?^}\n", log, re.MULTILINE | re.DOTALL))
    recorded(trace, source_of(name), *flags.split())
    answer = json.loads(check_with(trace, tmp_path, rules).stdout)
    assert (answer["errors"], answer["suppressed"]) == ([], 1)


@pytest.mark.parametrize("rules, applies", [
    (SLACK, True),
    ("\ufeff# why\r\n" + SLACK.replace("\n", " \t\r\n\r\n"), True),
    (SLACK.upper().replace("MAIN", "main"), True),
    (SLACK.replace("Memcheck", "Helgrind,Memcheck"), True),
    (SLACK.replace("fun:main", "fun:m?i*\n fun:(below main)"), True),
    (SLACK.replace("fun:main", "...\n obj:*/libc.so*\n ..."), True),
    (SLACK.replace("fun:main", "src:slack_*.c:11"), True),
    (SLACK.replace("fun:main", "src:slack_byte.c:10"), False),
    (SLACK.replace("fun:main", "obj:*/libc.so*"), False),
    (SLACK.replace("fun:main", "...\n fun:main\n fun:main"), False),
    (SLACK.replace("fun:main", "fun:mai"), False),
    (SLACK.replace("Addr1", "Addr4"), False),
    (SLACK.replace("Addr1", "Cond"), False),
    (SLACK.replace("Memcheck:Addr1", "drd:ConflictingAccess"), False),
    ("", False),
])
def test_matching(slack, tmp_path, rules, applies):
    answer = json.loads(check_with(slack, tmp_path, rules, status=int(not applies)).stdout)
    assert answer["suppressed"] == applies


@pytest.mark.parametrize("kinds, status", [("reachable,possible", 1), ("indirect, definite", 0)])
def test_kinds_of_leak(trace, tmp_path, kinds, status):
    rules = f"{{\nring\nMemcheck:Leak\nmatch-leak-kinds: {kinds}\nobj:*vgpreload*\nfun:insert\n}}"
    check_with(recorded(trace, source_of("leak_cycle"), "-O0"), tmp_path, rules, status=status)


def test_valgrinds_own_file_is_read(slack):
    footfall("check", slack, "--suppressions", "/usr/libexec/valgrind/default.supp", status=1)


@pytest.mark.parametrize("old, new, line", [
    ("{", "slack {", 1), ("Addr1", "Addr3", 3), ("Memcheck:", "", 3), ("Memcheck", "Memchek", 3),
    ("fun:", "fn:", 4), (" fun:main\n", "", 4), ("fun:main", "src:a.c:x", 4), ("}\n", "", 4),
    ("Addr1", "Param", 4), ("Addr1", "Leak\n match-leak-kinds: lost", 4),
])
def test_a_bad_line_is_named(slack, tmp_path, old, new, line):
    done = check_with(slack, tmp_path, SLACK.replace(old, new), status=2)
    assert f"rules:{line}: expected" in one_line(done.stderr)


def test_a_missing_file_is_named(slack):
    assert "absent" in footfall("check", slack, "--suppressions", "absent", status=2).stderr


def test_sarif_places_a_result_on_the_programs_own_line(trace):
    recorded(trace, source_of("vector_iterator"), "-O2")
    [error] = footfall_json("check", trace, status=1)["errors"]
    log = json.loads(footfall("check", trace, "--sarif", status=1, cwd=FOLDER.parent).stdout)
    [result] = log["runs"][0]["results"]
    assert log["version"] == "2.1.0" and log["runs"][0]["invocations"][0]["executionSuccessful"]
    assert (result["ruleId"], result["message"]["text"]) == (error["kind"], error["message"])
    assert result["ruleId"] in [rule["id"] for rule in log["runs"][0]["tool"]["driver"]["rules"]]
    places = [each["physicalLocation"] for each in result["locations"] + result["relatedLocations"]]
    assert [(place["artifactLocation"]["uri"], place["region"]["startLine"])
            for place in places] == [("faults/vector_iterator.cpp", line) for line in (15, 7, 12)]
    assert [len(stack["frames"]) for stack in result["stacks"]] == [
        len(error[key]) for key in ("stack", "freed", "allocated")]


@pytest.mark.skipif("SARIF_SCHEMA" not in os.environ, reason="SARIF_SCHEMA names no file")
@pytest.mark.parametrize("command", ["check", "races"])
@pytest.mark.parametrize("name", ["freed_by_thread", "leak_cycle"])
def test_sarif_follows_its_schema(trace, command, name):
    recorded(trace, source_of(name), "-O0")
    log = json.loads(footfall(command, trace, "--sarif", status=int(command == "check")).stdout)
    jsonschema.validate(log, json.loads(Path(os.environ["SARIF_SCHEMA"]).read_text()))
