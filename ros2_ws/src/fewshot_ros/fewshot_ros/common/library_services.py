"""The services that list and change what is taught. Anyone on the network may call them, so none takes a path."""

from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from fewshot_msgs.srv import (
    ExportClasses,
    Forget,
    ImportClasses,
    ListClasses,
    Rename,
    Restore,
    Undo,
)

from fewshot_core.errors import InputError
from fewshot_core.library.editor import Editor
from fewshot_ros.common.messages import class_message
from fewshot_ros.common.recognition import Recognition

LARGEST_TRANSFER = 200_000_000  # bytes


class LibraryServices:
    def __init__(self, job: Recognition[Any], editor: Editor) -> None:
        self._job, self._editor = job, editor
        job.offer(ListClasses, "list", self._list)
        job.offer(ExportClasses, "export", self._export)
        self._offer_change(ImportClasses, "import", self._import)
        self._offer_change(
            Rename, "rename", lambda request: editor.rename(request.name, request.new_name)
        )
        self._offer_change(Forget, "forget", lambda request: editor.forget(request.name))
        self._offer_change(Undo, "undo", lambda request: editor.undo(request.name))
        self._offer_change(Restore, "restore", lambda request: editor.restore(request.name))

    def _offer_change(self, kind: type, name: str, change: Callable[[Any], str]) -> None:
        def work(request: Any, _: Any) -> str:
            self._job.check_may_change()
            return change(request)

        self._job.offer(kind, name, work)

    def _list(self, _: ListClasses.Request, response: ListClasses.Response) -> str:
        response.classes = [class_message(*one) for one in self._editor.classes()]
        response.forgotten = [class_message(*one) for one in self._editor.classes(forgotten=True)]
        return ", ".join(taught.name for taught in response.classes) or "Nothing is taught yet."

    def _export(self, request: ExportClasses.Request, response: ExportClasses.Response) -> str:
        if not self._job.settings.allow_export:
            raise InputError(
                "Examples may hold pictures of your rooms, so this node does not hand them out. Run the export on its"
                " machine without --node, or start it with allow_export:=true."
            )
        with TemporaryDirectory() as folder:
            message = self._editor.export_to(file := Path(folder, "export"), request.names)
            check_transfer(file.stat().st_size)
            response.data.frombytes(file.read_bytes())
        return message

    def _import(self, request: ImportClasses.Request) -> str:
        check_transfer(len(request.data))
        with TemporaryDirectory() as folder:
            (file := Path(folder, "import")).write_bytes(request.data)
            try:
                return self._editor.import_from(file, request.names)
            except InputError as error:
                raise InputError(str(error).replace(str(file), "what was sent")) from error


def check_transfer(size: int) -> None:
    if size > LARGEST_TRANSFER:
        raise InputError(
            f"That is {size // 10**6} MB, and a service carries {LARGEST_TRANSFER // 10**6}."
            " Run the command on the node's machine, without --node."
        )
