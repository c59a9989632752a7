"""The part of one view that a series of clicks selects."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from fewshot_core.arrays import Bools, Floats, as_floats
from fewshot_core.errors import InputError
from fewshot_core.runtime.engine import Engine
from fewshot_core.scenes.click_graph import cutter_inputs, look_at
from fewshot_core.scenes.encoders import Encoders
from fewshot_core.scenes.inputs import checked_cloud
from fewshot_core.scenes.patches import PATCHES

USUAL_EYE = (0.0, 0.0, 1.3)
MOST_CLICKS, REMOVAL_HANDICAP = 30, 2.0
SAME_THING = 0.7  # IoU
REACH = 4.0  # of a click that adds, in its distances from the selection
NEAREST_MISS, NEAREST_MISS_ANGLE = (
    0.15,
    0.03,
)  # how far from the cloud a click may land: metres; radians


class _Click(NamedTuple):
    adds: bool
    thing: Bools
    within_reach: Bools
    cost: Floats  # of the way from the click to each point: 0 on its spot, and high across a border


class ClickSelection:
    """A click beside the selection adds the thing under it, and one on it removes that part.

    A second click on the same spot takes the first back. So does one anywhere on what a later click added or removed.
    """

    def __init__(
        self, cutter: Engine, encoders: Encoders, cloud: ArrayLike, eye: ArrayLike = USUAL_EYE
    ) -> None:
        self.cloud = checked_cloud(cloud)
        self._cutter = cutter
        self._eye = _checked_point(eye, "The eye")
        if (scene := encoders.prepare(self.cloud, PATCHES)) is None:
            raise InputError(
                "The cloud has no valid point. Check the sensor, and stand within its range."
            )
        self._picture, self._valid = encoders.picture(scene), scene.valid
        self._points = self.cloud[self._valid][:, : 6 if scene.richest else 3]
        self._clicks: list[_Click] = []

    @property
    def mask(self) -> Bools:
        mask = np.zeros(self._valid.shape, bool)
        mask[self._valid] = self._chosen(self._clicks)
        return mask

    def click(self, point: ArrayLike) -> None:
        clicked = self._nearest(_checked_point(point, "A click"))
        elsewhere = [click for click in self._clicks if click.cost[clicked] > 0]
        if len(elsewhere) < len(self._clicks):
            self._clicks = elsewhere
            return
        new = self._click_at(clicked)
        clicks = self._without_mistake(clicked, new) or [*self._clicks, new]
        if len(clicks) > MOST_CLICKS:
            raise InputError(
                f"A selection takes at most {MOST_CLICKS} clicks. Name it, or clear it."
            )
        self._clicks = clicks

    def _click_at(self, clicked: int) -> _Click:
        """A click just beside the selection mends its edge. It must not bring in the table that begins there."""
        chosen = self._chosen(self._clicks)
        thing, cost = self._thing_at(clicked)
        distances = np.linalg.norm(self._points[:, :3] - self._points[clicked, :3], axis=1)
        reach = np.inf if chosen[clicked] else REACH * distances[chosen].min(initial=np.inf)
        return _Click(not chosen[clicked], thing, distances <= reach, cost)

    def _without_mistake(self, clicked: int, new: _Click) -> list[_Click]:
        """The clicks but the one that the new click contradicts, or none. The first says what is taught, and stays."""
        for number, click in reversed(list(enumerate(self._clicks))[1:]):
            others = self._clicks[:number] + self._clicks[number + 1 :]
            same_thing = (click.thing & new.thing).sum() > SAME_THING * (
                click.thing | new.thing
            ).sum()
            if same_thing and self._chosen(others)[clicked] == new.adds:
                return others
        return []

    def _chosen(self, clicks: list[_Click]) -> Bools:
        """Where a click adds and another removes the same thing, it parts along the strongest border between them."""
        chosen = np.zeros(len(self._points), bool)
        added, removed = np.full(
            (2, len(chosen)), np.inf, np.float32
        )  # the cost from the nearest such click
        for adds, thing, within_reach, cost in clicks:
            if adds:
                taken = thing & within_reach & (cost <= removed)
                chosen |= taken
                added[taken] = np.minimum(added, cost)[taken]
            else:
                chosen &= ~(thing & (REMOVAL_HANDICAP * cost <= added))
                removed[thing], added[~chosen] = np.minimum(removed, cost)[thing], np.inf
        return chosen

    def _thing_at(self, clicked: int) -> tuple[Bools, Floats]:
        fovea = look_at(self._points, clicked, self._eye)
        looks = self._picture.lifted(fovea.of_point) if self._picture else None
        outputs = self._cutter.run(**cutter_inputs(fovea.nodes, fovea.graph, looks))
        logits = outputs["logits"][: len(fovea.nodes)]
        return (fovea.to_points(logits) > 0) | (fovea.of_point == 0), outputs["cost"][
            fovea.of_point
        ]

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
        raise InputError(
            f"{what} must be three numbers, x, y and z. Choose a spot where the sensor has a return."
        )
    return xyz
