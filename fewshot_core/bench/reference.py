"""The plain reference: the shipped weights, computed as the papers write it, in eager float32 PyTorch.

It is the yardstick for speed and the oracle for parity. Nothing is kept from one query to the next.
"""

from collections import deque
from collections.abc import Sequence
from unittest.mock import patch

import numpy as np
import torch
from safetensors.torch import load_file
from scipy.special import expit
from torch import Tensor
from torch.nn import functional as F

from fewshot_core.arrays import Array, Bools, Floats
from fewshot_core.gestures.card import GestureCard
from fewshot_core.gestures.clips import as_seen, batched, in_steps, moving_points
from fewshot_core.networks import denet
from fewshot_core.networks.backbones import pretrained
from fewshot_core.networks.dgcnn import EdgeConv, LightEdgeConv
from fewshot_core.networks.dinov2 import Dinov2
from fewshot_core.networks.gesture_embedder import Embedder
from fewshot_core.networks.graphs import NEIGHBOUR_SHARE, gather
from fewshot_core.runtime.model_folder import ModelFolder
from fewshot_core.scenes.blocks import cut_blocks
from fewshot_core.scenes.card import SceneCard
from fewshot_core.scenes.classifier import choose_labels
from fewshot_core.scenes.inputs import has_return
from fewshot_core.scenes.patches import image_inputs
from fewshot_core.scenes.support import Shot, choose_voxels, support_inputs
from fewshot_core.scenes.voxels import Voxels, voxelise
from fewshot_core.training.scenes.model import SceneModel

WINDOW = 3.0  # seconds


def edge_conv(layer: EdgeConv, features: Tensor, graph: Tensor, traits: Tensor) -> Tensor:
    """Both ends of every edge go through the first layer."""
    theirs = gather(features, graph)
    edges = torch.cat([features[:, :, None].expand_as(theirs), theirs, traits], 3)
    maps = [layer.own, layer.theirs, layer.edge]
    first = F.linear(
        edges,
        torch.cat([one.weight for one in maps], 1),
        torch.stack([one.bias for one in maps]).sum(0),
    )
    return layer.merge(torch.cat([features, layer.second(first.relu()).amax(2)], 2))


def light_edge_conv(layer: LightEdgeConv, features: Tensor, graph: Tensor) -> Tensor:
    messages = F.linear(gather(features, graph) - features[:, :, None], layer.message.weight)
    return layer.update(features + layer.merge(messages.amax(2)))


def propagate_by_inverse(
    values: Tensor, neighbours: Tensor, weights: Tensor, _steps: int
) -> Tensor:
    blocks, nodes, _ = weights.shape
    affinity = torch.zeros(blocks, nodes, nodes).scatter_add_(2, neighbours, weights)
    return (1 - NEIGHBOUR_SHARE) * torch.linalg.inv(torch.eye(nodes) - NEIGHBOUR_SHARE * affinity) @ values


class PlainSegmenter:
    """`examples` holds, for each class, its coloured clouds with their masks."""

    def __init__(
        self, folder: ModelFolder[SceneCard], examples: Sequence[Sequence[tuple[Floats, Bools]]]
    ) -> None:
        self._model = SceneModel(denet.Parts(**folder.card.recipe["parts"])).eval()
        self._model.load_state_dict(load_file(folder.path / "weights.safetensors"))
        self._threshold = np.full(len(examples), folder.card.thresholds["colour"])
        self._support = [
            [_support_block(cloud, mask) for cloud, mask in shots] for shots in examples
        ]

    def segment_view(self, cloud: Floats, taught: denet.ClassModels | None = None) -> Array:
        """Each 1 m column is a block of its own, in voxels of the whole view's size."""
        labels, valid = np.zeros(len(cloud), np.uint16), np.flatnonzero(has_return(cloud))
        column = np.unique(np.floor(cloud[valid, :2]), axis=0, return_inverse=True)[1].ravel()
        size = voxelise(cloud[valid]).size
        for number in range(column.max() + 1):
            labels[valid[column == number]] = self.segment_block(
                cloud[valid[column == number]], taught, size
            )
        return labels

    @torch.no_grad()
    def segment_block(
        self, points: Floats, taught: denet.ClassModels | None = None, size: float | None = None
    ) -> Array:
        """`taught` spares the support's encoding, for checks that are not timed."""
        voxels, head = voxelise(points, size), self._model.points
        with patch.object(denet, "propagate", propagate_by_inverse):
            logits = head(
                self._encode(voxels), taught or self.learn(), head.parts.purification_rounds
            )[-1]
        chances = expit(voxels.to_cells(cut_blocks(voxels.positions).merge(logits.numpy())))
        return choose_labels(chances, self._threshold)[0][voxels.cell_of_point]

    @torch.no_grad()
    def learn(self) -> denet.ClassModels:
        classes = []
        for examples in self._support:
            shots = [
                Shot(
                    cut_blocks(voxels.positions).merge(self._encode(voxels).features.numpy())[
                        chosen
                    ],
                    shares,
                    weights,
                )
                for voxels, chosen, shares, weights in examples
            ]
            classes.append(
                self._model.points.learn(*map(torch.from_numpy, support_inputs(shots).values()))
            )
        return denet.ClassModels(*map(torch.cat, zip(*classes, strict=True)))

    def _encode(self, voxels: Voxels) -> denet.RefinedBlocks:
        blocks = torch.from_numpy(voxels.descriptors[cut_blocks(voxels.positions).members])
        with (
            patch.object(EdgeConv, "forward", edge_conv),
            patch.object(LightEdgeConv, "forward", light_edge_conv),
        ):
            encoded, graph = self._model.encoder(blocks)
        features, affinity = self._model.points_refiner(encoded, graph)
        return denet.RefinedBlocks(features, graph, affinity)


class PlainRecognizer:
    """Encodes the last WINDOW seconds for every frame."""

    def __init__(self, folder: ModelFolder[GestureCard], prototypes: Floats) -> None:
        self._embedder = Embedder().eval()
        self._prototypes = prototypes
        self._window = deque[tuple[float, Floats]]()
        self._embedder.load_state_dict(load_file(folder.path / "weights.safetensors"))

    def push(self, time: float, points: Floats) -> Floats | None:
        """The similarity to each prototype, if anything has moved."""
        moving = moving_points(points)
        self._window.append((time, np.c_[moving, np.full(len(moving), time)]))
        while not time - WINDOW < self._window[0][0] <= time:
            self._window.popleft()
        clip = np.concatenate([frame for _, frame in self._window])
        return self._prototypes @ self.embed(clip) if len(clip) else None

    @torch.no_grad()
    def embed(self, clip: Floats) -> Floats:
        return self._embedder(*map(torch.from_numpy, batched([in_steps(as_seen(clip))]).values()))[
            0
        ][0].numpy()


class PlainDinov2:
    """DINOv2-small alone, in bfloat16."""

    def __init__(self) -> None:
        self._network = pretrained(Dinov2)

    @torch.no_grad()
    def __call__(self, colours: Floats) -> Tensor:
        with torch.autocast("cpu", torch.bfloat16):
            return self._network(
                *map(torch.from_numpy, image_inputs(colours, Dinov2.published.patch_size).values())
            )


def _support_block(cloud: Floats, mask: Bools) -> tuple[Voxels, Array, Floats, Floats]:
    voxels = voxelise(cloud[valid := has_return(cloud)])
    return voxels, *choose_voxels(voxels.mean(mask[valid]), np.random.default_rng(0))
