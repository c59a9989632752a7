"""Pairs depth images with the colour images of their time, in whichever order they come."""

from collections import deque
from typing import Any

from fewshot_core.geometry.stamps import seconds

MAX_STAMP_GAP = 0.15  # seconds within a pair; half the depth's period, if that is less
STAMP_JITTER = 0.001  # seconds
QUEUE_LENGTH = 10  # images of each kind

Pair = tuple[Any, Any]  # a depth image, and its colour image or None


class Pairer:
    """Each call returns the depth images whose wait is over, oldest first."""

    def __init__(self) -> None:
        self._depths: deque[Any] = deque()
        self._colours: deque[Any] = deque(maxlen=QUEUE_LENGTH)
        self._last_depth_time = 0.0
        self._max_gap = MAX_STAMP_GAP

    def add_depth(self, image: Any) -> list[Pair]:
        time = seconds(image.header.stamp)
        period = abs(time - self._last_depth_time)
        self._max_gap = min(MAX_STAMP_GAP, period / 2 + STAMP_JITTER)
        self._last_depth_time = time
        self._depths.append(image)
        return self._match() or self._release_unpaired(len(self._depths) - QUEUE_LENGTH)

    def add_colour(self, image: Any) -> list[Pair]:
        self._colours.append(image)
        return self._match()

    def flush(self) -> list[Pair]:
        return self._release_unpaired(len(self._depths))

    def _match(self) -> list[Pair]:
        """The newest pair, after the older depth images, whose colour can no longer come."""
        for depth_index in reversed(range(len(self._depths))):
            colour = self._take_colour_of(self._depths[depth_index])
            if colour is not None:
                older = self._release_unpaired(depth_index)
                return [*older, (self._depths.popleft(), colour)]
        return []

    def _take_colour_of(self, depth: Any) -> Any:
        """The newest colour image of that time, or None. It leaves the queue with all older."""
        time = seconds(depth.header.stamp)
        for index in reversed(range(len(self._colours))):
            if abs(seconds(self._colours[index].header.stamp) - time) <= self._max_gap:
                for _ in range(index):
                    self._colours.popleft()
                return self._colours.popleft()
        return None

    def _release_unpaired(self, count: int) -> list[Pair]:
        return [(self._depths.popleft(), None) for _ in range(count)]
