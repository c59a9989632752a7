import numpy as np
import pytest
from PIL import Image

from fewshot_core import Segmentation, Segmenter, SemanticMap
from fewshot_core.cli.scene_outputs import MapOutput
from fewshot_core.geometry.poses import transform
from fewshot_core.io.bag_writer import new_bag
from fewshot_core.io.fields import cloud_fields
from fewshot_core.io.views import view_of_points
from fewshot_core.scenes.level_view import LevelView
from fewshot_core.simulate.room import DRIVE, MOUNT, furnished_room


def test_a_bag_becomes_a_map_and_its_picture_though_odom_is_at_the_sensor(fewshot, tmp_path):
    rooms = [furnished_room(1, stop=stop) for stop in (*DRIVE[:2], DRIVE[-1])]
    with new_bag(tmp_path / "drive") as bag:
        for time, room in enumerate(rooms, 1):
            camera_pose = room.robot @ MOUNT.to_level()
            cloud = transform(np.linalg.inv(camera_pose), room.cloud()[::2, ::2, :3])
            camera_pose[2, 3] -= MOUNT.height
            bag.add_transform(time, "odom", "camera", camera_pose, False)
            bag.add_cloud("/points", time, "camera", cloud_fields(cloud))
    sofa = rooms[0].things == "sofa"
    cloud = rooms[0].cloud()[..., :3]
    Segmenter(library=tmp_path / "taught.db").teach("sofa", cloud[::2, ::2], sofa[::2, ::2])

    command = ["scenes", "run", "drive", "--library", "taught.db", "--map", "room.map"]
    fewshot(*command, fails="--fixed-frame")
    fewshot(*command, "--fixed-frame", "odom")
    world = SemanticMap.load(tmp_path / "room.map", "odom")
    (found,) = world.objects
    assert found.position == pytest.approx(cloud[sofa].mean(0) - [0, 0, MOUNT.height], abs=0.25)
    assert world.goal_for(found).position[2] == pytest.approx(-MOUNT.height, abs=0.05)
    assert Image.open(tmp_path / "room.map.png").size == (800, 600)


def test_views_that_are_left_out_of_a_bags_map_are_counted(tmp_path, capsys):
    cloud = furnished_room(1).cloud()[::8, ::8, :3]
    output = MapOutput(tmp_path / "room.map", "odom")
    for time in (10, 11, 5, 12):
        view = LevelView(view_of_points(time, "camera", cloud_fields(cloud)), np.eye(4), np.eye(4))
        output.add(view, Segmentation.background(cloud.shape[:-1], ()))
    output.finish()
    assert "Stamps out of order: 1 of 4 views." in capsys.readouterr().err
