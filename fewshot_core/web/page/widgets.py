"""The few parts that all panels are made of. Users' text goes into them as text."""

import asyncio
from collections.abc import Callable
from typing import Any, Generic, ParamSpec, TypeVar

from nicegui import ui

from fewshot_core.errors import FewshotError
from fewshot_core.library.names import MAX_NAME_LENGTH
from fewshot_core.web.source import Listing, Recognizer, Status

T = TypeVar("T")
P = ParamSpec("P")
NOTICE_TIME = 8000  # milliseconds
READ_ONLY = "The library is read_only, so nothing can be taught or changed from here."

Placeholder = tuple[str, str, str]  # an icon or "" for a spinner, a title, and the remedy


class Section(ui.element, Generic[T]):
    """It is built anew only when its state changes, so that focus and typing are left alone."""

    def __init__(self, build: Callable[[T], None], classes: str = "stack") -> None:
        super().__init__()
        self.classes(classes)
        self._build = build
        self._state: list[T] = []

    def show(self, state: T) -> None:
        if self._state != [state]:
            self._state = [state]
            self.clear()
            with self:
                self._build(state)


class Panel:
    """The content of one tab. Only the one in front is kept up to date."""

    def __init__(self) -> None:
        self.root = ui.element().classes("panel")

    def set_in_front(self, is_in_front: bool) -> None:
        self.root.visible = is_in_front

    async def draw(self) -> None:
        """Many times a second."""

    def refresh(self) -> None:
        """A few times a second, from what has been heard."""

    async def ask(self) -> None:
        """As often, for what takes a call. A node may be slow to answer."""

    def leave(self) -> None:
        """The browser has gone for good."""

    async def attempt(self, work: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T | None:
        """Off the event loop. A refusal is shown, and gives None."""
        try:
            return await asyncio.to_thread(work, *args, **kwargs)
        except FewshotError as error:
            self.tell(str(error), is_refusal=True)
            return None

    async def change(self, edit: Callable[P, str], *args: P.args, **kwargs: P.kwargs) -> bool:
        """Shows the answer, and returns whether it was done."""
        answer = await self.attempt(edit, *args, **kwargs)
        if answer:
            self.tell(answer)
        return answer is not None

    def tell(self, message: str, is_refusal: bool = False) -> None:
        if not self.root.is_deleted:
            with self.root:
                style = "notice refusal" if is_refusal else "notice"
                ui.notify(message, classes=style, close_button="OK", timeout=NOTICE_TIME)


async def listing_of(recognizer: Recognizer) -> Listing | None:
    """None while its node does not answer. The status says why."""
    if not recognizer.latest_status().is_heard:
        return None
    try:
        return await asyncio.to_thread(recognizer.listing)
    except FewshotError:
        return None


def box(classes: str) -> ui.element:
    return ui.element().classes(classes)


def heading(text: str, level: int = 2) -> None:
    ui.label(text).classes(f"heading-{level}").props(f"role=heading aria-level={level}")


def note(text: str) -> ui.label:
    return ui.label(text).classes("note")


def button(
    text: str, on_click: Callable[..., Any], style: str = "plain", icon: str = ""
) -> ui.button:
    """`style` is main, plain or danger."""
    made = ui.button(text, on_click=on_click, color=None, icon=icon or None)
    return made.props("no-caps unelevated").classes(style)


def icon_button(icon: str, meaning: str, on_click: Callable[..., Any]) -> ui.button:
    made = ui.button(on_click=on_click, color=None, icon=icon).props("flat round")
    made.props.update({"aria-label": meaning, "title": meaning})
    return made.classes("icon")


def name_field(label: str, on_enter: Callable[..., Any], value: str = "") -> ui.input:
    field = ui.input(label, value=value).on("keydown.enter", on_enter)
    field.props(f"outlined maxlength={MAX_NAME_LENGTH} autocomplete=off autocapitalize=none")
    return field


def swatch(colour: str) -> None:
    box("swatch").style(f"background: {colour}")


def picture(uri: str, meaning: str) -> None:
    ui.element("img").props.update({"src": uri, "alt": meaning})


def placeholder(state: Placeholder | None) -> None:
    """In place of a drawing."""
    if state:
        icon, title, remedy = state
        with box("placeholder").props("role=status"):
            ui.icon(icon) if icon else ui.spinner(size="lg")
            heading(title)
            note(remedy)


def waiting(status: Status, node: str, icon: str, title: str) -> Placeholder:
    """What a running node lacks is said above the panel."""
    if status.level == "absent":
        return icon, f"No {node} node", status.message
    return "", title, ""


def waiting_for_a_view(status: Status) -> Placeholder:
    return waiting(status, "segmentation", "videocam_off", "Waiting for a view")
