"""The card of a scene model."""

from pydantic import BaseModel, ConfigDict, Field, PositiveInt

from fewshot_core.runtime.card import Card, Kind


class Backbone(BaseModel):
    """The pretrained image network that a model was trained on. Its weights are not shipped."""

    model_config = ConfigDict(frozen=True)

    name: str = Field(pattern=r"^\w[\w.-]*/\w[\w.-]*$")  # its repository on huggingface.co
    sha256: str  # of the repository's model.safetensors
    patch_size: PositiveInt  # pixels


class SceneCard(Card):
    kind: Kind = "scenes"
    backbone: Backbone | None  # None if the model reads no images
    thresholds: dict[str, float]  # for each modality, the least confidence of a label
