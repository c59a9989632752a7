"""sensor_msgs/Image as arrays. It takes rclpy's messages and a bag's alike."""

from typing import Any

import numpy as np

from fewshot_core.arrays import Array, Bools, Floats
from fewshot_core.clouds.depth import Camera, with_colour
from fewshot_core.errors import InputError

DEPTHS = {"16uc1": ("u2", 0.001), "mono16": ("u2", 0.001), "32fc1": ("f4", 1.0)}  # type; metres a unit
COLOURS = {
    "rgb8": (3, [0, 1, 2]),
    "bgr8": (3, [2, 1, 0]),
    "rgba8": (4, [0, 1, 2]),
    "bgra8": (4, [2, 1, 0]),
    "mono8": (1, [0, 0, 0]),
}  # channels; those of red, green and blue
MASKS = {"mono8": "u1", "8uc1": "u1", "mono16": "u2", "16uc1": "u2"}


def cloud_from_images(depth: Any, info: Any, colour: Any | None) -> Floats:
    """An organised cloud in the optical frame. The colour image must be aligned with the depth."""
    metres = decode_depth(depth)
    across, down = (
        size / (stated or size or 1) for size, stated in [(depth.width, info.width), (depth.height, info.height)]
    )
    fx, _, cx, _, fy, cy = map(float, info.k[:6])
    xyz = Camera(fx * across, fy * down, (cx + 0.5) * across - 0.5, (cy + 0.5) * down - 0.5).unproject(metres)
    return xyz if colour is None else with_colour(xyz, decode_colour(colour))


def decode_depth(message: Any) -> Floats:
    kind, unit = _known(message, DEPTHS, "depth")
    with np.errstate(invalid="ignore"):
        return _pixels(message, kind, 1)[..., 0] * np.float32(unit)


def decode_colour(message: Any) -> Floats:
    channels, order = _known(message, COLOURS, "colour")
    return _pixels(message, "u1", channels)[..., order] / np.float32(255)


def decode_mask(message: Any) -> Bools:
    return _pixels(message, _known(message, MASKS, "mask"), 1)[..., 0] > 0


def _known(message: Any, encodings: dict[str, Any], role: str) -> Any:
    if message.encoding.lower() not in encodings:
        raise InputError(f"The {role} image's encoding is {message.encoding!r}. Send one of {', '.join(encodings)}.")
    return encodings[message.encoding.lower()]


def _pixels(message: Any, kind: str, channels: int) -> Array:
    value, data = np.dtype((">" if message.is_bigendian else "<") + kind), np.frombuffer(message.data, np.uint8)
    height, width, pixel = message.height, message.width, channels * value.itemsize
    step = max(message.step, width * pixel)
    if not height * width or len(data) < (height - 1) * step + width * pixel:
        raise InputError(f"A {width} x {height} {message.encoding} image came with {len(data)} bytes. Fix its sender.")
    return np.ndarray((height, width, channels), value, data, strides=(step, pixel, value.itemsize))
