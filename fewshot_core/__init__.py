"""Robot perception that is taught by showing: radar gestures and point-cloud segmentation."""

from fewshot_core.errors import FewshotError
from fewshot_core.gestures.recognizer import GestureEvent, GestureRecognizer
from fewshot_core.scenes.segmenter import Segmentation, Segmenter

__all__ = ["FewshotError", "GestureEvent", "GestureRecognizer", "Segmentation", "Segmenter"]
