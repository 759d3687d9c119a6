"""The loops for processors without AVX2 write and read the same traces as the vector loops."""
import pytest
from support import FOOTFALL, LEVELS, STATIC, footfall, guest, record, run

PORTABLE = {"GLIBC_TUNABLES": "glibc.cpu.hwcaps=-AVX2"}


@pytest.mark.parametrize("level", LEVELS)
@pytest.mark.parametrize("recorder", [{}, PORTABLE], ids=["vector", "portable"])
def test_both_decoders_read_the_same(trace, level, recorder):
    record(trace, guest("scatter.c", *STATIC), 3000, level=level, env=recorder)
    footfall("verify", trace, env=PORTABLE)
    commands = [["dump", "--registers"] if level == "full" else ["dump"], ["calls", "--json"]]
    if level != "flow":
        commands.append(["export", "--format", "lackey", "-o", "-"])
    for command in commands:
        vector, portable = (footfall(*command, trace, env=env).stdout for env in ({}, PORTABLE))
        assert len(vector) > 1000 and (portable == vector) is True, command


@pytest.mark.parametrize("env, vector", [({}, True), (PORTABLE, False)])
def test_the_tunable_chooses_the_loops(trace, env, vector):
    record(trace, guest("alternating_branch.S"))
    result = run("gdb", "-nx", "-batch", "-ex", "break sweep_on_vector_cpu",
                 "-ex", "break decode_on_vector_cpu", "-ex", "run", "--args", FOOTFALL, "verify",
                 trace, env={**env, "ASAN_OPTIONS": "detect_leaks=0"})
    assert "Breakpoint 2 at" in result.stdout
    assert ("instructions in" not in result.stdout) == vector
