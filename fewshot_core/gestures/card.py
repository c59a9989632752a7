"""The card of a gesture model."""

from fewshot_core.runtime.card import Card, Kind


class GestureCard(Card):
    kind: Kind = "gestures"
    thresholds: dict[str, float]
