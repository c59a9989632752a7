"""What the gesture and segmentation jobs share: a thread for teaching, and a way to level their input."""

from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from threading import BoundedSemaphore
from typing import Any, TypeVar

from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.task import Future

from fewshot_core.errors import FewshotError, InputError
from fewshot_core.geometry.gravity import GravityAligner
from fewshot_ros.common.frames import listen_to_tf
from fewshot_ros.common.node import FewshotNode, Job
from fewshot_ros.common.settings import RecognizerSettings

S = TypeVar("S", bound=RecognizerSettings)
MOST_WAITING = 32  # calls


class Recognition(Job[S]):
    """`output` is the topic under whose name the services are."""

    def __init__(self, node: FewshotNode, output: str, tf_patience: float = 0.0) -> None:
        super().__init__(node)
        self.output = output
        self._teacher = ThreadPoolExecutor(1)
        self._room = BoundedSemaphore(MOST_WAITING)
        self._wake = node.create_guard_condition(lambda: None)
        self.waiting_calls = (
            ReentrantCallbackGroup()
        )  # calls that wait here hold up no subscription
        fixed_frame = self.settings.fixed_frame
        self.aligner = GravityAligner(
            listen_to_tf(node, bool(fixed_frame)), fixed_frame, self.settings.mount, tf_patience
        )

    def close(self) -> None:
        self._teacher.shutdown(cancel_futures=True)

    def check_may_change(self) -> None:
        if self.settings.read_only:
            raise InputError(
                "This node is read_only. Start it without that, or change its library file."
            )

    def check_may_teach(self) -> None:
        self.check_may_change()
        if not self.node.active:
            raise InputError(
                f"The node is inactive. Run 'ros2 lifecycle set {self.node.get_fully_qualified_name()} activate'."
            )

    def offer(self, kind: type, name: str, work: Callable[[Any, Any], str]) -> None:
        """A service whose work, given the request and the response, returns the message."""

        async def serve(request: Any, response: Any) -> Any:
            response.success, response.message = await self.attempt(lambda: work(request, response))
            return response

        self.node.create_service(
            kind, f"{self.output}/{name}", serve, callback_group=self.waiting_calls
        )

    def attempt(self, work: Callable[[], str]) -> Awaitable[tuple[bool, str]]:
        """Whether the work succeeded, and its message. It runs aside, so that the output never stalls."""
        outcome = Future(executor=self.node.executor)

        def run() -> None:
            result = False, "The node failed unexpectedly; its log has the details."
            with self.node.surviving("service"):
                try:
                    result = True, work()
                except FewshotError as error:
                    result = False, str(error)
            self._room.release()
            outcome.set_result(result)
            self._wake.trigger()

        if self._room.acquire(blocking=False):
            self._teacher.submit(run)
        else:
            outcome.set_result(
                (
                    False,
                    f"{MOST_WAITING} calls are waiting already. Try again when they are answered.",
                )
            )
        return outcome

    def regularly(self, place: str, chore: Callable[[], None]) -> None:
        """Twice a second on the teaching thread, unless the last turn is not over."""
        turn = self._teacher.submit(lambda: None)

        def run() -> None:
            with self.node.surviving(place):
                chore()

        def start() -> None:
            nonlocal turn
            turn = self._teacher.submit(run) if turn.done() else turn

        self.node.every(0.5, start)
