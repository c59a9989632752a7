"""The image backbone's patch features of training views, computed once and kept on disk."""

import hashlib
import os
from functools import cached_property
from pathlib import Path

import numpy as np
import torch

from fewshot_core.arrays import Floats
from fewshot_core.networks.backbones import pretrained
from fewshot_core.networks.image_backbone import ImageBackbone
from fewshot_core.scenes.camera.patches import image_inputs
from fewshot_core.training.loop import device, mixed_precision


class ImageFeatures:
    def __init__(self, backbone: type[ImageBackbone], cache: Path) -> None:
        self.backbone = backbone
        self._cache = cache / backbone.published.sha256
        self._cache.mkdir(parents=True, exist_ok=True)

    def of(self, colours: Floats) -> Floats:
        """[patches, width] float16 features of an [H, W, 3] image."""
        path = self._cache / f"{hashlib.sha1(colours.tobytes()).hexdigest()}.npy"
        if not path.exists():
            partial = path.with_suffix(f".{os.getpid()}.npy")
            np.save(partial, self._compute(colours))
            partial.replace(path)
        return np.load(path)

    @cached_property
    def _network(self) -> ImageBackbone:
        return pretrained(self.backbone).to(device())

    def _compute(self, colours: Floats) -> Floats:
        arrays = image_inputs(colours, self.backbone.published.patch_size)
        inputs = {name: torch.from_numpy(array).to(device()) for name, array in arrays.items()}
        with torch.no_grad(), mixed_precision():
            features = self._network(**inputs)
        return features.half().cpu().numpy()
