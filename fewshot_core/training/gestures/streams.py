"""What the pipeline spots in a recording, before anything is matched."""

from collections import deque

from fewshot_core.gestures.candidates import Candidate
from fewshot_core.gestures.encoded import Recognizer
from fewshot_core.gestures.pipeline import GesturePipeline
from fewshot_core.training.gestures.recordings import LabelledRecording


class _Collector:
    """Stands in for a lesson, as that is shown every candidate."""

    held_pose = None

    def __init__(self) -> None:
        self.clutter: list[str] = []
        self.spotted: list[list[Candidate]] = []

    def watch(self, candidates: list[Candidate]) -> None:
        if candidates:
            self.spotted.append(candidates)


def spotted_in(recording: LabelledRecording, recognizer: Recognizer) -> list[list[Candidate]]:
    """The candidates of each frame that has any."""
    collector = _Collector()
    pipeline = GesturePipeline(recognizer)
    pipeline.lesson = collector
    deque(pipeline.play(recording.frames()), maxlen=0)
    return collector.spotted
