"""What the columns of a CSV log mean, by their headings and, where those clash, their values."""

import re
from array import array
from dataclasses import dataclass, field
from datetime import datetime, timezone
from pathlib import Path

import numpy as np

from fewshot_core.arrays import Bools, Floats
from fewshot_core.errors import InputError
from fewshot_core.io.fields import is_velocity_name

ALIASES = {  # in lower case, and with nothing but letters
    "frame": {"frame", "frameno", "framenum", "framenumber", "frameid", "frameindex", "frameidx"},
    "time": {"time", "timestamp", "stamp", "t", "datetime"},
    "point": {"point", "pointid", "pointindex", "pointidx", "detobj", "objectnumber", "objectid"},
    "x": {"x"},
    "y": {"y"},
    "z": {"z"},
    "velocity": {
        "velocity",
        "radialvelocity",
        "dopplervelocity",
    },  # and what is_velocity_name takes
    "intensity": {"intensity", "snr", "peakval", "peakvalue"},
}
METRES = {"m": 1.0, "cm": 0.01, "mm": 0.001}
UNITS = {
    "x": METRES,
    "y": METRES,
    "z": METRES,
    "velocity": {"m/s": 1.0, "mps": 1.0, "cm/s": 0.01, "mm/s": 0.001, "km/h": 1 / 3.6},
    "time": {"s": 1.0, "sec": 1.0, "ms": 1e-3, "us": 1e-6, "ns": 1e-9},
}
PREVIOUS_AXIS = {"y": "x", "z": "y"}

NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?", re.IGNORECASE)
_FRAME_NUMBER = re.compile(r"\d{1,15}([.,]0{1,2})?")
_FRACTION = re.compile(r"(?<=:\d\d)[.,](\d+)")
_HEADING = re.compile(
    r"(?:field\.)?(?:header\.)?"  # as 'rostopic echo -p' writes them
    r"(?P<name>.*?)"
    r"(?:\s*[\[(](?P<bracketed>.*)[\])]|[_ ](?P<suffix>m|cm|mm|s|ms|us|ns|mps|m/s))?"
)


@dataclass(eq=False)
class Column:
    """It is filled cell by cell. A cell that cannot be read matters only if the column is used."""

    position: int
    heading: str
    role: str
    unit: str
    first_error: str = ""
    _numbers: "array[float]" = field(default_factory=lambda: array("d"))
    _is_filled: bytearray = field(default_factory=bytearray)

    def add(self, cell: str, line: int, path: Path) -> None:
        number = np.nan
        try:
            if cell:
                number = self._parse(cell.replace("\N{MINUS SIGN}", "-"))
        except ValueError:
            where = f"{cell!r} on line {line} of {path}"
            self.first_error = self.first_error or _why_unreadable(self.role, where)
        self._numbers.append(number)
        self._is_filled.append(bool(cell))

    @property
    def values(self) -> Floats:
        """In metres and seconds."""
        return np.array(self._numbers) * UNITS.get(self.role, {}).get(self.unit, 1.0)

    @property
    def is_filled(self) -> Bools:
        return np.array(self._is_filled, bool)

    @property
    def is_whole(self) -> bool:
        values = self.values
        return not (values[np.isfinite(values)] % 1).any()

    @property
    def varies(self) -> bool:
        values = self.values
        return len(np.unique(values[~np.isnan(values)])) > 1

    def _parse(self, text: str) -> float:
        if self.role == "frame" and not _FRAME_NUMBER.fullmatch(text):
            raise ValueError(text)
        if NUMBER.fullmatch(text):
            return float(text.replace(",", "."))
        if self.role == "time":
            seconds = _seconds_of_date(text)
            self.unit = "s"
            return seconds
        if text.lower() != "nan":
            raise ValueError(text)
        return np.nan


def role_and_unit(heading: str) -> tuple[str | None, str]:
    parts = _HEADING.fullmatch(" ".join(heading.lower().split()))
    assert parts is not None  # the pattern takes any line
    unit = (parts["bracketed"] or parts["suffix"] or "").strip()
    letters = re.sub("[^a-z]", "", parts["name"])
    for role, aliases in ALIASES.items():
        if letters in aliases:
            return role, unit
    if is_velocity_name(parts["name"]):
        return "velocity", "m/s" if unit in ("s", "ms") else unit  # as in doppler_m_s
    return None, unit


def assignments_in(columns_option: str) -> dict[str, str]:
    """Of 'velocity=Doppler,x=3': the heading, or the column's number from 1, for each role."""
    if "=" not in columns_option:
        return {}
    assignments = {}
    for part in columns_option.split(","):
        role, _, heading = (word.strip() for word in part.partition("="))
        if role.lower() not in ALIASES or not heading:
            raise InputError(
                f"Cannot read {part!r} in --columns. Write ROLE=NAME, where ROLE is one of"
                f" {', '.join(ALIASES)}."
            )
        assignments[role.lower()] = heading
    return assignments


def candidate_columns(headings: list[str], assignments: dict[str, str], path: Path) -> list[Column]:
    assigned = {_position_of(name, headings, path): role for role, name in assignments.items()}
    columns = []
    for position, heading in enumerate(headings):
        role, unit = role_and_unit(heading)
        if position in assigned:
            columns.append(Column(position, heading, assigned[position], unit))
        elif role and role not in assignments:
            columns.append(Column(position, heading, role, unit))
    return columns


def choose_columns(candidates: list[Column], path: Path) -> dict[str, Column]:
    """One for each role that the log has."""
    chosen: dict[str, Column] = {}
    for role in ALIASES:
        rivals = [column for column in candidates if column.role == role]
        if rivals:
            chosen[role] = _best_of(rivals, chosen, path)
    _drop_unusable(chosen)

    for role in ("x", "y", "velocity"):
        if role not in chosen:
            raise InputError(_no_column(role, path))
    if not chosen.keys() & {"frame", "time"}:
        raise InputError(_no_column("frame", path))
    for column in chosen.values():
        _check_readable(column, path)
    return chosen


def _best_of(rivals: list[Column], chosen: dict[str, Column], path: Path) -> Column:
    role = rivals[0].role
    rivals = [column for column in rivals if column.is_filled.any()] or rivals
    if role in PREVIOUS_AXIS and PREVIOUS_AXIS[role] in chosen:  # a 'y' elsewhere may be a year
        next_position = chosen[PREVIOUS_AXIS[role]].position + 1
        rivals = [column for column in rivals if column.position == next_position] or rivals
    if role == "velocity":  # whole numbers beside fractions are the Doppler index
        measured = [column for column in rivals if column.first_error or not column.is_whole]
        rivals = measured or rivals
    if role == "time":
        return _finest_clock(rivals)
    if role in ("frame", "point", "intensity"):
        return next((column for column in rivals if column.varies), rivals[0])

    first, *others = rivals
    for other in others:
        if not np.allclose(other.values, first.values, atol=1e-3, equal_nan=True):
            raise InputError(
                f"The columns {first.heading!r} and {other.heading!r} of {path} differ, and each"
                f" may be the {role}. Choose one by its heading or its number, as in"
                f" --columns {role}={first.position + 1}."
            )
    return first


def _finest_clock(rivals: list[Column]) -> Column:
    def merit(column: Column) -> tuple[bool, bool, int]:
        is_readable = not column.first_error
        is_no_counter = bool(column.unit) or not column.is_whole
        return is_readable, is_no_counter, len(np.unique(column.values))

    return max(rivals, key=merit)


def _drop_unusable(chosen: dict[str, Column]) -> None:
    """ROS's frame_id names the sensor. A count of points or a track's id numbers no points."""
    frame = chosen.get("frame")
    time = chosen.get("time")
    if frame and time and time.varies and not frame.varies:
        del chosen["frame"]
    point = chosen.get("point")
    if point:
        steps = np.diff(point.values)
        counts_up = 2 * np.count_nonzero(steps == 1) > np.count_nonzero(steps >= 0)
        if point.first_error or not counts_up:
            del chosen["point"]


def _check_readable(column: Column, path: Path) -> None:
    units = UNITS.get(column.role)
    if units and column.unit and column.unit not in units:
        raise InputError(
            f"The unit of {column.heading!r} in {path} is unknown. Use one of {', '.join(units)}."
        )
    if column.first_error:
        raise InputError(column.first_error)


def _position_of(name: str, headings: list[str], path: Path) -> int:
    if name in headings:
        return headings.index(name)
    lower_case = [heading.lower() for heading in headings]
    if name.lower() in lower_case:
        return lower_case.index(name.lower())
    if name.isdecimal() and 1 <= int(name) <= len(headings):
        return int(name) - 1
    raise InputError(f"{path} has no column {name!r}. Its columns are: {', '.join(headings)}.")


def _no_column(role: str, path: Path) -> str:
    wanted = "frame or time" if role == "frame" else role
    return f"{path} has no column for {wanted}. Add it, or name it with --columns {role}=HEADING."


def _why_unreadable(role: str, where: str) -> str:
    if role == "frame":
        return f"The frame number {where} is not a plain whole number. Correct it."
    if role == "time":
        return f"The time {where} is neither seconds nor like 2025-01-31 12:00:00.100."
    return f"The {role} {where} is not a number. Correct that line or delete it."


def _seconds_of_date(text: str) -> float:
    """Python 3.10 reads no 'Z', and only three or six decimals."""
    text = _FRACTION.sub(lambda match: f".{match[1][:6]:0<6}", text).replace("Z", "+00:00")
    moment = datetime.fromisoformat(text if "-" in text else f"1970-01-01 {text}")
    return moment.replace(tzinfo=moment.tzinfo or timezone.utc).timestamp()
