"""Learns the things that always move in one place, such as fans and curtains, and removes them.

A person is told from them by resting, and by moving as a whole: fast, and one way at a time.
"""

import math
from collections import deque
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fewshot_core.arrays import Bools, Floats, Ints
from fewshot_core.gestures.clips import TIME, VELOCITY
from fewshot_core.gestures.motion import MAX_DURATION, REST

CELL_SIZE = 0.15  # metres along the ground
GRID_WIDTH = 1 << 16  # cells; a cell's key is its row times this, plus its column
NEIGHBOURS = np.array([row * GRID_WIDTH + column for row in (-1, 0, 1) for column in (-1, 0, 1)])
MAX_CELLS = 1000  # that are always occupied; more are no fan, and too slow to cluster
HEIGHT_PERCENTILES = (10, 90)
HEIGHT_MARGIN = 0.3  # metres above and below those
SLOT = 0.5  # seconds in which a cell must be hit, and between updates
MAX_EMPTY_SLOTS = 1
TIME_TOLERANCE = 0.01  # seconds

NOISE_WINDOW = 3.0  # seconds in which a fan is learned
MAX_SLOW_SPEED = 0.65  # m/s on average; a fan is faster
MAX_NOISE_COHERENCE = 2.2  # variance of velocity between frames over that within; noise has 1
MAX_NOISE_DISPERSION = 2.0  # variance of the points in a frame over their mean; noise has 1
MIN_VELOCITY_VARIANCE = 1e-3  # (m/s)^2

MAX_FAINT_RATE = 70  # points a second
MAX_FAINT_ARM_SPREAD = 0.7  # m/s within a frame; blades move both ways at once

RESTLESS_WINDOW = MAX_DURATION + 1.0  # seconds in which any other clutter is learned
MAX_SWAY_SPEED = 0.8  # m/s
MAX_FAST_SHARE = 0.02  # of a swaying thing's points

BURST_FACTOR = 2.0  # times the usual points in a frame, which show a person in front of clutter
BURST_MARGIN = 6  # points on top of that
BURST_HOLD = 0.25  # seconds


@dataclass(eq=False)
class Clutter:
    cells: Ints
    position: Floats  # x and y
    lowest: float  # metres
    highest: float
    points_per_frame: float
    last_seen: float
    last_burst: float = -math.inf

    def describe(self) -> str:
        x, y = self.position
        side = "left" if y >= 0 else "right"
        return f"something that always moves {x:.1f} m ahead and {abs(y):.1f} m to the {side}"

    def claim(self, time: float, points: Floats) -> Bools:
        """Its points in a frame. It claims none while someone moves in the same place."""
        heights = points[:, 2]
        at_height = (heights > self.lowest) & (heights < self.highest)
        inside = at_height & _is_in(_cells(points), self.cells)
        if inside.any():
            self.last_seen = time
        if inside.sum() > BURST_FACTOR * self.points_per_frame + BURST_MARGIN:
            self.last_burst = time
        return inside & (time - self.last_burst > BURST_HOLD)


class ClutterFilter:
    def __init__(self) -> None:
        self.clutter: list[Clutter] = []
        self._frames: list[Floats] = []  # of the slot that is being filled, each [N, 5]
        self._slot_end = -math.inf
        self._slots = deque[_Slot](maxlen=round(RESTLESS_WINDOW / SLOT))

    def mark(self, time: float, points: Floats) -> Bools:
        """Take a frame's [N, 4] moving points, and say which are clutter."""
        self._record(time, points)
        marked = np.zeros(len(points), bool)
        for clutter in self.clutter:
            marked |= clutter.claim(time, points)
        self.clutter = [one for one in self.clutter if time - one.last_seen < REST]
        return marked

    def _record(self, time: float, points: Floats) -> None:
        if time >= self._slot_end:
            self._slots.append(_Slot(np.concatenate([np.empty((0, 5)), *self._frames])))
            self._frames = []
            self._slot_end = time + SLOT - TIME_TOLERANCE
            self._learn(time)
        if len(points):
            self._frames.append(np.column_stack([points, np.full(len(points), time)]))

    def _learn(self, time: float) -> None:
        for window, is_clutter in [(NOISE_WINDOW, _is_noise), (RESTLESS_WINDOW, _is_restless)]:
            count = round(window / SLOT)
            slots = list(self._slots)[-count:]
            if sum(len(slot.points) > 0 for slot in slots) < count - MAX_EMPTY_SLOTS:
                continue
            history = np.concatenate([slot.points for slot in slots])
            if _longest_silence(history, time - window, time) > REST:
                continue
            history_cells = _cells(history)
            for cells in _always_occupied(slots):
                points = history[_is_in(history_cells, cells)]
                if is_clutter(points, time - window, time):
                    self._add(_clutter_of(cells, points, time))

    def _add(self, new: Clutter) -> None:
        apart = [old for old in self.clutter if not _is_in(old.cells, new.cells).any()]
        self.clutter = [*apart, new]


@dataclass
class _Slot:
    points: Floats  # [N, 5]

    @cached_property
    def occupied(self) -> Ints:
        """The cells that hold a point or border on one that does."""
        return np.unique(_cells(self.points)[:, None] + NEIGHBOURS)


def is_faint_noise(points: Floats) -> bool:
    """As the [N, 5] points of a faint fan are, before it has been learned."""
    if len(points) >= MAX_FAINT_RATE * np.ptp(points[:, TIME]):
        return False
    _, within = _velocity_variances(points)
    return within > MAX_FAINT_ARM_SPREAD**2


def _cells(points: Floats) -> Ints:
    rows, columns = np.floor(points[:, :2] / CELL_SIZE).astype(np.intp).T
    return rows * GRID_WIDTH + columns


def _is_in(cells: Ints, ordered: Ints) -> Bools:
    """As np.isin, which takes ten times as long on so few."""
    return ordered.take(ordered.searchsorted(cells), mode="clip") == cells


def _always_occupied(slots: list[_Slot]) -> list[Ints]:
    """The cells that nearly every slot has hit, in connected groups."""
    cells, hits = np.unique(np.concatenate([slot.occupied for slot in slots]), return_counts=True)
    cells = cells[hits >= len(slots) - MAX_EMPTY_SLOTS]
    remaining = set(cells.tolist()) if len(cells) <= MAX_CELLS else set()
    steps = NEIGHBOURS.tolist()
    groups = []
    while remaining:
        group = [remaining.pop()]
        for cell in group:  # it grows as its neighbours are found
            neighbours = remaining.intersection([cell + step for step in steps])
            remaining -= neighbours
            group.extend(neighbours)
        groups.append(np.sort(group))
    return groups


def _is_noise(points: Floats, start: float, end: float) -> bool:
    """A fan gives much the same points in every frame. So may a slow, sideways gesture."""
    if not len(points) or abs(points[:, VELOCITY]).mean() < MAX_SLOW_SPEED:
        return False
    times, counts = np.unique(points[:, TIME], return_counts=True)
    if len(times) < (end - start) / SLOT or counts.var() > MAX_NOISE_DISPERSION * counts.mean():
        return False
    if _longest_silence(points, start, end) > REST:
        return False
    between, within = _velocity_variances(points)
    return between < MAX_NOISE_COHERENCE * (within + MIN_VELOCITY_VARIANCE)


def _velocity_variances(points: Floats) -> tuple[float, float]:
    """Between frames, and within them."""
    times, frames, counts = np.unique(points[:, TIME], return_inverse=True, return_counts=True)
    velocities = points[:, VELOCITY]
    frame_means = (np.bincount(frames, velocities) / counts)[frames]
    between = np.square(frame_means - velocities.mean()).sum() / (len(times) - 1)
    within = np.square(velocities - frame_means).sum() / max(len(points) - len(times), 1)
    return float(between), float(within)


def _is_restless(points: Floats, start: float, end: float) -> bool:
    """It has moved for longer than any gesture takes, and is too slow for an arm."""
    if len(points) < (end - start) / REST or _longest_silence(points, start, end) > REST:
        return False
    return bool(np.mean(abs(points[:, VELOCITY]) > MAX_SWAY_SPEED) < MAX_FAST_SHARE)


def _longest_silence(points: Floats, start: float, end: float) -> float:
    return float(np.diff(np.concatenate([[start], points[:, TIME], [end]])).max())


def _clutter_of(cells: Ints, points: Floats, time: float) -> Clutter:
    lowest, highest = np.percentile(points[:, 2], HEIGHT_PERCENTILES)
    return Clutter(
        cells=cells,
        position=np.median(points[:, :2], axis=0),
        lowest=lowest - HEIGHT_MARGIN,
        highest=highest + HEIGHT_MARGIN,
        points_per_frame=len(points) / len(np.unique(points[:, TIME])),
        last_seen=time,
    )
