"""A node of our own from which to talk to the others, one step at a time."""

import os
import time
from collections.abc import Callable
from typing import Any, TypeVar

import rclpy
from rclpy.executors import SingleThreadedExecutor
from rclpy.signals import SignalHandlerOptions

from fewshot_core.errors import FewshotError

T = TypeVar("T")


class Client:
    """`patience` is the seconds that any one wait may take."""

    def __init__(self, namespace: str, patience: float) -> None:
        self.namespace, self.patience, self._context = namespace, patience, rclpy.Context()
        rclpy.init(args=[], context=self._context, signal_handler_options=SignalHandlerOptions.NO)
        self.node = rclpy.create_node(
            f"fewshot_{os.getpid()}", namespace=namespace, context=self._context
        )
        self._executor = SingleThreadedExecutor(context=self._context)
        self._clients = dict[str, Any]()
        self._executor.add_node(self.node)

    def close(self) -> None:
        self._executor.shutdown()
        self.node.destroy_node()
        self._context.try_shutdown()

    def wait(self, what: str, ready: Callable[[], T | None], patience: float | None = None) -> T:
        """Spin until `ready` gives something true."""
        deadline = time.monotonic() + (patience or self.patience)
        while not (result := ready()):
            if self._is_hopeless() or time.monotonic() > deadline:
                raise FewshotError(f"Gave up waiting for {what}. {self._explanation()}")
            self._executor.spin_once(timeout_sec=0.02)
        return result

    def pause(self, seconds: float) -> None:
        end = time.monotonic() + seconds
        self.wait("a pause", lambda: time.monotonic() > end, seconds + self.patience)

    def call(self, kind: Any, service: str, **fields: object) -> Any:
        return self.result(service, self.send(kind, service, kind.Request(**fields)))

    def send(self, kind: Any, service: str, request: Any) -> Any:
        if service not in self._clients:
            self._clients[service] = self.node.create_client(kind, service)
        self.wait(self.node.resolve_service_name(service), self._clients[service].service_is_ready)
        return self._clients[service].call_async(request)

    def result(self, what: str, future: Any, patience: float | None = None) -> Any:
        self.wait(f"the answer of {what}", future.done, patience)
        return future.result()

    def _is_hopeless(self) -> bool:
        return False

    def _explanation(self) -> str:
        return "Start the node ('ros2 launch fewshot_ros ...'), and check its namespace (--node) and ROS_DOMAIN_ID."
