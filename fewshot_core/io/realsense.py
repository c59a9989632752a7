"""What the RealSense SDK's own recorder keeps in topics where a ROS driver has conventions."""

from posixpath import dirname

import numpy as np

from fewshot_core.arrays import Floats
from fewshot_core.geometry.transforms import pose_of
from fewshot_core.io.bags import Bag
from fewshot_core.io.sensor_topics import SensorTopics

IMAGE_ENDING = "/image/data"  # as in /device_0/sensor_0/Depth_0/image/data


def depth_to_colour(bag: Bag, topics: SensorTopics) -> Floats | None:
    """It writes no TF, but for each stream the pose that takes a common frame into it."""
    pose_topics = [f"{_stream(topic)}/tf/0" for topic in (topics.depth, topics.color)]
    if not set(pose_topics) <= set(bag.topics("Transform")):
        return None
    into_depth, into_colour = (pose_of(bag.first(topic)) for topic in pose_topics)
    return into_colour @ np.linalg.inv(into_depth)


def depth_unit(bag: Bag, topics: SensorTopics) -> str:
    """In metres, or empty if none is stated. An L515 counts quarters of a millimetre."""
    sensor = dirname(_stream(topics.depth))
    for spelling in ("Depth Units", "Depth_Units"):
        topic = f"{sensor}/option/{spelling}/value"
        if topic in bag.topics("Float32"):
            return f"{bag.first(topic).data:.6g}"
    return ""


def _stream(image_topic: str) -> str:
    return image_topic.removesuffix(IMAGE_ENDING)
