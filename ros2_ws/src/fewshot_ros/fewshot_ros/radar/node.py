"""The radar node: a TI board's serial ports -> radar/points."""

from contextlib import closing
from threading import Thread
from time import sleep

from sensor_msgs.msg import PointCloud2
from std_msgs.msg import Header

from fewshot_core.io.fields import radar_fields
from fewshot_core.radar import read_profile
from fewshot_core.radar.driver import RadarDriver
from fewshot_ros.common.diagnostics import ERROR, OK, WARN, Health
from fewshot_ros.common.messages import cloud_message, stamp
from fewshot_ros.common.node import FewshotNode, Job
from fewshot_ros.common.settings import RadarSettings

QUEUE = 300  # frames; gestures need every one


class Radar(Job[RadarSettings]):
    def __init__(self, node: FewshotNode) -> None:
        super().__init__(node)
        self._profile = read_profile(self.settings.profile) if self.settings.profile else None
        if self._profile:
            node.get_logger().info(f"The profile gives {'; '.join(self._profile.describe())}.")
            for fault in self._profile.unfit_for_gestures():
                node.get_logger().warning(f"The profile is unfit for gestures: {fault}.")
        self._points = node.create_publisher(PointCloud2, "radar/points", QUEUE)

    def start(self) -> None:
        self._driver = RadarDriver(
            self.settings, self._profile, lambda: self.node.get_clock().now().nanoseconds / 1e9
        )
        self._faults_reported, self._reader = 0, Thread(target=self._publish_frames, daemon=True)
        self._reader.start()

    def health(self) -> Health:
        faults = self._driver.counts.lost + self._driver.counts.damaged
        earlier, self._faults_reported = self._faults_reported, faults
        if not self._driver.streaming:
            return ERROR, self._driver.state
        if faults > earlier:
            return (
                WARN,
                "Frames are being lost. Try another USB cable or port, or a profile that sends less.",
            )
        return OK, self._driver.state

    def figures(self) -> dict[str, object]:
        driver, counts = self._driver, self._driver.counts
        totals = {
            "frames": counts.frames,
            "lost": counts.lost,
            "damaged": counts.damaged,
            "connections": driver.connections,
        }
        return {"rate": round(driver.rate, 1), **totals}

    def stop(self) -> None:
        self._driver.stop()
        self._reader.join()

    def _publish_frames(self) -> None:
        while True:
            with self.node.surviving("radar/points"), closing(self._driver.frames()) as frames:
                for time, frame in frames:
                    header = Header(stamp=stamp(time), frame_id=self.settings.frame_id)
                    self._points.publish(
                        cloud_message(header, radar_fields(frame.points, frame.intensity))
                    )
                return
            sleep(1)  # after a failure that the driver does not know; then connect afresh
