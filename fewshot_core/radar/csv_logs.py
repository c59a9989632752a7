"""Radar points in CSV logs, as loggers and spreadsheets save them."""

import csv
import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timezone
from itertools import groupby
from pathlib import Path
from typing import Literal

import numpy as np

from fewshot_core.errors import InputError
from fewshot_core.radar.decoder import RadarFrame
from fewshot_core.radar.points import from_ti_axes

Axes = Literal["ti", "ros"]
LARGEST_FILE, LONGEST_PREAMBLE = 1 << 30, 50  # bytes; lines above the table
HEADERLESS = "frame,count,x,y,z,velocity,intensity"  # the logger of mHomeGes and mTransSee
ALIASES = {
    "frame": {"frame", "frameno", "framenum", "framenumber", "frameid", "frameindex", "frameidx"},
    "time": {"time", "timestamp", "stamp", "t", "datetime"},
    "x": {"x"},
    "y": {"y"},
    "z": {"z"},
    "velocity": {"velocity", "doppler", "v", "vel", "radialvelocity", "dopplervelocity"},
    "intensity": {"intensity", "snr", "peakval"},
}
LENGTHS = {"": 1.0, "m": 1.0, "cm": 0.01, "mm": 0.001}
UNITS = dict.fromkeys("xyz", LENGTHS) | {
    "velocity": {"": 1.0, "m/s": 1.0, "mps": 1.0, "cm/s": 0.01, "mm/s": 0.001, "km/h": 1 / 3.6},
    "time": {"": 1.0, "s": 1.0, "sec": 1.0, "ms": 1e-3, "us": 1e-6, "ns": 1e-9},
}
_HEADING = re.compile(r"(.*?)(?:\s*[\[(](.*)[\])]|[_ ](m|cm|mm|s|ms|us|ns|mps|m/s))?")
_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?", re.IGNORECASE)


@dataclass(frozen=True)
class _Table:
    separator: str
    first_line: int  # of the data, from 0
    headings: list[str]
    columns: dict[str, tuple[int, float]]  # position and unit


def read_csv(
    path: Path, axes: Axes = "ti", columns: str = ""
) -> Iterator[tuple[float | None, RadarFrame]]:
    """Each frame, with its time if the log has one. `columns` names them, joined by commas, in place of a header."""
    if path.stat().st_size > LARGEST_FILE:
        raise InputError(f"{path} is over 1 GB. Split it.")
    lines = path.read_text(encoding="utf-8-sig", errors="replace").split("\n")
    table = _find_table(lines[:LONGEST_PREAMBLE], columns, path)
    key = "frame" if "frame" in table.columns else "time"
    for count, (_, group) in enumerate(groupby(_rows(lines, table, path), lambda row: row[key])):
        rows = list(group)
        seen = [row for row in rows if "x" in row]
        values = [
            [row.get(name, np.nan) for name in ("x", "y", "z", "velocity", "intensity")]
            for row in seen
        ]
        points = np.array(values).reshape(-1, 5).clip(-1e30, 1e30).astype(np.float32)
        points[:, 2] = points[:, 2] if "z" in table.columns else 0
        xyzv = from_ti_axes(points[:, :4]) if axes == "ti" else points[:, :4]
        yield (
            rows[0].get("time"),
            RadarFrame(round(rows[0].get("frame", count)), xyzv, points[:, 4]),
        )


def _find_table(lines: list[str], named: str, path: Path) -> _Table:
    for number, line in enumerate(lines):
        for separator in ";\t|, ":
            cells = _cells(line, separator)
            if len(cells) < 4:
                continue
            if sum(bool(_NUMBER.fullmatch(cell)) for cell in cells) >= max(4, len(cells) - 1):
                headings = (named or HEADERLESS).split(",")
                if len(cells) != len(headings) or (
                    _has_heading(lines[:number], separator, len(cells)) and not named
                ):
                    raise InputError(
                        f"Cannot tell the {len(cells)} columns of {path} apart. It needs frame (or time), x, y and "
                        f"velocity: add such a header, or name the columns, as in --columns {HEADERLESS}."
                    )
                return _Table(separator, number, [], _columns(headings, path))
            if not named and {"x", "y"} <= {_role(cell)[0] for cell in cells}:
                return _Table(separator, number + 1, cells, _columns(cells, path))
    raise InputError(
        f"{path} has no table of radar points in its first {LONGEST_PREAMBLE} lines. Save it as CSV in UTF-8."
    )


def _has_heading(lines: list[str], separator: str, width: int) -> bool:
    return any(sum(map(bool, _cells(line, separator))) == width for line in lines)


def _cells(line: str, separator: str) -> list[str]:
    try:
        cells = [
            cell.strip()
            for cell in next(
                csv.reader([line.strip("\r")], delimiter=separator, skipinitialspace=True), []
            )
        ]
    except csv.Error:
        return [line]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def _role(heading: str) -> tuple[str | None, str]:
    parts = _HEADING.fullmatch(" ".join(heading.lower().split()))
    assert parts is not None  # the pattern takes any line
    word = re.sub("[^a-z]", "", parts[1])
    return next((role for role, names in ALIASES.items() if word in names), None), (
        parts[2] or parts[3] or ""
    ).strip()


def _columns(headings: list[str], path: Path) -> dict[str, tuple[int, float]]:
    columns: dict[str, tuple[int, float]] = {}
    for position, heading in enumerate(headings):
        role, unit = _role(heading)
        if role in UNITS and role in columns:
            raise InputError(f"Two columns of {path} are {role}. Rename the one that is not meant.")
        if role in UNITS and unit not in UNITS[role]:
            raise InputError(
                f"The unit of {heading!r} in {path} is unknown. Use one of {', '.join(filter(None, UNITS[role]))}."
            )
        if role:
            columns.setdefault(role, (position, UNITS.get(role, {}).get(unit, 1.0)))
    missing = [role for role in ("x", "y", "velocity") if role not in columns]
    if missing or not columns.keys() & {"frame", "time"}:
        raise InputError(
            f"{path} has no column for {(missing or ['frame or time'])[0]}. Add it, or name it with --columns."
        )
    return columns


def _rows(lines: list[str], table: _Table, path: Path) -> Iterator[dict[str, float]]:
    width = len(table.headings) or 1 + max(position for position, _ in table.columns.values())
    for number, line in enumerate(lines[table.first_line :], table.first_line + 1):
        cells = _cells(line, table.separator)
        if not cells or cells == table.headings or cells[0].startswith("#"):
            continue
        where = f"line {number} of {path}"
        if table.headings and len(cells) > width:
            raise InputError(
                f"There are {len(cells)} values for {width} columns on {where}. Quote any decimal commas."
            )
        cells += [""] * width
        row = {
            role: _value(cells[at], role, where) * unit
            for role, (at, unit) in table.columns.items()
            if cells[at]
        }
        needed = table.columns.keys() - {"intensity"}
        if not row.keys() >= (
            needed if row.keys() - {"frame", "time"} else needed & {"frame", "time"}
        ):
            raise InputError(
                f"The {min(needed - row.keys())} is missing on {where}. Complete that line or delete it."
            )
        yield row


def _value(cell: str, role: str, where: str) -> float:
    text = cell.replace("\N{MINUS SIGN}", "-")
    if role == "frame" and not re.fullmatch(r"\d{1,15}([.,]0{1,2})?", text):
        raise InputError(
            f"The frame number {cell!r} on {where} is not a plain whole number. Correct it."
        )
    if _NUMBER.fullmatch(text) or (text.lower() == "nan" and role != "time"):
        return float(text.replace(",", "."))
    if role != "time":
        raise InputError(
            f"The {role} {cell!r} on {where} is not a number. Correct that line or delete it."
        )
    try:
        moment = datetime.fromisoformat(
            text.replace("Z", "+00:00") if "-" in text else f"1970-01-01 {text}"
        )
    except ValueError as error:
        raise InputError(
            f"The time {cell!r} on {where} is neither seconds nor like 2025-01-31 12:00:00.100."
        ) from error
    return moment.replace(tzinfo=moment.tzinfo or timezone.utc).timestamp()
