"""Labelled points as a picture with a legend."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from fewshot_core.arrays import Array
from fewshot_core.clouds.fields import cloud_of
from fewshot_core.scenes.painting import DIMMED, class_colour
from fewshot_core.scenes.patches import is_picture

MOST_DRAWN = 200_000


def save_picture(path: Path, points: Array, names: Mapping[int, str], title: str) -> None:
    """`points` are as `painting.labelled_points` makes them. A camera's are drawn as its image; others from above."""
    figure = Figure((8, 6), layout="constrained")
    axes, cloud = figure.subplots(), cloud_of(points)
    cloud[points["label"] == 0, 3:] *= 0.8 / DIMMED
    if is_picture(cloud):
        axes.imshow(cloud[..., 3:].clip(0, 1) * np.isfinite(cloud[..., :1]))
        axes.set_axis_off()
    else:
        _draw_from_above(axes, cloud[np.isfinite(cloud[..., 0])])
    patches = [Patch(color=tuple(np.array(class_colour(label)) / 255)) for label in names]
    for text in figure.legend(patches, names.values(), loc="outside right upper").get_texts():
        text.set_parse_math(False)
    axes.set_title(title, parse_math=False)
    figure.savefig(path, dpi=100)


def _draw_from_above(axes: Axes, points: Array) -> None:
    drawn = points[:: len(points) // MOST_DRAWN + 1]
    drawn = drawn[np.argsort(drawn[:, 2])]
    axes.scatter(drawn[:, 0], drawn[:, 1], 2, drawn[:, 3:].clip(0, 1), linewidths=0)
    axes.set(aspect="equal", xlabel="x (m)", ylabel="y (m)", facecolor="black")
    if len(drawn) > 100:  # a few far returns would shrink the rest to a dot
        low, high = np.percentile(drawn[:, :2], [0.5, 99.5], axis=0)
        axes.set(xlim=(low[0] - 0.5, high[0] + 0.5), ylim=(low[1] - 0.5, high[1] + 0.5))
