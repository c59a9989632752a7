"""Feeds a bag's TF to a buffer, in step with the bag's views."""

import math
from collections import defaultdict, deque
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from fewshot_core.errors import InputError
from fewshot_core.geometry.stamps import seconds
from fewshot_core.geometry.transforms import HISTORY_SECONDS, TransformBuffer
from fewshot_core.io.bags import Bag

LOOKAHEAD = HISTORY_SECONDS / 2  # a transform may be recorded after the view of its time


@dataclass
class _Link:
    unplayed: deque[tuple[float, Any]] = field(default_factory=deque)  # with times of recording
    last_stamp: float = -math.inf

    def is_due(self, at: float, stamp: float) -> bool:
        """Whether its next transform was recorded before a view, or is needed to reach it."""
        if not self.unplayed:
            return False
        recorded_at, _ = self.unplayed[0]
        return recorded_at <= at or self.last_stamp < stamp

    def take(self) -> Any:
        _, stamped = self.unplayed.popleft()
        self.last_stamp = seconds(stamped.header.stamp)
        return stamped


class TfPlayer:
    """The static transforms are played at once, and the others no further than a view needs.

    What follows a pause or a jump of the clock would push the view's own time out of the buffer.
    """

    def __init__(self, bag: Bag, transforms: TransformBuffer) -> None:
        topics = bag.topics("TFMessage", "tfMessage")
        static_topics = [topic for topic in topics if topic.endswith("tf_static")]
        moving_topics = [topic for topic in topics if topic not in static_topics]
        self._transforms = transforms
        self._moving = bag.read(*moving_topics)
        self._links = defaultdict[str, _Link](_Link)  # by child frame
        self._read_until = -math.inf
        for recorded in bag.read(*static_topics):
            for stamped in recorded.message.transforms:
                self._add(stamped, static=True)

    def play_for_view(self, at: float, stamp: float) -> None:
        """`at` is the view's time of recording."""
        self._read_ahead(at + LOOKAHEAD)
        for link in self._links.values():
            while link.is_due(at, stamp):
                self._add(link.take(), static=False)

    def _read_ahead(self, until: float) -> None:
        while self._read_until < until and (recorded := next(self._moving, None)):
            self._read_until = recorded.at
            for stamped in recorded.message.transforms:
                self._links[stamped.child_frame_id].unplayed.append((recorded.at, stamped))

    def _add(self, stamped: Any, static: bool) -> None:
        with suppress(InputError):  # a look-up that needs it will fail, and say so
            self._transforms.add(stamped, static)
