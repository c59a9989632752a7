"""Times for frames. Boards send no usable clock, so a frame gets the time at which it arrived."""

import math
import statistics
from collections import deque

from fewshot_core.radar.decoder import LONGEST_GAP, RadarFrame


def periods_between(earlier: int, later: int) -> int:
    """Sub-frames share a number, and a counter that restarts has moved on by one."""
    return later - earlier if 0 <= later - earlier <= LONGEST_GAP else 1


class Stamper:
    """Frames that were buffered and arrive together are dated back, so that they keep their spacing."""

    def __init__(self, period: float | None) -> None:
        self._period, self._measured = period, deque[float](maxlen=31)
        self._last: tuple[int, float] | None = None

    def stamp(self, frames: list[RadarFrame], now: float) -> list[float]:
        if not frames:
            return []
        numbers = [frame.number for frame in frames]
        ages = [0.0]
        for later, earlier in zip(numbers[::-1], numbers[-2::-1], strict=False):
            ages.append(ages[-1] + (periods_between(earlier, later) or 0.01))

        longest = math.inf  # of the periods that keep the first frame after the last one stamped
        if self._last and now > self._last[1]:
            longest = (now - self._last[1]) / (ages[-1] + (periods_between(self._last[0], numbers[0]) or 0.01))
            if numbers[0] != self._last[0]:
                self._measured.append(longest)
        period = min(self._period or statistics.median(self._measured or [0.1]), longest)
        self._last = numbers[-1], now
        return [now - age * period for age in reversed(ages)]
