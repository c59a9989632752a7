"""What a model makes of the library's examples. It is only a cache, so a new model keeps everything taught."""

import threading
from collections.abc import Callable
from typing import Generic, TypeVar

from fewshot_core.library.store import Example, Library, TaughtClass

Embedded = TypeVar("Embedded")
Learned = TypeVar("Learned")


class Memory(Generic[Embedded, Learned]):
    """Each example is embedded once, and each class is learned again only when its examples change."""

    def __init__(
        self, library: Library, embed: Callable[[Example], Embedded], learn: Callable[[list[Embedded]], Learned]
    ) -> None:
        self._library, self._embed, self._learn = library, embed, learn
        self._embedded: dict[int, Embedded] = {}
        self._learned: dict[TaughtClass, Learned] = {}
        self._lock = threading.Lock()

    def remember(self, number: int, embedded: Embedded) -> None:
        with self._lock:
            self._embedded[number] = embedded

    def recall(self) -> dict[TaughtClass, Learned]:
        """Every class as the library has it now, whichever process taught it."""
        with self._lock:
            classes = self._library.classes()
            if classes != list(self._learned):
                self._catch_up(classes)
            return self._learned

    def _catch_up(self, classes: list[TaughtClass]) -> None:
        wanted = {number for taught in classes for number in taught.examples}
        self._embedded = {number: embedded for number, embedded in self._embedded.items() if number in wanted}
        for number in wanted - self._embedded.keys():
            if (example := self._library.example(number)) is not None:
                self._embedded[number] = self._embed(example)
        self._learned = {
            taught: self._learned.get(taught) or self._learn([self._embedded[number] for number in taught.examples])
            for taught in classes
            if all(number in self._embedded for number in taught.examples)
        }
