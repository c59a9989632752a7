import shutil
from pathlib import Path
from threading import Event, Thread

import numpy as np
import pytest
from typer.testing import CliRunner

from fewshot_core.cli.main import app
from fewshot_core.errors import FewshotError, InputError
from fewshot_core.library.backup import back_up, restore_backup
from fewshot_core.library.database import Database
from fewshot_core.library.packing import packed
from fewshot_core.library.prototype_cache import PrototypeCache
from fewshot_core.library.store import KINDS, Library, default_library

STORED = Path(__file__).parent / "format-2.db"
MARK = 0x0A0B0C0D


def example(value):
    return {"values": np.full(2000, value, np.int32)}


def everything(path):
    """Each example's kind, label, class, state and numbers."""
    rows = []
    for kind in KINDS:
        library = Library(kind, path)
        for forgotten in (False, True):
            for taught in library.classes(forgotten):
                for stored in map(library.example, taught.examples):
                    arrays = {name: array.tobytes() for name, array in stored.items()}
                    rows.append((kind, taught.label, taught.name, forgotten, arrays))
    return rows


def run(*words):
    return CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False).stdout


def flip_a_bit_in_an_example(path):
    data = bytearray(path.read_bytes())
    stored = packed(example(MARK))
    data[data.index(stored) + len(stored) // 2] ^= 1
    path.write_bytes(data)


@pytest.fixture
def library(tmp_path):
    library = Library("scenes", tmp_path / "library.db")
    library.add("chair", [example(MARK)])
    return library


def test_a_restore_brings_back_both_kinds_with_labels_and_forgotten_classes(tmp_path):
    backup = tmp_path / "backup.db"
    said = run("library", "backup", backup, "--library", shutil.copy(STORED, tmp_path))
    assert "gestures: classes 2, examples 6" in said
    assert backup.stat().st_mode & 0o077 == 0

    assert "held before" not in run("library", "restore", backup)
    assert everything(default_library()) == everything(STORED)
    assert "Restored 1 example" in run("scenes", "restore", "chair")


def test_a_restore_keeps_what_it_replaces_and_can_be_taken_back(library):
    before = everything(library.path)
    kept = restore_backup(STORED, library.path)
    assert everything(library.path) == everything(STORED)
    kept_again = restore_backup(kept, library.path)
    assert everything(library.path) == everything(kept) == before
    assert everything(kept_again) == everything(STORED)


def test_a_label_that_was_given_out_after_the_backup_is_not_given_out_again(library, tmp_path):
    back_up(library.path, tmp_path / "backup.db")
    library.rename("chair", "seat")
    library.add("chair", [example(2)])
    restore_backup(tmp_path / "backup.db", library.path)
    library.add("table", [example(3)])
    assert [(one.name, one.label) for one in library.classes()] == [("chair", 1), ("table", 3)]


@pytest.mark.parametrize("mishap", ["none", "deleted", "damaged"])
def test_a_running_node_follows_a_restore_whose_ids_repeat(library, tmp_path, mishap):
    other = Library("scenes", tmp_path / "other.db")
    other.add("chair", [example(7)])
    assert other.classes() == library.classes()
    node = PrototypeCache(library, lambda stored: int(stored["values"][0]), list)
    node.in_background = True
    if mishap == "deleted":
        library.path.unlink()
    if mishap == "damaged":
        library.path.write_bytes(b"rubbish" * 999)

    kept = restore_backup(other.path, library.path)
    node.catch_up()
    assert list(node.recall().values()) == [[7]]
    node.add("chair", [example(8)])
    assert len(everything(library.path)) == 2
    if mishap == "damaged":
        assert kept.read_bytes() == b"rubbish" * 999


def test_backups_made_while_a_node_teaches_hold_whole_lessons(library, tmp_path):
    done = Event()

    def teach():
        for lesson in range(150):
            library.add(f"class {lesson}", [example(lesson)] * 3)
            if done.wait(0.002):
                return

    teacher = Thread(target=teach)
    teacher.start()
    backups = [tmp_path / f"{number}.db" for number in range(5)]
    for backup in backups:
        back_up(library.path, backup)
    done.set()
    teacher.join()
    for backup in backups:
        _, *lessons = Library("scenes", backup).classes()
        assert all(len(taught.examples) == 3 for taught in lessons)


def test_a_backup_replaces_no_file_and_is_never_a_damaged_one(library, tmp_path):
    with pytest.raises(InputError, match="exists already"):
        back_up(library.path, library.path)
    flip_a_bit_in_an_example(library.path)
    with pytest.raises(FewshotError, match=r"No backup.*remove chair 1 --library \S+/library\.db"):
        back_up(library.path, tmp_path / "backup.db")
    assert [path.name for path in tmp_path.iterdir()] == ["library.db"]


@pytest.mark.parametrize("fault", ["missing", "empty", "text", "cut short", "a bit", "itself"])
def test_an_unusable_backup_changes_nothing(library, tmp_path, fault):
    backup = tmp_path / "backup.db"
    sound = library.path.read_bytes()
    contents = {"empty": b"", "text": b"notes " * 999, "cut short": sound[:-5000], "a bit": sound}
    if fault in contents:
        backup.write_bytes(contents[fault])
    if fault == "a bit":
        flip_a_bit_in_an_example(backup)
    if fault == "itself":
        backup.symlink_to(library.path)
    with pytest.raises(InputError, match=r"backup\.db"):
        restore_backup(backup, library.path)
    assert library.path.read_bytes() == sound
    assert not list(tmp_path.glob("*before-restore*"))


@pytest.mark.parametrize(("kind", "name"), [("gestures", "hail"), ("scenes", '=é/"floor"')])
def test_examples_are_listed_by_number_removed_and_restored(kind, name):
    run("library", "restore", STORED)
    listed = run(kind, "examples", name).splitlines()
    assert [line.split("\t")[0] for line in listed[:2]] == ["1", "2"]

    run(kind, "remove", name, 1)
    left = run(kind, "examples", name).splitlines()
    assert [line.split("\t")[1:] for line in left] == [line.split("\t")[1:] for line in listed[1:]]
    run(kind, "restore", name)
    assert run(kind, "examples", name).splitlines() == listed


def test_a_copy_that_does_not_read_back_is_not_blamed_on_the_library(
    library, tmp_path, monkeypatch
):
    def copy_to_a_bad_disk(_, path):
        shutil.copy(library.path, path)
        flip_a_bit_in_an_example(path)

    monkeypatch.setattr(Database, "copy_to", copy_to_a_bad_disk)
    with pytest.raises(FewshotError, match=r"library is whole, but .*backup\.db does not read"):
        back_up(library.path, tmp_path / "backup.db")
    assert not (tmp_path / "backup.db").exists()
