"""One look of a sensor, from a cloud or from a camera's images."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from fewshot_core.arrays import Array, Bools, Floats
from fewshot_core.errors import InputError
from fewshot_core.geometry.depth import Camera
from fewshot_core.geometry.poses import transform
from fewshot_core.geometry.transforms import TransformBuffer
from fewshot_core.io.fields import cloud_of
from fewshot_core.io.images import decode_colour, decode_depth

GREY = np.uint8(128)
UNALIGNED = "The colour image is not aligned with the depth, so it is left out. Give its camera_info too (color_info)."


@dataclass(frozen=True)
class View:
    time: float
    frame: str
    cloud: Floats  # [..., 3], or [..., 6] with colours; in the sensor's own axes
    fields: Array | None = None  # the points as they came, if they came as points
    in_colour: Floats | None = (
        None  # [H, W, 2] places in the picture of a separate colour camera, across and down, 0..1
    )
    warning: str = ""

    def levelled(self, pose: Floats) -> Floats:
        """What a separate colour camera does not see is left out, as nothing is known of its looks."""
        level = transform(pose, self.cloud)
        if self.in_colour is not None:
            level[_outside(self.in_colour), :3] = np.nan
        return level


class Images(NamedTuple):
    """Messages: rclpy's or a bag's."""

    depth: Any
    info: Any
    colour: Any = None
    colour_info: Any = None


def view_of_points(time: float, frame: str, points: Array) -> View:
    return View(time, frame, cloud_of(points), points)


def view_of_images(
    time: float, images: Images, transforms: TransformBuffer, to_colour: Floats | None = None
) -> View:
    """An organised cloud in the depth's optical frame. `to_colour` is the pose between the cameras, if not from TF."""
    depth = decode_depth(images.depth)
    camera, frame = Camera.of(images.info, depth.shape), images.depth.header.frame_id
    plain = View(time, frame, camera.unproject(depth))
    if images.colour is None:
        return plain
    colours = decode_colour(images.colour)
    colour_frame = images.colour.header.frame_id or frame
    warning = ""
    same_frame = colour_frame.lstrip("/") == frame.lstrip("/") and to_colour is None
    if images.colour_info is None:
        aligned = same_frame and same_proportions(depth.shape, colours.shape)
        return (
            _coloured(plain, _resized(colours, depth.shape))
            if aligned
            else replace(plain, warning=UNALIGNED)
        )
    if same_frame and Camera.of(images.colour_info, depth.shape).resembles(camera):
        return _coloured(plain, _resized(colours, depth.shape))
    if to_colour is None:
        try:
            to_colour = transforms.lookup(colour_frame, frame, time=0.0)
        except InputError:
            to_colour = np.eye(4)
            warning = f"TF has no way from {frame!r} to {colour_frame!r}, so colours may be off. Publish the camera's TF."
    # A pixel without depth gets the colour that it would have at the usual depth, which keeps the picture whole.
    known = np.isfinite(plain.cloud[..., 2])
    filled = np.where(known, depth, np.median(depth[known][::50]) if known.any() else 1)
    places = (
        Camera.of(images.colour_info, colours.shape).project(
            transform(to_colour, camera.unproject(filled))
        )
        + 0.5
    ) / colours.shape[1::-1]
    seen = np.where(_outside(places)[..., None], GREY, at_places(colours, places))
    return replace(_coloured(plain, seen), in_colour=places, warning=warning)


def at_places(picture: Array, places: Floats) -> Array:
    """A picture's pixels at [..., 2] places in 0..1; beyond those, at its edge."""
    sizes = np.array(picture.shape[1::-1])
    column, row = np.moveaxis((places * sizes).clip(0, sizes - 1).astype(np.intp), -1, 0)
    return picture[row, column]


def same_proportions(first: tuple[int, ...], second: tuple[int, ...]) -> bool:
    return abs(first[0] * second[1] / (first[1] * second[0]) - 1) <= 0.03


def _outside(places: Floats) -> Bools:
    return np.maximum(abs(places[..., 0] - 0.5), abs(places[..., 1] - 0.5)) > 0.5


def _resized(colours: Array, shape: tuple[int, ...]) -> Array:
    return np.asarray(
        Image.fromarray(colours).resize((shape[1], shape[0]), Image.Resampling.BILINEAR)
    )


def _coloured(view: View, colours: Array) -> View:
    return replace(view, cloud=np.dstack([view.cloud, colours / np.float32(255)]))
