"""Radar frames in a bag: point clouds, radar_msgs scans, or TI's one message for each point."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from fewshot_core.arrays import Floats
from fewshot_core.errors import InputError
from fewshot_core.io.bags import Bag, BagMessage
from fewshot_core.io.pointcloud2 import decode_points
from fewshot_core.io.sensor_topics import radar_topics
from fewshot_core.radar.clouds import intensity_of, points_of_scan, radar_points_of
from fewshot_core.radar.decoder import RadarFrame
from fewshot_core.radar.frame_times import are_usable, frame_starts

SCAN_TYPE = "RadarScan"  # radar_msgs and TI's driver each have a type of this name


def read_bag(path: Path, topic: str | None, velocity_field: str) -> list[tuple[float, RadarFrame]]:
    bag = Bag(path)
    topic = _choose_topic(bag, topic, velocity_field)
    messages = list(bag.read(topic))
    times = _times(messages)
    if messages and hasattr(messages[0].message, "point_id"):
        return list(_frames_of_single_points(messages, times))

    frames = []
    for number, recorded in enumerate(messages):
        try:
            points, intensity = _points_of(recorded.message, velocity_field)
        except InputError as error:
            raise InputError(f"Cannot use {topic}. {error} {_other_topics(bag, topic)}") from error
        frames.append((times[number], _frame(number, points, intensity)))
    return frames


def _choose_topic(bag: Bag, wanted: str | None, velocity_field: str) -> str:
    clouds = bag.topics("PointCloud2")
    scans = bag.topics(SCAN_TYPE)
    if wanted:
        candidates = clouds + scans
    elif velocity_field:
        candidates = [topic for topic in clouds if _has_field(bag, topic, velocity_field)] or clouds
    else:
        candidates = radar_topics(bag) or scans or clouds
    return bag.choose(candidates, wanted, "PointCloud2 and no RadarScan")


def _has_field(bag: Bag, topic: str, name: str) -> bool:
    return any(field.name.lower() == name.lower() for field in bag.first(topic).fields)


def _other_topics(bag: Bag, topic: str) -> str:
    others = [other for other in radar_topics(bag) + bag.topics(SCAN_TYPE) if other != topic]
    return f"Or give --topic {others[0]}." if others else ""


def _times(messages: list[BagMessage]) -> list[float]:
    """Their stamps, or if those are useless, the times at which they were recorded."""
    arrivals = [recorded.at for recorded in messages]
    if not all(hasattr(recorded.message, "header") for recorded in messages):
        return arrivals
    stamps = [recorded.time for recorded in messages]
    return stamps if are_usable(stamps) else arrivals


def _points_of(message: Any, velocity_field: str) -> tuple[Floats, Floats]:
    if hasattr(message, "returns"):
        return points_of_scan(message)
    if not hasattr(message, "fields"):
        raise InputError("Its RadarScan is neither that of radar_msgs nor that of TI's driver.")
    cloud = decode_points(message)
    return radar_points_of(cloud, velocity_field), intensity_of(cloud)


def _frames_of_single_points(
    messages: list[BagMessage], times: list[float]
) -> Iterator[tuple[float, RadarFrame]]:
    """ti_mmwave_rospkg numbers the points of each frame from 0. They are in ROS axes."""
    points = [recorded.message for recorded in messages]
    rows = np.array([(one.x, one.y, one.z, one.velocity, one.intensity) for one in points])
    starts = frame_starts(np.array(times), np.array([one.point_id for one in points], float))
    for number, frame in enumerate(np.split(rows, starts[1:])):
        yield times[starts[number]], _frame(number, frame[:, :4], frame[:, 4])


def _frame(number: int, points: Floats, intensity: Floats) -> RadarFrame:
    with np.errstate(over="ignore", invalid="ignore"):
        return RadarFrame(number, points.astype(np.float32), intensity.astype(np.float32))
