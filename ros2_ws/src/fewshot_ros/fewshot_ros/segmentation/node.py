"""The segmentation node: points, or depth and colour images -> segmentation."""

import math
import time
from dataclasses import replace
from threading import Event, Thread

import numpy as np

from fewshot_core import Segmentation as Found
from fewshot_core import Segmenter
from fewshot_core.errors import InputError
from fewshot_core.io.views import View
from fewshot_core.library.editor import Editor
from fewshot_core.scenes.examples import check_example
from fewshot_core.scenes.selection import LevelView
from fewshot_ros.common.diagnostics import OK, WARN, Health
from fewshot_ros.common.frames import FloorFrame
from fewshot_ros.common.library_services import LibraryServices
from fewshot_ros.common.node import FewshotNode
from fewshot_ros.common.recognition import Recognition
from fewshot_ros.common.settings import SegmentationSettings
from fewshot_ros.segmentation.lessons import ObjectLessons
from fewshot_ros.segmentation.outputs import Outputs
from fewshot_ros.segmentation.views import Arrival, Views

TF_PATIENCE = 0.3  # seconds


class Segmentation(Recognition[SegmentationSettings]):
    def __init__(self, node: FewshotNode) -> None:
        super().__init__(node, "segmentation", TF_PATIENCE)
        settings = self.settings
        self._segmenter = Segmenter(
            settings.model,
            settings.library_path(),
            settings.backend,
            settings.dinov2,
            settings.threads,
        )
        self._segmenter.prototypes.in_background = True
        self.regularly("library", self._segmenter.prototypes.catch_up)
        self._editor = Editor(self._segmenter.library, check_example)
        self._views, self._outputs = Views(node, self.aligner.transforms), Outputs(node)
        self._floor_frame = None if settings.fixed_frame else FloorFrame(node)
        self._published, self._began, self._took, self._warning = 0, -math.inf, 0.0, ""
        self._stopping, self._worker = Event(), Thread()
        LibraryServices(self, self._editor)
        ObjectLessons(self, self._segmenter, self._views)
        classes = ", ".join(self._segmenter.classes) or "none yet"
        node.get_logger().info(f"Classes: {classes}. Up is from {self.aligner.source}.")

    def start(self) -> None:
        self._stopping.clear()
        self._worker = Thread(target=self._work, daemon=True)
        self._worker.start()

    def stop(self) -> None:
        self._stopping.set()
        self._worker.join()

    def health(self) -> Health:
        untaught = (
            ""
            if self._outputs.announced
            else "Nothing is taught yet. Click something, then name it."
        )
        troubles = [
            self._warning,
            self.aligner.warning,
            untaught,
            self._segmenter.encoders.warning or "",
        ]
        complaint = self._views.complaint() or " ".join(filter(None, troubles))
        return (
            (WARN, complaint)
            if complaint
            else (OK, f"Labelling, with up from {self.aligner.source}.")
        )

    def figures(self) -> dict[str, object]:
        encoders = self._segmenter.encoders
        views = {"views": self._published, "skipped": self._views.skipped}
        setup = {
            "backend": encoders.backend,
            "richest_form": encoders.richest.name.lower(),
            "up": self.aligner.source,
        }
        return {**setup, **views, "seconds_a_view": round(self._took, 3)}

    def _work(self) -> None:
        while not self._stopping.is_set():
            rest = self._began + 1 / (self.settings.max_rate or math.inf) - time.monotonic()
            self._stopping.wait(min(rest, 0.2))
            arrival = self._views.take(patience=0.2) if rest <= 0.2 else None
            with self.node.surviving("segmentation"):
                self._outputs.announce(self._editor.classes())
                if arrival:
                    self._answer(arrival)

    def _answer(self, arrival: Arrival) -> None:
        self._began = time.monotonic()
        view = self._levelled(arrival, arrival.decode())
        found = self._label(view)
        self._outputs.announce(self._editor.classes())
        if not self._stopping.is_set():
            self._outputs.publish(arrival.header, view, found, self.settings.filter)
        self._published += 1
        self._took = time.monotonic() - self._began
        self._warning = view.raw.warning

    def _levelled(self, arrival: Arrival, view: View) -> LevelView:
        """Before anything is taught, even a view that cannot be levelled is shown."""
        try:
            level = LevelView.by(self.aligner, view)
        except InputError as error:
            if self._outputs.announced:
                raise
            return LevelView(replace(view, warning=str(error)), np.eye(4))
        if self._floor_frame:
            self._floor_frame.follow(arrival.header, level.pose)
        return level

    def _label(self, view: LevelView) -> Found:
        self._segmenter.threshold, xyz = self.settings.threshold or None, view.raw.cloud[..., :3]
        if farthest := self.settings.max_range:
            view.cloud[np.einsum("...i,...i", xyz, xyz) > farthest**2, :3] = np.nan
        if self.aligner.fixed_frame:
            return self._segmenter.push(view.raw.time or self._began, view.cloud)
        return self._segmenter.segment(view.cloud)
