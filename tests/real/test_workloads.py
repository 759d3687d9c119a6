"""The benchmark's workloads give their native output, and their traces decode whole."""
import pytest
import workloads
from support import LEVELS, footfall, record, run


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    return workloads.make_inputs(tmp_path_factory.mktemp("inputs"))


@pytest.mark.parametrize("level", LEVELS)
@pytest.mark.parametrize("name", workloads.COMMANDS)
def test_same_as_native(name, level, inputs, trace):
    command = [word.replace("/dev/null", "-") for word in workloads.COMMANDS[name]]
    options = dict(cwd=inputs, env=workloads.ENVIRONMENT, text=False, timeout=600)
    native = run(*command, **options).stdout
    assert native and record(trace, *command, level=level, **options).stdout == native
    footfall("verify", trace, timeout=600)
    trace.unlink()
