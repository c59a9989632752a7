import io
import sqlite3
import zipfile
from pathlib import Path

import numpy as np
import pytest

from fewshot_core.errors import InputError
from fewshot_core.gestures import examples as gestures
from fewshot_core.library.editor import Editor
from fewshot_core.library.store import Library
from fewshot_core.scenes import examples as scenes

STORED = Path(__file__).parent / "format-2.db"
CHECKS = {"gestures": gestures.check_example, "scenes": scenes.check_example}
XYZ = np.ones((9, 3), np.float32)


def editor(path, kind="scenes"):
    return Editor(Library(kind, path), CHECKS[kind])


def npz(**arrays):
    np.savez(buffer := io.BytesIO(), **arrays)
    return buffer.getvalue()


def bomb():
    with (
        zipfile.ZipFile(
            buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED, compresslevel=1
        ) as archive,
        archive.open("xyz.npy", "w") as member,
    ):
        for _ in range(260):
            member.write(bytes(10**6))
    return buffer.getvalue()


@pytest.mark.parametrize("kind", CHECKS)
def test_export_and_import_move_classes_and_never_double_them(tmp_path, kind):
    before, first, second = (
        STORED.read_bytes(),
        editor(tmp_path / "a.db", kind),
        editor(tmp_path / "b.db", kind),
    )
    first.import_from(STORED, [])
    assert "Imported 0" in first.import_from(STORED, [])
    (_, name, count), _ = first.classes()
    first.export_to(tmp_path / "some.db", [name])
    second.import_from(tmp_path / "some.db", [])
    assert second.classes() == [(1, name, count)]
    assert (STORED.read_bytes(), (tmp_path / "some.db").stat().st_mode & 0o077) == (before, 0)


class Trap:
    def __reduce__(self):
        return Path.touch, (Path("sprung"),)


@pytest.mark.parametrize(
    ("arrays", "cause"),
    [
        (lambda: npz(xyz=np.array([Trap()])), "damaged"),
        (lambda: npz(xyz=np.array(["text"])), "other than numbers"),
        (lambda: npz(xyz=XYZ), "not a view with a mask"),
        (lambda: npz(xyz=XYZ, colours=XYZ, mask=np.ones(9, bool)), "documented types"),
        (
            lambda: npz(xyz=XYZ, colours=XYZ.astype("u1"), mask=np.zeros(9, bool)),
            "selects no point",
        ),
        (
            lambda: npz(xyz=XYZ, colours=XYZ.astype("u1"), mask=np.ones(9, bool), meaning=7),
            "not a valid MaskKind",
        ),
        (lambda: "text", "damaged"),
        (bomb, "the limit is 256"),
    ],
)
def test_an_imported_library_is_only_data_and_comes_whole_or_not_at_all(
    tmp_path, monkeypatch, arrays, cause
):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "gift.db").write_bytes(STORED.read_bytes())
    with sqlite3.connect(tmp_path / "gift.db") as gift:
        gift.execute(
            "INSERT INTO examples (kind, label, arrays) VALUES ('scenes', 3, ?)", [arrays()]
        )
    mine = editor(tmp_path / "mine.db")
    with pytest.raises(InputError, match=f"Nothing was imported.*{cause}"):
        mine.import_from(tmp_path / "gift.db", [])
    assert (mine.classes(), (tmp_path / "sprung").exists()) == ([], False)
