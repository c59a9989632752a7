import contextlib
import struct
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from scipy.ndimage import gaussian_gradient_magnitude
from support.sensor_files import camera_info, compressed, header, image, rvl

from fewshot_core.errors import InputError
from fewshot_core.geometry.transforms import TransformBuffer
from fewshot_core.io.pairing import Pairer
from fewshot_core.io.recordings import Recording
from fewshot_core.io.rvl import decode_rvl
from fewshot_core.io.views import Images, view_of_images
from fewshot_core.scenes.level_view import LevelView
from fewshot_core.scenes.selection import Selection


def view(*images, transforms=None):
    return view_of_images(0.0, Images(*images), transforms or TransformBuffer())


INFO = camera_info(2, 1, 2, 0, 1)


@pytest.mark.parametrize(
    "depth",
    [
        image(np.array([[0, 2000]], "<u2"), "16UC1"),
        image(np.array([[0, 2000]], ">u2"), "mono16", 3),
        image(np.array([[np.inf, 2]], "<f4"), "32FC1"),
        image(np.array([[np.nan, 2]], "<f8"), "64FC1"),
        compressed(np.array([[0, 2000]], "u2"), "16UC1; compressedDepth png", lead=bytes(12)),
        SimpleNamespace(
            header=header(),
            format="16UC1; compressedDepth rvl",
            data=bytes(12) + rvl(np.array([[0, 2000]])),
        ),
        compressed(
            np.array([[0, 4041]], "u2"),
            "32FC1; compressedDepth",
            lead=struct.pack("<iff", 0, 10_100, -1009),
        ),
    ],
)
@pytest.mark.parametrize(
    "colour",
    [
        image(np.full((1, 2, 3), [255, 0, 51], "u1"), "rgb8"),
        image(np.full((2, 4, 4), [51, 0, 255, 9], "u1"), "bgra8"),
        image(np.full((1, 2, 3), [51, 0, 255], "u1"), "8UC3"),
        image(np.array([[[113, 86], [236, 86]]], "u1"), "yuv422"),
        image(np.array([[[86, 113], [86, 236]]], "u1"), "yuv422_yuy2"),
        image(np.tile(np.array([[0, 255], [51, 0]], "u1"), (1, 2)), "bayer_grbg8"),
        compressed(np.full((8, 16, 3), [255, 0, 51], "u1"), "rgb8; jpeg compressed bgr8", "JPEG"),
    ],
)
def test_depth_units_and_colour_order_come_from_the_encoding(depth, colour):
    expected = [[[*[np.nan] * 3, 1, 0, 0.2], [1, -1, 2, 1, 0, 0.2]]]
    np.testing.assert_allclose(view(depth, INFO, colour).cloud, expected, atol=0.01)


def test_unusable_images_are_refused():
    depth = image(np.ones((1, 2), "u2"), "16UC1")
    faults = {
        "encoding is 'rgb8'": (image(np.ones((1, 2, 3), "u1"), "rgb8"), INFO),
        "Calibrate": (depth, camera_info(0, 0, 0, 0, 0)),
        "came with 4 bytes": (SimpleNamespace(**vars(depth) | {"height": 2}), INFO),
        "damaged": (SimpleNamespace(format="16UC1; compressedDepth rvl", data=bytes(40)), INFO),
        "Send compr": (SimpleNamespace(format="16UC1; compressedDepth png", data=bytes(40)), INFO),
    }
    for cause, images in faults.items():
        with pytest.raises(InputError, match=cause):
            view(*images)


@pytest.mark.parametrize(
    ("colour", "colour_info", "cause"),
    [
        (image(np.ones((1, 2), "u1"), "nv24"), None, "'nv24'"),
        (image(np.ones((1, 2), "u1"), "rgb8"), None, "came with 2 bytes"),
        (SimpleNamespace(format="h264", data=bytes(9)), None, "'h264'"),
        (compressed(np.zeros((5000, 5000), bool), "png"), None, "the limit is"),
        (image(np.ones((1, 2, 3), "u1"), "rgb8"), camera_info(0, 0, 0, 0, 0), "Calibrate"),
    ],
)
def test_colour_that_cannot_be_read_costs_only_the_colour(colour, colour_info, cause):
    seen = view(image(np.full((1, 2), 2000, "u2"), "16UC1"), INFO, colour, colour_info)
    assert seen.cloud.tolist() == [[[0, -1, 2], [1, -1, 2]]]
    assert cause in seen.warning
    assert "object at" not in seen.warning


@given(arrays("u2", array_shapes(min_dims=2, max_dims=2), elements=st.integers(0, 65_535)))
def test_rvl_is_lossless(depth):
    np.testing.assert_array_equal(decode_rvl(rvl(depth)), depth)


@given(st.binary(max_size=40))
def test_damaged_rvl_is_read_or_refused(data):
    with contextlib.suppress(ValueError):
        assert decode_rvl(struct.pack("<II", 3, 2) + data).shape == (2, 3)


def test_a_separate_colour_camera_is_projected_by_tf():
    """A wall 2 m away. The colour camera is 0.2 m to the right and sees half as wide.

    Its red counts its columns.
    """
    depth, picture = image(np.full((20, 40), 2000, "u2"), "16UC1"), np.zeros((60, 80, 3), "u1")
    picture[..., 0] = np.arange(80)
    cameras = depth, camera_info(40, 20, 20, 19.5, 9.5), image(picture, "rgb8", frame="colour")
    assert (view(*cameras).cloud.shape, "not aligned" in view(*cameras).warning) == (
        (20, 40, 3),
        True,
    )
    cameras += (camera_info(80, 60, 80, 39.3, 29.5),)
    assert "from 'camera' to 'colour'" in view(*cameras).warning

    shift = SimpleNamespace(
        translation=SimpleNamespace(x=0.2, y=0, z=0), rotation=SimpleNamespace(x=0, y=0, z=0, w=1)
    )
    (transforms := TransformBuffer()).add(
        SimpleNamespace(header=header(), child_frame_id="colour", transform=shift), True
    )
    seen = LevelView(view(*cameras, transforms=transforms), np.eye(4))
    x, red = seen.cloud[10, :, 0], seen.cloud[10, :, 3] * 255
    np.testing.assert_allclose(red[np.isfinite(x)], (x[np.isfinite(x)] - 0.2) * 40 + 39.3, atol=0.5)
    assert (np.isfinite(x).sum(), seen.raw.warning) == (20, "")
    np.testing.assert_array_equal(Selection(mask=picture[..., 0] < 40).marked(seen)[0][10], x < 0.2)


def test_a_real_realsense_bags_colour_edges_fall_on_its_depth_edges(data):
    cloud = Recording(data / "sensors/bags/realsense_d435.bag").view().cloud[100:380, 130:500]
    steps = np.hypot(*np.gradient(cloud[..., 2])) > 0.02
    contrast = gaussian_gradient_magnitude(cloud[..., 3:].mean(2), 1.5)
    aligned, *shifted = (np.roll(contrast, shift, 1)[steps].mean() for shift in (0, -10, 10))
    assert aligned > 1.1 * max(shifted)


@given(st.lists(st.booleans(), max_size=60), st.floats(-0.01, 0.01))
def test_every_depth_image_comes_out_once_and_only_with_the_colour_of_its_time(order, skew):
    pairer, counts, pairs = Pairer(), [0, 0], []
    pairer.add_depth(SimpleNamespace(header=header(time=99.9)))
    pairer.flush()
    for is_colour in [False, *order]:
        one = SimpleNamespace(
            header=header(time=100 + counts[is_colour] / 10 + skew * is_colour),
            number=counts[is_colour],
        )
        pairs += (pairer.add_colour if is_colour else pairer.add_depth)(one)
        counts[is_colour] += 1
    pairs += pairer.flush()
    assert [depth.number for depth, _ in pairs] == list(range(counts[0]))
    assert all(colour is None or colour.number == depth.number for depth, colour in pairs)
    assert len(order) > 9 or sum(colour is not None for _, colour in pairs) == min(counts)
