"""The files into which `fewshot scenes run` writes its results."""

from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from fewshot_core import Segmentation
from fewshot_core.cli.events import Event, event_file
from fewshot_core.errors import InputError
from fewshot_core.geometry.gravity import FLOOR_FRAME
from fewshot_core.geometry.poses import transform
from fewshot_core.io.bag_writer import BagWriter, new_bag
from fewshot_core.io.files import SUFFIXES, write_points
from fewshot_core.scenes.objects import Object, find_objects
from fewshot_core.scenes.offline import LevelRecording
from fewshot_core.scenes.selection import LevelView
from fewshot_core.viz.film import MOST_FRAMES, Film
from fewshot_core.viz.painting import labelled_points
from fewshot_core.viz.scenes import draw_view

EVENT_KEYS = ("time", "name", "label", "confidence", "position", "size", "yaw")


class SceneOutputs:
    def __init__(
        self,
        files: ExitStack,
        source: LevelRecording,
        out: Path | None,
        events: Path | None,
        picture: Path | None,
    ) -> None:
        if out and out.suffix.lower() not in (*SUFFIXES, ".mcap", ""):
            raise InputError(
                f"End --out in .ply, .pcd or .mcap, or leave the ending off for a bag folder; not {out.suffix}."
            )
        self._source, self._times = source, list[float]()
        self._cloud_file = out if out and out.suffix.lower() in SUFFIXES else None
        self._film = Film(picture) if picture else None
        self._bag = files.enter_context(new_bag(out)) if out and not self._cloud_file else None
        self._write_event = files.enter_context(event_file(events, EVENT_KEYS)) if events else None
        moving = self._film is not None and self._film.moves
        self._stride = -(-len(source) // MOST_FRAMES) if moving else len(source)
        self.holds_one_view = bool(self._cloud_file or (picture and not moving))
        self.wants_every_view = bool(self._bag or events or moving or not self.holds_one_view)

    def add(self, view: LevelView, found: Segmentation) -> None:
        objects = (
            find_objects(view.cloud, found) if self._write_event or self._film is not None else []
        )
        if self._cloud_file and not self._times:
            write_points(self._cloud_file, labelled_points(view.raw.cloud, found))
        if self._film is not None and len(self._times) % self._stride == 0:
            self._film.add(draw(view, found, objects, self._source.path.name))
        if self._bag:
            self._record(self._bag, view, found)
        if self._write_event:
            for one in objects:
                self._write_event(_event(view, one))
        self._times.append(view.raw.time)

    def finish(self) -> None:
        if not self._times:
            raise InputError(
                f"{self._source.path} lists views but holds none. Run 'ros2 bag reindex' on it."
            )
        if self._film is not None:
            self._film.save(
                float(np.clip(np.ptp(self._times) / max(len(self._film) - 1, 1), 0.1, 1))
            )

    def _record(self, bag: BagWriter, view: LevelView, found: Segmentation) -> None:
        """With a level frame, in which a viewer draws it upright."""
        time = view.raw.time
        frame = view.raw.frame or "sensor"
        fixed_frame = self._source.aligner.fixed_frame
        static = len(self._source) == 1
        if not fixed_frame:
            bag.add_transform(time, frame, FLOOR_FRAME, np.linalg.inv(view.pose), static)
        elif frame != fixed_frame:
            bag.add_transform(time, fixed_frame, frame, view.pose, static)
        bag.add_cloud(
            "/segmentation", time, frame, labelled_points(view.raw.cloud.astype(np.float32), found)
        )


def draw(view: LevelView, found: Segmentation, objects: Sequence[Object], title: str) -> Figure:
    names = {taught.label: taught.name for taught in found.classes}
    return draw_view(labelled_points(view.raw.cloud, found), view.cloud, names, objects, title)


def _event(view: LevelView, one: Object) -> Event:
    position = transform(np.linalg.inv(view.pose), one.place[:3, 3])
    yaw = np.degrees(np.arctan2(one.place[1, 0], one.place[0, 0]))
    numbers: list[Any] = [one.confidence, position, one.size, yaw]
    return dict(
        zip(
            EVENT_KEYS,
            [
                view.raw.time,
                one.name,
                one.label,
                *(np.round(value, 3).tolist() for value in numbers),
            ],
            strict=True,
        )
    )
