"""For GDB to run: prints the arguments and result of each call of a function named pass_..."""
import json
import re

import gdb

for setting in ("width 0", "print entry-values no", "print static-members off"):
    gdb.execute(f"set {setting}")
for name in set(re.findall(r"pass_\w+", gdb.execute("info functions pass_", to_string=True))):
    gdb.execute(f"break {name}", to_string=True)
gdb.execute("run", to_string=True)
while gdb.selected_thread():
    function = gdb.selected_frame().name()
    lines = gdb.execute("info args", to_string=True).splitlines()
    known = gdb.history_count()
    gdb.execute("finish", to_string=True)
    result = gdb.history(0).format_string(deref_refs=True) if gdb.history_count() > known else None
    print("call", json.dumps([function, dict(line.split(" = ", 1) for line in lines), result]))
    gdb.execute("continue", to_string=True)
