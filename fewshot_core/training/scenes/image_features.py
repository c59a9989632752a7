"""DINOv2's patch features of training views, computed once and kept on disk."""

import hashlib
import os
from functools import cached_property
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_file

from fewshot_core.arrays import Floats
from fewshot_core.networks.dinov2 import Dinov2
from fewshot_core.scenes.dinov2 import fetch_weights
from fewshot_core.scenes.patches import network_image
from fewshot_core.training.loop import device, mixed_precision


class ImageFeatures:
    def __init__(self, cache: Path) -> None:
        self._cache = cache
        cache.mkdir(parents=True, exist_ok=True)

    @cached_property
    def _network(self) -> Dinov2:
        network = Dinov2()
        network.load_state_dict(load_file(fetch_weights()))
        return network.to(device()).eval()

    def of(self, colours: Floats) -> Floats:
        """[patches, 384] float16 features of an [H, W, 3] image."""
        path = self._cache / f"{hashlib.sha1(colours.tobytes()).hexdigest()}.npy"
        if not path.exists():
            with torch.no_grad(), mixed_precision():
                features = self._network(torch.from_numpy(network_image(colours)).to(device()))
            np.save(part := path.with_suffix(f".{os.getpid()}.npy"), features.half().cpu().numpy())
            part.replace(path)
        return np.load(path)
