"""Load libfootfall, and turn its statuses into exceptions."""
import ctypes
import operator
import os
from ctypes import POINTER, c_char_p, c_uint64
from pathlib import Path
from typing import Any, Iterable

from . import structs
from .structs import POSITION_END, Status

Texts = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]

_SONAME = "libfootfall.so.1"
_ERROR_SIZE = 512


class Error(Exception):
    """The library's own message. `status` says what kind of failure it was."""

    def __init__(self, message: str, status: Status = Status.ARGUMENT) -> None:
        super().__init__(message)
        self.status = status


class Unavailable(Error):
    """The trace does not hold what was asked for."""


def _load() -> ctypes.CDLL:
    """A wheel has the library inside it. An installed tree has this in lib/python3/*/footfall."""
    package = Path(__file__).resolve().parent
    places = (package / "lib" / _SONAME, package.parent.parent.parent / _SONAME)
    try:
        return ctypes.CDLL(next((str(place) for place in places if place.exists()), _SONAME))
    except OSError as error:
        raise ImportError(f"{error}; in a checkout, set LD_LIBRARY_PATH=build/lib") from None


c = _load()
c.ff_trace_summary.restype = POINTER(structs.Summary)
c.ff_trace_thread.restype = POINTER(structs.Thread)
c.ff_trace_fallback.restype = POINTER(structs.Fallback)
c.ff_trace_boundary_after.restype = c_uint64
c.ff_writes_at.restype = POINTER(structs.Write)
c.ff_rows_name.restype = c.ff_rows_warning.restype = c_char_p


def attempt(function: Any, *arguments: Any) -> Error | None:
    """Calls a function that takes an ff_error last. Returns None for FF_OK."""
    text = ctypes.create_string_buffer(_ERROR_SIZE)
    status = Status(function(*arguments, text))
    kind = Unavailable if status == Status.UNAVAILABLE else Error
    return None if status == Status.OK else kind(os.fsdecode(text.value), status)


def call(function: Any, *arguments: Any) -> bool:
    """The same, but raises the error. Returns False for FF_END."""
    error = attempt(function, *arguments)
    if error and error.status != Status.END:
        raise error
    return error is None


def unsigned(number: int | None) -> c_uint64:
    """A position or a count, which ctypes would let wrap around. None is the largest."""
    if number is not None and number < 0:
        raise ValueError(f"a position, count or address cannot be negative: {number}")
    return c_uint64(POSITION_END if number is None else min(operator.index(number), POSITION_END))


def text(name: bytes | None) -> str | None:
    return None if name is None else os.fsdecode(name)


def texts(words: Texts) -> "ctypes.Array[c_char_p]":
    """A list that ends with NULL, of one text or several."""
    listed = [words] if isinstance(words, (str, os.PathLike)) else list(words)
    return (c_char_p * (len(listed) + 1))(*map(os.fsencode, listed))
