#!/usr/bin/python3
"""Prints the ten source lines that make the most stores: with pandas, and again with Dask."""
import sys
from typing import Any

import footfall


def top_lines(accesses: Any) -> Any:
    stores = accesses[accesses["kind"] == footfall.AccessKind.STORE]
    return stores.groupby(["file", "line", "function"], observed=True).size().nlargest(10)


def show(title: str, counts: Any) -> None:
    print(title)
    for (file, line, function), count in counts.items():
        print(f"{count:15,}  {file}:{line} in {function}")


if len(sys.argv) != 2:
    sys.exit("usage: top_stores.py TRACE")
columns = ["kind", "file", "line", "function"]
with footfall.Trace(sys.argv[1]) as trace:
    show("pandas", top_lines(trace.frame("accesses", columns)))
show("Dask", top_lines(footfall.dask_frame(sys.argv[1], "accesses", columns)).compute())
