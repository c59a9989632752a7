"""Subscriptions that suit whatever publishes to them."""

import time
from collections.abc import Callable
from typing import Any, NamedTuple

from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import CompressedImage, Image

from fewshot_ros.common.node import FewshotNode

LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
SILENT_AFTER = 3.0  # seconds


class _Source(NamedTuple):
    topic: str
    kind: type
    reliability: ReliabilityPolicy


class Input:
    """Reliable, unless a publisher offers no more than best effort: a reliable subscriber would hear nothing of it.

    An image may come compressed: on the topic itself or, if nothing publishes that, on its `compressed` subtopic.
    """

    def __init__(
        self,
        node: FewshotNode,
        kind: type,
        topic: str,
        callback: Callable[[Any], None],
        depth: int,
        compressed: str = "",
    ) -> None:
        self._node, self._callback, self._depth = node, callback, depth
        self.topic, self._heard = node.resolve_topic_name(topic), time.monotonic()
        self._wanted = [(self.topic, kind)]
        if kind is Image:
            self._wanted += [
                (self.topic, CompressedImage),
                (f"{self.topic}/{compressed}", CompressedImage),
            ]
        self._subscribe(_Source(self.topic, kind, ReliabilityPolicy.RELIABLE))
        node.every(0.5, self._follow_publishers)

    @property
    def quiet_for(self) -> float:
        return time.monotonic() - self._heard

    @property
    def is_offered(self) -> bool:
        return self._node.count_publishers(self._source.topic) > 0

    def complaint(self) -> str | None:
        if self.quiet_for < SILENT_AFTER:
            return None
        topic, kind, reliability = self._source
        if not (
            types := {
                publisher.topic_type for publisher in self._node.get_publishers_info_by_topic(topic)
            }
        ):
            return f"Nothing publishes {self.topic}. Start the sensor's driver, or remap this topic to its own."
        if _type_name(kind) not in types:
            return f"{topic} carries {min(types)}, not {_type_name(kind)}. Remap it to a topic of that type."
        silent = f"{topic} has a publisher but is silent. Check that driver."
        lossy = "Its QoS is best effort, which loses large messages: use launch/fastdds.xml on both sides."
        return f"{silent} {lossy}" if reliability == ReliabilityPolicy.BEST_EFFORT else silent

    def _subscribe(self, source: _Source) -> None:
        qos = QoSProfile(depth=self._depth, reliability=source.reliability)
        self._source = source
        self._subscription = self._node.create_subscription(
            source.kind, source.topic, self._receive, qos
        )

    def _follow_publishers(self) -> None:
        for topic, kind in self._wanted:
            publishers = self._node.get_publishers_info_by_topic(topic)
            if offers := {
                one.qos_profile.reliability
                for one in publishers
                if one.topic_type == _type_name(kind)
            }:
                weakest = (
                    ReliabilityPolicy.BEST_EFFORT
                    if ReliabilityPolicy.BEST_EFFORT in offers
                    else ReliabilityPolicy.RELIABLE
                )
                if (source := _Source(topic, kind, weakest)) != self._source:
                    self._node.destroy_subscription(self._subscription)
                    self._subscribe(source)
                return

    def _receive(self, message: Any) -> None:
        self._heard = time.monotonic()
        if self._node.active:
            with self._node.surviving(self.topic):
                self._callback(message)


def _type_name(kind: type) -> str:
    return f"{kind.__module__.partition('.')[0]}/msg/{kind.__name__}"
