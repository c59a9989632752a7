"""A segmentation as coloured points, for the topic and for files."""

import colorsys

import numpy as np

from fewshot_core.arrays import Array, Floats
from fewshot_core.io.fields import packed_rgb, with_fields
from fewshot_core.scenes.segmentation import Segmentation

GOLDEN_TURN = 0.381966  # of the colour wheel: each new hue falls in the widest gap
DIMMED, GREY = 0.4, 0.6


def class_colour(label: int) -> tuple[int, ...]:
    """Red, green and blue in 0..255. It follows from the label alone, so it never changes."""
    colour = colorsys.hsv_to_rgb(
        (label - 1) * GOLDEN_TURN % 1, 0.9 if (label - 1) % 16 < 8 else 0.5, 1.0
    )
    return tuple(round(255 * channel) for channel in colour)


def labelled_points(cloud: Floats, found: Segmentation) -> Array:
    """x, y, z, rgb, label and confidence. The labels are the library's, which never change."""
    labels = np.array([0, *(taught.label for taught in found.classes)], np.uint16)
    palette = packed_rgb(np.array([class_colour(label) for label in labels.tolist()]))
    own = cloud[..., 3:] if cloud.shape[-1] == 6 else np.full(3, GREY)
    rgb = np.where(found.labels > 0, palette.take(found.labels), packed_rgb(own * (255 * DIMMED)))
    x, y, z = np.moveaxis(cloud[..., :3], -1, 0)
    return with_fields(
        x=x, y=y, z=z, rgb=rgb, label=labels.take(found.labels), confidence=found.confidence
    )
