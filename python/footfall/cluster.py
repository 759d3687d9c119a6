"""Dask frames over traces. A task carries only a path and a window, and opens the trace itself."""
import functools
import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Iterable, NamedTuple

from .library import Error
from .structs import Status
from .tables import choose_columns, empty_table
from .trace import Trace

if TYPE_CHECKING:
    import dask.dataframe as dd
    import pandas as pd

Source = str | os.PathLike[str]


class _Recording(NamedTuple):
    """Tells a trace from a later one of the same name, on any machine."""
    path: str
    start_time: int
    file_size: int


class _Partition(NamedTuple):
    recording: _Recording
    start: int
    length: int


@functools.lru_cache(maxsize=8)
def _open(recording: _Recording) -> Trace:
    """A worker keeps a few open, since reading debug information can cost more than a partition."""
    trace = Trace(recording.path)
    if (trace.summary.start_time, trace.summary.file_size) != recording[1:]:
        raise Error(f"{recording.path} has changed since its frame was made", Status.CHANGED)
    return trace


@dataclass(frozen=True)
class _Reader:
    """Through `columns` and `project_columns`, Dask has it read only the columns that are used."""
    table: str
    columns: list[str]

    def project_columns(self, columns: list[str]) -> "_Reader":
        return replace(self, columns=list(columns))

    def __call__(self, partition: _Partition | None,
                 columns: list[str] | None = None) -> "pd.DataFrame":
        """With no partition, the frame has no rows."""
        wanted = self.columns if columns is None else list(columns)
        own = [name for name in wanted if name != "trace"]
        if partition:
            frame = _open(partition.recording).frame(self.table, own, start=partition.start,
                                                     count=partition.length)
        else:
            frame = empty_table(self.table, own).to_frame()
        # Grouping by categoricals makes Dask try every combination of them, even with `observed`.
        for name in frame.select_dtypes("category"):
            frame[name] = frame[name].astype(object)
        if "trace" in wanted:
            path = partition.recording.path if partition else ""
            frame.insert(wanted.index("trace"), "trace", path)
        return frame


def _partitions_of_file(path: Path, least: int) -> list[_Partition]:
    with Trace(path) as trace:
        recording = _Recording(str(path), trace.summary.start_time, trace.summary.file_size)
        return [_Partition(recording, *window) for window in list(trace.windows(least)) or [(0, 0)]]


def _partitions(source: Source, least: int) -> list[_Partition]:
    path = Path(source).absolute()
    if not path.is_dir():
        return _partitions_of_file(path, least)
    partitions = []
    for entry in sorted(path.iterdir()):
        if not entry.is_file() or entry.name.startswith(".") or entry.suffix == ".old":
            continue
        try:
            partitions += _partitions_of_file(entry, least)
        except Error as error:
            if error.status != Status.NOT_TRACE or entry.suffix == ".trace":
                raise
    return partitions


def dask_frame(source: Source | Iterable[Source], table: str, columns: Iterable[str] | None = None,
               *, partition_instructions: int = 4_000_000) -> "dd.DataFrame":
    """Trace.frame() for a trace, a folder of them or a list of either, with one more column:
    `trace`, the path. Every worker must see the traces and their programs at the same paths."""
    import dask.dataframe as dd
    if columns is None:
        columns = ["trace", *choose_columns(table, None)]
    reader = _Reader(table, [columns] if isinstance(columns, str) else list(columns))
    choose_columns(table, set(reader.columns) - {"trace"})
    sources = [source] if isinstance(source, (str, os.PathLike)) else source
    partitions = [part for each in sources for part in _partitions(each, partition_instructions)]
    if not partitions:
        raise Error(f"there is no trace in {source}", Status.NOT_TRACE)
    return dd.from_map(reader, partitions, meta=reader(None), label="footfall",
                       enforce_metadata=False)
