"""Teaching a thing by its name: candidates arrive, and each is kept or dropped."""

from collections.abc import Callable
from functools import partial

from nicegui import ui

from fewshot_core.scenes.words.verdict import Verdict
from fewshot_core.viz.sightings import Glimpse, Progress
from fewshot_core.web.drawings.drawing import data_uri
from fewshot_core.web.page import widgets
from fewshot_core.web.page.widgets import Panel, Section, box, button, heading, note
from fewshot_core.web.source import Scenes
from fewshot_core.wording import counted

LOADING = "Loading the model. The first time, it is fetched, which can take minutes."


class WordsCard:
    """`on_learned` gets the class's name, and what was said of it."""

    def __init__(
        self, panel: Panel, scenes: Scenes, on_learned: Callable[[str, str], None]
    ) -> None:
        self.is_of_use = False
        self._panel = panel
        self._scenes = scenes
        self._on_learned = on_learned
        self._verdict: Verdict | None = None
        self._progress = Progress()  # the search's thread replaces it
        self._shown: tuple[Glimpse, ...] = ()
        self._dropped = set[int]()
        with box("card") as self.card:
            with box("stack") as self._question:
                heading("Or just name it")
                note("The robot looks for examples itself, and you choose which to keep.")
                self._words = widgets.name_field("Look for, in English", self._search)
                self._name = widgets.name_field("Call it (optional)", self._search)
                button("Look for it", self._search, icon="search")
            with box("stack") as self._review:
                self._title = ui.label().classes("heading-2")
                self._bar = ui.linear_progress(show_value=False).props("indeterminate rounded")
                self._state = note("").props("role=status")
                self._candidates = Section(self._build_candidates, "tiles")
                with box("buttons"):
                    self._keep_button = button("Teach", self._keep, "main")
                    button("Cancel", self.cancel)

    @property
    def is_searching(self) -> bool:
        return self._verdict is not None

    def refresh(self, has_picture: bool = True) -> None:
        progress = self._progress
        is_open = bool(self._verdict and not self._verdict.is_given)
        self.is_of_use = has_picture or self.is_searching
        self._question.visible = not self.is_searching
        self._review.visible = self.is_searching
        self._bar.visible = progress.is_watching or not is_open
        self._state.text = _described(progress) if is_open else "Finishing."
        self._shown = tuple(sorted(progress.glimpses))  # by number, so that a new one comes last
        self._candidates.show(self._shown)
        self._keep_button.text = f"Teach {counted(len(self._kept()), 'example')}"
        self._keep_button.enabled = is_open and bool(self._kept())

    def cancel(self) -> None:
        if self._verdict:
            self._verdict.cancel()

    async def _search(self) -> None:
        words = self._words.value.strip()
        if self.is_searching or not words:
            return
        name = self._name.value.strip() or words
        self._title.text = f"Looking for “{words}”"
        self._progress = Progress()
        self._dropped.clear()
        self._verdict = Verdict()
        teach = self._scenes.teach_words
        try:
            answer = await self._panel.attempt(teach, name, words, self._note, self._verdict)
        finally:
            self.cancel()  # if the server is ending, which would wait for the search's thread
            self._verdict = None
        if answer:
            self._words.value = self._name.value = ""
            self._on_learned(name, answer)

    def _note(self, progress: Progress) -> None:
        self._progress = progress

    def _build_candidates(self, glimpses: tuple[Glimpse, ...]) -> None:
        for place, glimpse in enumerate(glimpses, 1):
            with box("tile candidate"):
                is_kept = glimpse.number not in self._dropped
                tick = ui.checkbox(value=is_kept, on_change=partial(self._toggle, glimpse.number))
                tick.props["aria-label"] = f"Keep candidate {place}"
                widgets.picture(data_uri("image/jpeg", glimpse.picture), "")
                ui.label(f"{glimpse.confidence:.0%}").classes("caption")

    def _toggle(self, number: int) -> None:
        self._dropped ^= {number}
        self.refresh()

    def _kept(self) -> list[int]:
        return [one.number for one in self._shown if one.number not in self._dropped]

    def _keep(self) -> None:
        if self._verdict and self._kept():
            self._verdict.keep(self._kept())


def _described(progress: Progress) -> str:
    if not progress.views:
        return LOADING
    searched = f"{counted(progress.views, 'view')} searched."
    if progress.glimpses:
        return f"{searched} Tap a wrong picture to drop it."
    return f"{searched} Nothing yet: let the camera see one."
