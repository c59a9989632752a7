"""The library's services, called without a ROS graph."""

from types import SimpleNamespace

import numpy as np
import pytest

from fewshot_core.errors import BackendError
from fewshot_core.library.editor import Editor
from fewshot_core.library.prototype_cache import PrototypeCache
from fewshot_core.library.store import Library

pytest.importorskip("fewshot_ros", reason="source scripts/ros-env.sh")
from fewshot_ros.common.library_services import LibraryServices
from fewshot_ros.common.settings import SegmentationSettings


def test_an_edit_that_is_stored_succeeds_though_an_engine_then_fails(tmp_path):
    faults = []

    def learn(examples):
        if faults:
            raise faults.pop()
        return len(examples)

    library = Library("scenes", tmp_path / "library.db")
    library.add("chair", [{"xyz": np.zeros((1, 3), np.float32)}])
    prototypes = PrototypeCache(library, len, learn)
    services = LibraryServices(Editor(library, lambda _: None), prototypes, SegmentationSettings())
    handlers = {}
    worker = SimpleNamespace(create_service=lambda _, name, handle: handlers.update({name: handle}))
    services.advertise(worker, "output")
    chair = SimpleNamespace(name="chair")

    handlers["output/forget"](chair, None)
    faults.append(BackendError("The GPU is busy."))
    assert "some learning failed" in handlers["output/restore"](chair, None)
    services.refresh()
    assert [taught.name for taught in prototypes.recall()] == ["chair"]
