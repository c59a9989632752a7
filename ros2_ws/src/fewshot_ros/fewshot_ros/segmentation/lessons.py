"""The segmentation/teach service: one example, from clicks, a box, a mask or a labelled cloud."""

from typing import Any

from fewshot_msgs.srv import TeachObject
from std_msgs.msg import Header

from fewshot_core import Segmenter
from fewshot_core.arrays import Bools, Floats
from fewshot_core.errors import InputError
from fewshot_core.geometry.stamps import seconds
from fewshot_core.io.images import decode_mask
from fewshot_core.scenes.examples import MaskKind, verdict
from fewshot_core.scenes.selection import LevelView
from fewshot_ros.common.recognition import Recognition
from fewshot_ros.segmentation.clicks import Clicks
from fewshot_ros.segmentation.views import Arrival, Views, arrival_of


class ObjectLessons:
    def __init__(self, job: Recognition[Any], segmenter: Segmenter, views: Views) -> None:
        self._job, self._segmenter, self._views = job, segmenter, views
        self._clicks = Clicks(
            job, segmenter, lambda: self._levelled(self._recent()[-1])
        )  # a paused bag's will do
        job.offer(TeachObject, "teach", self._teach)

    def _teach(self, request: TeachObject.Request, _: TeachObject.Response) -> str:
        self._job.check_may_teach()
        cloud, mask, meaning = (given := self._given(request)) or self._clicked()
        meaning = MaskKind.NOT if request.not_this else meaning
        advice = self._segmenter.add_example(request.name, cloud, mask, meaning)
        if not given:
            self._clicks.clear()
        return " ".join(
            filter(None, [verdict(request.name, mask, meaning), *advice, self._job.aligner.warning])
        )

    def _clicked(self) -> tuple[Floats, Bools, MaskKind]:
        cutout = self._clicks.selected()
        return cutout.cloud, cutout.mask, MaskKind.SOME

    def _given(self, request: TeachObject.Request) -> tuple[Floats, Bools, MaskKind] | None:
        centre, size = ([part.x, part.y, part.z] for part in (request.box_center, request.box_size))
        box = any(centre + size)
        mask = request.mask.width or request.mask.data
        cloud = request.cloud.width or request.cloud.data
        if sum(map(bool, [box, mask, cloud])) > 1:
            raise InputError(
                "Say what to teach with only one of a box, a mask and a labelled cloud."
            )
        if cloud:
            view = self._levelled(arrival_of(request.cloud))
            return view.cloud, view.labelled(), MaskKind.ALL
        if mask:
            view = self._levelled(self._stamped(request.mask.header))
            return view.cloud, view.in_image(decode_mask(request.mask)), MaskKind.ALL
        if box:
            view = self._levelled(self._stamped(Header()))
            return view.cloud, view.in_box(centre, size), MaskKind.SOME
        return None

    def _stamped(self, wanted: Header) -> Arrival:
        """For a stamp of zero, the newest."""
        if not seconds(wanted.stamp):
            return self._recent(current=True)[-1]
        if not (matching := [one for one in self._recent() if one.header.stamp == wanted.stamp]):
            raise InputError(
                "No recent view has the mask's stamp. Use one from `segmentation`, or zero for the newest."
            )
        return matching[-1]

    def _recent(self, current: bool = False) -> list[Arrival]:
        if not (arrivals := self._views.recent()) or (current and self._views.is_silent):
            raise InputError(
                f"There is no current view to teach from. {self._views.complaint() or 'Wait for the sensor.'}"
            )
        return arrivals

    def _levelled(self, arrival: Arrival) -> LevelView:
        return LevelView.by(self._job.aligner, arrival.decode())
