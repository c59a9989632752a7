"""The taught examples, in one file that nodes and the command line can share."""

import shlex
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import chain, takewhile
from pathlib import Path
from sqlite3 import Connection
from typing import NamedTuple, TypeVar

from fewshot_core.digests import digest_of
from fewshot_core.errors import InputError, LibraryError
from fewshot_core.library.database import Database
from fewshot_core.library.names import MAX_NAME_LENGTH, checked_name, shown_name, stored_name
from fewshot_core.library.schema import Example, pragma, upgrade
from fewshot_core.paths import GIGABYTE, default_library

Read = TypeVar("Read")

KINDS = ("gestures", "scenes")
MAX_LIBRARY_BYTES = 10 * GIGABYTE
MAX_CLASSES = 200  # of one kind
MAX_EXAMPLES = 200  # of one class
MAX_LABEL = 65_535  # labels are published as uint16
READY_MADE_NAME = "person"  # among the scenes
READY_MADE_LABEL = MAX_LABEL  # so that those of taught classes still count from 1


@dataclass(frozen=True)
class TaughtClass:
    name: str
    label: int  # from 1; it never changes
    examples: tuple[int, ...]  # their ids in the file, oldest first; users number them from 1
    digests: tuple[str, ...] = field(default=(), repr=False)  # of them, once it is being learned


class StoredExample(NamedTuple):
    name: str  # of its class
    number: int  # in that class, from 1


def free_name(connection: Connection, kind: str, name: str) -> None:
    """A class that has this name, and no examples in use, becomes "NAME (LABEL)"."""
    kept_length = MAX_NAME_LENGTH - len(f" ({MAX_LABEL})")
    connection.execute(
        "UPDATE classes SET name = substr(name, 1, ?) || ' (' || label || ')'"
        " WHERE kind = ? AND name = ?",
        [kept_length, kind, name],
    )


class Library:
    """The classes of one kind.

    Without a path they last as long as this object, and forgetting is for good. `ready_made` names
    a class that is known without examples, and that keeps its label when it gets some.
    """

    def __init__(
        self, kind: str, path: str | Path | None = None, create: bool = True, ready_made: str = ""
    ) -> None:
        self.kind = kind
        self._ready_made = ready_made
        self.path = Path(path).expanduser().absolute() if path else None
        self._database = Database(self.path, create)

    @property
    def generation(self) -> int:
        """An id names one example only, for as long as this stays the same."""
        return self._database.generation

    @property
    def cache_folder(self) -> Path | None:
        """For what models make of the examples."""
        if self.path is None:
            return None
        return self.path.with_name(f"{self.path.name}-cache") / self.kind

    def cached(self, read: Callable[[], Read]) -> Callable[[], Read]:
        """`read`, which runs again only after a change of the library, by any process."""
        read_at = lru_cache(maxsize=1)(lambda _revision: read())
        return lambda: read_at(self._database.revision)

    def refuse_changes(self) -> None:
        """From now on, through this object."""
        self._database.is_read_only = True

    def classes(self, forgotten: bool = False) -> list[TaughtClass]:
        """In the order of their labels. With `forgotten`, the examples that can be restored."""
        with self._database.reading() as connection:
            return list(self._classes(connection, forgotten).values())

    def find(self, name: str) -> TaughtClass:
        with self._database.reading() as connection:
            return self._find(connection, name)

    def example(self, example_id: int) -> Example | None:
        """None if it has been deleted meanwhile."""
        query = "SELECT name, arrays FROM examples JOIN classes USING (kind, label) WHERE id = ?"
        with self._database.reading() as connection:
            row = connection.execute(query, [example_id]).fetchone()
        if row is None:
            return None
        name, data = row
        try:
            return _unpacked(data)
        except Exception as error:  # zipfile and NumPy raise errors of many kinds on damaged bytes
            raise LibraryError(
                f"An example of {name!r} in {self.path} is damaged: {error}. Restore a copy with"
                f" 'fewshot library restore BACKUP', or run: {self.removal_command(example_id)}"
            ) from error

    def digest(self, example_id: int) -> str:
        """Of its stored bytes."""
        query = "SELECT CAST(arrays AS BLOB) FROM examples WHERE id = ?"
        with self._database.reading() as connection:
            row = connection.execute(query, [example_id]).fetchone()
        return digest_of(*row or ())

    def examples_of(self, name: str) -> Iterator[Example]:
        """Oldest first, and one at a time, as they may be large."""
        for example_id in self.find(name).examples:
            example = self.example(example_id)
            if example is None:
                raise LibraryError(f"{name!r} was changed while it was being read. Try again.")
            yield example

    def locate(self, example: Example) -> StoredExample | None:
        """The first one in use that is the very same."""
        query = "SELECT id FROM examples WHERE kind = ? AND arrays = ?"
        data = _packed(example)
        with self._database.reading() as connection:
            same = {example_id for (example_id,) in connection.execute(query, [self.kind, data])}
            classes = self._classes(connection) if same else {}
        for taught in classes.values():
            for number, example_id in enumerate(taught.examples, start=1):
                if example_id in same:
                    return StoredExample(taught.name, number)
        return None

    def removal_command(self, example_id: int) -> str:
        """What a user types to be rid of an example."""
        words = ["fewshot", self.kind, "purge"]
        for taught in self.classes():
            if example_id in taught.examples:
                number = taught.examples.index(example_id) + 1
                words = ["fewshot", self.kind, "remove", shown_name(taught.name), str(number)]
        if self.path != default_library():
            words += ["--library", str(self.path)]
        return shlex.join(words)

    def add(self, name: str, examples: list[Example]) -> list[int]:
        """Store all of the examples or none, and return their ids."""
        return self.add_together({name: examples})[name]

    def add_together(self, examples: Mapping[str, list[Example]]) -> dict[str, list[int]]:
        """The same for several classes, by their names."""
        blobs = {name: list(map(_packed, own)) for name, own in examples.items()}
        with self._database.writing() as connection:
            ids = {
                name: [self._insert(connection, checked_name(name), data) for data in own]
                for name, own in blobs.items()
            }
            self._check_limits(connection)
        return ids

    def merge(self, examples: Iterable[tuple[str, Example]]) -> int:
        """Store those that their class did not have, all or none. Returns how many they were."""
        known: dict[str, set[str]] = {}
        added = 0
        with self._database.writing() as connection:
            for given_name, example in examples:
                name = stored_name(given_name)
                if name not in known:
                    known[name] = self._content_digests(connection, name)
                if not known[name] or _content_digest(example) not in known[name]:
                    self._insert(connection, name, _packed(example))
                    added += 1
            self._check_limits(connection)
        return added

    def rename(self, name: str, new_name: str) -> None:
        """The label stays. A forgotten class of the new name makes way, as "NAME (LABEL)"."""
        new_name = checked_name(new_name)
        with self._database.writing() as connection:
            label = self._find(connection, name).label
            if (name, label) == (READY_MADE_NAME, READY_MADE_LABEL):
                raise InputError(
                    f"{name!r} is ready-made, and keeps its name. Teach {new_name!r} anew."
                )
            if new_name in self._classes(connection):
                raise InputError(
                    f"{new_name!r} is taught already."
                    " Choose another name, or forget that class first."
                )
            free_name(connection, self.kind, new_name)
            connection.execute(
                "UPDATE classes SET name = ? WHERE kind = ? AND label = ?",
                [new_name, self.kind, label],
            )

    def rewrite(self, name: str, change: Callable[[Example], Example]) -> None:
        """Change every example of a class, the forgotten ones too.

        A running node knows an example by its id. So they get new ids, and all later ones
        too, which keeps their order.
        """
        later = (
            "SELECT id, label FROM examples WHERE kind = :kind AND id >="
            " (SELECT min(id) FROM examples WHERE kind = :kind AND label = :label) ORDER BY id"
        )
        with self._database.writing() as connection:
            upgrade(connection)
            changed = self._find(connection, name).label
            rows = connection.execute(later, {"kind": self.kind, "label": changed}).fetchall()
            for old_id, label in rows:
                query = "SELECT arrays FROM examples WHERE id = ?"
                (data,) = connection.execute(query, [old_id]).fetchone()
                connection.execute("DELETE FROM examples WHERE id = ?", [old_id])
                new_id = connection.execute(
                    "INSERT INTO examples (kind, label, arrays) VALUES (?, ?, ?)",
                    [
                        self.kind,
                        label,
                        _packed(change(_unpacked(data))) if label == changed else data,
                    ],
                ).lastrowid
                connection.execute("UPDATE forgotten SET id = ? WHERE id = ?", [new_id, old_id])

    def forget(self, name: str) -> None:
        with self._database.writing() as connection:
            self._set_aside(connection, self._find(connection, name).examples)

    def remove(self, name: str, numbers: Iterable[int]) -> TaughtClass:
        """Forget examples of a class by their numbers, from 1. Returns the class as it was."""
        chosen = set(numbers)
        with self._database.writing() as connection:
            taught = self._find(connection, name)
            count = len(taught.examples)
            if not chosen or min(chosen) < 1 or max(chosen) > count:
                raise InputError(
                    f"The examples of {taught.name!r} are numbered 1 to {count}. Give some of"
                    f" those; 'fewshot {self.kind} examples' lists them."
                )
            self._set_aside(connection, [taught.examples[number - 1] for number in chosen])
        return taught

    def undo(self, name: str = "") -> list[StoredExample]:
        """Forget the last example of a class, or of all, and the others of its lesson."""
        with self._database.writing() as connection:
            classes = [self._find(connection, name)] if name else self._classes(connection).values()
            stored = {
                example_id: StoredExample(taught.name, number)
                for taught in classes
                for number, example_id in enumerate(taught.examples, start=1)
            }
            if not stored:
                raise InputError("Nothing is taught, so there is nothing to undo.")
            ids = _last_lesson(connection, list(classes))
            self._set_aside(connection, ids)
        return [stored[example_id] for example_id in ids]

    def restore(self, name: str) -> int:
        """Bring back what the class lost last. Returns the number of examples."""
        statement = (
            "DELETE FROM forgotten WHERE occasion = (SELECT max(occasion)"
            " FROM forgotten JOIN examples USING (id) WHERE kind = ? AND label = ?)"
        )
        with self._database.writing() as connection:
            label = self._find(connection, name, forgotten=True).label
            restored = connection.execute(statement, [self.kind, label]).rowcount
            self._check_limits(connection)
        return restored

    def purge(self) -> int:
        """Delete all that is forgotten, for good. Returns the number of examples."""
        from fewshot_core.library.cache import purge_cache  # it needs NumPy, and 'list' does not

        with self._database.writing() as connection:
            purged = self._purge(connection)
        self._database.shrink()
        if self.cache_folder:
            ids = [example_id for taught in self.classes() for example_id in taught.examples]
            purge_cache(self.cache_folder, set(map(self.digest, ids)))
        return purged

    def close(self) -> None:
        self._database.close()

    def _classes(self, connection: Connection, forgotten: bool = False) -> dict[str, TaughtClass]:
        query = (
            "SELECT CAST(name AS TEXT), label, group_concat(id)"
            " FROM classes JOIN examples USING (kind, label)"
            " WHERE kind = ? AND (id IN (SELECT id FROM forgotten)) = ?"
            " GROUP BY label ORDER BY label"
        )
        classes = {}
        for name, label, joined_ids in connection.execute(query, [self.kind, forgotten]):
            ids = sorted(map(int, joined_ids.split(",")))
            classes[name] = TaughtClass(name, label, tuple(ids))
        return classes

    def _find(self, connection: Connection, name: str, forgotten: bool = False) -> TaughtClass:
        name = stored_name(name)
        taught = self._classes(connection, forgotten)
        classes = {shown_name(one.name): one for one in taught.values()} | taught
        if name not in classes:
            if name == self._ready_made and not forgotten:
                raise InputError(
                    f"{name!r} is ready-made, and has no examples. To go without it, switch"
                    " the ready-made class off: see docs/people.md."
                )
            state = "forgotten" if forgotten else "taught"
            known = ", ".join(map(shown_name, list(taught)[-MAX_CLASSES:])) or "nothing yet"
            raise InputError(f"Nothing is {state} as {name!r}. {state.capitalize()}: {known}.")
        return classes[name]

    def _content_digests(self, connection: Connection, name: str) -> set[str]:
        query = (
            "SELECT arrays FROM examples JOIN classes USING (kind, label)"
            " WHERE kind = ? AND name = ? AND id NOT IN (SELECT id FROM forgotten)"
        )
        digests = set()
        for (data,) in connection.execute(query, [self.kind, name]):
            with suppress(Exception):  # a damaged example equals no other
                digests.add(_content_digest(_unpacked(data)))
        return digests

    def _insert(self, connection: Connection, name: str, data: bytes) -> int:
        upgrade(connection)
        values = {"kind": self.kind, "name": name, "data": data}
        # A class keeps its row for ever, so that its label is never given to another.
        connection.execute(
            "INSERT OR IGNORE INTO classes VALUES (:kind, :label, :name)",
            values | {"label": self._free_label(connection, name)},
        )
        inserted = connection.execute(
            "INSERT INTO examples (kind, label, arrays)"
            " SELECT kind, label, :data FROM classes WHERE kind = :kind AND name = :name",
            values,
        )
        _check_size(connection)
        return int(inserted.lastrowid or 0)

    def _free_label(self, connection: Connection, name: str) -> int:
        query = "SELECT label FROM classes WHERE kind = ?"
        taken = {label for (label,) in connection.execute(query, [self.kind])}
        if name == self._ready_made and READY_MADE_LABEL not in taken:
            return READY_MADE_LABEL
        label: int = max(taken - {READY_MADE_LABEL}, default=0) + 1
        return label + (label == READY_MADE_LABEL)

    def _set_aside(self, connection: Connection, ids: Iterable[int]) -> None:
        query = "SELECT coalesce(max(occasion), 0) + 1 FROM forgotten"
        (occasion,) = connection.execute(query).fetchone()
        rows = [(example_id, occasion) for example_id in ids]
        connection.executemany("INSERT INTO forgotten VALUES (?, ?)", rows)
        if self.path is None:
            self._purge(connection)

    def _purge(self, connection: Connection) -> int:
        statement = "DELETE FROM examples WHERE kind = ? AND id IN (SELECT id FROM forgotten)"
        purged = connection.execute(statement, [self.kind]).rowcount
        connection.execute("DELETE FROM forgotten WHERE id NOT IN (SELECT id FROM examples)")
        return purged

    def _check_limits(self, connection: Connection) -> None:
        """After a change and before its commit, so that no other writer comes between."""
        classes = self._classes(connection)
        if len(classes) > MAX_CLASSES:
            raise InputError(
                f"A library holds at most {MAX_CLASSES} classes of {self.kind}. Forget one first."
            )
        for taught in classes.values():
            if len(taught.examples) > MAX_EXAMPLES:
                raise InputError(
                    f"A class holds at most {MAX_EXAMPLES} examples."
                    f" Remove some of {taught.name!r} first."
                )
            if taught.label > MAX_LABEL:
                raise InputError(
                    f"This library has given out all {MAX_LABEL} labels. Export it to a new one."
                )


def _check_size(connection: Connection) -> None:
    size = pragma(connection, "page_count") * pragma(connection, "page_size")
    if size > MAX_LIBRARY_BYTES:
        raise InputError(
            f"A library holds at most {MAX_LIBRARY_BYTES // GIGABYTE} GB."
            " Run 'fewshot scenes purge'."
        )


def _last_lesson(connection: Connection, classes: list[TaughtClass]) -> list[int]:
    """The ids of its examples. They end their classes, but an import puts others between them."""

    def lesson_of(example_id: int) -> int | None:
        query = "SELECT arrays FROM examples WHERE id = ?"
        (data,) = connection.execute(query, [example_id]).fetchone()
        with suppress(Exception):  # most belong to none, and a damaged one must be undone too
            return int(_unpacked(data)["lesson"])
        return None

    last = max(taught.examples[-1] for taught in classes)
    lesson = lesson_of(last)
    if lesson is None:
        return [last]
    ends = (takewhile(lambda one: lesson_of(one) == lesson, one.examples[::-1]) for one in classes)
    return sorted(chain(*ends))


def _content_digest(example: Example) -> str:
    """The same, whichever version packed it and whichever lesson it came with."""
    return digest_of(_packed({name: one for name, one in example.items() if name != "lesson"}))


def _packed(example: Example) -> bytes:
    from fewshot_core.library.packing import packed  # 'list' is twice as fast without NumPy

    return packed(example)


def _unpacked(data: bytes) -> Example:
    from fewshot_core.library.packing import unpacked

    return unpacked(data)


def check_source(path: Path, written_by: str) -> None:
    if not path.is_file() or not 0 < path.stat().st_size <= MAX_LIBRARY_BYTES:
        raise InputError(
            f"{path} is not a library of up to {MAX_LIBRARY_BYTES // GIGABYTE} GB."
            f" Give a file that '{written_by}' wrote."
        )
