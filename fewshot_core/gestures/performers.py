"""Gives each person a number that lasts from one motion to the next."""

from dataclasses import dataclass
from itertools import count

import numpy as np

from fewshot_core.arrays import Floats

MAX_SHIFT = 0.7  # metres between the end of a person's motion and the start of their next
MEMORY = 60.0  # seconds for which someone who keeps still is remembered
MAX_REMEMBERED = 32


@dataclass
class _Sighting:
    time: float
    place: Floats  # x and y


class Performers:
    """A radar does not see people who keep still, so each is known by where they last moved."""

    def __init__(self) -> None:
        self._numbers = count(1)
        self._last_seen: dict[int, _Sighting] = {}

    def identify(self, time: float, place: Floats) -> int:
        """Of someone who starts to move."""
        distances = {
            number: float(np.linalg.norm(sighting.place - place))
            for number, sighting in self._last_seen.items()
            if abs(time - sighting.time) < MEMORY
        }
        nearest = min(distances, key=distances.__getitem__, default=0)
        if nearest and distances[nearest] < MAX_SHIFT:
            del self._last_seen[nearest]
            return nearest
        return next(self._numbers)

    def remember(self, number: int, time: float, place: Floats) -> None:
        """Someone has come to rest."""
        self._last_seen[number] = _Sighting(time, place)
        if len(self._last_seen) > MAX_REMEMBERED:
            del self._last_seen[next(iter(self._last_seen))]

    def forget(self) -> None:
        """Numbers are never given twice."""
        self._last_seen = {}
