"""origin and crash on every scene, as each compiler builds it, at both levels."""
import itertools

import pytest
from explaining import DEATHS, VALUES, check_death, check_value, record_death, record_values
from support import STATIC

BUILDS = [*itertools.product(["gcc", "clang"], ["-O0", "-O2"]), ("gcc", "-O2", *STATIC)]


@pytest.fixture(scope="module", params=[(level, *build) for level in ("replay", "full")
                                        for build in BUILDS], ids=lambda how: "".join(how[:4]))
def how(request):
    return request.param


@pytest.fixture(scope="module")
def traces(how, tmp_path_factory):
    return {name: record_values(tmp_path_factory.mktemp("values"), name, *how)
            for name in ("flows.c", "objects.cpp")}


@pytest.mark.parametrize("name", VALUES)
def test_value(traces, how, name):
    if name == "bit_field" and how[1:] == ("clang", "-O2"):
        pytest.skip("it joins the fields with additions, where they are inputs alike")
    check_value(traces[VALUES[name].path.name], name)


@pytest.mark.parametrize("name", DEATHS)
def test_death(trace, how, name):
    record_death(trace, name, *how)
    check_death(trace, name)
