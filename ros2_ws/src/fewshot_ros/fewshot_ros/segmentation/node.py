"""The segmentation node: points, or depth and colour images -> segmentation."""

import math
import time
from threading import Event, Thread

from fewshot_msgs.srv import TeachObject
from geometry_msgs.msg import PointStamped
from rclpy.lifecycle import State, TransitionCallbackReturn
from std_srvs.srv import Trigger

from fewshot_core import Segmenter
from fewshot_core.geometry.gravity import GravityAligner
from fewshot_core.library.editor import Editor
from fewshot_core.scenes.examples import check_example
from fewshot_core.scenes.pipeline import ScenePipeline
from fewshot_ros.common.diagnostics import MAX_SILENCE, WARN, Health
from fewshot_ros.common.frames import FloorBroadcaster, listen_to_tf
from fewshot_ros.common.library_services import LIBRARY_POLL_PERIOD, LibraryServices
from fewshot_ros.common.node import FewshotNode, reports_failure
from fewshot_ros.common.permissions import check_may_teach
from fewshot_ros.common.settings import SegmentationSettings
from fewshot_ros.common.worker import Worker
from fewshot_ros.segmentation.clicks import ClickTool
from fewshot_ros.segmentation.outputs import Outputs
from fewshot_ros.segmentation.teaching import TeachService
from fewshot_ros.segmentation.views import Arrival, ViewQueue

TF_TIMEOUT = 0.3  # seconds; a cloud often arrives before the transform of its time
MAX_WAIT = 0.2  # seconds for which the labelling thread sleeps at a time
EXPIRY_PERIOD = 1.0  # seconds between looks for a selection that was abandoned
CLICK_QUEUE_DEPTH = 10


class SegmentationNode(FewshotNode[SegmentationSettings]):
    """Three threads: the executor's receives, one labels and publishes, and a worker teaches."""

    def __init__(self) -> None:
        super().__init__("segmentation", SegmentationSettings)
        self._stopping = Event()
        self._started_at = -math.inf  # when the latest view was begun
        self._published_at = -math.inf
        self._is_labelling = False
        self._view_count = 0
        self._view_warnings: list[str] = []
        self._seconds_a_view = 0.0

    @reports_failure
    def on_configure(self, state: State) -> TransitionCallbackReturn:
        settings = self.settings
        transforms = listen_to_tf(self, moving_frames=bool(settings.fixed_frame))
        self._aligner = GravityAligner(
            transforms, settings.fixed_frame, settings.mount, TF_TIMEOUT, settings.up
        )
        self._segmenter = Segmenter(
            settings.model,
            settings.library_path(),
            settings.backend,
            settings.dinov2,
            settings.threads,
        )
        self._pipeline = ScenePipeline(self._segmenter, self._aligner, reuses_labels=True)

        self._views = ViewQueue(self, transforms, settings.unit)
        self._outputs = Outputs(self)
        self._floor = None if settings.fixed_frame else FloorBroadcaster(self)
        self._configure_teaching()

        classes = ", ".join(self._segmenter.classes) or "none yet"
        self.get_logger().info(f"Classes: {classes}. Up is from {self._aligner.source}.")
        return super().on_configure(state)

    def _configure_teaching(self) -> None:
        self._worker = Worker(self, self.diagnostics)
        editor = Editor(self._segmenter.library, check_example)
        self._library = LibraryServices(editor, self._segmenter.prototypes, self.settings)
        self._library.advertise(self._worker, "segmentation")
        poll = self._worker.timer_callback("library", self._library.refresh)
        self.create_steady_timer(LIBRARY_POLL_PERIOD, poll)

        self._clicks = ClickTool(
            self, self._segmenter, self._aligner, self._views, self._check_may_teach
        )
        self.create_input(PointStamped, "clicked_point", self._on_click, CLICK_QUEUE_DEPTH)
        self._worker.create_service(Trigger, "segmentation/clear", self._on_clear)
        expire = self._worker.timer_callback("clicked_point", self._clicks.expire)
        self.create_steady_timer(EXPIRY_PERIOD, expire)

        self._teaching = TeachService(self._segmenter, self._aligner, self._views, self._clicks)
        self._worker.create_service(TeachObject, "segmentation/teach", self._on_teach)

    def on_activate(self, state: State) -> TransitionCallbackReturn:
        self._stopping.clear()
        self._labeller = Thread(target=self._label_views, daemon=True)
        self._labeller.start()
        return super().on_activate(state)

    def on_deactivate(self, state: State) -> TransitionCallbackReturn:
        self._stopping.set()
        self._labeller.join()
        return super().on_deactivate(state)

    def on_cleanup(self, state: State) -> TransitionCallbackReturn:
        self._worker.close()
        # These hold the networks and the recent views.
        del self._teaching, self._clicks, self._library, self._views
        del self._pipeline, self._segmenter
        return super().on_cleanup(state)

    def _label_views(self) -> None:
        while not self._stopping.is_set():
            arrival = self._next_view()
            with self.diagnostics.surviving("segmentation"):
                self._announce_classes()
                if arrival:
                    self._label(arrival)
            self._is_labelling = False

    def _next_view(self) -> Arrival | None:
        """None if there is none yet, or if `max_rate` asks for a longer pause."""
        pause = self._started_at + self._min_period() - time.monotonic()
        self._stopping.wait(min(pause, MAX_WAIT))
        if pause > MAX_WAIT:
            return None
        return self._views.take(timeout=MAX_WAIT)

    def _label(self, arrival: Arrival) -> None:
        self._started_at = time.monotonic()
        self._is_labelling = True
        self._segmenter.threshold = self.settings.threshold or None
        self._pipeline.max_range = self.settings.max_range

        view, found = self._pipeline.process(arrival.decode())

        if self._stopping.is_set():
            return
        if self._floor:
            self._floor.update(arrival.header, view.pose)
        self._announce_classes()  # they may have changed meanwhile
        self._outputs.publish(arrival.header, view, found, self.settings.filter)

        self._published_at = time.monotonic()
        self._seconds_a_view = self._published_at - self._started_at
        self._view_count += 1
        self._view_warnings = [view.raw.warning, found.warning]

    def _announce_classes(self) -> None:
        self._outputs.announce(tuple(self._segmenter.prototypes.recall()))

    def _min_period(self) -> float:
        return 1 / (self.settings.max_rate or math.inf)

    def _on_click(self, click: PointStamped) -> None:
        self._worker.submit(lambda: self._clicks.click(click))

    def _on_clear(self, _: Trigger.Request, __: Trigger.Response) -> str:
        return self._clicks.clear()

    def _on_teach(self, request: TeachObject.Request, _: TeachObject.Response) -> str:
        self._check_may_teach()
        return self._teaching.teach(request)

    def _check_may_teach(self) -> None:
        check_may_teach(self.settings, self.is_active, self.get_fully_qualified_name())

    def health(self) -> Health:
        input_warning = self._views.warning()
        if input_warning:
            return Health(WARN, input_warning)
        warnings = [
            self._output_warning(),
            *self._view_warnings,
            self._aligner.warning,
            self._library.warning(bool(self._segmenter.classes), "Click something, then name it."),
            self._segmenter.encoders.warning,
        ]
        return Health.unless(warnings, f"Labelling, with up from {self._aligner.source}.")

    def _output_warning(self) -> str:
        now = time.monotonic()
        if self._is_labelling and now - self._started_at > MAX_SILENCE:
            return (
                f"Nothing is published, as one view has taken over {MAX_SILENCE:g} s."
                " Use a GPU back end, smaller views or max_range."
            )
        if not self._view_count:
            return "No view has been published yet."
        if now - self._published_at > MAX_SILENCE + self._min_period():
            return f"No view has been published for over {MAX_SILENCE:g} s."
        return ""

    def figures(self) -> dict[str, object]:
        return {
            "backend": self._segmenter.encoders.backend,
            "richest_form": self._segmenter.encoders.richest.name.lower(),
            "up": self._aligner.source,
            "views": self._view_count,
            "skipped": self._views.skipped,
            "seconds_a_view": round(self._seconds_a_view, 3),
        }
