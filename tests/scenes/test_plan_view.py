"""Clicks by column and row in a LiDAR's picture."""

import numpy as np
import pytest

from fewshot_core import Segmentation, Segmenter
from fewshot_core.errors import InputError
from fewshot_core.io.views import View
from fewshot_core.scenes.level_view import LevelView
from fewshot_core.scenes.plan_view import has_image
from fewshot_core.scenes.selection import Selection
from fewshot_core.simulate.room import furnished_room
from fewshot_core.viz.scenes import draw_segmentation

ROOM = furnished_room(0)
XYZ = ROOM.cloud()[::6, :, :3]  # 40 rings
IS_CHAIR = ROOM.things[::6] == "chair"


@pytest.fixture(scope="module")
def segmenter():
    return Segmenter()


def level_view(cloud):
    to_level = np.eye(4)
    to_level[2, 3] = 1.3
    return LevelView(View(0.0, "lidar", cloud - to_level[:3, 3]), to_level)


def axes_of_clicks(view):
    figure = draw_segmentation(view, Segmentation.background(view.cloud.shape[:-1], ()), "")
    (axes,) = (axes for axes in figure.axes if axes.get_xlabel().startswith("column"))
    return axes


def test_a_click_in_the_picture_from_above_selects_what_is_drawn_there_under_a_ceiling(segmenter):
    points = XYZ.reshape(-1, 3)
    ceiling = points[::3] * [1, 1, 0] + [0, 0, 2.6]
    view = level_view(np.concatenate([points, ceiling]))
    drawn = axes_of_clicks(view).collections[0].get_offsets()
    # The picture spans the cloud, with x to the right and y upwards.
    chair = np.median(XYZ[IS_CHAIR], axis=0)
    low, high = view.cloud.min(0), view.cloud.max(0)
    share = (chair - low) / (high - low)
    click = drawn.min(0) + np.ptp(drawn, axis=0) * [share[0], 1 - share[1]]
    mask, _ = Selection(clicks=[list(click)]).select(view, segmenter)
    assert IS_CHAIR.ravel()[mask[: len(points)]].mean() > 0.8
    assert not mask[len(points) :].any()
    with pytest.raises(InputError, match="has no point at 5000,3"):
        Selection(clicks=[[5000, 3]]).select(view, segmenter)


def test_an_organised_lidar_is_clicked_in_its_range_image_even_on_a_gap(segmenter):
    row, column = np.argwhere(IS_CHAIR)[IS_CHAIR.sum() // 3]
    cloud = XYZ.copy()
    cloud[row, column] = np.nan
    view = level_view(cloud)
    assert axes_of_clicks(view).images[0].get_array().shape == (40, 320, 3)
    mask, _ = Selection(clicks=[[column, row]]).select(view, segmenter)
    assert IS_CHAIR[mask].mean() > 0.8


def test_a_grid_that_is_filled_in_firing_order_is_clicked_from_above():
    elevation, azimuth = np.mgrid[-0.3:0.3:32j, -3:3:1024j]
    rings = 5 * np.dstack([np.cos(azimuth), np.sin(azimuth), elevation])
    in_firing_order = rings.swapaxes(0, 1).reshape(rings.shape)
    assert has_image(rings) and has_image(rings.swapaxes(0, 1))
    assert not has_image(in_firing_order)
    assert "from above" in axes_of_clicks(level_view(in_firing_order)).get_xlabel()
