"""Labelled RGB-D views: `views.json`, and `NAME.jpg`, `NAME.depth.png` and `NAME.label.png` for each."""

import json
from pathlib import Path

import numpy as np
from PIL import Image

from fewshot_core.arrays import Floats, Ints
from fewshot_core.geometry.depth import Camera
from fewshot_core.geometry.poses import transform


class Views:
    def __init__(self, folder: Path) -> None:
        index = json.loads((folder / "views.json").read_text())
        self.folder, self._camera, self._views = folder, Camera(**index["camera"]), index["views"]
        self.classes: list[str] = index["classes"]
        self.names: list[str] = list(self._views)

    def place(self, name: str) -> str:
        return str(self._views[name]["place"])

    def load(self, name: str) -> tuple[Floats, Ints]:
        """The level [H, W, 6] cloud and its [H, W] class ids; 0 is unlabelled."""
        depth, colours, labels = (
            np.asarray(Image.open(self.folder / f"{name}.{kind}"))
            for kind in ("depth.png", "jpg", "label.png")
        )
        xyz = transform(np.array(self._views[name]["pose"]), self._camera.unproject(depth / 1000))
        return np.dstack([xyz, colours / 255]).astype(np.float32), labels
