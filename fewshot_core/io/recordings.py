"""The views in a file or a bag."""

import math
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path

from fewshot_core.errors import InputError
from fewshot_core.geometry.stamps import seconds
from fewshot_core.geometry.transforms import TransformBuffer
from fewshot_core.io import realsense
from fewshot_core.io.bags import Bag, BagMessage, is_bag
from fewshot_core.io.files import read_cloud_file
from fewshot_core.io.livox import decode_livox
from fewshot_core.io.pairing import Pair, Pairer
from fewshot_core.io.pointcloud2 import decode_points
from fewshot_core.io.sensor_topics import LIVOX_TYPE, SensorTopics, scene_topics
from fewshot_core.io.units import metres_per
from fewshot_core.io.views import Images, View, view_of_images, view_of_points

TF_LOOKAHEAD = 2.0  # seconds; a transform may be recorded after the cloud of its time
UNNAMED_FRAME = "sensor"  # for a cloud that names none, as in a file

Undecoded = Callable[[], View]  # so that skipping to a view decodes none before it


class Recording:
    """While its views are read, `transforms` holds the bag's TF around the latest.

    `unit` is that of the clouds or depth images. It overrides what the recording states.
    """

    def __init__(
        self, path: Path, topic: str | None = None, unit: str = "", with_colour: bool = True
    ) -> None:
        metres_per(unit)  # refuses an unknown one before any reading
        self.path = path
        self.transforms = TransformBuffer()
        self._unit = unit
        self._bag = Bag(path) if is_bag(path) else None
        self._topics = scene_topics(self._bag, topic) if self._bag else SensorTopics()
        if not with_colour:
            self._topics = replace(self._topics, color="", color_info="")

    def __len__(self) -> int:
        if self._bag is None:
            return 1
        return self._bag.counts[self._topics.points or self._topics.depth]

    def __iter__(self) -> Iterator[View]:
        return (decode() for decode in self._undecoded())

    def view(self, number: int = 0) -> View:
        if number < len(self):
            for decode in islice(self._undecoded(), number, None):
                return decode()
        raise InputError(f"{self.path} has no view {number}. It has {len(self)}, counted from 0.")

    def _undecoded(self) -> Iterator[Undecoded]:
        bag = self._bag
        if bag is None:
            yield self._view_of_file
            return
        tf = _TfPlayer(bag, self.transforms)
        views = self._from_clouds(bag) if self._topics.points else self._from_images(bag)
        for at, decode in views:
            tf.play_until(at + TF_LOOKAHEAD)
            yield decode

    def _view_of_file(self) -> View:
        points, stated_unit = read_cloud_file(self.path)
        return view_of_points(0.0, UNNAMED_FRAME, points, self._unit or stated_unit)

    def _from_clouds(self, bag: Bag) -> Iterator[tuple[float, Undecoded]]:
        is_livox = self._topics.points in bag.topics(LIVOX_TYPE)
        decode = decode_livox if is_livox else decode_points

        def view_of(recorded: BagMessage) -> View:
            points = decode(recorded.message)
            frame = recorded.message.header.frame_id
            return view_of_points(recorded.time, frame, points, self._unit)

        for recorded in bag.read(self._topics.points):
            yield recorded.at, partial(view_of, recorded)

    def _from_images(self, bag: Bag) -> Iterator[tuple[float, Undecoded]]:
        topics = self._topics
        to_colour = realsense.depth_to_colour(bag, topics)
        unit = self._unit or realsense.depth_unit(bag, topics)
        depth_info = bag.first(topics.camera_info)
        colour_info = bag.first(topics.color_info) if topics.color_info else None
        for at, (depth, colour) in self._image_pairs(bag):
            time = seconds(depth.header.stamp) or at
            images = Images(depth, depth_info, colour, colour_info, topics.depth, topics.color)
            yield at, partial(view_of_images, time, images, self.transforms, to_colour, unit)

    def _image_pairs(self, bag: Bag) -> Iterator[tuple[float, Pair]]:
        pairer = Pairer()
        at = 0.0
        for topic, at, image in bag.read(self._topics.depth, self._topics.color):
            if not self._topics.color:
                pairs = [(image, None)]
            elif topic == self._topics.depth:
                pairs = pairer.add_depth(image)
            else:
                pairs = pairer.add_colour(image)
            for pair in pairs:
                yield at, pair
        for pair in pairer.flush():
            yield at, pair


class _TfPlayer:
    """Feeds a bag's TF to a buffer: the static transforms at once, the others as time passes."""

    def __init__(self, bag: Bag, transforms: TransformBuffer) -> None:
        topics = bag.topics("TFMessage", "tfMessage")
        static_topics = [topic for topic in topics if topic.endswith("tf_static")]
        moving_topics = [topic for topic in topics if topic not in static_topics]
        self._transforms = transforms
        self._moving = bag.read(*moving_topics)
        self._played_until = -math.inf
        for recorded in bag.read(*static_topics):
            self._add(recorded, static=True)

    def play_until(self, time: float) -> None:
        while self._played_until < time:
            recorded = next(self._moving, None)
            if recorded is None:
                return
            self._add(recorded, static=False)
            self._played_until = recorded.at

    def _add(self, recorded: BagMessage, static: bool) -> None:
        for stamped in recorded.message.transforms:
            with suppress(InputError):  # a look-up that needs it will fail, and say so
                self._transforms.add(stamped, static)
