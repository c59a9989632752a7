"""A library's classes, as the model for one kind of sensor has learned them."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from threading import Lock

from fewshot_core.io.units import check_scale
from fewshot_core.library.prototype_cache import LEARNING_TURN, PrototypeCache
from fewshot_core.library.schema import Example
from fewshot_core.library.store import READY_MADE_LABEL, Library, TaughtClass
from fewshot_core.scenes.examples import MaskKind, meaning_of
from fewshot_core.scenes.level_view import LevelView
from fewshot_core.scenes.nature import Clues, Nature, nature_of
from fewshot_core.scenes.person import PERSON
from fewshot_core.scenes.sensor_kind import SensorKind, guess_sensor
from fewshot_core.scenes.sensor_model import EncodedExample, LearnedClass, SensorModel

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class KnownExample:
    encoded: EncodedExample
    clues: Clues

    @property
    def is_correction(self) -> bool:
        return self.clues.statement.kind is MaskKind.NOT


class KnownClasses:
    """Given several `models`, it learns nothing until a view has settled which one is in use.

    With `builtin`, the ready-made person is among them.
    """

    def __init__(
        self, library: Library, models: dict[SensorKind, SensorModel], builtin: bool = False
    ) -> None:
        self.sensor: SensorKind | None = None
        self.builtin = builtin
        refine = {PERSON: self._refine_person} if builtin else {}
        self.prototypes = PrototypeCache(library, self._embed, self._learn, None, refine)
        self._library = library
        self._models = models
        self._settling = Lock()  # a node labels and teaches on two threads
        if len(models) == 1:
            self._use(*models)

    @property
    def model(self) -> SensorModel:
        """The first one, until the kind of sensor is settled."""
        return next(iter(self._models.values()))

    @property
    def classes(self) -> tuple[TaughtClass, ...]:
        """In force, or still to be learned. It waits for no file."""
        stored = self.prototypes.classes
        return (*stored, *self._ready_made(stored))

    def is_ready_made(self, name: str) -> bool:
        return self.builtin and name == PERSON

    def settle(self, view: LevelView) -> None:
        """Once, by the first view that has points."""
        with self._settling:
            guess = None if self.sensor else guess_sensor(view)
            if guess is None:
                return
            said = f"The sensor is taken for a {guess.sensor}, as {guess.reason}."
            if guess.is_sure:
                log.info(said)
            else:
                log.warning("%s It could be either kind, so state it if that is wrong.", said)
            self._use(guess.sensor)
            if self.prototypes.in_background:  # so that this very view gets labels
                self.prototypes.catch_up(LEARNING_TURN)

    def learned(self) -> dict[TaughtClass, LearnedClass]:
        """Those that are ready-made or have an example; corrections alone make no class."""
        stored = {taught: one for taught, one in self.prototypes.recall().items() if one}
        ready_made = self._ready_made(stored)
        if not (self.sensor and ready_made):
            return stored
        return stored | dict.fromkeys(ready_made, self._person)

    def taught(self) -> list[TaughtClass]:
        """The same, also before the kind of sensor is settled."""
        if self.sensor:
            return list(self.learned())
        stored = [taught for taught in self._library.classes() if self._is_shown(taught)]
        return [*stored, *self._ready_made(stored)]

    def learn(self, name: str, examples: Sequence[KnownExample]) -> LearnedClass | None:
        return self._refine_person(examples) if self.is_ready_made(name) else self._learn(examples)

    def _learn(self, examples: Sequence[KnownExample]) -> LearnedClass | None:
        showing, corrections = _split(examples)
        return self.model.learn(showing, corrections, _nature(examples)) if showing else None

    def _refine_person(self, examples: Sequence[KnownExample]) -> LearnedClass | None:
        """One particular person is no refinement of people, and takes their place."""
        if any(one.clues.statement.this_one for one in examples):
            return self._learn(examples)
        return self.model.person(*_split(examples))

    @cached_property
    def _person(self) -> LearnedClass:
        return self.model.person([], [])

    def _ready_made(self, stored: Iterable[TaughtClass]) -> list[TaughtClass]:
        """The person, unless it is stored. One that made way for another has kept its label."""
        labels = {taught.name: taught.label for taught in stored}
        if not self.builtin or PERSON in labels:
            return []
        return [TaughtClass(PERSON, READY_MADE_LABEL - (READY_MADE_LABEL in labels.values()), ())]

    def _embed(self, example: Example) -> KnownExample:
        check_scale(example["xyz"])  # an earlier version stored views in millimetres
        encoded = self.model.encode(example)
        return KnownExample(encoded, Clues.of(example, encoded.surface_chance))

    def _use(self, sensor: SensorKind) -> None:
        self._models = {sensor: self._models[sensor]}
        self.prototypes.start(self.model.name)
        self.sensor = sensor

    def _is_shown(self, taught: TaughtClass) -> bool:
        examples = filter(None, map(self._library.example, taught.examples))
        return any(meaning_of(example) is not MaskKind.NOT for example in examples)


def _split(examples: Sequence[KnownExample]) -> tuple[list[EncodedExample], list[EncodedExample]]:
    """Those that show a class, and its corrections."""
    showing = [one.encoded for one in examples if not one.is_correction]
    return showing, [one.encoded for one in examples if one.is_correction]


def _nature(examples: Sequence[KnownExample]) -> Nature:
    return nature_of([one.clues for one in examples if not one.is_correction])
