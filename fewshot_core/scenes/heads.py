"""DENet's heads at work: the support network once for each class, the query network for every cloud."""

from collections.abc import Sequence

import numpy as np

from fewshot_core.arrays import Array, Floats
from fewshot_core.runtime.backends import open_engine
from fewshot_core.runtime.engine import Backend
from fewshot_core.runtime.model_folder import ModelFolder
from fewshot_core.scenes.blocks import Features, run_on_blocks
from fewshot_core.scenes.card import SceneCard
from fewshot_core.scenes.support import Shot, support_inputs

CLASSES_AT_ONCE = 8
Prototypes = dict[str, Array]


class HeadEngines:
    def __init__(
        self, folder: ModelFolder[SceneCard], name: str, backend: Backend, threads: int
    ) -> None:
        self._refiner, self._support, self._query = (
            open_engine(folder.network(f"{name}_{part}"), backend, threads)
            for part in ("refiner", "support", "query")
        )

    def refine(self, encoded: Features) -> Features:
        return run_on_blocks(self._refiner, encoded) | {"graph": encoded["graph"]}

    def learn(self, shots: Sequence[Shot]) -> Prototypes:
        return self._support.run(**support_inputs(shots))

    def predict(self, refined: Features, classes: Sequence[Prototypes]) -> Floats:
        """[B, N, C] logits."""
        groups = (
            classes[start : start + CLASSES_AT_ONCE]
            for start in range(0, len(classes), CLASSES_AT_ONCE)
        )
        stacked = (
            {name: np.concatenate([one[name] for one in group]) for name in group[0]}
            for group in groups
        )
        return np.concatenate(
            [run_on_blocks(self._query, refined, **taught)["logits"] for taught in stacked], 2
        )
