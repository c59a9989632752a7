"""The objects of one view, as the map takes them."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fewshot_core.arrays import Floats
from fewshot_core.mapping.voxels import voxel_size_for, voxels_of
from fewshot_core.scenes.grouping import DIRECTIONS, LARGEST_OBJECT, Size

MAX_SHARED_HEIGHT = 0.5  # of the shorter of two pieces, for one to be above the other
MAX_STACK_WIDTH = 1.8  # times the examples' width, which may have been one face only


@dataclass(frozen=True, eq=False)
class Sighting:
    instances: tuple[int, ...]  # the view's objects that make it up; the first is 1
    kind: int  # its class, by the map's numbers
    confidence: float
    points: Floats  # [N, 3] one for each voxel
    voxel_size: float  # metres
    usual_size: Size | None  # of its class, if objects of that may come in pieces

    @classmethod
    def of(
        cls,
        instances: tuple[int, ...],
        kind: int,
        confidence: float,
        points: Floats,
        usual: Size | None,
    ) -> "Sighting":
        size = voxel_size_for(points)
        _, chosen = voxels_of(points, size)
        return cls(instances, kind, confidence, points[chosen], size, usual)

    @cached_property
    def centre(self) -> Floats:
        return (self.points.min(0) + self.points.max(0)) / 2

    def is_stacked_with(self, points: Floats) -> bool:
        """Whether it and these are one above the other, like a chair's back and seat.

        They need not touch, as what joins them is often hidden. Two objects of a class stand side
        by side, or are together taller than the examples.
        """
        if self.usual_size is None:
            return False
        max_width = MAX_STACK_WIDTH * self.usual_size.width
        if math.dist(self.points[0, :2], points[0, :2]) > max_width:
            return False
        own_low, own_high = _reach(self.points)
        low, high = _reach(points)
        shared_height = min(own_high[-1], high[-1]) - max(own_low[-1], low[-1])
        extents = np.maximum(own_high, high) - np.minimum(own_low, low)
        shorter_height = min(own_high[-1] - own_low[-1], high[-1] - low[-1])
        return bool(
            shared_height < MAX_SHARED_HEIGHT * shorter_height
            and extents[:-1].max() < max_width
            and extents[-1] < LARGEST_OBJECT * self.usual_size.height
        )


def join_pieces(sightings: list[Sighting]) -> list[Sighting]:
    """In the order given, each takes in the later ones that are stacked with it."""
    joined: list[Sighting] = []
    for piece in sightings:
        for place, whole in enumerate(joined):
            if whole.kind == piece.kind and whole.is_stacked_with(piece.points):
                joined[place] = _union(whole, piece)
                break
        else:
            joined.append(piece)
    return joined


def _union(whole: Sighting, piece: Sighting) -> Sighting:
    points = np.concatenate([whole.points, piece.points])
    instances = whole.instances + piece.instances
    return Sighting.of(instances, whole.kind, whole.confidence, points, whole.usual_size)


def _reach(points: Floats) -> tuple[Floats, Floats]:
    """The least and the greatest along each of DIRECTIONS, of which up is the last."""
    along = DIRECTIONS @ points.T
    return along.min(1), along.max(1)
