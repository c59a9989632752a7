"""Training scenes after the encoders. They are kept on disk, so that heads train in minutes."""

import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
import torch
from rich.progress import track
from safetensors.numpy import load_file, save_file
from safetensors.torch import save
from scipy.spatial import KDTree

from fewshot_core.arrays import Array, Floats, Ints
from fewshot_core.networks.dgcnn import NEIGHBOURS
from fewshot_core.networks.readout import PointEncoder, PrincipalAxes
from fewshot_core.scenes.camera.blocks import cut_blocks
from fewshot_core.scenes.camera.voxels import HAS_COLOUR, POSITION, colourless
from fewshot_core.training.loop import device, rank
from fewshot_core.training.scenes.image_features import ImageFeatures
from fewshot_core.training.scenes.samples import Scenes, Sensing, draw_sample

# How a scene is presented to a head. The recipe's `ways` says how often each is used.
Presentation = Literal["view", "shape", "rings", "column"]
SENSING: dict[Presentation, Sensing] = {
    "view": "dense",
    "shape": "dense",
    "rings": "rings",
    "column": "column",
}
WITHOUT_COLOUR = ("shape", "rings")
MAX_PCA_SCENES = 64
RANDOM_STREAM = 1  # apart from the pre-training's and the clicks'


@dataclass(frozen=True, eq=False)
class EncodedScene:
    """One block of it."""

    place: str
    descriptors: Floats  # [N, DESCRIPTOR_WIDTH]
    graph: Ints  # [N, k]
    counts: Floats  # [N, classes]
    points: Floats  # [N, POINT_FEATURES]
    image: Floats  # [N, IMAGE_FEATURES], or [N, 0]


class SceneEncoding:
    def __init__(
        self,
        scenes: Scenes,
        encoder: PointEncoder,
        image_axes: PrincipalAxes,
        images: ImageFeatures | None,
    ) -> None:
        self._scenes = scenes
        self._encoder = encoder.to(device()).eval()
        self._image_axes = image_axes
        self._images = images

    @torch.no_grad()
    def fit_axes(self) -> None:
        """Fit both encoders' principal axes, on scenes from all over the data set."""
        count = len(self._scenes.names)
        numbers = np.linspace(0, count - 1, min(MAX_PCA_SCENES, count)).astype(int)
        views = [self._block(number, "view") for number in numbers]
        shapes = [self._block(number, "shape") for number in numbers]
        outputs = [self._encoder.unprojected(*_encoder_inputs(block)) for block in views + shapes]
        for axes in outputs[0]:
            axes.fit(torch.cat([output[axes][0] for output in outputs]))
        if self._images:
            image_features = np.concatenate([block["image"] for block in views])
            self._image_axes.fit(torch.from_numpy(image_features))

    def of_all(self, presentation: Presentation, cache: Path) -> list[EncodedScene]:
        weights = save(self._encoder.state_dict()) + save(self._image_axes.state_dict())
        key = hashlib.sha1(weights + repr((presentation, self._scenes.names)).encode())
        folder = cache / key.hexdigest()
        folder.mkdir(parents=True, exist_ok=True)
        names = track(self._scenes.names, f"encoding: {presentation}", disable=rank() > 0)
        encoded = []
        for number, name in enumerate(names):
            path = folder / f"{number}.safetensors"
            if not path.exists():
                partial = path.with_suffix(f".{rank()}.part")
                save_file(self._encode(number, presentation), partial)
                partial.replace(path)
            encoded.append(EncodedScene(self._scenes.place(name), **load_file(path)))
        return encoded

    @torch.no_grad()
    def _encode(self, number: int, presentation: Presentation) -> dict[str, Array]:
        block = self._block(number, presentation)
        points, _ = self._encoder(*_encoder_inputs(block))
        block["points"] = points[0].half().cpu().numpy()
        block["counts"] = block["counts"].astype(np.float16)
        if block["image"].size:
            block["image"] = self._image_axes(torch.from_numpy(block["image"])).half().numpy()
        return block

    def _block(self, number: int, presentation: Presentation) -> dict[str, Array]:
        cloud, labels = self._scenes.load(self._scenes.names[number])
        rng = np.random.default_rng([number, list(SENSING).index(presentation), RANDOM_STREAM])
        sample = draw_sample(cloud, labels, len(self._scenes.classes), SENSING[presentation], rng)
        members = rng.choice(cut_blocks(sample.descriptors[:, POSITION]).members)
        descriptors = sample.descriptors[members]
        if presentation in WITHOUT_COLOUR:
            descriptors = colourless(descriptors)
        image = np.empty((len(members), 0), np.float32)
        if self._images and sample.lifting is not None and descriptors[0, HAS_COLOUR]:
            image = sample.lifting[members] @ self._images.of(cloud[..., 3:]).astype(np.float32)
        positions = descriptors[:, POSITION]
        _, graph = KDTree(positions).query(positions, NEIGHBOURS)
        return {
            "descriptors": descriptors,
            "graph": graph.astype(np.int16),
            "counts": sample.counts[members].toarray(),
            "image": image,
        }


def _encoder_inputs(block: dict[str, Array]) -> tuple[torch.Tensor, torch.Tensor]:
    voxels = torch.from_numpy(block["descriptors"][None]).to(device())
    graph = torch.from_numpy(block["graph"][None]).to(device()).long()
    return voxels, graph
