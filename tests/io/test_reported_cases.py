"""Inputs from public bug reports, each with its right values in a case.json."""

import json

import numpy as np
import pytest

from fewshot_core.errors import InputError
from fewshot_core.io.masks import read_mask
from fewshot_core.io.recordings import Recording

CASES = [
    "bag-no-metadata",
    "bag-power-loss-mcap",
    "bag-ros1-active",
    "bag-service-events",
    "file-kitti-bin",
    "file-laz",
    "image-rvl-depth",
    "image-yuv422-colour",
    "lens-azure-distortion",
    "lens-rectified-uses-p",
    "lens-roi-crop",
    "msg-livox-custom",
    "pcd-count-zero",
    "ply-utf8-comment",
    "units-float-depth-in-mm",
    "units-realsense-depth-units",
]
PIXELS = {"xyz_at_row_0_column_0": (0, 0), "xyz_at_row_144_column_10": (144, 10)}


@pytest.mark.parametrize("name", CASES)
def test_the_right_points_are_read(data, name):
    folder = data / "cases" / name
    case = json.loads((folder / "case.json").read_text())
    right = case["right"]
    views = list(Recording(folder / case["input"], unit="mm" if name.endswith("mm") else ""))
    assert len(views) == right.get("views", 1)

    xyz = views[-1].cloud[..., :3]
    returns = xyz[np.isfinite(xyz[..., 0])]
    assert len(returns) == right.get("points", right.get("points_each"))
    if "first_point_m" in right:
        np.testing.assert_allclose(returns[0], right["first_point_m"], atol=1e-3)
    for key in PIXELS.keys() & right.keys():
        np.testing.assert_allclose(xyz[PIXELS[key]], right[key], atol=1e-3)
    assert views[-1].warning == ""


def test_masks_select_the_chair_or_are_refused(data):
    folder = data / "cases/masks"
    for name in (
        "truth.png",
        "imsave.png",
        "lossy.webp",
        "red_on_white.png",
        "rgba_black_paint.png",
    ):
        assert read_mask(folder / name).sum() == 9426
    with pytest.raises(InputError, match="inverted"):
        read_mask(folder / "black_on_white.png")
