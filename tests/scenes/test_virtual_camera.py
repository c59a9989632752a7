"""Unorganised clouds of one camera get its picture back. Others go to the point model."""

import numpy as np
import pytest

from fewshot_core import Segmenter
from fewshot_core.scenes.camera.virtual_camera import reproject
from fewshot_core.simulate.room import MOUNT, furnished_room
from fewshot_core.training.scenes.views import Views

EYE = MOUNT.to_level()[:3, 3]
ROOM = furnished_room(1)
POINTS = ROOM.cloud().reshape(-1, 6)
SHUFFLED = np.random.default_rng(0).permutation(len(POINTS))


def turned_about_the_eye(points, quarters):
    turned = points.copy()
    xy = (points[:, 0] + 1j * points[:, 1]) * 1j**quarters
    turned[:, :2] = np.column_stack([xy.real, xy.imag])
    return turned


@pytest.mark.parametrize("quarters", range(4))
def test_each_point_is_drawn_upright_in_its_own_colour(quarters):
    points = turned_about_the_eye(POINTS, quarters)[SHUFFLED]
    drawn = reproject(points, EYE)
    rows, columns = np.divmod(SHUFFLED, ROOM.depth.shape[1])
    assert np.corrcoef(drawn.rows, rows)[0, 1] > 0.99
    assert np.corrcoef(drawn.columns, columns)[0, 1] > 0.99
    assert abs(drawn.colours[drawn.rows, drawn.columns] - points[:, 3:]).mean() < 0.01


@pytest.mark.parametrize(
    "points",
    [
        POINTS[SHUFFLED[:2048]],
        np.vstack([POINTS, turned_about_the_eye(POINTS, 2)]),
        np.vstack([POINTS, POINTS + np.array([3, 0, 0, 0, 0, 0])]),
        np.tile(POINTS[:3000], (6, 1)),
        np.tile([*EYE, 0.5, 0.5, 0.5], (20_000, 1)),
        np.tile([2, 0, 1, 0.5, 0.5, 0.5], (20_000, 1)),
    ],
    ids=["few", "all around", "a room behind a wall", "a ribbon", "at the eye", "one spot"],
)
def test_what_no_camera_saw_is_not_drawn(points):
    assert reproject(points, EYE) is None


def test_a_real_view_gets_the_same_labels_when_its_points_are_shuffled(data, dinov2):
    views = Views(data / "views/val")
    chair = views.classes.index("chair")
    loaded = map(views.load, views.names)
    (lesson, labels), (cloud, _), *_ = (one for one in loaded if (one[1] == chair).mean() > 0.1)
    segmenter = Segmenter(threads=1)
    segmenter.teach("chair", lesson, labels == chair)
    order = np.random.default_rng(0).permutation(labels.size)
    organised = segmenter.segment(cloud).labels.ravel()[order] > 0
    shuffled = segmenter.segment(cloud.reshape(-1, 6)[order]).labels > 0
    assert (organised & shuffled).sum() > 0.75 * (organised | shuffled).sum() > 0


def test_a_corner_of_a_chair_at_the_edge_of_a_cropped_cloud_is_no_particular_small_object():
    is_chair = (ROOM.things == "chair").ravel()
    tip = POINTS[is_chair][POINTS[is_chair, 0].argmin(), :2]
    offsets = POINTS[:, :2] - tip
    kept = (abs(offsets - [-0.3, 0]) < 0.5).all(1) & ((POINTS[:, 2] > 0.3) | ~is_chair)
    segmenter = Segmenter(threads=1)
    segmenter.teach("chair", POINTS[kept], is_chair[kept])
    assert "a kind of object" in segmenter.summary("chair")
