"""What a model makes of the library's examples. A new model starts it afresh, and loses nothing."""

import logging
import threading
from collections.abc import Callable
from dataclasses import replace
from typing import Generic, TypeVar

from fewshot_core.errors import InputError
from fewshot_core.library.packing import Example
from fewshot_core.library.store import Library, TaughtClass, checked_name

log = logging.getLogger(__name__)
Embedded = TypeVar("Embedded")
Learned = TypeVar("Learned")


class PrototypeCache(Generic[Embedded, Learned]):
    """Each example is embedded once, and a class is learned again only when its examples change.

    A node sets `in_background` and calls `catch_up` from another thread. Its output path then reads
    only the snapshot in memory, and waits for no file and no lock.
    """

    def __init__(
        self,
        library: Library,
        embed: Callable[[Example], Embedded],
        learn: Callable[[list[Embedded]], Learned],
    ) -> None:
        self.in_background = False
        self.warning: str | None = None  # of stored examples that cannot be used
        self._library = library
        self._embed = embed
        self._learn = learn
        self._snapshot: dict[TaughtClass, Learned] = {}  # replaced whole, never changed
        self._updating = threading.Lock()  # guards all below
        self._generation = library.generation
        self._embedded: dict[int, Embedded] = {}  # by example id
        self._refusals: dict[int, str] = {}  # by example id, why `embed` refused it
        self._learned: dict[tuple[int, ...], Learned] = {}  # by the ids of a class's examples
        self.catch_up()

    def recall(self) -> dict[TaughtClass, Learned]:
        """Every class, whichever process taught it. It never waits for another thread."""
        if not self.in_background and self._updating.acquire(blocking=False):
            try:
                self._catch_up()
            finally:
                self._updating.release()
        return self._snapshot

    def catch_up(self) -> None:
        """Bring the snapshot up to date with the library."""
        with self._updating:
            self._catch_up()

    def add(
        self,
        name: str,
        examples: list[Example],
        check: Callable[[list[Embedded], list[Embedded]], None] | None = None,
    ) -> None:
        """Store examples. Until they are learned, `recall` gives the classes as they were.

        `check` gets the class's earlier examples and the new ones. If it raises, nothing is stored.
        """
        name = checked_name(name)
        embedded = [self._embed(example) for example in examples]
        with self._updating:
            if check:
                self._catch_up()
                check(self._embedded_examples(name), embedded)
            ids = self._library.add(name, examples)
            classes = self._read_classes()
            self._embedded.update(zip(ids, embedded, strict=True))
            self._update(classes)

    def _embedded_examples(self, name: str) -> list[Embedded]:
        ids = next((taught.examples for taught in self._snapshot if taught.name == name), ())
        return [self._embedded[example_id] for example_id in ids]

    def _catch_up(self) -> None:
        self._update(self._read_classes())

    def _read_classes(self) -> list[TaughtClass]:
        classes = self._library.classes()
        if self._generation != self._library.generation:  # its ids now name other examples
            self._generation = self._library.generation
            self._embedded.clear()
            self._refusals.clear()
            self._learned.clear()
        return classes

    def _update(self, classes: list[TaughtClass]) -> None:
        ids = [example_id for taught in classes for example_id in taught.examples]
        for example_id in ids:
            if example_id not in self._embedded and example_id not in self._refusals:
                self._embed_stored(example_id)
        self._embedded = {key: self._embedded[key] for key in ids if key in self._embedded}
        self._refusals = {key: self._refusals[key] for key in ids if key in self._refusals}
        self._relearn(classes)
        self._warn_of_refusals()

    def _embed_stored(self, example_id: int) -> None:
        example = self._library.example(example_id)
        if example is None:
            return
        try:
            self._embedded[example_id] = self._embed(example)
        except InputError as error:  # an earlier version may have stored what this one refuses
            self._refusals[example_id] = str(error)

    def _relearn(self, classes: list[TaughtClass]) -> None:
        snapshot = {}
        for taught in classes:
            usable = tuple(key for key in taught.examples if key in self._embedded)
            if not usable:
                continue
            if usable not in self._learned:
                self._learned[usable] = self._learn([self._embedded[key] for key in usable])
            snapshot[replace(taught, examples=usable)] = self._learned[usable]
        self._learned = {taught.examples: learned for taught, learned in snapshot.items()}
        self._snapshot = snapshot

    def _warn_of_refusals(self) -> None:
        """One at a time, as removing an example renumbers the later ones."""
        if not self._refusals:
            self.warning = None
            return
        example_id, reason = next(iter(self._refusals.items()))
        warning = (
            f"Stored examples that are left out: {len(self._refusals)}. The first: {reason}"
            f" To remove it, run: {self._library.removal_command(example_id)}"
        )
        if warning != self.warning:
            log.warning(warning)
        self.warning = warning
