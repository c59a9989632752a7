"""What a view's stamp says: that time goes on, that the stamp is wrong, or that the clock moved."""

import math
from bisect import bisect_left
from enum import Enum, auto
from itertools import pairwise
from statistics import median

MAX_LATENESS = 0.5  # seconds by which one sensor's view may trail another's
CONFIRMING_VIEWS = 5  # in a row, that show that the clock itself has moved
OPENING_VIEWS = 20  # of a run; a clock that goes back to among the first half has restarted
MISSED_START = 10.0  # seconds of a bag that may have played before the first view
EARLIEST_DATE = 1e9  # seconds since 1970; an earlier stamp is simulated time
PAUSE_PERIODS = 2  # a gap of more than so many usual ones is a pause


class Stamp(Enum):
    IN_ORDER = auto()
    STRAY = auto()
    SET_BACK = auto()  # as by NTP; the robot is where it was
    RESTARTED = auto()  # as when a bag loops or a simulation is reset


class Clock:
    def __init__(self) -> None:
        self.strays = 0
        self.start_afresh()

    @property
    def latest(self) -> float:
        return max(self._recent, default=-math.inf)

    def start_afresh(self) -> None:
        self._opening: list[float] = []
        self._recent: list[float] = []  # ascending
        self._late: list[float] = []  # ascending, and with no view in order since

    def judge(self, time: float) -> Stamp:
        self._discount_those_that_ran_ahead(time)
        if time < self.latest - MAX_LATENESS:
            return self._judge_late(time)
        self._late = []
        if time > self.latest:
            self._recent = [*self._recent, time][-CONFIRMING_VIEWS:]
            self._opening = [*self._opening, time][:OPENING_VIEWS]
        return Stamp.IN_ORDER

    def _discount_those_that_ran_ahead(self, time: float) -> None:
        """A stamp from the future looks like the end of a pause, until a view falls into it."""
        place = bisect_left(self._recent, time)
        ahead = self._recent[place:]
        if place and ahead and time < ahead[0] - MAX_LATENESS and self._follows_pause(place):
            self.strays += len(ahead)
            self._recent = self._recent[:place]
            self._opening = [one for one in self._opening if one < time]

    def _follows_pause(self, place: int) -> bool:
        """On a slow stream, a late view falls between two others too."""
        gaps = [later - earlier for earlier, later in pairwise(self._recent)]
        gap = gaps.pop(place - 1)
        return not gaps or gap > PAUSE_PERIODS * median(gaps)

    def _judge_late(self, time: float) -> Stamp:
        if self._late and time <= self._late[-1]:
            self._late = []
        self._late.append(time)
        if len(self._late) < CONFIRMING_VIEWS:
            self.strays += 1
            return Stamp.STRAY

        self._recent = self._late
        self._late = []
        stamp = Stamp.RESTARTED if self._is_a_start(self._recent[0]) else Stamp.SET_BACK
        if not self._opening or self._recent[0] <= median(self._opening):
            self._opening = self._recent
        return stamp

    def _is_a_start(self, time: float) -> bool:
        """A date long before the run's first is a correction. Simulated time is never corrected."""
        if not self._opening or time > median(self._opening):
            return False
        return time < EARLIEST_DATE or time > self._opening[0] - MISSED_START
