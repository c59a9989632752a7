"""Runs the network that turns a clip into an embedding."""

import numpy as np

from fewshot_core.arrays import Floats
from fewshot_core.gestures.clips import TIME, batched
from fewshot_core.gestures.matching import EncodedClip
from fewshot_core.gestures.sensors import Sensor
from fewshot_core.runtime.engine import Engine


def encode_clip(engine: Engine, sensor: Sensor, moving: Floats) -> EncodedClip:
    """`moving` holds the clip's [N, 5] moving points."""
    outputs = engine.run(**batched([sensor.steps(moving)]))
    return EncodedClip(
        embedding=outputs["embedding"][0],
        intent=float(outputs["intent"][0]),
        duration=float(np.ptp(moving[:, TIME])),
    )
