"""Times for frames. Boards send no usable clock, but they number frames and keep their period."""

import math
import statistics
from collections import deque
from dataclasses import dataclass
from itertools import accumulate, pairwise

from fewshot_core.radar.decoder import MAX_FRAME_NUMBER_GAP, RadarFrame

DEFAULT_PERIOD_S = 0.1
MAX_CATCH_UP_S = 0.3  # a host works off its backlog in this; what stays late was sent late
SUBFRAME_SPACING_PERIODS = 0.01
KEPT_PERIODS = 101
KEPT_ARRIVALS = 32


def periods_between(earlier: int, later: int) -> int:
    """Of two frame numbers. Sub-frames share one, and a counter that restarts has moved by one."""
    gap = later - earlier
    return gap if 0 <= gap <= MAX_FRAME_NUMBER_GAP else 1


@dataclass
class _Arrival:
    time: float
    predicted: float  # the newest frame's arrival, had it been delayed as much as this one


class Stamper:
    """A busy host reads frames late and in bursts, which would tear a gesture apart.

    So frames are spaced by their numbers, and offset by the smallest recent delay.
    """

    def __init__(self, period: float | None) -> None:
        self._stated_period = period
        self._measured_periods = deque[float](maxlen=KEPT_PERIODS)
        self._arrivals = deque[_Arrival](maxlen=KEPT_ARRIVALS)
        self._last_number = 0
        self._last_stamp = math.inf

    def stamp(self, frames: list[RadarFrame], now: float) -> list[float]:
        if not frames:
            return []
        offsets = self._periods_since_last_frame(frames)
        span = offsets[-1]
        if frames[0].number != self._last_number:
            self._measure_period(now, span)
        period = self._period()

        newest = self._least_delayed(now, span * period)
        if newest > self._last_stamp:  # stamps rise even if the board is faster than its profile
            period = min(period, (newest - self._last_stamp) / span)
        self._last_number = frames[-1].number
        self._last_stamp = newest
        return [newest - (span - offset) * period for offset in offsets]

    def _periods_since_last_frame(self, frames: list[RadarFrame]) -> list[float]:
        numbers = [self._last_number, *(frame.number for frame in frames)]
        steps = (periods_between(*pair) or SUBFRAME_SPACING_PERIODS for pair in pairwise(numbers))
        return list(accumulate(steps))

    def _measure_period(self, now: float, periods: float) -> None:
        if self._arrivals and now > self._arrivals[-1].time:
            self._measured_periods.append((now - self._arrivals[-1].time) / periods)

    def _period(self) -> float:
        if self._stated_period:
            return self._stated_period
        return statistics.median(self._measured_periods or [DEFAULT_PERIOD_S])

    def _least_delayed(self, now: float, since_last_frame: float) -> float:
        """No frame comes before it is sent, so the earliest prediction is the best."""
        for arrival in self._arrivals:
            arrival.predicted += since_last_frame
        self._arrivals.append(_Arrival(now, predicted=now))
        while len(self._arrivals) > 1 and self._arrivals[1].time < now - MAX_CATCH_UP_S:
            self._arrivals.popleft()
        return min(arrival.predicted for arrival in self._arrivals)
