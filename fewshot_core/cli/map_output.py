"""The map that `fewshot scenes run --map` builds, and its picture."""

from pathlib import Path

from fewshot_core import Segmentation, SemanticMap
from fewshot_core.arrays import Floats
from fewshot_core.cli.common import say
from fewshot_core.errors import InputError
from fewshot_core.scenes.level_view import LevelView
from fewshot_core.viz.film import Film
from fewshot_core.viz.maps import draw_map


class MapOutput:
    def __init__(self, file: Path, fixed_frame: str) -> None:
        if not fixed_frame:
            raise InputError("A map needs --fixed-frame: a frame of the bag's TF, such as odom.")
        self._file = file
        self.picture = Path(f"{file}.png")
        self._world = SemanticMap(fixed_frame)
        self._path: list[Floats] = []

    def add(self, view: LevelView, found: Segmentation) -> None:
        if view.to_fixed is not None:
            self._world.update_from(view.raw.time, view, found)
            self._path.append(self._world.sensor)

    def finish(self) -> None:
        frame = self._world.frame
        if not self._path:
            raise InputError(f"No view could be placed in {frame!r}. Correct the bag's TF.")
        self._world.save(self._file)
        film = Film(self.picture)
        film.add(draw_map(self._world, self._path, f"{self._file.name}, in {frame}"))
        film.save()
        for one in self._world.objects:
            x, y, z = one.position
            say(f"#{one.id} {one.name} {one.confidence:.0%} at {x:.2f}, {y:.2f}, {z:.2f}")
        if strays := self._world.stray_views:
            views = len(self._path)
            say(f"Stamps out of order: {strays} of {views} views. Late ones are not mapped.")
        say(f"The map is {self._file}, and its picture {self.picture}.")
