"""What the YAML config of a gesture model for depth cameras states."""

from pathlib import Path

from pydantic import Field, PositiveFloat, PositiveInt, field_validator

from fewshot_core.settings import Settings
from fewshot_core.simulate.depth.show import READY_MADE
from fewshot_core.training.depth_gestures.footage import Footage
from fewshot_core.training.depth_gestures.siamese import DepthSiamese, TakeSource
from fewshot_core.training.depth_gestures.simulated import (
    Captures,
    made_up_gesture,
    made_up_whole_body_motion,
)
from fewshot_core.training.gestures.config import Calibration
from fewshot_core.training.recipe import Recipe


class Filming(Settings):
    weight: PositiveFloat  # its share of the training classes
    classes: PositiveInt
    takes: int = Field(ge=2)  # of each class


class DepthGestureRecipe(Recipe, Calibration):
    motions: str  # an .npz file of skeletons
    whole_body: list[str]  # a motion whose name holds one of these words is no gesture
    gestures: Filming
    captured_gestures: Filming
    whole_body_motions: Filming
    captured_whole_body: Filming
    training: DepthSiamese

    vector_share: float = Field(gt=0, lt=1)  # of the cosine between two embeddings
    whitening_classes: int = Field(360, ge=8)
    validation_classes: int = Field(80, ge=4)  # the confidence is fitted on these
    ready_made: list[str] = Field(default_factory=list)
    ready_made_takes: int = Field(80, ge=5)  # of each

    @field_validator("ready_made")
    @classmethod
    def _check_ready_made(cls, names: list[str]) -> list[str]:
        if not set(names) <= set(READY_MADE):
            raise ValueError(f"the simulator can make only {', '.join(READY_MADE)}")
        return names

    def captures(self, data: Path) -> Captures:
        return Captures(data / self.motions, self.whole_body)

    def sources(self, captures: Captures, work: Path) -> list[TakeSource]:
        """Films them, unless `work` holds them already."""
        kinds = [
            ("gestures", made_up_gesture, self.gestures, True),
            ("captured_gestures", captures.gesture, self.captured_gestures, True),
            ("whole_body", made_up_whole_body_motion, self.whole_body_motions, False),
            ("captured_whole_body", captures.whole_body_motion, self.captured_whole_body, False),
        ]
        sources = []
        for name, motions, filming, is_gesture in kinds:
            footage = Footage(name, motions, filming.classes, filming.takes, is_gesture)
            sources.append(TakeSource(footage.read(work), filming.weight, is_gesture))
        return sources
