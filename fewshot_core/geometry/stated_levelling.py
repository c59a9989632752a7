"""Levelling by TF or a mount: gravity as stated, and the height from the floor seen nearby."""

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
DOUBTED_ODDS = -2.0  # once the floor has contradicted it
MAX_SLOPE_DEGREES = 12.0  # a floor that is steeper by the stated pose contradicts that pose
NO_FLOOR_HEIGHT = (
    "No floor is in view, and it cannot be where {name} has it, so the lowest points are taken"
    " for the floor. For better labels, aim the sensor lower."
)
WRONG_HEIGHT = (
    "The floor in view is {metres:.1f} m {side} than the mount says, so the floor's height is"
    " used. Run 'fewshot calibrate'."
)
DISAGREEMENT = (
    "{name} and the {seen} in view disagree by {degrees:.0f} degrees, so up is taken from the"
    " view. {remedy}"
)
SWAPPED_AXES = (
    "The points are in {actual} axes, but their frame is {stated}. Give them the right frame"
    " (in Gazebo: optical_frame_id for images, the body's frame for points), or the mount the"
    " right axes."
)
CHECK_POSE = "Correct the sensor's pose; 'fewshot calibrate' measures it."


class StatedLevelling:
    """`fixed_frame` is empty for a mount. `disagreement` says why the pose is not believed."""

    def __init__(self, fixed_frame: str) -> None:
        self.name = f"TF to {fixed_frame}" if fixed_frame else "the mount"
        self.disagreement = ""
        self._is_mount = not fixed_frame
        self._floor_z = 0.0  # in the stated frame: odometry may start at the sensor, or downstairs
        self._basis = Basis.EXPECTED

    def align(self, cloud: Floats, surfaces: Surfaces, stated: Floats) -> Alignment | None:
        """None while the floor contradicts the stated pose."""
        if surfaces.is_too_few:
            return None if self.disagreement else self._alignment(stated)
        expected = Plane.under(lowered(stated, self._floor_z))
        if not self.disagreement and confirms(surfaces, expected):
            return self._alignment(stated)

        odds = DOUBTED_ODDS if self.disagreement else STATED_ODDS
        sighting = FloorSighting.of(cloud, surfaces, Hint(expected.up, odds))
        self._check_direction(sighting, stated)
        if self.disagreement:
            return None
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
        """Only a floor decides, but for a mix-up of axes, which walls show well enough."""
        if not sighting.estimate.is_clear:
            return
        shows_floor = sighting.shows_floor(SURE_FLOOR_CHANCE)
        degrees = degrees_between(sighting.estimate.up, stated[2, :3])
        if degrees <= MAX_SLOPE_DEGREES:
            if shows_floor:
                self.disagreement = ""
            return
        mix_up = _mix_up_of_axes(sighting.estimate.up, stated[2, :3])
        if not self.disagreement and (shows_floor or mix_up):
            self.disagreement = DISAGREEMENT.format(
                name=self.name[0].upper() + self.name[1:],
                seen="floor" if shows_floor else "walls",
                degrees=degrees,
                remedy=mix_up or CHECK_POSE,
            )

    def _alignment(self, stated: Floats) -> Alignment:
        pose = lowered(stated, self._floor_z)
        to_fixed = None if self._is_mount else stated
        if abs(self._floor_z) < STEP_METRES:
            return Alignment(pose, self.name, to_fixed=to_fixed)
        seen = "the floor" if self._basis is Basis.FLOOR else "the lowest surface"
        source = f"{self.name}, with the height of {seen} seen"
        if not self._is_mount:
            return Alignment(pose, source, to_fixed=to_fixed)
        side = "higher" if self._floor_z > 0 else "lower"
        return Alignment(pose, source, WRONG_HEIGHT.format(metres=abs(self._floor_z), side=side))

    def _by_lowest_points(self, stated: Floats, lowest_z: float) -> Alignment:
        return Alignment(
            pose=lowered(stated, lowest_z),
            source=f"{self.name}, with the height of the lowest points",
            warning=NO_FLOOR_HEIGHT.format(name=self.name),
            to_fixed=None if self._is_mount else stated,
        )


def _mix_up_of_axes(seen_up: Floats, stated_up: Floats) -> str:
    """The remedy, if optical axes taken for a body's or the reverse explain it. Else empty."""
    to_body = OPTICAL_TO_BODY[:3, :3]
    if degrees_between(seen_up, to_body @ stated_up) < MAX_SLOPE_DEGREES:
        return SWAPPED_AXES.format(actual="body", stated="an optical one")
    if degrees_between(seen_up, np.transpose(to_body) @ stated_up) < MAX_SLOPE_DEGREES:
        return SWAPPED_AXES.format(actual="optical", stated="a body's")
    return ""
