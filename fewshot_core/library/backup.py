"""Backup and restore of a whole library: both kinds, their labels, and what is forgotten."""

from contextlib import closing
from itertools import count
from pathlib import Path
from sqlite3 import Connection

from fewshot_core.errors import InputError, LibraryError
from fewshot_core.library.database import DamagedLibraryError, Database
from fewshot_core.library.schema import upgrade
from fewshot_core.library.store import KINDS, Library, check_source, free_name
from fewshot_core.paths import new_file


def back_up(library: Path, backup: Path) -> None:
    """Copy the library as it is at one moment, and check that the copy can be restored."""
    if not library.exists():
        raise InputError(f"There is no library at {library} to back up. Name one with --library.")
    with new_file(backup) as draft, closing(Database(library, create=False)) as database:
        database.copy_to(draft)
        if _damage_in(draft):
            bad_copy = f"The library is whole, but {backup} does not read back. Use another disk."
            raise LibraryError(f"No backup was made. {_damage_in(library) or bad_copy}")


def restore_backup(backup: Path, library: Path) -> Path | None:
    """Make the library what the backup holds. Returns where its earlier contents are kept, if any.

    It is one transaction on the file in use, so running nodes see either all of it or none.
    """
    _check_backup(backup, library)
    kept = None
    try:
        database = Database(library)
    except DamagedLibraryError:
        kept = _move_aside(library)
        database = Database(library)
    with closing(database), database.writing() as connection:
        if connection.execute("SELECT 1 FROM examples").fetchone():
            kept = _copy_aside(library)  # under the write lock, so that no lesson comes between
        with closing(Database(backup, create=False)) as source, source.reading() as saved:
            upgrade(connection)
            _replace_classes(connection, saved)
            _replace_examples(connection, saved)
    return kept


def summary(library: Path) -> str:
    """How many classes and examples of each kind it holds."""
    parts = []
    for kind in KINDS:
        with closing(Library(kind, library, create=False)) as opened:
            classes = opened.classes()
            forgotten = sum(len(taught.examples) for taught in opened.classes(forgotten=True))
        examples = sum(len(taught.examples) for taught in classes)
        parts.append(f"{kind}: classes {len(classes)}, examples {examples}, forgotten {forgotten}")
    return "; ".join(parts)


def _check_backup(backup: Path, library: Path) -> None:
    check_source(backup, written_by="fewshot library backup")
    if library.exists() and backup.samefile(library):
        raise InputError(f"{backup} is the library itself. Give a backup of it.")
    if damage := _damage_in(backup):
        raise InputError(f"Nothing was restored. {damage}")


def _damage_in(path: Path) -> str:
    """Empty if the library is whole."""
    try:
        _read_every_example(path)
    except LibraryError as error:
        return str(error)
    return ""


def _read_every_example(path: Path) -> None:
    for kind in KINDS:
        with closing(Library(kind, path, create=False)) as library:
            for taught in library.classes():
                for example_id in taught.examples:
                    library.example(example_id)


def _replace_classes(connection: Connection, saved: Connection) -> None:
    """Rows of labels that were given out after the backup stay, so that none is given out twice."""
    rows = saved.execute("SELECT kind, label, name FROM classes").fetchall()
    for kind, label, _ in rows:
        connection.execute("DELETE FROM classes WHERE kind = ? AND label = ?", [kind, label])
    for kind, label, name in rows:
        free_name(connection, kind, name)
        connection.execute("INSERT INTO classes VALUES (?, ?, ?)", [kind, label, name])


def _replace_examples(connection: Connection, saved: Connection) -> None:
    """They get new ids in their old order. A running node knows examples by id, and would take a
    repeated one for the example that it has embedded."""
    connection.execute("DELETE FROM forgotten")
    connection.execute("DELETE FROM examples")
    query = (
        "SELECT kind, label, arrays, occasion FROM examples LEFT JOIN forgotten USING (id)"
        " ORDER BY id"
    )
    for kind, label, arrays, occasion in saved.execute(query):
        inserted = connection.execute(
            "INSERT INTO examples (kind, label, arrays) VALUES (?, ?, ?)", [kind, label, arrays]
        )
        if occasion is not None:
            connection.execute(
                "INSERT INTO forgotten VALUES (?, ?)", [inserted.lastrowid, occasion]
            )


def _copy_aside(library: Path) -> Path:
    kept = _unused_name(library)
    with new_file(kept) as draft, closing(Database(library, create=False)) as database:
        database.copy_to(draft)
    return kept


def _move_aside(library: Path) -> Path:
    file = library.resolve()  # a link to the library stays one
    return file.rename(_unused_name(file))


def _unused_name(library: Path) -> Path:
    names = (f"{library.stem}.before-restore-{number}{library.suffix}" for number in count(1))
    return next(path for path in map(library.with_name, names) if not path.exists())
