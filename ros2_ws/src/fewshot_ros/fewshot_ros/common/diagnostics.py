"""How a node tells its state: on /diagnostics, and in its log."""

import logging
import math
import time
import traceback
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy

from fewshot_core.errors import FewshotError

OK = DiagnosticStatus.OK
WARN = DiagnosticStatus.WARN
ERROR = DiagnosticStatus.ERROR

MAX_SILENCE = 3.0  # seconds without input or output, after which a node is not OK
FAULT_DISPLAY_TIME = 3.0  # seconds for which a fault stays on /diagnostics
MIN_LOG_INTERVAL = 10.0  # seconds between two logged faults of one source
WARNING_MEMORY = 60.0  # seconds that a warning must be absent to be logged again


class Health(NamedTuple):
    level: bytes
    message: str

    @classmethod
    def unless(cls, warnings: Iterable[str | None], all_is_well: str) -> "Health":
        """OK, unless one of the warnings has something to say."""
        message = " ".join(filter(None, warnings))
        if message:
            return cls(WARN, message)
        return cls(OK, all_is_well)


class Diagnostics:
    def __init__(self, node: Node) -> None:
        self._node = node
        self._publisher = node.create_publisher(DiagnosticArray, "/diagnostics", 10)
        self._fault = ""
        self._fault_time = -math.inf
        self._log_times: dict[str, float] = {}
        self._warned_at: dict[str, float] = {}

    @contextmanager
    def surviving(self, source: str) -> Iterator[None]:
        """A failure in here goes no further than the log and /diagnostics."""
        try:
            yield
        except FewshotError as error:
            self._note_fault(source, str(error), details=str(error))
        except Exception as error:
            self._note_fault(source, repr(error), details=traceback.format_exc())

    def publish(self, health: Health, figures: dict[str, object]) -> None:
        mismatch = self._qos_mismatch()
        if mismatch:
            health = Health(max(health.level, WARN), f"{health.message} {mismatch}")
        if health.level == WARN:
            self._log_if_new(health.message)
        if time.monotonic() - self._fault_time < FAULT_DISPLAY_TIME:
            health = Health(ERROR, self._fault)

        status = DiagnosticStatus(
            level=health.level,
            name=self._node.get_fully_qualified_name(),
            message=health.message,
            values=[KeyValue(key=key, value=str(value)) for key, value in figures.items()],
        )
        report = DiagnosticArray(status=[status])
        report.header.stamp = self._node.get_clock().now().to_msg()
        self._publisher.publish(report)

    def _log_if_new(self, warning: str) -> None:
        """With a slow sensor, a few warnings take turns for as long as it runs."""
        now = time.monotonic()
        recent = {text: at for text, at in self._warned_at.items() if now - at < WARNING_MEMORY}
        if warning not in recent:
            self._node.get_logger().warning(warning)
        self._warned_at = recent | {warning: now}

    def _note_fault(self, source: str, message: str, details: str) -> None:
        now = time.monotonic()
        self._fault = f"{source}: {message}"
        self._fault_time = now
        if now - self._log_times.get(source, -math.inf) >= MIN_LOG_INTERVAL:
            self._log_times[source] = now
            self._node.get_logger().error(f"{source}: {details}")

    def _qos_mismatch(self) -> str:
        """Our outputs are reliable, so it is durability that a subscriber can ask too much of."""
        for publisher in self._node.publishers:
            if publisher.qos_profile.durability == DurabilityPolicy.TRANSIENT_LOCAL:
                continue
            for subscriber in self._node.get_subscriptions_info_by_topic(publisher.topic_name):
                if subscriber.qos_profile.durability == DurabilityPolicy.TRANSIENT_LOCAL:
                    return (
                        f"{subscriber.node_name} hears nothing of {publisher.topic_name}."
                        " Its QoS is transient local; give it the default QoS."
                    )
        return ""


class RosLog(logging.Handler):
    """Passes the core's log on to the node's."""

    def __init__(self, node: Node) -> None:
        super().__init__()
        self._logger = node.get_logger()

    def emit(self, record: logging.LogRecord) -> None:
        # rclpy ties one severity to each line of code that logs.
        if record.levelno >= logging.ERROR:
            self._logger.error(record.getMessage())
        elif record.levelno >= logging.WARNING:
            self._logger.warning(record.getMessage())
        else:
            self._logger.info(record.getMessage())
