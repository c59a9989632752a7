import gc
import os
import random
import shutil
import signal
import sqlite3
import time
from collections import Counter
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pytest
from support.disk import disk_full_after

from fewshot_core import GestureRecognizer, Segmenter
from fewshot_core.errors import LibraryError
from fewshot_core.library.schema import FORMAT
from fewshot_core.library.store import Library
from fewshot_core.simulate.room import furnished_room
from fewshot_core.simulate.show import performance

FIRST_RELEASED_FORMAT = 2
STORED = sorted(Path(__file__).parent.glob("format-*.db"))
pytestmark = pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")


def example(number, size=20_000):
    """Noise, which does not compress, and then the number."""
    return {"values": np.append(np.random.default_rng(0).integers(2**62, size=size // 2), number)}


def contents(path):
    with closing(Library("scenes", path)) as library:
        return [
            int(library.example(number)["values"][-1])
            for one in library.classes()
            for number in one.examples
        ]


class Child:
    """A forked process. `work` gets a function with which to acknowledge things."""

    def __init__(self, work):
        self._heard, said = os.pipe()
        if not (pid := os.fork()):
            gc.disable()  # freeing the parent's engines would wait for threads that a fork lacks
            try:
                work(lambda text: os.write(said, f"{text}\n".encode()))
            except BaseException as error:
                os.write(said, f"{error!r}\n".encode())
            os._exit(0)
        os.close(said)
        self.pid = pid

    def lines(self):
        with os.fdopen(self._heard) as heard:
            lines = heard.read().splitlines()
        os.waitpid(self.pid, 0)
        return lines


def test_two_hundred_kills_lose_no_acknowledged_example(tmp_path):
    rng, interrupted = random.Random(0), 0
    for turn in range(200):
        if turn % 10 == 0:  # so that some kills hit the making of the file
            path, acknowledged = tmp_path / f"{turn}.db", set()

        def teach(say, path=path, first=1000 * turn):
            library = Library("scenes", path)
            for number in range(first, first + 200, 2):
                library.add(str(first), [example(number), example(number + 1)])
                say(number)

        writer = Child(teach)
        time.sleep(rng.uniform(0, 0.04))
        os.kill(writer.pid, signal.SIGKILL)
        acknowledged |= set(map(int, writer.lines()))
        interrupted += Path(f"{path}-journal").exists()
        stored = set(contents(path))
        assert acknowledged <= stored
        assert all(number ^ 1 in stored for number in stored), (
            "a lesson is stored whole or not at all"
        )
    assert interrupted


def test_three_processes_make_and_write_one_library_at_once(tmp_path):
    def teach(say, first):
        library = Library("scenes", tmp_path / "library.db")
        for number in range(first, first + 30):
            library.add(f"class {number % 7}", [example(number)])
            library.add(f"scratch {first}", [example(-1)])
            library.forget(f"scratch {first}")
        say("done")

    writers = [Child(lambda say, first=first: teach(say, first)) for first in (0, 30, 60)]
    assert [writer.lines() for writer in writers] == [["done"]] * 3
    assert sorted(contents(tmp_path / "library.db")) == list(range(90))


def fill_the_disk(folder):
    return disk_full_after(500_000)


@contextmanager
def lock_the_folder(folder):
    folder.chmod(0o555)
    if (user := os.geteuid()) == 0:
        os.seteuid(65_534)  # root may write anywhere
    yield
    os.seteuid(user)
    folder.chmod(0o755)


@pytest.mark.parametrize(
    ("obstruct", "remedy"), [(fill_the_disk, "space"), (lock_the_folder, "writable")]
)
def test_an_obstacle_fails_that_one_call(obstruct, remedy):
    def teach(say):
        library = Library("scenes", Path(folder, "library.db"))
        library.add("chair", [example(1)])
        with obstruct(Path(folder)):
            with pytest.raises(LibraryError, match=f"Nothing was changed.*{remedy}"):
                library.add("chair", [example(2, size=10**6)])
            say(len(library.classes()))
        library.add("chair", [example(3)])

    with TemporaryDirectory() as folder:
        assert Child(teach).lines() == ["1"]
        assert contents(Path(folder, "library.db")) == [1, 3]


def test_a_file_that_was_moved_away_takes_no_more_examples(tmp_path):
    library = Library("scenes", tmp_path / "library.db")
    library.add("chair", [example(1)])
    library.path.unlink()
    with pytest.raises(LibraryError, match="restart"):
        library.add("chair", [example(2)])


@pytest.mark.parametrize(
    "damage", ["cut short", "one byte left", "a page wiped", "a bit in an example"]
)
def test_damage_is_named_and_the_file_left_as_it_is(tmp_path, damage):
    with closing(Library("scenes", path := tmp_path / "library.db")) as library:
        library.add("chair", [example(1)] * 3)
    data = bytearray(path.read_bytes())
    if damage == "a page wiped":
        data[4096:8192] = b"\xff" * 4096
    elif damage == "a bit in an example":
        data[data.index(example(0)["values"][99].tobytes())] ^= 1
    path.write_bytes(data := data[: {"cut short": len(data) // 2, "one byte left": 1}.get(damage)])
    with pytest.raises(LibraryError, match=r"library\.db.*Restore a copy"):
        contents(path)
    assert path.read_bytes() == data


def test_every_format_has_a_stored_library():
    versions = [
        sqlite3.connect(f"file:{path}?mode=ro", uri=True)
        .execute("PRAGMA user_version")
        .fetchone()[0]
        for path in STORED
    ]
    assert versions == list(range(FIRST_RELEASED_FORMAT, FORMAT + 1))


@pytest.mark.parametrize("stored", STORED, ids=lambda path: path.stem)
@pytest.mark.parametrize("other_models", [False, True])
def test_a_stored_library_opens_whole_and_works_with_any_model(tmp_path, stored, other_models):
    """Never change these files. They hold simulated examples, as a release stored them."""
    path, models = shutil.copy(stored, tmp_path), Path(__file__).parents[2] / "benchmarks/models"
    recognizer = GestureRecognizer(
        models / "gestures-without-A" if other_models else None, library=path
    )
    segmenter = Segmenter(models / "scenes-without-0" if other_models else None, library=path)
    classes = recognizer.library.classes() + segmenter.library.classes()
    assert Counter({(one.name, one.label): len(one.examples) for one in classes}) == {
        ("hail", 1): 3, ("beckon", 2): 3, ("sofa", 2): 1, ('=é/"floor"', 3): 2
    }  # fmt: skip
    assert recognizer.rank(performance("beckon", np.random.default_rng(5)))[0][0] == "beckon"
    room = furnished_room(3)
    labels = segmenter.segment(room.cloud()).labels
    assert [
        (labels[room.things == name] == label).mean() > 0.6
        for label, name in [(1, "sofa"), (2, "floor")]
    ] == [True] * 2
    assert [one.name for one in segmenter.library.classes(forgotten=True)] == ["chair"]
