"""Edits the gestures of a running recogniser, which has the ready-made ones beside its library."""

from fewshot_core.gestures.examples import check_example
from fewshot_core.gestures.recognizer import GestureRecognizer
from fewshot_core.library.editor import Editor


class GestureEditor(Editor):
    def __init__(self, recognizer: GestureRecognizer) -> None:
        super().__init__(recognizer.library, check_example)
        self._recognizer, self._switched_off = recognizer, set[str]()

    def classes(self, forgotten: bool = False) -> list[tuple[int, str, int]]:
        """A ready-made gesture has the label 0, and no examples."""
        stored = super().classes(forgotten)
        others = set(self._switched_off if forgotten else self._recognizer.ready_made) - {
            name for _, name, _ in stored
        }
        return [(0, name, 0) for name in sorted(others)] + stored

    def forget(self, name: str) -> str:
        if (0, name, 0) not in self.classes():
            return super().forget(name)
        self._recognizer.switch_off(name)
        self._switched_off.add(name)
        return f"{name!r} is off until 'restore' or the next start; switched_off keeps it off."

    def restore(self, name: str) -> str:
        if name not in self._switched_off:
            return super().restore(name)
        self._recognizer.switch_on(name)
        self._switched_off.remove(name)
        return f"{name!r} is on again."
