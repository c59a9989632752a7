"""Labelled points as separate objects, each in an upright box."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from scipy.sparse import csr_matrix
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from fewshot_core.arrays import Floats, Ints
from fewshot_core.geometry.poses import pose, transform
from fewshot_core.scenes.voxels import grid_keys, group_keys

if TYPE_CHECKING:
    from fewshot_core.scenes.segmentation import Segmentation

SAMPLED_POINTS, MOST_OBJECTS = 30_000, 200
GAP, FEWEST_CELLS = (
    1.8,
    12,
)  # in cells half a voxel wide: between two objects, beyond a cell's own width; in one
SURE, HALO_MARGIN = 0.6, 0.15  # confidences
YAWS = np.radians(np.arange(-45, 45, 5))
CORNERS = np.array(
    [
        [x, y, z]
        for z in (-0.5, 0.5)
        for x, y in [(-0.5, -0.5), (0.5, -0.5), (0.5, 0.5), (-0.5, 0.5)]
    ]
)
EDGES = np.array(
    [[(i, (i + 1) % 4), (i + 4, (i + 1) % 4 + 4), (i, i + 4)] for i in range(4)]
).reshape(-1, 2)


@dataclass(frozen=True)
class Object:
    name: str
    label: int  # the library's, which never changes
    confidence: float
    position: Floats  # [3] of the box's centre, in the level frame
    size: Floats  # [3] along the box's own axes
    yaw: float  # radians about z, from the level frame's x to the box's
    members: Ints  # its points, as indices into the flattened cloud

    @property
    def pose(self) -> Floats:
        """From the box's own frame to the level frame."""
        return pose(self.position, Rotation.from_rotvec([0, 0, self.yaw]))

    place = pose

    def corners(self) -> Floats:
        """[8, 3]: the bottom's, then the top's. `EDGES` joins them."""
        return transform(self.pose, CORNERS * self.size)


def find_objects(level: Floats, found: "Segmentation") -> list[Object]:
    """The largest first. Things of one class that touch make one object, and specks make none."""
    labelled = np.flatnonzero(found.labels)
    if not len(labelled):
        return []
    sample = labelled[:: len(labelled) // SAMPLED_POINTS + 1]
    where = np.unravel_index(sample, found.labels.shape)
    xyz = level[where][:, :3].astype(np.float64)
    labels = found.labels[where]
    confidence = found.confidence[where]
    group, cells = _groups(xyz - xyz[0], labels, found.voxel_size / 2)
    objects = []
    for number in np.argsort(-cells)[: min(np.count_nonzero(cells >= FEWEST_CELLS), MOST_OBJECTS)]:
        own = group == number
        taught = found.classes[labels[own][0] - 1]
        objects.append(
            Object(
                taught.name,
                taught.label,
                float(confidence[own].mean()),
                *_box(xyz[own]),
                sample[own],
            )
        )
    return [one for one in objects if not _is_halo(one, objects)]


def _is_halo(one: Object, objects: list[Object]) -> bool:
    """Labels spill onto the wall or floor behind a thing, and are less sure there."""
    surest = max(other.confidence for other in objects if other.label == one.label)
    return one.confidence < min(SURE, surest - HALO_MARGIN)


def _groups(xyz: Floats, labels: Ints, size: float) -> tuple[Ints, Ints]:
    """Each point's group, and the number of cells in each group."""
    cell, member = group_keys(group_keys(grid_keys(xyz.T, size))[0] * 2**16 + labels)
    apart = np.column_stack([xyz[member] / size, 100.0 * labels[member]])
    first, second = KDTree(apart).query_pairs(1 + GAP, output_type="ndarray").T
    group = connected_components(
        csr_matrix((np.ones(len(first)), (first, second)), (len(member),) * 2), False
    )[1]
    return group[cell], np.bincount(group)


def _box(xyz: Floats) -> tuple[Floats, Floats, float]:
    """The smallest footprint, leaving out the odd stray point."""
    turns = Rotation.from_rotvec(np.outer(YAWS, [0, 0, 1]))
    low, high = np.percentile(
        (xyz[:: len(xyz) // 1000 + 1] - xyz[0]) @ turns.as_matrix(), [0.5, 99.5], axis=1
    )
    best = int(np.prod(high - low + 0.01, axis=1).argmin())
    centre = xyz[0] + turns[best].apply((low[best] + high[best]) / 2)
    return centre, high[best] - low[best], float(YAWS[best])
