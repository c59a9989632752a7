"""Runs the scan network: what each cell of a scan is like, and where its object's centre is."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fewshot_core.arrays import Bools, Floats, Ints, row_lengths
from fewshot_core.errors import InputError
from fewshot_core.kernels import kernel, step
from fewshot_core.runtime.backends import open_engine
from fewshot_core.runtime.engine import Backend
from fewshot_core.runtime.model_folder import ModelFolder
from fewshot_core.scenes.examples import NO_VALID_POINT
from fewshot_core.scenes.inputs import has_return, valid_points
from fewshot_core.scenes.lidar.card import ScanCard
from fewshot_core.scenes.lidar.contrast import local_contrast
from fewshot_core.scenes.lidar.descriptors import INTENSITY
from fewshot_core.scenes.lidar.pyramid import Pyramid, build_pyramid

# The weights of a cell's features, beside 1 for its class signature and its contrast.
NETWORK_GAIN = 1.5
DESCRIPTOR_GAIN = 0.3

FAINTEST_LOGIT = -50.0  # beside the greatest; fainter ones end as subnormal numbers, which are slow


@dataclass(frozen=True)
class Scan:
    valid: Bools  # shaped like the cloud
    points: Floats  # [N, 3 or more] those that are valid
    pyramid: Pyramid

    @classmethod
    def of(cls, cloud: Floats, valid: Bools | None = None) -> "Scan":
        valid = has_return(cloud) if valid is None else valid
        if not valid.any():
            raise InputError(NO_VALID_POINT)
        points = valid_points(cloud, valid)
        return cls(valid, points, build_pyramid(points))

    def shares(self, marked: Bools) -> Floats:
        """How much of each cell a mask over the cloud covers."""
        cells = self.pyramid.cells
        return np.bincount(cells.of_finer, marked[self.valid]) / cells.points


class Part(NamedTuple):
    """Some columns of the cells' features."""

    values: Floats  # [M, d]
    gain: Floats | float = 1.0  # for all, or [M]


@dataclass(frozen=True)
class CellFeatures:
    parts: list[Part]  # of the features on which taught classes are fitted; they are never joined
    signatures: Floats  # [M, K] unit vectors: the roots of the training classes' probabilities
    thingness: Floats  # [M] the chance of being part of a separate thing, not of a surface
    solidity: Floats  # [M] the chance of being part of the place, and no nuisance
    centres: Floats  # [M, 3] positions, moved along the ground to the middle of their thing

    def features(self, cells: Ints) -> Floats:
        """[len(cells), D]."""
        rows = [
            values[cells].T * np.broadcast_to(gain, len(values))[cells]
            for values, gain in self.parts
        ]
        return np.vstack(rows).T.astype(np.float32, order="C")

    def weighed(self, weights: Floats) -> Floats:
        """[C, M] the features of all cells, times [D, C] weights."""
        ends = np.cumsum([values.shape[1] for values, _ in self.parts])
        sums = np.zeros((weights.shape[1], len(self.centres)), np.float32)
        for (values, gain), own in zip(self.parts, np.split(weights, ends), strict=False):
            sums += gain * (own.T.astype(np.float32) @ values.T)
        return sums


class ScanEncoder:
    def __init__(self, folder: ModelFolder[ScanCard], backend: Backend, threads: int) -> None:
        self._engine = open_engine(folder.network("scan"), backend, threads)
        card = folder.card
        self._is_thing = np.isin(card.trained_classes, card.thing_classes)
        self._is_solid = ~np.isin(card.trained_classes, card.nuisance_classes)

    @property
    def backend(self) -> str:
        return self._engine.backend

    def encode(self, scan: Scan, with_intensity: bool) -> CellFeatures:
        inputs = scan.pyramid.network_inputs(with_intensity)
        outputs = self._engine.run(**inputs)
        signatures = _roots_of_softmax_terms(outputs["logits"])
        thingness, solidity = _normalise(signatures, self._is_thing, self._is_solid)
        intensity = inputs["descriptors0"][:, INTENSITY.start]
        centres = inputs["positions0"].copy()
        for axis, shift in enumerate(outputs["to_centre"].T):
            centres[:, axis] += shift
        parts = [
            Part(signatures),
            Part(outputs["features"], NETWORK_GAIN / (row_lengths(outputs["features"]) + 1e-9)),
            Part(inputs["descriptors0"], DESCRIPTOR_GAIN),
            Part(inputs["descriptors1"].take(inputs["parents1"], axis=0), DESCRIPTOR_GAIN),
            Part(local_contrast(scan.pyramid, intensity, signatures)[:, None]),
        ]
        return CellFeatures(parts, signatures, thingness, solidity, centres)


def _roots_of_softmax_terms(logits: Floats) -> Floats:
    """In the logits' own memory, as they are a scan's largest array."""
    terms = np.require(logits, np.float32, ["C", "W"])
    _halve_below_greatest(terms)
    return np.exp(terms, out=terms)


@kernel("f4[:, ::1]", writes="logits")
def _halve_below_greatest(logits: Floats) -> None:
    """Each logit becomes half of its distance below its cell's greatest."""
    for cell in range(len(logits)):
        greatest = _greatest_in_row(logits, cell)
        for kind in range(logits.shape[1]):
            below = max(logits[cell, kind] - greatest, np.float32(FAINTEST_LOGIT))
            logits[cell, kind] = np.float32(0.5) * below


@step
def _greatest_in_row(values: Floats, row: int) -> np.float32:
    """Compared as integers, because the compiler makes no vector loop of a float maximum."""
    greatest = np.int32(-(2**31))
    for column in range(values.shape[1]):
        bits = np.float32(values[row, column]).view(np.int32)
        greatest = max(greatest, _in_order(bits))
    return np.int32(_in_order(greatest)).view(np.float32)


@step
def _in_order(bits: np.int32) -> np.int32:
    """A float's bits as an integer of the same rank, or back."""
    return np.int32(bits ^ 2**31 - 1 if bits < 0 else bits)


@kernel("f4[:, ::1], b1[::1], b1[::1]", writes="roots")
def _normalise(roots: Floats, is_thing: Bools, is_solid: Bools) -> tuple[Floats, Floats]:
    """Each row gets unit length. Returns the shares of its squares that are things, and solid."""
    thingness, solidity = np.empty(len(roots), np.float32), np.empty(len(roots), np.float32)
    for cell in range(len(roots)):
        total = of_things = of_solids = np.float32(0)
        for kind in range(roots.shape[1]):
            term = roots[cell, kind] * roots[cell, kind]
            total += term
            of_things += term * np.float32(is_thing[kind])
            of_solids += term * np.float32(is_solid[kind])
        thingness[cell], solidity[cell] = of_things / total, of_solids / total
        scale = np.float32(1) / np.sqrt(total)
        for kind in range(roots.shape[1]):
            roots[cell, kind] *= scale
    return thingness, solidity
