"""From a class's examples to its prototypes, in every form in which they can be read."""

from collections.abc import Sequence

import numpy as np

from fewshot_core.library.packing import Example
from fewshot_core.scenes.classifier import LearnedClass, VoxelClassifier
from fewshot_core.scenes.encoders import Encoders, Modality
from fewshot_core.scenes.examples import MaskKind, cloud_in, meaning_of
from fewshot_core.scenes.patches import PATCHES
from fewshot_core.scenes.support import Shot, choose_counter_voxels, choose_voxels, completed


class SupportEncoder:
    def __init__(self, encoders: Encoders, classifier: VoxelClassifier) -> None:
        self._encoders = encoders
        self._classifier = classifier

    def embed(self, example: Example) -> dict[Modality, Shot]:
        scene, meaning = self._encoders.prepare(cloud_in(example), PATCHES), meaning_of(example)
        assert scene is not None  # as_example saw to that
        refined = self._classifier.features_in(
            scene, {form for form in Modality if form <= scene.richest}
        )
        features = {
            form: scene.blocks.merge(outputs["features"]) for form, outputs in refined.items()
        }
        marked = scene.voxels.mean(example["mask"][scene.valid])
        if meaning is MaskKind.SOME:
            marked = completed(marked, features[scene.richest])
        choose = choose_counter_voxels if meaning is MaskKind.NOT else choose_voxels
        chosen, shares, weights = choose(marked, np.random.default_rng(0))
        return {form: Shot(features[form][chosen], shares, weights) for form in features}

    def learn(self, examples: Sequence[dict[Modality, Shot]]) -> LearnedClass:
        """A class is known in every form in which at least half of the examples that show it can be read."""
        showing = [example for example in examples if example[Modality.SHAPE].shares.any()]
        return {
            form: self._classifier.heads[form.head].learn(
                [example[form] for example in examples if form in example]
            )
            for form in Modality
            if 2 * sum(form in example for example in showing) >= len(showing) > 0
        }
