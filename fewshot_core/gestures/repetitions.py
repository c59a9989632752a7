"""Replaced by lessons.py. It goes once the ROS package has moved."""

from collections.abc import Iterable

from fewshot_core.arrays import Floats
from fewshot_core.gestures.lessons import GestureLesson
from fewshot_core.gestures.pipeline import GesturePipeline
from fewshot_core.gestures.recognizer import GestureRecognizer
from fewshot_core.radar.recordings import Timed

RepetitionCollector = GestureLesson


def repetitions_in(frames: Iterable[Timed], source: str) -> list[Floats]:
    recognizer = GestureRecognizer()
    pipeline = GesturePipeline(recognizer)
    pipeline.lesson = lesson = GestureLesson(recognizer, "gesture")
    list(pipeline.play((time, frame.points) for time, frame in frames))
    return [one.clip() for one in lesson._repetitions]
