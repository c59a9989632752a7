"""Finds where surfaces came and went, by comparing a range image with one of a moment before.

There is no model of the empty room, so someone who was in view from the start is seen as well.
"""

from collections import deque
from dataclasses import dataclass

import numpy as np

from fewshot_core.arrays import Bools, Floats
from fewshot_core.gestures.depth.range_image import RangeImage, nearest_around

LAG = 0.2  # seconds between the frames that are compared, whatever the frame rate
MAX_LAG = 0.6  # seconds
MAX_KEPT_FRAMES = 16
MIN_CHANGE = 0.05  # metres
NOISE_SIGMAS = 4.0  # by which a change must exceed MIN_CHANGE
MEDIAN_DIFFERENCE = 0.954  # between two measurements, in sigmas
NOISE_STRIDE = 3  # pixels
MAX_FLICKERING_PITCH = 0.02  # radians; coarser rays seldom graze an edge, and a step is motion

SAME_SURFACE = 0.05  # of the range
MIN_HOLDING_CREDIT = 0.25  # seconds for which a surface was seen before it can fill a hole
MAX_CREDIT = 1.0  # seconds
CREDIT_DECAY = 0.25  # seconds lost for each second as a hole


@dataclass(frozen=True)
class Changes:
    time: float
    now: RangeImage
    before: RangeImage
    came: Bools  # [H, W] pixels of `now` that stand before all that was there
    went: Bools  # [H, W] pixels of `before` that stood before all that is there now
    noise: float  # metres, at a range of one

    def came_since(self, earlier: RangeImage) -> Bools:
        """As `came`, but over a longer time, in which a body may have swayed."""
        envelope = nearest_around(_envelope(earlier.ranges, earlier.pitch))
        return _stands_before(self.now.ranges, envelope, self.noise)


@dataclass(frozen=True)
class _Frame:
    time: float
    image: RangeImage
    envelope: Floats  # [H, W] see `_envelope`


class ChangeDetector:
    def __init__(self) -> None:
        self._frames = deque[_Frame](maxlen=MAX_KEPT_FRAMES)
        self._holes: _HoleFiller | None = None

    def compare(self, time: float, image: RangeImage) -> Changes | None:
        """None, if there is no earlier frame to compare with."""
        if self._holes is None or not self._follows_on(time, image):
            self._frames.clear()
            self._holes = _HoleFiller(time, image.ranges)
        now = _Frame(time, image, _envelope(self._holes.fill(time, image.ranges), image.pitch))
        before = min(self._frames, key=lambda frame: abs(time - LAG - frame.time), default=None)
        self._frames.append(now)
        if before is None:
            return None
        noise = _noise_at_one_metre(image.ranges, before.image.ranges)
        came = _stands_before(image.ranges, before.envelope, noise)
        went = _stands_before(before.image.ranges, now.envelope, noise)
        return Changes(time, image, before.image, came, went, noise)

    def _follows_on(self, time: float, image: RangeImage) -> bool:
        last = self._frames[-1]
        return image.ranges.shape == last.envelope.shape and 0 <= time - last.time < MAX_LAG


class _HoleFiller:
    """Dark and shiny surfaces drop out now and then. They keep their range for a while."""

    def __init__(self, time: float, ranges: Floats) -> None:
        self._time = time
        self._last_ranges = ranges
        self._credit = np.zeros_like(ranges)

    def fill(self, time: float, ranges: Floats) -> Floats:
        elapsed = np.float32(time - self._time)
        is_hole = np.isinf(ranges)
        with np.errstate(invalid="ignore"):
            is_same = abs(ranges - self._last_ranges) < SAME_SURFACE * ranges
        earned = np.minimum(self._credit + elapsed, MAX_CREDIT) * is_same
        self._credit = np.where(is_hole, (self._credit - CREDIT_DECAY * elapsed).clip(0), earned)
        self._last_ranges = np.where(is_hole, self._last_ranges, ranges)
        self._time = time
        return np.where(self._credit > MIN_HOLDING_CREDIT, self._last_ranges, ranges)


def _envelope(ranges: Floats, pitch: tuple[float, float]) -> Floats:
    """The nearest range around each pixel, so that edges may flicker."""
    axes = tuple(axis for axis in (0, 1) if pitch[axis] < MAX_FLICKERING_PITCH)
    return nearest_around(ranges, axes)


def _noise_at_one_metre(now: Floats, before: Floats) -> float:
    """A depth camera's error grows with the square of the range. Most of a view is still."""
    now = now[::NOISE_STRIDE, ::NOISE_STRIDE]
    before = before[::NOISE_STRIDE, ::NOISE_STRIDE]
    in_both = np.isfinite(now + before)
    if not in_both.any():
        return 0.0
    differences = abs(1 / now[in_both] - 1 / before[in_both])
    middle = len(differences) // 2
    return float(np.partition(differences, middle)[middle]) / MEDIAN_DIFFERENCE


def _stands_before(ranges: Floats, envelope: Floats, noise: float) -> Bools:
    with np.errstate(invalid="ignore"):
        is_nearer = ranges + MIN_CHANGE + NOISE_SIGMAS * noise * np.square(ranges) < envelope
    return _without_speckles(is_nearer)


def _without_speckles(mask: Bools) -> Bools:
    has_neighbour = np.zeros_like(mask)
    has_neighbour[1:] = mask[:-1]
    has_neighbour[:-1] |= mask[1:]
    has_neighbour[:, 1:] |= mask[:, :-1]
    has_neighbour[:, :-1] |= mask[:, 1:]
    return mask & has_neighbour
