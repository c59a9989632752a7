"""The format of a library file."""

import sqlite3
from contextlib import closing
from typing import TYPE_CHECKING

if TYPE_CHECKING:  # listing a library needs no NumPy, which is slow to import
    from fewshot_core.arrays import Array

Example = dict[str, "Array"]

APPLICATION_ID = int.from_bytes(b"fews", "big")
FORMAT = 3  # 2 has the same tables, but its programs cannot read a compressed example

# A file's tables are compared with these as text, so not even a space may change within a format.
TABLES = (
    "CREATE TABLE classes (kind TEXT NOT NULL, label INTEGER NOT NULL, name TEXT NOT NULL,"
    " PRIMARY KEY (kind, label), UNIQUE (kind, name))",
    "CREATE TABLE examples (id INTEGER PRIMARY KEY AUTOINCREMENT, kind TEXT NOT NULL,"
    " label INTEGER NOT NULL, arrays BLOB NOT NULL)",
    "CREATE INDEX examples_by_class ON examples (kind, label)",
    "CREATE TABLE forgotten (id INTEGER PRIMARY KEY, occasion INTEGER NOT NULL)",
)


def create_tables(connection: sqlite3.Connection) -> None:
    for statement in TABLES:
        connection.execute(statement)
    connection.execute(f"PRAGMA application_id = {APPLICATION_ID}")
    connection.execute(f"PRAGMA user_version = {FORMAT}")


def upgrade(connection: sqlite3.Connection) -> None:
    """Before an example is stored. The earlier ones stay as they are."""
    if pragma(connection, "user_version") < FORMAT:
        connection.execute(f"PRAGMA user_version = {FORMAT}")


def is_blank(connection: sqlite3.Connection) -> bool:
    marked = pragma(connection, "application_id") or pragma(connection, "user_version")
    return not marked and not _definitions(connection)


def has_exactly_our_tables(connection: sqlite3.Connection) -> bool:
    """A trigger or a view is code, and a library may come from anyone."""
    with closing(sqlite3.connect(":memory:")) as model:
        create_tables(model)
        return _definitions(connection) == _definitions(model)


def pragma(connection: sqlite3.Connection, name: str) -> int:
    (value,) = connection.execute(f"PRAGMA {name}").fetchone()
    return int(value)


def _definitions(connection: sqlite3.Connection) -> set[tuple[str]]:
    """Without the statistics that ANALYZE leaves."""
    query = "SELECT sql FROM sqlite_master WHERE type != 'table' OR name NOT GLOB 'sqlite_stat?'"
    return set(connection.execute(query))
