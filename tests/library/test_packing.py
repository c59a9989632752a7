import shutil
import sqlite3
from pathlib import Path

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from fewshot_core.library.deltas import rounded_to_steps
from fewshot_core.library.editor import Editor
from fewshot_core.library.packing import packed, unpacked
from fewshot_core.library.store import Library
from fewshot_core.scenes.examples import Statement, as_example, check_example
from fewshot_core.simulate.room import furnished_room

FORMAT_2 = Path(__file__).parent / "format-2.db"
TYPES = st.sampled_from(["u1", "?", "i4", "f4", "f8"])


@given(arrays(TYPES, array_shapes(min_dims=0, min_side=0)), st.booleans())
def test_any_array_comes_back_as_it_was(array, is_rounded):
    if is_rounded and array.dtype.kind == "f":
        with np.errstate(all="ignore"):
            array = np.asarray(rounded_to_steps(array), array.dtype)
    back = unpacked(packed({"values": array}))["values"]
    assert back.dtype == array.dtype
    assert np.array_equal(back, array, equal_nan=True)


def test_a_noisy_view_takes_a_quarter_of_its_bytes_and_moves_under_half_a_millimetre():
    room = furnished_room(1, scale=2)
    cloud = room.cloud().astype(np.float32)
    example = as_example(cloud, room.things == "chair", Statement())
    assert len(packed(example)) < sum(array.nbytes for array in example.values()) / 4
    stored = unpacked(packed(example))["xyz"]
    assert np.allclose(stored, cloud[..., :3], rtol=0, atol=0.0005, equal_nan=True)


def test_format_2_is_only_read_until_it_is_taught_and_then_keeps_its_examples(tmp_path):
    def stored():
        connection = sqlite3.connect(path)
        (version,) = connection.execute("PRAGMA user_version").fetchone()
        return version, connection.execute("SELECT * FROM examples").fetchall()

    path = Path(shutil.copy(FORMAT_2, tmp_path))
    library = Library("scenes", path)
    assert "Imported 0" in Editor(library, check_example).import_from(FORMAT_2, [])
    assert path.read_bytes() == FORMAT_2.read_bytes()
    _, before = stored()
    library.add("sofa", list(library.examples_of("sofa")))
    version, after = stored()
    assert (version, after[:-1]) == (3, before)
