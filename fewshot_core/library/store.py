"""The taught examples, in one SQLite file that nodes and the command line can share."""

import io
import sqlite3
import threading
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from platformdirs import user_data_path

from fewshot_core.arrays import Array
from fewshot_core.errors import InputError, LibraryError

Example = dict[str, Array]
APPLICATION, FORMAT = int.from_bytes(b"fews", "big"), 1
LONGEST_NAME, MOST_CLASSES, MOST_EXAMPLES, HIGHEST_LABEL = 100, 200, 200, 65_535
SCHEMA = (
    # A forgotten class keeps its row, so that its label is never given to another.
    "CREATE TABLE classes (kind TEXT NOT NULL, label INTEGER NOT NULL, name TEXT NOT NULL,"
    " PRIMARY KEY (kind, label), UNIQUE (kind, name))",
    "CREATE TABLE examples (id INTEGER PRIMARY KEY AUTOINCREMENT, kind TEXT NOT NULL, label INTEGER NOT NULL,"
    " arrays BLOB NOT NULL)",
    "CREATE INDEX examples_by_class ON examples (kind, label)",
    f"PRAGMA application_id = {APPLICATION}",
    f"PRAGMA user_version = {FORMAT}",
)


@dataclass(frozen=True)
class TaughtClass:
    name: str
    label: int  # from 1; it never changes
    examples: tuple[int, ...]


def default_library() -> Path:
    return user_data_path("fewshot") / "library.db"


def checked_name(name: str) -> str:
    cleaned = unicodedata.normalize("NFC", name).strip()
    if not cleaned or len(cleaned) > LONGEST_NAME or any(unicodedata.category(c) in ("Cc", "Cs") for c in cleaned):
        raise InputError(f"{name[:LONGEST_NAME]!r} cannot be a name. Use 1 to {LONGEST_NAME} characters on one line.")
    return cleaned


class Library:
    """The classes of one kind. Without a path they last as long as this object."""

    def __init__(self, kind: str, path: str | Path | None = None) -> None:
        self._kind, self._lock = kind, threading.Lock()
        self.path = Path(path).expanduser().absolute() if path else None
        try:
            if self.path:
                self.path.parent.mkdir(parents=True, exist_ok=True)
            if self.path and not self.path.exists():
                self.path.touch(0o600)  # it will hold pictures of the user's rooms
            self._database = sqlite3.connect(self.path or ":memory:", 30, isolation_level=None, check_same_thread=False)
        except (OSError, sqlite3.Error) as error:
            raise LibraryError(f"Cannot open the library {self.path}: {error}. Give a path you may write.") from error
        self._check_format()

    def classes(self) -> list[TaughtClass]:
        """In the order in which they were first taught."""
        query = (
            "SELECT name, label, group_concat(id) FROM classes JOIN examples USING (kind, label)"
            " WHERE kind = ? GROUP BY label ORDER BY label"
        )
        with self._transaction() as database:
            rows = database.execute(query, [self._kind]).fetchall()
        return [TaughtClass(name, label, tuple(sorted(map(int, ids.split(","))))) for name, label, ids in rows]

    def example(self, number: int) -> Example | None:
        """None if it has been forgotten meanwhile."""
        with self._transaction() as database:
            row = database.execute("SELECT arrays FROM examples WHERE id = ?", [number]).fetchone()
        return dict(np.load(io.BytesIO(row[0]))) if row else None

    def add(self, name: str, examples: list[Example]) -> list[int]:
        """Store all of the examples or none, and return their numbers."""
        name = checked_name(name)
        self._check_room(name, len(examples))
        with self._transaction("IMMEDIATE") as database:
            label = self._label(database, name)
            insert = "INSERT INTO examples (kind, label, arrays) VALUES (?, ?, ?) RETURNING id"
            return [database.execute(insert, [self._kind, label, _packed(one)]).fetchone()[0] for one in examples]

    def forget(self, name: str) -> None:
        known = {taught.name: taught.label for taught in self.classes()}
        if (label := known.get(checked_name(name))) is None:
            raise InputError(f"Nothing is taught as {name!r}. Taught: {', '.join(known) or 'nothing yet'}.")
        with self._transaction("IMMEDIATE") as database:
            database.execute("DELETE FROM examples WHERE kind = ? AND label = ?", [self._kind, label])

    def _label(self, database: sqlite3.Connection, name: str) -> int:
        database.execute(
            "INSERT OR IGNORE INTO classes SELECT :kind, coalesce(max(label), 0) + 1, :name FROM classes"
            " WHERE kind = :kind",
            {"kind": self._kind, "name": name},
        )
        (label,) = database.execute(
            "SELECT label FROM classes WHERE kind = ? AND name = ?", [self._kind, name]
        ).fetchone()
        if label > HIGHEST_LABEL:
            raise LibraryError(f"This library has given out all {HIGHEST_LABEL} labels. Reuse an earlier name.")
        return label

    def _check_room(self, name: str, examples: int) -> None:
        counts = {taught.name: len(taught.examples) for taught in self.classes()}
        if name not in counts and len(counts) >= MOST_CLASSES:
            raise InputError(f"A library holds at most {MOST_CLASSES} classes of {self._kind}. Forget one first.")
        if counts.get(name, 0) + examples > MOST_EXAMPLES:
            raise InputError(f"A class holds at most {MOST_EXAMPLES} examples. Forget {name!r} and teach it afresh.")

    def _check_format(self) -> None:
        if self._format() == (0, 0, 0):
            with self._transaction("IMMEDIATE") as database:
                if not database.execute("SELECT 1 FROM sqlite_master").fetchone():  # unless another process was first
                    for statement in SCHEMA:
                        database.execute(statement)
        application, version, _ = self._format()
        if application != APPLICATION:
            raise LibraryError(f"{self.path} is another program's database. Give another path for the library.")
        if version > FORMAT:
            raise LibraryError(f"{self.path} has format {version}, and this fewshot reads {FORMAT}. Upgrade fewshot.")

    def _format(self) -> tuple[int, ...]:
        with self._transaction() as database:
            pragmas = ("application_id", "user_version", "schema_version")
            return tuple(database.execute(f"PRAGMA {pragma}").fetchone()[0] for pragma in pragmas)

    @contextmanager
    def _transaction(self, mode: str = "DEFERRED") -> Iterator[sqlite3.Connection]:
        try:
            with self._lock, self._database:
                self._database.execute(f"BEGIN {mode}")
                yield self._database
        except sqlite3.Error as error:
            remedy = "It is unchanged. Check its disk space and permissions, or restore a copy if it is damaged."
            raise LibraryError(f"The library {self.path} cannot be used: {error}. {remedy}") from error


def _packed(example: Example) -> bytes:
    buffer = io.BytesIO()
    np.savez(buffer, **example)  # type: ignore[arg-type]
    return buffer.getvalue()
