"""What is taught, with a picture of each example, and what can be restored."""

import asyncio
from functools import partial
from time import monotonic

from nicegui import ui

from fewshot_core.errors import FewshotError
from fewshot_core.library.names import shown_name
from fewshot_core.web.drawings.drawing import css_colour
from fewshot_core.web.page import widgets
from fewshot_core.web.page.widgets import Panel, Section, box, button, heading, note
from fewshot_core.web.source import Entry, Listing, Recognizer, Thumbnail
from fewshot_core.wording import counted

USUAL_THUMBNAILS = 12  # of a class: its newest
FILLING_TIME = 0.4  # seconds, after which the list is asked for again
NO_ANSWER = "Its node does not answer."


class LibraryPanel(Panel):
    def __init__(self, recognizers: dict[str, Recognizer]) -> None:
        super().__init__()
        with self.root.classes("shelves"):
            self._shelves = [_Shelf(self, title, one) for title, one in recognizers.items()]

    async def ask(self) -> None:
        await asyncio.gather(*(shelf.refresh() for shelf in self._shelves))


class _Shelf:
    """The classes of one recogniser."""

    def __init__(self, panel: Panel, title: str, recognizer: Recognizer) -> None:
        self._panel = panel
        self._title = title
        self._recognizer = recognizer
        self._edits = recognizer.edits
        self._may_change = False
        self._unfilled: dict[Entry, ui.element] = {}  # the places for thumbnails
        self._pictures: dict[tuple[Entry, Entry | None], list[Thumbnail]] = {}
        self._forgotten: dict[str, Entry] = {}
        with box("shelf"):
            heading(title)
            self._section = Section(self._build)
        with ui.dialog() as self._renaming, box("card"):
            heading("Rename")
            self._new_name = widgets.name_field("New name", self._confirm_name).props("autofocus")
            with box("buttons"):
                button("Rename", self._confirm_name, "main")
                button("Cancel", self._renaming.close)

    async def refresh(self) -> None:
        """A few classes get their thumbnails at a time, so that a large library shows at once."""
        self._section.show(await widgets.listing_of(self._recognizer))
        deadline = monotonic() + FILLING_TIME
        while self._unfilled and monotonic() < deadline:
            entry = next(iter(self._unfilled))
            await self._fill(entry, self._unfilled.pop(entry), USUAL_THUMBNAILS)

    def _build(self, listing: Listing | None) -> None:
        self._unfilled = {}
        if listing is None:
            note(NO_ANSWER).classes("card")
            return
        self._may_change = not listing.read_only
        self._forgotten = {one.name: one for one in listing.forgotten}
        keys = map(self._key, listing.classes)
        self._pictures = {key: self._pictures[key] for key in keys if key in self._pictures}
        if listing.read_only:
            note(widgets.READ_ONLY)
        taught = [one for one in listing.classes if one.examples]
        if not taught:
            advice = f" Begin on the {self._title} tab." if self._may_change else ""
            note(f"Nothing is taught yet.{advice}").classes("card")
        for entry in taught:
            self._build_class(entry)
        if ready_made := [shown_name(one.name) for one in listing.classes if not one.examples]:
            note(f"Ready-made: {', '.join(ready_made)}.")
        if listing.forgotten:
            self._build_forgotten(listing)

    def _build_class(self, entry: Entry) -> None:
        name = shown_name(entry.name)
        with box("card"):
            with box("line"):
                widgets.swatch(css_colour(entry.label))
                with box("grow"):
                    heading(name, 3)
                    note(counted(entry.examples, "example"))
                if self._may_change:
                    undo = partial(self._panel.change, self._edits.undo, entry.name)
                    forget = partial(self._panel.change, self._edits.forget, entry.name)
                    widgets.icon_button("edit", f"Rename {name}", partial(self._rename, entry))
                    widgets.icon_button("undo", f"Undo the last lesson of {name}", undo)
                    widgets.icon_button("delete", f"Remove {name}", forget)
            tiles = box("tiles")
        if self._key(entry) in self._pictures:
            self._build_tiles(entry, tiles)
        else:
            self._unfilled[entry] = tiles

    def _build_forgotten(self, listing: Listing) -> None:
        with box("card"):
            heading("Removed", 3)
            for entry in listing.forgotten:
                with box("line"):
                    ui.label(shown_name(entry.name)).classes("grow")
                    note(counted(entry.examples, "example") if entry.examples else "ready-made")
                    if self._may_change:
                        restore = partial(self._panel.change, self._edits.restore, entry.name)
                        made = button("Restore", restore, icon="history")
                        made.props["aria-label"] = f"Restore {shown_name(entry.name)}"

    def _key(self, entry: Entry) -> tuple[Entry, Entry | None]:
        """Any change of its examples changes one of the two counts."""
        return entry, self._forgotten.get(entry.name)

    async def _fill(self, entry: Entry, tiles: ui.element, count: int) -> None:
        key = self._key(entry)
        first = max(entry.examples - count, 0) + 1
        try:
            self._pictures[key] = await asyncio.to_thread(
                self._recognizer.thumbnails, entry.name, first
            )
        except FewshotError as error:
            with tiles:
                note(str(error)).classes("wide")
        else:
            if not tiles.is_deleted:
                self._build_tiles(entry, tiles)

    def _build_tiles(self, entry: Entry, tiles: ui.element) -> None:
        thumbnails = self._pictures[self._key(entry)]
        with tiles.clear():
            for one in thumbnails:
                meaning = f"example {one.number} of {shown_name(entry.name)}"
                with box("tile correction" if one.is_correction else "tile"):
                    widgets.picture(one.uri, meaning)
                    ui.label(f"{one.number}{': correction' * one.is_correction}").classes("caption")
                    if self._may_change:
                        remove = partial(self._remove, entry, one.number, tiles)
                        widgets.icon_button("close", f"Remove {meaning}", remove)
            if len(thumbnails) < entry.examples:
                button("Show all", partial(self._fill, entry, tiles, entry.examples))

    async def _remove(self, entry: Entry, number: int, tiles: ui.element) -> None:
        """This numbers the others anew, so none may be tapped until they are shown again."""
        if "busy" not in tiles.classes:
            tiles.classes("busy")
            if not await self._panel.change(self._edits.remove, entry.name, [number]):
                tiles.classes(remove="busy")

    async def _rename(self, entry: Entry) -> None:
        self._new_name.value = entry.name
        new_name = await self._renaming
        if new_name and new_name != entry.name:
            await self._panel.change(self._edits.rename, entry.name, new_name)

    def _confirm_name(self) -> None:
        self._renaming.submit(self._new_name.value.strip())
