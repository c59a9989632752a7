"""A lifecycle node with checked parameters and diagnostics, which outlives any message."""

import logging
import traceback
from collections.abc import Callable, Sequence
from functools import wraps
from typing import Any, Generic, TypeVar

from rclpy.clock import Clock, ClockType
from rclpy.lifecycle import LifecycleNode, State, TransitionCallbackReturn
from rclpy.timer import Timer

from fewshot_core.errors import FewshotError
from fewshot_ros.common.diagnostics import WARN, Diagnostics, Health, RosLog
from fewshot_ros.common.inputs import Input
from fewshot_ros.common.parameters import Parameters
from fewshot_ros.common.settings import NodeSettings
from fewshot_ros.common.worker import Worker

S = TypeVar("S", bound=NodeSettings)
N = TypeVar("N", bound="FewshotNode[Any]")
Transition = Callable[[N, State], TransitionCallbackReturn]

REPORT_PERIOD = 1.0  # seconds between reports on /diagnostics
DISCOVERY_PERIOD = 0.5  # seconds between looks at an input's publishers


class FewshotNode(LifecycleNode, Generic[S]):
    """The topics and timers that are created on configure are destroyed on cleanup."""

    def __init__(self, name: str, settings: type[S]) -> None:
        super().__init__(name)
        core_log = logging.getLogger("fewshot_core")
        core_log.setLevel(logging.INFO)
        core_log.addHandler(RosLog(self))

        self._checked_parameters = Parameters(self, settings)
        self.diagnostics = Diagnostics(self)
        self.create_steady_timer(REPORT_PERIOD, self._report)
        self._permanent_entities = set(self._destructors())

        self.workers: list[Worker] = []
        self.is_configured = False
        self.is_active = False
        self.configure_error = ""

    @property
    def settings(self) -> S:
        return self._checked_parameters.settings

    def health(self) -> Health:
        """For /diagnostics, while the node is active."""
        raise NotImplementedError

    def figures(self) -> dict[str, object]:
        """For /diagnostics, while the node is active."""
        raise NotImplementedError

    def create_steady_timer(self, period: float, callback: Callable[[], None]) -> Timer:
        """On the machine's clock, which also runs while simulated time stands still."""
        return self.create_timer(period, callback, clock=Clock(clock_type=ClockType.STEADY_TIME))

    def create_worker(self) -> Worker:
        """It takes calls while the node is configured."""
        worker = Worker(self, self.diagnostics)
        self.workers.append(worker)
        return worker

    def create_input(
        self,
        kind: type,
        topic: str,
        callback: Callable[[Any], None],
        depth: int,
        alternatives: Sequence[tuple[type, str]] = (),
    ) -> Input:
        """A subscription that is heard while the node is active. A failure costs one message."""

        def receive(message: Any) -> None:
            if self.is_active:
                with self.diagnostics.surviving(created.topic):
                    callback(message)

        created = Input(self, kind, topic, receive, depth, alternatives)
        self.create_steady_timer(DISCOVERY_PERIOD, created.follow_publishers)
        return created

    def on_configure(self, state: State) -> TransitionCallbackReturn:
        self.is_configured = True
        self.configure_error = ""
        for worker in self.workers:
            worker.open()
        return super().on_configure(state)

    def on_activate(self, state: State) -> TransitionCallbackReturn:
        self.is_active = True
        return super().on_activate(state)

    def on_deactivate(self, state: State) -> TransitionCallbackReturn:
        self.is_active = False
        return super().on_deactivate(state)

    def on_cleanup(self, state: State) -> TransitionCallbackReturn:
        self.is_configured = False
        self.destroy_configured_entities()
        return super().on_cleanup(state)

    def on_shutdown(self, state: State) -> TransitionCallbackReturn:
        if self.is_active:
            self.on_deactivate(state)
        if self.is_configured:
            self.on_cleanup(state)
        return TransitionCallbackReturn.SUCCESS

    def on_error(self, state: State) -> TransitionCallbackReturn:
        return self.on_shutdown(state)

    @property
    def is_answering(self) -> bool:
        return not all(worker.is_quiet for worker in self.workers)

    def refuse_calls(self) -> None:
        """All but those that are being worked on."""
        for worker in self.workers:
            worker.close()

    def destroy_configured_entities(self) -> None:
        self.refuse_calls()
        for worker in self.workers:
            worker.join()
        for entity, destroy in self._destructors().items():
            if entity not in self._permanent_entities:
                destroy(entity)

    def _destructors(self) -> dict[Any, Callable[[Any], object]]:
        return {
            **dict.fromkeys(self.timers, self.destroy_timer),
            **dict.fromkeys(self.subscriptions, self.destroy_subscription),
            **dict.fromkeys(self.publishers, self.destroy_publisher),
        }

    def _report(self) -> None:
        if self.is_configured:
            health = Health(WARN, "Inactive: it waits to be activated.")
        else:
            unconfigured = "Unconfigured: it waits to be configured."
            health = Health(WARN, self.configure_error or unconfigured)
        figures = {}
        if self.is_active:
            with self.diagnostics.surviving("diagnostics"):
                health = self.health()
                figures = self.figures()
        self.diagnostics.publish(health, figures)


def reports_failure(on_configure: Transition[N]) -> Transition[N]:
    """Keeps the reason why a node could not be configured. rclpy would drop it without a word."""

    @wraps(on_configure)
    def configure(node: N, state: State) -> TransitionCallbackReturn:
        try:
            return on_configure(node, state)
        except FewshotError as error:
            node.configure_error = str(error)
        except Exception:
            node.configure_error = traceback.format_exc()
        node.destroy_configured_entities()
        return TransitionCallbackReturn.FAILURE

    return configure
