"""Levelling by the view alone: its floor, the floor seen before, or its walls."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from fewshot_core.arrays import Floats
from fewshot_core.errors import InputError
from fewshot_core.geometry.alignment import Alignment, lowered
from fewshot_core.geometry.floor import (
    CERTAIN_FLOOR_CHANCE,
    LIKELY_FLOOR_CHANCE,
    STEP_METRES,
    Basis,
    FloorSighting,
    floor_height,
    tracked,
)
from fewshot_core.geometry.planes import UNDERGROUND_METRES, Plane, plane_under_all
from fewshot_core.geometry.surfaces import Surfaces
from fewshot_core.geometry.up.conventions import (
    AXES,
    BOTTOM_PERCENT,
    degrees_between,
    nearest_axis,
    usual_attitude,
)
from fewshot_core.geometry.up.estimate import Hint, ask_for_axis

LAST_UP_ODDS = 2.0  # natural logarithm; an upright sensor's usual axes have 0
MAX_WALL_ERROR_DEGREES = 10.0  # of an up that is taken from walls
MAX_FLOOR_ERROR_DEGREES = 3.0
MIN_SURVEY_METRES = 1000.0  # such coordinates are level, however steep the hillside
MAX_TRACKED_VIEWS = 15  # after which the floor is searched for anew

BY_FLOOR = "the floor in view"
BY_SURFACE = "the lowest surface in view, which may not be the floor"
BY_LAST_FLOOR = "the floor as it was last seen"
BY_LAST_SURFACE = "the lowest surface as it was last seen"
BY_WALLS = "the walls in view"
BY_OWN_FRAME = "the cloud's own frame, which is level already"
NO_FLOOR = (
    "No floor is in view, so up is taken from the walls, and the lowest points for the floor."
    " For better labels, aim the sensor lower, or give a mount or a fixed frame."
)
TOO_FEW = "The cloud has too few points to show which way is up. Give a mount or a fixed frame."


class _LastPlane(NamedTuple):
    plane: Plane
    is_floor: bool


class ViewLevelling:
    """For one sensor frame. `axis` is the data's axis that is nearest to up, if it is known."""

    def __init__(self, axis: Floats | None) -> None:
        self._axis = axis
        self._last: _LastPlane | None = None
        self._views_to_track = 0

    def align(self, cloud: Floats, surfaces: Surfaces) -> Alignment:
        if surfaces.is_too_few:
            return self._without_a_look(cloud, surfaces)
        return self._by_tracking(surfaces) or self._by_search(cloud, surfaces)

    def _by_tracking(self, surfaces: Surfaces) -> Alignment | None:
        last = self._last
        if last is None or not self._views_to_track:
            return None
        plane = tracked(surfaces, last.plane)
        if plane is None:
            return None
        self._views_to_track -= 1
        self._last = last._replace(plane=plane)
        return Alignment(plane.levelling(), BY_FLOOR if last.is_floor else BY_SURFACE)

    def _by_search(self, cloud: Floats, surfaces: Surfaces) -> Alignment:
        self._views_to_track = 0
        sighting = FloorSighting.of(cloud, surfaces, self._hint())
        if self._is_unsupported(sighting):
            usual = FloorSighting.of(
                cloud, surfaces, Hint.given(usual_attitude(cloud, surfaces).up)
            )
            if usual.plane is None:
                return _in_level_frame(surfaces, usual) or _by_walls(surfaces, usual)
        alignment = (
            _in_level_frame(surfaces, sighting)
            or self._by_last_plane(surfaces, sighting)
            or self._by_plane(sighting)
            or _by_walls(surfaces, sighting)
        )
        is_held = alignment.source in (BY_LAST_FLOOR, BY_LAST_SURFACE)
        if sighting.estimate.is_clear or is_held or self._axis is not None:
            return alignment
        return replace(alignment, warning=ask_for_axis(sighting.estimate), is_ambiguous=True)

    def _hint(self) -> Hint | None:
        if self._axis is not None:
            return Hint.given(self._axis)
        if self._last:
            return Hint(self._last.plane.up, LAST_UP_ODDS)
        return None

    def _is_unsupported(self, sighting: FloorSighting) -> bool:
        """Doubt that no floor backs is no reason to refuse the usual way up, with a warning."""
        return self._hint() is None and not sighting.estimate.is_clear and sighting.plane is None

    def _by_last_plane(self, surfaces: Surfaces, sighting: FloorSighting) -> Alignment | None:
        """While the floor is hidden, the sensor is taken to be as high as it was."""
        last = self._last
        if last is None or (sighting.plane is not None and not last.is_floor):
            return None
        expected = last.plane
        has_turned = degrees_between(sighting.estimate.up, expected.up) > MAX_WALL_ERROR_DEGREES
        if has_turned and sighting.estimate.is_clear:
            expected = expected._replace(up=sighting.estimate.up)
        basis = floor_height(surfaces, sighting, expected, CERTAIN_FLOOR_CHANCE).basis
        if basis is not Basis.EXPECTED:
            return None
        return Alignment(expected.levelling(), BY_LAST_FLOOR if last.is_floor else BY_LAST_SURFACE)

    def _by_plane(self, sighting: FloorSighting) -> Alignment | None:
        plane = sighting.plane
        if plane is None:
            return None
        is_floor = sighting.shows_floor() or self._is_last_floor(plane)
        if sighting.estimate.is_clear:
            self._last = _LastPlane(plane, is_floor)
            self._views_to_track = MAX_TRACKED_VIEWS
        return Alignment(plane.levelling(), BY_FLOOR if is_floor else BY_SURFACE)

    def _is_last_floor(self, plane: Plane) -> bool:
        last = self._last
        if last is None or not last.is_floor:
            return False
        return abs(plane.origin_height - last.plane.origin_height) < STEP_METRES

    def _without_a_look(self, cloud: Floats, surfaces: Surfaces) -> Alignment:
        last = self._last
        if last:
            source = BY_LAST_FLOOR if last.is_floor else BY_LAST_SURFACE
            return Alignment(last.plane.levelling(), source)
        if not len(surfaces.points):
            return Alignment(np.eye(4), BY_FLOOR)  # there is nothing to move
        up = usual_attitude(cloud, surfaces).up if self._axis is None else self._axis
        if nearest_axis(up) == "-y" or not _stands_above_origin(surfaces, up):
            raise InputError(TOO_FEW)
        return Alignment(Plane(up, 0.0).levelling(), BY_OWN_FRAME)


def _in_level_frame(surfaces: Surfaces, sighting: FloorSighting) -> Alignment | None:
    """A sensor sees things below itself. A cloud that stands above its origin is a map's."""
    axis = AXES[nearest_axis(sighting.estimate.up)]
    if not (surfaces.origin.any() or _stands_above_origin(surfaces, axis)):
        return None
    is_survey = abs(surfaces.origin).max() > MIN_SURVEY_METRES
    max_tilt = MAX_FLOOR_ERROR_DEGREES if sighting.shows_floor() else MAX_WALL_ERROR_DEGREES
    if not is_survey and degrees_between(sighting.estimate.up, axis) > max_tilt:
        return None
    zero = Plane(axis, 0.0)
    rise, basis = floor_height(surfaces, sighting, zero, LIKELY_FLOOR_CHANCE)
    pose = lowered(zero.levelling(), rise)
    if not rise:
        return Alignment(pose, BY_OWN_FRAME)
    if basis is Basis.LOWEST_POINTS:
        return Alignment(pose, "the cloud's own frame, with its lowest points for the floor")
    return Alignment(pose, BY_FLOOR if basis is Basis.FLOOR else BY_SURFACE)


def _by_walls(surfaces: Surfaces, sighting: FloorSighting) -> Alignment:
    plane = plane_under_all(surfaces, sighting.estimate.up)
    return Alignment(plane.levelling(), BY_WALLS, NO_FLOOR)


def _stands_above_origin(surfaces: Surfaces, up: Floats) -> bool:
    bottom = np.percentile(Plane(up, 0.0).heights(surfaces), BOTTOM_PERCENT)
    return bool(bottom > -UNDERGROUND_METRES)
