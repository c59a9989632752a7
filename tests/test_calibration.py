import numpy as np
import pytest

from fewshot_core.calibration.floor import calibrate_on_floor
from fewshot_core.calibration.walk import calibrate_on_walk
from fewshot_core.errors import InputError
from fewshot_core.geometry.mount import Mount, read_mount
from fewshot_core.geometry.poses import transform
from fewshot_core.io.bag_writer import new_bag
from fewshot_core.io.fields import cloud_fields
from fewshot_core.radar.clouds import radar_fields
from fewshot_core.simulate.room import MOUNT, furnished_room

ROOM = furnished_room(0, ("sofa",))
LEVEL = ROOM.cloud()[::4, ::4, :3].reshape(-1, 3)
RADAR = Mount(axes="body", height=0.7, pitch=-8, roll=4, x=0.2, y=-0.4, yaw=20)
LOOP = np.column_stack(
    [2.2 + np.cos(turn := np.linspace(0, 4 * np.pi, 120)), 0.9 * np.sin(turn), np.ones(120)]
)


def walk(path):
    """Level clouds, and noisy radar frames of which every tenth shows a ghost."""
    rng, clouds, frames = np.random.default_rng(0), [], []
    for number, place in enumerate(path):
        clouds.append(
            (
                100 + number / 8,
                np.r_[LEVEL, place + rng.uniform(-1, 1, (400, 3)) * [0.12, 0.22, 0.8]],
            )
        )
        body = (
            place
            + rng.normal(0, [0.12, 0.15, 0.3], (12, 3))
            + (number % 10 == 0) * np.array([2, 1, 0])
        )
        frames.append(
            (
                100.02 + number / 8,
                np.c_[transform(np.linalg.inv(RADAR.to_level()), body), np.ones(12)],
            )
        )
    return clouds, frames


@pytest.mark.parametrize(
    "mount",
    [
        MOUNT,
        Mount(axes="optical", height=0.5, pitch=35, roll=-6),
        Mount(axes="body", height=1.1, pitch=10, roll=5),
    ],
)
def test_the_floor_gives_height_and_tilt(mount):
    found, fit = calibrate_on_floor([transform(np.linalg.inv(mount.to_level()), LEVEL)] * 2)
    assert (found.axes, found.height) == (mount.axes, pytest.approx(mount.height, abs=0.01))
    assert (found.pitch, found.roll) == pytest.approx((mount.pitch, mount.roll), abs=0.3)
    assert "Residual 0." in fit


def test_a_wall_is_no_floor():
    with pytest.raises(InputError, match="No floor"):
        calibrate_on_floor([transform(np.linalg.inv(MOUNT.to_level()), LEVEL[LEVEL[:, 2] > 1])])


def test_a_walk_in_a_bag_gives_the_radars_mount(fewshot, tmp_path):
    with new_bag(tmp_path / "walk") as bag:
        for (time, cloud), (radar_time, points) in zip(*walk(LOOP), strict=True):
            bag.add_cloud(
                "/points",
                time,
                "eye",
                cloud_fields(transform(np.linalg.inv(MOUNT.to_level()), cloud)),
            )
            bag.add_cloud("/radar/points", radar_time, "radar", radar_fields(points, points[:, 0]))
    assert "Residual" in fewshot("calibrate", "walk", "--radar", "--out", "radar.yaml")
    fewshot("calibrate", "walk", "--out", "radar.yaml", fails="exists already")
    found = read_mount(tmp_path / "radar.yaml")
    assert (found.x, found.y, found.height) == pytest.approx(
        (RADAR.x, RADAR.y, RADAR.height), abs=0.1
    )
    assert (found.yaw, found.pitch, found.roll) == pytest.approx(
        (RADAR.yaw, RADAR.pitch, RADAR.roll), abs=2.5
    )


def test_a_walk_that_cannot_show_the_pose_is_refused():
    clouds, frames = walk(LOOP)
    faults = {
        "straight line": walk(LOOP * [1.5, 0, 1]),
        "only 0 moments": (clouds, [(time + 500, points) for time, points in frames]),
        "tracks differ": (
            clouds,
            [
                (time, points)
                for (time, _), (_, points) in zip(frames, frames[::3] * 3, strict=True)
            ],
        ),
    }
    for cause, recorded in faults.items():
        with pytest.raises(InputError, match=cause):
            calibrate_on_walk(*recorded)


def test_a_real_kinect_on_a_carpet(fewshot, data, tmp_path):
    assert "Residual 0." in fewshot("calibrate", data / "sensors/pcd/kinect_milk_scene.pcd")
    assert read_mount(tmp_path / "mount.yaml").height == pytest.approx(0.46, abs=0.02)
