"""Subscriptions that suit whatever publishes to them."""

import time
from collections.abc import Callable
from functools import partial
from typing import Any

from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from tf2_msgs.msg import TFMessage

from fewshot_core.clouds.transforms import TransformBuffer
from fewshot_ros.node import FewshotNode

LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
SILENT_AFTER = 3.0  # seconds


class Input:
    """Reliable, unless a publisher offers no more than best effort: a reliable subscriber would hear nothing of it."""

    def __init__(self, node: FewshotNode, kind: type, topic: str, callback: Callable[[Any], None], depth: int) -> None:
        self._node, self._kind, self._callback, self._depth = node, kind, callback, depth
        self.topic, self._heard = node.resolve_topic_name(topic), time.monotonic()
        self._subscribe(ReliabilityPolicy.RELIABLE)
        node.every(0.5, self._follow_publishers)

    @property
    def quiet_for(self) -> float:
        return time.monotonic() - self._heard

    @property
    def is_offered(self) -> bool:
        return self._node.count_publishers(self.topic) > 0

    def complaint(self) -> str | None:
        if self.quiet_for < SILENT_AFTER:
            return None
        if not self.is_offered:
            return f"Nothing publishes {self.topic}. Start the sensor's driver, or remap this topic to its own."
        return (
            f"{self.topic} has a publisher but is silent. Check that driver, and that it sends {self._kind.__name__}."
        )

    def _subscribe(self, reliability: ReliabilityPolicy) -> None:
        qos = QoSProfile(depth=self._depth, reliability=reliability)
        self._reliability, self._subscription = (
            reliability,
            self._node.create_subscription(self._kind, self.topic, self._receive, qos),
        )

    def _follow_publishers(self) -> None:
        offers = {
            publisher.qos_profile.reliability for publisher in self._node.get_publishers_info_by_topic(self.topic)
        }
        wanted = (
            ReliabilityPolicy.BEST_EFFORT if ReliabilityPolicy.BEST_EFFORT in offers else ReliabilityPolicy.RELIABLE
        )
        if offers and wanted != self._reliability:
            self._node.destroy_subscription(self._subscription)
            self._subscribe(wanted)

    def _receive(self, message: Any) -> None:
        self._heard = time.monotonic()
        with self._node.surviving(self.topic):
            self._callback(message)


def listen_to_tf(node: FewshotNode, buffer: TransformBuffer) -> None:
    def take(message: TFMessage, static: bool) -> None:
        for transform in message.transforms:
            with node.surviving("TF"):
                buffer.add(transform, static)

    latched = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)
    node.create_subscription(TFMessage, "/tf", partial(take, static=False), 100)
    node.create_subscription(TFMessage, "/tf_static", partial(take, static=True), latched)
