"""What a model makes of the library's classes. A new model starts it afresh, and loses nothing."""

import logging
import math
import threading
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from itertools import compress
from time import monotonic
from typing import Generic, NamedTuple, TypeVar, cast

from fewshot_core.digests import digest_of
from fewshot_core.errors import FewshotError, InputError
from fewshot_core.library.cache import Cache
from fewshot_core.library.schema import Example
from fewshot_core.library.store import Library, TaughtClass, checked_name

log = logging.getLogger(__name__)
Embedded = TypeVar("Embedded")
Learned = TypeVar("Learned")
LEARNING_TURN = 1.0  # seconds of embedding, after which the calls that wait are answered
MANY_EXAMPLES = 25  # which take seconds to embed


class Progress(NamedTuple):
    embedded: int
    examples: int  # in the library


@dataclass(frozen=True)
class _Unusable:
    """In place of an embedding. Another recogniser's example has no `reason` to tell."""

    reason: str = ""


@dataclass(frozen=True)
class _Fit(Generic[Learned]):
    unusable: list[_Unusable | None]  # for each example of a class
    learned: Learned | None  # from the others


class PrototypeCache(Generic[Embedded, Learned]):
    """Each example is embedded once, and a class is learned again only when its examples change.

    Both are kept on disk beside the library, if that is a file. `model` names all that decides
    them, besides the examples and the code. `embed` gives None for another recogniser's example.
    With `model` None, nothing is learned until `start` names it. A class whose name is in `refine`
    is learned by that function.

    A node sets `in_background` and calls `catch_up` from another thread. Its output path then reads
    only the snapshot in memory, and waits for no file and no lock.
    """

    def __init__(
        self,
        library: Library,
        embed: Callable[[Example], Embedded | None],
        learn: Callable[[list[Embedded]], Learned],
        model: str | None = "",
        refine: Mapping[str, Callable[[list[Embedded]], Learned]] | None = None,
    ) -> None:
        self.in_background = False
        self.warning: str | None = None  # of stored examples that cannot be used
        self.progress: Progress | None = None  # while a class is still to be learned
        self.classes: tuple[TaughtClass, ...] = ()  # in force, or still to be learned
        self._library = library
        self._embed = embed
        self._learn = learn
        self._refine = refine or {}
        self._snapshot: dict[TaughtClass, Learned] = {}  # replaced whole, never changed
        self._has_started = not library.classes()  # whether the snapshot stands for the library

        self._updating = threading.Lock()  # guards all below
        self._may_learn = False
        self._cache = Cache()
        self._digests: dict[int, str] = {}  # by example id; unlike that, one outlasts a restore
        self._fits: dict[str, _Fit[Learned]] = {}  # by `_key`
        self._generation = library.generation
        self._read_classes = library.cached(self._classes_with_digests)
        self._finished: list[TaughtClass] | None = None  # the classes, when nothing was left to do
        self._failures = Counter[int]()  # by label, since then
        if model is not None:
            self.start(model)

    def start(self, model: str) -> None:
        with self._updating:
            self._cache = Cache(self._library.cache_folder if model else None, model)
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
    ) -> list[str]:
        """Store examples. Until they are learned, `recall` gives the classes as they were.

        `check` gets the class's earlier examples and the new ones. If it or anything else raises,
        nothing is stored. Returns a sentence on what failed after that, if anything did.
        """
        return self.add_together({checked_name(name): examples}, check)

    def add_together(
        self,
        examples: Mapping[str, list[Example]],
        check: Callable[[list[Embedded], list[Embedded]], None] | None = None,
    ) -> list[str]:
        """The same for several classes, by their checked names: all are stored, or none."""
        faults: list[str] = []
        new = {name: list(map(self._embedded, own)) for name, own in examples.items()}
        with self._updating:
            extended = {name: self._extended(name, own, check) for name, own in new.items()}
            ids = self._library.add_together(examples)
            with after_storing(faults):
                self._read_classes()
                for name, (earlier_digests, fit) in extended.items():
                    digests = tuple(map(self._digest, ids[name]))
                    for digest, embedding in zip(digests, new[name], strict=True):
                        self._cache[digest] = embedding
                    self._keep(name, earlier_digests + digests, fit)
                if self._has_started:
                    self._catch_up(deadline=0)
        return faults

    def _extended(
        self,
        name: str,
        new: list[Embedded | _Unusable],
        check: Callable[[list[Embedded], list[Embedded]], None] | None,
    ) -> tuple[tuple[str, ...], _Fit[Learned]]:
        """The digests of a class's earlier examples, and its fit with the new ones."""
        taught = self._read_class(name)
        earlier = self._embeddings(taught) if taught else None
        if check:
            check(_usable(earlier or []), _usable(new))
        digests = taught.digests if taught and earlier else ()
        return digests, self._fit_of(name, (earlier or []) + new)

    def _catch_up(self, deadline: float) -> None:
        classes = self._read_classes()
        if not self._may_learn:
            self.classes = tuple(classes)
        if not self._may_learn or classes == self._finished:
            return
        self._finished = None  # or, after a failure, undoing the change would publish nothing
        pending = [taught for taught in classes if not self._known_fit(taught)]
        self._publish(classes)
        if deadline == math.inf:
            self._announce_wait()
        self._learn_in_turn(pending, classes, deadline)
        self._has_started = True
        if not self.progress:
            self._keep_only(classes)
            self._finished = classes
            self._failures.clear()

    def _learn_in_turn(
        self, pending: list[TaughtClass], classes: list[TaughtClass], deadline: float
    ) -> None:
        """The quickest first, but one that has failed waits for the rest. Its error comes last."""
        failure = None
        by_work = sorted(pending, key=lambda one: len(self._to_embed(one)))
        for taught in sorted(by_work, key=lambda one: self._failures[one.label]):
            try:
                self._fit(taught, deadline)
            except FewshotError as error:
                self._failures[taught.label] += 1
                failure = failure or error
            self._publish(classes)
            if monotonic() > deadline:
                break
        if failure:
            raise failure

    def _announce_wait(self) -> None:
        missing = self.progress.examples - self.progress.embedded if self.progress else 0
        if missing >= MANY_EXAMPLES:
            log.info("Encoding %d examples that the library's cache lacks.", missing)

    def _classes_with_digests(self) -> list[TaughtClass]:
        classes = self._library.classes()
        if self._generation != self._library.generation:  # its ids now name other examples
            self._generation = self._library.generation
            self._digests.clear()
        return [replace(one, digests=tuple(map(self._digest, one.examples))) for one in classes]

    def _read_class(self, name: str) -> TaughtClass | None:
        return next((taught for taught in self._read_classes() if taught.name == name), None)

    def _digest(self, example_id: int) -> str:
        if example_id not in self._digests:
            self._digests[example_id] = self._library.digest(example_id)
        return self._digests[example_id]

    def _known_fit(self, taught: TaughtClass) -> _Fit[Learned] | None:
        key = self._key(taught.name, taught.digests)
        if key not in self._fits:
            with suppress(KeyError):
                self._fits[key] = self._cache[key]
        return self._fits.get(key)

    def _fit(self, taught: TaughtClass, deadline: float = math.inf) -> _Fit[Learned] | None:
        """None if its examples could not all be embedded in time."""
        if not self._known_fit(taught):
            embeddings = self._embeddings(taught, deadline)
            if embeddings is not None:
                self._keep(taught.name, taught.digests, self._fit_of(taught.name, embeddings))
        return self._known_fit(taught)

    def _fit_of(self, name: str, embeddings: list[Embedded | _Unusable]) -> _Fit[Learned]:
        usable = _usable(embeddings)
        unusable = [one if isinstance(one, _Unusable) else None for one in embeddings]
        learn = self._refine.get(name, self._learn)
        return _Fit(unusable, learn(usable) if usable else None)

    def _keep(self, name: str, digests: tuple[str, ...], fit: _Fit[Learned]) -> None:
        key = self._key(name, digests)
        self._fits[key] = fit
        self._cache[key] = fit

    def _key(self, name: str, digests: tuple[str, ...]) -> str:
        learned_as = name if name in self._refine else "class"
        return digest_of(" ".join([learned_as, *digests]).encode())

    def _embeddings(
        self, taught: TaughtClass, deadline: float = math.inf
    ) -> list[Embedded | _Unusable] | None:
        """None if the time ran out, or an example has gone. Each call gets at least one further."""
        for number, example_id in enumerate(self._to_embed(taught)):
            if number and monotonic() > deadline:
                return None
            self._embedding(example_id)
        embeddings = [self._embedding(example_id) for example_id in taught.examples]
        found = [one for one in embeddings if one is not None]
        return found if len(found) == len(embeddings) else None

    def _embedding(self, example_id: int) -> Embedded | _Unusable | None:
        """None if another process has deleted or replaced the example meanwhile."""
        digest = self._digest(example_id)
        with suppress(KeyError):
            return self._cache[digest]
        example = self._library.example(example_id)
        if example is None or self._library.digest(example_id) != digest:
            return None
        try:
            embedding = self._embedded(example)
        except InputError as error:  # an earlier version may have stored what this one refuses
            embedding = _Unusable(str(error))
        self._cache[digest] = embedding
        return embedding

    def _embedded(self, example: Example) -> Embedded | _Unusable:
        embedding = self._embed(example)
        return _Unusable() if embedding is None else embedding

    def _to_embed(self, taught: TaughtClass) -> list[int]:
        return [one for one in taught.examples if self._digest(one) not in self._cache]

    def _publish(self, classes: list[TaughtClass]) -> None:
        """A class whose examples have changed serves as it was, until it is learned again."""
        before = {taught.label: taught for taught in self._snapshot}
        snapshot = {}
        pending = []
        for taught in classes:
            fit = self._fits.get(self._key(taught.name, taught.digests))
            earlier = before.get(taught.label)
            if fit is None:
                pending.append(taught)
                if earlier and set(earlier.digests) & set(taught.digests):
                    snapshot[replace(earlier, name=taught.name)] = self._snapshot[earlier]
            elif None in fit.unusable:
                snapshot[_without(taught, fit.unusable)] = cast(Learned, fit.learned)
        serving = {one.label: one for one, learned in snapshot.items() if learned is not None}
        self.classes = tuple(({one.label: one for one in pending} | serving).values())
        self._snapshot = snapshot

        examples = len(_ids(classes))
        embedded = examples - sum(len(self._to_embed(taught)) for taught in pending)
        self.progress = Progress(embedded, examples) if pending else None
        self._warn_of_refusals([taught for taught in classes if taught not in pending])

    def _keep_only(self, classes: list[TaughtClass]) -> None:
        """The embeddings of forgotten examples stay too, which makes a restore quick."""
        ids = _ids(classes) + _ids(self._library.classes(forgotten=True))
        keys = [self._key(taught.name, taught.digests) for taught in classes]
        self._fits = {key: self._fits[key] for key in keys}
        self._digests = {example_id: self._digest(example_id) for example_id in ids}
        self._cache.keep_only({*self._fits, *self._digests.values()})

    def _warn_of_refusals(self, fitted: list[TaughtClass]) -> None:
        """One at a time, as removing an example renumbers the later ones."""
        fits = [self._fits[self._key(taught.name, taught.digests)] for taught in fitted]
        unusable = [one for fit in fits for one in fit.unusable]
        examples = zip(_ids(fitted), unusable, strict=True)
        refused = [(example_id, one.reason) for example_id, one in examples if one and one.reason]
        if not refused:
            self.warning = None
            return
        example_id, reason = refused[0]
        warning = (
            f"Stored examples that are left out: {len(refused)}. The first: {reason}"
            f" To remove it, run: {self._library.removal_command(example_id)}"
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
        sentences.append(f"It is stored, but some learning failed and will be tried again. {error}")
        log.warning(sentences[-1])


def _without(taught: TaughtClass, unusable: list[_Unusable | None]) -> TaughtClass:
    is_usable = [one is None for one in unusable]
    examples = tuple(compress(taught.examples, is_usable))
    return replace(taught, examples=examples, digests=tuple(compress(taught.digests, is_usable)))


def _ids(classes: list[TaughtClass]) -> list[int]:
    return [example_id for taught in classes for example_id in taught.examples]


def _usable(embeddings: list[Embedded | _Unusable]) -> list[Embedded]:
    return [one for one in embeddings if not isinstance(one, _Unusable)]
