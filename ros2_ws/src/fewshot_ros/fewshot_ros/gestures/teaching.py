"""The gesture/teach action: watch a person repeat a gesture, then store the repetitions."""

import time
from collections.abc import Callable
from dataclasses import dataclass

from fewshot_msgs.action import TeachGesture
from rclpy.action import ActionServer, CancelResponse
from rclpy.action.server import ServerGoalHandle
from rclpy.node import Node
from rclpy.task import Future

from fewshot_core import GestureRecognizer
from fewshot_core.errors import InputError
from fewshot_core.gestures.lessons import GestureLesson
from fewshot_core.gestures.pipeline import GesturePipeline
from fewshot_ros.common.worker import Outcome, Worker

REPETITION_TIMEOUT = 30.0  # seconds
MAX_REPETITIONS = 20


@dataclass
class _Session:
    goal: ServerGoalHandle
    lesson: GestureLesson
    ended: Future  # its result is whether the lesson was cancelled
    deadline: float
    reported: int = 0  # the count in the last feedback


class TeachAction:
    """One lesson at a time. `check_may_teach` raises if the node takes no lessons now."""

    def __init__(
        self,
        node: Node,
        worker: Worker,
        recognizer: GestureRecognizer,
        pipeline: GesturePipeline,
        check_may_teach: Callable[[], None],
    ) -> None:
        self._executor = node.executor
        self._worker = worker
        self._recognizer = recognizer
        self._pipeline = pipeline
        self._check_may_teach = check_may_teach
        self._session: _Session | None = None
        self._server = ActionServer(
            node,
            TeachGesture,
            "gesture/teach",
            self._execute,
            callback_group=worker.callback_group,
            cancel_callback=lambda _: CancelResponse.ACCEPT,
        )

    @property
    def name(self) -> str:
        """Of the gesture that is being taught, if any."""
        return self._session.lesson.name if self._session else ""

    def report_progress(self) -> None:
        """After each step of the pipeline."""
        session = self._watching()
        if session is None:
            return
        if session.lesson.seen != session.reported:
            session.reported = session.lesson.seen
            session.deadline = time.monotonic() + REPETITION_TIMEOUT
            session.goal.publish_feedback(TeachGesture.Feedback(seen=session.reported))
        if session.lesson.is_complete:
            self._stop_watching(session, cancelled=False)

    def supervise(self) -> None:
        """From a timer, as a lesson must end even if no frame comes."""
        session = self._watching()
        if session is None:
            return
        if session.goal.is_cancel_requested:
            self._stop_watching(session, cancelled=True)
        elif time.monotonic() > session.deadline:
            self._stop_watching(session, cancelled=False)

    def cancel(self) -> None:
        session = self._watching()
        if session is not None:
            self._stop_watching(session, cancelled=True)

    def destroy(self) -> None:
        self._server.destroy()

    async def _execute(self, goal: ServerGoalHandle) -> TeachGesture.Result:
        try:
            lesson = self._new_lesson(goal.request)
        except InputError as error:
            outcome = Outcome(False, str(error))
        else:
            outcome = await self._teach(goal, lesson)

        if outcome.success:
            goal.succeed()
        elif goal.is_cancel_requested:
            goal.canceled()
        else:
            goal.abort()
        return TeachGesture.Result(success=outcome.success, message=outcome.message)

    def _new_lesson(self, request: TeachGesture.Goal) -> GestureLesson:
        self._check_may_teach()
        if not 1 <= request.repetitions <= MAX_REPETITIONS:
            raise InputError(f"Ask for 1 to {MAX_REPETITIONS} repetitions; 5 is good.")
        if self._session:
            raise InputError(f"{self.name!r} is being taught. Wait for that, or cancel it.")
        return GestureLesson(self._recognizer, request.name, request.repetitions)

    async def _teach(self, goal: ServerGoalHandle, lesson: GestureLesson) -> Outcome:
        ended = Future(executor=self._executor)
        self._session = _Session(goal, lesson, ended, time.monotonic() + REPETITION_TIMEOUT)
        self._pipeline.lesson = lesson
        goal.publish_feedback(TeachGesture.Feedback(seen=0))
        try:
            cancelled = await ended
            if cancelled:
                return Outcome(False, "Cancelled. Nothing was stored.")
            return await self._worker.submit(lesson.finish)  # after a timeout, it says why not
        finally:
            self._session = None

    def _watching(self) -> _Session | None:
        """The session, while it waits for repetitions."""
        if self._session is None or self._session.ended.done():
            return None
        return self._session

    def _stop_watching(self, session: _Session, cancelled: bool) -> None:
        self._pipeline.lesson = None
        session.ended.set_result(cancelled)
