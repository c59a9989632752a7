"""The gesture/teach action: watch a person repeat a gesture, then store the repetitions."""

import time
from dataclasses import dataclass, field
from typing import Any

from fewshot_msgs.action import TeachGesture
from rclpy.action import ActionServer, CancelResponse
from rclpy.action.server import ServerGoalHandle
from rclpy.task import Future

from fewshot_core import GestureRecognizer
from fewshot_core.arrays import Floats
from fewshot_core.errors import InputError
from fewshot_core.gestures.motion import Motion
from fewshot_core.gestures.repetitions import RepetitionCollector
from fewshot_core.library.store import checked_name
from fewshot_ros.common.recognition import Recognition

PATIENCE = 30.0  # seconds for each repetition
MOST_REPETITIONS = 20


@dataclass
class _Running:
    goal: ServerGoalHandle
    ended: Future  # with the reason for giving up, or with "" once all is seen
    lesson: RepetitionCollector = field(default_factory=RepetitionCollector)
    deadline: float = field(default_factory=lambda: time.monotonic() + PATIENCE)


class GestureLessons:
    def __init__(self, job: Recognition[Any], recognizer: GestureRecognizer) -> None:
        self._job, self._recognizer = job, recognizer
        self._running: _Running | None = None
        self._server = ActionServer(
            job.node,
            TeachGesture,
            "gesture/teach",
            self._execute,
            callback_group=job.waiting_calls,
            cancel_callback=lambda _: CancelResponse.ACCEPT,
        )
        job.node.every(0.2, self._supervise)

    def close(self) -> None:
        self._server.destroy()

    @property
    def name(self) -> str | None:
        """Of the gesture that is being taught."""
        return self._running.goal.request.name if self._running else None

    def watch(self, motions: list[Motion]) -> None:
        running = self._running
        if running is None or running.ended.done() or not running.lesson.watch(motions):
            return
        running.deadline = time.monotonic() + PATIENCE
        running.goal.publish_feedback(TeachGesture.Feedback(seen=len(running.lesson.clips)))
        if len(running.lesson.clips) >= running.goal.request.repetitions:
            running.ended.set_result("")

    async def _execute(self, goal: ServerGoalHandle) -> TeachGesture.Result:
        success, message = False, self._objection(goal.request)
        if not message:
            running = self._running = _Running(goal, Future(executor=self._job.node.executor))
            goal.publish_feedback(TeachGesture.Feedback(seen=0))
            if not (message := await running.ended):
                success, message = await self._job.attempt(
                    lambda: self._teach(goal.request.name, running.lesson.clips)
                )
            self._running = None
        (goal.succeed if success else goal.canceled if goal.is_cancel_requested else goal.abort)()
        return TeachGesture.Result(success=success, message=message)

    def _teach(self, name: str, clips: list[Floats]) -> str:
        return " ".join(
            [
                f"Learned {name!r} from {len(clips)} repetitions.",
                *self._recognizer.teach(name, *clips),
            ]
        )

    def _objection(self, request: TeachGesture.Goal) -> str:
        try:
            self._job.check_may_teach()
            checked_name(request.name)
        except InputError as error:
            return str(error)
        if not 1 <= request.repetitions <= MOST_REPETITIONS:
            return f"Ask for 1 to {MOST_REPETITIONS} repetitions; 5 is good."
        return (
            f"{self.name!r} is being taught. Wait for that, or cancel it." if self._running else ""
        )

    def _supervise(self) -> None:
        if (running := self._running) is None or running.ended.done():
            return
        if running.goal.is_cancel_requested or not self._job.node.active:
            running.ended.set_result("Cancelled. Nothing was stored.")
        elif time.monotonic() > running.deadline:
            advice = "Stand 1 to 4 m before the radar, keep still for a second between repetitions, and see /diagnostics."
            running.ended.set_result(
                f"No gesture was seen for {PATIENCE:.0f} s, so nothing was stored. {advice}"
            )
