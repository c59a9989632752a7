"""The card of a scan model."""

from fewshot_core.runtime.card import Card, Kind


class ScanCard(Card):
    kind: Kind = "scans"
    thing_classes: list[str]  # the trained classes whose objects' centres the network finds
