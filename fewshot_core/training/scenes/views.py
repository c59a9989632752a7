"""Labelled RGB-D views: `views.json`, and NAME.jpg, NAME.depth.png and NAME.label.png for each."""

import json
from pathlib import Path

import numpy as np
from PIL import Image

from fewshot_core.arrays import Array, Floats, Ints
from fewshot_core.geometry.depth import Camera
from fewshot_core.geometry.poses import transform

MILLIMETRES_PER_METRE = 1000


class Views:
    def __init__(self, folder: Path) -> None:
        index = json.loads((folder / "views.json").read_text())
        self.folder = folder
        self.classes: list[str] = index["classes"]
        self.names: list[str] = list(index["views"])
        self._camera = Camera(**index["camera"])
        self._views = index["views"]

    def place(self, name: str) -> str:
        return str(self._views[name]["place"])

    def eye(self, name: str) -> Floats:
        return np.array(self._views[name]["pose"])[:3, 3]

    def load(self, name: str) -> tuple[Floats, Ints]:
        """The level [H, W, 6] cloud and its [H, W] class ids; 0 is unlabelled."""
        depth = self._image(f"{name}.depth.png") / MILLIMETRES_PER_METRE
        colours = self._image(f"{name}.jpg") / 255
        pose = np.array(self._views[name]["pose"])
        xyz = transform(pose, self._camera.unproject(depth))
        return np.dstack([xyz, colours]).astype(np.float32), self._image(f"{name}.label.png")

    def _image(self, file: str) -> Array:
        return np.asarray(Image.open(self.folder / file))
