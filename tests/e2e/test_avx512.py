"""Masked AVX-512 accesses cover the bytes that the processor itself can fault on."""
import pytest
from support import HAS_AVX512, dump, footfall, guest, record, run

PLACE = 0x10000000  # of the operand, as in masked_forms.c


def recorded_extents(trace):
    """The first and last offset that each call of measured() touched."""
    calls = []
    for line in dump(trace):
        if line["event"] == "region_start":
            calls.append([])
        elif line["event"] == "mem" and 0 <= int(line["address"], 16) - PLACE < 4096:
            start = int(line["address"], 16) - PLACE
            calls[-1] += [start, start + line["size"]]
    return [[str(min(edges, default=0)), str(max(edges, default=0))] for edges in calls]


@pytest.mark.skipif(not HAS_AVX512, reason="needs AVX-512")
@pytest.mark.parametrize("level", ["memory", "full"])
def test_masked_forms_touch_what_faults_natively(level, trace):
    path = guest("masked_forms.c")
    native = run(path).stdout
    assert record(trace, path, level=level, flags=["--function", "measured"]).stdout == native
    footfall("verify", trace)
    probed, recorded = [line.split("\t") for line in native.splitlines()], recorded_extents(trace)
    assert len(probed) == len(recorded) > 300
    wrong = [(*line, *edges) for line, edges in zip(probed, recorded) if line[2:] != edges]
    assert not wrong, "\n".join(map(str, wrong))


@pytest.mark.skipif(not HAS_AVX512, reason="needs AVX-512")
def test_logging_values_adds_no_fault(trace):
    path = guest("masked_forms.c")
    assert record(trace, path, level="full").stdout == run(path).stdout
