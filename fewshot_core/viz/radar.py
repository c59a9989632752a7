"""A radar's trail as a picture from above, or as a film."""

from copy import deepcopy

from matplotlib.figure import Figure

from fewshot_core.arrays import Floats
from fewshot_core.geometry.poses import transform
from fewshot_core.gestures.events import GestureEvent
from fewshot_core.viz.film import MAX_FRAMES, Film
from fewshot_core.viz.lettering import legible
from fewshot_core.viz.trail import Trail

SHOWN_RANGE = 5.0  # metres
LABEL_OFFSET = 0.5  # metres beyond the performer
FILM_PERIOD = 0.2  # seconds
FILM_JITTER = 0.02  # seconds by which a frame may be early


def draw_trail(trail: Trail, title: str) -> Figure:
    figure = Figure(figsize=(5, 5), dpi=100)
    axes = figure.subplots()
    positions, colours = trail.points()
    axes.scatter(positions[:, 1], positions[:, 0], s=14, c=colours, linewidths=0)
    axes.plot(0, 0, "w^", markersize=14)
    if trail.event:
        x, y, _ = trail.event.position
        label = legible(f"{trail.event.name} {trail.event.confidence:.0%}")
        axes.text(y, x + LABEL_OFFSET, label, color="white", size=15, ha="center")
    axes.set(xlim=(SHOWN_RANGE / 2, -SHOWN_RANGE / 2), xlabel="y (m)")
    axes.set(ylim=(0, SHOWN_RANGE), ylabel="x (m)")
    axes.set(title=legible(title), facecolor="black")
    return figure


class TrailFilm:
    """An animation shows the motions of a recording, and a still picture its last gesture."""

    def __init__(self, film: Film, title: str) -> None:
        self._film = film
        self._title = title
        self._trail = Trail()
        self._last_gesture: Trail | None = None
        self._drawn_at = -FILM_PERIOD

    @property
    def is_full(self) -> bool:
        return len(self._film) >= MAX_FRAMES

    @property
    def duration(self) -> float:
        return len(self._film) * FILM_PERIOD

    def add(
        self,
        time: float,
        points: Floats,
        events: list[GestureEvent],
        to_level: Floats | None = None,
    ) -> None:
        """`to_level` is for a sensor whose own z is not up."""
        if to_level is not None:
            points = transform(to_level, points)
            events = [event.transformed(to_level) for event in events]
        self._trail.add(time, points, events)
        if events:
            self._last_gesture = deepcopy(self._trail)
        is_due = abs(time - self._drawn_at) > FILM_PERIOD - FILM_JITTER
        if not self._film.moves or self.is_full or not is_due:
            return
        positions, _ = self._trail.points()
        if len(positions):
            self._film.add(draw_trail(self._trail, self._title))
            self._drawn_at = time

    def save(self) -> None:
        if not len(self._film):
            self._film.add(draw_trail(self._last_gesture or self._trail, self._title))
        self._film.save(FILM_PERIOD)
