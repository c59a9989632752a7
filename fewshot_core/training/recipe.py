"""What every training recipe states, whichever network it is for."""

import hashlib
from collections.abc import Set
from pathlib import Path
from typing import Any

from pydantic import Field

from fewshot_core.errors import InputError
from fewshot_core.settings import Settings

CONFIGS = Path(__file__).parent / "configs"
FINGERPRINT_DIGITS = 10


class Recipe(Settings):
    seed: int = 0
    without: list[str] = Field(default_factory=list)
    folds: dict[str, list[str]] = Field(default_factory=dict)
    credits: list[str] = Field(default_factory=list)

    def left_out(self) -> set[str]:
        """`without` names classes, or folds of them."""
        return {name for entry in self.without for name in self.folds.get(entry, [entry])}

    def check_left_out(self, known: set[str]) -> None:
        choices = [*self.folds, *sorted(known)]
        unknown = [entry for entry in self.without if entry not in choices]
        if unknown:
            raise InputError(
                f"Cannot train without {', '.join(unknown)}."
                f" The folds and classes are {', '.join(choices)}."
            )

    def card(self, command: str, own_fields: Set[str] = frozenset()) -> dict[str, Any]:
        """What the card says of this recipe. `own_fields` go beside its `recipe`, not into it."""
        top_level = {"credits", "seed", *own_fields}
        recipe = self.model_dump(mode="json", exclude=top_level)
        return self.model_dump(include=top_level) | {"command": command, "recipe": recipe}


def find_config(name: str) -> Path:
    shipped = {path.stem: path for path in sorted(CONFIGS.glob("*.yaml"))}
    if name not in shipped and not Path(name).is_file():
        raise InputError(
            f"There is no config {name!r}. Give a YAML file, or one of {', '.join(shipped)}."
        )
    return shipped.get(name, Path(name))


def fingerprint(settings: object) -> str:
    """Names a checkpoint, so that a run resumes only from one of the same settings."""
    return hashlib.sha1(repr(settings).encode()).hexdigest()[:FINGERPRINT_DIGITS]
