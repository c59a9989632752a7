"""What is timed: five classes of five examples each, in simulated rooms and gestures."""

from functools import cache

import numpy as np

from fewshot_core import GestureRecognizer, Segmenter
from fewshot_core.arrays import Bools, Floats
from fewshot_core.bench.timing import Frames
from fewshot_core.runtime.engine import Backend
from fewshot_core.simulate.person import random_movement
from fewshot_core.simulate.radar import Stage, record
from fewshot_core.simulate.room import furnished_room
from fewshot_core.simulate.show import in_frames

THINGS = ("floor", "wall", "chair", "table", "sofa")
GESTURES = 5
SHOTS = 5
QUERY_ROOM_SEEDS = (11, 12, 13)
BLOCK_CORNER = (2, 0)  # metres
PERFORMER_FREEDOM = 0.3
STREAMED_REPETITIONS = 4  # of each gesture
FRAME_PERIOD = 0.1  # seconds
REST = 3.0  # seconds between gestures, as in mHomeGes


@cache
def examples() -> list[list[tuple[Floats, Bools]]]:
    """For each of THINGS, its clouds and masks. Colours have 8 bits, as the library stores them."""
    shots: list[list[tuple[Floats, Bools]]] = [[] for _ in THINGS]
    for seed in range(SHOTS):
        room = furnished_room(seed)
        cloud = room.cloud()
        cloud[..., 3:] = (room.colours * 255).round() / 255
        for thing, of_thing in zip(THINGS, shots, strict=True):
            of_thing.append((cloud, room.things == thing))
    return shots


@cache
def views() -> list[Floats]:
    """Organised, 640 x 480."""
    return [furnished_room(seed, scale=2).cloud() for seed in QUERY_ROOM_SEEDS]


def point_views() -> list[Floats]:
    """The same, unorganised, so that the point model reads them."""
    return [view.reshape(-1, 6) for view in views()]


def block() -> Floats:
    """A 1 m column of the first view."""
    points = point_views()[0]
    return points[(np.floor(points[:, :2]) == BLOCK_CORNER).all(1)]


def taught_segmenter(backend: Backend, threads: int) -> Segmenter:
    """It reads its library only when it is taught, as a node's does."""
    segmenter = Segmenter(backend=backend, threads=threads)
    segmenter.prototypes.in_background = True
    for thing, shots in zip(THINGS, examples(), strict=True):
        for cloud, mask in shots:
            segmenter.teach(thing, cloud, mask)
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


def simulated_frames() -> Frames:
    """A gesture and then a rest, over and over."""
    frames = []
    for gesture in range(GESTURES):
        for clip in performances(gesture, STREAMED_REPETITIONS, seed=1):
            frames += in_frames(clip, FRAME_PERIOD, REST)
    return [(number * FRAME_PERIOD, frame) for number, frame in enumerate(frames)]
