import sys

import pytest
from support.fake_gpu import Cuda, TensorRt


@pytest.fixture
def trt(monkeypatch, tmp_path):
    fake = TensorRt(Cuda())
    monkeypatch.setitem(sys.modules, "tensorrt", fake)
    monkeypatch.setitem(sys.modules, "pycuda.driver", fake.cuda)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    return fake
