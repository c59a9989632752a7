"""What is timed: five classes of five examples each, in simulated rooms and gestures."""

from contextlib import AbstractContextManager
from functools import cache
from unittest.mock import patch

import numpy as np

from fewshot_core import GestureRecognizer, Segmenter
from fewshot_core.arrays import Array, Bools, Floats
from fewshot_core.bench.timing import Frames
from fewshot_core.geometry.poses import transform
from fewshot_core.io.fields import cloud_fields
from fewshot_core.library.deltas import rounded_to_steps
from fewshot_core.runtime.engine import Backend
from fewshot_core.scenes.camera.encoders import Modality
from fewshot_core.simulate.lidar.scanning import LabelledScan, simulate_scan
from fewshot_core.simulate.person import random_movement
from fewshot_core.simulate.radar import Stage, record
from fewshot_core.simulate.room import MOUNT, RELATIVE_DEPTH_NOISE_STD, RenderedRoom, furnished_room
from fewshot_core.simulate.show import in_frames

THINGS = ("floor", "wall", "chair", "table", "sofa")
STREET_THINGS = ("road", "building", "vegetation", "car", "pole")
GESTURES = 5
SHOTS = 5
QUERY_ROOM_SEEDS = (11, 12, 13)
STREAMED_VIEWS = 8  # of each room
SCAN_COLUMNS = 2048
BLOCK_CORNER = (2, 0)  # metres
PERFORMER_FREEDOM = 0.3
STREAMED_REPETITIONS = 4  # of each gesture
FRAME_PERIOD = 0.1  # seconds
REST = 3.0  # seconds between gestures, as in mHomeGes


@cache
def examples() -> list[list[tuple[Floats, Bools]]]:
    """For each of THINGS, its clouds and masks. They are rounded as the library stores them."""
    shots: list[list[tuple[Floats, Bools]]] = [[] for _ in THINGS]
    for seed in range(SHOTS):
        room = furnished_room(seed)
        cloud = room.cloud()
        cloud[..., :3] = rounded_to_steps(cloud[..., :3])
        cloud[..., 3:] = (room.colours * 255).round() / 255
        for thing, of_thing in zip(THINGS, shots, strict=True):
            of_thing.append((cloud, room.things == thing))
    return shots


@cache
def _query_rooms() -> list[RenderedRoom]:
    return [furnished_room(seed, scale=2) for seed in QUERY_ROOM_SEEDS]


@cache
def views() -> list[Floats]:
    """Organised, 640 x 480."""
    return [room.cloud() for room in _query_rooms()]


def labels() -> list[Array]:
    """The views' true labels."""
    numbers = range(1, len(THINGS) + 1)
    return [np.select([room.things == one for one in THINGS], numbers) for room in _query_rooms()]


def point_views() -> list[Floats]:
    """The same, unorganised."""
    return [view.reshape(-1, 6) for view in views()]


def point_model(segmenter: Segmenter) -> AbstractContextManager[object]:
    """Within it, no cloud goes through DINOv2, as none does in the plain reference."""
    return patch.object(segmenter.known.model.encoders, "richest", Modality.COLOUR)


def in_block() -> Bools:
    """Which of the first point view's points lie in one column of 1 m."""
    return (np.floor(point_views()[0][:, :2]) == BLOCK_CORNER).all(1)


def camera_streams() -> list[list[Array]]:
    """Of each room, the points that a camera sends: in its own frame, with fresh noise."""
    to_camera = np.linalg.inv(MOUNT.to_level())
    return [_noisy_stream(transform(to_camera, view)) for view in views()]


def lidar_streams() -> list[list[Array]]:
    """Likewise, of a street."""
    scan = _street(QUERY_ROOM_SEEDS[0])
    return [_noisy_stream((scan.cloud - np.append(scan.eye, 0)).astype(np.float32))]


def _street(seed: int) -> LabelledScan:
    return simulate_scan("street", "64 rings", seed, columns=SCAN_COLUMNS)


def _noisy_stream(cloud: Floats) -> list[Array]:
    rng = np.random.default_rng(0)
    stream = []
    for _ in range(STREAMED_VIEWS):
        noisy = cloud.copy()
        noisy[..., :3] *= 1 + rng.normal(0, RELATIVE_DEPTH_NOISE_STD, (*cloud.shape[:-1], 1))
        stream.append(cloud_fields(noisy))
    return stream


def taught_segmenter(backend: Backend, threads: int) -> Segmenter:
    """It reads its library only when it is taught, as a node's does."""
    segmenter = Segmenter(backend=backend, threads=threads)
    segmenter.prototypes.in_background = True
    for thing, shots in zip(THINGS, examples(), strict=True):
        for cloud, mask in shots:
            segmenter.teach(thing, cloud, mask)
    return segmenter


def street_segmenter(backend: Backend, threads: int) -> Segmenter:
    """Likewise, for scans. Not every street shows every class."""
    segmenter = Segmenter(backend=backend, threads=threads)
    segmenter.prototypes.in_background = True
    for scan in map(_street, range(SHOTS)):
        for thing in STREET_THINGS:
            if scan.mask(thing).any():
                segmenter.teach(thing, scan.cloud, scan.mask(thing))
    return segmenter


def performances(gesture: int, count: int, seed: int) -> list[Floats]:
    movement = random_movement(np.random.default_rng(gesture))
    rng = np.random.default_rng([gesture, seed])
    return [record(movement, Stage(), rng, freedom=PERFORMER_FREEDOM) for _ in range(count)]


def taught_recognizer(backend: Backend) -> GestureRecognizer:
    recognizer = GestureRecognizer(backend=backend)
    recognizer.prototypes.in_background = True
    for gesture in range(GESTURES):
        recognizer.teach(str(gesture), *performances(gesture, SHOTS, seed=0))
    return recognizer


def streamed_performances() -> list[tuple[int, Floats]]:
    """Each with the number of its gesture."""
    return [
        (gesture, clip)
        for gesture in range(GESTURES)
        for clip in performances(gesture, STREAMED_REPETITIONS, seed=1)
    ]


def with_rests(clips: list[Floats]) -> Frames:
    frames = [frame for clip in clips for frame in in_frames(clip, FRAME_PERIOD, REST)]
    return [(number * FRAME_PERIOD, frame) for number, frame in enumerate(frames)]


def simulated_frames() -> Frames:
    return with_rests([clip for _, clip in streamed_performances()])
