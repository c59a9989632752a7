"""A LiDAR's model: its network, and the steps from a scan to labels and objects."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import numpy as np

from fewshot_core.arrays import Floats
from fewshot_core.library.schema import Example
from fewshot_core.runtime.engine import Backend
from fewshot_core.runtime.model_folder import SHIPPED, ModelFolder
from fewshot_core.scenes.inputs import has_return
from fewshot_core.scenes.lidar.card import ScanCard
from fewshot_core.scenes.lidar.classifier import (
    ScanClass,
    ScanExample,
    chances_of,
    classify,
    shots_in,
)
from fewshot_core.scenes.lidar.clicks import ScanCutter
from fewshot_core.scenes.lidar.elsewhere import Elsewhere
from fewshot_core.scenes.lidar.encoder import Scan, ScanEncoder
from fewshot_core.scenes.lidar.objects import find_scan_objects
from fewshot_core.scenes.lidar.people import scan_candidates
from fewshot_core.scenes.nature import Nature
from fewshot_core.scenes.people.card import SCAN_PEOPLE, PeopleCard
from fewshot_core.scenes.people.finder import PersonFinder, with_people
from fewshot_core.scenes.segmentation import Segmentation
from fewshot_core.scenes.sensor_model import Labeller, Query
from fewshot_core.scenes.shots import Shot
from fewshot_core.scenes.temporal_filter import Spots

SAME_SPOT_METRES = 0.25  # from one scan to the next


class LidarModel:
    def __init__(self, path: str | Path | None, backend: Backend, threads: int) -> None:
        folder = ModelFolder(ScanCard, path)
        self.encoder = ScanEncoder(folder, backend, threads)
        self._folder = folder
        self._backend = backend
        self._threads = threads
        self.name = folder.digest()
        self.warning = ""

    @property
    def backend(self) -> str:
        return self.encoder.backend

    def encode(self, example: Example) -> ScanExample:
        return ScanExample.of(example, self.encoder)

    def learn(
        self, showing: Sequence[ScanExample], corrections: Sequence[ScanExample], nature: Nature
    ) -> ScanClass:
        return ScanClass.learn(showing, corrections, nature, self._elsewhere)

    def person(
        self, showing: Sequence[ScanExample], corrections: Sequence[ScanExample]
    ) -> ScanClass:
        examples = [ScanExample.of_people(self._people_shots), *showing]
        learned = self.learn(examples, corrections, Nature.KIND)
        return replace(learned, sizes=learned.sizes[:1], is_ready_made=True)

    def labeller(self, reuses_labels: bool) -> Labeller:
        """Every scan is analysed, as it has no pixels by which to follow an earlier one."""
        return self._label

    def cutter(self, cloud: Floats, eye: Floats) -> ScanCutter:
        return ScanCutter(self.encoder, cloud)

    def _label(self, query: Query[ScanClass]) -> Segmentation:
        cloud = query.view.cloud
        valid = has_return(cloud)
        if not valid.any():
            return Segmentation.background(cloud.shape[:-1], tuple(query.classes))
        scan = Scan.of(cloud, valid)
        logits, cells = classify(scan, list(query.classes.values()), self.encoder)
        positions = scan.pyramid.cells.positions + scan.pyramid.origin
        spots = Spots(positions, np.arange(len(positions)), SAME_SPOT_METRES)
        chances = chances_of(query.smooth(spots, logits))
        decision = self._folder.card.decision
        found = find_scan_objects(scan, cells, chances, decision, query.threshold, query.classes)
        for column, (taught, learned) in enumerate(query.classes.items()):
            if learned.is_ready_made:
                least = self._people.least_logit("scan", query.threshold)
                candidates = scan_candidates(self._people, scan, cells, chances[:, column], least)
                people = self._people.sure(candidates, "scan", query.threshold)
                found = with_people(found, taught, people, scan.points[:, :3], scan.valid)
        return found

    @cached_property
    def _people_shots(self) -> dict[str, Shot]:
        return shots_in(self._folder.arrays("people"))

    @cached_property
    def _elsewhere(self) -> dict[str, Elsewhere]:
        shots = self._people_shots
        return {reading: Elsewhere(shot, self._folder.card) for reading, shot in shots.items()}

    @cached_property
    def _people(self) -> PersonFinder:
        """A scan model may bring its own."""
        own = self._folder.path / "people"
        folder = ModelFolder(PeopleCard, own if own.is_dir() else SHIPPED / SCAN_PEOPLE)
        return PersonFinder(folder, self._backend, self._threads)
