"""The taught examples, in one file that nodes and the command line can share."""

import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from sqlite3 import Connection

from platformdirs import user_data_path

from fewshot_core.errors import InputError, LibraryError
from fewshot_core.library.database import Database, pragma
from fewshot_core.library.packing import Example, packed, unpacked

LONGEST_NAME, MOST_CLASSES, MOST_EXAMPLES, HIGHEST_LABEL = 100, 200, 200, 65_535
LARGEST_LIBRARY = 10_000_000_000  # bytes


@dataclass(frozen=True)
class TaughtClass:
    name: str
    label: int  # from 1; it never changes
    examples: tuple[int, ...]


def default_library() -> Path:
    return user_data_path("fewshot") / "library.db"


def checked_name(name: str) -> str:
    cleaned = unicodedata.normalize("NFC", name[: 10 * LONGEST_NAME]).strip()
    unfit = any(unicodedata.category(letter) in ("Cc", "Cs", "Zl", "Zp") for letter in cleaned)
    if unfit or not 0 < len(cleaned) <= LONGEST_NAME or len(name) > 10 * LONGEST_NAME:
        raise InputError(
            f"{name[:LONGEST_NAME]!r} cannot be a name. Use 1 to {LONGEST_NAME} characters on one line."
        )
    return cleaned


class Library:
    """The classes of one kind. Without a path they last as long as this object, and forgetting is for good."""

    def __init__(self, kind: str, path: str | Path | None = None) -> None:
        self.kind, self.path = kind, Path(path).expanduser().absolute() if path else None
        self._database = Database(self.path)

    def classes(self, forgotten: bool = False) -> list[TaughtClass]:
        """In the order in which they were first taught. With `forgotten`, the examples that can be restored."""
        with self._database.reading() as connection:
            return list(self._classes(connection, forgotten).values())

    def find(self, name: str) -> TaughtClass:
        with self._database.reading() as connection:
            return self._find(connection, name)

    def example(self, number: int) -> Example | None:
        """None if it has been deleted meanwhile."""
        query = "SELECT name, arrays FROM examples JOIN classes USING (kind, label) WHERE id = ?"
        with self._database.reading() as connection:
            row = connection.execute(query, [number]).fetchone()
        try:
            return unpacked(row[1]) if row else None
        except Exception as error:  # zipfile and NumPy raise errors of many kinds on damaged bytes
            remedy = (
                f"Restore a copy of the file, or run 'fewshot {self.kind} forget' on that class."
            )
            raise LibraryError(
                f"An example of {row[0]!r} in {self.path} is damaged: {error}. {remedy}"
            ) from error

    def add(self, name: str, examples: list[Example]) -> list[int]:
        """Store all of the examples or none, and return their numbers."""
        with self._database.writing() as connection:
            return [
                self._insert(connection, checked_name(name), packed(example))
                for example in examples
            ]

    def merge(self, examples: Iterable[tuple[str, Example]]) -> int:
        """Store those that their class does not have yet, all or none, and return how many they were."""
        query = (
            "SELECT 1 FROM examples JOIN classes USING (kind, label)"
            " WHERE kind = ? AND name = ? AND id NOT IN (SELECT id FROM forgotten) AND arrays = ? AND id < ?"
        )
        added: list[int] = []
        with self._database.writing() as connection:
            for name, data in ((checked_name(name), packed(example)) for name, example in examples):
                if not connection.execute(
                    query, [self.kind, name, data, min(added, default=2**62)]
                ).fetchone():
                    added.append(self._insert(connection, name, data))
        return len(added)

    def rename(self, name: str, new_name: str) -> None:
        """The label stays. A forgotten class of the new name makes way, as "NAME (LABEL)"."""
        new_name = checked_name(new_name)
        with self._database.writing() as connection:
            label = self._find(connection, name).label
            if new_name in self._classes(connection):
                raise InputError(
                    f"{new_name!r} is taught already. Choose another name, or forget that class first."
                )
            aside = "UPDATE classes SET name = substr(name, 1, ?) || ' (' || label || ')' WHERE kind = ? AND name = ?"
            connection.execute(
                aside, [LONGEST_NAME - len(f" ({HIGHEST_LABEL})"), self.kind, new_name]
            )
            connection.execute(
                "UPDATE classes SET name = ? WHERE kind = ? AND label = ?",
                [new_name, self.kind, label],
            )

    def forget(self, name: str) -> None:
        with self._database.writing() as connection:
            self._set_aside(connection, self._find(connection, name).examples)

    def undo(self, name: str = "") -> TaughtClass:
        """Forget the last example of a class, or of all. Returns that class as it was."""
        with self._database.writing() as connection:
            if not (
                classes := [self._find(connection, name)]
                if name
                else list(self._classes(connection).values())
            ):
                raise InputError("Nothing is taught, so there is nothing to undo.")
            latest = max(classes, key=lambda taught: taught.examples[-1])
            self._set_aside(connection, latest.examples[-1:])
        return latest

    def restore(self, name: str) -> int:
        """Bring back what the class lost last, to `forget` or `undo`. Returns the number of examples."""
        statement = (
            "DELETE FROM forgotten WHERE occasion ="
            " (SELECT max(occasion) FROM forgotten JOIN examples USING (id) WHERE kind = ? AND label = ?)"
        )
        with self._database.writing() as connection:
            label = self._find(connection, name, forgotten=True).label
            restored = connection.execute(statement, [self.kind, label]).rowcount
            self._check_limits(connection)
        return restored

    def purge(self) -> int:
        """Delete all that is forgotten, for good. Returns the number of examples."""
        with self._database.writing() as connection:
            purged = self._purge(connection)
        self._database.shrink()
        return purged

    def close(self) -> None:
        self._database.close()

    def _classes(self, connection: Connection, forgotten: bool = False) -> dict[str, TaughtClass]:
        query = (
            "SELECT CAST(name AS TEXT), label, group_concat(id) FROM classes JOIN examples USING (kind, label)"
            " WHERE kind = ? AND (id IN (SELECT id FROM forgotten)) = ? GROUP BY label ORDER BY label"
        )
        rows = connection.execute(query, [self.kind, forgotten])
        return {
            name: TaughtClass(name, label, tuple(sorted(map(int, ids.split(",")))))
            for name, label, ids in rows
        }

    def _find(self, connection: Connection, name: str, forgotten: bool = False) -> TaughtClass:
        if (name := checked_name(name)) not in (classes := self._classes(connection, forgotten)):
            state = "forgotten" if forgotten else "taught"
            known = ", ".join(list(classes)[-MOST_CLASSES:]) or "nothing yet"
            raise InputError(f"Nothing is {state} as {name!r}. {state.capitalize()}: {known}.")
        return classes[name]

    def _insert(self, connection: Connection, name: str, data: bytes) -> int:
        values = {"kind": self.kind, "name": name, "data": data}
        # A class keeps its row for ever, so that its label is never given to another.
        connection.execute(
            "INSERT OR IGNORE INTO classes SELECT :kind, coalesce(max(label), 0) + 1, :name FROM classes"
            " WHERE kind = :kind",
            values,
        )
        inserted = connection.execute(
            "INSERT INTO examples (kind, label, arrays) SELECT kind, label, :data FROM classes"
            " WHERE kind = :kind AND name = :name",
            values,
        )
        self._check_limits(connection)
        return int(inserted.lastrowid or 0)

    def _set_aside(self, connection: Connection, examples: Iterable[int]) -> None:
        (occasion,) = connection.execute(
            "SELECT coalesce(max(occasion), 0) + 1 FROM forgotten"
        ).fetchone()
        connection.executemany(
            "INSERT INTO forgotten VALUES (?, ?)", [(number, occasion) for number in examples]
        )
        if self.path is None:
            self._purge(connection)

    def _purge(self, connection: Connection) -> int:
        statement = "DELETE FROM examples WHERE kind = ? AND id IN (SELECT id FROM forgotten)"
        purged = connection.execute(statement, [self.kind]).rowcount
        connection.execute("DELETE FROM forgotten WHERE id NOT IN (SELECT id FROM examples)")
        return purged

    def _check_limits(self, connection: Connection) -> None:
        """After a change and before its commit, so that no other writer comes between."""
        if len(classes := self._classes(connection)) > MOST_CLASSES:
            raise InputError(
                f"A library holds at most {MOST_CLASSES} classes of {self.kind}. Forget one first."
            )
        for name, taught in classes.items():
            if len(taught.examples) > MOST_EXAMPLES:
                raise InputError(
                    f"A class holds at most {MOST_EXAMPLES} examples. Forget {name!r} and teach it afresh."
                )
            if taught.label > HIGHEST_LABEL:
                raise InputError(
                    f"This library has given out all {HIGHEST_LABEL} labels. Export it to a new one."
                )
        if pragma(connection, "page_count") * pragma(connection, "page_size") > LARGEST_LIBRARY:
            raise InputError(
                f"A library holds at most {LARGEST_LIBRARY // 10**9} GB. Run 'fewshot scenes purge'."
            )
