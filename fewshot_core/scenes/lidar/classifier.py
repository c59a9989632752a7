"""Learns classes from examples as the scan network sees them, and scores a scan's cells."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from functools import cached_property

import numpy as np

from fewshot_core.arrays import Array, Floats
from fewshot_core.geometry.box import Size
from fewshot_core.library.schema import Example
from fewshot_core.scenes.examples import cloud_in, meaning_of
from fewshot_core.scenes.lidar.elsewhere import Elsewhere
from fewshot_core.scenes.lidar.encoder import CellFeatures, Scan, ScanEncoder
from fewshot_core.scenes.lidar.instances import Extent, marked_extent, pool_within_things
from fewshot_core.scenes.lidar.support import Correction, LinearClassifier, cell_shot
from fewshot_core.scenes.nature import Nature
from fewshot_core.scenes.person import PERSON_SIZE
from fewshot_core.scenes.shots import Shot

READINGS = ("of_shape", "with_intensity")
LEAST_CHANCE = 1e-6
SUREST_LOGIT = 80.0  # whose exponential float32 still holds


@dataclass(frozen=True)
class ScanExample:
    of_shape: Shot | Correction
    with_intensity: Shot | Correction | None
    extent: Extent

    @classmethod
    def of(cls, example: Example, encoder: ScanEncoder) -> "ScanExample":
        """Also without its intensity, for sensors that give none."""
        scan = Scan.of(cloud_in(example))
        kind = meaning_of(example)
        shares = scan.shares(example["mask"])
        cells = encoder.encode(scan, with_intensity=False)
        of_shape = cell_shot(scan, cells, shares, kind)
        with_intensity = None
        if scan.pyramid.has_intensity:
            cells = encoder.encode(scan, with_intensity=True)
            with_intensity = cell_shot(scan, cells, shares, kind)
        return cls(of_shape, with_intensity, marked_extent(scan, cells, shares))

    @classmethod
    def of_people(cls, shots: Mapping[str, Shot]) -> "ScanExample":
        """The one that a model brings along, which stands for many simulated scans."""
        return cls(**shots, extent=Extent(PERSON_SIZE, is_surface=False))

    @property
    def surface_chance(self) -> float:
        return float(self.extent.is_surface)


@dataclass(frozen=True)
class ScanClass:
    nature: Nature
    of_shape: LinearClassifier
    with_intensity: LinearClassifier | None  # if half of the examples have it
    sizes: list[Size]  # of each example's largest piece
    is_ready_made: bool = False

    @classmethod
    def learn(
        cls,
        showing: Sequence[ScanExample],
        corrections: Sequence[ScanExample],
        nature: Nature,
        elsewhere: Mapping[str, Elsewhere],
    ) -> "ScanClass":
        """`elsewhere` is by reading."""
        examples = [*showing, *corrections]
        shots = [one.of_shape for one in examples]
        of_shape = LinearClassifier.learn(shots, elsewhere["of_shape"].unseen_in)
        with_intensity = None
        if 2 * sum(one.with_intensity is not None for one in showing) >= len(showing):
            shots = [one.with_intensity for one in examples if one.with_intensity]
            with_intensity = LinearClassifier.learn(shots, elsewhere["with_intensity"].unseen_in)
        return cls(nature, of_shape, with_intensity, [one.extent.size for one in showing])

    @cached_property
    def usual_size(self) -> Size | None:
        return None if self.nature is Nature.SURFACE else Size.usual(self.sizes)

    def model_for(self, scan: Scan) -> LinearClassifier:
        if scan.pyramid.has_intensity and self.with_intensity:
            return self.with_intensity
        return self.of_shape


def shots_in(arrays: Mapping[str, Array]) -> dict[str, Shot]:
    """Of a model's file, by reading."""
    return {
        reading: Shot(*(arrays[f"{reading}/{one.name}"].astype(np.float32) for one in fields(Shot)))
        for reading in READINGS
    }


def classify(
    scan: Scan, classes: Sequence[ScanClass], encoder: ScanEncoder
) -> tuple[Floats, CellFeatures]:
    """[M, C] logits, and the richest features from which they come."""
    models = [one.model_for(scan) for one in classes]
    reads_intensity = np.array([one.model_for(scan) is one.with_intensity for one in classes])
    weights = np.column_stack([model.weights for model in models])
    logits = np.empty((len(classes), len(scan.pyramid.cells)), np.float32)  # NumPy likes long rows
    for with_intensity in sorted(set(reads_intensity)):
        cells = encoder.encode(scan, with_intensity)
        readers = reads_intensity == with_intensity
        logits[readers] = cells.weighed(weights[:, readers])
    logits += np.array([[model.bias] for model in models], np.float32)
    pool_within_things(logits, cells)
    return _if_solid(logits, cells.solidity).T, cells


def chances_of(logits: Floats) -> Floats:
    """As SciPy's `expit`, which uses no vectors."""
    return 1 / (1 + np.exp(-logits.clip(-SUREST_LOGIT)))


def _if_solid(logits: Floats, solidity: Floats) -> Floats:
    """The logits of being both of a class and solid, as no example may have shown any snow."""
    chances = (chances_of(logits) * solidity).clip(LEAST_CHANCE, 1 - LEAST_CHANCE)
    return np.log(chances / (1 - chances))
