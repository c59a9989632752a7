"""Labelled views as pictures, with a legend and a named box for each object."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch, Polygon

from fewshot_core.arrays import Array, Floats
from fewshot_core.io.fields import cloud_of
from fewshot_core.scenes.objects import Object
from fewshot_core.scenes.patches import is_picture
from fewshot_core.viz.painting import DIMMED, class_colour

MOST_DRAWN, MOST_NAMED = 100_000, 25


def draw_view(
    points: Array, level: Floats, names: Mapping[int, str], objects: Sequence[Object], title: str
) -> Figure:
    """`points` are as `painting.labelled_points` makes them. A camera's are drawn as its image; others from above."""
    figure = Figure((8, 6), 100, constrained_layout=True)
    axes, cloud = figure.subplots(), cloud_of(points)
    colours = (cloud[..., 3:] * np.where(points["label"] == 0, 0.8 / DIMMED, 1)[..., None]).clip(
        0, 1
    )
    if is_picture(cloud):
        axes.imshow(colours * np.isfinite(cloud[..., :1]))
        axes.set(xlabel="column", ylabel="row")
        outlines = [
            _around(np.column_stack(np.divmod(one.members, cloud.shape[1])[::-1]))
            for one in objects
        ]
    else:
        _draw_from_above(
            axes, np.concatenate([level[..., :3], colours], -1)[np.isfinite(level[..., 0])]
        )
        outlines = [one.corners()[:4, :2] for one in objects]
    for one, outline in zip(objects[:MOST_NAMED], outlines, strict=False):
        _draw_object(axes, one, outline)
    if names:
        patches = [Patch(color=_colour(label)) for label in names]
        legend = axes.legend(patches, names.values(), loc="upper left", bbox_to_anchor=(1, 1))
        for text in legend.get_texts():
            text.set_parse_math(False)
    axes.set_title(title, parse_math=False)
    return figure


def _draw_from_above(axes: Axes, points: Array) -> None:
    drawn = points[:: len(points) // MOST_DRAWN + 1]
    drawn = drawn[np.argsort(drawn[:, 2])]
    axes.scatter(drawn[:, 0], drawn[:, 1], 2, drawn[:, 3:], linewidths=0)
    axes.set(aspect="equal", xlabel="x (m)", ylabel="y (m)", facecolor="black")
    if len(drawn) > 100:  # a few far returns would shrink the rest to a dot
        low, high = np.percentile(drawn[:, :2], [0.5, 99.5], axis=0)
        axes.set(xlim=(low[0] - 0.5, high[0] + 0.5), ylim=(low[1] - 0.5, high[1] + 0.5))


def _draw_object(axes: Axes, one: Object, outline: Floats) -> None:
    axes.add_artist(Polygon(outline, fill=False, edgecolor="white"))
    tag = {"facecolor": _colour(one.label), "edgecolor": "white", "pad": 2}
    x, y = outline[0]
    axes.text(
        x,
        y,
        f"{one.name} {one.confidence:.0%}",
        size=9,
        va="top",
        bbox=tag,
        parse_math=False,
        clip_on=True,
    )


def _around(pixels: Array) -> Floats:
    (left, top), (right, bottom) = pixels.min(0), pixels.max(0)
    return np.array([[left, top], [right, top], [right, bottom], [left, bottom]], float)


def _colour(label: int) -> tuple[float, float, float]:
    red, green, blue = (channel / 255 for channel in class_colour(label))
    return red, green, blue
