"""Finds the table in a CSV log, as loggers and spreadsheets save it, and reads its columns."""

import csv
import logging
from dataclasses import dataclass
from pathlib import Path

from fewshot_core.errors import InputError
from fewshot_core.radar.csv_columns import (
    NUMBER,
    Column,
    assignments_in,
    candidate_columns,
    choose_columns,
    role_and_unit,
)

log = logging.getLogger(__name__)

MAX_PREAMBLE_LINES = 50
MIN_COLUMNS = 4
SEPARATORS = ";\t|, "  # a comma may be a decimal comma, so the others come first
USUAL_COLUMNS = "frame,count,x,y,z,velocity,intensity"  # the logger of mHomeGes and mTransSee


@dataclass(frozen=True)
class Table:
    columns: dict[str, Column]  # by role
    line_numbers: list[int]  # of its rows, from 1
    from_ros_topic: bool  # it has the columns of a message's header


@dataclass(frozen=True)
class _Layout:
    separator: str
    first_row: int  # among the file's lines, from 0
    headings: list[str]
    has_header: bool


def read_table(path: Path, columns_option: str) -> Table:
    """The option lists all columns in order, or assigns some, as in 'velocity=Doppler'."""
    lines = path.read_text(encoding="utf-8-sig", errors="replace").split("\n")
    assignments = assignments_in(columns_option)
    listed = "" if assignments else columns_option
    layout = _find_layout(lines[:MAX_PREAMBLE_LINES], listed, assignments, path)
    candidates = candidate_columns(layout.headings, assignments, path)
    width = len(layout.headings)
    if _is_cut_off(lines, layout.separator):
        log.warning("The last line of %s is cut off, and is left out.", path.name)
        lines.pop()

    line_numbers = []
    for number, line in enumerate(lines[layout.first_row :], layout.first_row + 1):
        cells = _cells(line, layout.separator)
        if not cells or cells == layout.headings or cells[0].startswith("#"):
            continue
        if layout.has_header and len(cells) > width:
            raise InputError(
                f"There are {len(cells)} values for {width} columns on line {number} of {path}."
                " Quote any decimal commas."
            )
        cells += [""] * width
        for column in candidates:
            column.add(cells[column.position], number, path)
        line_numbers.append(number)
    from_ros_topic = any("header.stamp" in heading for heading in layout.headings)
    return Table(choose_columns(candidates, path), line_numbers, from_ros_topic)


def _is_cut_off(lines: list[str], separator: str) -> bool:
    """A killed logger leaves a last line with no end, and fewer cells than the one before."""
    if len(lines) < 2:
        return False
    return 0 < len(_cells(lines[-1], separator)) < len(_cells(lines[-2], separator))


def _find_layout(lines: list[str], listed: str, assignments: dict[str, str], path: Path) -> _Layout:
    for number, line in enumerate(lines):
        for separator in SEPARATORS:
            cells = _cells(line, separator)
            if len(cells) < MIN_COLUMNS:
                continue
            if _are_values(cells):
                above = _header_above(lines[:number], separator, len(cells))
                if above and assignments:
                    return _Layout(separator, number, above, has_header=True)
                headings = (listed or USUAL_COLUMNS).split(",")
                if len(cells) != len(headings) or (above and not listed):
                    raise InputError(_columns_unknown(len(cells), path))
                return _Layout(separator, number, headings, has_header=False)
            if not listed and _are_headings(cells, assignments):
                return _Layout(separator, number + 1, cells, has_header=True)
    raise InputError(
        f"{path} has no table of radar points in its first {MAX_PREAMBLE_LINES} lines."
        " Save it as CSV in UTF-8."
    )


def _are_values(cells: list[str]) -> bool:
    """All but one, which may be a date, are numbers."""
    numbers = sum(bool(NUMBER.fullmatch(cell)) for cell in cells)
    return numbers >= max(MIN_COLUMNS, len(cells) - 1)


def _are_headings(cells: list[str], assignments: dict[str, str]) -> bool:
    roles = {role_and_unit(cell)[0] for cell in cells}
    roles |= {role for role, heading in assignments.items() if heading in cells}
    return {"x", "y"} <= roles


def _header_above(lines: list[str], separator: str, width: int) -> list[str]:
    """The last line that is as wide as the table, if any."""
    for line in reversed(lines):
        cells = _cells(line, separator)
        if sum(map(bool, cells)) == width:
            return cells
    return []


def _columns_unknown(count: int, path: Path) -> str:
    return (
        f"Cannot tell the {count} columns of {path} apart. It needs frame (or time), x, y and"
        f" velocity: add such a header, or name the columns, as in --columns {USUAL_COLUMNS}."
    )


def _cells(line: str, separator: str) -> list[str]:
    reader = csv.reader([line.strip("\r")], delimiter=separator, skipinitialspace=True)
    try:
        cells = [cell.strip() for cell in next(reader, [])]
    except csv.Error:
        return [line]
    while cells and not cells[-1]:
        cells.pop()
    return cells
