"""Which pixels a mask selects, however it was painted and saved.

A mask whose object cannot be told from its background is refused: a wrong example would spoil
the class for good.
"""

from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageOps
from scipy import ndimage

from fewshot_core.arrays import Array, Bools, Ints
from fewshot_core.errors import InputError
from fewshot_core.io.images import (
    CHANNEL_ORDERS,
    decode_colour,
    known_encoding,
    open_picture,
    raw_pixels,
)

FILE_FORMATS = ["PNG", "JPEG", "BMP", "TIFF", "PPM", "WEBP", "GIF"]
GREY_TYPES = {"mono8": "u1", "8uc1": "u1", "mono16": "u2", "16uc1": "u2"}

# Levels are those of an 8-bit channel.
WHITE = 255
MAX_CLASS_ID = 64  # an image no brighter than this holds ids rather than paint
NOISE_LEVELS = 12  # that lossy compression adds to a flat area
MAX_HARD_LEVELS = 12  # distinct ones, in a mask without soft edges or noise
MAX_PAINT_VARIATION = 64  # levels
MAX_GREY_TINT = 48  # levels between the channels of what still counts as white, grey or black

EDGE_WIDTH = 5  # pixels; a narrower band of an in-between tone is a soft or ringing edge
MAX_THIRD_TONE_SHARE = 0.1  # of the painted area
MIN_EVEN_SHARE = 0.75  # of the painted area, for it to count as flat paint
MIN_BACKGROUND_SHARE = 0.05  # of the image
MAX_BORDER_SHARE = 0.6  # of the image's border, that white paint may cover
MAX_AREA_SHARE = 0.75  # of the image, likewise

HOW_TO_PAINT = "Paint the object white, on black."
LIKE_A_PHOTOGRAPH = (
    "The mask has many colours, like a photograph, so its object cannot be told from its "
    f"background. {HOW_TO_PAINT}"
)


def read_mask(path: Path) -> Bools:
    """[H, W], from an image file."""
    try:
        with path.open("rb") as file:
            picture = ImageOps.exif_transpose(open_picture(file, FILE_FORMATS))
    except OSError as error:
        cause = error.strerror or "it is damaged, or not an image"
        raise InputError(f"Cannot read the mask {path}: {cause}. Save it as a PNG.") from error
    assert picture is not None
    return selected_pixels(_as_rgba(picture))


def decode_mask(message: Any) -> Bools:
    """[H, W], from a sensor_msgs/Image."""
    encoding = known_encoding(message, (*GREY_TYPES, *CHANNEL_ORDERS), "mask")
    if encoding in GREY_TYPES:
        grey = raw_pixels(message, GREY_TYPES[encoding], channels=1)[..., 0]
        return selected_pixels(_grey_as_rgba(grey))

    colours = decode_colour(message)
    alpha = np.full(colours.shape[:2], WHITE, np.uint8)
    if "a" in CHANNEL_ORDERS[encoding]:
        alpha = raw_pixels(message, "u1", channels=4)[..., 3]
    return selected_pixels(np.dstack([colours, alpha]))


def selected_pixels(rgba: Array) -> Bools:
    """[H, W, 4] bytes as [H, W]."""
    colours = rgba[..., :3].astype(np.int16)
    alpha = rgba[..., 3]
    is_opaque = alpha > alpha.max() // 2
    if is_opaque.any() and not is_opaque.all():
        if not _is_paint_on_black(colours[is_opaque]):
            return _unless_inverted(is_opaque, "opaque")
        colours[~is_opaque] = 0

    if _holds_class_ids(colours):
        return _class_ids(colours)
    background, paint = _two_tones(colours)
    painted = _painted(colours, background)
    is_flat = _is_one_paint(colours[painted], NOISE_LEVELS)
    if is_flat and _is_tinted(paint) and not _is_tinted(background):
        return painted  # nobody paints the background red, so this is never inverted
    return _unless_inverted(painted, "bright")


def _as_rgba(picture: Image.Image) -> Array:
    if picture.mode == "F":
        return _grey_as_rgba(np.nan_to_num(np.asarray(picture)) * WHITE)
    if picture.mode.startswith("I"):
        return _grey_as_rgba(np.asarray(picture))
    return np.asarray(picture.convert("RGBA"))


def _grey_as_rgba(grey: Array) -> Array:
    """More than 8 bits are clipped, not scaled, which keeps small class ids."""
    levels = grey.clip(0, WHITE).astype(np.uint8)
    return np.dstack([levels, levels, levels, np.full_like(levels, WHITE)])


def _is_paint_on_black(colours: Ints) -> bool:
    """Of [N, 3] opaque pixels: whether they are a whole mask inside a transparent margin."""
    is_black = ~colours.any(axis=-1)
    return bool(is_black.mean() > 0.5 and colours.max() > MAX_CLASS_ID)


def _is_one_paint(colours: Ints, tolerance: int) -> bool:
    """Of [N, 3] colours. Soft edges and compression may vary the rest."""
    usual = np.median(colours, axis=0).astype(np.int16)
    return bool(np.mean(_distance(colours, usual) <= tolerance) > MIN_EVEN_SHARE)


def _is_tinted(colours: Ints) -> Bools:
    return np.ptp(colours, axis=-1) > MAX_GREY_TINT


def _holds_class_ids(colours: Ints) -> bool:
    """Dark, and in even patches, which dark paint that was saved with loss is not."""
    if colours.max() > MAX_CLASS_ID:
        return False
    levels = colours.max(axis=-1)
    if _has_few_levels(levels):
        return True
    is_even = ndimage.morphological_gradient(levels, size=2) == 0
    return bool(is_even[levels > 0].mean() > MIN_EVEN_SHARE)


def _class_ids(colours: Ints) -> Bools:
    selected = np.any(colours, axis=-1)
    if not selected.any():
        raise InputError(f"The mask is all black, so it selects no point. {HOW_TO_PAINT}")
    if selected.all():
        raise InputError(f"The mask has no black background. {HOW_TO_PAINT}")
    return selected


def _two_tones(colours: Ints) -> tuple[Ints, Ints]:
    """The colours of the background and of the paint."""
    commonest = _commonest(colours.reshape(-1, 3))
    distance = _distance(colours, commonest)
    if distance.max() <= NOISE_LEVELS:
        raise InputError(f"The mask is all one colour, so it shows no object. {HOW_TO_PAINT}")
    other = _commonest(colours[distance > distance.max() // 2])

    # A grey lies behind a colour. Of two greys or two colours, the darker lies behind.
    background, paint = sorted([commonest, other], key=lambda tone: (_is_tinted(tone), tone.sum()))
    return background, paint


def _painted(colours: Ints, background: Ints) -> Bools:
    distance = _distance(colours, background)
    is_background = distance <= NOISE_LEVELS
    is_paint = distance > distance.max() // 2
    if is_background.mean() < MIN_BACKGROUND_SHARE and not _has_few_levels(distance):
        raise InputError(LIKE_A_PHOTOGRAPH)

    # On a clean black, anything else is selected: several paints, ids, or a cut-out photograph.
    is_paint_flat = not np.ptp(colours[is_paint], axis=0).any()
    is_clean = _has_sharp_outline(distance) or (is_paint_flat and _has_few_levels(distance))
    if is_clean and not background.any():
        return distance > 0

    in_between = ~is_background & ~is_paint
    third_tone = ndimage.binary_opening(in_between, np.ones((EDGE_WIDTH, EDGE_WIDTH)))
    has_third_tone = third_tone.sum() > MAX_THIRD_TONE_SHARE * is_paint.sum()
    if has_third_tone or not _is_one_paint(colours[is_paint], MAX_PAINT_VARIATION):
        raise InputError(LIKE_A_PHOTOGRAPH)
    return is_paint


def _has_sharp_outline(brightness: Ints) -> bool:
    """A shadow fades into black, and so does the noise of lossy compression."""
    is_lit = brightness > 0
    outline = is_lit & ~ndimage.binary_erosion(is_lit, border_value=True)
    return bool(outline.any() and np.median(brightness[outline]) > NOISE_LEVELS)


def _has_few_levels(levels: Ints) -> bool:
    """Soft edges and compression leave many levels; a few paints or class ids do not."""
    return len(np.flatnonzero(np.bincount(levels.ravel()))) <= MAX_HARD_LEVELS


def _unless_inverted(selected: Bools, appearance: str) -> Bools:
    """A white wall around a black picture looks just like a black chair on white paper."""
    border = np.concatenate([selected[0], selected[-1], selected[:, 0], selected[:, -1]])
    if border.mean() > MAX_BORDER_SHARE or selected.mean() > MAX_AREA_SHARE:
        raise InputError(
            f"The mask looks inverted: its {appearance} part covers {selected.mean():.0%} of it "
            f"and {border.mean():.0%} of its border. {HOW_TO_PAINT} "
            "If that part is the object, as a wall may be, paint it red on black."
        )
    return selected


def _commonest(colours: Ints) -> Ints:
    """Of [N, 3] colours."""
    shape = (WHITE + 1,) * 3
    codes, counts = np.unique(np.ravel_multi_index(tuple(colours.T), shape), return_counts=True)
    return np.array(np.unravel_index(codes[counts.argmax()], shape), np.int16)


def _distance(colours: Ints, colour: Ints) -> Ints:
    return abs(colours - colour).max(axis=-1)
