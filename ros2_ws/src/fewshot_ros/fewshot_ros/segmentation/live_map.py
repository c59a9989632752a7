"""The node's map, which one thread feeds while others read it."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from threading import Lock

from std_msgs.msg import Header

from fewshot_core import Segmentation, Segmenter, SemanticMap
from fewshot_core.errors import InputError
from fewshot_core.geometry.stamps import seconds
from fewshot_core.library.store import TaughtClass
from fewshot_core.mapping.tracker import Tracker
from fewshot_core.paths import check_new
from fewshot_core.scenes.level_view import LevelView
from fewshot_ros.common.node import FewshotNode
from fewshot_ros.common.settings import SegmentationSettings

NO_FIXED_FRAME = "There is no map, as the node has no fixed_frame. Start it with fixed_frame:=odom."


class LiveMap:
    """Without a fixed frame there is no map, and ids only hold from view to view."""

    def __init__(self, node: FewshotNode[SegmentationSettings], segmenter: Segmenter) -> None:
        settings = node.settings
        self.header = Header(frame_id=settings.fixed_frame.lstrip("/"))  # of the latest view
        self.file = Path(settings.map_file).expanduser() if settings.map_file else None
        self._clock = node.get_clock()
        self._segmenter = segmenter
        self._tracker = Tracker()
        self._lock = Lock()
        self._world = _open(self.file, settings.fixed_frame)

    def add(self, header: Header, view: LevelView, found: Segmentation) -> list[int]:
        """Returns the lasting id of each of `found.objects`."""
        if self._world is None:
            return self._tracker.update(found.objects)
        stamp = header.stamp if seconds(header.stamp) else self._clock.now().to_msg()
        with self.locked() as world:
            if found.classes != self._classes():  # they changed while the view was being labelled
                return [0] * len(found.objects)
            ids = world.update_from(seconds(stamp), view, found)
            self.header = Header(stamp=stamp, frame_id=world.frame)
        return ids

    @contextmanager
    def locked(self) -> Iterator[SemanticMap]:
        """The map, with the classes as they are now."""
        if self._world is None:
            raise InputError(NO_FIXED_FRAME)
        with self._lock:
            self._world.set_classes(self._classes())
            yield self._world

    def _classes(self) -> tuple[TaughtClass, ...]:
        return tuple(self._segmenter.learned_classes())


def _open(file: Path | None, frame: str) -> SemanticMap | None:
    if file and not frame:
        raise InputError("A map_file needs the fixed_frame that the map is in, such as map.")
    if file and file.exists():
        return SemanticMap.load(file, frame)
    check_new(file)
    return SemanticMap(frame) if frame else None
