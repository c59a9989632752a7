"""Finds, in a stream of moving points, the stretches of motion that may be gestures."""

import math
from collections import deque
from dataclasses import replace

import numpy as np

from fewshot_core.arrays import Floats
from fewshot_core.gestures.candidates import MIN_POINTS, Candidate
from fewshot_core.gestures.clips import TIME, VELOCITY
from fewshot_core.gestures.clutter import is_faint_noise
from fewshot_core.gestures.motion import MAX_FRAMES, MIN_DURATION, PAUSE, Motion
from fewshot_core.gestures.tracking import BODY_RADIUS, PeopleTracker
from fewshot_core.gestures.walking import arrival

MIN_ECHO_CORRELATION = 0.7  # of velocity, frame by frame
MAX_STRAGGLER_SHARE = 0.35  # of a motion's points a second, in the pause after it


class Spotter:
    def __init__(self, tracker: PeopleTracker, has_doppler: bool) -> None:
        self._tracker = tracker
        self._has_doppler = has_doppler
        self._clutter = deque[tuple[float, Floats]](maxlen=MAX_FRAMES)
        self._cut_at_pause: dict[Motion, Candidate | None] = {}

    def push(self, time: float, moving: Floats, clutter: Floats) -> list[Candidate]:
        """Take a frame's [N, 4] points. A motion is a candidate in each frame of a pause."""
        if len(clutter):
            self._clutter.append((time, clutter))
        paused = self._tracker.update(time, moving)
        self._cut_at_pause = {motion: self._cut_once(motion) for motion in paused}
        return [
            replace(candidate, time=time, is_over=motion.is_over)
            for motion, candidate in self._cut_at_pause.items()
            if candidate and not motion.is_spoilt and self._has_fallen_still(motion, time)
        ]

    def reset(self) -> None:
        self._tracker.reset()
        self._clutter.clear()
        self._cut_at_pause = {}

    def _cut_once(self, motion: Motion) -> Candidate | None:
        if motion in self._cut_at_pause:
            return self._cut_at_pause[motion]
        candidate = _since_arrival(motion, self._has_doppler)
        if candidate is None or is_faint_noise(motion.points()):
            return None
        others = self._tracker.others_than(motion)
        if self._has_doppler and any(_is_echo(candidate.points, other) for other in others):
            return None
        return replace(candidate, crowding=_crowding(candidate, others))

    def _has_fallen_still(self, motion: Motion, time: float) -> bool:
        """A fan seems to pause when it is faint, or once it is known as clutter, yet it goes on."""
        in_motion = sum(len(frame) for frame in motion.frames if frame[0, TIME] <= motion.end)
        stragglers = sum(len(frame) for frame in motion.frames) - in_motion
        for clutter_time, clutter in reversed(self._clutter):
            if clutter_time <= motion.end:
                break
            distances = np.linalg.norm(clutter[:, :2] - motion.centre, axis=1)
            stragglers += int(np.count_nonzero(distances < BODY_RADIUS))
        rate_in_motion = in_motion / (motion.end - motion.frames[0][0, TIME] + PAUSE)
        return bool(stragglers / (time - motion.end) < MAX_STRAGGLER_SHARE * rate_in_motion)


def _since_arrival(motion: Motion, has_doppler: bool) -> Candidate | None:
    """What the person has done since they began to move, or stopped walking."""
    if motion.duration < MIN_DURATION:
        return None
    frames = motion.active_frames()
    active = np.unique([frame[0, TIME] for frame in frames])
    points = motion.points()
    if len(points) < MIN_POINTS or len(active) < 2:
        return None
    walk_end = arrival(frames, has_doppler)
    whole = Candidate(
        motion, motion.performer, points, active, motion.end, follows_walk=math.isfinite(walk_end)
    )
    # Of a mere walk the last frame is left, so that a lesson can tell of it.
    return whole.after(min(walk_end, active[-2]))


def _crowding(candidate: Candidate, others: list[Motion]) -> float:
    """The log of how many times more points other motions had meanwhile, or 0."""
    active = set(candidate.active.tolist())
    frames = [frame for other in others for frame in other.frames if frame[0, TIME] in active]
    ratio = sum(len(frame) for frame in frames) / len(candidate.points)
    return math.log(max(ratio, 1))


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
