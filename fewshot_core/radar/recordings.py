"""Radar recordings of every kind as timed frames: raw captures, CSV logs and bags."""

import csv
import logging
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import numpy as np

from fewshot_core.arrays import Floats
from fewshot_core.errors import InputError
from fewshot_core.io.bag_writer import new_bag
from fewshot_core.io.bags import Bag, is_bag
from fewshot_core.io.fields import field, radar_fields, radar_points_of
from fewshot_core.io.pointcloud2 import decode_points
from fewshot_core.io.sensor_topics import radar_topic
from fewshot_core.radar.csv_logs import Axes, read_csv
from fewshot_core.radar.decoder import FrameDecoder, RadarFrame
from fewshot_core.radar.profile import Profile, read_profile
from fewshot_core.radar.stamps import periods_between

log = logging.getLogger(__name__)
Timed = tuple[float, RadarFrame]
USUAL_PERIOD, SLOWEST_PERIOD, REST = 0.1, 5.0, 1.0  # seconds
CHUNK = 1 << 16


@dataclass(frozen=True)
class Reading:
    """What a recording does not say about itself."""

    profile: Path | None = None  # else a .cfg of the same name, if there is one
    rate: float | None = None  # frames a second
    axes: Axes | None = None  # of a CSV log
    columns: str = ""
    topic: str | None = None


def read_recording(path: Path, reading: Reading | None = None) -> list[Timed]:
    reading = reading or Reading()
    beside = (
        path.with_suffix(".cfg") if path.is_file() and path.with_suffix(".cfg").is_file() else None
    )
    profile = read_profile(source) if (source := reading.profile or beside) else None
    try:
        frames = list(_read(path, reading, profile))
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    if not frames:
        raise InputError(
            f"{path} holds no radar frame. Give a raw capture of the data port, a .csv log or a bag."
        )
    timed = [(time, frame) for time, frame in frames if time is not None]
    if len(timed) == len(frames) and not reading.rate:
        return _checked_times(timed, path)
    period = 1 / reading.rate if reading.rate else profile.period if profile else None
    if period is None:
        log.info(
            "%s has no times. Taking %g frames a second; --rate changes that.",
            path.name,
            1 / USUAL_PERIOD,
        )
    return _timed_by_number([frame for _, frame in frames], period or USUAL_PERIOD)


def with_rests(frames: Iterable[Timed]) -> Iterator[Timed]:
    """Many loggers leave empty frames out. Put back enough of them, in every gap and at the end, to end a gesture."""
    last = None
    for time, frame in frames:
        if last is not None:
            yield from _rest(
                last, REST if time < last else min(time - last - USUAL_PERIOD / 2, REST)
            )
        yield (last := time), frame
    if last is not None:
        yield from _rest(last, REST)


def at_steady_rate(timed: list[Timed]) -> tuple[float, list[Floats]]:
    """The period and the points of a board that would send this recording, empty frames and all."""
    gaps = np.diff([time for time, _ in timed], prepend=timed[0][0])
    period = float(np.percentile(gaps[gaps > 0], 25)) if (gaps > 0).any() else USUAL_PERIOD
    nothing, longest_rest = np.empty((0, 4), np.float32), round(1.5 * REST / max(period, 1e-3))
    frames: list[Floats] = []
    for gap, (_, frame) in zip(gaps, timed, strict=True):
        frames += [*[nothing] * min(round(gap / period) - 1, longest_rest), frame.points]
    return period, frames + [nothing] * longest_rest


def is_capture(path: Path) -> bool:
    return not is_bag(path) and path.suffix.lower() not in (".csv", ".tsv", ".txt")


def write_recording(path: Path, frames: list[Timed]) -> None:
    """A CSV log in TI's axes, or for any other name a ROS 2 bag with `/radar/points`."""
    if path.suffix.lower() != ".csv":
        with new_bag(path) as bag:
            for time, frame in frames:
                bag.add_cloud(
                    "/radar/points", time, "radar", radar_fields(frame.points, frame.intensity)
                )
        return
    with path.open("x", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(
            ["frame", "time [s]", "x [m]", "y [m]", "z [m]", "velocity [m/s]", "intensity"]
        )
        for time, frame in frames:
            x, y, z, velocity = frame.points.T
            rows = np.column_stack([-y, x, z, velocity, frame.intensity])
            writer.writerows(
                [frame.number, f"{time:.4f}", *(f"{value:.6g}" for value in row)]
                for row in rows.tolist() or [[]]
            )


def _read(
    path: Path, reading: Reading, profile: Profile | None
) -> Iterator[tuple[float | None, RadarFrame]]:
    if is_bag(path):
        bag = Bag(path)
        for number, recorded in enumerate(bag.read(radar_topic(bag, reading.topic))):
            time, points = recorded.time, decode_points(recorded.message)
            xyzv, intensity = radar_points_of(points), field(points, "intensity", "snr")
            strengths = np.full(len(xyzv), np.nan) if intensity is None else intensity.ravel()
            yield time, RadarFrame(number, xyzv.astype(np.float32), strengths.astype(np.float32))
    elif not is_capture(path):
        if reading.axes is None:
            log.info(
                "Reading %s in TI's axes (x right, y forward); --axes ros changes that.", path.name
            )
        yield from read_csv(path, reading.axes or "ti", reading.columns)
    else:
        decoder = FrameDecoder(profile)
        with path.open("rb") as file:
            while chunk := file.read(CHUNK):
                yield from ((None, frame) for frame in decoder.feed(chunk))
        yield from ((None, frame) for frame in decoder.flush())
        if decoder.counts.damaged:
            log.warning("%d damaged frames of %s were left out.", decoder.counts.damaged, path.name)


def _checked_times(frames: list[Timed], path: Path) -> list[Timed]:
    if (
        len(frames) > 2
        and not 0 < (usual := np.median(np.diff([time for time, _ in frames]))) < SLOWEST_PERIOD
    ):
        raise InputError(
            f"The frames of {path} are {usual:g} s apart. State the time's unit, as in 'time [ms]', or give --rate."
        )
    return frames


def _timed_by_number(frames: list[RadarFrame], period: float) -> list[Timed]:
    steps = [periods_between(earlier.number, later.number) for earlier, later in pairwise(frames)]
    return list(zip((np.cumsum([0, *steps]) * period).tolist(), frames, strict=True))


def _rest(since: float, length: float) -> Iterator[Timed]:
    for offset in np.arange(USUAL_PERIOD, length, USUAL_PERIOD):
        yield (
            since + float(offset),
            RadarFrame(0, np.empty((0, 4), np.float32), np.empty(0, np.float32)),
        )
