"""To be deleted once tests/conftest.py uses scenes/backbone.py."""

from pathlib import Path

from fewshot_core.scenes import backbone


def find_weights() -> Path | None:
    return backbone.find_weights(backbone.backbone_of())
