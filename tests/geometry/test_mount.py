import numpy as np
import pytest
from support.radar import CALIBRATION

from fewshot_core.errors import InputError
from fewshot_core.geometry.mount import Mount, read_mount
from fewshot_core.geometry.poses import transform


def test_a_mount_that_looks_down_sees_the_floor():
    assert transform(
        Mount(axes="optical", height=1, pitch=30).to_level(), np.array([0.0, 0, 2])
    ) == pytest.approx([3**0.5, 0, 0])


def test_mount_files(tmp_path):
    assert [read_mount(path).axes for path in sorted(CALIBRATION.glob("*.yaml"))] == [
        "optical",
        "body",
    ]
    (tmp_path / "mine.yaml").write_text("Axes: Optical\nHEIGHT: 1")
    assert read_mount(tmp_path / "mine.yaml") == Mount(axes="optical", height=1)
    (tmp_path / "mine.yaml").write_text("axes: body\nheight: 120\ntilt: 3")
    with pytest.raises(InputError, match=r"mine.yaml.*height.*15.*Metres.*tilt"):
        read_mount(tmp_path / "mine.yaml")
    (tmp_path / "mine.yaml").write_text("axes: body\nHieght: 1\npitch: low")
    with pytest.raises(InputError, match=r"mine.yaml.*pitch: .*number.*hieght.*Is it height"):
        read_mount(tmp_path / "mine.yaml")


def test_a_pose_in_map_coordinates_loses_no_precision():
    to_map = np.eye(4)
    to_map[:3, 3] = [500_000, 5_400_000, 0]
    moved = transform(to_map, np.array([[0.0, 0.01, 0.0]], np.float32))
    assert moved[0, 1] - 5_400_000 == pytest.approx(0.01, abs=1e-6)
