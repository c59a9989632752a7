"""sensor_msgs/Image and CompressedImage as arrays. It takes rclpy's messages and a bag's alike."""

import io
import struct
import warnings
from typing import Any

import numpy as np
from PIL import Image

from fewshot_core.arrays import Array, Bools, Floats
from fewshot_core.errors import InputError
from fewshot_core.io.limits import check_pixels

DEPTHS = {
    "16uc1": ("u2", 0.001),
    "mono16": ("u2", 0.001),
    "32fc1": ("f4", 1.0),
}  # type; metres a unit
COLOURS = {
    "rgb8": (3, [0, 1, 2]),
    "bgr8": (3, [2, 1, 0]),
    "rgba8": (4, [0, 1, 2]),
    "bgra8": (4, [2, 1, 0]),
    "mono8": (1, [0, 0, 0]),
}  # channels; those of red, green and blue
MASKS = {"mono8": "u1", "8uc1": "u1", "mono16": "u2", "16uc1": "u2"}
DEPTH_HEADER = struct.Struct(
    "<iff"
)  # before the PNG of a compressedDepth: a format, and two constants for 32FC1


def encoding_of(message: Any) -> str:
    """A compressed image's format reads "rgb8; jpeg compressed bgr8", "16UC1; compressedDepth png" or just "jpeg"."""
    return (
        str(message.format.partition(";")[0] if _is_compressed(message) else message.encoding)
        .strip()
        .lower()
    )


def is_depth(encoding: str) -> bool:
    return encoding in DEPTHS


def is_colour(encoding: str) -> bool:
    return encoding in ("jpeg", "jpg", "png") or (encoding in COLOURS and encoding != "mono8")


def decode_depth(message: Any) -> Floats:
    kind, unit = _known(message, DEPTHS, "depth")
    with np.errstate(all="ignore"):
        if not _is_compressed(message):
            return _pixels(message, kind, 1)[..., 0] * np.float32(unit)
        data, has_header = bytes(message.data), "compressedDepth" in message.format
        values = np.asarray(
            _picture(data[DEPTH_HEADER.size * has_header :], message.format, "depth"), np.float32
        )
        if kind == "u2":
            return values * np.float32(unit)
        _, scale, shift = DEPTH_HEADER.unpack_from(data)
        return np.where(values > 0, scale / (values - shift), np.nan)


def decode_colour(message: Any) -> Array:
    """[H, W, 3] bytes."""
    if _is_compressed(message):
        return np.asarray(_picture(bytes(message.data), message.format, "colour").convert("RGB"))
    channels, order = _known(message, COLOURS, "colour")
    return _pixels(message, "u1", channels)[..., order]


def decode_mask(message: Any) -> Bools:
    return _pixels(message, _known(message, MASKS, "mask"), 1)[..., 0] > 0


def _is_compressed(message: Any) -> bool:
    return hasattr(message, "format")


def _known(message: Any, encodings: dict[str, Any], role: str) -> Any:
    if (encoding := encoding_of(message)) not in encodings:
        raise InputError(
            f"The {role} image's encoding is {encoding[:40]!r}. Send one of {', '.join(encodings)}."
        )
    return encodings[encoding]


def _picture(data: bytes, stated: str, role: str) -> Image.Image:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", Image.DecompressionBombWarning)
            image = Image.open(io.BytesIO(data), formats=["PNG", "JPEG"])
        check_pixels(*image.size)
        if role == "depth" and not image.mode.startswith("I"):
            raise OSError("it does not have 16 bits")
        image.load()
    except InputError:
        raise
    except (OSError, SyntaxError, ValueError, Image.DecompressionBombError) as error:
        wanted = "PNG" if role == "depth" else "JPEG or PNG"
        raise InputError(
            f"The {role} image in {stated[:60]!r} cannot be read: {error}. Send {wanted}."
        ) from error
    return image


def _pixels(message: Any, kind: str, channels: int) -> Array:
    value = np.dtype((">" if message.is_bigendian else "<") + kind)
    data = np.frombuffer(message.data, np.uint8)
    height, width, pixel = message.height, message.width, channels * value.itemsize
    step = max(message.step, width * pixel)
    if not height * width or len(data) < (height - 1) * step + width * pixel:
        raise InputError(
            f"A {width} x {height} {message.encoding} image came with {len(data)} bytes. Fix its sender."
        )
    check_pixels(width, height)
    return np.ndarray((height, width, channels), value, data, strides=(step, pixel, value.itemsize))
