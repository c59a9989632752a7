"""The objects of one view, as the map takes them."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from fewshot_core.arrays import Floats
from fewshot_core.geometry.box import Size, reach_of
from fewshot_core.geometry.grid import voxels_of
from fewshot_core.scenes.objects import LARGEST_OBJECT

MAX_FRINGE_SHARE = 0.6
MAX_SHARED_HEIGHT = 0.5  # of the shorter of two pieces, for one to be above the other
MAX_STACK_WIDTH = 1.8  # times the examples' width, which may have been one face only
MAX_STACK_GAP = 0.75  # times the examples' width, along the floor
VOXELS_ACROSS = 32  # an object's diagonal, at most
FINEST_VOXEL = 0.01  # metres


@dataclass(frozen=True, eq=False)
class Sighting:
    instances: tuple[int, ...]  # the view's objects that make it up; the first is 1
    kind: int  # its class, by the map's numbers
    confidence: float
    points: Floats  # [N, 3] one for each voxel
    voxel_size: float  # metres
    usual_size: Size | None  # of its class, if objects of that may come in pieces
    # Of its points, those right beside a nearer object of its class. Labels bleed across edges,
    # so the wall between a chair's slats often passes for a second chair.
    fringe_share: float = 0.0

    @property
    def is_fringe(self) -> bool:
        return self.fringe_share > MAX_FRINGE_SHARE

    @cached_property
    def bounds(self) -> tuple[Floats, Floats]:
        return self.points.min(0), self.points.max(0)

    @cached_property
    def centre(self) -> Floats:
        low, high = self.bounds
        return (low + high) / 2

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
        own_low, own_high = reach_of(self.points)
        low, high = reach_of(points)
        gaps = np.maximum(own_low, low) - np.minimum(own_high, high)
        extents = np.maximum(own_high, high) - np.minimum(own_low, low)
        shorter_height = min(own_high[-1] - own_low[-1], high[-1] - low[-1])
        return bool(
            -gaps[-1] < MAX_SHARED_HEIGHT * shorter_height
            and gaps[:-1].max() < MAX_STACK_GAP * self.usual_size.width
            and extents[:-1].max() < max_width
            and extents[-1] < LARGEST_OBJECT * self.usual_size.height
        )


def join_pieces(sightings: list[Sighting]) -> list[Sighting]:
    """In the order given, each takes in the later ones that are stacked with it."""
    joined: list[Sighting] = []
    for piece in sightings:
        place = _place_of_whole(piece, joined)
        if place is None:
            joined.append(piece)
        else:
            joined[place] = _union(joined[place], piece)
    return joined


def _place_of_whole(piece: Sighting, sightings: list[Sighting]) -> int | None:
    if piece.usual_size is None or piece.is_fringe:
        return None
    for place, whole in enumerate(sightings):
        if whole.kind == piece.kind and not whole.is_fringe and whole.is_stacked_with(piece.points):
            return place
    return None


def _union(whole: Sighting, piece: Sighting) -> Sighting:
    points, voxel_size = thinned(np.concatenate([whole.points, piece.points]))
    instances = whole.instances + piece.instances
    return replace(whole, instances=instances, points=points, voxel_size=voxel_size)


def diagonal_of(points: Floats) -> float:
    return float(np.linalg.norm(np.ptp(points, axis=0)))


def thinned(points: Floats) -> tuple[Floats, float]:
    """One point for each voxel, and its size: 1 cm for a mug, 4 for a chair, 16 for a car."""
    doublings = np.ceil(np.log2(max(diagonal_of(points) / VOXELS_ACROSS / FINEST_VOXEL, 1)))
    size = float(FINEST_VOXEL * 2**doublings)
    _, chosen = voxels_of(points, size)
    return points[chosen], size
