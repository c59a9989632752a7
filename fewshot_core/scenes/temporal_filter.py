"""Steadies labels over a stream of views in one fixed frame."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from fewshot_core.arrays import Floats, Ints
from fewshot_core.geometry.grid import averaging

TIME_CONSTANT = 0.35  # seconds in which old evidence fades to a third
MAX_PAST_WEIGHT = 0.7
MAX_AGE = 0.9  # seconds
MAX_LOGIT = 4.0  # however sure the past was, it is overturned quickly


class Spots(NamedTuple):
    positions: Floats  # [V, 3] in the fixed frame
    group: Ints  # [V] whose logits each one has
    reach: float  # metres, within which a spot is the same as an earlier one


@dataclass(frozen=True)
class _Past:
    time: float
    classes: object
    cells: KDTree
    logits: Floats  # [cells, C]


class TemporalFilter:
    """Blends logits with those of the same spots a moment ago.

    A spot that was empty then has no past.
    """

    def __init__(self) -> None:
        self._past: _Past | None = None

    def blend(self, time: float, classes: object, spots: Spots, logits: Floats) -> Floats:
        """[S, C] logits of the spots' groups. Other `classes`, or another clock, start afresh."""
        positions, group, reach = spots
        past = self._past
        if past and past.classes == classes and 0 <= time - past.time < MAX_AGE:
            distance, nearest = past.cells.query(positions, distance_upper_bound=reach)
            seen = np.isfinite(distance)
            change = np.zeros((len(positions), logits.shape[1]))
            change[seen] = _capped(past.logits[nearest[seen]]) - _capped(logits[group[seen]])
            from_cells = averaging(group, np.arange(len(positions)), len(positions))
            weight = min(MAX_PAST_WEIGHT, float(np.exp((past.time - time) / TIME_CONSTANT)))
            logits = logits + weight * (from_cells @ change)
        cells = KDTree(positions, balanced_tree=False)
        self._past = _Past(time, classes, cells, logits[group])
        return logits


def _capped(logits: Floats) -> Floats:
    return logits.clip(-MAX_LOGIT, MAX_LOGIT)
