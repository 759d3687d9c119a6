"""scripts/check_layout.py, which `make lint` runs, finds each kind of fault."""
import pytest
from support import ROOT, one_line, run

SOUND = {
    "layers.txt": "low\nside\nhigh/inner\nhigh  low  # a comment\n",
    "low/a.h": "",
    "low/a.c": '#include "low/a.h"\n#include "generated.def"\n',
    "side/s.h": "",
    "high/inner/i.h": '#include "low/a.h"\n',
    "high/h.h": '#include "high/inner/i.h"\n',
}


def check(folder, changes, status):
    for name, text in {**SOUND, **changes}.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return run(ROOT / "scripts" / "check_layout.py", folder, status=status).stderr


def test_a_sound_tree_passes(tmp_path):
    assert check(tmp_path, {}, 0) == ""


@pytest.mark.parametrize("changes, message", [
    ({"low/b.c": '#include "high/h.h"'}, "low may not use high"),
    ({"low/b.c": '#include "../side/s.h"'}, "low may not use side"),
    ({"high/b.c": '#include "side/s.h"'}, "high may not use side"),
    ({"high/inner/j.c": '#include "high/h.h"'}, "high is listed after high/inner"),
    ({"low/b.h": '#include "low/c.h"', "low/c.h": '#include "b.h"'}, "low/b -> low/c -> low/b"),
    ({"low/b.h": '#include "low/a.h"', "low/a.c": '#include "low/b.h"'}, "in a circle"),
    ({"low/new/n.c": ""}, "low/new: this folder is not in layers.txt"),
    ({"layers.txt": SOUND["layers.txt"] + "gone"}, "no code in gone"),
    ({"layers.txt": "low high\nside\nhigh/inner\nhigh low"}, "not listed before it"),
    ({f"side/{i}.c": "" for i in range(40)}, "41 files in one folder"),
])
def test_faults(tmp_path, changes, message):
    assert message in one_line(check(tmp_path, changes, 1))
