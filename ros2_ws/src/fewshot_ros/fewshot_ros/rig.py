"""Runs the real nodes as processes on this machine alone, for the demo, replays and tests."""

import os
import signal
import subprocess
import time
import uuid
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TypeVar

import rclpy
import yaml
from ament_index_python.packages import get_package_prefix, get_package_share_directory
from rclpy.executors import SingleThreadedExecutor
from rclpy.qos import QoSProfile
from rclpy.signals import SignalHandlerOptions

from fewshot_core.errors import FewshotError

T = TypeVar("T")
SHARE = Path(get_package_share_directory("fewshot_ros"))
PATIENCE = 90.0  # seconds; a first start on a busy machine is slow
PRIVATE_DOMAINS = range(60, 100)


class Rig:
    """A context manager, with its own namespace, a scratch folder, and a node from which to talk to the others."""

    def __enter__(self) -> "Rig":
        _stay_on_loopback()
        self._scratch, self.namespace = TemporaryDirectory(prefix="fewshot-"), f"/rig_{uuid.uuid4().hex[:8]}"
        self.folder, self.processes = Path(self._scratch.name), dict[str, subprocess.Popen[bytes]]()
        self._context = rclpy.Context()
        rclpy.init(args=[], context=self._context, signal_handler_options=SignalHandlerOptions.NO)
        self.node = rclpy.create_node("rig", namespace=self.namespace, context=self._context)
        self._executor = SingleThreadedExecutor(context=self._context)
        self._executor.add_node(self.node)
        return self

    def __exit__(self, *_: object) -> None:
        for name in list(self.processes):
            self.stop(name)
        self._executor.shutdown()
        self._context.try_shutdown()
        self._scratch.cleanup()

    def start(self, name: str, **parameters: object) -> None:
        """With the shipped parameter file, as the launch files do, and a scratch library unless one is given."""
        values = {key: str(value) if isinstance(value, Path) else value for key, value in parameters.items()}
        own = self.folder / f"{name}.yaml"
        own.write_text(
            yaml.safe_dump({"/**": {"ros__parameters": {"library": str(self.folder / "library.db")} | values}})
        )
        files = [word for path in (SHARE / "launch/parameters.yaml", own) for word in ("--params-file", str(path))]
        program = Path(get_package_prefix("fewshot_ros"), "lib/fewshot_ros", name)
        with (self.folder / f"{name}.log").open("ab") as log:
            command = [str(program), "--ros-args", "-r", f"__ns:={self.namespace}", *files]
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

    def wait(self, what: str, ready: Callable[[], T | None], patience: float = PATIENCE) -> T:
        """Spin until `ready` gives something true."""
        deadline = time.monotonic() + patience
        while not (result := ready()):
            ended = [name for name, process in self.processes.items() if process.poll() is not None]
            if ended or time.monotonic() > deadline:
                logs = "\n".join(self.log(name)[-2000:] for name in ended or self.processes)
                raise FewshotError(f"Gave up waiting for {what}. The nodes said:\n{logs}")
            self._executor.spin_once(timeout_sec=0.02)
        return result

    def pause(self, seconds: float) -> None:
        end = time.monotonic() + seconds
        self.wait("a pause", lambda: time.monotonic() > end, seconds + PATIENCE)

    def collect(self, kind: type[T], topic: str, qos: int | QoSProfile = 1000) -> list[T]:
        """A list that grows while the rig waits."""
        received: list[T] = []
        self.node.create_subscription(kind, topic, received.append, qos)
        self.wait(f"a publisher of {topic}", lambda: self.node.count_publishers(self.node.resolve_topic_name(topic)))
        return received

    def publisher(self, kind: type, topic: str, qos: int | QoSProfile = 1000) -> Any:
        publisher = self.node.create_publisher(kind, topic, qos)
        self.wait(f"a subscriber to {topic}", publisher.get_subscription_count)
        return publisher

    def call(self, kind: Any, service: str, **fields: object) -> Any:
        client = self.node.create_client(kind, service)
        self.wait(service, client.service_is_ready)
        return self.result(service, client.call_async(kind.Request(**fields)))

    def result(self, what: str, future: Any) -> Any:
        self.wait(f"the answer of {what}", future.done)
        return future.result()


def _stay_on_loopback() -> None:
    os.environ["ROS_DOMAIN_ID"] = str(PRIVATE_DOMAINS[os.getpid() % len(PRIVATE_DOMAINS)])
    os.environ["FASTRTPS_DEFAULT_PROFILES_FILE"] = str(SHARE / "launch/fastdds-loopback.xml")
    os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
    if os.environ.get("ROS_DISTRO") == "humble":
        os.environ["ROS_LOCALHOST_ONLY"] = "1"
    for name in ("ROS_STATIC_PEERS", "ROS_DISCOVERY_SERVER"):
        os.environ.pop(name, None)
