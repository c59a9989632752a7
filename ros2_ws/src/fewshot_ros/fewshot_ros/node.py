"""What the three nodes share: diagnostics, outliving any message, and a clean start and end."""

import logging
import signal
import sys
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from threading import Event

import rclpy
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.clock import Clock, ClockType
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions
from rclpy.timer import Timer

from fewshot_core.errors import FewshotError

OK, WARN, ERROR = DiagnosticStatus.OK, DiagnosticStatus.WARN, DiagnosticStatus.ERROR
Health = tuple[bytes, str]
FAULT_SHOWN, FAULT_REPEATED = 3.0, 10.0  # seconds on /diagnostics; between two log lines of one place


class FewshotNode(Node):
    def __init__(self, name: str) -> None:
        super().__init__(name)
        core_log = logging.getLogger("fewshot_core")
        core_log.setLevel(logging.INFO)
        core_log.addHandler(_RosLog(self))
        self._fault, self._logged = (-FAULT_SHOWN, ""), dict[str, float]()
        self._diagnostics = self.create_publisher(DiagnosticArray, "/diagnostics", 10)
        self.every(1.0, self._publish_diagnostics)

    def health(self) -> Health:
        raise NotImplementedError

    def figures(self) -> dict[str, object]:
        raise NotImplementedError

    def close(self) -> None:
        """End the node's own threads."""

    def every(self, seconds: float, callback: Callable[[], None]) -> Timer:
        """On the machine's clock, which also runs while simulated time stands still."""
        return self.create_timer(seconds, callback, clock=Clock(clock_type=ClockType.STEADY_TIME))

    @contextmanager
    def surviving(self, place: str) -> Iterator[None]:
        """A failure here costs one message, and is told in the log and on /diagnostics."""
        try:
            yield
        except Exception as error:
            now, expected = time.monotonic(), isinstance(error, FewshotError)
            self._fault = now, f"{place}: {error if expected else repr(error)}"
            if now - self._logged.get(place, -FAULT_REPEATED) >= FAULT_REPEATED:
                self._logged[place] = now
                self.get_logger().error(self._fault[1] if expected else f"{place}: {traceback.format_exc()}")

    def _publish_diagnostics(self) -> None:
        health, figures = (ERROR, ""), {}
        with self.surviving("diagnostics"):
            health, figures = self.health(), self.figures()
        level, message = (ERROR, self._fault[1]) if time.monotonic() - self._fault[0] < FAULT_SHOWN else health
        values = [KeyValue(key=key, value=str(value)) for key, value in figures.items()]
        report = DiagnosticArray(
            status=[DiagnosticStatus(level=level, name=self.get_fully_qualified_name(), message=message, values=values)]
        )
        report.header.stamp = self.get_clock().now().to_msg()
        self._diagnostics.publish(report)


class _RosLog(logging.Handler):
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


def run(make_node: Callable[[], FewshotNode]) -> None:
    """Spin until SIGINT or SIGTERM. ROS stays up until the node has closed, so that its threads may still publish."""
    stopping = Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stopping.set())
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    try:
        node = make_node()
    except FewshotError as error:
        sys.exit(f"Cannot start: {error}")
    executor = SingleThreadedExecutor()
    executor.add_node(node)
    while not stopping.is_set():
        with node.surviving("callback"):
            executor.spin_once(timeout_sec=0.1)
    node.close()
    node.destroy_node()
    rclpy.shutdown()
