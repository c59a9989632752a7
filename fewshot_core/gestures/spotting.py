"""Cuts a stream of moving points into motions, one person's apart from another's."""

import math
from collections import deque
from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations

import numpy as np

from fewshot_core.arrays import Bools, Floats, Ints
from fewshot_core.gestures.candidates import MIN_POINTS, Candidate
from fewshot_core.gestures.clips import TIME, VELOCITY
from fewshot_core.gestures.clutter import is_slow
from fewshot_core.gestures.motion import (
    MAX_FRAMES,
    MIN_ACTIVE_POINTS,
    MIN_DURATION,
    PAUSE,
    REST,
    Motion,
)
from fewshot_core.gestures.performers import Performers
from fewshot_core.gestures.walking import arrival

MAX_PEOPLE = 6
BODY_RADIUS = 0.3  # metres within which points make a new person
REACH = 0.85  # metres within which a point is a known person's
MIN_PERSON_SPACING = 0.8  # metres; two motions that are closer are one person's
MAX_GHOST_RANGE_GAP = 0.45  # metres in range between a person and a point that is their ghost
MIN_ECHO_CORRELATION = 0.7  # of velocity, frame by frame
MAX_STRAGGLER_SHARE = 0.35  # of a motion's points a second, in the pause after it
ECHO_MEMORY = 3.0  # seconds for which a finished motion may explain another as its echo


class Spotter:
    def __init__(self) -> None:
        self._motions: list[Motion] = []
        self._finished: list[Motion] = []
        self._performers = Performers()
        self._clutter = deque[tuple[float, Floats]](maxlen=MAX_FRAMES)

    def push(self, time: float, moving: Floats, clutter: Floats) -> list[Candidate]:
        """Take a frame's [N, 4] moving points. Returns the motions that have paused or are over."""
        if len(clutter):
            self._clutter.append((time, clutter))
        if len(moving):
            self._start_motions(time, moving)
            self._assign_points(time, moving)
            self._join_limbs()
        paused = [motion for motion in self._motions if time - motion.end > PAUSE]
        self._finish_motions(time)
        candidates = [self._candidate(motion, time) for motion in paused]
        return [candidate for candidate in candidates if candidate]

    def spoil(self) -> None:
        """None of the motions under way is a gesture."""
        for motion in self._motions:
            motion.is_spoilt = True

    def reset(self) -> None:
        self._motions = []
        self._finished = []
        self._performers.forget()
        self._clutter.clear()

    def _start_motions(self, time: float, points: Floats) -> None:
        unclaimed = _distances(points, self._motions).min(1, initial=np.inf) > REACH
        for centre in _cluster_centres(points[unclaimed, :2]):
            if len(self._motions) < MAX_PEOPLE:
                self._motions.append(Motion(start=time, end=time, centre=centre, origin=centre))

    def _assign_points(self, time: float, points: Floats) -> None:
        if not self._motions:
            return
        owners, has_owner = self._owners(points)
        for number, motion in enumerate(self._motions):
            own = has_owner & (owners == number)
            if own.any():
                motion.add(time, points[own])
        self._motions = [motion for motion in self._motions if motion.frames]

    def _owners(self, points: Floats) -> tuple[Ints, Bools]:
        """The nearest person. A point at a person's range but a wild angle is their ghost."""
        distances = _distances(points, self._motions)
        in_reach = distances.min(1) <= REACH
        person_ranges = np.array([np.hypot(*motion.centre) for motion in self._motions])
        point_ranges = np.linalg.norm(points[:, :3], axis=1)
        range_gaps = abs(point_ranges[:, None] - person_ranges)
        is_ghost = range_gaps.min(1) < MAX_GHOST_RANGE_GAP
        owners = np.where(in_reach, distances.argmin(1), range_gaps.argmin(1))
        return owners, in_reach | is_ghost

    def _join_limbs(self) -> None:
        """An arm that swings wide starts as a motion of its own, close to its body."""
        if len(self._motions) < 2:
            return
        for older, newer in combinations(self._motions.copy(), 2):
            both_remain = older in self._motions and newer in self._motions
            spacing = np.linalg.norm(older.centre - newer.centre)
            if both_remain and spacing < MIN_PERSON_SPACING:
                older.absorb(newer)
                self._motions.remove(newer)

    def _finish_motions(self, time: float) -> None:
        for motion in self._motions:
            motion.is_over = time - motion.end > REST
            if motion.is_over and motion.duration >= MIN_DURATION:
                self._performers.remember(self._performer_of(motion), motion.end, motion.centre)
        self._finished += [motion for motion in self._motions if motion.is_over]
        self._finished = [motion for motion in self._finished if time - motion.end < ECHO_MEMORY]
        self._motions = [motion for motion in self._motions if not motion.is_over]

    def _candidate(self, motion: Motion, time: float) -> Candidate | None:
        """What the person has done since they began to move, or stopped walking."""
        frames = motion.active_frames()
        if motion.is_spoilt or motion.duration < MIN_DURATION:
            return None
        active = np.unique([frame[0, TIME] for frame in frames])
        points = motion.points()
        if len(points) < MIN_POINTS or len(active) < 2:
            return None
        if not self._has_fallen_still(motion, points, time):
            return None
        walk_end = arrival(frames)
        whole = Candidate(motion, 0, points, active, time, motion.is_over, crowding=0.0)
        # Of a mere walk the last frame is left, so that a lesson can tell of it.
        standing = whole.after(min(walk_end, active[-2]))
        assert standing is not None
        others = [other for other in self._motions + self._finished if other is not motion]
        if any(_is_echo(standing.points, other) for other in others):
            return None
        if self._is_scrap_of_clutter(standing):
            return None
        return replace(
            standing,
            performer=self._performer_of(motion),
            crowding=_crowding(standing, others),
            follows_walk=math.isfinite(walk_end),
        )

    def _has_fallen_still(self, motion: Motion, points: Floats, time: float) -> bool:
        """A fan seems to pause when it is faint, or once it is known as clutter, yet it goes on."""
        stragglers = sum(len(frame) for frame in motion.frames) - len(points)
        for clutter_time, clutter in reversed(self._clutter):
            if clutter_time <= motion.end:
                break
            stragglers += int(np.count_nonzero(_distances(clutter, [motion]) < BODY_RADIUS))
        rate_in_motion = len(points) / (motion.end - points[0, TIME] + PAUSE)
        return bool(stragglers / (time - motion.end) < MAX_STRAGGLER_SHARE * rate_in_motion)

    def _is_scrap_of_clutter(self, candidate: Candidate) -> bool:
        """Slow clutter may be someone who fidgets, and their ghosts lie at the same range."""
        active = set(candidate.active.tolist())
        frames = [points for time, points in self._clutter if time in active]
        if not frames:
            return False
        clutter = np.concatenate(frames)
        ranges = np.linalg.norm(clutter[:, :3], axis=1)
        beside = clutter[abs(ranges - np.linalg.norm(candidate.position())) < MAX_GHOST_RANGE_GAP]
        return len(beside) > len(candidate.points) and is_slow(beside)

    def _performer_of(self, motion: Motion) -> int:
        if not motion.performer:
            motion.performer = self._performers.identify(motion.start, motion.origin)
        return motion.performer


def _crowding(candidate: Candidate, others: list[Motion]) -> float:
    """The log of how many times more points other motions had meanwhile, or 0."""
    active = set(candidate.active.tolist())
    frames = [frame for other in others for frame in other.frames if frame[0, TIME] in active]
    ratio = sum(len(frame) for frame in frames) / len(candidate.points)
    return math.log(max(ratio, 1))


def _distances(points: Floats, motions: list[Motion]) -> Floats:
    centres = np.array([motion.centre for motion in motions]).reshape(-1, 2)
    return np.linalg.norm(points[:, None, :2] - centres, axis=2)


def _cluster_centres(ground: Floats) -> Iterator[Floats]:
    """Of [N, 2] points, the densest cluster first."""
    while len(ground) >= MIN_ACTIVE_POINTS:
        distances = np.linalg.norm(ground[:, None] - ground, axis=2)
        densest = (distances < BODY_RADIUS).sum(1).argmax()
        members = distances[densest] < BODY_RADIUS
        if members.sum() < MIN_ACTIVE_POINTS:
            return
        yield ground[members].mean(0)
        ground = ground[distances[densest] > REACH]


def _is_echo(points: Floats, source: Motion) -> bool:
    """Walls and floors show a weaker copy of a person, which moves when and as they do."""
    times, frames = np.unique(points[:, TIME], return_inverse=True)
    theirs = np.concatenate(source.frames)
    theirs = theirs[np.isin(theirs[:, TIME], times)]
    if len(theirs) <= len(points):
        return False
    own_velocity = np.bincount(frames, points[:, VELOCITY])
    their_frames = np.searchsorted(times, theirs[:, TIME])
    their_velocity = np.bincount(their_frames, theirs[:, VELOCITY], len(times))
    # The fainter an echo is, the noisier.
    min_correlation = min(MIN_ECHO_CORRELATION, 2 * len(points) / len(theirs))
    lengths = np.linalg.norm(own_velocity) * np.linalg.norm(their_velocity)
    return bool(own_velocity @ their_velocity > min_correlation * lengths)
