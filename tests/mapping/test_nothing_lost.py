"""Views, edits, saves and bad stamps in any order: an object leaves the map only for a reason.

The reasons are those of docs/map.md. This keeps its own account of what the map must hold.
"""

from dataclasses import replace
from functools import cache
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule
from support.worlds import CLASSES, Thing, look

from fewshot_core import SemanticMap
from fewshot_core.errors import InputError
from fewshot_core.library.store import TaughtClass

SENSOR = np.array([0, 0, 1.3])
# One in each direction, by the heading that shows it.
THINGS = {
    0: Thing("chair", 3, 0),
    90: Thing("table", 0, 3),
    180: Thing("sofa", -3, 0),
    270: Thing("chair", 0, -3),
}
LABELS = {taught.name: taught.label for taught in CLASSES[:3]}
headings = st.sampled_from(list(THINGS))
labels = st.sampled_from(list(LABELS.values()))


@cache
def view(heading, is_there):
    return look([THINGS[heading]] if is_there else [], SENSOR, heading, classes=CLASSES[:3])


class Robot(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.folder = TemporaryDirectory()
        self.file = Path(self.folder.name, "rooms.map")
        self.numbers = count(100)
        self.library = {one.label: replace(one, digests=(one.name,)) for one in CLASSES[:3]}
        self.forgotten = {}
        self.mapped = {}  # the id of the thing at each heading
        self.saved = None
        self.start(SemanticMap())

    def teardown(self):
        self.folder.cleanup()

    def start(self, world):
        self.world = world
        self.world.follow(lambda: tuple(self.library.values()))
        self.safe = dict(self.mapped)  # from a restart of the clock
        self.time = 1000.0
        self.show(45, views=25)

    def show(self, heading, views, is_there=True, error=0.0):
        """The view's classes are the library's. Returns the ids of the last one's objects."""
        cloud, found = view(heading, is_there) if heading in THINGS else view(0, False)
        cloud = cloud if heading in THINGS else np.full_like(cloud, np.nan)
        classes = [self.library.get(label) or self.forgotten[label] for label in LABELS.values()]
        found = replace(found, classes=tuple(classes)).only(self.library)
        for _ in range(views):
            self.time += 0.2
            ids = self.world.update(self.time + error, cloud, found, SENSOR)
        return ids

    def is_taught(self, heading):
        return LABELS[THINGS[heading].name] in self.library

    @rule(heading=headings)
    def look_at(self, heading):
        ids = self.show(heading, views=3)
        if self.is_taught(heading):
            self.mapped.setdefault(heading, *ids)

    @rule(heading=headings)
    def see_it_taken_away(self, heading):
        self.show(heading, views=6, is_there=False)
        if self.is_taught(heading):
            self.mapped.pop(heading, None)
            self.time += 60  # or it would have its id again when it turns up

    @rule(heading=headings, error=st.sampled_from([-2, -30, -1e3]), views=st.integers(1, 4))
    def late_views_of_an_empty_place(self, heading, error, views):
        self.show(45, views=5)
        self.show(heading, views, is_there=False, error=error)
        self.show(45, views=1)

    @rule(error=st.sampled_from([1, 30, 1e9]), views=st.integers(1, 4))
    def views_from_the_future(self, error, views):
        self.show(45, views, error=error)
        self.show(45, views=5)

    @rule()
    def set_the_clock_back(self):
        self.show(45, views=15)
        self.time -= 2.5
        self.show(45, views=5)

    @rule()
    def restart_the_clock(self):
        self.time = 1000.0
        self.show(45, views=25)
        self.mapped = dict(self.mapped.items() & self.safe.items())

    @rule(label=labels)
    def teach(self, label):
        if taught := self.library.get(label):
            self.library[label] = replace(
                taught, digests=(*taught.digests, str(next(self.numbers)))
            )

    @rule(label=labels)
    def remove_an_example(self, label):
        if (taught := self.library.get(label)) and len(taught.digests) > 1:
            self.library[label] = replace(taught, digests=taught.digests[:-1])

    @rule()
    def teach_a_new_class(self):
        number = next(self.numbers)
        self.library[number] = TaughtClass(f"thing {number}", number, (number,))

    @rule(label=labels)
    def rename(self, label):
        if taught := self.library.get(label):
            self.library[label] = replace(taught, name=f"name {next(self.numbers)}")

    @rule(label=labels)
    def forget_or_restore(self, label):
        if label in self.library:
            self.forgotten[label] = self.library.pop(label)
        else:
            self.library[label] = self.forgotten.pop(label)

    @rule()
    def save(self):
        self.world.save(self.file, replace=True)
        self.saved = dict(self.mapped)
        self.safe = dict(self.mapped)

    @precondition(lambda self: self.saved is not None)
    @rule()
    def another_map_tries_to_save(self):
        with pytest.raises(InputError, match="another node"):
            SemanticMap().save(self.file, replace=True)

    @precondition(lambda self: self.saved is not None)
    @rule()
    def restart_the_node(self):
        self.mapped = dict(self.saved)
        self.start(SemanticMap.load(self.file))

    @invariant()
    def it_holds_what_it_must_and_no_more(self):
        names = {
            object_id: self.library[LABELS[THINGS[heading].name]].name
            for heading, object_id in self.mapped.items()
            if self.is_taught(heading)
        }
        assert {one.id: one.name for one in self.world.objects} == names


TestAnyOrder = Robot.TestCase
TestAnyOrder.settings = settings(max_examples=25, stateful_step_count=40)
