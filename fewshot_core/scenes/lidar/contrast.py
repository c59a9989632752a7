"""How much brighter a cell is than the surfaces of its kind around it.

A cell's own intensity changes with its range, and with whatever else sets the scan's median. Those
change its surroundings alike, so paint stands out from the asphalt beside it in any scan.
"""

import numpy as np

from fewshot_core.arrays import Floats
from fewshot_core.geometry.grid import averaging
from fewshot_core.scenes.lidar.pyramid import Pyramid

SURROUNDINGS_LEVEL = 2  # of the pyramid: a cell of it and its neighbours


def local_contrast(pyramid: Pyramid, intensity: Floats, kinds: Floats) -> Floats:
    """[M], from the finest cells' [M] intensities and [M, K] probabilities of the trained kinds."""
    coarse = pyramid.ancestors(SURROUNDINGS_LEVEL)
    neighbours = pyramid.levels[SURROUNDINGS_LEVEL].neighbours
    to_coarse = averaging(coarse, np.arange(len(coarse)), len(coarse))
    cells = np.bincount(coarse).astype(np.float32)[:, None]

    def of_like_cells(values: Floats) -> Floats:
        """The sum over each cell's surroundings, by the chance of being of the same kind."""
        sums = cells * (to_coarse @ (kinds * values[:, None]))
        around = sums + sums[neighbours].sum(0)
        return np.einsum("mk,mk->m", kinds, around[coarse])

    return intensity - of_like_cells(intensity) / of_like_cells(np.ones_like(intensity))
