"""What a scene model needs of a pretrained image network."""

from abc import ABC, abstractmethod
from typing import ClassVar

from torch import Tensor, nn

from fewshot_core.scenes.camera.card import Backbone


class ImageBackbone(nn.Module, ABC):
    """Its tensors have the names of the published weights, so that those load as they are."""

    published: ClassVar[Backbone]  # goes into the card of every model that is trained on it
    width: ClassVar[int]  # features of a patch

    @abstractmethod
    def forward(self, strip: Tensor, grid: Tensor) -> Tensor:
        """[patches, width] features of the inputs that `scenes.patches.image_inputs` makes."""
