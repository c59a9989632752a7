"""Cuts a stream of radar frames into motions, one person's apart from another's."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np

from fewshot_core.arrays import Bools, Floats, Ints
from fewshot_core.errors import InputError
from fewshot_core.gestures.clips import STEP, TIME, VELOCITY
from fewshot_core.gestures.motion import ACTIVE_POINTS, LONGEST, PAUSE, REST, SHORTEST, Motion
from fewshot_core.gestures.platform import room_is_moving

STALE = 3.0  # seconds without frames after which a motion is too old to report
FEWEST_POINTS = 15  # in a gesture
MOST_POINTS, MOST_PEOPLE = 256, 6  # in a frame
BODY = 0.3  # metres within which points make a new person
REACH = 0.85  # metres within which a point is a known person's
LIMB = 0.8  # metres within which two motions are one person's
GHOST_RANGE = 0.45  # metres in range within which a point is a person's ghost
ECHO_CORRELATION = 0.7
DRIVING_FRAMES = 3
HIGHEST_RATE, LONGEST_BURST = (
    200,
    50,
)  # frames a second; frames that may come closer together than that


class Spotter:
    def __init__(self) -> None:
        self._motions: list[Motion] = []
        self._ended: list[Motion] = []  # kept while their echoes may last
        self._allowance, self._last_frame = float(LONGEST_BURST), 0.0
        self._room_moves = 0  # frames in a row
        self._now = self._room_moved_at = -np.inf

    @property
    def radar_is_moving(self) -> bool:
        return self._now < self._room_moved_at + REST

    def push(self, time: float, moving: Floats) -> list[Motion]:
        """Take one frame's [N, 4] moving points, and return the gesture-like motions that have paused or are over."""
        self._check_rate(time)
        if not self._now - REST < time < self._now + STALE:
            self.reset()
        self._now = time = max(time, self._now)
        moving = moving[:: len(moving) // MOST_POINTS + 1]
        self._note_the_room(time, moving)
        # A motion may have ended while no frames came.
        still = [motion for motion in self._motions if time - motion.end > REST + 1.5 * STEP]
        self._motions = [motion for motion in self._motions if motion not in still]
        self._share_out(time, moving)

        still += [motion for motion in self._motions if time - motion.end > PAUSE]
        for motion in still:
            motion.over = time - motion.end > REST
        self._motions = [motion for motion in self._motions if not motion.over]
        self._ended = [
            motion for motion in self._ended + still if motion.over and time - motion.end < STALE
        ]
        return [motion for motion in still if self._could_be_gesture(motion)]

    def reset(self) -> None:
        self._motions, self._ended = [], []
        self._now = self._room_moved_at = -np.inf

    def _check_rate(self, time: float) -> None:
        self._allowance = min(
            self._allowance + abs(time - self._last_frame) * HIGHEST_RATE, LONGEST_BURST
        )
        self._last_frame = time
        if self._allowance < 0.999:
            raise InputError(
                f"By their times, frames come faster than {HIGHEST_RATE} a second, so some are refused. Lower the"
                " radar's frame rate, and check that its clock runs."
            )
        self._allowance -= 1

    def _note_the_room(self, time: float, moving: Floats) -> None:
        """Whatever seems to move while the radar does, or as it comes to rest, is no gesture."""
        self._room_moves = self._room_moves + 1 if room_is_moving(moving) else 0
        if self._room_moves >= DRIVING_FRAMES or (self._room_moves and self.radar_is_moving):
            self._room_moved_at = time
        if self.radar_is_moving:
            for motion in self._motions:
                motion.spoilt = True

    def _share_out(self, time: float, points: Floats) -> None:
        if not len(points):
            return
        strays = _distances(points, self._motions).min(1, initial=np.inf) > REACH
        for centre in _bodies(points[strays, :2]):
            if len(self._motions) < MOST_PEOPLE:
                self._motions.append(Motion(start=time, end=time, centre=centre))
        if self._motions:
            owner, kept = self._owners(points)
            for number, motion in enumerate(self._motions):
                if (own := kept & (owner == number)).any():
                    motion.add(time, points[own], others=int(kept.sum() - own.sum()))
            self._motions = [motion for motion in self._motions if motion.frames]
            self._join_limbs()

    def _join_limbs(self) -> None:
        """An arm that swings wide starts as a motion of its own, too close to its body to be another person."""
        places = (
            {motion: motion.place()[:2] for motion in self._motions}
            if len(self._motions) > 1
            else {}
        )
        for older, newer in combinations(places, 2):
            if (
                older in self._motions
                and newer in self._motions
                and np.hypot(*places[older] - places[newer]) < LIMB
            ):
                older.absorb(newer)
                self._motions.remove(newer)

    def _owners(self, points: Floats) -> tuple[Ints, Bools]:
        """The nearest person; a point at a person's range but a wild angle is their ghost."""
        distance = _distances(points, self._motions)
        ranges = np.array([np.hypot(*motion.centre) for motion in self._motions])
        range_gap = abs(np.linalg.norm(points[:, :3], axis=1)[:, None] - ranges)
        near = distance.min(1) <= REACH
        return np.where(near, distance.argmin(1), range_gap.argmin(1)), near | (
            range_gap.min(1) < GHOST_RANGE
        )

    def _could_be_gesture(self, motion: Motion) -> bool:
        if motion.spoilt or not SHORTEST <= motion.duration <= LONGEST:
            return False
        points = motion.points()
        others = [other for other in self._motions + self._ended if other is not motion]
        return len(points) >= FEWEST_POINTS and not any(_echoes(points, other) for other in others)


def _distances(points: Floats, motions: list[Motion]) -> Floats:
    centres = np.array([motion.centre for motion in motions]).reshape(-1, 2)
    return np.linalg.norm(points[:, None, :2] - centres, axis=2)


def _bodies(ground: Floats) -> Iterator[Floats]:
    """The centres of clusters of points, densest first."""
    while len(ground) >= ACTIVE_POINTS:
        distance = np.linalg.norm(ground[:, None] - ground, axis=2)
        densest = (distance < BODY).sum(1).argmax()
        if (members := distance[densest] < BODY).sum() < ACTIVE_POINTS:
            return
        yield ground[members].mean(0)
        ground = ground[distance[densest] > REACH]


def _echoes(points: Floats, source: Motion) -> bool:
    """Walls and floors show a weaker copy of a person, which moves when and as they do."""
    theirs = np.concatenate(source.frames)
    times, frame = np.unique(points[:, TIME], return_inverse=True)
    together = np.isin(theirs[:, TIME], times)
    if together.sum() <= len(points):
        return False
    own = np.bincount(frame, points[:, VELOCITY])
    other = np.bincount(
        np.searchsorted(times, theirs[together, TIME]), theirs[together, VELOCITY], len(times)
    )
    needed = min(ECHO_CORRELATION, 2 * len(points) / together.sum())  # the fainter, the noisier
    return bool(own @ other > needed * np.linalg.norm(own) * np.linalg.norm(other))
