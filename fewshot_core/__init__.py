"""Robot perception that is taught by showing: radar gestures and point-cloud segmentation."""

from importlib import import_module
from typing import TYPE_CHECKING

from fewshot_core.errors import FewshotError

__all__ = [
    "FewshotError",
    "GestureEvent",
    "GestureRecognizer",
    "Segmentation",
    "Segmenter",
    "SemanticMap",
]

# Each is imported when it is first used: most programs need one recogniser, and some need none.
_MODULES = {
    "GestureEvent": "gestures.recognizer",
    "GestureRecognizer": "gestures.recognizer",
    "Segmentation": "scenes.segmentation",
    "Segmenter": "scenes.segmenter",
    "SemanticMap": "mapping.semantic_map",
}

if TYPE_CHECKING:
    from fewshot_core.gestures.recognizer import GestureEvent, GestureRecognizer
    from fewshot_core.mapping.semantic_map import SemanticMap
    from fewshot_core.scenes.segmentation import Segmentation
    from fewshot_core.scenes.segmenter import Segmenter
else:

    def __getattr__(name: str) -> type:
        if name not in _MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
