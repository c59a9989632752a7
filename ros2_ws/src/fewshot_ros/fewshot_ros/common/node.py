"""The lifecycle node that carries a job, reports on it, and outlives any message."""

import logging
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from threading import Event
from typing import Any, Generic, TypeVar, cast

import rclpy
from rclpy.clock import Clock, ClockType
from rclpy.executors import SingleThreadedExecutor
from rclpy.lifecycle import LifecycleNode, TransitionCallbackReturn
from rclpy.signals import SignalHandlerOptions
from rclpy.timer import Timer

from fewshot_core.errors import FewshotError
from fewshot_ros.common.diagnostics import WARN, Diagnostics, Health, RosLog
from fewshot_ros.common.parameters import Parameters
from fewshot_ros.common.settings import SETTINGS, NodeSettings

S = TypeVar("S", bound=NodeSettings)


class Job(Generic[S]):
    """What a node does. It is made on configure, and its topics, services and timers go with it on cleanup."""

    def __init__(self, node: "FewshotNode") -> None:
        self.node = node

    @property
    def settings(self) -> S:
        return cast(S, self.node.parameters.settings)

    def health(self) -> Health:
        raise NotImplementedError

    def figures(self) -> dict[str, object]:
        raise NotImplementedError

    def start(self) -> None:
        """On activate."""

    def stop(self) -> None:
        """On deactivate."""

    def close(self) -> None:
        """On cleanup."""


class FewshotNode(LifecycleNode):
    def __init__(self, name: str, make_job: Callable[["FewshotNode"], Job[Any]]) -> None:
        super().__init__(name)
        logging.getLogger("fewshot_core").setLevel(logging.INFO)
        logging.getLogger("fewshot_core").addHandler(RosLog(self))
        self.parameters, self._diagnostics = Parameters(self, SETTINGS[name]), Diagnostics(self)
        self.every(1.0, self._report)
        self._make_job, self._without_job = make_job, set(self._entities())
        self._job: Job[Any] | None = None
        self.active, self.refusal = False, ""

    def every(self, seconds: float, callback: Callable[[], None]) -> Timer:
        """On the machine's clock, which also runs while simulated time stands still."""
        return self.create_timer(seconds, callback, clock=Clock(clock_type=ClockType.STEADY_TIME))

    @contextmanager
    def surviving(self, place: str) -> Iterator[None]:
        """A failure here costs one message, and is told in the log and on /diagnostics."""
        try:
            yield
        except FewshotError as error:
            self._diagnostics.fault(place, str(error))
        except Exception as error:
            self._diagnostics.fault(place, repr(error), traceback.format_exc())

    def on_configure(self, state: object) -> Any:
        try:
            self._job, self.refusal = self._make_job(self), ""
        except Exception as error:  # rclpy would swallow it without a word
            self.refusal = str(error) if isinstance(error, FewshotError) else traceback.format_exc()
            self.on_cleanup(None)
            return TransitionCallbackReturn.FAILURE
        return TransitionCallbackReturn.SUCCESS

    def on_activate(self, state: object) -> Any:
        assert self._job
        self.active = True
        self._job.start()
        return TransitionCallbackReturn.SUCCESS

    def on_deactivate(self, state: object) -> Any:
        if self._job and self.active:
            self.active = False
            self._job.stop()
        return TransitionCallbackReturn.SUCCESS

    def on_cleanup(self, state: object) -> Any:
        self.on_deactivate(None)
        if job := self._job:
            self._job = None
            job.close()
        for entity, destroy in self._entities().items():
            if entity not in self._without_job:
                destroy(entity)
        return TransitionCallbackReturn.SUCCESS

    on_shutdown = on_error = on_cleanup

    def _entities(self) -> dict[Any, Callable[[Any], object]]:
        kinds: list[tuple[Any, Callable[[Any], object]]] = [
            (self.timers, self.destroy_timer),
            (self.subscriptions, self.destroy_subscription),
            (self.services, self.destroy_service),
            (self.publishers, self.destroy_publisher),
            (self.guards, self.destroy_guard_condition),
        ]
        return {entity: destroy for entities, destroy in kinds for entity in entities}

    def _report(self) -> None:
        waiting = (
            "Inactive: it waits to be activated."
            if self._job
            else "Unconfigured: it waits to be configured."
        )
        health, figures = (WARN, self.refusal or waiting), {}
        with self.surviving("diagnostics"):
            if self._job and self.active:
                health, figures = self._job.health(), self._job.figures()
        self._diagnostics.publish(health, figures)


def spin(name: str, make_job: Callable[[FewshotNode], Job[Any]], stopping: Event) -> None:
    """ROS stays up until the job has closed, so that its threads may still publish."""
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    node, executor = FewshotNode(name, make_job), SingleThreadedExecutor()
    executor.add_node(node)
    if node.parameters.settings.autostart:
        if node.trigger_configure() != TransitionCallbackReturn.SUCCESS:
            raise FewshotError(node.refusal)
        node.trigger_activate()
    while not stopping.is_set():
        with node.surviving("callback"):
            executor.spin_once(timeout_sec=0.1)
    node.on_cleanup(None)
    node.destroy_node()
    rclpy.shutdown()
