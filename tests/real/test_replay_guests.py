"""The checks of tests/e2e/test_replay.py on the guests for which they are slow."""
import pytest
from replaying import check_expansion
from support import program
from test_programs import each_row, status_of
from test_replay import SLOW_PROGRAMS, SLOW_SOURCES, check_source


@pytest.mark.parametrize("name", SLOW_SOURCES)
def test_sources_of_nondeterminism(name, trace):
    check_source(name, trace)


@each_row("transparent", SLOW_PROGRAMS)
def test_stress_programs(row, trace):
    check_expansion(trace, program(f"transparent/{row['name']}"), status=status_of(row))
