"""A view with its way up, and the ways of saying which of its points are the thing to teach."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike
from scipy import ndimage

from fewshot_core.arrays import Bools, Floats
from fewshot_core.errors import InputError
from fewshot_core.geometry.gravity import GravityAligner
from fewshot_core.geometry.poses import transform
from fewshot_core.io.fields import labels_of
from fewshot_core.io.views import View, at_places, same_proportions
from fewshot_core.scenes.click_selection import USUAL_EYE


class LevelView:
    """`pose` takes the sensor's frame to one with z up from the floor, in which `cloud` is."""

    def __init__(self, raw: View, pose: Floats) -> None:
        self.raw, self.pose, self.cloud = raw, pose, raw.levelled(pose)

    @classmethod
    def by(cls, aligner: GravityAligner, view: View) -> "LevelView":
        return cls(view, aligner.to_level(view.cloud, view.frame, view.time))

    @property
    def eye(self) -> ArrayLike:
        """A cloud whose origin is on the floor does not say where its sensor was."""
        return self.pose[:3, 3] if self.pose[2, 3] > 0.05 else self.pose[:3, 3] + USUAL_EYE

    def to_level(self, point: ArrayLike) -> Floats:
        return transform(self.pose, np.array(point, float))

    def in_box(self, centre: Sequence[float], size: Sequence[float]) -> Bools:
        """An upright box, with its centre in the sensor's frame. Its size is length, width and height."""
        if not all(edge > 0 for edge in size):
            raise InputError(
                f"A box of size {tuple(size)} holds nothing. Give three lengths in metres."
            )
        return (abs(self.cloud[..., :3] - self.to_level(centre)) <= np.array(size) / 2).all(-1)

    def in_image(self, mask: Bools) -> Bools:
        """A mask over the camera's colour picture, at any resolution."""
        if self.cloud.ndim != 3:
            raise InputError(
                "An image mask needs an organised cloud or depth images. Use a click or a box."
            )
        if self.raw.in_colour is not None:
            return at_places(mask, self.raw.in_colour) & np.isfinite(self.cloud[..., 0])
        if not same_proportions(mask.shape, self.cloud.shape):
            sizes = [f"{shape[1]} x {shape[0]}" for shape in (mask.shape, self.cloud.shape)]
            raise InputError(
                f"The mask is {sizes[0]} but the view is {sizes[1]}. Draw it on the camera's picture."
            )
        height, width = self.cloud.shape[:2]
        return at_places(
            mask, (np.dstack(np.meshgrid(range(width), range(height))) + 0.5) / [width, height]
        )

    def labelled(self, labels: Sequence[int] | None = None) -> Bools:
        """The points with one of these values in their `label` field, or with any but 0."""
        if self.raw.fields is None:
            raise InputError("A camera's images have no field 'label'.")
        return (
            np.isin(labels_of(self.raw.fields), labels)
            if labels
            else labels_of(self.raw.fields) > 0
        )


def depth_within(mask: Bools) -> Floats:
    """Each pixel's distance to the mask's border."""
    return ndimage.distance_transform_edt(np.pad(mask, 1))[1:-1, 1:-1]


def middle_of(mask: Bools) -> tuple[int, int]:
    """The row and column at which a careful person would click."""
    return divmod(int(depth_within(mask).argmax()), mask.shape[1])
