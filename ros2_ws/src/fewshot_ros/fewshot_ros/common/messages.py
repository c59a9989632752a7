"""The core's values as messages."""

import numpy as np
from builtin_interfaces.msg import Duration, Time
from fewshot_msgs.msg import Gesture, Object, TaughtClass
from geometry_msgs.msg import Point, Pose, Quaternion, Transform, TransformStamped, Vector3
from scipy.spatial.transform import Rotation
from sensor_msgs.msg import CameraInfo, Image, PointCloud2, PointField
from std_msgs.msg import ColorRGBA, Header

from fewshot_core import GestureEvent
from fewshot_core.arrays import Array, Floats
from fewshot_core.geometry.depth import Camera
from fewshot_core.io.pointcloud2 import describe_points
from fewshot_core.scenes import objects
from fewshot_core.viz.painting import class_colour


def stamp(seconds: float) -> Time:
    whole = int(seconds)
    return Time(sec=whole, nanosec=min(max(round((seconds - whole) * 1e9), 0), 999_999_999))


def cloud_message(header: Header, points: Array) -> PointCloud2:
    message = PointCloud2(header=header, **describe_points(points, PointField))
    data = np.ascontiguousarray(points).ravel().view(np.uint8).data
    message.data.frombytes(data)  # assigning would check every byte in Python
    return message


def image_message(header: Header, pixels: Array, encoding: str) -> Image:
    message = Image(
        header=header,
        height=len(pixels),
        width=pixels.shape[1],
        encoding=encoding,
        step=pixels[0].nbytes,
    )
    message.data.frombytes(pixels.tobytes())
    return message


def camera_message(header: Header, camera: Camera, shape: tuple[int, ...]) -> CameraInfo:
    matrix = np.array([camera.fx, 0, camera.cx, 0, camera.fy, camera.cy, 0, 0, 1], float)
    return CameraInfo(header=header, height=shape[0], width=shape[1], k=matrix)


def gesture_message(header: Header, event: GestureEvent, position: Array) -> Gesture:
    length = stamp(event.duration)
    duration = Duration(sec=length.sec, nanosec=length.nanosec)
    return Gesture(
        header=header,
        name=event.name,
        confidence=event.confidence,
        position=point_message(position),
        duration=duration,
    )


def class_message(label: int, name: str, examples: int) -> TaughtClass:
    return TaughtClass(
        id=label, name=name, examples=min(examples, 65_535), color=colour_message(label)
    )


def object_message(found: objects.Object, to_level: Floats) -> Object:
    """In the sensor's frame."""
    (x, y, z), place = map(float, found.size), np.linalg.inv(to_level) @ found.place
    centre = Pose(position=point_message(place[:3, 3]), orientation=_quaternion(place))
    return Object(
        id=found.label,
        name=found.name,
        confidence=found.confidence,
        center=centre,
        size=Vector3(x=x, y=y, z=z),
    )


def transform_message(header: Header, child: str, place: Floats) -> TransformStamped:
    x, y, z = map(float, place[:3, 3])
    moved = Transform(translation=Vector3(x=x, y=y, z=z), rotation=_quaternion(place))
    return TransformStamped(header=header, child_frame_id=child, transform=moved)


def colour_message(label: int) -> ColorRGBA:
    red, green, blue = (channel / 255 for channel in class_colour(label))
    return ColorRGBA(r=red, g=green, b=blue, a=1.0)


def point_message(point: Floats) -> Point:
    x, y, z = map(float, point)
    return Point(x=x, y=y, z=z)


def _quaternion(place: Floats) -> Quaternion:
    x, y, z, w = map(float, Rotation.from_matrix(place[:3, :3]).as_quat())
    return Quaternion(x=x, y=y, z=z, w=w)
