"""A map from above."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Polygon

from fewshot_core.arrays import Floats, Ints
from fewshot_core.mapping.goals import MAX_STEP, ROBOT_HEIGHT
from fewshot_core.mapping.objects import MapObject
from fewshot_core.mapping.semantic_map import SemanticMap
from fewshot_core.mapping.surroundings import VOXEL_SIZE
from fewshot_core.viz.painting import class_colour
from fewshot_core.viz.scenes import DOTS_PER_INCH, FIGURE_INCHES, draw_legend

MAX_CELLS_ACROSS = 800
MAX_NAMED_OBJECTS = 60
FLOOR_PERCENTILE = 5  # of the heights, where there is no object to say where the floor is
FLOOR_GREY = 0.88
OBSTACLE_GREY = 0.5
CLASS_TINT = 0.4


def draw_map(world: SemanticMap, path: Sequence[Floats], title: str) -> Figure:
    """The floor is light and obstacles are dark. `path` is where the sensor has been."""
    figure = Figure(FIGURE_INCHES, DOTS_PER_INCH, constrained_layout=True)
    axes = figure.subplots()
    objects = world.objects
    points = world.surface_points()
    labels = world.labels_at(points)
    if len(points):
        lowest = float(np.percentile(points[:, 2], FLOOR_PERCENTILE))
        floors = [one.floor for one in objects] or [lowest]
        _draw_surfaces(axes, points - [0, 0, np.median(floors)], labels)
    for number, one in enumerate(objects):
        _draw_object(axes, one, is_named=number < MAX_NAMED_OBJECTS)
    if len(path):
        x, y, _ = np.transpose(path)
        axes.plot(x, y, color="black", linewidth=1, marker="o", markevery=[-1])
    draw_legend(axes, {taught.label: taught.name for taught in world.classes})
    axes.set(aspect="equal", xlabel="x (m)", ylabel="y (m)")
    axes.set_title(title, parse_math=False)
    return figure


def _draw_surfaces(axes: Axes, points: Floats, labels: Ints) -> None:
    """Each cell shows its highest point that a robot could touch. Heights are from the floor."""
    cell_size = max(VOXEL_SIZE, np.ptp(points[:, :2], axis=0).max() / MAX_CELLS_ACROSS)
    low = np.floor(points[:, :2].min(0) / cell_size) * cell_size
    columns, rows = ((points[:, :2] - low) / cell_size).astype(int).T

    colours = np.where(points[:, 2:] > MAX_STEP, OBSTACLE_GREY, FLOOR_GREY).repeat(3, axis=1)
    for label in np.unique(labels[labels > 0]):
        colours[labels == label] = 1 - CLASS_TINT * (1 - _rgb(label))
    shown = np.argsort(points[:, 2])
    shown = shown[points[shown, 2] < ROBOT_HEIGHT]
    image = np.ones((rows.max() + 1, columns.max() + 1, 3))
    image[rows[shown], columns[shown]] = colours[shown]
    high = low + cell_size * np.array([columns.max() + 1, rows.max() + 1])
    extent = (low[0], high[0], low[1], high[1])
    axes.imshow(image, origin="lower", extent=extent, interpolation="nearest")
    axes.use_sticky_edges = False


def _draw_object(axes: Axes, one: MapObject, is_named: bool) -> None:
    footprint = one.corners()[:4, :2]
    colour = _rgb(one.label)
    axes.add_patch(Polygon(footprint, facecolor=(*colour, 0.6), edgecolor="black"))
    if is_named:
        tag = {"facecolor": "white", "alpha": 0.8, "linewidth": 0, "pad": 1}
        x = one.position[0]
        y = footprint[:, 1].max()
        caption = f"{one.name} #{one.id}"
        axes.text(x, y, caption, size=8, ha="center", va="bottom", bbox=tag, parse_math=False)


def _rgb(label: int) -> Floats:
    return np.array(class_colour(int(label))) / 255
