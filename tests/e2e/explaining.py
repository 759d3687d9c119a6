"""What the tests of origin and crash share: programs whose lines are marked with the answers."""
import re
from pathlib import Path
from typing import NamedTuple

from support import GUESTS, footfall_json, guest, record

FOLDER = GUESTS / "origin"


class Scene(NamedTuple):
    path: Path
    kinds: list[str]
    lines: dict[int, str]

    def marked(self, word):
        return {number for number, text in self.lines.items() if text.endswith(f"// {word}")}

    def frame(self, stack):
        """The innermost that is in the scene's file."""
        return next((frame for frame in stack if frame["file"] == str(self.path)), {})

    def line(self, told):
        return self.frame(told["stack"]).get("line")

    def check(self, answer, kind):
        source = answer["source"]
        assert source["kind"] == kind, source["description"]
        assert self.marked("step") <= {self.line(step) for step in answer["steps"]}
        heading = self.lines[min(self.marked("source"))]
        if kind == "uninitialized" and not heading.startswith(" "):
            assert self.frame(source["stack"])["function"] + "(" in heading
        else:
            assert self.line(source) in self.marked("source")
        if self.marked("sent"):
            assert source["sender"]["source"]["kind"] == "constant"
            assert self.line(source["sender"]["source"]) in self.marked("sent")


def whole_file(name):
    return Scene(FOLDER / name, [], dict(enumerate((FOLDER / name).read_text().splitlines(), 1)))


def scenes_of(name):
    """By name; see scenes.h."""
    scenes, lines = {}, {}
    for number, text in whole_file(name).lines.items():
        if heading := re.fullmatch(r"/\* ---- (\w+): (.*) ---- \*/", text):
            lines = {}
            scenes[heading[1]] = Scene(FOLDER / name, heading[2].split(), lines)
        lines[number] = text
    return scenes


VALUES = scenes_of("flows.c") | scenes_of("objects.cpp")
DEATHS = scenes_of("deaths.c")


def build(name, compiler, *flags):
    if name.endswith(".cpp"):
        compiler = {"gcc": "g++", "clang": "clang++"}[compiler]
    return guest(f"origin/{name}", "-w", *flags, compiler=compiler)


def record_values(folder, name, level, compiler, *flags):
    (folder / "numbers").write_text("12345\n67890\n")
    record(folder / "values.trace", build(name, compiler, *flags), level=level, cwd=folder)
    return folder / "values.trace"


def record_death(trace, name, level, compiler="gcc", *flags):
    guard = ["-fstack-protector-strong"] if name == "canary" else []
    program = build("deaths.c", compiler, *guard, *flags)
    return record(trace, program, name, level=level, input="A" * 64, status=None)


def check_value(trace, name):
    answer = footfall_json("origin", trace, name)
    VALUES[name].check(answer, *VALUES[name].kinds)
    return answer


def check_death(trace, name):
    scene, answer = DEATHS[name], footfall_json("crash", trace)
    assert answer["kind"] == scene.kinds[0], answer["description"]
    if scene.marked("crash"):
        assert scene.line(answer) in scene.marked("crash")
    else:
        assert name in [frame["function"] for frame in answer["stack"][:10]]
    if scene.kinds[1:]:
        scene.check(answer, scene.kinds[1])
    else:
        assert answer["source"] is None
    return answer
