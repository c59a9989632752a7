"""The map's own numbers for classes, which outlast renaming and a change of library."""

from collections.abc import Iterable, Sequence

import numpy as np

from fewshot_core.arrays import Ints
from fewshot_core.library.store import TaughtClass

BACKGROUND = 0


class ClassTable:
    """A class's number is its `kind`. `saved` are the classes of a map's file, by kind.

    A saved class is recognised by its name, as another library has other labels. Until a class of
    that name is taught, it is not in force, but its objects are kept.
    """

    def __init__(self, saved: dict[int, TaughtClass] | None = None) -> None:
        self.in_force = dict(saved or {})
        self.unclaimed = dict(saved or {})
        self._kind_of_label: dict[int, int] = {}
        self._last_kind = max(self.in_force, default=BACKGROUND)

    def follow(self, classes: Iterable[TaughtClass]) -> bool:
        """Returns whether an example was added or removed, which dates all earlier evidence."""
        examples = self._examples()
        kinds = {taught: self._kind_for(taught) for taught in classes}
        self.in_force = {kind: taught for taught, kind in kinds.items()}
        self._kind_of_label = {taught.label: kind for taught, kind in kinds.items()}
        return bool(examples) and examples != self._examples()

    def kinds_of(self, classes: Sequence[TaughtClass]) -> Ints:
        """For each label of a segmentation with these classes."""
        return np.array([BACKGROUND, *(self._kind_of_label[one.label] for one in classes)])

    def labels_of(self, kinds: Ints) -> Ints:
        """The library's label for each kind; 0 for one that is not in force."""
        labels = np.zeros(kinds.shape, np.uint16)
        for kind, taught in self.in_force.items():
            labels[kinds == kind] = taught.label
        return labels

    def is_forgotten(self, kind: int) -> bool:
        return kind not in self.in_force and kind not in self.unclaimed

    def _examples(self) -> set[int]:
        return {example for taught in self.in_force.values() for example in taught.examples}

    def _kind_for(self, taught: TaughtClass) -> int:
        if taught.label in self._kind_of_label:
            return self._kind_of_label[taught.label]
        for kind, saved in self.unclaimed.items():
            if saved.name == taught.name:
                del self.unclaimed[kind]
                return kind
        self._last_kind += 1
        return self._last_kind
