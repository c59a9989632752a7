"""The part of one view that a series of clicks selects."""

import numpy as np
from numpy.typing import ArrayLike

from fewshot_core.arrays import Bools, Floats, as_floats
from fewshot_core.errors import InputError
from fewshot_core.runtime.engine import Engine
from fewshot_core.scenes.encoders import Encoders
from fewshot_core.scenes.fovea import cutter_inputs, look_at
from fewshot_core.scenes.inputs import checked_cloud, has_return
from fewshot_core.scenes.patches import PATCHES

USUAL_EYE = (0.0, 0.0, 1.3)
NEAREST_MISS, NEAREST_MISS_ANGLE = 0.15, 0.03  # how far from the cloud a click may land: metres; radians


class Cutout:
    """A click beside the selection adds the thing under it. A click on the selection takes that part away."""

    def __init__(self, cutter: Engine, encoders: Encoders, cloud: ArrayLike, eye: ArrayLike = USUAL_EYE) -> None:
        self.cloud = checked_cloud(cloud)
        self._cutter = cutter
        self._eye = _checked_point(eye, "The eye")
        if (scene := encoders.prepare(self.cloud, PATCHES)) is None:
            raise InputError("The cloud has no valid point. Check the sensor, and stand within its range.")
        self._picture, self._valid = encoders.picture(scene), has_return(self.cloud)
        self._points = self.cloud[self._valid][:, : 6 if scene.richest else 3]
        self._chosen = np.zeros(len(self._points), bool)
        self._cost = np.full(len(self._points), np.inf, np.float32)  # of the way from the nearest click that added

    @property
    def mask(self) -> Bools:
        mask = np.zeros(self._valid.shape, bool)
        mask[self._valid] = self._chosen
        return mask

    def click(self, point: ArrayLike) -> None:
        clicked = self._nearest(_checked_point(point, "A click"))
        thing, cost = self._thing_at(clicked)
        if self._chosen[clicked]:
            # Where both clicks find the same thing, it parts along the strongest border between them.
            self._chosen &= ~(thing & (cost <= self._cost + self._tie(clicked)))
        else:
            self._chosen |= thing
            self._cost = np.where(thing, np.minimum(self._cost, cost), self._cost)
        self._cost[~self._chosen] = np.inf

    def _thing_at(self, clicked: int) -> tuple[Bools, Floats]:
        fovea = look_at(self._points, clicked, self._eye)
        looks = self._picture.lifted(fovea.of_point) if self._picture else None
        outputs = self._cutter.run(**cutter_inputs(fovea.nodes, fovea.graph, looks))
        logits = outputs["logits"][: len(fovea.nodes)]
        return (fovea.to_points(logits) > 0) | (fovea.of_point == 0), outputs["cost"][fovea.of_point]

    def _tie(self, clicked: int) -> float:
        """A second click on the same spot takes back the whole of the first."""
        return np.inf if self._cost[clicked] == 0 else 0.0

    def _nearest(self, click: Floats) -> int:
        distances = np.linalg.norm(self._points[:, :3] - click, axis=1)
        miss, sensor_range = distances.min(), float(np.linalg.norm(click - self._eye))
        if miss > max(NEAREST_MISS, NEAREST_MISS_ANGLE * min(sensor_range, 50)):
            raise InputError(
                f"The click is {miss:.2f} m from the nearest point of the view. Click on the cloud itself."
            )
        return int(distances.argmin())


def _checked_point(point: ArrayLike, what: str) -> Floats:
    xyz = as_floats(point, what).astype(np.float64)
    if xyz.shape != (3,) or not np.isfinite(xyz).all():
        raise InputError(f"{what} must be three numbers, x, y and z. Choose a spot where the sensor has a return.")
    return xyz
