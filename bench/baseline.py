"""The table that sets a section's results against those of the baseline build."""
from collections import defaultdict
from statistics import geometric_mean
from typing import Mapping

from session import Result, print_table, ratio, seconds


def print_ratios(pairs: Mapping[tuple[str, str], tuple[Result, Result]]) -> None:
    """A job that was done on several subjects gets a mean."""
    rows = []
    by_job = defaultdict(list)
    for (subject, job), (new, old) in pairs.items():
        ratios = [mine / theirs if theirs else 0 for mine, theirs in zip(new, old)]
        by_job[job].append(ratios)
        rows.append(([f"{subject}, {job}", seconds(new.wall), seconds(old.wall)], ratios))
    for job, each in by_job.items():
        if len(each) > 1:
            means = [geometric_mean(column) if all(column) else 0 for column in zip(*each)]
            rows.append(([f"geometric mean, {job}", "", ""], means))
    print_table(
        "Over the baseline",
        ["Job", "Wall time", "Baseline's", "Wall", "CPU", "Peak memory", "Written"],
        [[*start, *(ratio(value) if value else "" for value in ratios)] for start, ratios in rows],
    )
