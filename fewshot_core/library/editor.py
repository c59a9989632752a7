"""What an owner does to a library, from the command line or through a node."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from pathlib import Path

from fewshot_core.errors import FewshotError, InputError
from fewshot_core.library.schema import Example
from fewshot_core.library.store import Library, TaughtClass, check_source
from fewshot_core.paths import new_file
from fewshot_core.wording import counted


class Editor:
    """Each change answers in a sentence. `check` raises on an example that cannot be learned."""

    def __init__(
        self,
        library: Library,
        check: Callable[[Example], None],
        source_of: Callable[[Example], str] | None = None,
    ) -> None:
        self._source_of = source_of
        self._library = library
        self._check = check
        self._sensors = library.cached(self._count_sources)  # an open page keeps asking

    def classes(self, forgotten: bool = False) -> list[tuple[int, str, int]]:
        """Labels, names, and how many examples each has."""
        classes = self._library.classes(forgotten)
        return [(taught.label, taught.name, len(taught.examples)) for taught in classes]

    def aliases(self) -> dict[str, str]:
        """Ready-made classes that a taught one overrides, each with that one. A file has none."""
        return {}

    def sensors(self) -> dict[str, str]:
        """Of each gesture, how many examples are from each source: "3 radar, 2 depth"."""
        return self._sensors()

    def _count_sources(self) -> dict[str, str]:
        if self._source_of is None:
            return {}
        summaries = {}
        for taught in self._library.classes():
            counts = Counter(map(self._source_of, self._library.examples_of(taught.name)))
            summaries[taught.name] = ", ".join(f"{count} {kind}" for kind, count in counts.items())
        return summaries

    def rename(self, name: str, new_name: str) -> str:
        self._library.rename(name, new_name)
        return f"{name!r} is now {new_name!r}."

    def forget(self, name: str) -> str:
        self._library.forget(name)
        return f"Forgot {name!r}. 'restore' brings it back."

    def remove(self, name: str, numbers: Sequence[int]) -> str:
        taught = self._library.remove(name, numbers)
        removed = len(set(numbers))
        left = len(taught.examples) - removed
        return (
            f"Removed {_counted(removed)} of {taught.name!r}. It has {left} left, numbered anew"
            " from 1. 'restore' takes this back."
        )

    def undo(self, name: str) -> str:
        undone = self._library.undo(name)
        if len(undone) == 1:
            [(name, number)] = undone
            return f"Took back example {number} of {name!r}. 'restore' brings it back."
        counts = Counter(example.name for example in undone)
        return f"Took back {_counted_by_class(counts)}. 'restore' brings them back."

    def restore(self, name: str) -> str:
        """The other classes of an undone lesson come back with it."""
        before = self._forgotten_counts()
        self._library.restore(name)
        return f"Restored {_counted_by_class(before - self._forgotten_counts())}."

    def export_to(self, path: Path, names: Sequence[str]) -> str:
        """The file is a library of its own, with labels of its own."""
        classes = _chosen(self._library, names)
        with new_file(path) as draft, closing(Library(self._library.kind, draft)) as copy:
            exported = copy.merge(_named_examples(self._library, classes))
        return f"Exported {_counted(exported)} of {_listed(classes)}."

    def import_from(self, path: Path, names: Sequence[str]) -> str:
        """Examples join the class of their name."""
        check_source(path, written_by="export")
        try:
            with closing(Library(self._library.kind, path, create=False)) as source:
                classes = _chosen(source, names)
                self._check_all(source, classes)  # first, as writing keeps other writers waiting
                imported = self._library.merge(_named_examples(source, classes))
        except FewshotError as error:
            raise InputError(f"Nothing was imported. {error}") from error
        known = sum(len(taught.examples) for taught in classes) - imported
        return f"Imported {_counted(imported)} of {_listed(classes)}; {known} known already."

    def _forgotten_counts(self) -> Counter[str]:
        return Counter({name: examples for _, name, examples in self.classes(forgotten=True)})

    def _check_all(self, source: Library, classes: list[TaughtClass]) -> None:
        if not classes:
            raise InputError(f"It holds no {source.kind}.")
        for taught in classes:
            for number, example in enumerate(source.examples_of(taught.name), start=1):
                try:
                    self._check(example)
                except InputError as error:
                    raise InputError(f"Example {number} of {taught.name!r}: {error}") from error


def _chosen(library: Library, names: Sequence[str]) -> list[TaughtClass]:
    """Without names, all."""
    if not names:
        return library.classes()
    return [library.find(name) for name in dict.fromkeys(names)]


def _named_examples(library: Library, classes: list[TaughtClass]) -> Iterator[tuple[str, Example]]:
    for taught in classes:
        for example in library.examples_of(taught.name):
            yield taught.name, example


def _listed(classes: list[TaughtClass]) -> str:
    return ", ".join(taught.name for taught in classes) or "nothing"


def _counted_by_class(examples: Counter[str]) -> str:
    return ", ".join(f"{_counted(count)} of {name!r}" for name, count in examples.items())


def _counted(examples: int) -> str:
    return counted(examples, "example")
