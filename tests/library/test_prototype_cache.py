import shlex
import sqlite3
from itertools import count
from threading import Event, Thread
from unittest.mock import Mock

import numpy as np
import pytest
from typer.testing import CliRunner

from fewshot_core import GestureRecognizer, Segmenter
from fewshot_core.cli.main import app
from fewshot_core.errors import BackendError, InputError
from fewshot_core.library.prototype_cache import PrototypeCache
from fewshot_core.library.store import Library
from fewshot_core.runtime.onnx_runtime import OnnxRuntimeEngine
from fewshot_core.simulate.room import furnished_room
from fewshot_core.simulate.show import performance


def example(value):
    return {"value": np.array(value)}


def value_of(example):
    if example["value"] < 0:
        raise InputError("It is negative.")
    return int(example["value"])


def contents(cache):
    return {taught.name: values for taught, values in cache.recall().items()}


@pytest.fixture
def writer(tmp_path):
    return Library("scenes", tmp_path / "library.db")


def cache_of(writer, embed=value_of):
    return PrototypeCache(Library("scenes", writer.path), embed, list)


def test_it_follows_other_writers_and_embeds_each_example_once(writer):
    embedded = []
    cache = cache_of(writer, embed=lambda one: embedded.append(one) or value_of(one))
    writer.add("chair", [example(1)])
    assert contents(cache) == {"chair": [1]}
    writer.add("chair", [example(2)])
    writer.rename("chair", "seat")
    assert contents(cache) == {"seat": [1, 2]}
    writer.forget("seat")
    assert contents(cache) == {}
    assert len(embedded) == 2


def test_in_the_background_it_reads_no_file_until_it_catches_up(writer):
    writer.add("chair", [example(1)])
    cache = cache_of(writer)
    cache.in_background = True
    cache.catch_up()
    writer.add("chair", [example(2)])
    importer = sqlite3.connect(writer.path, isolation_level=None)
    importer.execute("BEGIN EXCLUSIVE")  # any read would wait for this, and then fail
    assert contents(cache) == {"chair": [1]}
    importer.close()
    cache.catch_up()
    assert contents(cache) == {"chair": [1, 2]}


def test_a_class_that_loses_an_example_serves_until_it_is_learned_again(writer):
    served = []
    cache = PrototypeCache(
        Library("scenes", writer.path),
        value_of,
        lambda values: served.append((contents(cache), cache.classes)) or values,
    )
    cache.in_background = True
    writer.add("chair", [example(1), example(2)])
    cache.catch_up()
    writer.undo()
    cache.catch_up()
    assert [snapshot for snapshot, _ in served] == [{}, {"chair": [1, 2]}]
    assert [taught.name for _, classes in served for taught in classes] == ["chair", "chair"]
    assert contents(cache) == {"chair": [1]}


@pytest.mark.parametrize("failing_call", range(4))
def test_a_lesson_fails_only_if_nothing_was_stored(writer, failing_call):
    calls = count()

    def unreliable(step):
        def run(given):
            if next(calls) == failing_call:
                raise BackendError("The GPU is busy.")
            return step(given)

        return run

    cache = PrototypeCache(Library("scenes", writer.path), unreliable(value_of), unreliable(list))
    writer.add("table", [example(5)])  # by another process; it is learned after the lesson
    try:
        cache.add("chair", [example(1)])
    except BackendError:
        cache.add("chair", [example(1)])
    assert contents(cache) == {"table": [5], "chair": [1]}


def test_a_class_that_could_not_be_learned_is_gone_once_it_is_forgotten(writer):
    writer.add("table", [example(5)])
    embed = Mock(side_effect=[5, BackendError("The GPU is busy.")])
    cache = cache_of(writer, embed)
    cache.catch_up()
    writer.add("chair", [example(1)])
    with pytest.raises(BackendError):
        cache.catch_up()

    writer.forget("chair")
    cache.catch_up()
    assert [taught.name for taught in cache.classes] == ["table"]
    assert cache.progress is None


def test_a_class_that_cannot_be_learned_holds_up_no_other(writer):
    writer.add("chair", [example(1)])
    writer.add("lamp", [example(2)])
    cache = cache_of(writer, Mock(side_effect=[BackendError("The GPU is busy."), 2]))
    cache.in_background = True
    with pytest.raises(BackendError, match="busy"):
        cache.catch_up()
    assert contents(cache) == {"lamp": [2]}


def test_a_class_whose_failure_takes_a_whole_turn_holds_up_no_other(writer):
    def embed(example):
        if value_of(example) == 1:
            raise BackendError("The GPU is busy.")
        return value_of(example)

    writer.add("chair", [example(1)])
    writer.add("lamp", [example(2)])
    cache = cache_of(writer, embed)
    cache.in_background = True
    with pytest.raises(BackendError, match="busy"):
        cache.catch_up(seconds=0)
    cache.catch_up(seconds=0)
    assert contents(cache) == {"lamp": [2]}


def test_whoever_teaches_is_told_of_a_fault_after_the_example_was_stored(monkeypatch):
    room = furnished_room(0)
    segmenter = Segmenter(sensor="lidar")
    recognizer = GestureRecognizer()
    monkeypatch.setattr(PrototypeCache, "_keep", Mock(side_effect=MemoryError))
    for advice in (
        segmenter.teach("floor", room.cloud()[::4, ::4], room.things[::4, ::4] == "floor"),
        recognizer.teach("hail", performance("hail", np.random.default_rng(0))),
    ):
        assert sum("stored, but some learning failed" in sentence for sentence in advice) == 1


def test_recall_does_not_wait_for_teaching():
    learning = Event()
    may_finish = Event()
    cache = PrototypeCache(Library("scenes"), dict, lambda _: learning.set() or may_finish.wait())
    teacher = Thread(target=cache.add, args=("chair", [example(1)]))
    teacher.start()
    learning.wait()
    assert contents(cache) == {}
    may_finish.set()
    teacher.join()
    assert list(contents(cache)) == ["chair"]


def test_a_check_sees_the_old_and_new_examples_and_can_refuse_them(writer):
    def refuse(earlier, new):
        raise InputError(f"{earlier} against {new}")

    cache = cache_of(writer)
    writer.add("chair", [example(1), example(2)])
    with pytest.raises(InputError, match=r"\[1, 2\] against \[3\]"):
        cache.add("chair", [example(3)], check=refuse)
    assert contents(cache) == {"chair": [1, 2]}


def test_an_unusable_stored_example_is_left_out_with_a_command_that_removes_it(writer, caplog):
    writer.add("my chair", [example(1), example(-1), example(3)])
    cache = cache_of(writer)
    assert contents(cache) == {"my chair": [1, 3]}
    assert caplog.text.count("It is negative.") == 1

    _, *words = shlex.split(cache.warning.partition("run: ")[2])
    assert CliRunner().invoke(app, words).exit_code == 0
    assert contents(cache) == {"my chair": [1, 3]}
    assert cache.warning is None


def test_a_stored_view_in_millimetres_is_left_out_before_any_network_runs(writer, monkeypatch):
    room = furnished_room(0)
    in_millimetres = {
        "xyz": 1000 * room.cloud()[..., :3],
        "colours": (255 * room.colours).astype(np.uint8),
        "mask": room.things == "chair",
    }
    writer.add("chair", [in_millimetres])
    monkeypatch.setattr(OnnxRuntimeEngine, "run", lambda *_, **__: pytest.fail("It was embedded."))
    segmenter = Segmenter(library=writer.path, backend="cpu", sensor="camera")
    assert segmenter.classes == []
    assert "remove chair 1" in segmenter.prototypes.warning
