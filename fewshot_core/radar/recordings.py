"""Radar recordings of every kind as timed frames: captures, CSV and JSON logs, and bags."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from fewshot_core.arrays import Floats
from fewshot_core.errors import InputError
from fewshot_core.io.bag_writer import new_bag
from fewshot_core.io.bags import is_bag
from fewshot_core.radar.bag_logs import read_bag
from fewshot_core.radar.captures import is_hex_text, read_capture
from fewshot_core.radar.clouds import radar_fields
from fewshot_core.radar.csv_columns import assignments_in
from fewshot_core.radar.csv_logs import Axes, read_csv, write_csv
from fewshot_core.radar.decoder import RadarFrame
from fewshot_core.radar.frame_times import times_by_number, times_by_stamp
from fewshot_core.radar.profile import Profile, read_profile
from fewshot_core.radar.stamps import DEFAULT_PERIOD_S
from fewshot_core.radar.visualizer_logs import read_visualizer_log, visualizer_files

log = logging.getLogger(__name__)

TimedFrame = tuple[float, RadarFrame]
StampedFrames = Sequence[tuple[float | None, RadarFrame]]  # None where a log has no times

CSV_SUFFIXES = (".csv", ".tsv", ".txt")
MAX_LOG_BYTES = 1 << 30  # of a CSV or JSON file, which is read whole


@dataclass(frozen=True)
class ReadOptions:
    """What a recording does not say about itself."""

    profile: Path | None = None  # else a .cfg of the same name, if there is one
    rate: float | None = None  # frames a second
    axes: Axes | None = None  # of a CSV log
    columns: str = ""  # all of a CSV log's in order, or some as in 'velocity=Doppler'
    topic: str | None = None


def read_recording(path: Path, options: ReadOptions | None = None) -> list[TimedFrame]:
    options = options or ReadOptions()
    profile = _profile_for(path, options)
    try:
        stamped = _read_frames(path, options, profile)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    if not stamped:
        raise InputError(
            f"{path} holds no radar frame. Give a capture of the data port (raw or as hex text),"
            " a .csv log, the Industrial Visualizer's .json or a bag."
        )
    times = _times(stamped, options.rate, profile, path)
    return [(float(time), frame) for time, (_, frame) in zip(times, stamped, strict=True)]


def write_recording(path: Path, frames: list[TimedFrame]) -> None:
    """A CSV log in TI's axes, or for any other name a ROS 2 bag with `/radar/points`."""
    if path.suffix.lower() == ".csv":
        write_csv(path, frames)
        return
    with new_bag(path) as bag:
        for time, frame in frames:
            points = radar_fields(frame.points, frame.intensity)
            bag.add_cloud("/radar/points", time, "radar", points)


def is_capture(path: Path) -> bool:
    """Of a file that does not exist yet, its name decides."""
    if is_bag(path) or visualizer_files(path):
        return False
    if path.suffix.lower() in CSV_SUFFIXES:
        return path.is_file() and is_hex_text(path)
    return True


def _profile_for(path: Path, options: ReadOptions) -> Profile | None:
    if options.profile:
        return read_profile(options.profile)
    if path.is_file() and path.with_suffix(".cfg").is_file():
        return read_profile(path.with_suffix(".cfg"))
    return None


def _read_frames(path: Path, options: ReadOptions, profile: Profile | None) -> StampedFrames:
    json_files = visualizer_files(path)
    if json_files:
        _check_size(*json_files)
        return read_visualizer_log(json_files)
    if is_bag(path):
        velocity_field = assignments_in(options.columns).get("velocity", "")
        return read_bag(path, options.topic, velocity_field)
    if is_capture(path):
        return [(None, frame) for frame in read_capture(path, profile)]
    _check_size(path)
    return read_csv(path, options.axes, options.columns, ignore_times=bool(options.rate))


def _check_size(*paths: Path) -> None:
    for path in paths:
        if path.stat().st_size > MAX_LOG_BYTES:
            raise InputError(f"{path} is over 1 GB. Split it.")


def _times(
    stamped: StampedFrames, rate: float | None, profile: Profile | None, path: Path
) -> Floats:
    stamps = [stamp for stamp, _ in stamped]
    numbers = [frame.number for _, frame in stamped]
    period = profile.period if profile else DEFAULT_PERIOD_S
    if rate:
        return times_by_number(numbers, 1 / rate)
    if None not in stamps:
        return times_by_stamp(np.array(stamps), numbers, period, path)
    if not profile:
        log.info(
            "%s has no times. Taking %g frames a second; --rate changes that.",
            path.name,
            1 / period,
        )
    return times_by_number(numbers, period)
