"""All the weights of a scene model."""

import torch
from safetensors.torch import load_file
from torch import nn

from fewshot_core.networks.backbones import DEFAULT_BACKBONE, backbone_named
from fewshot_core.networks.click_net import ClickNet
from fewshot_core.networks.denet import DenetHead
from fewshot_core.networks.dgcnn import SEMANTIC_WIDTH
from fewshot_core.networks.readout import (
    IMAGE_FEATURES,
    POINT_FEATURES,
    PointEncoder,
    PrincipalAxes,
)
from fewshot_core.networks.refiner import Refiner
from fewshot_core.runtime.model_folder import ModelFolder
from fewshot_core.scenes.camera.card import Parts, SceneCard

DETAIL_GAIN = 0.3  # of the point network's other channels, beside 1 for the semantic ones
POINTS_IN_CAMERA_GAIN = 0.45  # of the point network's channels, beside 1 for the image's


class SceneModel(nn.Module):
    def __init__(self, parts: Parts, backbone: str = DEFAULT_BACKBONE) -> None:
        super().__init__()
        point_gains = torch.full([POINT_FEATURES], DETAIL_GAIN)
        point_gains[:SEMANTIC_WIDTH] = 1
        camera_gains = torch.cat([torch.ones(IMAGE_FEATURES), POINTS_IN_CAMERA_GAIN * point_gains])

        self.backbone = backbone_named(backbone)  # its class only, as its weights are not ours
        self.encoder = PointEncoder()
        self.image_axes = PrincipalAxes(self.backbone.width, IMAGE_FEATURES)
        self.points_refiner = Refiner(point_gains)
        self.camera_refiner = Refiner(camera_gains)
        self.points = DenetHead(self.points_refiner.width, parts)
        self.camera = DenetHead(self.camera_refiner.width, parts)
        self.cutter = ClickNet()


def load_scene_model(folder: ModelFolder[SceneCard]) -> SceneModel:
    model = SceneModel(folder.card.parts, folder.card.recipe["backbone"])
    model.load_state_dict(load_file(folder.path / "weights.safetensors"))
    return model.eval()
