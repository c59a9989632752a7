import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fewshot_core.scenes.camera.blocks import LARGEST_BLOCK, SMALLEST_BLOCK, cut_blocks
from fewshot_core.scenes.camera.voxels import NORMAL, voxelise


@settings(max_examples=40)
@given(st.integers(1, 9000), st.sampled_from([0.0, 1.0, 100.0]))
def test_every_voxel_comes_back_from_the_blocks_once_and_in_order(count, extent):
    positions = np.random.default_rng(count).random((count, 3)) * [extent, 5, 1]
    blocks = cut_blocks(positions)
    assert SMALLEST_BLOCK <= blocks.members.shape[1] <= LARGEST_BLOCK
    np.testing.assert_array_equal(blocks.merge(positions[blocks.members]), positions)


@pytest.mark.parametrize(("extent", "size"), [(0.5, 0.02), (3, 0.08), (30, 0.16)])
def test_voxels_follow_the_scene_and_hold_their_points(extent, size):
    floor = np.random.default_rng(0).random((50_000, 3)) * [extent, extent, 0]
    voxels = voxelise(floor)
    assert voxels.size == pytest.approx(size, rel=0.2)
    assert abs(voxels.positions[voxels.of_point] + voxels.origin - floor).max() <= voxels.size
    assert np.median(voxels.descriptors[:, NORMAL][:, 8]) >= (0.9 if extent < 30 else 1 / 3)
