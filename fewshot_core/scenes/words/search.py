"""A search of a camera's views for things by their names, which ends in a lesson."""

from collections.abc import Mapping, Sequence
from functools import partial
from itertools import count

import numpy as np

from fewshot_core.arrays import Bools, Floats
from fewshot_core.errors import InputError, ModelError
from fewshot_core.library.lessons import as_one_lesson
from fewshot_core.library.schema import Example
from fewshot_core.scenes.affinity import Perceptron
from fewshot_core.scenes.camera.encoders import Modality, Scene
from fewshot_core.scenes.camera.model import CameraModel
from fewshot_core.scenes.camera.patches import STREAM_PATCHES
from fewshot_core.scenes.examples import Statement, as_example
from fewshot_core.scenes.known_classes import KnownClasses
from fewshot_core.scenes.level_view import LevelView
from fewshot_core.scenes.words.boxes import Boxes, Fit
from fewshot_core.scenes.words.cutting import PicturedPieces, cut_out
from fewshot_core.scenes.words.detector import Detector
from fewshot_core.scenes.words.photo import Photo
from fewshot_core.scenes.words.shortlist import Sighting, shortlist
from fewshot_core.wording import counted

LEAST_WITH_DEPTH = 0.5  # of a box; with less, its points are mostly of what is around the thing
NEEDS_COLOUR = (
    "Words need a colour camera's pictures, and some light. Teach by a click, a box or a mask."
)


class WordSearch:
    """`words` are those of each name."""

    def __init__(self, known: KnownClasses, words: Mapping[str, str], detector: Detector) -> None:
        self.views = 0  # searched so far
        self._known = known
        self._words = dict(words)
        self._detector = detector
        self._card = detector.model.card
        arrays = detector.model.arrays("fitted")
        self._rivals = arrays["rivals"].astype(np.float32)
        self._cutter = Perceptron.named("cutter", arrays)
        self._embedded = detector.embed(list(words.values()))
        self._shortlists: dict[str, list[Sighting]] = {name: [] for name in words}
        self._numbers = count(1)

    def look(self, view: LevelView) -> None:
        """A view without a picture, such as a dark one, is passed over."""
        self._known.settle(view)
        scene = self._scene(view.cloud, view.eye)
        if scene is None:
            return
        photo = Photo.of(scene)
        boxes = self._detector.boxes(photo.image)
        for row, name in enumerate(self._words):
            sighting = self._sighting(view, photo, boxes, row)
            if sighting:
                self._shortlists[name] = shortlist([*self._shortlists[name], sighting])
        self.views += 1

    def best(self) -> list[Sighting]:
        """Of each name that one sighting proves to be there."""
        shortlists = [one for one in self._shortlists.values() if one]
        proven = [one for one in shortlists if one[0].confidence >= self._card.least_proof]
        return [sighting for one in proven for sighting in one]

    def close(self) -> None:
        """Frees the detector's memory. What was found can still be taught."""
        self._detector.close()

    def teach(self, kept: Sequence[Sighting]) -> list[str]:
        """Stores all or none, so that one undo takes them back. Returns a sentence a name."""
        if not self.views:
            raise InputError(f"No view with a picture was searched. {NEEDS_COLOUR}")
        lesson = [as_example(one.cloud, one.mask, Statement(), one.eye) for one in kept]
        examples: dict[str, list[Example]] = {}
        for sighting, example in zip(kept, as_one_lesson(lesson), strict=True):
            examples.setdefault(sighting.name, []).append(example)
        faults = self._known.prototypes.add_together(examples) if kept else []
        return [self._outcome(name, len(examples.get(name, ()))) for name in self._words] + faults

    def _sighting(self, view: LevelView, photo: Photo, boxes: Boxes, row: int) -> Sighting | None:
        """The best box for one name. The other names are rivals, and keep the boxes they win."""
        others = np.delete(self._embedded, row, axis=0)
        fit = Fit(boxes, self._embedded[row], np.vstack([self._rivals, others]))
        candidates = fit.candidates()
        is_won = boxes.logits(self._embedded)[candidates].argmax(1) == row
        has_depth = photo.shares_with_depth(fit.corners[candidates]) >= LEAST_WITH_DEPTH
        confidences = (is_won & has_depth) * self._card.confidence(fit.evidence(candidates))
        if confidences.max() < self._card.least_confidence:
            return None
        box = int(candidates[confidences.argmax()])
        return Sighting(
            next(self._numbers),
            list(self._words)[row],
            float(confidences.max()),
            view.cloud,
            view.eye,
            photo,
            photo.crop(fit.corners[box]),
            partial(_mask, self._camera, self._cutter, view.cloud, view.eye, fit, box),
        )

    def _scene(self, cloud: Floats, eye: Floats) -> Scene | None:
        if self._known.sensor is None:  # the view has no points
            return None
        scene = self._camera.encoders.prepare(cloud, eye, STREAM_PATCHES)
        return scene if scene and scene.richest is Modality.CAMERA else None

    @property
    def _camera(self) -> CameraModel:
        return camera_of(self._known)

    def _outcome(self, name: str, examples: int) -> str:
        views = counted(self.views, "view")
        if examples:
            return f"Learned {counted(examples, 'example')} of {name!r} from {views}."
        if any(one.name == name for one in self.best()):
            return f"No sighting of {name!r} was kept."
        return (
            f"Found no {self._words[name]!r} in {views}, so nothing is stored as {name!r}."
            " Let the camera see one whole, try other words, or teach it by a click."
        )


def camera_of(known: KnownClasses) -> CameraModel:
    model = known.model
    if not isinstance(model, CameraModel):
        raise InputError(f"This sensor is a LiDAR. {NEEDS_COLOUR}")
    if model.encoders.richest is not Modality.CAMERA:
        raise ModelError(model.warning or f"This scene model reads no pictures. {NEEDS_COLOUR}")
    return model


def _mask(
    camera: CameraModel, cutter: Perceptron, cloud: Floats, eye: Floats, fit: Fit, box: int
) -> Bools:
    scene = camera.encoders.prepare(cloud, eye, STREAM_PATCHES)
    assert scene  # it was sighted
    mask = np.zeros(scene.valid.shape, bool)
    mask[scene.valid] = cut_out(PicturedPieces.of(camera, scene, eye), fit, box, cutter)
    return mask
