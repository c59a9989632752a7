"""The camera's model beside its rival, DINOv2 with a ridge classifier, on the same episodes."""

from pathlib import Path
from typing import cast

import numpy as np
import torch
import typer
from torch import Tensor
from torch.nn import functional as F

from fewshot_core import Segmentation, Segmenter
from fewshot_core.arrays import Bools, Floats
from fewshot_core.bench.timing import seconds_each
from fewshot_core.cli.evaluate import print_scores
from fewshot_core.library.store import TaughtClass
from fewshot_core.networks.backbones import pretrained
from fewshot_core.networks.dinov2 import Dinov2
from fewshot_core.scenes.camera.patches import PATCHES, image_inputs, patch_grid
from fewshot_core.training.scenes.evaluation import MIN_POINTS, EpisodeDrawer, SceneScorer
from fewshot_core.training.scenes.views import Views

MODEL = Path(__file__).parent / "models/scenes-without-0"
UNSEEN_CLASSES = "bathtub bed bookshelf cabinet chair counter curtain desk door floor".split()

SHRINKAGE = 1.0  # of the ridge, on features of unit length
MIN_SCORE = 0.4  # of a label
TRIAL_PICTURE = np.zeros((480, 640, 6), np.float32)


class DinoRidge:
    """It has the methods of a `Segmenter` that a scorer calls, and finds no objects.

    It runs in bfloat16, unless the CPU only emulates that and float32 is faster.
    """

    def __init__(self) -> None:
        self._network = pretrained(Dinov2)
        self._examples: dict[str, list[tuple[Tensor, Tensor]]] = {}
        self._weights: dict[str, Tensor] = {}
        self.precision = min(("bfloat16", "float32"), key=self._trial_seconds)

    @property
    def classes(self) -> list[str]:
        return list(self._weights)

    def teach(self, name: str, cloud: Floats, mask: Bools, this_one: bool = False) -> None:
        marked = torch.from_numpy(mask.astype(np.float32))[None]
        shares = F.adaptive_avg_pool2d(marked, patch_grid(mask.shape, PATCHES)).ravel()
        examples = self._examples.setdefault(name, [])
        examples.append((self._features(cloud, self.precision), shares))
        features, targets = map(torch.cat, zip(*examples, strict=True))
        gram = features.T @ features + SHRINKAGE * torch.eye(features.shape[1])
        self._weights[name] = torch.linalg.solve(gram, features.T @ targets)

    def forget(self, name: str) -> None:
        del self._examples[name], self._weights[name]

    def segment(self, cloud: Floats) -> Segmentation:
        shape = cloud.shape[:2]
        weights = torch.stack(list(self._weights.values()))
        of_patches = weights @ self._features(cloud, self.precision).T
        grid = of_patches.reshape(1, -1, *patch_grid(shape, PATCHES))
        best, column = F.interpolate(grid, shape, mode="bilinear")[0].max(0)
        labels = torch.where(best > MIN_SCORE, column + 1, 0).numpy().astype(np.uint16)
        classes = [TaughtClass(name, label, ()) for label, name in enumerate(self.classes, 1)]
        return Segmentation(labels, best.clip(0, 1).numpy(), tuple(classes))

    @torch.no_grad()
    def _features(self, cloud: Floats, precision: str) -> Tensor:
        """[patches, C + 1]: of unit length, and a one for the bias."""
        inputs = image_inputs(cloud[..., 3:], Dinov2.published.patch_size)
        with torch.autocast("cpu", torch.bfloat16, enabled=precision == "bfloat16"):
            features = self._network(*map(torch.from_numpy, inputs.values()))
        return F.pad(F.normalize(features.float()), (0, 1), value=1)

    def _trial_seconds(self, precision: str) -> float:
        """The second run counts, as the first allocates."""
        runs = seconds_each(lambda cloud: self._features(cloud, precision), [TRIAL_PICTURE] * 2)
        return runs[-1]


def main(folder: Path, shots: int = 3, episodes: int = 2, seed: int = 0) -> None:
    """Prints our scores and then the rival's, on one thread. `folder` holds NYU's views."""
    torch.set_num_threads(1)
    views = Views(folder)
    draw = EpisodeDrawer(views, UNSEEN_CLASSES, shots, MIN_POINTS["scenes"], seed)
    drawn = [episode for _ in range(episodes) for episode in draw.by_class(ways=1)]
    for segmenter in (Segmenter(MODEL, backend="cpu", threads=1), cast(Segmenter, DinoRidge())):
        print_scores(SceneScorer(views).score(segmenter, drawn))


if __name__ == "__main__":
    typer.run(main)
