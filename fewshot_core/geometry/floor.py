"""The floor: what one view shows of it, and whether to believe that or what was known before."""

from enum import Enum, auto
from typing import NamedTuple

import numpy as np

from fewshot_core.arrays import Floats
from fewshot_core.geometry.planes import (
    MAX_SHARE_BELOW,
    THICKNESS_METRES,
    Plane,
    followed,
    lowest_broad_plane,
    plane_under_all,
)
from fewshot_core.geometry.surfaces import Surfaces
from fewshot_core.geometry.up.conventions import degrees_between
from fewshot_core.geometry.up.estimate import Hint, UpEstimate, estimate_up

LIKELY_FLOOR_CHANCE = 0.5
SURE_FLOOR_CHANCE = 0.9
CERTAIN_FLOOR_CHANCE = 0.99  # one table or bed in fifty reaches it
SAME_HEIGHT_METRES = 0.05
STEP_METRES = 0.2  # a plane up to this far above the floor is floor too
MAX_FURNITURE_METRES = 2.0  # a plane higher than this above the floor is another storey
MIN_CONFIRMING_SHARE = 0.05  # of the points, on the expected floor
MAX_SHARE_UNDERGROUND = 0.15  # mirrors, windows and stairwells show less below the floor
MAX_TRACKED_DEGREES = 3.0  # of tilt, from one view to the next
MIN_FLOOR_CONTRAST = 4.0  # of the points on a floor, to those in as thick a layer beside it


class FloorSighting(NamedTuple):
    """What one view shows."""

    estimate: UpEstimate
    plane: Plane | None  # the lowest broad one

    @classmethod
    def of(cls, cloud: Floats, surfaces: Surfaces, hint: Hint | None = None) -> "FloorSighting":
        estimate = estimate_up(cloud, surfaces, hint)
        return cls(estimate, lowest_broad_plane(surfaces, estimate.up))

    def shows_floor(self, min_chance: float = LIKELY_FLOOR_CHANCE) -> bool:
        return self.plane is not None and self.estimate.floor_chance >= min_chance


class Basis(Enum):
    """What the floor's height is taken from."""

    EXPECTED = auto()  # the view shows nothing better
    FLOOR = auto()
    SURFACE = auto()  # the lowest broad plane, which does not look like a floor
    LOWEST_POINTS = auto()


class FloorHeight(NamedTuple):
    rise: float  # metres above the expected floor
    basis: Basis


def find_floor(cloud: Floats) -> Floats | None:
    """The pose that takes the lowest broad plane to z = 0. None if there is none."""
    surfaces = Surfaces(cloud)
    if surfaces.is_too_few:
        return None
    plane = FloorSighting.of(cloud, surfaces).plane
    return None if plane is None else plane.levelling()


def confirms(surfaces: Surfaces, expected: Plane) -> bool:
    """A quick check that many points lie on the expected floor, and next to none below."""
    share_on = expected.holds(surfaces).mean()
    return bool(
        share_on > MIN_CONFIRMING_SHARE and expected.share_below(surfaces) < MAX_SHARE_BELOW
    )


def tracked(surfaces: Surfaces, last: Plane) -> Plane | None:
    """The last view's floor, if it is in plain view and has hardly moved. It spares a search."""
    plane = followed(surfaces, last)
    has_jumped = (
        degrees_between(plane.up, last.up) > MAX_TRACKED_DEGREES
        or abs(plane.origin_height - last.origin_height) > SAME_HEIGHT_METRES
    )
    if has_jumped or not confirms(surfaces, plane):
        return None
    on_plane = plane.holds(surfaces).sum()
    beside_plane = plane.holds(surfaces, 2 * THICKNESS_METRES).sum() - on_plane
    is_slice_through_walls = on_plane < MIN_FLOOR_CONTRAST * beside_plane
    return None if is_slice_through_walls else plane


def floor_height(
    surfaces: Surfaces, sighting: FloorSighting, expected: Plane, min_chance: float
) -> FloorHeight:
    """Where the floor is, given where it was expected.

    A plane at the height of furniture must look like a floor, by `min_chance`, to replace it.
    """
    seen = sighting.plane
    if seen is None:
        return _height_without_plane(surfaces, expected)
    rise = float(np.median(expected.heights(surfaces)[seen.holds(surfaces)]))
    is_furniture_height = STEP_METRES < rise < MAX_FURNITURE_METRES
    if is_furniture_height and not sighting.shows_floor(min_chance):
        return FloorHeight(0.0, Basis.EXPECTED)
    if abs(rise) < SAME_HEIGHT_METRES:
        rise = 0.0
    return FloorHeight(rise, Basis.FLOOR if sighting.shows_floor() else Basis.SURFACE)


def _height_without_plane(surfaces: Surfaces, expected: Plane) -> FloorHeight:
    lowest = expected.origin_height - plane_under_all(surfaces, expected.up).origin_height
    is_storey_above = lowest > MAX_FURNITURE_METRES
    is_underground = expected.share_below(surfaces) > MAX_SHARE_UNDERGROUND
    if is_storey_above or (is_underground and not expected.is_broad(surfaces)):
        return FloorHeight(lowest, Basis.LOWEST_POINTS)
    return FloorHeight(0.0, Basis.EXPECTED)
