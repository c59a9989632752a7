"""Where training classes come from. Ten real ones are too few, so most are derived from them or simulated."""

from collections import defaultdict
from collections.abc import Hashable, Iterable
from functools import cache
from typing import Protocol

import numpy as np

from fewshot_core.arrays import Floats
from fewshot_core.gestures.clips import as_seen, is_moving
from fewshot_core.simulate.person import random_movement
from fewshot_core.simulate.radar import Stage, record
from fewshot_core.training.gestures.augment import FEWEST_POINTS, Symmetry, joined, part
from fewshot_core.training.gestures.recordings import Recording

Drawn = tuple[Hashable, list[Floats]]  # what tells the class from others, and clips of it
PERFORMANCES = 6  # of each simulated class


class Source(Protocol):
    def draw(self, count: int, rng: np.random.Generator) -> Drawn: ...


def usable(clips: Iterable[Floats]) -> list[Floats]:
    moving = (clip[is_moving(clip)] for clip in clips)
    return [as_seen(points) for points in moving if len(points) >= FEWEST_POINTS]


def draw_classes(
    sources: dict[Source, float], classes: int, count: int, rng: np.random.Generator
) -> tuple[list[Floats], list[int]]:
    """`count` clips of each class, and their labels. Each source gives classes in proportion to its weight."""
    shares = np.array(list(sources.values())) / sum(sources.values())
    numbers: dict[Hashable, int] = {}
    clips, labels = [], []
    for choice in rng.choice(len(shares), classes, p=shares):
        key, drawn = list(sources)[choice].draw(count, rng)
        clips += drawn
        labels += [numbers.setdefault(key, len(numbers))] * count
    return clips, labels


class Recorded:
    """The recorded gestures: as they are, or with the chance `derived` twisted, halved or joined."""

    def __init__(self, recordings: Iterable[Recording], derived: float) -> None:
        self._derived = derived
        self._clips: dict[str, list[Floats]] = defaultdict(list)
        for recording in recordings:
            self._clips[str(recording.gesture)] += usable(recording.clips())

    def draw(self, count: int, rng: np.random.Generator) -> Drawn:
        if rng.random() >= self._derived:
            return self._piece(count, rng, Symmetry(), halved=False)
        first_key, firsts = self._piece(count, rng, Symmetry.random(rng), halved=rng.random() < 0.2)
        if rng.random() < 0.65:
            return first_key, firsts
        second_key, seconds = self._piece(
            count, rng, Symmetry.random(rng), halved=rng.random() < 0.5
        )
        return (first_key, second_key), [
            joined(*pair, rng.uniform(0, 0.2)) for pair in zip(firsts, seconds, strict=True)
        ]

    def _piece(self, count: int, rng: np.random.Generator, twist: Symmetry, halved: bool) -> Drawn:
        name = list(self._clips)[rng.integers(len(self._clips))]
        span = [(0.0, 0.55), (0.45, 1.0)][rng.integers(2)] if halved else None
        clips = [
            self._clips[name][index] for index in rng.integers(len(self._clips[name]), size=count)
        ]
        return (name, twist, span), [twist(part(clip, *span) if span else clip) for clip in clips]


class Simulated:
    """Random arm movements, each by several people on several stages."""

    def __init__(self, classes: int) -> None:
        self._classes, self._clips = classes, cache(self._simulate)

    def draw(self, count: int, rng: np.random.Generator) -> Drawn:
        number = int(rng.integers(self._classes))
        twist = Symmetry(backwards=rng.random() < 0.5)
        clips = self._clips(number)
        return (number, twist), [
            twist(clips[index]) for index in np.resize(rng.permutation(len(clips)), count)
        ]

    @staticmethod
    def _simulate(number: int) -> list[Floats]:
        rng, clips = np.random.default_rng(number), list[Floats]()
        while len(clips) < PERFORMANCES // 2:
            movement = random_movement(rng)
            clips = usable(record(movement, Stage.random(rng), rng) for _ in range(PERFORMANCES))
        return clips


class Everyday:
    """Stretches of motion that is no gesture."""

    def __init__(self, recordings: list[Recording]) -> None:
        self._recordings = recordings

    def draw(self, count: int, rng: np.random.Generator) -> list[Floats]:
        clips: list[Floats] = []
        while self._recordings and len(clips) < count:
            recording = self._recordings[rng.integers(len(self._recordings))]
            length = round(rng.uniform(0.4, 1.8) ** 2 / recording.period) + 2
            first = int(rng.choice(recording.frame)) - int(rng.integers(length))
            clips += map(
                Symmetry(backwards=rng.random() < 0.5),
                usable([recording.between(first, first + length)]),
            )
        return clips
