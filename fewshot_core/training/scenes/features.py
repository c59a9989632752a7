"""The refined features of encoded scenes, as a head trains on them."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from fewshot_core.arrays import Array
from fewshot_core.networks.denet import Refined
from fewshot_core.networks.readout import PointEncoder
from fewshot_core.networks.refiner import Refiner
from fewshot_core.training.loop import device
from fewshot_core.training.scenes.encoded import Encoded

SURVEYED_SCENES, SURVEYED_VOXELS = 800, 80


class Features(nn.Module):
    """Computed once for each scene; or, given an `encoder` that is to learn too, afresh each time."""

    def __init__(
        self, refiner: Refiner, with_image: bool, encoder: PointEncoder | None = None
    ) -> None:
        super().__init__()
        self.refiner, self.encoder, self._with_image = refiner.to(device()), encoder, with_image
        self._known: dict[Encoded, tuple[Tensor, Tensor]] = {}

    def survey(
        self,
        scenes: Sequence[Encoded],
        classes: Sequence[int],
        count: int,
        rng: np.random.Generator,
    ) -> Tensor:
        """Fit the refiner, unless that is done, and return the refined features of `count` random voxels."""
        drawn = [scenes[index] for index in rng.integers(len(scenes), size=SURVEYED_SCENES)]
        picks = [(scene, rng.integers(len(scene.counts), size=SURVEYED_VOXELS)) for scene in drawn]
        if not self._known:
            self._fit(picks, classes)
        with torch.no_grad():
            return torch.stack([self(scene).features[0, some[0]] for scene, some in picks[:count]])

    def _fit(self, picks: list[tuple[Encoded, Array]], classes: Sequence[int]) -> None:
        voxels = torch.stack(
            [
                self._joined(as_tensor(scene.points[some]), scene.image[some])
                for scene, some in picks
            ],
            1,
        ).flatten(0, 1)
        kinds = np.stack([scene.counts[some].argmax(1) for scene, some in picks], 1).ravel()
        self.refiner.fit(
            voxels,
            [voxels[kinds == k] for k in classes if (kinds == k).sum() > SURVEYED_VOXELS]
            or [voxels],
        )

    def forward(self, scene: Encoded) -> Refined:
        graph = as_tensor(scene.graph)[None].long()
        if self.encoder:
            points = self.encoder.eval()(as_tensor(scene.descriptors)[None], graph)[0][0]
            features, affinity = self.refiner(self._joined(points, scene.image)[None], graph)
            return Refined(features, graph, affinity)
        if scene not in self._known:
            features, affinity = self.refiner(
                self._joined(as_tensor(scene.points), scene.image)[None], graph
            )
            self._known[scene] = features.half(), affinity
        return Refined(self._known[scene][0].float(), graph, self._known[scene][1])

    def _joined(self, points: Tensor, image: Array) -> Tensor:
        return torch.cat([F.normalize(as_tensor(image)), points], 1) if self._with_image else points


def as_tensor(array: Array) -> Tensor:
    return torch.from_numpy(array).to(device()).float()
