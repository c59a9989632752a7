"""All the weights of a scene model, and the graphs that are exported from them."""

import numpy as np
import torch
from torch import Tensor, nn

from fewshot_core.arrays import Array, Floats
from fewshot_core.networks.backbones import DEFAULT_BACKBONE, backbone_named, pretrained
from fewshot_core.networks.click_net import ClickNet
from fewshot_core.networks.denet import Head, Parts, Refined, Taught
from fewshot_core.networks.dgcnn import NODE_TRAITS, SEMANTIC
from fewshot_core.networks.readout import (
    DETAIL,
    IMAGE_FEATURES,
    ImageEncoder,
    PointEncoder,
    PrincipalAxes,
)
from fewshot_core.networks.refiner import Refiner
from fewshot_core.scenes import click_graph
from fewshot_core.scenes.blocks import BLOCKS_AT_ONCE, LARGEST_BLOCK, SMALLEST_BLOCK, cut_blocks
from fewshot_core.scenes.heads import CLASSES_AT_ONCE
from fewshot_core.scenes.patches import (
    FEWEST_PER_SIDE,
    MOST_PER_SIDE,
    PATCHES,
    STREAM_PATCHES,
    image_inputs,
    patch_grid,
)
from fewshot_core.scenes.support import LARGEST_SUPPORT, Shot, support_inputs
from fewshot_core.scenes.voxels import WANTED_VOXELS, voxelise
from fewshot_core.training.export import Axis, Graph

BLOCKS, VOXELS = (
    Axis("blocks", 1, 1, BLOCKS_AT_ONCE),
    Axis("voxels", SMALLEST_BLOCK, WANTED_VOXELS, LARGEST_BLOCK),
)
CLASSES, SUPPORT = Axis("classes", 1, 5, CLASSES_AT_ONCE), Axis("support", 1, 2048, LARGEST_SUPPORT)
NODES = Axis("nodes", click_graph.FEWEST_NODES, click_graph.USUAL_NODES, click_graph.MOST_NODES)
USUAL_IMAGE_SHAPE = (480, 640)  # pixels


class SceneModel(nn.Module):
    def __init__(self, parts: Parts, backbone: str = DEFAULT_BACKBONE) -> None:
        super().__init__()
        self.backbone = backbone_named(backbone)
        self.encoder = PointEncoder()
        self.image_axes = PrincipalAxes(self.backbone.width, IMAGE_FEATURES)
        point_gains = torch.tensor([1.0] * SEMANTIC + [0.3] * DETAIL + [0.3] * NODE_TRAITS)
        camera_gains = torch.cat([torch.ones(IMAGE_FEATURES), 0.45 * point_gains])
        self.points_refiner, self.camera_refiner = Refiner(point_gains), Refiner(camera_gains)
        self.points = Head(self.points_refiner.width, parts)
        self.camera = Head(self.camera_refiner.width, parts)
        self.cutter = ClickNet()

    @torch.no_grad()
    def graphs(self, with_image: bool, with_cutter: bool) -> dict[str, Graph]:
        self.cpu().eval()
        rng = np.random.default_rng(0)
        block = _made_up_block(rng)
        features, graph = self.encoder(torch.from_numpy(block))
        graphs = {
            "points": Graph(
                self.encoder, {"voxels": block}, {"voxels": (BLOCKS, VOXELS)}, ["encoded", "graph"]
            )
        }
        graphs |= _head_graphs("points", self.points_refiner, self.points, features, graph)
        if with_image:
            graphs["image"] = self._image_graph(rng)
            graphs |= _head_graphs(
                "camera",
                self.camera_refiner,
                self.camera,
                features.repeat(1, 1, 3)[..., : IMAGE_FEATURES + features.shape[2]],
                graph,
            )
        if with_cutter:
            around = click_graph.look_at(_made_up_points(rng), 0, np.array([0, 0, 1.0]))
            inputs = click_graph.cutter_inputs(
                around.nodes, around.graph, around.nodes[:, :3] @ rng.random((3, 99))
            )
            graphs["cutter"] = Graph(
                self.cutter, inputs, dict.fromkeys(inputs, (NODES,)), ["logits", "cost"]
            )
        return graphs

    def _image_graph(self, rng: np.random.Generator) -> Graph:
        patch_size = self.backbone.published.patch_size
        fewest_patches = FEWEST_PER_SIDE**2
        tiles = rng.random((FEWEST_PER_SIDE, FEWEST_PER_SIDE, 3))
        image = tiles.repeat(patch_size, 0).repeat(patch_size, 1)
        usual_rows, usual_columns = patch_grid(USUAL_IMAGE_SHAPE, STREAM_PATCHES)
        pixels = Axis(
            "pixels", fewest_patches * patch_size, STREAM_PATCHES * patch_size, PATCHES * patch_size
        )
        rows = Axis("rows", FEWEST_PER_SIDE, usual_rows, MOST_PER_SIDE)
        columns = Axis("columns", FEWEST_PER_SIDE, usual_columns, MOST_PER_SIDE)
        return Graph(
            ImageEncoder(pretrained(self.backbone), self.image_axes),
            sample=image_inputs(image, patch_size, fewest_patches),
            axes={"strip": (None, None, None, pixels), "grid": (rows, columns)},
            outputs=["patches"],
            borrowed="backbone.",
        )


class _Support(nn.Module):
    def __init__(self, head: Head) -> None:
        super().__init__()
        self.head = head

    def forward(
        self, features: Tensor, shares: Tensor, weights: Tensor, groups: Tensor
    ) -> tuple[Tensor, ...]:
        return tuple(self.head.learn(features, shares, weights, groups))


class _Query(nn.Module):
    def __init__(self, head: Head) -> None:
        super().__init__()
        self.head = head

    def forward(self, *inputs: Tensor) -> Tensor:
        return self.head(
            Refined(*inputs[:3]), Taught(*inputs[3:]), self.head.parts.purification_rounds
        )[-1]


def _head_graphs(
    name: str, refiner: Refiner, head: Head, encoded: Tensor, graph: Tensor
) -> dict[str, Graph]:
    features, affinity = refiner(encoded, graph)
    some = features[0, ::4].numpy()
    shares = (np.arange(len(some)) < len(some) // 3).astype(np.float32)
    support = support_inputs([Shot(some, shares, np.full_like(shares, 1 / len(shares)))])
    taught = head.learn(*map(torch.from_numpy, support.values()))._asdict()
    raw = _samples({"encoded": encoded, "graph": graph})
    query = _samples(Refined(features, graph, affinity)._asdict() | taught)
    support_axes = dict.fromkeys(support, (SUPPORT,)) | {"groups": (None, SUPPORT)}
    query_axes = dict.fromkeys(query, (BLOCKS, VOXELS)) | dict.fromkeys(taught, (CLASSES,))
    return {
        f"{name}_refiner": Graph(
            refiner, raw, dict.fromkeys(raw, (BLOCKS, VOXELS)), ["features", "affinity"]
        ),
        f"{name}_support": Graph(_Support(head), support, support_axes, list(taught)),
        f"{name}_query": Graph(_Query(head), query, query_axes, ["logits"]),
    }


def _samples(tensors: dict[str, Tensor]) -> dict[str, Array]:
    """Rounded, so that they compress."""
    return {
        name: (value.half().float() if value.is_floating_point() else value).numpy()
        for name, value in tensors.items()
    }


def _made_up_points(rng: np.random.Generator) -> Floats:
    """A speckled floor with a bump."""
    ground = rng.random((700, 2))
    bump = 0.4 * np.exp(-20 * np.square(ground - 0.5).sum(1))
    return np.column_stack([ground, bump, rng.random((len(ground), 3))])


def _made_up_block(rng: np.random.Generator) -> Floats:
    voxels = voxelise(_made_up_points(rng))
    return voxels.descriptors[cut_blocks(voxels.positions).members]
