"""An xsave area is as large in the trace as the processor made it, in either layout."""
import pytest
from support import dump, footfall_json, guest, record, run


@pytest.mark.parametrize("level", ["memory", "full"])
def test_area_ends_where_the_processor_stops_writing(level, trace):
    path = guest("xsave_forms.c")
    native = run(path).stdout.split()[1:]
    result = record(trace, path, level=level, flags=["--function", "save_and_restore"])
    area, *written = result.stdout.split()
    assert written == native and len(set(native)) > 1
    sizes = [
        str(line["size"])
        for line in dump(trace)
        if line["event"] == "mem" and line["address"] == area and line["size"] > 64
    ]
    assert sizes[0::2] == sizes[1::2] == native
    assert not footfall_json("info", trace, "--undescribed")["undescribed"]


@pytest.mark.parametrize("level", ["memory", "full"])
@pytest.mark.parametrize("case", ["unmapped_end", "fewer_components"])
def test_area_is_cut_to_what_can_be_touched(case, level, trace):
    path = guest("xsave_edges.c")
    native = run(path, case, status=None)
    if native.returncode:
        pytest.skip("this processor cannot run it")
    result = record(trace, path, case, level=level, flags=["--function", case])
    area, *expected = result.stdout.split()
    accesses = [line for line in dump(trace) if line["event"] == "mem" and line["size"] > 64]
    assert {line["address"] for line in accesses} == {area}
    assert [str(line["size"]) for line in accesses] == expected
