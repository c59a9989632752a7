import shutil
from enum import Enum
from pathlib import Path

import numpy as np
import pytest

from fewshot_core import Segmenter
from fewshot_core.library import cache
from fewshot_core.library.backup import back_up, restore_backup
from fewshot_core.library.plain_data import from_bytes, to_bytes
from fewshot_core.library.prototype_cache import PrototypeCache
from fewshot_core.library.store import Library
from fewshot_core.runtime.onnx_runtime import OnnxRuntimeEngine
from fewshot_core.simulate.room import furnished_room


def example(value):
    return {"value": np.array(value)}


class Process:
    """A fresh start on the library, which notes what it embeds. A zero is another sensor's."""

    def __init__(self, library, model="first"):
        self.embedded = []
        self.cache = PrototypeCache(Library("scenes", library.path), self.embed, list, model)

    def embed(self, example):
        self.embedded.append(int(example["value"]))
        return self.embedded[-1] or None

    def classes(self):
        return {taught.name: values for taught, values in self.cache.recall().items()}


@pytest.fixture
def library(tmp_path):
    library = Library("scenes", tmp_path / "library.db")
    library.add("chair", [example(1), example(2), example(3)])
    library.add("table", [example(4)])
    return library


TAUGHT = {"chair": [1, 2, 3], "table": [4]}


def embedded_at_start(library, model="first"):
    process = Process(library, model)
    assert process.classes() == TAUGHT
    return sorted(process.embedded)


def cache_files(library):
    return list(library.cache_folder.glob("*/*"))


def test_only_the_first_start_embeds_even_after_a_restore(library, tmp_path):
    assert embedded_at_start(library) == [1, 2, 3, 4]
    assert embedded_at_start(library) == []
    back_up(library.path, tmp_path / "backup.db")
    restore_backup(tmp_path / "backup.db", library.path)
    assert embedded_at_start(library) == []
    assert library.cache_folder.parent.stat().st_mode & 0o077 == 0


def test_another_model_other_code_or_other_examples_get_nothing_stale(library, monkeypatch):
    embedded_at_start(library)
    assert embedded_at_start(library, model="second") == [1, 2, 3, 4]
    monkeypatch.setattr(cache, "code_digest", lambda: "edited")
    assert embedded_at_start(library) == [1, 2, 3, 4]
    library.path.unlink()
    Library("scenes", library.path).add("chair", [example(7), example(8), example(9)])
    assert Process(library).classes() == {"chair": [7, 8, 9]}


@pytest.mark.parametrize("harm", ["lost", "cut short", "a bit", "a file in its place"])
def test_a_harmed_cache_only_costs_time(library, harm):
    embedded_at_start(library)
    for file in cache_files(library):
        data = bytearray(file.read_bytes())
        data[-5] ^= 1
        file.write_bytes(data[:20] if harm == "cut short" else data)
    if harm in ("lost", "a file in its place"):
        shutil.rmtree(library.cache_folder)
    if harm == "a file in its place":
        library.cache_folder.touch()
    assert embedded_at_start(library) == [1, 2, 3, 4]


def test_restoring_a_class_embeds_nothing(library):
    embedded_at_start(library)
    library.forget("chair")
    assert Process(library).classes() == {"table": [4]}
    library.restore("chair")
    assert embedded_at_start(library) == []


def test_teaching_embeds_no_other_class(library):
    process = Process(library)
    process.cache.add("table", [example(5)])
    assert process.cache.recall_one("table") == [4, 5]
    assert sorted(process.embedded) == [4, 5]
    assert process.classes() == {"chair": [1, 2, 3], "table": [4, 5]}


def test_in_turns_it_serves_each_class_as_soon_as_it_is_whole(library):
    node = Process(library)
    node.cache.in_background = True
    turns = []
    for _ in range(4):
        node.cache.catch_up(seconds=0)
        turns.append((node.cache.progress, list(node.classes())))
    assert turns == [
        ((1, 4), ["table"]),
        ((2, 4), ["table"]),
        ((3, 4), ["table"]),
        (None, ["chair", "table"]),
    ]
    library.add("table", [example(5), example(6)])
    library.forget("chair")
    node.cache.catch_up(seconds=0)
    assert node.classes() == {"table": [4]}


def test_another_recognisers_examples_are_skipped_without_a_warning(library):
    library.add("chair", [example(0)])
    library.add("wave", [example(0)])
    process = Process(library)
    assert process.classes() == TAUGHT
    assert process.cache.warning is None


def test_it_keeps_few_versions_and_nothing_of_what_is_purged(library):
    for model in "abcde":
        embedded_at_start(library, model)
    assert len(cache_files(library)) == cache.MAX_VERSIONS * (4 + 2)
    library.forget("chair")
    library.purge()
    keys = {file: f"{file.parent.name}/{file.name}" for file in cache_files(library)}
    assert {from_bytes(file.read_bytes(), key) for file, key in keys.items()} == {4}


def test_an_entry_under_another_examples_name_is_not_used(library):
    embedded_at_start(library)
    (table,) = library.find("table").examples
    (of_table,) = library.cache_folder.glob(f"*/{library.digest(table)}")
    for file in cache_files(library):
        file.write_bytes(of_table.read_bytes())
    assert embedded_at_start(library) == [1, 2, 3]


def test_only_our_own_records_are_loaded():
    with pytest.raises(TypeError, match="not plain data"):
        to_bytes(Path("sprung"), "key")
    with pytest.raises(TypeError, match="not plain data"):
        from_bytes(to_bytes(Foreign.MEMBER, "key"), "key")


class Foreign(Enum):
    MEMBER = 1


def test_a_segmenter_starts_without_a_network_and_labels_as_before(tmp_path, monkeypatch):
    room = furnished_room(0)
    cloud = room.cloud()[::3, ::3]
    first = Segmenter(library=tmp_path / "library.db", backend="cpu")
    for name in ("chair", "floor"):
        first.teach(name, cloud, room.things[::3, ::3] == name)
    second = Segmenter(library=tmp_path / "library.db", backend="cpu")
    with monkeypatch.context() as patch:
        patch.setattr(OnnxRuntimeEngine, "run", lambda *_, **__: pytest.fail("A network ran."))
        assert second.classes == ["chair", "floor"]
    for segmenter in (second, first):
        segmenter.teach("chair", cloud[:, ::-1], room.things[::3, ::3][:, ::-1] == "chair")
        assert segmenter.segment(cloud).labels.any()
    assert np.array_equal(first.segment(cloud).confidence, second.segment(cloud).confidence)
