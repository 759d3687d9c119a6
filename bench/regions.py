"""The section on representative regions."""
import json
import subprocess
from pathlib import Path
from typing import Any

from session import Session, json_from, print_table


def d1_counts(session: Session, trace: Path, *options: str) -> tuple[int, int]:
    """Misses and accesses. Each call would repeat a note on missing debug information."""
    command = session.footfall("cache", trace, "--json", "--no-curve", *options)
    d1 = json.loads(subprocess.check_output(command, stderr=subprocess.DEVNULL))["D1"]
    return d1["misses"], d1["accesses"]


def predicted_rate(session: Session, cut: Path, regions: list[dict[str, Any]]) -> float:
    misses = accesses = 0.0
    for region in regions:
        window = ["--from", str(region["cut_from"]), "--count", str(region["count"])]
        counts = d1_counts(session, cut, f"--warm={region['warmup']}", *window)
        misses += region["weight"] * counts[0]
        accesses += region["weight"] * counts[1]
    return misses / accesses


def regions(session: Session) -> None:
    """The D1 miss rate that the weighted regions predict, against the whole run's."""
    rows = []
    for name, command in session.workloads.items():
        trace, cut = session.make_trace("replay", command), session.folder / "cut.trace"
        choice = json_from(session.footfall("regions", trace, "-o", cut, "--json"))
        misses, accesses = d1_counts(session, trace)
        whole, predicted = misses / accesses, predicted_rate(session, cut, choice["regions"])
        share = session.instructions(cut) / choice["instructions"]
        rates = [f"{whole:.3%}", f"{predicted:.3%}", f"{predicted / whole - 1:+.1%}"]
        rows.append([name, str(len(choice["regions"])), f"{share:.1%}", *rates])
    header = ["Program", "Regions", "Instructions", "Whole run", "Predicted", "Error"]
    print_table("D1 miss rates from representative regions", header, rows)
