"""Events as JSON Lines or CSV."""

import csv
import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TextIO

from fewshot_core.errors import FewshotError, InputError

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
    """A new file. If the command fails before its first event, no file is left in a retry's way."""
    suffix = path.suffix.lower()
    if suffix not in ENCODINGS:
        raise InputError(
            f"Events are written as CSV or JSON Lines. End {path.name!r} in .csv or .jsonl."
        )
    with path.open("x", encoding=ENCODINGS[suffix], newline="") as file:
        write = _csv_writer(file, keys) if suffix == ".csv" else _json_writer(file)
        end_of_header = file.tell()
        try:
            yield write
        except FewshotError:
            if file.tell() == end_of_header:
                path.unlink()
            raise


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
