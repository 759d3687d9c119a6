"""The section on following a value back through a long run."""
from session import Session, json_from, print_table, ratio, seconds

GOAL = 10  # times the native run
ROUNDS = 20_000_000


def crash(session: Session) -> None:
    """`crash` on a recording of 5 G instructions, with a chain of ten steps spread over it."""
    program = ["sh", "-c", f'"$0" {ROUNDS}; test $? = 139', str(session.build / "bench" / "relay")]
    trace = session.make_trace("replay", program)
    answer = json_from(session.footfall("crash", trace, "--json"))
    assert answer["source"]["kind"] == "constant" and len(answer["steps"]) >= 10
    results = session.compare(
        "crash",
        {
            "native": [program],
            "silent replay": [session.footfall("verify", trace)],
            "crash": [session.footfall("crash", trace)],
        },
    )
    print_table(
        f"A chain of {len(answer['steps'])} steps over {session.instructions(trace) / 1e9:.1f} G "
        f"instructions (goal: {GOAL}x)",
        ["Job", "Wall time", "CPU time", "Times native"],
        [
            [name, seconds(run.wall), seconds(run.cpu), ratio(run.wall / results["native"].wall)]
            for name, run in results.items()
        ],
    )
