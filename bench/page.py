"""The section on the report page."""
from session import Session, megabytes, print_table, seconds


def report(session: Session) -> None:
    """The time and size of the report of cc1, or else of the last workload chosen."""
    name, command = list(session.workloads.items())[-1]
    rows = []
    for level in ("memory", "replay"):
        if level not in session.levels:
            continue
        trace = session.make_trace(level, command)
        job = [session.footfall("report", trace, "-o", "output/report.html")]
        [cost] = session.compare(name, {f"`report` at {level}": job}, repeat=1).values()
        times = seconds(cost.wall), seconds(cost.cpu)
        rows.append([f"`{level}`", *times, megabytes(cost.memory), megabytes(cost.size)])
    print_table(
        f"The report of {name}; for cc1 the goals are 30 s and 3 MB",
        ["Level", "Wall time", "CPU time", "Peak memory", "Page"],
        rows,
    )
