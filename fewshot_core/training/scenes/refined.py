"""The refined features of encoded scenes, as a head trains on them."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from fewshot_core.arrays import Array, Ints
from fewshot_core.networks.denet import RefinedBlocks
from fewshot_core.networks.readout import PointEncoder
from fewshot_core.networks.refiner import Refiner
from fewshot_core.training.loop import device
from fewshot_core.training.scenes.encoded import EncodedScene

FITTING_SCENES = 800  # drawn to fit the refiner
FITTING_VOXELS = 80  # of each
MIN_CLASS_VOXELS = 81  # for a class's covariance to count


class SceneRefinement(nn.Module):
    """Refines each scene once; or, given an `encoder` that is to learn too, afresh each time."""

    def __init__(
        self, refiner: Refiner, with_image: bool, encoder: PointEncoder | None = None
    ) -> None:
        super().__init__()
        self.refiner = refiner.to(device())
        self.encoder = encoder
        self._with_image = with_image
        self._cache: dict[EncodedScene, tuple[Tensor, Tensor]] = {}

    def fit_and_sample(
        self,
        scenes: Sequence[EncodedScene],
        classes: Sequence[int],
        count: int,
        rng: np.random.Generator,
    ) -> Tensor:
        """Fit the refiner, unless that is done. Returns the features of `count` random voxels."""
        drawn = [scenes[index] for index in rng.integers(len(scenes), size=FITTING_SCENES)]
        picks = [(scene, rng.integers(len(scene.counts), size=FITTING_VOXELS)) for scene in drawn]
        if not self._cache:
            self._fit(picks, classes)
        with torch.no_grad():
            sample = [self(scene).features[0, voxels[0]] for scene, voxels in picks[:count]]
        return torch.stack(sample)

    def forward(self, scene: EncodedScene) -> RefinedBlocks:
        graph = float_tensor(scene.graph)[None].long()
        if self.encoder:
            points, _ = self.encoder.eval()(float_tensor(scene.descriptors)[None], graph)
            features, affinity = self.refiner(self._joined(points[0], scene.image)[None], graph)
            return RefinedBlocks(features, graph, affinity)
        if scene not in self._cache:
            encoded = self._joined(float_tensor(scene.points), scene.image)
            features, affinity = self.refiner(encoded[None], graph)
            self._cache[scene] = (features.half(), affinity)
        features, affinity = self._cache[scene]
        return RefinedBlocks(features.float(), graph, affinity)

    def _fit(self, picks: Sequence[tuple[EncodedScene, Ints]], classes: Sequence[int]) -> None:
        features_by_scene = []
        labels_by_scene = []
        for scene, voxels in picks:
            points = float_tensor(scene.points[voxels])
            features_by_scene.append(self._joined(points, scene.image[voxels]))
            labels_by_scene.append(scene.counts[voxels].argmax(1))
        # The scenes are interleaved, as the codebook starts from the first voxels.
        features = torch.stack(features_by_scene, 1).flatten(0, 1)
        labels = np.stack(labels_by_scene, 1).ravel()
        by_class = [features[labels == label] for label in classes]
        large_enough = [members for members in by_class if len(members) >= MIN_CLASS_VOXELS]
        self.refiner.fit(features, large_enough or [features])

    def _joined(self, points: Tensor, image: Array) -> Tensor:
        if not self._with_image:
            return points
        return torch.cat([F.normalize(float_tensor(image)), points], 1)


def float_tensor(array: Array) -> Tensor:
    return torch.from_numpy(array).to(device()).float()
