"""A segmentation as coloured points, for the topic and for files."""

import colorsys

import numpy as np

from fewshot_core.arrays import Array, Floats
from fewshot_core.io.fields import packed_rgb, with_fields
from fewshot_core.scenes.segmentation import Segmentation

GOLDEN_TURN = 0.381966  # of the colour wheel: each new hue falls in the widest gap
HUES_PER_SATURATION = 8
SATURATIONS = (0.9, 0.5)
DIMMED = 0.4  # of the background's own brightness
GREY = 0.6  # for points without a colour
SHADED_PERCENTILES = (2, 98)


def class_colour(label: int) -> tuple[int, ...]:
    """Red, green and blue in 0..255. It follows from the label alone, so it never changes."""
    hue = (label - 1) * GOLDEN_TURN % 1
    saturation = SATURATIONS[(label - 1) // HUES_PER_SATURATION % len(SATURATIONS)]
    return tuple(round(255 * channel) for channel in colorsys.hsv_to_rgb(hue, saturation, 1.0))


def class_rgb(label: int) -> tuple[float, float, float]:
    """The same in 0..1."""
    red, green, blue = class_colour(label)
    return red / 255, green / 255, blue / 255


def greys(values: Floats, darkest: float, lightest: float) -> Floats:
    """Shades for points without colours. A few strays do not flatten the rest."""
    return np.interp(values, np.percentile(values, SHADED_PERCENTILES), [darkest, lightest])


def labelled_points(cloud: Floats, found: Segmentation) -> Array:
    """x, y, z, rgb, label, confidence and instance. The labels are the library's."""
    labels = np.array([0, *(taught.label for taught in found.classes)], np.uint16)
    palette = packed_rgb(np.array([class_colour(label) for label in labels.tolist()]))
    own_colours = cloud[..., 3:] if cloud.shape[-1] == 6 else np.full(3, GREY)
    background = packed_rgb(own_colours * (255 * DIMMED))
    return with_fields(
        x=cloud[..., 0],
        y=cloud[..., 1],
        z=cloud[..., 2],
        rgb=np.where(found.labels > 0, palette.take(found.labels), background),
        label=labels.take(found.labels),
        confidence=found.confidence,
        instance=found.instances,
    )
