"""What is timed: five classes of five examples each. Speed hardly depends on what a scene shows, so it is simulated."""

from functools import cache

import numpy as np

from fewshot_core import GestureRecognizer, Segmenter
from fewshot_core.arrays import Bools, Floats
from fewshot_core.runtime.engine import Backend
from fewshot_core.simulate.person import random_movement
from fewshot_core.simulate.radar import Stage, record
from fewshot_core.simulate.room import furnished_room
from fewshot_core.simulate.show import in_frames

THINGS, SHOTS, ASKED_ROOMS = ("floor", "wall", "chair", "table", "sofa"), 5, (11, 12, 13)


@cache
def examples() -> list[list[tuple[Floats, Bools]]]:
    rooms = [furnished_room(seed) for seed in range(SHOTS)]
    clouds = [
        np.dstack([room.cloud()[..., :3], (room.colours * 255).round() / 255]).astype(np.float32)
        for room in rooms
    ]
    return [
        [(cloud, room.things == thing) for cloud, room in zip(clouds, rooms, strict=True)]
        for thing in THINGS
    ]


@cache
def views() -> list[Floats]:
    """Organised, 640 x 480."""
    return [furnished_room(seed, scale=2).cloud() for seed in ASKED_ROOMS]


def block() -> Floats:
    """A 1 m column of the first view."""
    points = views()[0].reshape(-1, 6)
    return points[(np.floor(points[:, :2]) == [2, 0]).all(1)]


def taught_segmenter(backend: Backend, threads: int) -> Segmenter:
    segmenter = Segmenter(backend=backend, threads=threads)
    for thing, shots in zip(THINGS, examples(), strict=True):
        for cloud, mask in shots:
            segmenter.teach(thing, cloud, mask)
    return segmenter


def performances(gesture: int, count: int, seed: int) -> list[Floats]:
    movement = random_movement(np.random.default_rng(gesture))
    rng = np.random.default_rng([gesture, seed])
    return [record(movement, Stage(), rng, freedom=0.3) for _ in range(count)]


def taught_recognizer(backend: Backend) -> GestureRecognizer:
    recognizer = GestureRecognizer(backend=backend)
    for gesture in range(len(THINGS)):
        recognizer.teach(str(gesture), *performances(gesture, SHOTS, seed=0))
    return recognizer


def simulated_frames() -> list[tuple[float, Floats]]:
    """A gesture and then three seconds of rest, over and over, as in mHomeGes."""
    clips = [clip for gesture in range(len(THINGS)) for clip in performances(gesture, 4, seed=1)]
    return [
        (number / 10, frame)
        for number, frame in enumerate(one for clip in clips for one in in_frames(clip, rest=3))
    ]
