"""The examples that make `person` ready-made: simulated people, as a finished network sees them.

What surrounds them is also every other class's background from elsewhere.
"""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from fewshot_core.runtime.model_folder import ModelFolder
from fewshot_core.scenes.examples import MaskKind
from fewshot_core.scenes.lidar.card import ScanCard
from fewshot_core.scenes.lidar.classifier import READINGS
from fewshot_core.scenes.lidar.encoder import Scan, ScanEncoder
from fewshot_core.scenes.lidar.support import cell_shot
from fewshot_core.scenes.person import PERSON
from fewshot_core.scenes.shots import Shot, joined_shots
from fewshot_core.simulate.lidar.scanning import CLASSES
from fewshot_core.training.scans.samples import ScanSource

SCANS = 120
CELLS = 5000  # that are kept of all of them
WORTH = 4.0  # together, in examples of a user's
HUMANS = [CLASSES.index(PERSON), CLASSES.index("rider")]


def write_people(folder: Path, source: ScanSource, seed: int) -> None:
    encoder = ScanEncoder(ModelFolder(ScanCard, folder), "auto", 0)
    rng = np.random.default_rng(seed)
    shots: dict[str, list[Shot]] = {reading: [] for reading in READINGS}
    while len(shots[READINGS[0]]) < SCANS:
        cloud, labels, _ = source.simulated(rng)
        if not np.isin(labels, HUMANS).any():
            continue
        scan = Scan.of(cloud)
        shares = scan.shares(np.isin(labels, HUMANS))
        for with_intensity, reading in enumerate(READINGS):
            cells = encoder.encode(scan, bool(with_intensity))
            shot = cell_shot(scan, cells, shares, MaskKind.ALL)
            assert isinstance(shot, Shot)
            shots[reading].append(shot)

    arrays: dict[str, Any] = {}
    for reading, own in shots.items():
        shot = joined_shots(own, CELLS)
        shot = replace(shot, features=shot.features.astype(np.float16))
        shot = replace(shot, weights=shot.weights * np.float32(WORTH / SCANS))
        arrays |= {f"{reading}/{name}": array for name, array in vars(shot).items()}
    np.savez_compressed(folder / "people.npz", **arrays)
