"""Pictures that are turned over, and colours that say nothing."""

import numpy as np
import pytest
from matplotlib import colormaps
from PIL import Image

from fewshot_core import Segmenter
from fewshot_core.geometry.depth import Camera
from fewshot_core.scenes.camera.patches import STREAM_PATCHES, turns_to_upright
from fewshot_core.scenes.colour_check import colour_fault
from fewshot_core.simulate.room import furnished_room

LESSON = furnished_room(0)
CLOUD = furnished_room(1).cloud()[::2, ::2]
XYZ = CLOUD[..., :3]
COLOURS = CLOUD[..., 3:]
RANGES = np.linalg.norm(XYZ - [0, 0, 1.3], axis=2)
RNG = np.random.default_rng(0)
IS_LEFT = (np.arange(160) < 60)[:, None]
USELESS = {
    "lights off": (RNG.integers(0, 3, COLOURS.shape) / 255, "too dark"),
    "lights off, high gain": (RNG.uniform(0, 0.2, COLOURS.shape), "only noise"),
    "by range": (colormaps["jet"](RANGES / 5)[..., :3], "range or height"),
    "by depth, grey": (colormaps["gray"](XYZ[..., 0] / 6)[..., :3], "range or height"),
    "by height": (colormaps["viridis"](XYZ[..., 2] / 2)[..., :3], "range or height"),
    "partly, black": (np.where(IS_LEFT, COLOURS, 0), "Only part"),
    "partly, NaN": (np.where(IS_LEFT, COLOURS, np.nan), "Only part"),
    "partly, white": (np.where(IS_LEFT, COLOURS, 1), "Only part"),
}


def recoloured(colours):
    return np.dstack([XYZ, np.clip(colours, 0, 1)]).astype(np.float32)


@pytest.fixture(scope="module")
def segmenter():
    segmenter = Segmenter()
    segmenter.teach("chair", LESSON.cloud()[::2, ::2], LESSON.things[::2, ::2] == "chair")
    return segmenter


@pytest.mark.parametrize("name", USELESS)
def test_useless_colours_are_named(name):
    colours, cause = USELESS[name]
    assert cause in colour_fault(recoloured(colours).reshape(-1, 6))


@pytest.mark.parametrize(
    "colours",
    [
        COLOURS,
        0.15 * COLOURS + RNG.normal(0, 0.008, COLOURS.shape),
        COLOURS.mean(2, keepdims=True).repeat(3, axis=2),
        0.7 + RNG.normal(0, 0.01, COLOURS.shape),
    ],
    ids=["lit", "dim", "monochrome", "plain"],
)
def test_ordinary_rooms_keep_their_colours(colours):
    assert not colour_fault(recoloured(colours).reshape(-1, 6))


@pytest.mark.parametrize("name", ["0062", "0067", "0068", "0069", "0072"])
@pytest.mark.parametrize("gain", [1, 2])
def test_boxes_on_a_real_plain_table_keep_their_colours_even_if_it_is_burnt_out(data, name, gain):
    depth = np.asarray(Image.open(data / f"objects/val/{name}.depth.png")) / 1000
    colours = np.asarray(Image.open(data / f"objects/val/{name}.jpg")) / 255 * gain
    cloud = np.dstack([Camera(525, 525, 319.5, 239.5).unproject(depth), colours])
    assert not colour_fault(cloud[depth > 0])


def test_in_the_dark_the_labels_are_those_of_the_shape_and_a_warning_says_so(segmenter):
    found = segmenter.segment(recoloured(USELESS["lights off"][0]))
    np.testing.assert_array_equal(found.labels, segmenter.segment(XYZ).labels)
    assert found.labels.any()
    assert "only the shape is used" in found.warning


@pytest.mark.parametrize("turns", range(4))
def test_a_turned_picture_is_stood_upright_and_each_pixel_keeps_its_patch(segmenter, dinov2, turns):
    def patches(cloud):
        scene = segmenter.known.model.encoders.prepare(cloud, np.zeros(3), STREAM_PATCHES)
        return segmenter.known.model.encoders.picture(scene).patch_of_point.reshape(cloud.shape[:2])

    turned = np.rot90(CLOUD, turns)
    assert (turns + turns_to_upright(turned)) % 4 == 0
    np.testing.assert_array_equal(patches(turned), np.rot90(patches(CLOUD), turns))


def test_a_picture_of_a_bare_floor_is_left_as_it_is():
    rows, columns = np.indices(RANGES.shape) / 100
    floor = np.dstack([rows, columns, RNG.normal(0, 0.002, rows.shape)])
    assert turns_to_upright(np.rot90(floor)) == 0


@pytest.mark.parametrize("turns", [1, 2])
def test_a_camera_on_its_side_or_upside_down_gets_the_same_labels(segmenter, turns):
    upright = segmenter.segment(CLOUD).labels > 0
    turned = np.rot90(segmenter.segment(np.rot90(CLOUD, turns)).labels, -turns) > 0
    assert (upright & turned).sum() > 0.95 * (upright | turned).sum() > 0
