"""Instructions and accesses as columns, which the library fills in bulk."""
import itertools
import os
from ctypes import byref, c_int, c_size_t, c_void_p
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Callable, Iterable

import numpy as np
from numpy.typing import NDArray

from .handles import DebugInfoWarning, Handles, IncompleteTraceWarning, Thread
from .library import c, call, unsigned
from .structs import AccessKind, Column

if TYPE_CHECKING:
    import pandas as pd

_PLACE = {"position": Column.POSITION, "pid": Column.PID, "tid": Column.TID}
_NAMES = {"function": Column.FUNCTION, "module": Column.MODULE, "file": Column.FILE}
_VALUES = {"loaded": Column.LOADED, "stored": Column.STORED}  # given only if asked for
_TABLES = {  # in the order of ff_rows_kind
    "instructions": {**_PLACE, "address": Column.CODE_ADDRESS, "length": Column.LENGTH,
                     "kind": Column.KIND, **_NAMES, "line": Column.LINE},
    "accesses": {**_PLACE, "code_address": Column.CODE_ADDRESS, "address": Column.ADDRESS,
                 "size": Column.SIZE, "kind": Column.KIND, **_NAMES, "line": Column.LINE,
                 **_VALUES},
}
_TYPES = dict(zip(Column, "u8 i4 i4 u8 u1 u1 i4 i4 i4 u4 u8 u4 u8 u8".split(), strict=True))
_MOST_ROWS_AT_ONCE = 1 << 22  # so that Ctrl-C is noticed


def choose_columns(table: str, columns: Iterable[str] | None) -> list[str]:
    if table not in _TABLES:
        raise ValueError(f"the tables are {' and '.join(_TABLES)}, not {table!r}")
    if columns is None:
        return [name for name in _TABLES[table] if name not in _VALUES]
    chosen = [columns] if isinstance(columns, str) else list(columns)
    for name in chosen:
        if name not in _TABLES[table]:
            raise ValueError(f"{table} have no column {name!r}, only {', '.join(_TABLES[table])}")
    return chosen


@dataclass
class Table:
    columns: list[str]
    length: int
    cells: dict[str, NDArray[Any]]  # as the library gives them; perhaps with more columns
    names: dict[str, list[str]]  # what the cells of a column of names index

    def _lacks_value(self, column: str) -> NDArray[np.bool_]:
        without = AccessKind.STORE if column == "loaded" else AccessKind.LOAD
        lacks: NDArray[np.bool_] = (self.cells["kind"] == without) | (self.cells["size"] > 8)
        return lacks

    def _convert(self, of_names: Callable[..., Any], of_values: Callable[..., Any]) -> Any:
        return {name: of_names(self.cells[name], self.names[name]) if name in _NAMES
                else of_values(self.cells[name], self._lacks_value(name)) if name in _VALUES
                else self.cells[name] for name in self.columns}

    def to_arrays(self) -> dict[str, NDArray[Any]]:
        # An index of -1 takes the None at the end.
        return dict(self._convert(lambda cells, names: np.array([*names, None], object)[cells],
                                  np.ma.MaskedArray))

    def to_frame(self) -> "pd.DataFrame":
        import pandas as pd
        columns = self._convert(
            lambda cells, names: pd.Categorical.from_codes(cells, pd.Index(names, dtype=object)),
            pd.arrays.IntegerArray)
        return pd.DataFrame(columns, index=pd.RangeIndex(self.length), copy=False)


def empty_table(table: str, columns: list[str], length: int = 0) -> Table:
    needed = [*columns, "kind", "size"] if _VALUES.keys() & columns else columns
    cells = {name: np.empty(length, _TYPES[_TABLES[table][name]]) for name in needed}
    return Table(columns, 0, cells, {name: [] for name in _NAMES})


def _texts(function: Any, *arguments: Any) -> list[str]:
    found = (function(*arguments, index) for index in itertools.count())
    return [os.fsdecode(each) for each in itertools.takewhile(lambda each: each is not None, found)]


def _fill(rows: c_void_p, result: Table, room: int) -> None:
    arrays, count = list(result.cells.values()), c_size_t()
    while True:
        ends = (array[result.length:].ctypes.data for array in arrays)
        if not call(c.ff_rows_read, rows, (c_void_p * len(arrays))(*ends),
                    c_size_t(min(room - result.length, _MOST_ROWS_AT_ONCE)), byref(count)):
            break
        result.length += count.value
        if result.length == room:
            room += room // 2 + 1
            for array in arrays:
                array.resize(room, refcheck=False)
    for array in arrays:
        array.resize(result.length, refcheck=False)


def read_table(handles: Handles, table: str, columns: Iterable[str] | None, start: int,
               count: int | None, thread: Thread | None) -> Table:
    window = unsigned(start), unsigned(count)
    summary = c.ff_trace_summary(handles.trace).contents
    if not summary.complete:
        handles.warn_once(f"{handles.path} is not complete: {os.fsdecode(summary.incomplete)}",
                          IncompleteTraceWarning)
    # Only a guess at the rows, but pages that stay untouched cost nothing.
    room = 1 + min(summary.instructions, window[1].value, 1 << 28)
    result = empty_table(table, choose_columns(table, columns), room)
    codes = (c_int * len(result.cells))(*(_TABLES[table][name] for name in result.cells))
    with handles.opened("rows", handles.shared("symbolizer"), list(_TABLES).index(table), codes,
                        c_size_t(len(codes))) as rows:
        c.ff_rows_seek(rows, handles.thread_pointer(thread), *window)
        _fill(rows, result, room)
        result.names = {name: _texts(c.ff_rows_name, rows, code) for name, code in _NAMES.items()}
        for message in _texts(c.ff_rows_warning, rows):
            handles.warn_once(message, DebugInfoWarning)
    return result
