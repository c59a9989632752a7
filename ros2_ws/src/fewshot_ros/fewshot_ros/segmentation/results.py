"""Maps and publishes the labelled views: each at most once, and in the order in which they came."""

import math
import time
from threading import Lock
from typing import NamedTuple

from fewshot_core import Segmentation, Segmenter
from fewshot_core.errors import FewshotError
from fewshot_core.scenes.analysis import MAX_AGE, Analysis
from fewshot_core.scenes.level_view import LevelView
from fewshot_core.scenes.pipeline import ScenePipeline
from fewshot_ros.common.frames import FloorBroadcaster
from fewshot_ros.common.node import FewshotNode
from fewshot_ros.common.settings import SegmentationSettings
from fewshot_ros.segmentation.live_map import LiveMap
from fewshot_ros.segmentation.outputs import Outputs
from fewshot_ros.segmentation.recent_views import Arrival
from fewshot_ros.segmentation.snapshots import Snapshots
from fewshot_ros.segmentation.views import ViewQueue


class _Analysed(NamedTuple):
    arrival: Arrival
    analysis: Analysis

    def warnings(self) -> list[str]:
        return [self.analysis.view.raw.warning, self.analysis.found.warning]

    def is_stale_despite_its_stamp(self, later: Arrival) -> bool:
        """Some drivers leave it at zero, and then only the time of arrival tells a label's age."""
        stands_still = later.header.stamp == self.arrival.header.stamp
        return stands_still and later.received_at - self.arrival.received_at > MAX_AGE


class Results:
    def __init__(
        self,
        node: FewshotNode[SegmentationSettings],
        segmenter: Segmenter,
        pipeline: ScenePipeline,
        views: ViewQueue,
        live_map: LiveMap,
    ) -> None:
        self.count = 0
        self.carried_count = 0
        self.published_at = -math.inf
        self._node = node
        self._segmenter = segmenter
        self._pipeline = pipeline
        self._views = views
        self._map = live_map
        self._outputs = Outputs(node)
        self._snapshots = Snapshots(node)
        self._floor = None if node.settings.fixed_frame else FloorBroadcaster(node)
        self._announcing = Lock()
        self._latest: _Analysed | None = None
        self._previous: Analysis | None = None
        self._last_number = 0  # of the views that were published

    def warnings(self) -> list[str]:
        latest = self._latest
        of_view = latest.warnings() if latest else []
        return [self._map.warning(), *of_view]

    def add(self, arrival: Arrival, view: LevelView, found: Segmentation) -> None:
        """An analysed view, from which labels are carried from now on."""
        if self._floor:
            self._floor.update(arrival.header, view.pose)
        found = found.only(self.announce_classes())  # one may have been forgotten meanwhile
        found = self._map.add(arrival.header, view, found)
        self._previous = self._latest.analysis if self._latest else None
        self._latest = _Analysed(arrival, Analysis(view, found))

    def drop_analyses(self) -> None:
        """After a pause, so that no view from before it goes out."""
        self._latest = self._previous = None

    def publish_analysed(self) -> None:
        """Unless it has gone out with carried labels."""
        if self._latest and self._latest.arrival.number > self._last_number:
            arrival, analysis = self._latest
            self._publish(arrival, analysis.view, analysis.found)

    def carry_to(self, arrival: Arrival) -> None:
        """Carried labels are no news, so they stay out of the map."""
        if self._latest is None or arrival.number <= self._last_number:
            return
        if self._latest.is_stale_despite_its_stamp(arrival):
            return
        try:
            carried = self._pipeline.carry(self._latest.analysis, arrival.decode(), self._previous)
        except FewshotError:  # the analysis reports bad views; an old one must not hide its news
            return
        if carried:
            view, found = carried
            self._views.remember(arrival)
            self._publish(arrival, view, found)
            self.carried_count += 1

    def announce_classes(self) -> set[int]:
        """Returns their labels."""
        with self._announcing:
            classes = self._segmenter.known.classes
            self._outputs.announce(classes)
        return {taught.label for taught in classes}

    def repeat_snapshot(self) -> None:
        self._snapshots.repeat()

    def _publish(self, arrival: Arrival, view: LevelView, found: Segmentation) -> None:
        self._last_number = arrival.number
        found = found.only(self.announce_classes())
        self._outputs.publish(arrival.header, view, found, self._node.settings.filter)
        self._snapshots.offer(arrival, view, found)
        self.published_at = time.monotonic()
        self.count += 1
