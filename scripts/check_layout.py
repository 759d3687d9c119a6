#!/usr/bin/python3
"""Checks the includes of src/ against src/layers.txt, and prints what breaks its rules."""
import graphlib
import re
import sys
from collections import Counter
from pathlib import Path
from typing import Iterator

MOST_FILES = 40  # in one folder
INCLUDE = re.compile(r'^\s*#\s*include\s+"([^"]+)"', re.MULTILINE)
SOURCES = (".c", ".h", ".def", ".S")

Layers = dict[str, list[str]]  # each folder, lowest first, with the parts named on its line
Includes = dict[Path, list[Path]]  # both relative to src/


def read_layers(root: Path) -> Layers:
    lines = (line.partition("#")[0].split() for line in (root / "layers.txt").open())
    return {words[0]: words[1:] for words in lines if words}


def read_includes(root: Path) -> Includes:
    """A name that is neither beside its includer nor under src/ is a generated file."""
    includes: Includes = {}
    for path in sorted(path for path in root.rglob("*") if path.suffix in SOURCES):
        places = [(path.parent / name, root / name) for name in INCLUDE.findall(path.read_text())]
        found = (next((place for place in pair if place.exists()), None) for pair in places)
        includes[path.relative_to(root)] = [
            place.resolve().relative_to(root) for place in found if place
        ]
    return includes


def check_list(layers: Layers, includes: Includes) -> Iterator[str]:
    sizes = Counter(str(path.parent) for path in includes)
    for folder, size in sizes.items():
        if folder not in layers:
            yield f"{folder}: this folder is not in layers.txt"
        if size > MOST_FILES:
            yield f"{folder}: {size} files in one folder; split it at {MOST_FILES}"
    earlier: list[str] = []
    for folder, parts in layers.items():
        if not any(Path(name).is_relative_to(folder) for name in sizes):
            yield f"layers.txt: there is no code in {folder}"
        for part in parts:
            if part not in earlier:
                yield f"layers.txt: {folder} may not use {part}, which is not listed before it"
        earlier.append(folder)


def check_directions(layers: Layers, includes: Includes) -> Iterator[str]:
    order = list(layers)
    for path, targets in includes.items():
        for target in targets:
            folder, other = str(path.parent), str(target.parent)
            part, other_part = path.parts[0], target.parts[0]
            if folder not in layers or other not in layers:
                continue
            if other_part not in (part, *layers.get(part, [])):
                yield f"{path}: includes {target}, but {part} may not use {other_part}"
            elif order.index(other) > order.index(folder):
                yield f"{path}: includes {target}, but {other} is listed after {folder}"


def check_circles(includes: Includes) -> Iterator[str]:
    """A header and the source of the same name count as one file."""
    units: dict[str, set[str]] = {}
    for path, targets in includes.items():
        unit = str(path.with_suffix(""))
        units.setdefault(unit, set()).update(str(target.with_suffix("")) for target in targets)
        units[unit].discard(unit)
    while True:
        try:
            graphlib.TopologicalSorter(units).prepare()
            return
        except graphlib.CycleError as error:
            circle = error.args[1][::-1]
            yield f"{circle[0]}: these include each other in a circle: {' -> '.join(circle)}"
            units[circle[0]].remove(circle[1])


def main() -> int:
    root = Path(sys.argv[1] if len(sys.argv) > 1 else Path(__file__).parents[1] / "src").resolve()
    layers, includes = read_layers(root), read_includes(root)
    faults = [
        *check_list(layers, includes),
        *check_directions(layers, includes),
        *check_circles(includes),
    ]
    for fault in faults:
        print(fault, file=sys.stderr)
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
