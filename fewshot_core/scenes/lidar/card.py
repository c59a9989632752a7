"""The card of a scan model."""

from pydantic import BaseModel, ConfigDict

from fewshot_core.runtime.card import Card, Kind


class Decision(BaseModel):
    """What it takes for a cell to get a label, and for labelled cells to be an object."""

    model_config = ConfigDict(frozen=True)

    threshold: float  # the least confidence of a label, unless the user sets another
    object_margin: float  # by which a whole object must be surer than that, on average
    fewest_points: int  # of an object


class ScanCard(Card):
    format: int = 5
    kind: Kind = "scans"
    thing_classes: list[str]  # the trained classes whose objects' centres the network finds
    ground_classes: list[str]  # those that a robot drives on
    nuisance_classes: list[str]  # those that get no label: snow, and the robot itself
    decision: Decision  # fitted last
