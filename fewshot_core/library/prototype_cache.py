"""What a model makes of the library's examples. It is only a cache, so a new model keeps everything taught."""

import threading
from collections.abc import Callable
from dataclasses import replace
from typing import Generic, TypeVar

from fewshot_core.library.packing import Example
from fewshot_core.library.store import Library, TaughtClass, checked_name

Embedded = TypeVar("Embedded")
Learned = TypeVar("Learned")


class PrototypeCache(Generic[Embedded, Learned]):
    """Each example is embedded once, and each class is learned again only when its examples change."""

    def __init__(
        self,
        library: Library,
        embed: Callable[[Example], Embedded],
        learn: Callable[[list[Embedded]], Learned],
    ) -> None:
        self._library, self._embed, self._learn = library, embed, learn
        self._embedded: dict[int, Embedded] = {}
        self._learned: dict[TaughtClass, Learned] = {}
        self._changing = threading.Lock()
        self.in_background = (
            False  # then `recall` leaves other processes' new examples to whoever calls `catch_up`
        )
        self.catch_up()

    def add(self, name: str, examples: list[Example]) -> None:
        """Store examples. Until they are embedded and learned, `recall` gives the classes as they were."""
        checked_name(name)
        embedded = [self._embed(example) for example in examples]
        with self._changing:
            self._embedded |= zip(self._library.add(name, examples), embedded, strict=True)
            self._relearn()

    def recall(self) -> dict[TaughtClass, Learned]:
        """Every class as the library has it now, whichever process taught it. It never waits for another thread."""
        if self._changing.acquire(blocking=False):
            try:
                if not self.in_background:
                    self._embed_new()
                self._relearn()
            finally:
                self._changing.release()
        return self._learned

    def catch_up(self) -> None:
        with self._changing:
            self._embed_new()
            self._relearn()

    def _embed_new(self) -> None:
        for taught in self._library.classes():
            for number in taught.examples:
                if (
                    number not in self._embedded
                    and (example := self._library.example(number)) is not None
                ):
                    self._embedded[number] = self._embed(example)

    def _relearn(self) -> None:
        classes = [
            replace(taught, examples=ready)
            for taught in self._library.classes()
            if (ready := tuple(number for number in taught.examples if number in self._embedded))
        ]
        if classes != list(self._learned):
            known = {taught.examples: learned for taught, learned in self._learned.items()}
            self._embedded = {
                number: self._embedded[number] for taught in classes for number in taught.examples
            }
            self._learned = {
                taught: known.get(taught.examples)
                or self._learn([self._embedded[n] for n in taught.examples])
                for taught in classes
            }
