"""What every model's `card.json` states. Each recogniser adds its own part."""

from typing import Any, Final, Literal

from pydantic import BaseModel

from fewshot_core.runtime.engine import ShapeRange

FORMAT: Final = 2
Kind = Literal["gestures", "scenes", "scans"]


class Card(BaseModel):
    format: int = FORMAT
    kind: Kind
    trained_classes: list[str]
    training_files: list[str]
    credits: list[str]
    seed: int
    command: str
    recipe: dict[str, Any]
    networks: dict[str, dict[str, ShapeRange]]
