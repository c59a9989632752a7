"""Events as JSON Lines or CSV."""

import csv
import io
import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TextIO

from fewshot_core.errors import InputError
from fewshot_core.paths import new_file

Event = dict[str, Any]
WriteEvent = Callable[[Event], None]

VECTOR_COLUMNS = {"position": ("x", "y", "z"), "size": ("length", "width", "height")}
FORMULA_STARTS = tuple("=+-@\uff1d\uff0b\uff0d\uff20")
ENCODINGS = {
    ".csv": "utf-8-sig",  # Excel needs the byte-order mark
    ".jsonl": "utf-8",
}


@contextmanager
def event_file(path: Path, keys: Sequence[str]) -> Iterator[WriteEvent]:
    """A new file, written at the end. A command that stops early keeps any events so far."""
    suffix = path.suffix.lower()
    if suffix not in ENCODINGS:
        raise InputError(
            f"Events are written as CSV or JSON Lines. End {path.name!r} in .csv or .jsonl."
        )
    text = io.StringIO()
    write = _csv_writer(text, keys) if suffix == ".csv" else _json_writer(text)
    end_of_header = text.tell()
    is_finished = False
    try:
        yield write
        is_finished = True
    finally:
        if is_finished or text.tell() > end_of_header:
            with new_file(path) as draft:
                draft.write_bytes(text.getvalue().encode(ENCODINGS[suffix]))


def _json_writer(file: TextIO) -> WriteEvent:
    return lambda event: print(json.dumps(event), file=file)


def _csv_writer(file: TextIO, keys: Sequence[str]) -> WriteEvent:
    table = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC)
    table.writerow(column for key in keys for column in VECTOR_COLUMNS.get(key, [key]))

    def write(event: Event) -> None:
        cells = []
        for key in keys:
            if key in VECTOR_COLUMNS:
                cells.extend(event[key])
            else:
                cells.append(_escape_formula(event[key]))
        table.writerow(cells)

    return write


def _escape_formula(cell: object) -> object:
    """A spreadsheet would run a name that starts like a formula."""
    if isinstance(cell, str) and cell.startswith(FORMULA_STARTS):
        return f"'{cell}"
    return cell
