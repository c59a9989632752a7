"""Ids that hold from view to view, where there is no fixed frame to keep a map in."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count

import numpy as np
from scipy.optimize import linear_sum_assignment

from fewshot_core.arrays import Bools, Floats
from fewshot_core.scenes.objects import NamedBox

MAX_UNSEEN_VIEWS = 5  # for which an object keeps its id
MIN_REACH = 0.15  # metres that any object may seem to move between two views
REACH_IN_DIAGONALS = 0.75  # more for a large one, as other parts of it come into view
MAX_SENSOR_SHIFT = 1.5  # metres by which everything may seem to move between two views
SHIFT_COST = 0.2  # for each metre, in objects that are left without a match
LEADING_OBJECTS = 8  # the largest, from which the sensor's motion is guessed
UNMATCHED_COST = 1.0


@dataclass
class _Track:
    id: int
    label: int
    position: Floats
    diagonal: float  # metres
    unseen_views: int = 0


class Tracker:
    """Matches each view's objects to the last ones, after allowing for the sensor's own motion."""

    def __init__(self) -> None:
        self._tracks: list[_Track] = []
        self._new_ids = count(1)

    def update(self, objects: Sequence[NamedBox]) -> list[int]:
        """Returns the id of each."""
        seen = [_Track(0, one.label, one.position, one.diagonal) for one in objects]
        if seen and self._tracks:
            self._match(seen)
        for track in seen:
            track.id = track.id or next(self._new_ids)

        ids = [track.id for track in seen]
        unseen = [track for track in self._tracks if track.id not in ids]
        for track in unseen:
            track.unseen_views += 1
        self._tracks = seen + [one for one in unseen if one.unseen_views <= MAX_UNSEEN_VIEWS]
        return ids

    def _match(self, seen: list[_Track]) -> None:
        """Gives `seen` their ids, and moves the tracks along with them."""
        moves = _positions(seen)[:, None] - _positions(self._tracks)
        is_same_class = np.equal.outer(_labels(seen), _labels(self._tracks))
        diagonals = np.maximum.outer(_diagonals(seen), _diagonals(self._tracks))
        reach = MIN_REACH + REACH_IN_DIAGONALS * diagonals

        def costs_after(shift: Floats) -> Floats:
            costs = np.linalg.norm(moves - shift, axis=2) / reach
            return np.where(is_same_class, costs.clip(max=UNMATCHED_COST), UNMATCHED_COST)

        def total_cost(shift: Floats) -> float:
            costs = costs_after(shift)
            return costs[linear_sum_assignment(costs)].sum() + SHIFT_COST * np.linalg.norm(shift)

        shift = min(_likely_shifts(moves, is_same_class), key=total_cost)
        costs = costs_after(shift)
        for new, old in zip(*linear_sum_assignment(costs), strict=True):
            if costs[new, old] < UNMATCHED_COST:
                seen[new].id = self._tracks[old].id
        for track in self._tracks:
            track.position = track.position + shift


def _likely_shifts(moves: Floats, is_same_class: Bools) -> list[Floats]:
    """None at all, or one that takes a large object to another of its class."""
    leading = np.s_[:LEADING_OBJECTS, :LEADING_OBJECTS]
    shifts = moves[leading][is_same_class[leading]]
    return [np.zeros(3), *shifts[np.linalg.norm(shifts, axis=1) < MAX_SENSOR_SHIFT]]


def _positions(tracks: list[_Track]) -> Floats:
    return np.array([track.position for track in tracks])


def _labels(tracks: list[_Track]) -> list[int]:
    return [track.label for track in tracks]


def _diagonals(tracks: list[_Track]) -> list[float]:
    return [track.diagonal for track in tracks]
