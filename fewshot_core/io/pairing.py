"""Pairs depth images with the colour images of their time, in whichever order they come."""

from collections import deque
from itertools import product
from typing import Any

from fewshot_core.geometry.stamps import seconds

PAIRED_WITHIN = 0.15  # seconds; half the depth's period, if that is less
WAITING = 10  # images of each kind
Pair = tuple[Any, Any]  # a depth image, and its colour image or None


class Pairer:
    """Each call returns the depth images whose wait is over, oldest first."""

    def __init__(self) -> None:
        self._depths, self._colours = deque[Any](), deque[Any](maxlen=WAITING)
        self._depth_time, self._tolerance = 0.0, PAIRED_WITHIN

    def add_depth(self, image: Any) -> list[Pair]:
        now = seconds(image.header.stamp)
        self._tolerance = min(PAIRED_WITHIN, abs(now - self._depth_time) / 2 + 1e-3)
        self._depth_time = now
        self._depths.append(image)
        return self._pair() or self._give_up(len(self._depths) - WAITING)

    def add_colour(self, image: Any) -> list[Pair]:
        self._colours.append(image)
        return self._pair()

    def flush(self) -> list[Pair]:
        return self._give_up(len(self._depths))

    def _pair(self) -> list[Pair]:
        for (waited, depth), (passed, colour) in reversed(
            list(product(enumerate(self._depths), enumerate(self._colours)))
        ):
            if abs(seconds(depth.header.stamp) - seconds(colour.header.stamp)) <= self._tolerance:
                for _ in range(passed + 1):
                    self._colours.popleft()
                return [*self._give_up(waited), (self._depths.popleft(), colour)]
        return []

    def _give_up(self, count: int) -> list[Pair]:
        return [(self._depths.popleft(), None) for _ in range(count)]
