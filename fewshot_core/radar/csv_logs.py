"""Radar frames to and from CSV logs, which have a row for each point."""

import csv
import logging
from pathlib import Path
from typing import Literal

import numpy as np

from fewshot_core.arrays import Bools, Floats, Ints
from fewshot_core.errors import InputError
from fewshot_core.paths import new_file
from fewshot_core.radar.csv_columns import Column
from fewshot_core.radar.csv_table import Table, read_table
from fewshot_core.radar.decoder import RadarFrame
from fewshot_core.radar.frame_times import frame_starts
from fewshot_core.radar.points import from_ti_axes

log = logging.getLogger(__name__)

Axes = Literal["ti", "ros"]

POINT_ROLES = ("x", "y", "z", "velocity", "intensity")
WRITTEN_HEADINGS = ["frame", "time [s]", "x [m]", "y [m]", "z [m]", "velocity [m/s]", "intensity"]
MAX_VALUE = 1e30  # it fits a float32
MIN_UNIX_TIME_S = 1e9  # 2001
MAX_UNIX_TIME_S = 4e9  # 2096


def read_csv(
    path: Path, axes: Axes | None, columns_option: str, ignore_times: bool
) -> list[tuple[float | None, RadarFrame]]:
    """Each frame, with its time if the log has one."""
    table = read_table(path, columns_option)
    if not table.line_numbers:
        return []
    has_point = _check_rows(table, path)
    points = _points(table, axes or _default_axes(table, path))
    starts, numbers, times = _frames(table, ignore_times, path)

    frames = []
    ends = [*starts[1:], len(points)]
    for index, (start, end) in enumerate(zip(starts, ends, strict=True)):
        rows = points[start:end][has_point[start:end]]
        time = None if times is None else float(times[index])
        frames.append((time, RadarFrame(int(numbers[index]), rows[:, :4], rows[:, 4])))
    return frames


def write_csv(path: Path, frames: list[tuple[float, RadarFrame]]) -> None:
    """In TI's axes. An empty frame is a row without a point."""
    with new_file(path) as draft, draft.open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(WRITTEN_HEADINGS)
        for time, frame in frames:
            x, y, z, velocity = frame.points.T
            rows = np.column_stack([-y, x, z, velocity, frame.intensity]).tolist()
            for row in rows or [[]]:
                writer.writerow([frame.number, f"{time:.4f}", *(f"{one:.6g}" for one in row)])


def _check_rows(table: Table, path: Path) -> Bools:
    """Which rows hold a point. The others stand for empty frames."""
    columns = table.columns
    has_point = np.any([columns[role].is_filled for role in POINT_ROLES if role in columns], 0)
    for role in sorted(columns.keys() - {"intensity", "point"}):
        is_missing = ~columns[role].is_filled
        if role in POINT_ROLES:
            is_missing &= has_point
        if role == "time":
            is_missing |= np.isinf(columns[role].values)
        if is_missing.any():
            line = table.line_numbers[is_missing.argmax()]
            raise InputError(
                f"The {role} is missing on line {line} of {path}. Complete that line or delete it."
            )
    return has_point


def _default_axes(table: Table, path: Path) -> Axes:
    """What is exported from TI's ROS driver is in ROS axes already."""
    if table.from_ros_topic:
        log.info("Reading %s in ROS axes (x forward, y left); --axes ti changes that.", path.name)
        return "ros"
    log.info("Reading %s in TI's axes (x right, y forward); --axes ros changes that.", path.name)
    return "ti"


def _points(table: Table, axes: Axes) -> Floats:
    """[N, 5]: x, y, z in ROS axes, velocity and intensity."""
    points = np.full((len(table.line_numbers), len(POINT_ROLES)), np.nan, np.float32)
    points[:, POINT_ROLES.index("z")] = 0
    for index, role in enumerate(POINT_ROLES):
        if role in table.columns:
            points[:, index] = table.columns[role].values.clip(-MAX_VALUE, MAX_VALUE)
    if axes == "ti":
        points[:, :4] = from_ti_axes(points[:, :4])
    return points


def _frames(table: Table, ignore_times: bool, path: Path) -> tuple[Ints, Floats, Floats | None]:
    """Each frame's first row, its number, and its time if the log has a clock."""
    frame = table.columns.get("frame")
    point = table.columns.get("point")
    time = table.columns.get("time")
    starts: Ints
    if frame:
        starts = np.flatnonzero(np.diff(frame.values, prepend=-1))
        numbers = frame.values[starts]
    else:
        assert time is not None  # a table has one of the two
        starts = frame_starts(_seconds(time), point.values if point else None)
        numbers = np.arange(len(starts), dtype=float)
    if time is None:
        return starts, numbers, None

    times = _seconds(time)[starts]
    if not _rise_by_one(times):
        return starts, numbers, times
    if not time.unit and times[0] < MIN_UNIX_TIME_S:
        log.info("The column %r of %s counts frames, not seconds.", time.heading, path.name)
        return starts, numbers if frame else times, None
    if not (frame or point or ignore_times):
        raise InputError(
            f"The times of {path} are whole seconds, so its frames cannot be told apart. Log a"
            " frame number or finer times. If each time is one frame, give --rate."
        )
    return starts, numbers, times


def _rise_by_one(times: Floats) -> bool:
    """Whole numbers, with gaps where a logger left out empty frames."""
    steps = np.diff(times)
    return len(steps) > 0 and not (times % 1).any() and np.median(steps) == 1


def _seconds(time: Column) -> Floats:
    """A Unix time shows its unit by its size."""
    values = time.values
    if not time.unit:
        for seconds_per_unit in (1e-3, 1e-6, 1e-9):
            if MIN_UNIX_TIME_S < values[0] * seconds_per_unit < MAX_UNIX_TIME_S:
                return values * seconds_per_unit
    return values
