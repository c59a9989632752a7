import sqlite3
from contextlib import closing

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fewshot_core.errors import InputError, LibraryError
from fewshot_core.library.editor import Editor
from fewshot_core.library.lessons import as_one_lesson
from fewshot_core.library.names import shown_name
from fewshot_core.library.store import MAX_EXAMPLES, Library, checked_name

EXAMPLE = {"values": np.arange(3.0)}


def labels(library):
    return {taught.name: taught.label for taught in library.classes()}


def test_examples_survive_reopening_and_kinds_are_apart(tmp_path):
    path = tmp_path / "new/library.db"
    (number,) = Library("scenes", path).add("chair", [EXAMPLE])
    assert Library("scenes", path).example(number)["values"].tolist() == [0, 1, 2]
    assert Library("gestures", path).classes() == []
    assert path.stat().st_mode & 0o077 == 0


def test_a_label_is_never_changed_or_given_to_another_class():
    library = Library("scenes")
    for name in "abc":
        library.add(name, [EXAMPLE])
    library.forget("a")
    library.forget("c")
    library.add("d", [EXAMPLE])
    assert labels(library) == {"b": 2, "d": 4}


@given(
    st.text(st.characters(exclude_categories=["Cc", "Cs"]), min_size=1, max_size=20)
    .filter(str.strip)
    .filter(lambda name: shown_name(name) == name)
    | st.just("'; DROP TABLE classes; --")
)
def test_any_name_is_only_text(name):
    library = Library("scenes")
    library.add(name, [EXAMPLE])
    assert labels(library) == {checked_name(name): 1}
    library.forget(name)
    assert labels(library) == {}


@pytest.mark.parametrize("name", ["", "  ", "a\nb", "x" * 101])
def test_unusable_names(name):
    with pytest.raises(InputError, match="cannot be a name"):
        Library("scenes").add(name, [EXAMPLE])


@pytest.mark.parametrize("name", ["\u200b", "\ufeff \u200d", "\u3164", "\ufe0f", "\u2800"])
def test_an_invisible_name_is_refused(name):
    library = Library("scenes")
    library.add("chair", [EXAMPLE])
    with pytest.raises(InputError, match="invisible"):
        library.add(name, [EXAMPLE])
    with pytest.raises(InputError, match="invisible"):
        library.rename("chair", name)


@pytest.mark.parametrize("name", ["椅子", "?", "\N{WOMAN}\u200d\N{WRENCH}", "\u2764\ufe0f"])
def test_a_name_needs_only_something_that_shows(name):
    assert checked_name(name) == name


def test_an_invisible_name_that_was_stored_can_be_seen_shared_and_changed(tmp_path, fewshot):
    library = Library("scenes", tmp_path / "old.db")
    library.add("chair", [EXAMPLE])
    with closing(sqlite3.connect(library.path)) as connection, connection:
        connection.execute("UPDATE classes SET name = ?", ["\u200b"])

    assert fewshot("scenes", "list", "--library", "old.db") == "1\t\\u200b\t1 example\n"
    fewshot("scenes", "export", "out.db", "--library", "old.db")
    assert labels(Library("scenes", tmp_path / "out.db")) == {"\u200b": 1}
    library.forget("\u200b")
    library.restore(r"\u200b")
    library.rename(r"\u200b", "chair")
    assert labels(library) == {"chair": 1}


def test_a_refused_call_changes_nothing():
    library = Library("scenes")
    library.add("chair", [EXAMPLE])
    with pytest.raises(InputError, match="Taught: chair"):
        library.forget("Chair")
    with pytest.raises(InputError, match="at most"):
        library.add("chair", [EXAMPLE] * MAX_EXAMPLES)
    with pytest.raises(InputError, match="the limit is 256"):
        library.add("hall", [{"values": np.broadcast_to(0.0, 10**8)}])
    assert [len(taught.examples) for taught in library.classes()] == [1]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ("PRAGMA user_version = 4", "format 4"),
        ("PRAGMA application_id = 0", "another program"),
        (
            "CREATE TRIGGER t AFTER INSERT ON examples BEGIN DELETE FROM examples; END",
            "does not have the tables",
        ),
        (None, "not a database"),
    ],
)
def test_a_file_that_is_not_ours_is_refused_and_left_alone(tmp_path, change, cause):
    path = Library("scenes", tmp_path / "library.db").path
    if change:
        sqlite3.connect(path).execute(change)
    else:
        path.write_text("my notes " * 100)
    before = path.read_bytes()
    with pytest.raises(LibraryError, match=cause):
        Library("scenes", path)
    assert path.read_bytes() == before


def test_rename_keeps_the_label_and_a_forgotten_class_makes_way(tmp_path):
    library = Library("scenes", tmp_path / "library.db")
    for name in ("chair", "chiar", "table"):
        library.add(name, [EXAMPLE])
    with pytest.raises(InputError, match="taught already"):
        library.rename("chiar", "table")
    library.forget("chair")
    library.rename("chiar", "chair")
    library.restore("chair (1)")
    assert labels(library) == {"chair (1)": 1, "chair": 2, "table": 3}


def test_restore_brings_back_what_was_lost_last_until_it_is_purged(tmp_path):
    library = Library("scenes", tmp_path / "library.db")
    secret = {"values": np.random.default_rng(0).integers(256, size=14_000, dtype=np.uint8)}
    excerpt = secret["values"][7000:7010].tobytes()
    numbers = library.add("chair", [EXAMPLE, EXAMPLE, secret])
    library.add("table", [EXAMPLE])
    assert [library.undo()[0].name, library.undo("chair")[0].name] == ["table", "chair"]
    library.forget("chair")
    assert (labels(library), library.restore("chair")) == ({}, 2)
    assert library.find("chair").examples == tuple(numbers[:2])

    assert (excerpt in library.path.read_bytes(), library.purge()) == (True, 2)
    assert excerpt not in library.path.read_bytes()
    with pytest.raises(InputError, match="Nothing is forgotten"):
        library.restore("chair")
    assert library.find("chair").examples == tuple(numbers[:2])


def test_any_examples_can_be_removed_by_number_and_restored(tmp_path):
    library = Library("scenes", tmp_path / "library.db")
    library.add("table", [EXAMPLE])
    first, second, third, fourth = library.add("chair", [EXAMPLE] * 4)
    for wrong in ([], [0], [-1], [1, 5]):
        with pytest.raises(InputError, match="numbered 1 to 4"):
            library.remove("chair", wrong)
    library.remove("chair", [3, 1, 3])
    assert library.find("chair").examples == (second, fourth)
    library.restore("chair")
    assert library.find("chair").examples == (first, second, third, fourth)


def test_examples_that_are_rewritten_while_they_are_read_are_not_silently_left_out(tmp_path):
    library = Library("scenes", tmp_path / "library.db")
    library.add("box", [{"value": np.array(number)} for number in range(2)])
    examples = library.examples_of("box")
    next(examples)
    Library("scenes", library.path).rewrite("box", dict)
    with pytest.raises(LibraryError, match="Try again"):
        next(examples)


def test_an_example_that_came_with_another_lesson_is_known_already():
    shown = [{"values": np.arange(size)} for size in (1, 2, 3)]
    library = Library("scenes")
    library.add("chair", as_one_lesson(shown[:2]))
    assert library.merge(("chair", one) for one in as_one_lesson(shown)) == 1
    assert [len(one["values"]) for one in library.examples_of("chair")] == [1, 2, 3]


def test_an_imported_lesson_is_undone_whole_and_its_restoring_is_told_by_class(tmp_path):
    taught = Library("scenes")
    taught.add_together({"sofa": [EXAMPLE], "chair": [EXAMPLE]})
    sofa, *chairs = as_one_lesson([{"values": np.arange(size)} for size in (1, 2, 3)])
    taught.add_together({"sofa": [sofa], "chair": chairs})
    Editor(taught, check=lambda _: None).export_to(tmp_path / "export.db", [])
    editor = Editor(Library("scenes", tmp_path / "library.db"), check=lambda _: None)
    editor.import_from(tmp_path / "export.db", [])

    assert "1 example of 'sofa', 2 examples of 'chair'" in editor.undo("")
    assert editor.restore("sofa") == "Restored 1 example of 'sofa', 2 examples of 'chair'."
