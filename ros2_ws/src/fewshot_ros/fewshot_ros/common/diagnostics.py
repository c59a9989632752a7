"""How a node tells its state: on /diagnostics, and in its log."""

import logging
import time

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy

OK, WARN, ERROR = DiagnosticStatus.OK, DiagnosticStatus.WARN, DiagnosticStatus.ERROR
Health = tuple[bytes, str]
LASTING = DurabilityPolicy.TRANSIENT_LOCAL
FAULT_SHOWN, REPEATED = 3.0, 10.0  # seconds on /diagnostics; between two log lines of one place


class Diagnostics:
    def __init__(self, node: Node) -> None:
        self._node = node
        self._publisher = node.create_publisher(DiagnosticArray, "/diagnostics", 10)
        self._fault, self._logged, self._warned = (-FAULT_SHOWN, ""), dict[str, float](), ""

    def fault(self, place: str, message: str, details: str = "") -> None:
        self._fault = (now := time.monotonic()), f"{place}: {message}"
        if now - self._logged.get(place, -REPEATED) >= REPEATED:
            self._logged[place] = now
            self._node.get_logger().error(f"{place}: {details or message}")

    def publish(self, health: Health, figures: dict[str, object]) -> None:
        level, message = health
        if mismatch := self._deaf_subscriber():
            level, message = max(level, WARN), f"{message} {mismatch}"
        if level == WARN and message != self._warned:
            self._node.get_logger().warning(message)
            self._warned = message
        if time.monotonic() - self._fault[0] < FAULT_SHOWN:
            level, message = ERROR, self._fault[1]
        values = [KeyValue(key=key, value=str(value)) for key, value in figures.items()]
        status = DiagnosticStatus(
            level=level, name=self._node.get_fully_qualified_name(), message=message, values=values
        )
        report = DiagnosticArray(status=[status])
        report.header.stamp = self._node.get_clock().now().to_msg()
        self._publisher.publish(report)

    def _deaf_subscriber(self) -> str:
        """Our outputs are reliable, so it is durability that a subscriber can ask too much of."""
        for topic in (
            one.topic_name for one in self._node.publishers if one.qos_profile.durability != LASTING
        ):
            for other in self._node.get_subscriptions_info_by_topic(topic):
                if other.qos_profile.durability == LASTING:
                    remedy = "Its QoS is transient local; give it the default QoS."
                    return f"{other.node_name} hears nothing of {topic}. {remedy}"
        return ""


class RosLog(logging.Handler):
    def __init__(self, node: Node) -> None:
        super().__init__()
        self._logger = node.get_logger()

    def emit(self, record: logging.LogRecord) -> None:
        if record.levelno >= logging.ERROR:  # rclpy ties a severity to each line that logs
            self._logger.error(record.getMessage())
        elif record.levelno >= logging.WARNING:
            self._logger.warning(record.getMessage())
        else:
            self._logger.info(record.getMessage())
