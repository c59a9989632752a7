"""The layer of docs/nav2.md, and the clouds that feed it."""

import re
from pathlib import Path

import numpy as np
import pytest
import yaml
from scipy.spatial import KDTree

from fewshot_core.io.fields import cloud_fields, cloud_of
from fewshot_core.io.pointcloud2 import decode_points
from fewshot_core.simulate.room import CAMERA, furnished_room

pytest.importorskip("fewshot_ros", reason="source scripts/ros-env.sh")
from fewshot_ros.common.dds import PROFILE
from fewshot_ros.common.messages import cloud_message
from fewshot_ros.harness.sensors import SceneHarness
from fewshot_ros.segmentation.costmap import clearing_points, marking_points
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import PointCloud2

PAGE = Path(__file__).parents[2] / "docs/nav2.md"
ROOM = furnished_room(1)
CLOUD = CAMERA.unproject(ROOM.depth).astype(np.float32)
VOXEL_DIAGONAL = 0.05 * 3**0.5


def documented_layer(costmap):
    (snippet,) = re.findall(r"(?s)```yaml\n(.*?)```", PAGE.read_text())
    parameters = yaml.safe_load(snippet)[costmap][costmap]["ros__parameters"]
    assert parameters["plugins"][-2:] == ["taught_layer", "inflation_layer"]
    return parameters["taught_layer"]


def test_the_planner_has_the_controllers_layer():
    assert documented_layer("global_costmap") == documented_layer("local_costmap")


def test_both_clouds_arrive_best_effort_through_a_small_segment(harness, monkeypatch, tmp_path):
    profile = tmp_path / "theirs.xml"
    profile.write_text(PROFILE.read_text().replace("67108864", "524288"))
    monkeypatch.setenv("FASTRTPS_DEFAULT_PROFILES_FILE", str(profile))
    scenes = SceneHarness(harness, filter=["table"])
    layer = documented_layer("local_costmap")
    marks, rays = (
        harness.collect(PointCloud2, layer[source]["topic"].lstrip("/"), qos_profile_sensor_data)
        for source in layer["observation_sources"].split()
    )
    for name in ("table", "floor"):
        example = cloud_fields(CLOUD, label=(ROOM.things == name).astype(np.uint8))
        assert scenes.teach(name, cloud=cloud_message(scenes.header("camera"), example)).success
    for _ in range(3):
        table = CLOUD[scenes.show_cloud(cloud_fields(CLOUD))["label"] == 1]
    header = scenes.results[-1].header
    harness.wait("both", lambda: all(one and one[-1].header == header for one in (marks, rays)))

    marked = cloud_of(decode_points(marks[-1]))
    assert KDTree(table).query(marked)[0].max() == 0
    assert KDTree(marked).query(table)[0].max() < VOXEL_DIAGONAL
    assert len(marked) < len(table)
    assert len(rays[-1].data) == 120_000


def test_of_too_many_obstacles_the_nearest_are_marked():
    points = np.random.default_rng(0).uniform(-20, 20, (50_000, 3))
    marked = marking_points(np.vstack([points, [np.nan] * 3, [1e30] * 3]))
    assert len(marked) == 10_000
    assert KDTree(marked).query(points[np.linalg.norm(points, axis=1) < 14])[0].max() < 0.1
    assert marking_points(np.full((4, 3), np.nan)).shape == (0, 3)


def test_the_rays_of_a_few_views_cross_every_voxel_at_the_marking_range():
    """A camera of 87 by 58 degrees looks at a wall, behind where the marks were."""
    y, z = np.meshgrid(np.linspace(-4.7, 4.7, 848), np.linspace(-2.7, 2.7, 480))
    wall = np.dstack([np.full_like(y, 5), y, z])

    def crossed(ends):
        return set(map(tuple, np.floor(ends[:, 1:] * 4 / 5 / [0.05, 0.125]).tolist()))

    rng = np.random.default_rng(0)
    cleared = set().union(*(crossed(clearing_points(wall, rng)) for _ in range(10)))
    assert crossed(wall[20:-20, 20:-20].reshape(-1, 3)) <= cleared
