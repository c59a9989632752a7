"""The plain reference for scenes: the shipped weights, computed as the papers write it.

It runs in eager float32 PyTorch, and encodes its examples once. It is the yardstick for speed, and
the oracle for the fast path's labels.
"""

from collections.abc import Sequence
from unittest.mock import patch

import numpy as np
import torch
from scipy.special import expit
from torch import Tensor
from torch.nn import functional as F

from fewshot_core.arrays import Array, Bools, Floats
from fewshot_core.networks import denet
from fewshot_core.networks.denet import ClassModels, RefinedBlocks
from fewshot_core.networks.dgcnn import EdgeConv, LightEdgeConv
from fewshot_core.networks.graphs import NEIGHBOUR_SHARE, gather
from fewshot_core.runtime.model_folder import ModelFolder
from fewshot_core.scenes.camera.blocks import cut_blocks
from fewshot_core.scenes.camera.card import SceneCard
from fewshot_core.scenes.camera.support import choose_voxels, support_inputs
from fewshot_core.scenes.camera.voxels import Voxels, voxelise
from fewshot_core.scenes.inputs import has_return
from fewshot_core.scenes.shots import Shot
from fewshot_core.scenes.thresholds import choose_labels
from fewshot_core.training.scenes.model import load_scene_model

COLUMN_SIDE = 1.0  # metres


class PlainSegmenter:
    """`examples` holds, for each class, its coloured clouds with their masks."""

    def __init__(
        self, folder: ModelFolder[SceneCard], examples: Sequence[Sequence[tuple[Floats, Bools]]]
    ) -> None:
        self._model = load_scene_model(folder)
        self._thresholds = np.full(len(examples), folder.card.thresholds["colour"])
        self._classes = ClassModels.joined([self._learn(shots) for shots in examples])

    def segment_view(self, cloud: Floats) -> Array:
        """Each column is a block of its own, in voxels of the whole view's size."""
        valid = np.flatnonzero(has_return(cloud))
        voxel_size = voxelise(cloud[valid]).size
        cells = np.floor(cloud[valid, :2] / COLUMN_SIDE)
        _, column_of_point = np.unique(cells, axis=0, return_inverse=True)
        labels = np.zeros(len(cloud), np.uint16)
        for column in range(column_of_point.max() + 1):
            members = valid[column_of_point.ravel() == column]
            labels[members] = self.segment_block(cloud[members], voxel_size)
        return labels

    @torch.no_grad()
    def segment_block(self, points: Floats, voxel_size: float | None = None) -> Array:
        voxels = voxelise(points, voxel_size)
        head = self._model.points
        query = self._encode(voxels)
        with patch.object(denet, "propagate", propagate_by_inverse):
            predictions = head(query, self._classes, head.parts.purification_rounds)
        logits = cut_blocks(voxels.positions).merge(predictions[-1].numpy())
        labels, _ = choose_labels(expit(logits), self._thresholds)
        return labels[voxels.of_point]

    @torch.no_grad()
    def _learn(self, examples: Sequence[tuple[Floats, Bools]]) -> ClassModels:
        shots = [self._shot(cloud, mask) for cloud, mask in examples]
        inputs = support_inputs(shots, self._model.points.parts.prototypes)
        return self._model.points.learn(*map(torch.from_numpy, inputs.values()))

    def _shot(self, cloud: Floats, mask: Bools) -> Shot:
        valid = has_return(cloud)
        voxels = voxelise(cloud[valid])
        chosen, shares, weights = choose_voxels(voxels.mean(mask[valid]), np.random.default_rng(0))
        features = cut_blocks(voxels.positions).merge(self._encode(voxels).features.numpy())
        return Shot(features[chosen], shares, weights)

    def _encode(self, voxels: Voxels) -> RefinedBlocks:
        blocks = torch.from_numpy(voxels.descriptors[cut_blocks(voxels.positions).members])
        with (
            patch.object(EdgeConv, "forward", edge_conv),
            patch.object(LightEdgeConv, "forward", light_edge_conv),
        ):
            encoded, graph = self._model.encoder(blocks)
        features, affinity = self._model.points_refiner(encoded, graph)
        return RefinedBlocks(features, graph, affinity)


def edge_conv(layer: EdgeConv, features: Tensor, graph: Tensor, edges: Tensor) -> Tensor:
    """Both ends of every edge go through the first layer."""
    theirs = gather(features, graph)
    own = features[:, :, None].expand_as(theirs)
    maps = [layer.own, layer.theirs, layer.edge]
    weight = torch.cat([one.weight for one in maps], 1)
    bias = torch.stack([one.bias for one in maps]).sum(0)
    hidden = F.linear(torch.cat([own, theirs, edges], 3), weight, bias).relu()
    return layer.merge(torch.cat([features, layer.second(hidden).amax(2)], 2))


def light_edge_conv(layer: LightEdgeConv, features: Tensor, graph: Tensor) -> Tensor:
    messages = F.linear(gather(features, graph) - features[:, :, None], layer.message.weight)
    return layer.update(features + layer.merge(messages.amax(2)))


def propagate_by_inverse(
    values: Tensor, neighbours: Tensor, weights: Tensor, _steps: int
) -> Tensor:
    blocks, nodes, _ = weights.shape
    affinity = torch.zeros(blocks, nodes, nodes).scatter_add_(2, neighbours, weights)
    inverse = torch.linalg.inv(torch.eye(nodes) - NEIGHBOUR_SHARE * affinity)
    return (1 - NEIGHBOUR_SHARE) * inverse @ values
