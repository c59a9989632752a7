"""The core's values as messages."""

import numpy as np
from builtin_interfaces.msg import Duration, Time
from fewshot_msgs.msg import Gesture, TaughtClass
from geometry_msgs.msg import Point
from sensor_msgs.msg import CameraInfo, Image, PointCloud2, PointField
from std_msgs.msg import ColorRGBA, Header

from fewshot_core import GestureEvent
from fewshot_core.arrays import Array
from fewshot_core.clouds.depth import Camera
from fewshot_core.clouds.pointcloud2 import describe_points
from fewshot_core.scenes.painting import class_colour


def stamp(seconds: float) -> Time:
    whole = int(seconds)
    return Time(sec=whole, nanosec=min(max(round((seconds - whole) * 1e9), 0), 999_999_999))


def cloud_message(header: Header, points: Array) -> PointCloud2:
    message = PointCloud2(header=header, **describe_points(points, PointField))
    message.data.frombytes(
        np.ascontiguousarray(points).ravel().view(np.uint8).data
    )  # assigning would check every byte in Python
    return message


def image_message(header: Header, pixels: Array, encoding: str) -> Image:
    message = Image(header=header, height=len(pixels), width=pixels.shape[1], encoding=encoding, step=pixels[0].nbytes)
    message.data.frombytes(pixels.tobytes())
    return message


def camera_message(header: Header, camera: Camera, shape: tuple[int, ...]) -> CameraInfo:
    matrix = np.array([camera.fx, 0, camera.cx, 0, camera.fy, camera.cy, 0, 0, 1], float)
    return CameraInfo(header=header, height=shape[0], width=shape[1], k=matrix)


def gesture_message(header: Header, event: GestureEvent, position: Array) -> Gesture:
    (x, y, z), length = map(float, position), stamp(event.duration)
    duration = Duration(sec=length.sec, nanosec=length.nanosec)
    return Gesture(
        header=header, name=event.name, confidence=event.confidence, position=Point(x=x, y=y, z=z), duration=duration
    )


def class_message(name: str, label: int = 0, examples: int = 0) -> TaughtClass:
    red, green, blue = (channel / 255 for channel in class_colour(label))
    return TaughtClass(id=label, name=name, examples=examples, color=ColorRGBA(r=red, g=green, b=blue, a=1.0))
