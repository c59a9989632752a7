"""What the gesture and segmentation nodes share: a library, the services on it, and a way to level their input."""

from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from fewshot_msgs.msg import TaughtClass
from fewshot_msgs.srv import Forget, ListClasses
from pydantic import Field
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.task import Future

from fewshot_core.clouds.levelling import Leveller
from fewshot_core.clouds.mount import read_mount
from fewshot_core.errors import FewshotError
from fewshot_core.library.store import default_library
from fewshot_core.runtime.engine import Backend
from fewshot_core.settings import Settings
from fewshot_ros.inputs import listen_to_tf
from fewshot_ros.node import FewshotNode


class RecognizerSettings(Settings):
    library: str = Field("", description="File of the taught examples. Empty: fewshot/library.db in the user's data.")
    model: str = Field("", description="A model folder. Empty: the shipped one.")
    backend: Backend = Field("auto", description="auto, tensorrt, cuda or cpu. auto takes the fastest that works.")
    threshold: float = Field(0.0, ge=0, lt=1, description="Least confidence that is reported. 0: the model's own.")
    fixed_frame: str = Field("", description="A TF frame with z up from the floor, in which to level the input.")
    mount: str = Field("", description="A mount file, to level the input by when there is no fixed_frame.")

    def library_path(self) -> Path:
        return Path(self.library) if self.library else default_library()


class RecognizerNode(FewshotNode):
    def __init__(self, name: str, output: str) -> None:
        super().__init__(name)
        self._output, self._teacher = output, ThreadPoolExecutor(1)
        self._wake = self.create_guard_condition(lambda: None)
        self.waiting_calls = ReentrantCallbackGroup()  # calls that wait here hold up no subscription
        self.offer(Forget, "forget", lambda request, _: self.forget(request.name))
        self.offer(ListClasses, "list", self._list)

    def classes(self) -> list[TaughtClass]:
        raise NotImplementedError

    def forget(self, name: str) -> str:
        raise NotImplementedError

    def close(self) -> None:
        self._teacher.shutdown(cancel_futures=True)

    def make_leveller(self, settings: RecognizerSettings) -> Leveller:
        leveller = Leveller(read_mount(settings.mount) if settings.mount else None, settings.fixed_frame)
        if settings.fixed_frame:
            listen_to_tf(self, leveller.transforms)
        return leveller

    def offer(self, kind: type, name: str, work: Callable[[Any, Any], str]) -> None:
        """A service whose work, given the request and the response, returns the message."""

        async def serve(request: Any, response: Any) -> Any:
            response.success, response.message = await self.attempt(lambda: work(request, response))
            return response

        self.create_service(kind, f"{self._output}/{name}", serve, callback_group=self.waiting_calls)

    def attempt(self, work: Callable[[], str]) -> Awaitable[tuple[bool, str]]:
        """Whether the work succeeded, and its message. It runs aside, so that the output never stalls."""
        outcome = Future(executor=self.executor)

        def run() -> None:
            result = False, "The node failed unexpectedly; its log has the details."
            with self.surviving("service"):
                try:
                    result = True, work()
                except FewshotError as error:
                    result = False, str(error)
            outcome.set_result(result)
            self._wake.trigger()

        self._teacher.submit(run)
        return outcome

    def _list(self, _: ListClasses.Request, response: ListClasses.Response) -> str:
        response.classes = self.classes()
        return ", ".join(taught.name for taught in response.classes) or "Nothing is taught yet."
