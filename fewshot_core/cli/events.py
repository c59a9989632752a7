"""Events as JSON Lines or CSV."""

import csv
import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from fewshot_core.errors import InputError

Event = dict[str, Any]
PARTS = {
    "position": ("x", "y", "z"),
    "size": ("length", "width", "height"),
}  # a CSV's columns for a list
FORMULA_STARTS = tuple("=+-@\uff1d\uff0b\uff0d\uff20")


@contextmanager
def event_file(path: Path, keys: Sequence[str]) -> Iterator[Callable[[Event], object]]:
    if path.suffix.lower() not in (".csv", ".jsonl"):
        raise InputError(
            f"Events are written as CSV or JSON Lines. End {path.name!r} in .csv or .jsonl."
        )
    is_csv = path.suffix.lower() == ".csv"
    with path.open(
        "w", encoding="utf-8-sig" if is_csv else "utf-8", newline=""
    ) as file:  # Excel needs the mark
        if is_csv:
            table = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC)
            table.writerow(column for key in keys for column in PARTS.get(key, [key]))
            yield lambda event: table.writerow(
                _inert(cell)
                for key in keys
                for cell in (event[key] if key in PARTS else [event[key]])
            )
        else:
            yield lambda event: print(json.dumps(event), file=file)


def _inert(cell: object) -> object:
    """A spreadsheet would run a name that starts like a formula."""
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(FORMULA_STARTS) else cell
