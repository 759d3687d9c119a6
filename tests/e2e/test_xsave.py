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
