"""The graphs that are exported from a scene model, each with its sample and range of shapes."""

import numpy as np
import torch
from torch import Tensor, nn

from fewshot_core.arrays import Array, Floats
from fewshot_core.networks.backbones import pretrained
from fewshot_core.networks.click_net import ClickNet
from fewshot_core.networks.denet import ClassModels, DenetHead, RefinedBlocks
from fewshot_core.networks.readout import IMAGE_FEATURES, POINT_FEATURES, ImageEncoder
from fewshot_core.networks.refiner import Refiner
from fewshot_core.scenes.camera import cell_graph, click_graph, patches
from fewshot_core.scenes.camera.blocks import (
    BLOCKS_AT_ONCE,
    LARGEST_BLOCK,
    SMALLEST_BLOCK,
    cut_blocks,
)
from fewshot_core.scenes.camera.partition import MOST_NODES_AT_ONCE, USUAL_NODES_AT_ONCE
from fewshot_core.scenes.camera.support import LARGEST_SUPPORT, support_inputs
from fewshot_core.scenes.camera.voxels import WANTED_VOXELS, voxelise
from fewshot_core.scenes.shots import Shot
from fewshot_core.training.export import Axis, Graph
from fewshot_core.training.scenes.model import SceneModel

BLOCKS = Axis("blocks", 1, 1, BLOCKS_AT_ONCE)
VOXELS = Axis("voxels", SMALLEST_BLOCK, WANTED_VOXELS, LARGEST_BLOCK)
CLASSES = Axis("classes", 1, 5, 8)
SUPPORT = Axis("support", 1, 2048, LARGEST_SUPPORT)
CLICK_NODES = Axis(
    "nodes", cell_graph.FEWEST_NODES, click_graph.USUAL_NODES, click_graph.MOST_NODES
)
VIEW_NODES = Axis("nodes", cell_graph.FEWEST_NODES, USUAL_NODES_AT_ONCE, MOST_NODES_AT_ONCE)
USUAL_IMAGE_SHAPE = (480, 640)  # pixels

SAMPLE_POINTS = 700
SAMPLE_BUMP_HEIGHT = 0.4  # metres
SAMPLE_BUMP_STEEPNESS = 20  # for each square metre
SAMPLE_EYE = np.array([0.0, 0.0, 1.0])  # metres
SAMPLE_SUPPORT_STRIDE = 4  # voxels


@torch.no_grad()
def scene_graphs(model: SceneModel, with_image: bool, with_clicks: bool) -> dict[str, Graph]:
    model.cpu().eval()
    rng = np.random.default_rng(0)
    block = _sample_block(rng)
    encoded, graph = model.encoder(torch.from_numpy(block))
    graphs = {
        "points": Graph(
            model.encoder, {"voxels": block}, {"voxels": (BLOCKS, VOXELS)}, ["encoded", "graph"]
        )
    }
    graphs |= _head_graphs("points", model.points_refiner, model.points, encoded, graph)
    if with_image:
        graphs["image"] = _image_graph(model, rng)
        as_wide_as_camera = encoded[
            ..., np.arange(IMAGE_FEATURES + POINT_FEATURES) % POINT_FEATURES
        ]
        graphs |= _head_graphs(
            "camera", model.camera_refiner, model.camera, as_wide_as_camera, graph
        )
    if with_clicks:
        graphs |= _click_graphs(model.cutter, rng)
    return graphs


class _Support(nn.Module):
    def __init__(self, head: DenetHead) -> None:
        super().__init__()
        self.head = head

    def forward(self, *inputs: Tensor) -> tuple[Tensor, ...]:
        return tuple(self.head.learn(*inputs))


class _Query(nn.Module):
    def __init__(self, head: DenetHead) -> None:
        super().__init__()
        self.head = head

    def forward(self, features: Tensor, graph: Tensor, affinity: Tensor, *rest: Tensor) -> Tensor:
        query = RefinedBlocks(features, graph, affinity)
        return self.head(query, ClassModels(*rest), self.head.parts.purification_rounds)[-1]


class _GraphQuery(_Query):
    """For one class at a time, as a feature graph takes 25 MB for each class and block."""

    def forward(self, features: Tensor, prototypes: Tensor) -> Tensor:  # type: ignore[override]
        unused = features
        return super().forward(features, unused, unused, prototypes, unused, unused)


class _Borders(nn.Module):
    def __init__(self, network: ClickNet) -> None:
        super().__init__()
        self.network = network

    def forward(self, *inputs: Tensor) -> Tensor:
        return self.network.borders(*inputs)


def _head_graphs(
    name: str, refiner: Refiner, head: DenetHead, encoded: Tensor, graph: Tensor
) -> dict[str, Graph]:
    refiner_sample = _rounded({"encoded": encoded, "graph": graph})
    refiner_axes = dict.fromkeys(refiner_sample, (BLOCKS, VOXELS))
    features, affinity = refiner(encoded, graph)

    support_sample = support_inputs([_sample_shot(features)], head.parts.prototypes)
    support_axes = dict.fromkeys(support_sample, (SUPPORT,)) | {"groups": (None, SUPPORT)}
    classes = head.learn(*map(torch.from_numpy, support_sample.values()))._asdict()

    blocks = RefinedBlocks(features, graph, affinity)._asdict()
    query_axes = dict.fromkeys(blocks, (BLOCKS, VOXELS)) | dict.fromkeys(classes, (CLASSES,))
    query = Graph(_Query(head), _rounded(blocks | classes), query_axes, ["logits"])
    if head.feature_graph:
        sample = _rounded({"features": features, "prototypes": classes["prototypes"]})
        query = Graph(_GraphQuery(head), sample, {"features": (BLOCKS, VOXELS)}, ["logits"])
    return {
        f"{name}_refiner": Graph(refiner, refiner_sample, refiner_axes, ["features", "affinity"]),
        f"{name}_support": Graph(_Support(head), support_sample, support_axes, list(classes)),
        f"{name}_query": query,
    }


def _image_graph(model: SceneModel, rng: np.random.Generator) -> Graph:
    patch_size = model.backbone.published.patch_size
    fewest_patches = patches.FEWEST_PER_SIDE**2
    tiles = rng.random((patches.FEWEST_PER_SIDE, patches.FEWEST_PER_SIDE, 3))
    image = tiles.repeat(patch_size, 0).repeat(patch_size, 1)
    strip_width = Axis(
        "pixels",
        smallest=fewest_patches * patch_size,
        usual=patches.STREAM_PATCHES * patch_size,
        largest=patches.PATCHES * patch_size,
    )
    usual_rows, usual_columns = patches.patch_grid(USUAL_IMAGE_SHAPE, patches.STREAM_PATCHES)
    rows = Axis("rows", patches.FEWEST_PER_SIDE, usual_rows, patches.MOST_PER_SIDE)
    columns = Axis("columns", patches.FEWEST_PER_SIDE, usual_columns, patches.MOST_PER_SIDE)
    return Graph(
        ImageEncoder(pretrained(model.backbone), model.image_axes),
        sample=patches.image_inputs(image, patch_size, fewest_patches),
        axes={"strip": (None, None, None, strip_width), "grid": (rows, columns)},
        outputs=["patches"],
        borrowed="backbone.",
    )


def _click_graphs(network: ClickNet, rng: np.random.Generator) -> dict[str, Graph]:
    clicked = click_graph.look_at(_sample_points(rng), 0, SAMPLE_EYE)
    image_features = clicked.nodes[:, cell_graph.OFFSET] @ rng.random((3, IMAGE_FEATURES))
    sample = cell_graph.network_inputs(clicked.nodes, clicked.graph, image_features)
    return {
        "cutter": Graph(network, sample, dict.fromkeys(sample, (CLICK_NODES,)), ["logits", "cost"]),
        "borders": Graph(
            _Borders(network), sample, dict.fromkeys(sample, (VIEW_NODES,)), ["joined"]
        ),
    }


def _rounded(tensors: dict[str, Tensor]) -> dict[str, Array]:
    """To float16's precision, so that samples compress."""
    arrays = {}
    for name, tensor in tensors.items():
        rounded = tensor.half().float() if tensor.is_floating_point() else tensor
        arrays[name] = rounded.numpy()
    return arrays


def _sample_points(rng: np.random.Generator) -> Floats:
    """A square metre of speckled floor, with a bump in the middle."""
    ground = rng.random((SAMPLE_POINTS, 2))
    squared_distance = np.square(ground - 0.5).sum(1)
    height = SAMPLE_BUMP_HEIGHT * np.exp(-SAMPLE_BUMP_STEEPNESS * squared_distance)
    return np.column_stack([ground, height, rng.random((SAMPLE_POINTS, 3))])


def _sample_block(rng: np.random.Generator) -> Floats:
    voxels = voxelise(_sample_points(rng))
    return voxels.descriptors[cut_blocks(voxels.positions).members]


def _sample_shot(features: Tensor) -> Shot:
    """Its first third is the foreground."""
    support = features[0, ::SAMPLE_SUPPORT_STRIDE].numpy()
    shares = np.zeros(len(support), np.float32)
    shares[: len(support) // 3] = 1
    return Shot(support, shares, weights=np.full_like(shares, 1 / len(shares)))
