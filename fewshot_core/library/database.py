"""The library's SQLite file: its format, and transactions that are on the disk when they return."""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from fewshot_core.errors import LibraryError

APPLICATION = int.from_bytes(b"fews", "big")
SMALLEST_PAGE = 512  # bytes
PATIENCE = 30  # seconds to wait for another writer
# What makes each format out of the one before. A new file goes through all of them.
UPGRADES = (
    (
        "CREATE TABLE classes (kind TEXT NOT NULL, label INTEGER NOT NULL, name TEXT NOT NULL,"
        " PRIMARY KEY (kind, label), UNIQUE (kind, name))",
        "CREATE TABLE examples (id INTEGER PRIMARY KEY AUTOINCREMENT, kind TEXT NOT NULL, label INTEGER NOT NULL,"
        " arrays BLOB NOT NULL)",
        "CREATE INDEX examples_by_class ON examples (kind, label)",
        f"PRAGMA application_id = {APPLICATION}",
    ),
    ("CREATE TABLE forgotten (id INTEGER PRIMARY KEY, occasion INTEGER NOT NULL)",),
)
FORMAT = len(UPGRADES)
DAMAGED = "It is left as it is. Restore a copy, or move it away to start afresh."
REMEDIES = {  # by SQLite's words
    "full": "Nothing was changed. Free some disk space.",
    "I/O": "Nothing was changed. Check the disk, and that it has space.",
    "readonly": "Nothing was changed. Make the file and its folder writable; if it was moved, restart the nodes.",
    "unable to open": "Nothing was changed. Give a file in a folder that you may write.",
    "locked": "Nothing was changed. Close the program that holds it, and try again.",
}


class Database:
    """Without a path it lasts as long as this object."""

    def __init__(self, path: Path | None) -> None:
        self.path, self._lock = path, threading.Lock()
        with self._explained():
            if path and not path.exists():
                path.parent.mkdir(parents=True, exist_ok=True)
                path.touch(0o600)  # it will hold pictures of the user's rooms
            if (
                path and 0 < path.stat().st_size < SMALLEST_PAGE
            ):  # SQLite would take one byte for an empty database
                raise LibraryError(f"{path} is too short to be a library. {DAMAGED}")
            self._connection = sqlite3.connect(
                path or ":memory:", PATIENCE, isolation_level=None, check_same_thread=False
            )
            for setting in ("trusted_schema = OFF", "synchronous = EXTRA", "secure_delete = ON"):
                self._connection.execute(f"PRAGMA {setting}")
        if self._checked_format() < FORMAT:
            self._upgrade()

    @contextmanager
    def reading(self) -> Iterator[sqlite3.Connection]:
        with self._transaction("DEFERRED") as connection:
            yield connection

    @contextmanager
    def writing(self) -> Iterator[sqlite3.Connection]:
        """All of it or nothing, and one writer at a time."""
        with self._transaction("IMMEDIATE") as connection:
            yield connection

    def shrink(self) -> None:
        with self._explained(), self._lock:
            self._connection.execute("VACUUM")

    def close(self) -> None:
        self._connection.close()

    def _checked_format(self) -> int:
        with self.reading() as connection:
            application, version = (
                pragma(connection, name) for name in ("application_id", "user_version")
            )
            schema = _schema(connection)
            if application != APPLICATION and (schema or application or version):
                raise LibraryError(
                    f"{self.path} is another program's database. Give another path for the library."
                )
            if version > FORMAT:
                raise LibraryError(
                    f"{self.path} has format {version}, and this fewshot reads {FORMAT}. Upgrade fewshot."
                )
            # A trigger or a view is code, and a library may come from anyone.
            if schema != _schema_of_format(version):
                raise LibraryError(
                    f"{self.path} does not have the tables of format {version}. {DAMAGED}"
                )
            if connection.execute("PRAGMA quick_check(1)").fetchone() != ("ok",):
                raise LibraryError(f"The library {self.path} is damaged. {DAMAGED}")
        return version

    def _upgrade(self) -> None:
        with self.writing() as connection:
            _apply_upgrades(
                connection, pragma(connection, "user_version"), FORMAT
            )  # another process may be first

    @contextmanager
    def _transaction(self, mode: str) -> Iterator[sqlite3.Connection]:
        with self._explained(), self._lock, self._connection:
            self._connection.execute(f"BEGIN {mode}")
            yield self._connection

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise LibraryError(
                f"Cannot make the library {self.path}: {error}. Give a path you may write."
            ) from error
        except (sqlite3.Error, UnicodeDecodeError) as error:
            remedy = next(
                (remedy for words, remedy in REMEDIES.items() if words in str(error)), DAMAGED
            )
            raise LibraryError(
                f"The library {self.path} cannot be used: {error}. {remedy}"
            ) from error


def pragma(connection: sqlite3.Connection, name: str) -> int:
    return int(connection.execute(f"PRAGMA {name}").fetchone()[0])


def _apply_upgrades(connection: sqlite3.Connection, old: int, new: int) -> None:
    for statements in UPGRADES[old:new]:
        for statement in statements:
            connection.execute(statement)
    connection.execute(f"PRAGMA user_version = {new}")


def _schema(connection: sqlite3.Connection) -> set[tuple[str]]:
    return set(
        connection.execute(
            "SELECT sql FROM sqlite_master WHERE type != 'table' OR name NOT GLOB 'sqlite_stat?'"
        )
    )


def _schema_of_format(version: int) -> set[tuple[str]]:
    blank = sqlite3.connect(":memory:")
    _apply_upgrades(blank, 0, version)
    return _schema(blank)
