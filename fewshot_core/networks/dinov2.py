"""DINOv2-small (Oquab et al., 2023), with the tensor names of its published weights so that they load as they are."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from fewshot_core.scenes.patches import PATCH

WIDTH, HEADS, LAYERS, TRAINED_GRID = 384, 6, 12, 37
IMAGENET_MEAN, IMAGENET_SPREAD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


class Layer(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.norm1, self.norm2 = nn.LayerNorm(WIDTH, 1e-6), nn.LayerNorm(WIDTH, 1e-6)
        projections = nn.ModuleDict(
            {name: nn.Linear(WIDTH, WIDTH) for name in ("query", "key", "value")}
        )
        output = nn.ModuleDict({"dense": nn.Linear(WIDTH, WIDTH)})
        self.attention = nn.ModuleDict({"attention": projections, "output": output})
        self.mlp = nn.ModuleDict(
            {"fc1": nn.Linear(WIDTH, 4 * WIDTH), "fc2": nn.Linear(4 * WIDTH, WIDTH)}
        )
        self.layer_scale1 = nn.ParameterDict({"lambda1": torch.ones(WIDTH)})
        self.layer_scale2 = nn.ParameterDict({"lambda1": torch.ones(WIDTH)})

    def forward(self, tokens: Tensor) -> Tensor:
        normed = self.norm1(tokens)
        query, key, value = (
            projection(normed).reshape(1, -1, HEADS, WIDTH // HEADS).transpose(1, 2)
            for projection in self.attention["attention"].children()
        )
        attended = (
            F.scaled_dot_product_attention(query, key, value).transpose(1, 2).reshape(1, -1, WIDTH)
        )
        tokens = tokens + self.layer_scale1["lambda1"] * self.get_submodule(
            "attention.output.dense"
        )(attended)
        return tokens + self.layer_scale2["lambda1"] * self.mlp["fc2"](
            F.gelu(self.mlp["fc1"](self.norm2(tokens)))
        )


class Embeddings(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.cls_token = nn.Parameter(torch.zeros(1, 1, WIDTH))
        self.mask_token = nn.Parameter(torch.zeros(1, WIDTH))
        self.position_embeddings = nn.Parameter(torch.zeros(1, 1 + TRAINED_GRID**2, WIDTH))
        self.patch_embeddings = nn.ModuleDict({"projection": nn.Conv2d(3, WIDTH, PATCH, PATCH)})

    def forward(self, image: Tensor) -> Tensor:
        mean, spread = (
            torch.tensor(values).view(3, 1, 1) for values in (IMAGENET_MEAN, IMAGENET_SPREAD)
        )
        patches = self.patch_embeddings["projection"]((image - mean) / spread)
        grid = (
            self.position_embeddings[:, 1:]
            .transpose(1, 2)
            .reshape(1, WIDTH, TRAINED_GRID, TRAINED_GRID)
        )
        rows, columns = (_bicubic_weights(count, image) for count in patches.shape[2:])
        patches = patches + rows @ grid @ columns.T
        return torch.cat(
            [self.cls_token + self.position_embeddings[:, :1], patches.flatten(2).transpose(1, 2)],
            1,
        )


def _bicubic_weights(count: int, like: Tensor) -> Tensor:
    """[count, TRAINED_GRID]. Resizing every channel instead takes ONNX Runtime a tenth of the whole run."""
    identity = torch.eye(TRAINED_GRID, device=like.device)[None, None]
    return F.interpolate(identity, (count, TRAINED_GRID), mode="bicubic")[0, 0]


class Dinov2(nn.Module):
    """[1, 3, H, W] colours in 0..1 -> [patches, WIDTH] features, row by row."""

    def __init__(self) -> None:
        super().__init__()
        self.embeddings = Embeddings()
        self.encoder = nn.ModuleDict({"layer": nn.Sequential(*(Layer() for _ in range(LAYERS)))})
        self.layernorm = nn.LayerNorm(WIDTH, 1e-6)

    def forward(self, image: Tensor) -> Tensor:
        return self.layernorm(self.encoder["layer"](self.embeddings(image)))[0, 1:]
