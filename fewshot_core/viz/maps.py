"""A map from above."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Polygon

from fewshot_core.arrays import Floats, Ints
from fewshot_core.mapping.goals import MAX_STEP, ROBOT_HEIGHT
from fewshot_core.mapping.landmark import MapObject
from fewshot_core.mapping.semantic_map import SemanticMap
from fewshot_core.mapping.surroundings import VOXEL_SIZE
from fewshot_core.viz.lettering import Tag, draw_tags, legible
from fewshot_core.viz.painting import class_rgb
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
    tags = [_draw_object(axes, one) for one in objects]
    if len(path):
        x, y, _ = np.transpose(path)
        axes.plot(x, y, color="black", linewidth=1, marker="o", markevery=[-1])
    draw_legend(axes, {taught.label: taught.name for taught in world.classes})
    axes.set(aspect="equal", xlabel="x (m)", ylabel="y (m)")
    axes.set_title(legible(title))
    draw_tags(axes, tags[:MAX_NAMED_OBJECTS], [tag.outline for tag in tags])
    return figure


def _draw_surfaces(axes: Axes, points: Floats, labels: Ints) -> None:
    """Each cell shows its highest point that a robot could touch. Heights are from the floor."""
    cell_size = max(VOXEL_SIZE, np.ptp(points[:, :2], axis=0).max() / MAX_CELLS_ACROSS)
    low = np.floor(points[:, :2].min(0) / cell_size) * cell_size
    columns, rows = ((points[:, :2] - low) / cell_size).astype(int).T

    colours = np.where(points[:, 2:] > MAX_STEP, OBSTACLE_GREY, FLOOR_GREY).repeat(3, axis=1)
    for label in np.unique(labels[labels > 0]):
        colours[labels == label] = 1 - CLASS_TINT * (1 - np.array(class_rgb(int(label))))
    shown = np.argsort(points[:, 2], kind="stable")
    shown = shown[points[shown, 2] < ROBOT_HEIGHT]
    image = np.ones((rows.max() + 1, columns.max() + 1, 3))
    image[rows[shown], columns[shown]] = colours[shown]
    high = low + cell_size * np.array([columns.max() + 1, rows.max() + 1])
    extent = (low[0], high[0], low[1], high[1])
    axes.imshow(image, origin="lower", extent=extent, interpolation="nearest")
    axes.use_sticky_edges = False


def _draw_object(axes: Axes, one: MapObject) -> Tag:
    footprint = one.corners()[:4, :2]
    colour = class_rgb(one.label)
    axes.add_patch(Polygon(footprint, facecolor=(*colour, 0.6), edgecolor="black"))
    return Tag(f"{one.name} #{one.id}", colour, footprint)
