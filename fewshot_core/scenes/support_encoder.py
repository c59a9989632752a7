"""From a class's examples to its prototypes, in every form in which they can be read."""

from collections.abc import Sequence

import numpy as np

from fewshot_core.library.packing import Example
from fewshot_core.runtime.engine import Backend
from fewshot_core.runtime.model_folder import ModelFolder
from fewshot_core.scenes.blocks import Features
from fewshot_core.scenes.card import SceneCard
from fewshot_core.scenes.encoders import Encoders, Modality, Scene
from fewshot_core.scenes.examples import MaskKind, cloud_in, meaning_of
from fewshot_core.scenes.heads import Head, Prototypes
from fewshot_core.scenes.patches import PATCHES
from fewshot_core.scenes.support import Shot, choose_counter_voxels, choose_voxels, completed

Learned = dict[Modality, Prototypes]


class SupportEncoder:
    def __init__(
        self, folder: ModelFolder[SceneCard], encoders: Encoders, backend: Backend, threads: int
    ) -> None:
        names = {form.head for form in Modality if form <= encoders.richest}
        self.heads = {name: Head(folder, name, backend, threads) for name in sorted(names)}
        self._encoders = encoders

    def refine(self, scene: Scene, forms: set[Modality]) -> dict[Modality, Features]:
        encoded = self._encoders.encode(scene, forms)
        return {form: self.heads[form.head].refine(features) for form, features in encoded.items()}

    def embed(self, example: Example) -> dict[Modality, Shot]:
        scene, meaning = self._encoders.prepare(cloud_in(example), PATCHES), meaning_of(example)
        assert scene is not None  # as_example saw to that
        refined = self.refine(scene, {form for form in Modality if form <= scene.richest})
        features = {
            form: scene.blocks.merge(outputs["features"]) for form, outputs in refined.items()
        }
        marked = scene.voxels.mean(example["mask"][scene.valid])
        if meaning is MaskKind.SOME:
            marked = completed(marked, features[scene.richest])
        choose = choose_counter_voxels if meaning is MaskKind.NOT else choose_voxels
        chosen, shares, weights = choose(marked, np.random.default_rng(0))
        return {form: Shot(features[form][chosen], shares, weights) for form in features}

    def learn(self, examples: Sequence[dict[Modality, Shot]]) -> Learned:
        """A class is known in every form in which at least half of the examples that show it can be read."""
        showing = [example for example in examples if example[Modality.SHAPE].shares.any()]
        return {
            form: self.heads[form.head].learn(
                [example[form] for example in examples if form in example]
            )
            for form in Modality
            if 2 * sum(form in example for example in showing) >= len(showing) > 0
        }
