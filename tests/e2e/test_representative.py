"""`regions`: what it chooses, what that predicts, and the trace that it cuts."""
import pytest

from export_support import export, recorded
from support import footfall, footfall_json, guest, info, one_line, record


@pytest.fixture(scope="module")
def phases(tmp_path_factory):
    return recorded(tmp_path_factory, guest("export/phases.c"), level="replay")


def d1_counts(trace, *options):
    d1 = footfall_json("cache", trace, "--no-curve", *options)["D1"]
    return d1["misses"], d1["accesses"]


def test_regions_predict_the_miss_rate(phases, trace):
    choice = footfall_json("regions", phases, "-o", trace, "--limit", 8)
    assert info(trace)["instructions"] == choice["covered"] <= choice["instructions"] / 10
    assert sum(region["weight"] for region in choice["regions"]) == pytest.approx(1)
    misses = accesses = 0
    for region in choice["regions"]:
        window = "--warm", "--from", region["cut_from"], "--count", region["count"]
        counts = d1_counts(trace, *window)
        misses += region["weight"] * counts[0]
        accesses += region["weight"] * counts[1]
    whole = d1_counts(phases)
    assert misses / accesses == pytest.approx(whole[0] / whole[1], rel=0.05)


def test_the_seed_alone_decides(phases, trace):
    footfall("expand", phases, "--level", "flow", "-o", trace)
    choice = footfall_json("regions", phases)
    assert choice["covered"] <= choice["instructions"] / 10
    assert footfall_json("regions", trace) == choice
    # Two seeds may well agree, above all if there is a region for each phase.
    few = ["regions", trace, "--limit", 10, "--seed"]
    assert len({footfall(*few, seed).stdout for seed in range(10)}) > 1


@pytest.mark.parametrize(
    "flags, warmup", [([], 0), ([], "7k"), ([], "900k"), (["--function", "main"], "7k")]
)
def test_the_cut_holds_each_region_and_its_warm_up(trace, tmp_path, flags, warmup):
    record(trace, guest("export/phases.c"), "tree", level="replay", flags=flags)
    whole, cut = tmp_path / "whole", tmp_path / "cut"
    footfall("expand", trace, "-o", whole)
    choice = footfall_json("regions", trace, "--warmup", warmup, "--limit", 5, "-o", cut)
    assert info(cut)["instructions"] == choice["covered"] and len(choice["regions"]) == 5
    for region in choice["regions"]:
        for offset in (-region["warmup"], region["count"] - 500):
            assert export(cut, "lackey", "--from", region["cut_from"] + offset, "--count", 500) == (
                export(whole, "lackey", "--from", region["from"] + offset, "--count", 500)
            )


def test_text(phases):
    summary, _, heading, *rows = footfall("regions", phases, "--limit", 3).stdout.splitlines()
    assert summary.startswith("3 regions of 10,000 instructions")
    assert heading.split() == ["WEIGHT", "FROM", "WARM-UP"] and len(rows) == 3


@pytest.mark.parametrize(
    "options, words",
    [
        (["--interval", "1G"], "lower --interval"),
        (["--interval", 5], "higher --interval"),
        (["--limit", "1M"], "at most 1,000"),
    ],
)
def test_bad_options_leave_nothing(phases, trace, options, words):
    assert words in one_line(footfall("regions", phases, "-o", trace, *options, status=2).stderr)
    assert not trace.exists()


def test_only_a_recording_can_be_cut(trace, tmp_path):
    record(trace, "true")
    result = footfall("regions", trace, "-o", tmp_path / "cut", status=2)
    assert "level replay" in one_line(result.stderr)
