"""Traces equal what the processor does when single-stepped (tests/oracle)."""
import json

import pytest
import random_code
from support import BUILD, FOOTFALL, GUESTS, HAS_AVX512, LEVELS, RUNS, STATIC, guest, run

ORACLE = BUILD / "tests" / "bin" / "oracle"
HARNESS = GUESTS / "oracle" / "harness.c"
NO_AVX512 = {"GLIBC_TUNABLES": "glibc.cpu.hwcaps=-AVX512F,-AVX512VL,-AVX512BW,-AVX512DQ"}


def consult(trace, path, level, flags=(), status=0, env=None):
    command = [FOOTFALL, "record", "-o", trace, "--level", level, *flags, "--", path]
    return run(ORACLE, trace, *command, env=env, status=status, timeout=200)


def assert_agrees(trace, path, level, at_least, flags=(), env=None):
    result = consult(trace, path, level, flags, env=env)
    compared = json.loads(result.stdout)
    print(compared)
    assert "wait status" not in result.stderr
    assert compared["instructions"] >= at_least
    assert compared["stack_pointers"] >= at_least / 100
    if level != "flow":
        assert compared["accesses"] >= at_least / 5
    if level == "full":
        assert compared["values"] == compared["accesses"]
        assert compared["register_sets"] >= compared["instructions"]


@pytest.mark.parametrize("level", LEVELS)
def test_dynamic_library_code(level, trace):
    assert_agrees(trace, guest("oracle/library.c", HARNESS), level, 100_000)


@pytest.mark.parametrize("level", LEVELS)
def test_code_that_another_process_stored(level, trace, tmp_path):
    """The fourth run has the others' blocks and translations, at other addresses."""
    path, script = guest("oracle/unusual.S", HARNESS), tmp_path / "script"
    script.write_text("#!/bin/sh\n" + f"{path} </dev/null >/dev/null\n" * 3 + f"exec {path}\n")
    script.chmod(0o700)
    assert_agrees(trace, script, level, 4000)


def test_static_library_code_with_avx2_strings(trace):
    path = guest("oracle/library.c", HARNESS, *STATIC)
    assert_agrees(trace, path, "memory", 100_000, env=NO_AVX512)


@pytest.mark.skipif(not HAS_AVX512, reason="needs AVX-512")
@pytest.mark.parametrize("level", LEVELS)
def test_avx512_instructions(level, trace):
    assert_agrees(trace, guest("oracle/avx512.S", HARNESS), level, 400)


@pytest.mark.parametrize("level", LEVELS)
@pytest.mark.parametrize("linking", [(), STATIC], ids=["pie", "static"])
def test_unusual_instructions(linking, level, trace):
    assert_agrees(trace, guest("oracle/unusual.S", HARNESS, *linking), level, 4000)


@pytest.mark.parametrize("level", LEVELS)
def test_region_that_starts_late(level, trace):
    path = guest("oracle/unusual.S", HARNESS)
    assert_agrees(trace, path, level, 4000, flags=["--function", "shake_hands_and_run"])


@pytest.mark.parametrize("level", LEVELS)
@pytest.mark.parametrize("seed", RUNS)
def test_random_code(seed, level, trace, tmp_path):
    source, path = tmp_path / "random.S", tmp_path / "random"
    source.write_text(random_code.source(f"{level} {seed}", functions=120))
    run("gcc", "-O2", *STATIC, source, HARNESS, "-o", path)
    assert_agrees(trace, path, level, 10_000)


@pytest.mark.parametrize(
    "difference, level, message",
    [
        ("BRANCH", "flow", "instruction address"),
        ("ADDRESS", "memory", "address of access"),
        ("REGISTER", "full", "register before it [0]"),
    ],
)
def test_oracle_notices(difference, level, message, trace):
    path = guest("oracle/diverges.c", HARNESS, f"-D{difference}")
    assert message in consult(trace, path, level, status=1).stderr
