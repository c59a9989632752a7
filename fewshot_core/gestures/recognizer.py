"""Gestures that are taught by example, named in clips and spotted in a stream."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import ArrayLike

from fewshot_core.arrays import Floats
from fewshot_core.errors import InputError
from fewshot_core.gestures.advice import advise
from fewshot_core.gestures.card import GestureCard
from fewshot_core.gestures.clips import (
    TIME,
    as_seen,
    batched,
    checked_clip,
    in_steps,
    moving_points,
)
from fewshot_core.gestures.examples import as_example
from fewshot_core.gestures.matching import (
    EncodedClip,
    Gesture,
    confidence,
    contenders,
    evidence,
    needed,
    unit,
)
from fewshot_core.gestures.motion import Motion
from fewshot_core.gestures.spotting import Spotter
from fewshot_core.library.prototype_cache import PrototypeCache
from fewshot_core.library.store import Library, checked_name
from fewshot_core.runtime.backends import open_engine
from fewshot_core.runtime.engine import Backend
from fewshot_core.runtime.model_folder import ModelFolder


@dataclass(frozen=True)
class GestureEvent:
    name: str
    confidence: float
    time: float  # at which the gesture ended, on the clock of `push`
    duration: float
    position: tuple[float, float, float]  # of the performer


class _Verdict(NamedTuple):
    event: GestureEvent
    threshold: float


class GestureRecognizer:
    """`builtin` adds all ready-made gestures, or those named. `threshold` is the least confidence of an event."""

    def __init__(
        self,
        model: str | Path | None = None,
        builtin: bool | Collection[str] = False,
        library: str | Path | None = None,
        backend: Backend = "auto",
        threshold: float | None = None,
    ) -> None:
        folder = ModelFolder(GestureCard, model)
        self._engine = open_engine(folder.network("encoder"), backend, threads=1)
        self.weights = folder.card.thresholds
        self.threshold = threshold
        self._shipped = shipped = _read_ready_made(folder)
        self._cohort = (
            np.concatenate([gesture.prototypes for gesture in shipped.values()])
            if shipped
            else None
        )
        self.ready_made = _chosen(shipped, builtin)
        self.library = Library("gestures", library)
        self.prototypes = PrototypeCache(
            self.library, lambda example: self.encode(checked_clip(example["clip"])), Gesture.taught
        )
        self.spotter = Spotter()
        self._verdicts: WeakKeyDictionary[Motion, _Verdict | None] = (
            WeakKeyDictionary()
        )  # None: reported

    @property
    def backend(self) -> str:
        return self._engine.backend

    @property
    def classes(self) -> list[str]:
        return list(self.gestures())

    def teach(self, name: str, *clips: ArrayLike) -> list[str]:
        """Add examples, each [N, 5]: x, y, z, velocity, time. Returns advice, if there is any."""
        self.prototypes.add(name, [as_example(clip) for clip in clips or [np.empty(0)]])
        return advise(checked_name(name), self.gestures())

    def forget(self, name: str) -> None:
        """Forget a taught gesture, or switch a ready-made one off for the life of this object."""
        if name in self.ready_made and self.gestures()[name].examples is None:
            self.switch_off(name)
        else:
            self.library.forget(name)

    def switch_off(self, *ready_made: str) -> None:
        unwanted = _chosen(self._shipped, ready_made)
        self.ready_made = {
            name: gesture for name, gesture in self.ready_made.items() if name not in unwanted
        }

    def switch_on(self, *ready_made: str) -> None:
        self.ready_made = self.ready_made | _chosen(self._shipped, ready_made)

    def rank(self, clip: ArrayLike) -> list[tuple[str, float]]:
        """Every gesture with its confidence, best first. Nothing is rejected."""
        moving, gestures = checked_clip(clip), self.gestures()
        if not len(moving):
            return [(name, 0.0) for name in gestures]
        ranked = list(self.weigh(self.encode(moving), gestures))
        confidences = np.minimum.accumulate(
            [confidence(terms, self.weights) for _, terms in ranked]
        )
        return [(name, float(value)) for (name, _), value in zip(ranked, confidences, strict=True)]

    def push(self, t: float, points: ArrayLike) -> list[GestureEvent]:
        """Take the next frame, [N, 4]: x, y, z, velocity. Empty frames count: they end a gesture."""
        return [event for motion in self.spot(t, points) if (event := self._judge(motion, t))]

    def spot(self, t: float, points: ArrayLike) -> list[Motion]:
        """In place of `push`, while someone is teaching: the motions that have paused or are over."""
        if not np.isfinite(t):
            raise InputError(f"A frame's time must be a number of seconds, not {t}.")
        return self.spotter.push(t, moving_points(points))

    def gestures(self) -> dict[str, Gesture]:
        """A taught gesture replaces the ready-made one of its name."""
        return self.ready_made | {
            taught.name: gesture for taught, gesture in self.prototypes.recall().items()
        }

    def encode(self, moving: Floats, crowding: float = 0.0) -> EncodedClip:
        outputs = self._engine.run(**batched([in_steps(as_seen(moving))]))
        return EncodedClip(
            outputs["embedding"][0],
            float(outputs["intent"][0]),
            float(np.ptp(moving[:, TIME])),
            crowding,
        )

    def weigh(
        self, performance: EncodedClip, gestures: dict[str, Gesture]
    ) -> Iterator[tuple[str, dict[str, float]]]:
        """Each gesture's evidence, the most similar first."""
        names = sorted(gestures, key=lambda name: -gestures[name].similarity(performance.embedding))
        cohort = np.zeros((0, len(performance.embedding))) if self._cohort is None else self._cohort
        for name in names:
            rivals = [gestures[other] for other in names[:2] if other != name]
            yield name, evidence(performance, gestures[name], rivals, cohort)

    def _judge(self, motion: Motion, now: float) -> GestureEvent | None:
        if motion not in self._verdicts or (
            (earlier := self._verdicts[motion]) and earlier.event.time != motion.end
        ):
            self._verdicts[motion] = self._best_match(motion)
        verdict = self._verdicts[motion]
        if verdict is None or verdict.event.confidence < needed(
            verdict.threshold, now - motion.end, self.weights
        ):
            return None
        self._verdicts[motion] = None
        return verdict.event

    def _best_match(self, motion: Motion) -> _Verdict | None:
        if not (gestures := self.gestures()):
            return None
        performance = self.encode(motion.clip(), motion.crowding())
        name, terms = next(self.weigh(performance, contenders(gestures, performance)))
        x, y, z = map(float, motion.place())
        event = GestureEvent(
            name, confidence(terms, self.weights), motion.end, motion.duration, (x, y, z)
        )
        return _Verdict(event, self.threshold or self.weights[f"{gestures[name].kind}.threshold"])


def _read_ready_made(folder: ModelFolder[GestureCard]) -> dict[str, Gesture]:
    arrays = folder.arrays("ready_made")
    rows = zip(arrays["names"], arrays["styles"], arrays["durations"], strict=True)
    return {
        str(name): Gesture(unit(styles.astype(np.float32)), float(duration))
        for name, styles, duration in rows
    }


def _chosen(shipped: dict[str, Gesture], builtin: bool | Iterable[str]) -> dict[str, Gesture]:
    names = list(builtin) if isinstance(builtin, Iterable) else list(shipped) * bool(builtin)
    if unknown := [name for name in names if name not in shipped]:
        raise InputError(
            f"There is no ready-made gesture {unknown[0]!r}. There are: {', '.join(shipped)}."
        )
    return {name: shipped[name] for name in names}
