"""The features that DENet's heads read: both encoders' outputs, along the principal axes of the training scenes."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from fewshot_core.networks.dgcnn import (
    NODE_TRAITS,
    SEMANTIC,
    WIDTH,
    Dgcnn,
    fitted_normals,
    neighbour_graph,
    node_traits,
    offsets,
)
from fewshot_core.networks.image_backbone import ImageBackbone
from fewshot_core.scenes.voxels import POSITION

DETAIL, IMAGE_FEATURES = 32, 192
POINT_FEATURES = SEMANTIC + DETAIL + NODE_TRAITS


class PrincipalAxes(nn.Module):
    mean: Tensor
    axes: Tensor

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(inputs))
        self.register_buffer("axes", torch.eye(inputs, outputs))

    def fit(self, values: Tensor) -> None:
        """Projections of `values` will be about one long, with the channels in order of variance."""
        variances, axes = (
            part.flip(-1)[..., : self.axes.shape[1]] for part in torch.linalg.eigh(values.T.cov())
        )
        self.mean.copy_(values.mean(0))
        self.axes.copy_(axes / variances.sum().sqrt())

    def forward(self, values: Tensor) -> Tensor:
        return (values - self.mean) @ self.axes


class PointEncoder(nn.Module):
    """[B, N, DESCRIPTOR_WIDTH] -> [B, N, POINT_FEATURES], and the [B, N, k] graph of neighbours."""

    def __init__(self) -> None:
        super().__init__()
        self.dgcnn = Dgcnn()
        self.semantic = PrincipalAxes(SEMANTIC, SEMANTIC)
        self.detail = PrincipalAxes(WIDTH - SEMANTIC, DETAIL)
        self.traits = PrincipalAxes(NODE_TRAITS, NODE_TRAITS)

    def parts(self, voxels: Tensor, graph: Tensor) -> dict[PrincipalAxes, Tensor]:
        detail, semantic = self.dgcnn(voxels, graph).split([WIDTH - SEMANTIC, SEMANTIC], 2)
        traits = node_traits(voxels, fitted_normals(offsets(voxels[..., POSITION], graph)))
        return {self.semantic: semantic, self.detail: detail, self.traits: traits}

    def forward(self, voxels: Tensor, graph: Tensor | None = None) -> tuple[Tensor, Tensor]:
        graph = neighbour_graph(voxels) if graph is None else graph
        semantic, detail, traits = (
            axes(values) for axes, values in self.parts(voxels, graph).items()
        )
        return torch.cat(
            [F.normalize(semantic, dim=2), F.normalize(detail, dim=2), traits], 2
        ), graph


class ImageEncoder(nn.Module):
    """An image -> [patches, IMAGE_FEATURES]. The backbone's weights are filled in where it runs."""

    def __init__(self, backbone: ImageBackbone, axes: PrincipalAxes) -> None:
        super().__init__()
        self.backbone = backbone
        self.axes = axes

    def forward(self, strip: Tensor, grid: Tensor) -> Tensor:
        return self.axes(self.backbone(strip, grid))
