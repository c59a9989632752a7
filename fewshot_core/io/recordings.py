"""The views in a file or a bag."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np

from fewshot_core.arrays import Floats
from fewshot_core.errors import InputError
from fewshot_core.geometry.stamps import seconds
from fewshot_core.geometry.transforms import TransformBuffer, pose_of
from fewshot_core.io.bags import Bag, Recorded, is_bag
from fewshot_core.io.files import read_points
from fewshot_core.io.pairing import Pair, Pairer
from fewshot_core.io.pointcloud2 import decode_points
from fewshot_core.io.sensor_topics import SensorTopics, scene_topics
from fewshot_core.io.views import Images, View, view_of_images, view_of_points

Undecoded = Callable[[], View]
TF_AHEAD = 2.0  # seconds; a transform may be recorded after the cloud of its time


class Recording:
    """While its views are read, `transforms` holds the bag's TF around the latest."""

    def __init__(self, path: Path, topic: str | None = None) -> None:
        self.path, self.transforms = path, TransformBuffer()
        self._bag = Bag(path) if is_bag(path) else None
        self._topics = scene_topics(self._bag, topic) if self._bag else SensorTopics()

    def __len__(self) -> int:
        return self._bag.counts[self._topics.points or self._topics.depth] if self._bag else 1

    def __iter__(self) -> Iterator[View]:
        return (decode() for decode in self._undecoded())

    def view(self, number: int = 0) -> View:
        if (
            decode := next(islice(self._undecoded(), number, None), None)
            if number < len(self)
            else None
        ) is None:
            raise InputError(
                f"{self.path} has no view {number}. It has {len(self)}, counted from 0."
            )
        return decode()

    def _undecoded(self) -> Iterator[Undecoded]:
        if self._bag is None:
            yield lambda: view_of_points(0.0, "sensor", read_points(self.path))
            return
        self._take_transforms(
            self._bag.read(*self._tf_topics(self._bag, static=True)), np.inf, static=True
        )
        moving, read_until = self._bag.read(*self._tf_topics(self._bag, static=False)), -np.inf
        for at, view in (
            self._from_clouds(self._bag) if self._topics.points else self._from_images(self._bag)
        ):
            if read_until < at + TF_AHEAD:
                read_until = self._take_transforms(moving, at + TF_AHEAD, static=False)
            yield view

    def _from_clouds(self, bag: Bag) -> Iterator[tuple[float, Undecoded]]:
        for one in bag.read(self._topics.points):
            yield one.at, partial(_view_of_cloud, one)

    def _from_images(self, bag: Bag) -> Iterator[tuple[float, Undecoded]]:
        topics, to_colour = self._topics, self._realsense_extrinsics(bag)
        info = bag.first(topics.camera_info)
        colour_info = bag.first(topics.color_info) if topics.color_info else None
        for at, (depth, colour) in self._pairs(bag):
            time, images = (
                seconds(depth.header.stamp) or at,
                Images(depth, info, colour, colour_info),
            )
            yield at, partial(view_of_images, time, images, self.transforms, to_colour)

    def _pairs(self, bag: Bag) -> Iterator[tuple[float, Pair]]:
        pairer, at = Pairer(), 0.0
        for topic, at, image in bag.read(self._topics.depth, self._topics.color):
            pairs = (
                pairer.add_depth(image) if topic == self._topics.depth else pairer.add_colour(image)
            )
            yield from ((at, pair) for pair in (pairs if self._topics.color else pairer.flush()))
        yield from ((at, pair) for pair in pairer.flush())

    def _realsense_extrinsics(self, bag: Bag) -> Floats | None:
        """Intel's own recorder writes no TF, but for each stream the pose that takes a common frame into it."""
        beside = [
            topic.replace("/image/data", "/tf/0")
            for topic in (self._topics.depth, self._topics.color)
        ]
        if not set(beside) <= set(bag.topics("Transform")):
            return None
        into_depth, into_colour = (pose_of(bag.first(topic)) for topic in beside)
        return into_colour @ np.linalg.inv(into_depth)

    def _tf_topics(self, bag: Bag, static: bool) -> list[str]:
        return [
            topic
            for topic in bag.topics("TFMessage", "tfMessage")
            if topic.endswith("tf_static") == static
        ]

    def _take_transforms(self, messages: Iterator[Recorded], until: float, static: bool) -> float:
        """Returns the time of recording that is reached."""
        for _, at, message in messages:
            for one in message.transforms:
                with suppress(InputError):  # a look-up that needs it will fail, and say so
                    self.transforms.add(one, static)
            if at >= until:
                return at
        return np.inf


def _view_of_cloud(recorded: Recorded) -> View:
    return view_of_points(
        recorded.time, recorded.message.header.frame_id, decode_points(recorded.message)
    )
