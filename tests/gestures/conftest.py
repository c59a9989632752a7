import numpy as np
import pytest

from fewshot_core import GestureRecognizer
from fewshot_core.simulate.show import GESTURES, performance


@pytest.fixture(scope="module")
def taught():
    recognizer = GestureRecognizer()
    rng = np.random.default_rng(0)
    for name in GESTURES:
        recognizer.teach(name, *(performance(name, rng) for _ in range(5)))
    return recognizer


@pytest.fixture
def rng():
    return np.random.default_rng(1)
