"""The section on recording many short processes."""
from pathlib import Path

from measure import Command
from session import Session, megabytes, print_table, ratio, seconds

SHELL_LOOP = "for i in $(seq 100); do date; echo $i | sed s/1/2/; ls /; done"
PARTS = 8
MAKEFILE = """\
CFLAGS = -O2
main: $(patsubst %.c,%.o,$(wildcard *.c))
"""
PART = """\
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int compare(const void *left, const void *right)
{
    return strcmp(*(char *const *)left, *(char *const *)right);
}

int part_NUMBER(int count, char **words)
{
    int different = 0;
    qsort(words, count, sizeof *words, compare);
    for (int i = 1; i < count; i++)
        different += strncmp(words[i - 1], words[i], NUMBER) != 0;
    return printf("%d differ in their first NUMBER letters\\n", different);
}
"""


def write_project(folder: Path) -> None:
    folder.mkdir(exist_ok=True)
    names = [f"part_{number}" for number in range(1, PARTS + 1)]
    for number, name in enumerate(names, 1):
        (folder / f"{name}.c").write_text(PART.replace("NUMBER", str(number)))
    declarations = "".join(f"int {name}(int, char **);\n" for name in names)
    calls = "".join(f"    {name}(argc, argv);\n" for name in names)
    main = f"int main(int argc, char **argv)\n{{\n{calls}}}\n"
    (folder / "main.c").write_text(declarations + main)
    (folder / "Makefile").write_text(MAKEFILE)


def processes(session: Session) -> None:
    """A shell loop of short commands, and make -j2 of a small C project."""
    write_project(session.folder / "project")
    commands: dict[str, Command] = {
        "shell loop": ["sh", "-c", SHELL_LOOP],
        "make -j2": ["env", "MAKEFLAGS=", "make", "-j2", "--always-make", "-C", "project"],
    }
    rows = []
    for title, command in commands.items():
        recordings = {level: [session.record(level, command)] for level in session.levels}
        results = session.compare(title, {"native": [command], **recordings})
        rows += [
            [
                f"{title}, {name}",
                seconds(result.wall),
                ratio(result.wall / results["native"].wall),
                seconds(result.cpu),
                megabytes(result.size),
            ]
            for name, result in results.items()
        ]
    print_table("Many processes", ["Run", "Wall time", "Over native", "CPU time", "Size"], rows)
