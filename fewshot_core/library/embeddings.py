"""The embedding of each example of a library: from memory, from the disk cache, or computed."""

import math
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from time import monotonic
from typing import Generic, TypeVar

from fewshot_core.errors import InputError
from fewshot_core.library.disk_cache import DiskCache
from fewshot_core.library.schema import Example
from fewshot_core.library.store import Library

Embedded = TypeVar("Embedded")


class Embeddings(Generic[Embedded]):
    """They are kept by the digest of the example's bytes, as an id changes with a restore.

    An example that is refused, or meant for another recogniser, has the embedding None.
    """

    def __init__(
        self, library: Library, embed: Callable[[Example], Embedded | None], disk: DiskCache
    ) -> None:
        self._library = library
        self._embed = embed
        self._disk = disk
        self._digests: dict[int, str] = {}  # by example id
        self._in_memory: dict[str, Embedded | None] = {}
        self._refusals: dict[str, str] = {}  # why `embed` refused it

    def digest(self, example_id: int) -> str:
        if example_id not in self._digests:
            self._digests[example_id] = self._library.digest(example_id)
        return self._digests[example_id]

    def forget_ids(self) -> None:
        self._digests.clear()

    def refusal(self, example_id: int) -> str | None:
        return self._refusals.get(self.digest(example_id))

    def is_ready(self, example_id: int) -> bool:
        digest = self.digest(example_id)
        return digest in self._in_memory or self._disk.holds(digest)

    def of(self, ids: Sequence[int], deadline: float = math.inf) -> list[Embedded | None] | None:
        """None if the time ran out, or an example has gone. Each call gets at least one further."""
        is_late = False
        for example_id in ids:
            if self.digest(example_id) in self._in_memory:
                continue
            if is_late or not self._load_or_embed(example_id):
                return None
            is_late = monotonic() > deadline
        return [self._in_memory[self.digest(example_id)] for example_id in ids]

    def keep(self, example_id: int, embedding: Embedded | None) -> None:
        digest = self.digest(example_id)
        self._in_memory[digest] = embedding
        if embedding is not None:
            self._disk.save(digest, embedding)

    def has_refused(self, digests: Sequence[str]) -> bool:
        return not self._refusals.keys().isdisjoint(digests)

    def release(self, digests: Sequence[str]) -> None:
        """Free the memory of those that can be loaded again."""
        for digest in filter(self._disk.holds, digests):
            self._in_memory.pop(digest, None)

    def keep_only(self, ids: Collection[int]) -> None:
        self._digests = {example_id: self.digest(example_id) for example_id in ids}
        kept = set(self._digests.values())
        self._in_memory = {key: self._in_memory[key] for key in kept & self._in_memory.keys()}
        self._refusals = {key: self._refusals[key] for key in kept & self._refusals.keys()}

    def _load_or_embed(self, example_id: int) -> bool:
        """False if another process has deleted or replaced the example meanwhile."""
        digest = self.digest(example_id)
        with suppress(KeyError):
            self._in_memory[digest] = self._disk.load(digest)
            return True
        example = self._library.example(example_id)
        if example is None or self._library.digest(example_id) != digest:
            return False
        try:
            self.keep(example_id, self._embed(example))
        except InputError as error:  # an earlier version may have stored what this one refuses
            self._in_memory[digest] = None
            self._refusals[digest] = str(error)
        return True
