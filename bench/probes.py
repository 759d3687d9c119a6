"""The section on questions that stop at each call of some functions."""
from session import Session, print_table, ratio, seconds
from workloads import COMMANDS

GOAL = 5  # times the native run


def probes(session: Session) -> None:
    """`heap` and `calls --list malloc` on a recording of sqlite3, against its native run."""
    trace = session.make_trace("replay", COMMANDS["sqlite"])
    results = session.compare(
        "probes",
        {
            "native": [COMMANDS["sqlite"]],
            "silent replay": [session.footfall("verify", trace)],
            "heap": [session.footfall("heap", trace)],
            "calls --list malloc": [session.footfall("calls", trace, "--list", "malloc")],
        },
    )
    print_table(
        f"Probes on {session.instructions(trace) / 1e9:.1f} G instructions (goal: {GOAL}x)",
        ["Job", "Wall time", "CPU time", "Times native"],
        [
            [name, seconds(run.wall), seconds(run.cpu), ratio(run.wall / results["native"].wall)]
            for name, run in results.items()
        ],
    )
