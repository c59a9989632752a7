"""Cuts a stream of radar frames into motions: what one person does between two rests."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import combinations

import numpy as np

from fewshot_core.arrays import Bools, Floats, Ints
from fewshot_core.gestures.clips import STEP, TIME, VELOCITY, middle
from fewshot_core.gestures.platform import room_is_moving

PAUSE, REST = 0.19, 0.59  # seconds of stillness after which a motion may be over, and is over
STALE = 3.0  # seconds without frames after which a motion is too old to report
SHORTEST, LONGEST = 0.25, 6.0  # seconds that a gesture takes
FEWEST_POINTS, ACTIVE_POINTS, MOST_POINTS = 15, 3, 256  # in a gesture; in a frame that shows motion; in any frame
REACH, LIMB, BODY, GHOST_RANGE = 0.85, 0.8, 0.3, 0.45  # metres
MOST_PEOPLE, ECHO_CORRELATION, DRIVING_FRAMES = 6, 0.7, 3


@dataclass(eq=False)
class Motion:
    frames: list[Floats] = field(default_factory=list)  # each [N, 5], in float64 for the sake of the time
    start: float = 0.0
    end: float = 0.0  # of the last frame that showed motion
    centre: Floats = field(default_factory=lambda: np.zeros(2))  # on the ground, of late
    over: bool = False
    spoilt: bool = False
    others: int = 0  # points of other motions in its active frames

    @property
    def duration(self) -> float:
        return self.end - self.start

    def points(self) -> Floats:
        points = np.concatenate(self.frames)
        return points[points[:, TIME] <= max(self.end, points[0, TIME])]

    def clip(self) -> Floats:
        return (self.points() - [0, 0, 0, 0, self.start]).astype(np.float32)

    def place(self) -> Floats:
        return middle(self.points()[:, :3])

    def travel(self) -> float:
        """How far the person moved along the ground."""
        first, *_, last = (middle(part[:, :2]) for part in np.array_split(self.points(), 4))
        return float(np.linalg.norm(last - first)) * 4 / 3

    def crowding(self) -> float:
        """0, unless more moves elsewhere than here. Scraps of a larger motion can look like a quick gesture."""
        return float(np.log(max(self.others / len(self.points()), 1)))

    def absorb(self, other: "Motion") -> None:
        self.others = max(self.others - len(other.points()), 0)
        self.frames = sorted(self.frames + other.frames, key=lambda frame: frame[0, TIME])
        self.end, self.centre = max(self.end, other.end), self.place()[:2]

    def add(self, time: float, points: Floats, others: int) -> None:
        self.frames.append(np.column_stack([points, np.full(len(points), time)]))
        while self.frames[0][0, TIME] < time - LONGEST - REST:
            del self.frames[0]
        if len(points) >= ACTIVE_POINTS:
            self.end, self.others = time, self.others + others
            recent = [frame for frame in self.frames[-20:] if frame[0, TIME] > time - 0.65]
            self.centre = middle(np.concatenate(recent)[:, :2])


class Spotter:
    def __init__(self) -> None:
        self._motions: list[Motion] = []
        self._ended: list[Motion] = []  # kept while their echoes may last
        self._room_moves = 0  # frames in a row
        self._now = self._room_moved_at = -np.inf

    @property
    def radar_is_moving(self) -> bool:
        return self._now < self._room_moved_at + REST

    def push(self, time: float, moving: Floats) -> list[Motion]:
        """Take one frame's [N, 4] moving points, and return the gesture-like motions that have paused or are over."""
        if not self._now - REST < time < self._now + STALE:
            self.reset()
        self._now = time = max(time, self._now)
        moving = moving[:: len(moving) // MOST_POINTS + 1]
        self._note_the_room(time, moving)
        still = [
            motion for motion in self._motions if time - motion.end > REST + 1.5 * STEP
        ]  # over while no frames came
        self._motions = [motion for motion in self._motions if motion not in still]
        self._share_out(time, moving)

        still += [motion for motion in self._motions if time - motion.end > PAUSE]
        for motion in still:
            motion.over = time - motion.end > REST
        self._motions = [motion for motion in self._motions if not motion.over]
        self._ended = [motion for motion in self._ended + still if motion.over and time - motion.end < STALE]
        return [motion for motion in still if self._could_be_gesture(motion)]

    def reset(self) -> None:
        self._motions, self._ended = [], []
        self._now = self._room_moved_at = -np.inf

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
        places = {motion: motion.place()[:2] for motion in self._motions} if len(self._motions) > 1 else {}
        for older, newer in combinations(places, 2):
            if older in self._motions and newer in self._motions and np.hypot(*places[older] - places[newer]) < LIMB:
                older.absorb(newer)
                self._motions.remove(newer)

    def _owners(self, points: Floats) -> tuple[Ints, Bools]:
        """The nearest person; a point at a person's range but a wild angle is their ghost."""
        distance = _distances(points, self._motions)
        ranges = np.array([np.hypot(*motion.centre) for motion in self._motions])
        range_gap = abs(np.linalg.norm(points[:, :3], axis=1)[:, None] - ranges)
        near = distance.min(1) <= REACH
        return np.where(near, distance.argmin(1), range_gap.argmin(1)), near | (range_gap.min(1) < GHOST_RANGE)

    def _could_be_gesture(self, motion: Motion) -> bool:
        if (
            motion.spoilt
            or not SHORTEST <= motion.duration <= LONGEST
            or len(points := motion.points()) < FEWEST_POINTS
        ):
            return False
        return not any(_echoes(points, other) for other in self._motions + self._ended if other is not motion)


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
    other = np.bincount(np.searchsorted(times, theirs[together, TIME]), theirs[together, VELOCITY], len(times))
    needed = min(ECHO_CORRELATION, 2 * len(points) / together.sum())  # the fainter, the noisier
    return bool(own @ other > needed * np.linalg.norm(own) * np.linalg.norm(other))
