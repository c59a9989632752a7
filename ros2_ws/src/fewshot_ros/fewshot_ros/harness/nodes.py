"""Runs the real nodes as processes on this machine alone, for the demo, replays and tests."""

import os
import signal
import subprocess
import uuid
from collections.abc import Mapping, Sequence
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from typing import Any, TypeVar

import yaml
from ament_index_python.packages import get_package_prefix, get_package_share_directory
from rclpy.qos import QoSProfile

from fewshot_ros.client.client import Client

T = TypeVar("T")
SHARE = Path(get_package_share_directory("fewshot_ros"))
PATIENCE = 90.0  # seconds; a first start on a busy machine is slow
PRIVATE_DOMAINS = range(60, 100)


class NodeHarness(Client):
    """A context manager, with its own namespace and a scratch folder."""

    def __init__(self, namespace: str = "") -> None:
        _stay_on_loopback()
        super().__init__(namespace or f"/harness_{uuid.uuid4().hex[:8]}", PATIENCE)
        self._scratch = TemporaryDirectory(prefix="fewshot-")
        self.folder, self.processes = Path(self._scratch.name), dict[str, subprocess.Popen[bytes]]()

    def __enter__(self) -> "NodeHarness":
        return self

    def __exit__(self, *_: object) -> None:
        for name in list(self.processes):
            self.stop(name)
        self.close()
        self._scratch.cleanup()

    def start(
        self,
        name: str,
        program: Sequence[str] = (),
        remaps: Mapping[str, str] = {},
        **parameters: Any,
    ) -> None:
        """With the shipped parameter file, as the launch files do, and a scratch library unless one is given.

        A name such as "left/radar" puts the node in a namespace. `program` runs in place of its executable.
        """
        values = {
            key: str(value) if isinstance(value, Path) else value
            for key, value in parameters.items()
        }
        own, node = self.folder / f"{name}.yaml", PurePosixPath(self.namespace, name)
        own.parent.mkdir(exist_ok=True)
        own.write_text(
            yaml.safe_dump(
                {
                    f"/**/{node.name}": {
                        "ros__parameters": {"library": str(self.folder / "library.db")} | values
                    }
                }
            )
        )
        files = [
            word
            for path in (SHARE / "launch/parameters.yaml", own)
            for word in ("--params-file", str(path))
        ]
        program = program or [
            str(Path(get_package_prefix("fewshot_ros"), "lib/fewshot_ros", node.name))
        ]
        with (self.folder / f"{name}.log").open("ab") as log:
            command = [*program, "--ros-args", "-r", f"__ns:={node.parent}", *files]
            command += [word for old, new in remaps.items() for word in ("-r", f"{old}:={new}")]
            environment = os.environ | {"ROS_LOG_DIR": str(self.folder)}
            self.processes[name] = subprocess.Popen(
                command, stdout=log, stderr=log, env=environment, start_new_session=True
            )

    def stop(self, name: str, how: int = signal.SIGINT) -> int:
        process = self.processes.pop(name)
        process.send_signal(how)
        try:
            return process.wait(10)
        except subprocess.TimeoutExpired:
            process.kill()
            return process.wait()

    def log(self, name: str) -> str:
        return (self.folder / f"{name}.log").read_text(errors="replace")

    def collect(self, kind: type[T], topic: str, qos: int | QoSProfile = 1000) -> list[T]:
        """A list that grows while the harness waits."""
        received: list[T] = []
        self.node.create_subscription(kind, topic, received.append, qos)
        self.wait(
            f"a publisher of {topic}",
            lambda: self.node.count_publishers(self.node.resolve_topic_name(topic)),
        )
        return received

    def publisher(self, kind: type, topic: str, qos: int | QoSProfile = 1000) -> Any:
        publisher = self.node.create_publisher(kind, topic, qos)
        self.wait(f"a subscriber to {topic}", publisher.get_subscription_count)
        return publisher

    def _is_hopeless(self) -> bool:
        return any(process.poll() is not None for process in self.processes.values())

    def _explanation(self) -> str:
        return "The nodes said:\n" + "\n".join(self.log(name)[-2000:] for name in self.processes)


def _stay_on_loopback() -> None:
    os.environ["ROS_DOMAIN_ID"] = str(PRIVATE_DOMAINS[os.getpid() % len(PRIVATE_DOMAINS)])
    os.environ["FASTRTPS_DEFAULT_PROFILES_FILE"] = str(SHARE / "launch/fastdds-loopback.xml")
    os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
    if os.environ.get("ROS_DISTRO") == "humble":
        os.environ["ROS_LOCALHOST_ONLY"] = "1"
    for name in ("ROS_STATIC_PEERS", "ROS_DISCOVERY_SERVER"):
        os.environ.pop(name, None)
