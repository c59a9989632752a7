"""What an owner does to a library, from the command line or through a node. Each call answers in a sentence."""

import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from fewshot_core.errors import FewshotError, InputError
from fewshot_core.library.packing import Example
from fewshot_core.library.store import LARGEST_LIBRARY, Library, TaughtClass
from fewshot_core.paths import check_new


class Editor:
    """`check` raises on an example that this kind of recogniser cannot learn from."""

    def __init__(self, library: Library, check: Callable[[Example], None]) -> None:
        self._library, self._check = library, check

    def classes(self, forgotten: bool = False) -> list[tuple[int, str, int]]:
        """Labels, names, and how many examples each has."""
        return [
            (taught.label, taught.name, len(taught.examples))
            for taught in self._library.classes(forgotten)
        ]

    def rename(self, name: str, new_name: str) -> str:
        self._library.rename(name, new_name)
        return f"{name!r} is now {new_name!r}."

    def forget(self, name: str) -> str:
        self._library.forget(name)
        return f"Forgot {name!r}. 'restore' brings it back."

    def undo(self, name: str) -> str:
        taught = self._library.undo(name)
        return f"Took back example {len(taught.examples)} of {taught.name!r}. 'restore' brings it back."

    def restore(self, name: str) -> str:
        return f"Restored {_examples(self._library.restore(name))} of {name!r}."

    def export_to(self, path: Path, names: Sequence[str]) -> str:
        """The file is a library of its own. It appears whole or not at all."""
        check_new(path)
        classes = [
            self._library.find(name) for name in dict.fromkeys(names)
        ] or self._library.classes()
        with TemporaryDirectory(dir=path.parent) as folder:
            with closing(Library(self._library.kind, Path(folder, path.name))) as copy:
                count = copy.merge(_examples_of(self._library, classes))
            Path(folder, path.name).rename(path)
        return f"Exported {_examples(count)} of {', '.join(taught.name for taught in classes) or 'nothing'}."

    def import_from(self, path: Path, names: Sequence[str]) -> str:
        """Examples join the class of their name. It reads a copy, so a file of an older format stays as it is."""
        if not path.is_file() or not 0 < path.stat().st_size <= LARGEST_LIBRARY:
            raise InputError(f"{path} is not a library. Give a file that 'export' wrote.")
        with TemporaryDirectory() as folder:
            copy = shutil.copyfile(path, Path(folder, path.name))
            try:
                with closing(Library(self._library.kind, copy)) as source:
                    if not (
                        classes := [source.find(name) for name in dict.fromkeys(names)]
                        or source.classes()
                    ):
                        raise InputError(f"It holds no {source.kind}.")
                    for _, example in _examples_of(
                        source, classes
                    ):  # first, as writing keeps the nodes waiting
                        self._check(example)
                    count = self._library.merge(_examples_of(source, classes))
            except FewshotError as error:
                raise InputError(
                    f"Nothing was imported. {str(error).replace(str(copy), str(path))}"
                ) from error
        known = sum(len(taught.examples) for taught in classes) - count
        return f"Imported {_examples(count)} of {', '.join(taught.name for taught in classes)}; {known} known already."


def _examples_of(library: Library, classes: list[TaughtClass]) -> Iterator[tuple[str, Example]]:
    for taught in classes:
        yield from (
            (taught.name, example)
            for example in map(library.example, taught.examples)
            if example is not None
        )


def _examples(count: int) -> str:
    return f"{count} example{'s' * (count != 1)}"
