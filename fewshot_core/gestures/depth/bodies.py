"""Cuts a body out of a range image: the surfaces that hang together where something moved."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from fewshot_core.arrays import Bools, Floats, Ints
from fewshot_core.gestures.clips import middle
from fewshot_core.gestures.depth.range_image import RangeImage, nearest_around

MAX_RANGE = 5.5  # metres
MIN_HEIGHT = 0.15  # metres; the floor would join everything
MAX_HEIGHT = 2.6  # metres
EDGE_GAP = 0.14  # metres of range between pixels that are not of one surface
SEARCH_RADIUS = 0.8  # metres along the ground, around the motion
MOVED_SURFACE_WEIGHT = 3.0  # a surface that has moved is that much likelier to be the trunk
TRUNK_RADIUS = 0.4  # metres; a surface that lies mostly within it is a piece of the body
REACH = 1.0  # metres from the middle of a body
MIN_AREA = 0.04  # square metres, of a body
TINY_AREA = 1e-9  # square metres


@dataclass(frozen=True)
class Pixels:
    indices: Ints  # [N], in the flattened image
    xyz: Floats  # [N, 3]
    areas: Floats  # [N] square metres

    @classmethod
    def of(cls, image: RangeImage, mask: Bools) -> "Pixels":
        """Those of the mask that could be a person's."""
        indices = np.flatnonzero(mask)
        xyz = image.xyz.reshape(-1, 3).take(indices, axis=0)
        ranges = image.ranges.take(indices)
        pixels = cls(indices, xyz, image.pitch[0] * image.pitch[1] * np.square(ranges))
        return pixels.only(_could_be_person(ranges, xyz[:, 2]))

    def only(self, kept: Bools) -> "Pixels":
        return Pixels(self.indices[kept], self.xyz.compress(kept, axis=0), self.areas[kept])


@dataclass(frozen=True)
class Body:
    place: Floats  # x and y of its middle
    pixels: Pixels


class ConnectedParts:
    """The parts of an image that hang together in depth. `moved` marks pixels that just came."""

    def __init__(self, image: RangeImage, moved: Bools) -> None:
        is_behind_edge = image.ranges > nearest_around(image.ranges) + EDGE_GAP
        inside = _could_be_person(image.ranges, image.xyz[..., 2]) & ~is_behind_edge
        labels, count = ndimage.label(inside)
        self._pixels = Pixels.of(image, inside)
        self._labels = labels[inside].astype(np.intp)
        self._has_moved = np.bincount(labels[moved], minlength=count + 1) > 1
        self._areas = np.bincount(self._labels, self._pixels.areas, count + 1) + TINY_AREA

    def body_at(self, seed: Floats) -> Body | None:
        """Of whoever moves at this x and y."""
        is_near = ground_distances(self._pixels.xyz, seed) < SEARCH_RADIUS
        if not is_near.any():
            return None
        near = self._share_of_each(is_near)
        weights = np.where(self._has_moved, MOVED_SURFACE_WEIGHT, np.square(near))
        trunk = (weights * near * self._areas).argmax()
        place = middle(self._pixels.xyz.compress(is_near & (self._labels == trunk), axis=0)[:, :2])

        distances = ground_distances(self._pixels.xyz, place)
        in_reach = distances < REACH
        is_central = self._share_of_each(distances < TRUNK_RADIUS) > 0.5
        is_piece = is_central | self._has_moved
        is_piece[trunk] = True
        pixels = self._pixels.only(in_reach & is_piece[self._labels])
        return Body(place, pixels) if pixels.areas.sum() > MIN_AREA else None

    def _share_of_each(self, chosen: Bools) -> Floats:
        chosen_areas = np.bincount(self._labels, self._pixels.areas * chosen, len(self._areas))
        return chosen_areas / self._areas


def ground_distances(xyz: Floats, place: Floats) -> Floats:
    return np.sqrt(np.square(xyz[:, 0] - place[0]) + np.square(xyz[:, 1] - place[1]))


def _could_be_person(ranges: Floats, heights: Floats) -> Bools:
    return (ranges < MAX_RANGE) & (heights > MIN_HEIGHT) & (heights < MAX_HEIGHT)
