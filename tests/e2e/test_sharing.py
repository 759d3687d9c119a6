"""`sharing` on a program with planted false and true sharing."""
import pytest
from support import GUESTS, footfall, footfall_json, guest, one_line, record

SOURCE = (GUESTS / "races/lines.c").read_text().splitlines()


def mark_of(stack):
    frame = next(frame for frame in stack if (frame["file"] or "").endswith("/lines.c"))
    return SOURCE[frame["line"] - 1].partition("// ")[2]


def sides_of(line):
    """The fields of each side, with the mark of its busiest code."""
    return sorted(([field["name"] for field in side["fields"]], mark_of(side["code"][0]["stack"]))
                  for side in line["sides"])


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    trace = tmp_path_factory.mktemp("sharing") / "lines.trace"
    record(trace, guest("races/lines.c"), level="replay")
    return trace


def test_the_planted_lines_and_no_others_are_found(recording):
    stats, tickets, block, guarded = footfall_json("sharing", recording)["lines"]
    assert (stats["name"], stats["kind"], stats["true_conflicts"]) == ("stats", "false", 0)
    assert sides_of(stats) == [(["stats.consumed"], "consume"), (["stats.produced"], "produce")]
    assert [(side["reads"], side["writes"]) for side in stats["sides"]] == [(8000, 8000)] * 2
    assert (tickets["name"], tickets["kind"], tickets["conflicts"]) == ("tickets", "true", 5000)
    assert (guarded["name"], guarded["kind"]) == ("guarded", "true")
    assert block["kind"] == "false" and mark_of(block["allocated"]) == "allocated"
    assert sides_of(block) == [(["counter[0]"], "add")] * 2


@pytest.mark.parametrize("level, flags", [
    ("memory", []), ("memory", ["--skip", "10k"]), ("full", ["--chaos=1"])])
def test_the_measure_does_not_depend_on_the_schedule(trace, level, flags):
    record(trace, guest("races/lines.c"), level=level, flags=flags)
    lines = {line["name"]: line for line in footfall_json("sharing", trace)["lines"]}
    assert lines["stats"]["conflicts"] == pytest.approx(16000, rel=0.01)
    assert lines["tickets"]["conflicts"] == 5000
    assert not lines.keys() & {"padded", "constant", "in_turn", "in_phases"}


def test_the_text_says_the_same(recording):
    text = footfall("sharing", recording, "--limit", 1).stdout
    assert text.startswith("false sharing: stats\n")
    assert "8,000 reads and 8,000 writes: stats.produced at +0\n" in text
    assert "tickets" not in text and "3 more" in text


def test_one_thread_fights_nobody(trace):
    record(trace, "true")
    assert footfall_json("sharing", trace)["lines"] == []


def test_level_flow_is_refused(trace):
    record(trace, "true", level="flow")
    assert "--level memory" in one_line(footfall("sharing", trace, status=2).stderr)
