from types import SimpleNamespace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from support.radar import CALIBRATION

from fewshot_core.errors import InputError
from fewshot_core.geometry.floor import guess_floor, is_level_already
from fewshot_core.geometry.gravity import GravityAligner
from fewshot_core.geometry.mount import Mount, read_mount
from fewshot_core.geometry.poses import OPTICAL_TO_BODY, transform
from fewshot_core.geometry.transforms import TransformBuffer
from fewshot_core.io.recordings import Recording
from fewshot_core.simulate.room import CAMERA, MOUNT, furnished_room

ROOM = furnished_room(0)
OPTICAL = CAMERA.unproject(ROOM.depth)


@pytest.mark.parametrize("axes", [np.eye(4), OPTICAL_TO_BODY], ids=["optical", "body"])
@pytest.mark.parametrize("shape", [OPTICAL.shape, (-1, 3)], ids=["organised", "unorganised"])
def test_the_floor_in_view_gives_true_heights_in_any_axes(axes, shape):
    cloud = transform(axes, OPTICAL).reshape(shape)
    np.testing.assert_allclose(
        transform(GravityAligner(TransformBuffer()).to_level(cloud), cloud)[..., 2].ravel(),
        ROOM.cloud()[..., 2].ravel(),
        atol=0.03,
    )


@pytest.mark.parametrize("origin", [(0, 0, 0), (3, 1, -1), (5e5, 5e6, 300)])
def test_a_saved_map_is_put_on_its_floor(origin):
    room = ROOM.cloud()[..., :3].reshape(-1, 3)
    cloud = room + np.array(origin, float)
    np.testing.assert_allclose(
        transform(GravityAligner(TransformBuffer()).to_level(cloud), cloud)[:, 2],
        room[:, 2],
        atol=0.03,
    )


def test_a_level_cloud_is_told_from_a_sensors_even_without_its_floor():
    level = ROOM.cloud()
    sensors = [OPTICAL, OPTICAL.reshape(-1, 3), transform(OPTICAL_TO_BODY, OPTICAL)]
    assert [is_level_already(cloud) for cloud in (level, level[level[..., 2] > 0.6], *sensors)] == [
        True
    ] * 2 + [False] * 3


def test_without_a_floor_the_last_one_holds_and_else_the_walls_show_the_way_up():
    aligner, above = GravityAligner(TransformBuffer()), OPTICAL[ROOM.things == "wall"]
    with pytest.raises(InputError, match="too few points"):
        aligner.to_level(above[:9])
    np.testing.assert_allclose(aligner.to_level(above)[2], MOUNT.to_level()[2], atol=0.06)
    assert "No floor is in view" in aligner.warning
    known = aligner.to_level(OPTICAL)
    np.testing.assert_array_equal(aligner.to_level(above), known)
    assert not aligner.warning


def test_real_lidar_scans_without_a_floor_agree_on_the_way_up_within_six_degrees(data):
    ups = [
        guess_floor(Recording(path).view().cloud)[2, :3]
        for path in data.glob("sensors/pcd/vlp16_*.pcd")
    ]
    assert np.ptp(ups, axis=0).max() < 0.1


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


def stamped(parent, child, time, x=0.0, yaw=0.0):
    turn = dict(zip("xyzw", Rotation.from_euler("z", yaw, degrees=True).as_quat(), strict=True))
    header = SimpleNamespace(frame_id=parent, stamp=SimpleNamespace(sec=time, nanosec=0))
    moved = SimpleNamespace(
        translation=SimpleNamespace(x=x, y=0.0, z=0.0), rotation=SimpleNamespace(**turn)
    )
    return SimpleNamespace(header=header, child_frame_id=child, transform=moved)


MOVING = [stamped("odom", "base", 100), stamped("odom", "base", 102, x=2.0, yaw=180 - 1e-6)]
FIXED = [stamped("/base", "camera", 0, x=1.0), stamped("base", "radar", 0, x=-1.0)]


@pytest.fixture
def buffer():
    buffer = TransformBuffer()
    for message in MOVING + FIXED:
        buffer.add(message, static=message in FIXED)
    return buffer


@pytest.mark.parametrize(
    ("target", "time", "position"),
    [
        ("odom", 100, [1, 0, 0]),
        ("odom", 101, [1, 1, 0]),
        ("odom", 0, [1, 0, 0]),
        ("radar", 5, [2, 0, 0]),
    ],
)
def test_transforms_are_chained_and_interpolated(buffer, target, time, position):
    assert buffer.lookup(target, "camera", time)[:3, 3] == pytest.approx(position, abs=1e-6)


@pytest.mark.parametrize(
    ("target", "time", "cause"),
    [("odom", 103, "known from 100"), ("odom", 99, "known from 100"), ("map", 101, "not joined")],
)
def test_a_failed_lookup_names_both_frames(buffer, target, time, cause):
    with pytest.raises(InputError, match=f"'camera' to '{target}'.*{cause}"):
        buffer.lookup(target, "camera", time)


def test_a_clock_that_jumps_back_starts_afresh(buffer):
    buffer.add(stamped("odom", "base", 99, x=5.0), static=False)
    assert buffer.lookup("odom", "base", 0)[0, 3] == 5


@pytest.mark.parametrize("time", [100.0, 100.3, 101.9, 0.0])
def test_lookups_agree_with_tf2(buffer, time):
    tf2_ros = pytest.importorskip("tf2_ros")
    from geometry_msgs.msg import Quaternion, Transform, TransformStamped, Vector3
    from rclpy.time import Time

    theirs = tf2_ros.Buffer()
    for one in MOVING + FIXED:
        moved = Transform(
            translation=Vector3(**vars(one.transform.translation)),
            rotation=Quaternion(**vars(one.transform.rotation)),
        )
        message = TransformStamped(child_frame_id=one.child_frame_id, transform=moved)
        message.header.frame_id, message.header.stamp.sec = (
            one.header.frame_id,
            one.header.stamp.sec,
        )
        (theirs.set_transform_static if one in FIXED else theirs.set_transform)(message, "test")
    shift = theirs.lookup_transform("odom", "camera", Time(seconds=time)).transform.translation
    assert buffer.lookup("odom", "camera", time)[:3, 3] == pytest.approx(
        [shift.x, shift.y, shift.z], abs=1e-6
    )
