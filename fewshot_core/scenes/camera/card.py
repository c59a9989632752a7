"""The card of a scene model."""

from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field, PositiveInt, model_validator

from fewshot_core.runtime.card import Card, Kind
from fewshot_core.settings import Settings

MAX_PURIFICATION_ROUNDS = 5
PrototypeCount = Annotated[int, Field(ge=8, le=256)]


class Backbone(BaseModel):
    """The pretrained image network that a model was trained on. Its weights are not shipped."""

    model_config = ConfigDict(frozen=True)

    name: str = Field(pattern=r"^\w[\w.-]*/\w[\w.-]*$")  # its repository on huggingface.co
    sha256: str  # of the repository's model.safetensors
    patch_size: PositiveInt  # pixels


class Parts(Settings):
    """The form of DENet's head. The defaults are what is shipped."""

    support_attention: bool = True
    query_attention: bool = True
    prototype_attention: bool = True
    ridge: bool = True  # without it, the head alone decides the labels
    feature_graph: bool = False  # propagate over prototypes and query, as the paper does
    prototypes: tuple[PrototypeCount, PrototypeCount] = (24, 48)  # of a class, and its background
    purification_rounds: int = Field(0, ge=0, le=MAX_PURIFICATION_ROUNDS)

    @model_validator(mode="after")
    def _has_one_vote(self) -> "Parts":
        if self.feature_graph and self.ridge:
            raise ValueError("the feature graph takes no vote from the ridge; set ridge: false")
        return self


class SceneCard(Card):
    kind: Kind = "scenes"
    backbone: Backbone | None  # None if the model reads no images
    thresholds: dict[str, float]  # for each modality, the least confidence of a label

    @property
    def parts(self) -> Parts:
        return Parts(**self.recipe["parts"])
