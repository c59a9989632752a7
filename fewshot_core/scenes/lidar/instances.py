"""Groups a scan's cells into separate things, by where the network puts their centres."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_matrix
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from fewshot_core.arrays import Floats, Ints
from fewshot_core.geometry.box import Size, reach_of
from fewshot_core.geometry.grid import grid_keys, group_keys, group_means
from fewshot_core.scenes.lidar.encoder import CellFeatures, Scan

HEIGHT_WEIGHT = 0.3  # of a vertical gap, as sparse rings leave wide ones
BINS_PER_GAP = 2
THING_GAP_M = 0.4  # between the centres of one thing's cells
POOLING_GAP_M = 0.3
THING_SHARE = 0.8  # of a logit, that comes from the whole thing
STRAY_SHARE = 0.02  # of a thing's cells, on each side
WIDEST_THING_M = 20.0
WIDEST_LONE_SURFACE_M = 2.5  # a smaller piece of wall or foliage, such as a bush, is an object


class Extent(NamedTuple):
    """Of what an example marks."""

    size: Size  # of its largest piece
    is_surface: bool


def marked_extent(scan: Scan, cells: CellFeatures, shares: Floats) -> Extent:
    marked = np.flatnonzero(shares >= shares.max() / 2)
    points = scan.pyramid.cells.points[marked]
    is_thing = np.average(cells.thingness[marked], weights=points) > 0.5
    piece = cluster(cells.centres[marked], THING_GAP_M if is_thing else WIDEST_LONE_SURFACE_M / 2)
    size = size_of(scan, marked[piece == np.bincount(piece).argmax()])
    return Extent(size, size.width > (WIDEST_THING_M if is_thing else WIDEST_LONE_SURFACE_M))


def size_of(scan: Scan, cells: Ints) -> Size:
    low, high = reach_of(scan.pyramid.cells.positions[cells], STRAY_SHARE)
    return Size.between(low, high, float(np.square(scan.pyramid.sizes[cells]).sum()))


def pooled_within_things(logits: Floats, cells: CellFeatures) -> Floats:
    """[M, C] logits, drawn towards their thing's mean. A sign and its post are two things."""
    in_thing = np.flatnonzero(cells.thingness > 0.5)
    if not len(in_thing):
        return logits
    kinds = cells.signatures.shape[1]
    kind = cells.signatures[in_thing].argmax(1)
    thing, _ = group_keys(
        cluster(cells.centres[in_thing], POOLING_GAP_M).astype(int) * kinds + kind
    )
    means = group_means(logits[in_thing].T, thing)
    pooled = logits.copy()
    pooled[in_thing] += THING_SHARE * (means[thing] - logits[in_thing])
    return pooled


def cluster(centres: Floats, gap: float) -> Ints:
    """Number [M, 3] cells so that those whose centres lie within about `gap` metres share one."""
    squashed = centres * np.array([1, 1, HEIGHT_WEIGHT], np.float32)
    bin_of_cell, member = group_keys(grid_keys(squashed.T, gap / BINS_PER_GAP))
    first, second = KDTree(squashed[member]).query_pairs(gap, output_type="ndarray").T
    return components(first, second, len(member))[bin_of_cell]


def components(first: Ints, second: Ints, nodes: int) -> Ints:
    """Each node's connected component, in the graph of these edges."""
    edges = csr_matrix((np.ones(len(first), bool), (first, second)), (nodes, nodes))
    return connected_components(edges, directed=False)[1]
