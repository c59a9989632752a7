"""An object as the map reports it."""

from dataclasses import dataclass, field

from fewshot_core.arrays import Floats
from fewshot_core.library.store import TaughtClass
from fewshot_core.mapping.landmark import Landmark
from fewshot_core.scenes.objects import NamedBox


@dataclass(frozen=True)
class MapObject(NamedBox):
    """Its box is in the fixed frame, and holds all that has been seen of it."""

    id: int  # it lasts, and no other object gets it
    last_seen: float  # the time of the last view that showed it
    points: Floats = field(repr=False)  # [N, 3] of its surface
    floor: float = field(repr=False)  # the z of the floor from which it was last seen

    @classmethod
    def of(cls, landmark: Landmark, taught: TaughtClass) -> "MapObject":
        points = landmark.core.view()
        points.flags.writeable = False  # a copy of each object's would be too slow
        return cls(
            name=taught.name,
            label=taught.label,
            confidence=landmark.evidence.confidence,
            position=landmark.box.position.copy(),
            size=landmark.box.size.copy(),
            yaw=landmark.box.yaw,
            id=landmark.id,
            last_seen=landmark.last_seen,
            points=points,
            floor=landmark.floor,
        )
