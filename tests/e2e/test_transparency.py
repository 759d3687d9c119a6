"""Each guest in tests/guests/transparent checks itself, and must do as well when recorded."""
import pytest
from support import GUESTS, LEVELS, RUNS, footfall, guest, info, record, run

SOURCES = sorted((GUESTS / "transparent").glob("*.c"))


@pytest.mark.parametrize("level", LEVELS)
@pytest.mark.parametrize("source", SOURCES, ids=lambda source: source.stem)
def test_same_as_native(source, level, trace, tmp_path):
    path = guest(source)
    native = run(path, cwd=tmp_path).stdout
    assert ": ok" in native and "FAILED" not in native
    for _ in RUNS:
        assert record(trace, path, level=level, cwd=tmp_path).stdout == native
        footfall("verify", trace)


def test_stopping_a_child_does_not_end_the_recording(trace):
    record(trace, guest("transparent/stop_busy_child.c"))
    assert info(trace)["complete"]
