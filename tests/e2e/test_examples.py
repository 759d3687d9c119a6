"""The programs in examples/."""
import re

import pytest
from support import BUILD, ROOT, footfall_json, guest, one_line, record, run

pytestmark = pytest.mark.unsanitized
PREDICTOR = BUILD / "examples" / "branch_predictor"


def test_the_predictor_learns_a_pattern(trace):
    record(trace, guest("alternating_branch.S"), level="flow")
    branches, taken, mispredicted = map(int, re.findall(r"\d+", run(PREDICTOR, trace).stdout))
    assert (branches, taken) == (2000, 500 + 999)
    assert 0 < mispredicted < 40


def test_the_predictor_reports_a_bad_file():
    assert __file__ in one_line(run(PREDICTOR, __file__, status=2).stderr)


def test_top_stores_agrees_with_profile(trace):
    record(trace, guest("store_lines.c"))
    example = ROOT / "examples" / "python" / "top_stores.py"
    env = {"PYTHONPATH": str(ROOT / "python"), "LD_LIBRARY_PATH": str(BUILD / "lib")}
    with_pandas, with_dask = run(example, trace, env=env).stdout.split("Dask\n")
    lines = footfall_json("profile", trace, "--by", "line", "--sort", "stores")["lines"][:10]
    expected = [[f"{row['self']['stores']:,}", "{file}:{line} in {name}".format(**row)]
                for row in lines]
    for printed in with_pandas.splitlines()[1:], with_dask.splitlines():
        assert [line.split(maxsplit=1) for line in printed] == expected
    assert len(example.read_text().splitlines()) < 30
