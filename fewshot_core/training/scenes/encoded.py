"""Training scenes after the encoders. They are kept on disk, so that heads train in minutes."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from rich.progress import track
from safetensors.numpy import load_file, save_file
from safetensors.torch import save
from scipy.spatial import KDTree

from fewshot_core.arrays import Array, Floats, Ints
from fewshot_core.networks.dgcnn import NEIGHBOURS
from fewshot_core.networks.readout import PointEncoder, PrincipalAxes
from fewshot_core.scenes.blocks import cut_blocks
from fewshot_core.scenes.voxels import HAS_COLOUR, POSITION, colourless
from fewshot_core.training.loop import device, rank
from fewshot_core.training.scenes.image_features import ImageFeatures
from fewshot_core.training.scenes.samples import Scenes, Sensing, draw_sample

# Each way in which a scene is shown to the heads: how it is sensed, and whether with colour.
WAYS: dict[str, tuple[Sensing, bool]] = {
    "view": ("dense", True),
    "shape": ("dense", False),
    "rings": ("rings", False),
    "column": ("column", True),
}
FITTED_SCENES = 64


@dataclass(frozen=True, eq=False)
class Encoded:
    place: str
    descriptors: Floats  # [N, DESCRIPTOR_WIDTH]
    graph: Ints  # [N, k]
    counts: Floats  # [N, classes]
    points: Floats  # [N, POINT_FEATURES]
    image: Floats  # [N, IMAGE_FEATURES], or [N, 0]


class Encoding:
    def __init__(
        self,
        scenes: Scenes,
        encoder: PointEncoder,
        axes: PrincipalAxes,
        images: ImageFeatures | None,
    ) -> None:
        self._scenes = scenes
        self._encoder = encoder.to(device()).eval()
        self._axes = axes
        self._images = images

    @torch.no_grad()
    def fit_axes(self) -> None:
        numbers = np.linspace(
            0, len(self._scenes.names) - 1, min(FITTED_SCENES, len(self._scenes.names))
        ).astype(int)
        blocks = [self._block(number, way) for number in numbers for way in ("view", "shape")]
        parts = [self._encoder.parts(*_tensors(block)) for block in blocks]
        for axes in parts[0]:
            axes.fit(torch.cat([part[axes][0] for part in parts]))
        if self._images:
            self._axes.fit(
                torch.from_numpy(np.concatenate([block["image"] for block in blocks[::2]]))
            )

    def of_all(self, way: str, cache: Path) -> list[Encoded]:
        weights = save(self._encoder.state_dict()) + save(self._axes.state_dict())
        folder = (
            cache / hashlib.sha1(weights + repr((way, self._scenes.names)).encode()).hexdigest()
        )
        folder.mkdir(parents=True, exist_ok=True)
        encoded = []
        for number, name in enumerate(
            track(self._scenes.names, f"encoding {way}s", disable=rank() > 0)
        ):
            if not (path := folder / f"{number}.safetensors").exists():
                save_file(self._encode(number, way), part := path.with_suffix(f".{rank()}.part"))
                part.replace(path)
            encoded.append(Encoded(self._scenes.place(name), **load_file(path)))
        return encoded

    @torch.no_grad()
    def _encode(self, number: int, way: str) -> dict[str, Array]:
        block = self._block(number, way)
        points = self._encoder(*_tensors(block))[0][0].half().cpu().numpy()
        image = (
            self._axes(torch.from_numpy(block["image"])).half().numpy()
            if block["image"].size
            else block["image"]
        )
        return block | {
            "points": points,
            "image": image,
            "counts": block["counts"].astype(np.float16),
        }

    def _block(self, number: int, way: str) -> dict[str, Array]:
        cloud, labels = self._scenes.load(self._scenes.names[number])
        (sensing, coloured) = WAYS[way]
        rng = np.random.default_rng([number, list(WAYS).index(way), 1])
        sample = draw_sample(cloud, labels, len(self._scenes.classes), sensing, rng)
        members = rng.choice(cut_blocks(sample.descriptors[:, POSITION]).members)
        descriptors = (
            sample.descriptors[members] if coloured else colourless(sample.descriptors[members])
        )
        image = np.empty((len(members), 0), np.float32)
        if (
            self._images
            and sample.lifting is not None
            and way == "view"
            and descriptors[0, HAS_COLOUR]
        ):
            image = sample.lifting[members] @ self._images.of(cloud[..., 3:]).astype(np.float32)
        graph = (
            KDTree(descriptors[:, POSITION])
            .query(descriptors[:, POSITION], NEIGHBOURS)[1]
            .astype(np.int16)
        )
        return {
            "descriptors": descriptors,
            "graph": graph,
            "counts": sample.counts[members].toarray(),
            "image": image,
        }


def _tensors(block: dict[str, Array]) -> tuple[torch.Tensor, torch.Tensor]:
    voxels, graph = (
        torch.from_numpy(block[name][None]).to(device()) for name in ("descriptors", "graph")
    )
    return voxels, graph.long()
