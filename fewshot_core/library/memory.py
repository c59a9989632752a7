"""What a model makes of the library's examples. It is only a cache, so a new model keeps everything taught."""

import threading
from collections.abc import Callable
from typing import Generic, TypeVar

from fewshot_core.library.store import Example, Library, TaughtClass, checked_name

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
        self._catching_up = threading.Lock()
        self._catch_up()

    def add(self, name: str, examples: list[Example]) -> None:
        """Store examples. Until they are embedded and learned, `recall` gives the classes as they were."""
        checked_name(name)
        embedded = [self._embed(example) for example in examples]
        with self._catching_up:
            self._embedded |= zip(self._library.add(name, examples), embedded, strict=True)
            self._catch_up()

    def recall(self) -> dict[TaughtClass, Learned]:
        """Every class as the library has it now, whichever process taught it. It never waits for another thread."""
        if self._catching_up.acquire(blocking=False):
            try:
                self._catch_up()
            finally:
                self._catching_up.release()
        return self._learned

    def _catch_up(self) -> None:
        if (classes := self._library.classes()) == list(self._learned):
            return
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
