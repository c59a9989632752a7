"""Times for frames. Boards send no usable clock, but they keep a steady beat and number their frames."""

import math
import statistics
from collections import deque
from dataclasses import dataclass
from itertools import accumulate, pairwise

from fewshot_core.radar.decoder import LONGEST_GAP, RadarFrame

CATCHING_UP = 0.3  # seconds in which a host works off its backlog; frames that stay late for longer were sent late
SUB_FRAME = 0.01  # periods


def periods_between(earlier: int, later: int) -> int:
    """Sub-frames share a number, and a counter that restarts has moved on by one."""
    return later - earlier if 0 <= later - earlier <= LONGEST_GAP else 1


@dataclass
class _Arrival:
    time: float
    due: float  # when the newest frame would have come, by the board's beat from here


class Stamper:
    """A busy host reads frames late and in bursts, which would tear a gesture apart.

    No frame comes before it is sent, so the most punctual of the recent arrivals dates the others.
    """

    def __init__(self, period: float | None) -> None:
        self._period, self._measured = period, deque[float](maxlen=101)
        self._arrivals = deque[_Arrival](maxlen=32)
        self._number, self._stamp = 0, math.inf

    def stamp(self, frames: list[RadarFrame], now: float) -> list[float]:
        if not frames:
            return []
        numbers = [self._number, *(frame.number for frame in frames)]
        beats = list(accumulate(periods_between(*pair) or SUB_FRAME for pair in pairwise(numbers)))
        if self._arrivals and now > self._arrivals[-1].time and numbers[1] != self._number:
            self._measured.append((now - self._arrivals[-1].time) / beats[-1])
        period = self._period or statistics.median(self._measured or [0.1])

        newest = self._date(now, beats[-1] * period)
        if newest > self._stamp:  # stamps rise even if the board is faster than its profile
            period = min(period, (newest - self._stamp) / beats[-1])
        self._number, self._stamp = numbers[-1], newest
        return [newest - (beats[-1] - beat) * period for beat in beats]

    def _date(self, now: float, since_last_frame: float) -> float:
        for arrival in self._arrivals:
            arrival.due += since_last_frame
        self._arrivals.append(_Arrival(now, due=now))
        while len(self._arrivals) > 1 and self._arrivals[1].time < now - CATCHING_UP:
            self._arrivals.popleft()
        return min(arrival.due for arrival in self._arrivals)
