"""The card of a scene model."""

from fewshot_core.runtime.card import Card, Kind


class SceneCard(Card):
    kind: Kind = "scenes"
    thresholds: dict[str, float]  # for each modality, the least confidence of a label
