"""A cloud as a graph around a click: fine near it and ever coarser away, so that a mug and a wall both fit."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from fewshot_core.arrays import Array, Floats, Ints
from fewshot_core.scenes.voxels import grid_keys, group_keys, group_means, scatter_of

NEIGHBOURS = 8
FEWEST_NODES, USUAL_NODES, MOST_NODES = NEIGHBOURS + 1, 4000, 12_000
REACH = 18  # cells from the click, beyond which cells double in size
FINEST, FINEST_ANGLE, POINTS_ACROSS = (
    0.005,
    0.008,
    2.5,
)  # a cell's least size: metres; radians from the sensor; points
FAR = 6.0  # metres; beyond, cells follow the points' spacing alone, as a map's origin is no sensor
LOOK_WIDTH = 40  # of DINOv2's leading principal axes

# The columns of `ClickGraph.nodes`. Positions are measured from the click, and normals face the sensor.
OFFSET, NORMAL, SIGHT, COLOUR = (slice(start, start + 3) for start in range(0, 12, 3))
SIZE, HEIGHT, ROUGHNESS, TEXTURE, HAS_COLOUR = range(12, 17)
NODE_WIDTH = 17


@dataclass(frozen=True)
class ClickGraph:
    nodes: Floats  # [V, NODE_WIDTH], the clicked one first
    graph: Ints  # [V, NEIGHBOURS]
    of_point: Ints  # [N] each point's node
    points: Floats  # [N, 6] measured from the click; black if they have no colour

    def to_points(self, logits: Floats) -> Floats:
        """Along a border, each point follows the nearby nodes whose surface and colour it shares."""
        found = logits[self.of_point]
        border = ((logits[self.graph] > 0) != (logits[:, None] > 0)).any(1)[self.of_point]
        around = np.column_stack([np.arange(len(logits)), self.graph])[self.of_point[border]]
        nodes, points = self.nodes[around], self.points[border, None]
        offsets = (points[..., :3] - nodes[..., OFFSET]) / nodes[:, :1, SIZE, None]
        off_surface = (offsets * nodes[..., NORMAL]).sum(2)
        contrast = points[..., 3:] - nodes[..., COLOUR]
        closeness = (
            -2 * np.square(offsets).sum(2)
            - 12 * np.square(off_surface)
            - 15 * np.square(contrast).sum(2)
        )
        weights = np.exp(closeness - closeness.max(1, keepdims=True))
        found[border] = (weights * np.tanh(logits[around])).sum(1) / weights.sum(1)
        return found


def look_at(points: Floats, clicked: int, eye: Floats) -> ClickGraph:
    """`points` are level and finite, [N, 3] or [N, 6]. `eye` is where the sensor is."""
    click = points[clicked, :3]
    columns = np.zeros((6, len(points)), np.float32)
    columns[:3] = (points[:, :3] - click).T
    columns[3 : points.shape[1]] = np.nan_to_num(points[:, 3:].T).clip(0, 1)
    sizes, of_point = _cells(columns[:3], float(np.linalg.norm(click - eye)))
    of_point = (of_point - of_point[clicked]) % (of_point.max() + 1)

    means = group_means(columns, of_point)
    scatter, texture = scatter_of(columns, means, of_point)
    wanted = range(2, NEIGHBOURS + 2)
    graph = KDTree(means[:, :3]).query(means[:, :3], k=wanted)[1] % len(means)
    nodes = np.empty((len(means), NODE_WIDTH), np.float32)
    nodes[:, OFFSET], nodes[:, COLOUR], nodes[:, TEXTURE] = means[:, :3], means[:, 3:], texture
    nodes[of_point, SIZE] = sizes
    nodes[:, HEIGHT] = means[:, 2] + click[2]
    nodes[:, HAS_COLOUR] = points.shape[1] == 6
    sight = eye - click - means[:, :3]
    nodes[:, SIGHT] = sight / (np.linalg.norm(sight, axis=1, keepdims=True) + 1e-9)
    nodes[:, NORMAL], nodes[:, ROUGHNESS] = _surfaces(nodes, scatter, graph)
    return ClickGraph(nodes, graph, of_point, columns.T)


def cutter_inputs(nodes: Floats, graph: Ints, looks: Floats | None) -> dict[str, Array]:
    """`looks` are the nodes' DINOv2 features, if the cloud is a camera's picture."""
    leading = np.zeros((len(nodes), LOOK_WIDTH)) if looks is None else looks[:, :LOOK_WIDTH]
    unit = leading / (np.linalg.norm(leading, axis=1, keepdims=True) + 1e-9)
    rows = np.arange(max(len(nodes), FEWEST_NODES)) % len(nodes)
    return {
        "nodes": nodes[rows],
        "graph": graph[rows].astype(np.int64),
        "looks": unit[rows].astype(np.float32),
    }


def _cells(xyz: Floats, sensor_range: float) -> tuple[Floats, Ints]:
    """Each point's cell size and cell."""
    distance, few = np.linalg.norm(xyz, axis=0), min(64, xyz.shape[1])
    spacing = np.partition(distance, few - 1)[few - 1] * np.sqrt(np.pi / few)
    finest = max(FINEST, FINEST_ANGLE * min(sensor_range, FAR), POINTS_ACROSS * spacing)
    reach = float(REACH)
    while True:
        ring = np.ceil(np.log2(np.maximum(distance / np.float32(reach * finest), 1)))
        sizes = np.float32(finest) * np.exp2(ring)
        # Half a cell puts the click in the middle of its own. The ring goes where no cell of a ring reaches.
        cell = group_keys(grid_keys(xyz / sizes + 0.5, 1.0) + (ring.astype(np.int64) << 52))[0]
        if cell.max() < MOST_NODES:
            return sizes, cell
        reach *= 0.7


def _surfaces(nodes: Floats, scatter: Floats, graph: Ints) -> tuple[Floats, Floats]:
    """Normals, and the thickness along them in cells. Near neighbours help a node of few points; far ones do not."""
    sizes = nodes[:, SIZE, None, None]
    offsets = (nodes[graph, OFFSET] - nodes[:, None, OFFSET]) / sizes
    weighted = 0.08 * offsets / (1 + np.square(offsets).sum(2, keepdims=True)) ** 2
    spreads, axes = np.linalg.eigh(scatter / sizes**2 + weighted.transpose(0, 2, 1) @ offsets)
    normals = axes[..., 0] * np.where(
        (axes[..., 0] * nodes[:, SIGHT]).sum(1, keepdims=True) < 0, -1, 1
    )
    return normals, np.sqrt(spreads[:, 0].clip(0))
