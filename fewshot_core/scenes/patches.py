"""An organised cloud's colours as the backbone's input, and its features lifted onto voxels."""

from dataclasses import dataclass

import numpy as np
from PIL import Image
from scipy.sparse import csr_matrix

from fewshot_core.arrays import Array, Bools, Floats, Ints

PATCHES = 768  # the most that the backbone is fed: 24 x 32, for an example from a 4:3 camera
STREAM_PATCHES = 432  # 18 x 24, at half the cost, for a query
FEWEST_PER_SIDE = 12  # patches
MOST_PER_SIDE = PATCHES // FEWEST_PER_SIDE


@dataclass(frozen=True)
class Picture:
    features: Floats  # [patches, C]
    valid: Bools  # [H, W]
    patches: int  # that were asked for

    def lifted(self, voxel: Ints) -> Floats:
        """[V, C] unit features. `voxel` is that of each valid pixel."""
        lifted = lifting(self.valid, voxel, self.patches) @ self.features
        return lifted / np.linalg.norm(lifted, axis=1, keepdims=True)


def is_picture(cloud: Array) -> bool:
    """A LiDAR's cloud may be organised too, as a ribbon of a few rings."""
    return (
        cloud.ndim == 3
        and min(cloud.shape[:2]) >= 48
        and max(cloud.shape[:2]) <= 5 * min(cloud.shape[:2])
    )


def window(valid: Bools) -> tuple[slice, slice]:
    """The part of a picture that holds its returns, if that saves much: depth may see wider than colour."""
    rows, columns = (
        slice(seen[0], seen[-1] + 1)
        for seen in (np.flatnonzero(valid.any(axis)) for axis in (1, 0))
    )
    worthwhile = valid[rows, columns].size < 0.6 * valid.size and is_picture(
        valid[rows, columns, None]
    )
    return (rows, columns) if worthwhile else (slice(None), slice(None))


def patch_grid(shape: tuple[int, ...], patches: int) -> tuple[int, int]:
    """Rows and columns of nearly square patches."""
    rows = int(
        np.clip(round((patches * shape[0] / shape[1]) ** 0.5), FEWEST_PER_SIDE, MOST_PER_SIDE)
    )
    return rows, max(patches // rows, FEWEST_PER_SIDE)


def image_inputs(colours: Floats, patch_size: int, patches: int = PATCHES) -> dict[str, Floats]:
    """[H, W, 3] colours in 0..1 as the backbone's inputs.

    `strip` is [1, 3, patch_size, rows * columns * patch_size]: the patches side by side, row after
    row. `grid` is [rows, columns] zeros. TensorRT bounds each axis on its own, so for a plain image
    it would reserve memory for the tallest and the widest at once: five times the patches.
    """
    rows, columns = patch_grid(colours.shape, patches)
    image = Image.fromarray((np.nan_to_num(colours).clip(0, 1) * 255).round().astype(np.uint8))
    resized = image.resize((columns * patch_size, rows * patch_size), Image.Resampling.BICUBIC)
    bands = np.asarray(resized).reshape(rows, patch_size, columns * patch_size, 3)
    strip = bands.transpose(3, 1, 0, 2).reshape(1, 3, patch_size, -1)
    return {"strip": strip / np.float32(255), "grid": np.zeros((rows, columns), np.float32)}


def lifting(valid: Bools, voxel: Ints, patches: int = PATCHES) -> csr_matrix:
    """The [V, patches] matrix that averages each voxel's patches. `voxel` is that of each valid pixel."""
    (height, width), (rows, columns) = valid.shape, patch_grid(valid.shape, patches)
    row = (np.arange(height) + 0.5) * rows // height
    column = (np.arange(width) + 0.5) * columns // width
    patch = np.add.outer(row * columns, column).astype(np.int32)[valid]
    share = (1 / np.bincount(voxel)).astype(np.float32)[voxel]
    return csr_matrix((share, (voxel, patch)), shape=(voxel.max() + 1, rows * columns))
