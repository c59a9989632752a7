"""Classes of things that are taught by example and labelled in point clouds."""

from functools import cached_property
from pathlib import Path

from numpy.typing import ArrayLike

from fewshot_core.errors import ModelError
from fewshot_core.io.views import View
from fewshot_core.library.prototype_cache import PrototypeCache
from fewshot_core.library.store import Library
from fewshot_core.runtime.engine import Backend, Engine
from fewshot_core.runtime.model_folder import ModelFolder
from fewshot_core.runtime.onnx_runtime import OnnxRuntimeEngine
from fewshot_core.scenes.card import SceneCard
from fewshot_core.scenes.classifier import LearnedClasses, VoxelClassifier
from fewshot_core.scenes.classifier import choose_labels as choose_labels
from fewshot_core.scenes.click_selection import USUAL_EYE, ClickSelection
from fewshot_core.scenes.encoders import Encoders
from fewshot_core.scenes.examples import MaskKind, advise, as_example
from fewshot_core.scenes.inputs import checked_cloud
from fewshot_core.scenes.pipeline import ScenePipeline
from fewshot_core.scenes.segmentation import Segmentation
from fewshot_core.scenes.support_encoder import SupportEncoder


class Segmenter:
    """`dinov2` is a folder with DINOv2-small's weights. `threshold` is the least confidence of a label."""

    def __init__(
        self,
        model: str | Path | None = None,
        library: str | Path | None = None,
        backend: Backend = "auto",
        dinov2: str | Path | None = None,
        threads: int = 0,
        threshold: float | None = None,
    ) -> None:
        folder = ModelFolder(SceneCard, model)
        self.encoders = Encoders(
            folder, backend, threads, Path(dinov2).expanduser() if dinov2 else None
        )
        self.classifier = VoxelClassifier(folder, self.encoders, backend, threads)
        self._folder = folder
        self._threads = threads
        self.threshold = threshold
        self.library = Library("scenes", library)
        support = SupportEncoder(self.encoders, self.classifier)
        self.prototypes = PrototypeCache(self.library, support.embed, support.learn)
        self._single_views = ScenePipeline(self)
        self._stream = ScenePipeline(self, in_fixed_frame=True)

    @property
    def classes(self) -> list[str]:
        return [taught.name for taught in self.learned_classes()]

    def learned_classes(self) -> LearnedClasses:
        """Those that have an example to show them; corrections alone make no class."""
        return {taught: learned for taught, learned in self.prototypes.recall().items() if learned}

    def teach(self, name: str, cloud: ArrayLike, mask: ArrayLike) -> list[str]:
        """Add an example in which `mask` marks every point of the class. Returns advice, if there is any."""
        return self.add_example(name, cloud, mask, MaskKind.ALL)

    def teach_click(
        self, name: str, cloud: ArrayLike, *clicks: ArrayLike, eye: ArrayLike = USUAL_EYE
    ) -> list[str]:
        """Add the thing under a click, x, y, z, as an example. Others of its kind may be in view."""
        return self.add_example(
            name, cloud, self.cut_out(cloud, *clicks, eye=eye).mask, MaskKind.SOME
        )

    def teach_not(self, name: str, cloud: ArrayLike, mask: ArrayLike) -> list[str]:
        """Correct a false detection: what `mask` marks is not of the class."""
        return self.add_example(name, cloud, mask, MaskKind.NOT)

    def add_example(
        self, name: str, cloud: ArrayLike, mask: ArrayLike, meaning: MaskKind
    ) -> list[str]:
        example = as_example(cloud, mask, meaning)
        if meaning is MaskKind.NOT:
            self.library.find(name)
        self.prototypes.add(name, [example])
        return advise(example)

    def cut_out(
        self, cloud: ArrayLike, *clicks: ArrayLike, eye: ArrayLike = USUAL_EYE
    ) -> ClickSelection:
        """What the clicks select in a level cloud, without what it stands on. `eye` is where the sensor is."""
        cutout = ClickSelection(self._cutter, self.encoders, cloud, eye)
        for click in clicks:
            cutout.click(click)
        return cutout

    def forget(self, name: str) -> None:
        self.library.forget(name)

    def segment(self, cloud: ArrayLike) -> Segmentation:
        """Label a level cloud, [H, W, 6], [N, 6] or [N, 3], with z up from the floor."""
        _, found = self._single_views.process(View(0.0, "", checked_cloud(cloud)))
        return found

    def push(self, t: float, cloud: ArrayLike) -> Segmentation:
        """Like `segment`, for a stream of clouds in one fixed frame: labels are steadied over time."""
        _, found = self._stream.process(View(t, "", checked_cloud(cloud)))
        return found

    @cached_property
    def _cutter(self) -> Engine:
        """On the CPU, as clicks are few and the first should not wait for TensorRT to build."""
        if "cutter" not in self._folder.card.networks:
            raise ModelError(
                f"{self._folder.path} was trained without a cutter. Teach by a box or a mask instead."
            )
        return OnnxRuntimeEngine(self._folder.network("cutter"), "cpu", self._threads)
