"""What a model makes of the library's classes. A new model starts it afresh, and loses nothing."""

import logging
import math
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from itertools import compress
from time import monotonic
from typing import Generic, NamedTuple, TypeVar, cast

from fewshot_core.digests import digest_of
from fewshot_core.library.disk_cache import DiskCache
from fewshot_core.library.embeddings import Embedded, Embeddings
from fewshot_core.library.schema import Example
from fewshot_core.library.store import Library, TaughtClass, checked_name

log = logging.getLogger(__name__)
Learned = TypeVar("Learned")
LEARNING_TURN = 1.0  # seconds of embedding, after which the calls that wait are answered


class Progress(NamedTuple):
    embedded: int
    examples: int  # in the library


@dataclass(frozen=True)
class _Fit(Generic[Learned]):
    is_usable: list[bool]  # for each example of a class
    learned: Learned | None  # from those that are


class PrototypeCache(Generic[Embedded, Learned]):
    """Each example is embedded once, and a class is learned again only when its examples change.

    Both are kept on disk beside the library, if that is a file. `model` names all that decides
    them, besides the examples and the code. `embed` gives None for another recogniser's example.
    With `model` None, nothing is learned until `start` names it.

    A node sets `in_background` and calls `catch_up` from another thread. Its output path then reads
    only the snapshot in memory, and waits for no file and no lock.
    """

    def __init__(
        self,
        library: Library,
        embed: Callable[[Example], Embedded | None],
        learn: Callable[[list[Embedded]], Learned],
        model: str | None = "",
    ) -> None:
        self.in_background = False
        self.warning: str | None = None  # of stored examples that cannot be used
        self.progress: Progress | None = None  # while a class is still to be learned
        self.classes: tuple[TaughtClass, ...] = ()  # in force, or still to be learned
        self._library = library
        self._embed = embed
        self._learn = learn
        self._snapshot: dict[TaughtClass, Learned] = {}  # replaced whole, never changed
        self._has_started = not library.classes()  # whether the snapshot stands for the library

        self._updating = threading.Lock()  # guards all below
        self._may_learn = False
        self._disk = DiskCache()
        self._embeddings = Embeddings(library, embed, self._disk)
        self._fits: dict[str, _Fit[Learned]] = {}  # by `_key`
        self._generation = library.generation
        self._finished: list[TaughtClass] | None = None  # the classes, when nothing was left to do
        if model is not None:
            self.start(model)

    def start(self, model: str) -> None:
        with self._updating:
            self._disk = DiskCache(self._library.cache_folder if model else None, model)
            self._embeddings = Embeddings(self._library, self._embed, self._disk)
            self._may_learn = True

    def recall(self) -> dict[TaughtClass, Learned]:
        """Every class, whichever process taught it. Only the first call waits for other threads."""
        if not self.in_background and self._updating.acquire(blocking=not self._has_started):
            try:
                self._catch_up(math.inf)
            finally:
                self._updating.release()
        return self._snapshot

    def recall_one(self, name: str) -> Learned | None:
        """One class. No example of another is embedded for it."""
        with self._updating:
            taught = self._read_class(name)
            fit = self._fit(taught) if taught else None
        return fit.learned if fit else None

    def catch_up(self, seconds: float = math.inf) -> None:
        """Bring the snapshot up to date with the library, as far as it gets in about `seconds`."""
        with self._updating:
            self._catch_up(monotonic() + seconds)

    def add(
        self,
        name: str,
        examples: list[Example],
        check: Callable[[list[Embedded], list[Embedded]], None] | None = None,
    ) -> None:
        """Store examples. Until they are learned, `recall` gives the classes as they were.

        `check` gets the class's earlier examples and the new ones. If it or anything else raises,
        nothing is stored.
        """
        name = checked_name(name)
        embedded = [self._embed(example) for example in examples]
        with self._updating:
            digests, earlier = self._earlier_examples(name)
            if check:
                check(_usable(earlier), _usable(embedded))
            fit = self._fit_of(earlier + embedded)
            ids = self._library.add(name, examples)
            with after_storing([]):
                self._take_in(ids, embedded, digests, fit)

    def _take_in(
        self,
        ids: list[int],
        embedded: list[Embedded | None],
        earlier_digests: tuple[str, ...],
        fit: _Fit[Learned],
    ) -> None:
        self._read_classes()
        for example_id, embedding in zip(ids, embedded, strict=True):
            self._embeddings.keep(example_id, embedding)
        self._keep(earlier_digests + tuple(map(self._embeddings.digest, ids)), fit)
        if self._has_started:
            self._catch_up(deadline=0)

    def _catch_up(self, deadline: float) -> None:
        classes = [self._with_digests(taught) for taught in self._read_classes()]
        if not self._may_learn:
            self.classes = tuple(classes)
        if not self._may_learn or classes == self._finished:
            return
        pending = [taught for taught in classes if not self._known_fit(taught)]
        self._publish(classes)
        for taught in sorted(pending, key=self._count_to_embed):
            self._fit(taught, deadline)
            self._publish(classes)
            if monotonic() > deadline:
                break
        self._has_started = True
        if not self.progress:
            self._keep_only(classes)
            self._finished = classes

    def _read_classes(self) -> list[TaughtClass]:
        classes = self._library.classes()
        if self._generation != self._library.generation:  # its ids now name other examples
            self._generation = self._library.generation
            self._embeddings.forget_ids()
        return classes

    def _with_digests(self, taught: TaughtClass) -> TaughtClass:
        return replace(taught, digests=tuple(map(self._embeddings.digest, taught.examples)))

    def _read_class(self, name: str) -> TaughtClass | None:
        named = (taught for taught in self._read_classes() if taught.name == name)
        return next(map(self._with_digests, named), None)

    def _earlier_examples(self, name: str) -> tuple[tuple[str, ...], list[Embedded | None]]:
        """Their digests and their embeddings."""
        taught = self._read_class(name)
        embedded = self._embeddings.of(taught.examples) if taught else None
        return (taught.digests, embedded) if taught and embedded else ((), [])

    def _known_fit(self, taught: TaughtClass) -> _Fit[Learned] | None:
        key = _key(taught.digests)
        if key not in self._fits:
            with suppress(KeyError):
                self._fits[key] = self._disk.load(key)
        return self._fits.get(key)

    def _fit(self, taught: TaughtClass, deadline: float = math.inf) -> _Fit[Learned] | None:
        """None if its examples could not all be embedded in time."""
        known = self._known_fit(taught)
        if known:
            return known
        embedded = self._embeddings.of(taught.examples, deadline)
        if embedded is None:
            return None
        fit = self._fit_of(embedded)
        self._keep(taught.digests, fit)
        return fit

    def _fit_of(self, embedded: list[Embedded | None]) -> _Fit[Learned]:
        usable = _usable(embedded)
        learned = self._learn(usable) if usable else None
        return _Fit([embedding is not None for embedding in embedded], learned)

    def _keep(self, digests: tuple[str, ...], fit: _Fit[Learned]) -> None:
        self._fits[_key(digests)] = fit
        if not self._embeddings.has_refused(digests):  # each start must meet those, to warn of them
            self._disk.save(_key(digests), fit)
        self._embeddings.release(digests)

    def _count_to_embed(self, taught: TaughtClass) -> int:
        return sum(not self._embeddings.is_ready(example_id) for example_id in taught.examples)

    def _publish(self, classes: list[TaughtClass]) -> None:
        """A class whose examples have changed serves as it was, until it is learned again."""
        before = {taught.label: taught for taught in self._snapshot}
        snapshot = {}
        pending = []
        for taught in classes:
            fit = self._fits.get(_key(taught.digests))
            earlier = before.get(taught.label)
            if fit is None:
                pending.append(taught)
                if earlier and set(earlier.digests) & set(taught.digests):
                    snapshot[replace(earlier, name=taught.name)] = self._snapshot[earlier]
            elif any(fit.is_usable):
                snapshot[_only(taught, fit.is_usable)] = cast(Learned, fit.learned)
        serving = {one.label: one for one, learned in snapshot.items() if learned is not None}
        self.classes = tuple(({one.label: one for one in pending} | serving).values())
        self._snapshot = snapshot

        examples = len(_ids(classes))
        embedded = examples - sum(map(self._count_to_embed, pending))
        self.progress = Progress(embedded, examples) if pending else None
        self._warn_of_refusals(classes)

    def _keep_only(self, classes: list[TaughtClass]) -> None:
        """The embeddings of forgotten examples stay too, which makes a restore quick."""
        ids = _ids(classes) + _ids(self._library.classes(forgotten=True))
        keys = [_key(taught.digests) for taught in classes]
        self._fits = {key: self._fits[key] for key in keys}
        self._embeddings.keep_only(ids)
        self._disk.keep_only({*self._fits, *map(self._embeddings.digest, ids)})

    def _warn_of_refusals(self, classes: list[TaughtClass]) -> None:
        """One at a time, as removing an example renumbers the later ones."""
        refused = list(filter(self._embeddings.refusal, _ids(classes)))
        if not refused:
            self.warning = None
            return
        warning = (
            f"Stored examples that are left out: {len(refused)}."
            f" The first: {self._embeddings.refusal(refused[0])}"
            f" To remove it, run: {self._library.removal_command(refused[0])}"
        )
        if warning != self.warning:
            log.warning(warning)
        self.warning = warning


@contextmanager
def after_storing(sentences: list[str]) -> Iterator[None]:
    """What fails in here adds to `sentences`. Told that an edit failed, one makes it twice."""
    try:
        yield
    except Exception as error:
        sentences.append(f"It is stored, but not in force yet, and will be tried again. {error}")
        log.warning(sentences[-1])


def _key(digests: tuple[str, ...]) -> str:
    return digest_of(" ".join(["class", *digests]).encode())


def _only(taught: TaughtClass, is_usable: list[bool]) -> TaughtClass:
    examples = tuple(compress(taught.examples, is_usable))
    return replace(taught, examples=examples, digests=tuple(compress(taught.digests, is_usable)))


def _ids(classes: list[TaughtClass]) -> list[int]:
    return [example_id for taught in classes for example_id in taught.examples]


def _usable(embedded: list[Embedded | None]) -> list[Embedded]:
    return [embedding for embedding in embedded if embedding is not None]
