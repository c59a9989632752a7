"""Runs a DENet head: its support network once for each class, its query network for each view."""

from collections.abc import Sequence

import numpy as np

from fewshot_core.arrays import Array, Floats
from fewshot_core.runtime.backends import open_engine
from fewshot_core.runtime.engine import Backend
from fewshot_core.runtime.model_folder import ModelFolder
from fewshot_core.scenes.camera.blocks import Features, run_on_blocks
from fewshot_core.scenes.camera.card import SceneCard
from fewshot_core.scenes.camera.support import support_inputs
from fewshot_core.scenes.shots import Shot

Prototypes = dict[str, Array]


class HeadEngines:
    def __init__(
        self, folder: ModelFolder[SceneCard], name: str, backend: Backend, threads: int
    ) -> None:
        self._refiner = open_engine(folder.network(f"{name}_refiner"), backend, threads)
        self._support = open_engine(folder.network(f"{name}_support"), backend, threads)
        self._query = open_engine(folder.network(f"{name}_query"), backend, threads)
        self._prototypes = folder.card.parts.prototypes
        self._query_inputs = folder.card.networks[f"{name}_query"]

    def refine(self, encoded: Features) -> Features:
        return run_on_blocks(self._refiner, encoded) | {"graph": encoded["graph"]}

    def learn(self, shots: Sequence[Shot]) -> Prototypes:
        return self._support.run(**support_inputs(shots, self._prototypes))

    def predict(self, refined: Features, classes: Sequence[Prototypes]) -> Floats:
        """[B, N, C] logits."""
        blocks = {name: refined[name] for name in refined.keys() & self._query_inputs}
        names = classes[0].keys() & self._query_inputs
        _, _, largest_shape = self._query_inputs["prototypes"]
        most_classes = largest_shape[0]
        logits = []
        for start in range(0, len(classes), most_classes):
            batch = classes[start : start + most_classes]
            stacked = {name: np.concatenate([one[name] for one in batch]) for name in names}
            logits.append(run_on_blocks(self._query, blocks, **stacked)["logits"])
        return np.concatenate(logits, 2)
