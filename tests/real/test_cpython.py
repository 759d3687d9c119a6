"""CPython's own tests of the operating system have the same outcomes recorded as natively."""
from xml.etree import ElementTree

import pytest
from support import footfall, record, run


def outcomes(report):
    return {
        case.get("name"): sorted({child.tag for child in case} & {"error", "failure", "skipped"})
        for case in ElementTree.parse(report).iter("testcase")
    }


@pytest.mark.parametrize("name", ["signal", "threading", "subprocess", "os", "mmap"])
def test_same_outcomes(name, trace, tmp_path):
    command = ["/usr/bin/python3", "-m", "test", f"test_{name}", "--junit-xml"]
    options = dict(cwd=tmp_path, status=None, timeout=1800)
    run(*command, tmp_path / "native.xml", **options)
    record(trace, *command, tmp_path / "recorded.xml", level="flow", **options)
    native = outcomes(tmp_path / "native.xml")
    assert len(native) > 30
    assert outcomes(tmp_path / "recorded.xml") == native
    footfall("verify", trace, timeout=600)
    trace.unlink()
