"""ROS 1 and ROS 2 bags, read without ROS."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from rosbags.highlevel import AnyReader
from rosbags.typesys import Stores, get_typestore

from fewshot_core.errors import InputError
from fewshot_core.geometry.stamps import seconds
from fewshot_core.io.limits import MOST_BYTES
from fewshot_core.io.memory_cap import memory_capped


class Recorded(NamedTuple):
    topic: str
    at: float  # the time of recording
    message: Any

    @property
    def time(self) -> float:
        """Its stamp, or the time of recording where that is zero."""
        return seconds(self.message.header.stamp) or self.at


class Bag:
    def __init__(self, path: Path) -> None:
        self.path = path
        with self._opened() as reader:
            self._types = {one.topic: one.msgtype for one in reader.connections}
            self.counts = {topic: info.msgcount for topic, info in reader.topics.items()}

    def topics(self, *types: str) -> list[str]:
        """Those that have a message of one of these types, such as "Image"."""
        return sorted(
            topic
            for topic, kind in self._types.items()
            if kind.split("/")[-1] in types and self.counts[topic]
        )

    def contents(self) -> str:
        return (
            ", ".join(
                f"{topic} ({self.counts[topic]} {kind})"
                for topic, kind in sorted(self._types.items())
            )
            or "nothing"
        )

    def read(self, *topics: str) -> Iterator[Recorded]:
        with self._opened() as reader:
            connections = [one for one in reader.connections if one.topic in topics]
            messages = reader.messages(connections)
            while connections and (
                message := _unpack_next(messages)
            ):  # no connections would mean all
                connection, at, raw = message
                yield Recorded(
                    connection.topic, at / 1e9, reader.deserialize(raw, connection.msgtype)
                )

    def first(self, topic: str) -> Any:
        for recorded in self.read(topic):
            return recorded.message
        raise InputError(
            f"{self.path} lists {topic} but holds no message of it. Run 'ros2 bag reindex' on it."
        )

    def choose(self, candidates: list[str], wanted: str | None, what: str) -> str:
        chosen = [
            topic for topic in candidates if wanted is None or topic.strip("/") == wanted.strip("/")
        ]
        if len(chosen) == 1:
            return chosen[0]
        if candidates:
            raise InputError(
                f"Choose a topic of {self.path} with --topic: {', '.join(candidates)}."
            )
        raise InputError(
            f"{self.path} holds no {what}. Record that topic of the driver. It holds {self.contents()}."
        )

    @contextmanager
    def _opened(self) -> Iterator[AnyReader]:
        try:
            reader = AnyReader([self.path], default_typestore=get_typestore(Stores.ROS2_HUMBLE))
            with memory_capped(MOST_BYTES):  # a bag without an index is unpacked to make one
                reader.open()
            with closing(reader):
                yield reader
        except MemoryError as error:
            too_much = f"more than the free memory, or than the limit of {MOST_BYTES:,} bytes"
            raise InputError(
                f"A message of {self.path} unpacks to {too_much}. Record smaller clouds."
            ) from error
        except (
            Exception
        ) as error:  # damage shows as errors of many kinds, from SQLite to the decompressors
            raise InputError(
                f"Cannot read the bag {self.path}: {error}. Check that it is whole."
            ) from error


def _unpack_next(messages: Iterator[Any]) -> Any:
    with memory_capped(MOST_BYTES):
        return next(messages, None)


def is_bag(path: Path) -> bool:
    return path.is_dir() or path.suffix.lower() in (".bag", ".mcap", ".db3")
