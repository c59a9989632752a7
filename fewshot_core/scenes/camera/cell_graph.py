"""A cloud as a graph of small cells, each joined to its nearest neighbours.

The click network reads one that is centred on a click, and its border half one of a whole view.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.spatial import KDTree

from fewshot_core.arrays import Array, Floats, Ints
from fewshot_core.geometry.grid import group_means, scatter_of

NEIGHBOURS = 8
FEWEST_NODES = NEIGHBOURS + 1
IMAGE_WIDTH = 40  # of the image features' leading principal axes

# The columns of `CellGraph.nodes`.
OFFSET = slice(0, 3)  # metres from the graph's origin
NORMAL = slice(3, 6)  # facing the sensor
SIGHT = slice(6, 9)  # the direction to the sensor
COLOUR = slice(9, 12)
SIZE = 12  # metres
HEIGHT = 13  # metres above the floor
ROUGHNESS = 14  # the thickness along the normal, in cells
TEXTURE = 15  # the standard deviation of the colour
HAS_COLOUR = 16
NODE_WIDTH = 17

NEIGHBOUR_WEIGHT = 0.08  # in a normal's fit, beside 1 for the cell's own points
# How fast a node's hold on a point falls with the square of:
DISTANCE_PENALTY = 2  # their distance, in cells
OFF_SURFACE_PENALTY = 12  # their distance along the node's normal, in cells
CONTRAST_PENALTY = 15  # their difference in colour


@dataclass(frozen=True)
class CellGraph:
    nodes: Floats  # [V, NODE_WIDTH]
    graph: Ints  # [V, NEIGHBOURS]
    of_point: Ints  # [N] each point's node
    points: Floats  # [N, 6] measured from the origin; black if they have no colour

    def __len__(self) -> int:
        return len(self.nodes)

    @cached_property
    def a_point_of_node(self) -> Ints:
        point = np.empty(len(self), np.intp)
        point[self.of_point] = np.arange(len(self.of_point))
        return point

    def nearby_nodes(self, points: Ints, count: int = NEIGHBOURS) -> tuple[Ints, Floats]:
        """Each point's node and `count` neighbours, and the log of how well each fits the point."""
        own = self.of_point[points]
        around = np.column_stack([own, self.graph[own, :count]])
        cell_size = self.nodes[own, SIZE, None]
        squared_distance = np.zeros(around.shape, np.float32)
        off_surface = np.zeros(around.shape, np.float32)
        squared_contrast = np.zeros(around.shape, np.float32)
        for axis in range(3):
            offset = self.points[points, axis, None] - self.nodes[:, OFFSET][:, axis][around]
            offset /= cell_size
            squared_distance += offset**2
            off_surface += offset * self.nodes[:, NORMAL][:, axis][around]
            contrast = self.points[points, 3 + axis, None] - self.nodes[:, COLOUR][:, axis][around]
            squared_contrast += contrast**2
        fit = -DISTANCE_PENALTY * squared_distance
        fit -= OFF_SURFACE_PENALTY * off_surface**2
        fit -= CONTRAST_PENALTY * squared_contrast
        return around, fit


def describe_cells(
    columns: Floats, sizes: Floats, cell: Ints, origin: Floats, eye: Floats, coloured: bool
) -> tuple[Floats, Ints]:
    """The nodes and the graph, from `centred_columns` and each point's cell size and cell."""
    means = group_means(columns, cell)
    scatter, texture = scatter_of(columns, means, cell)
    positions = means[:, :3]
    others = range(2, NEIGHBOURS + 2)  # the nearest is the node itself
    graph = KDTree(positions, balanced_tree=False).query(positions, k=others)[1] % len(means)
    to_eye = eye - origin - positions

    nodes = np.empty((len(means), NODE_WIDTH), np.float32)
    nodes[:, OFFSET] = positions
    nodes[:, SIGHT] = to_eye / (np.linalg.norm(to_eye, axis=1, keepdims=True) + 1e-9)
    nodes[:, COLOUR] = means[:, 3:]
    nodes[cell, SIZE] = sizes
    nodes[:, HEIGHT] = positions[:, 2] + origin[2]
    nodes[:, TEXTURE] = texture
    nodes[:, HAS_COLOUR] = coloured
    nodes[:, NORMAL], nodes[:, ROUGHNESS] = _fit_planes(nodes, scatter, graph)
    return nodes, graph


def network_inputs(nodes: Floats, graph: Ints, image_features: Floats | None) -> dict[str, Array]:
    """`image_features` are the nodes', if the cloud is a camera's picture."""
    leading = np.zeros((len(nodes), IMAGE_WIDTH), np.float32)
    if image_features is not None:
        leading[:] = image_features[:, :IMAGE_WIDTH]
        leading /= np.linalg.norm(leading, axis=1, keepdims=True) + 1e-9
    rows = np.arange(max(len(nodes), FEWEST_NODES)) % len(nodes)
    return {"nodes": nodes[rows], "graph": graph[rows].astype(np.int64), "looks": leading[rows]}


def _fit_planes(nodes: Floats, scatter: Floats, graph: Ints) -> tuple[Floats, Floats]:
    """Normals and roughness. Near neighbours help a cell of few points; far ones do not."""
    sizes = np.ascontiguousarray(nodes[:, SIZE])
    positions = np.ascontiguousarray(nodes[:, OFFSET].T)
    offsets = (positions.take(graph.T, axis=1) - positions[:, None]) / sizes
    squared_distance = np.einsum("ikv,ikv->kv", offsets, offsets)
    weighted = offsets * (NEIGHBOUR_WEIGHT / np.square(1 + squared_distance))
    of_neighbours = np.einsum("ikv,jkv->ijv", weighted, offsets)
    variance, normals = _least_axis(of_neighbours + scatter.transpose(1, 2, 0) / sizes**2)
    faces_away = np.einsum("iv,vi->v", normals, nodes[:, SIGHT]) < 0
    return (normals * np.where(faces_away, -1, 1)).T, np.sqrt(variance.clip(0))


def _least_axis(covariance: Floats) -> tuple[Floats, Floats]:
    """The least eigenvalue and its [3, V] vector of [3, 3, V] matrices. `eigh` is far slower."""
    matrix = np.ascontiguousarray(covariance, np.float64)
    identity = np.eye(3)[..., None]
    mean = np.trace(matrix) / 3
    centred = matrix - mean * identity
    spread = np.sqrt(np.einsum("ijv,ijv->v", centred, centred) / 6) + 1e-12
    determinant = np.einsum("iv,iv->v", _cross(centred[0], centred[1]), centred[2])
    angle = np.arccos((determinant / (2 * spread * spread * spread)).clip(-1, 1)) / 3
    least = mean + 2 * spread * np.cos(angle + 2 * np.pi / 3)

    # The rows of (matrix - least) span the plane across the axis. The nudge is for a line or a dot.
    rows = matrix - (least - 1e-7) * identity
    crossings = np.stack([_cross(rows[row - 2], rows[row - 1]) for row in range(3)])
    squares = np.einsum("riv,riv->rv", crossings, crossings)
    longest = squares.max(0)
    axis = np.select(list(squares == longest), list(crossings))
    return least, axis / (np.sqrt(longest) + 1e-30)


def _cross(first: Floats, second: Floats) -> Floats:
    """Of [3, V] vectors. `np.cross` is slow on this layout."""
    return np.stack([first[i - 2] * second[i - 1] - first[i - 1] * second[i - 2] for i in range(3)])
