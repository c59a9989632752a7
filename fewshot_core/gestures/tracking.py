"""The people tracker: it shares moving points among people, and follows each from rest to rest.

Neither sensor sees people who keep still, so each is known again by where they last moved.
"""

from collections.abc import Iterator
from itertools import combinations, count

import numpy as np

from fewshot_core.arrays import Bools, Floats, Ints
from fewshot_core.gestures.motion import MIN_ACTIVE_POINTS, MIN_DURATION, PAUSE, REST, Motion

MAX_PEOPLE = 6
BODY_RADIUS = 0.3  # metres within which points make a new person
MIN_PERSON_SPACING = 0.8  # metres; two motions that are closer are one person's
MAX_GHOST_RANGE_GAP = 0.45  # metres in range between a person and a point that is their ghost

MAX_SHIFT = 0.7  # metres between the end of a person's motion and the start of their next
RESTING_MEMORY = 60.0  # seconds for which someone who keeps still is remembered
MAX_RESTING = 32


class PeopleTracker:
    """`reach` is the metres within which a point is a known person's."""

    def __init__(self, reach: float) -> None:
        self._reach = reach
        self.motions: list[Motion] = []  # under way
        self._resting: list[Motion] = []  # the last motion of each performer who keeps still
        self._numbers = count(1)  # none is given twice, even after a reset

    def update(self, time: float, moving: Floats) -> list[Motion]:
        """Take a frame's [N, 4] moving points. Returns the motions that have paused or are over."""
        if len(moving):
            self._start_motions(time, moving)
            self._assign_points(time, moving)
            self._join_limbs()
        paused = [motion for motion in self.motions if time - motion.end > PAUSE]
        for motion in paused:
            self._identify(motion)
        self._finish_motions(time)
        return paused

    def others_than(self, motion: Motion) -> list[Motion]:
        return [other for other in self.motions if other is not motion]

    def spoil(self) -> None:
        """None of the motions under way is a gesture."""
        for motion in self.motions:
            motion.is_spoilt = True

    def reset(self) -> None:
        self.motions = []
        self._resting = []

    def _start_motions(self, time: float, points: Floats) -> None:
        unclaimed = _distances(points, self.motions).min(1, initial=np.inf) > self._reach
        for centre in _cluster_centres(points[unclaimed, :2], self._reach):
            if len(self.motions) < MAX_PEOPLE:
                self.motions.append(Motion(start=time, end=time, centre=centre, origin=centre))

    def _assign_points(self, time: float, points: Floats) -> None:
        if not self.motions:
            return
        owners, has_owner = self._owners(points)
        for number, motion in enumerate(self.motions):
            own = has_owner & (owners == number)
            if own.any():
                motion.add(time, points[own])
        self.motions = [motion for motion in self.motions if motion.frames]

    def _owners(self, points: Floats) -> tuple[Ints, Bools]:
        """The nearest person. A point at a person's range but a wild angle is their ghost."""
        distances = _distances(points, self.motions)
        in_reach = distances.min(1) <= self._reach
        person_ranges = np.array([np.hypot(*motion.centre) for motion in self.motions])
        point_ranges = np.linalg.norm(points[:, :3], axis=1)
        range_gaps = abs(point_ranges[:, None] - person_ranges)
        is_ghost = range_gaps.min(1) < MAX_GHOST_RANGE_GAP
        owners = np.where(in_reach, distances.argmin(1), range_gaps.argmin(1))
        return owners, in_reach | is_ghost

    def _join_limbs(self) -> None:
        """An arm that swings wide starts as a motion of its own, close to its body."""
        if len(self.motions) < 2:
            return
        for older, newer in combinations(self.motions.copy(), 2):
            both_remain = older in self.motions and newer in self.motions
            spacing = np.linalg.norm(older.centre - newer.centre)
            if both_remain and spacing < MIN_PERSON_SPACING:
                older.absorb(newer)
                self.motions.remove(newer)

    def _identify(self, motion: Motion) -> None:
        if motion.performer or motion.duration < MIN_DURATION:
            return
        resting = [one for one in self._resting if motion.start - one.end < RESTING_MEMORY]
        (shifts,) = _distances(motion.origin[None], resting)
        if shifts.min(initial=np.inf) < MAX_SHIFT:
            last = resting[shifts.argmin()]
            self._resting.remove(last)
            motion.performer = last.performer
        else:
            motion.performer = next(self._numbers)

    def _finish_motions(self, time: float) -> None:
        for motion in self.motions:
            motion.is_over = time - motion.end > REST
            if motion.is_over and motion.performer:
                self._resting = [*self._resting, motion][-MAX_RESTING:]
        self.motions = [motion for motion in self.motions if not motion.is_over]


def _distances(points: Floats, motions: list[Motion]) -> Floats:
    centres = np.array([motion.centre for motion in motions]).reshape(-1, 2)
    return np.linalg.norm(points[:, None, :2] - centres, axis=2)


def _cluster_centres(ground: Floats, reach: float) -> Iterator[Floats]:
    """Of [N, 2] points, the densest cluster first."""
    while len(ground) >= MIN_ACTIVE_POINTS:
        distances = np.linalg.norm(ground[:, None] - ground, axis=2)
        densest = (distances < BODY_RADIUS).sum(1).argmax()
        members = distances[densest] < BODY_RADIUS
        if members.sum() < MIN_ACTIVE_POINTS:
            return
        yield ground[members].mean(0)
        ground = ground[distances[densest] > reach]
