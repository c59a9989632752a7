"""Labelled views as pictures, with a legend and a named box for each object."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch, Polygon

from fewshot_core.arrays import Array, Bools, Floats
from fewshot_core.io.fields import cloud_of, field
from fewshot_core.scenes.inputs import is_picture
from fewshot_core.scenes.level_view import LevelView
from fewshot_core.scenes.objects import Object
from fewshot_core.scenes.plan_view import PlanView, drawing_order, has_image
from fewshot_core.scenes.segmentation import Segmentation
from fewshot_core.viz.lettering import Tag, draw_tags, legible
from fewshot_core.viz.painting import DIMMED, class_rgb, greys, labelled_points

FIGURE_INCHES = (8, 6)
DOTS_PER_INCH = 100
MAX_DRAWN_POINTS = 100_000
MAX_NAMED_OBJECTS = 25
BACKGROUND_BRIGHTNESS = 0.8
GREYS = (0.25, 0.9)  # the darkest and the lightest
BORDER_BRIGHTNESS = 0.25  # of the line between two objects


def draw_segmentation(view: LevelView, found: Segmentation, title: str) -> Figure:
    names = {taught.label: taught.name for taught in found.classes}
    # A limit of range must not move the columns and rows that a later click refers to.
    whole_cloud = view.raw.levelled(view.pose)
    points = labelled_points(view.raw.cloud, found)
    return draw_view(points, whole_cloud, names, found.objects, title)


def draw_view(
    points: Array, level: Floats, names: Mapping[int, str], objects: Sequence[Object], title: str
) -> Figure:
    """`points` are as `painting.labelled_points` makes them, and `level` is their level cloud.

    A camera's are drawn as its image, others from above. An organised LiDAR's are drawn both ways.
    The axes named column and row are those of a click.
    """
    figure = Figure(FIGURE_INCHES, DOTS_PER_INCH, constrained_layout=True)
    has_rings = not is_picture(level) and has_image(cloud_of(points))
    if has_rings:
        axes, below = figure.subplots(2, gridspec_kw={"height_ratios": [1, 2]})
    else:
        axes = below = figure.subplots()
    draw_legend(axes, names)
    axes.set_title(legible(title))
    if is_picture(level):
        _draw_image(axes, points, objects[:MAX_NAMED_OBJECTS])
    elif has_rings:
        _draw_image(axes, points, objects=[])
        axes.set_aspect("auto")
        _draw_plan(below, points, level, objects, is_clickable=False)
    else:
        _draw_plan(axes, points, level, objects, is_clickable=True)
    return figure


def _draw_image(axes: Axes, points: Array, objects: Sequence[Object]) -> None:
    xyz = cloud_of(points)[..., :3]
    colours = _colours(points, shading=-np.log(np.linalg.norm(xyz, axis=-1)))
    colours[~np.isfinite(xyz[..., 0])] = 0
    instances = field(points, "instance")
    if instances is not None:
        colours[_borders(instances)] *= BORDER_BRIGHTNESS
    axes.imshow(colours)
    axes.set(xlabel="column", ylabel="row")
    for one in objects:
        rows, columns = np.divmod(one.members, points.shape[1])
        _draw_box(axes, one, _rectangle_around(columns, rows))


def _draw_plan(
    axes: Axes, points: Array, level: Floats, objects: Sequence[Object], is_clickable: bool
) -> None:
    plan = PlanView(level)
    valid = np.isfinite(level[..., :3]).all(-1)
    stride = valid.sum() // MAX_DRAWN_POINTS + 1
    xyz = level[valid][::stride, :3]
    colours = _colours(points, shading=level[..., 2])[valid][::stride]
    order = np.argsort(drawing_order(xyz), kind="stable")
    columns, rows = plan.to_pixels(xyz[order]).T
    axes.scatter(columns, rows, s=2, c=colours[order], linewidths=0)
    axes.set(aspect="equal", facecolor="black", xlim=(0, plan.columns), ylim=(plan.rows, 0))
    caption = f"from above, {plan.columns * plan.metres_per_pixel:.1f} m across"
    if is_clickable:
        axes.set(xlabel=f"column ({caption})", ylabel="row")
    else:
        axes.set(xlabel=caption, xticks=[], yticks=[])
    _draw_footprints(axes, plan, objects)


def _draw_footprints(axes: Axes, plan: PlanView, objects: Sequence[Object]) -> None:
    """Seen from above, most things are smaller than their tags, and some than a white line."""
    outlines = [plan.to_pixels(one.corners()[:4]) for one in objects]
    tags = []
    for one, outline in zip(objects, outlines, strict=True):
        colour = class_rgb(one.label)
        axes.add_artist(Polygon(outline, fill=False, edgecolor=colour))
        tags.append(Tag(_caption(one), colour, outline))
    draw_tags(axes, tags[:MAX_NAMED_OBJECTS], outlines)


def _colours(points: Array, shading: Floats) -> Floats:
    """Each class has its colour. A background without colours is greys that follow `shading`."""
    colours = cloud_of(points)[..., 3:]
    is_background = (points["label"] == 0) & np.isfinite(shading)
    background = colours[is_background]
    if not len(background):
        return colours
    if (background == background[0]).all():
        colours[is_background] = greys(shading[is_background], *GREYS)[:, None]
    else:
        colours[is_background] = background * (BACKGROUND_BRIGHTNESS / DIMMED)
    return colours.clip(0, 1)


def _borders(instances: Array) -> Bools:
    """The pixels at which one object touches another."""
    borders = np.zeros(instances.shape, bool)
    for image, marks in [(instances, borders), (instances.T, borders.T)]:
        both_are_objects = (image[:-1] > 0) & (image[1:] > 0)
        marks[:-1] |= both_are_objects & (image[:-1] != image[1:])
    return borders


def _rectangle_around(columns: Array, rows: Array) -> Floats:
    left = columns.min()
    right = columns.max()
    top = rows.min()
    bottom = rows.max()
    return np.array([[left, top], [right, top], [right, bottom], [left, bottom]], float)


def _draw_box(axes: Axes, one: Object, outline: Floats) -> None:
    axes.add_artist(Polygon(outline, fill=False, edgecolor="white"))
    tag = {"facecolor": class_rgb(one.label), "edgecolor": "white", "pad": 2}
    x, y = outline.min(0)
    axes.text(x, y, legible(_caption(one)), size=9, va="top", bbox=tag, clip_on=True)


def _caption(one: Object) -> str:
    return f"{one.name} {one.confidence:.0%}"


def draw_legend(axes: Axes, names: Mapping[int, str]) -> None:
    if not names:
        return
    swatches = [Patch(color=class_rgb(label)) for label in names]
    captions = [legible(name) for name in names.values()]
    axes.legend(swatches, captions, loc="upper left", bbox_to_anchor=(1, 1))
