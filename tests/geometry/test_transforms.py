from types import SimpleNamespace

import pytest
from scipy.spatial.transform import Rotation

from fewshot_core.errors import InputError
from fewshot_core.geometry.transforms import TransformBuffer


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
