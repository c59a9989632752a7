"""Levelling by TF or a mount: gravity as stated, and the height from the floor seen nearby."""

from typing import NamedTuple

import numpy as np

from fewshot_core.arrays import Floats
from fewshot_core.geometry.alignment import Alignment, lowered
from fewshot_core.geometry.floor import (
    CERTAIN_FLOOR_CHANCE,
    STEP_METRES,
    SURE_FLOOR_CHANCE,
    Basis,
    FloorSighting,
    confirms,
    floor_height,
)
from fewshot_core.geometry.planes import Plane
from fewshot_core.geometry.poses import OPTICAL_TO_BODY
from fewshot_core.geometry.surfaces import Surfaces
from fewshot_core.geometry.up.conventions import degrees_between
from fewshot_core.geometry.up.estimate import Hint

STATED_ODDS = 4.0  # natural logarithm; an upright sensor's usual axes have 0
MAX_SLOPE_DEGREES = 12.0  # a plane that is steeper by the stated pose gives no height
NO_FLOOR_HEIGHT = (
    "No floor is in view, and it cannot be where {name} has it, so the lowest points are taken"
    " for the floor. For better labels, aim the sensor lower."
)
WRONG_HEIGHT = (
    "The floor in view is {metres:.1f} m {side} than the mount says, so the floor's height is"
    " used. Run 'fewshot calibrate'."
)
SLOPE = (
    "The floor in view slopes by {degrees:.0f} degrees according to {name}. If it is level, correct"
    " the sensor's pose; 'fewshot calibrate' measures it."
)
SWAPPED_AXES = (
    "The points are in {actual} axes, but {{name}} has them in {stated} axes, which is allowed for."
    " Give them the right frame (in Gazebo: optical_frame_id for images, the body's frame for"
    " points), or the mount the right axes."
)
NOT_MAPPED = "Until a floor confirms this, nothing is mapped."


class Axes(NamedTuple):
    """What the points' axes may really be."""

    to_stated: Floats
    warning: str


AS_STATED = Axes(np.eye(4), "")
POSSIBLE_AXES = [
    AS_STATED,
    Axes(np.linalg.inv(OPTICAL_TO_BODY), SWAPPED_AXES.format(actual="body", stated="optical")),
    Axes(OPTICAL_TO_BODY, SWAPPED_AXES.format(actual="optical", stated="body")),
]


class StatedLevelling:
    """The stated pose is trusted, but for a mix-up of axes. `fixed_frame` is empty for a mount."""

    def __init__(self, fixed_frame: str) -> None:
        self.name = f"TF to {fixed_frame}" if fixed_frame else "the mount"
        self._is_mount = not fixed_frame
        self._floor_z = 0.0  # in the stated frame: odometry may start at the sensor, or downstairs
        self._basis = Basis.EXPECTED
        self._axes = AS_STATED
        self._are_axes_sure = True
        self._slope_degrees = 0.0

    def align(self, cloud: Floats, surfaces: Surfaces, stated: Floats) -> Alignment:
        if surfaces.is_too_few:
            return self._alignment(stated)
        expected = self._expected_floor(stated)
        if self._are_axes_sure and confirms(surfaces, expected):
            self._slope_degrees = 0.0
            return self._alignment(stated)

        sighting = FloorSighting.of(cloud, surfaces, Hint(expected.up, STATED_ODDS))
        self._check_direction(sighting, stated)
        expected = self._expected_floor(stated)
        if not self._may_be_floor(surfaces, sighting, expected):
            sighting = sighting._replace(plane=None)

        # A table that was taken for the floor has no standing against another plane.
        min_chance = 0.0 if self._basis is Basis.SURFACE else CERTAIN_FLOOR_CHANCE
        rise, basis = floor_height(surfaces, sighting, expected, min_chance)
        if basis is Basis.LOWEST_POINTS:
            return self._by_lowest_points(stated, self._floor_z + rise)
        if rise or basis is Basis.FLOOR:
            self._floor_z += rise
            self._basis = basis
        return self._alignment(stated)

    def _expected_floor(self, stated: Floats) -> Plane:
        return Plane.under(lowered(stated @ self._axes.to_stated, self._floor_z))

    def _may_be_floor(self, surfaces: Surfaces, sighting: FloorSighting, expected: Plane) -> bool:
        seen = sighting.plane
        if seen is None or degrees_between(seen.up, expected.up) > MAX_SLOPE_DEGREES:
            return False
        if self._floor_z:
            return True
        # The stated floor stands if more lies on it than on a plane below, as in a stairwell.
        is_below = seen.origin_height > expected.origin_height + STEP_METRES
        return not (is_below and expected.patches_on(surfaces) > seen.patches_on(surfaces))

    def _check_direction(self, sighting: FloorSighting, stated: Floats) -> None:
        """Walls show a mix-up of axes well enough to label by, but only a floor to map by."""
        if not sighting.estimate.is_clear:
            return

        def error_of(axes: Axes) -> float:
            return degrees_between(sighting.estimate.up, (stated @ axes.to_stated)[2, :3])

        shows_floor = sighting.shows_floor(SURE_FLOOR_CHANCE)
        best = min(POSSIBLE_AXES, key=error_of)
        if error_of(best) < MAX_SLOPE_DEGREES:
            if best.warning != self._axes.warning:
                self._axes = best
                self._are_axes_sure = best is AS_STATED
            self._are_axes_sure |= shows_floor
        if shows_floor:
            self._slope_degrees = error_of(self._axes)

    def _alignment(self, stated: Floats) -> Alignment:
        if abs(self._floor_z) < STEP_METRES:
            return self._with_floor_at(self._floor_z, stated, self.name)
        seen = "the floor" if self._basis is Basis.FLOOR else "the lowest surface"
        source = f"{self.name}, with the height of {seen} seen"
        side = "higher" if self._floor_z > 0 else "lower"
        warning = WRONG_HEIGHT.format(metres=abs(self._floor_z), side=side)
        return self._with_floor_at(self._floor_z, stated, source, warning if self._is_mount else "")

    def _by_lowest_points(self, stated: Floats, lowest_z: float) -> Alignment:
        source = f"{self.name}, with the height of the lowest points"
        return self._with_floor_at(lowest_z, stated, source, NO_FLOOR_HEIGHT.format(name=self.name))

    def _with_floor_at(self, z: float, stated: Floats, source: str, warning: str = "") -> Alignment:
        pose = stated @ self._axes.to_stated
        to_fixed = pose if self._are_axes_sure and not self._is_mount else None
        return Alignment(lowered(pose, z), source, self._direction_warning() or warning, to_fixed)

    def _direction_warning(self) -> str:
        if self._slope_degrees > MAX_SLOPE_DEGREES:
            return SLOPE.format(name=self.name, degrees=self._slope_degrees)
        warning = self._axes.warning.format(name=self.name)
        return warning if self._are_axes_sure or self._is_mount else f"{warning} {NOT_MAPPED}"
