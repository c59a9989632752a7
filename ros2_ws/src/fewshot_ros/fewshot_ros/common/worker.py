"""A second thread for teaching and the library, so that the output never waits for them."""

from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from threading import BoundedSemaphore
from typing import Any, NamedTuple

from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.node import Node
from rclpy.task import Future

from fewshot_core.errors import FewshotError
from fewshot_ros.common.diagnostics import Diagnostics

MAX_WAITING_CALLS = 32


class Outcome(NamedTuple):
    success: bool
    message: str


class Worker:
    """Does one piece of work at a time. Work returns a message, or raises a FewshotError."""

    def __init__(self, node: Node, diagnostics: Diagnostics) -> None:
        self.callback_group = ReentrantCallbackGroup()  # calls that wait in it hold up no topic
        self._node = node
        self._diagnostics = diagnostics
        self._thread = ThreadPoolExecutor(1)
        self._free_slots = BoundedSemaphore(MAX_WAITING_CALLS)
        self._wake_executor = node.create_guard_condition(lambda: None)

    def close(self) -> None:
        self._thread.shutdown(cancel_futures=True)

    def submit(self, work: Callable[[], str]) -> Awaitable[Outcome]:
        outcome = Future(executor=self._node.executor)
        if self._free_slots.acquire(blocking=False):
            self._thread.submit(self._run, work, outcome)
        else:
            busy = f"{MAX_WAITING_CALLS} calls are waiting already."
            outcome.set_result(Outcome(False, f"{busy} Try again when they are answered."))
        return outcome

    def create_service(self, kind: type, name: str, handler: Callable[[Any, Any], str]) -> None:
        """`handler` takes the request and the response, and returns the response's message."""

        async def serve(request: Any, response: Any) -> Any:
            outcome = await self.submit(lambda: handler(request, response))
            response.success = outcome.success
            response.message = outcome.message
            return response

        self._node.create_service(kind, name, serve, callback_group=self.callback_group)

    def timer_callback(self, source: str, chore: Callable[[], None]) -> Callable[[], None]:
        """A callback that starts `chore` on this thread, unless its last turn is not over."""
        turn = None

        def run() -> None:
            with self._diagnostics.surviving(source):
                chore()

        def start() -> None:
            nonlocal turn
            if turn is None or turn.done():
                turn = self._thread.submit(run)

        return start

    def _run(self, work: Callable[[], str], future: Future) -> None:
        outcome = Outcome(False, "The node failed unexpectedly; its log has the details.")
        with self._diagnostics.surviving("service"):
            try:
                outcome = Outcome(True, work())
            except FewshotError as error:
                outcome = Outcome(False, str(error))
        self._free_slots.release()
        future.set_result(outcome)
        self._wake_executor.trigger()
