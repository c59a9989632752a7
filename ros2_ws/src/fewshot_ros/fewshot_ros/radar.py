"""The radar node: a TI board's serial ports -> radar/points."""

from contextlib import closing
from threading import Thread
from time import sleep

from pydantic import Field
from sensor_msgs.msg import PointCloud2
from std_msgs.msg import Header

from fewshot_core.clouds.fields import radar_fields
from fewshot_core.radar import read_profile
from fewshot_core.radar.driver import RadarDriver
from fewshot_core.radar.link import LinkSettings
from fewshot_ros.messages import cloud_message, stamp
from fewshot_ros.node import ERROR, OK, WARN, FewshotNode, Health, run
from fewshot_ros.parameters import declare_settings

QUEUE = 300  # frames; gestures need every one


class RadarSettings(LinkSettings):
    profile: str = Field("", description="The chirp profile (.cfg). Empty: only listen to a board that is streaming.")
    frame_id: str = Field("radar", description="Frame of the points: x forward, y left, z up.")


class RadarNode(FewshotNode):
    def __init__(self) -> None:
        super().__init__("radar")
        self._settings = declare_settings(self, RadarSettings)
        profile = read_profile(self._settings.profile) if self._settings.profile else None
        if profile:
            self.get_logger().info(f"The profile gives {'; '.join(profile.describe())}.")
            for fault in profile.unfit_for_gestures():
                self.get_logger().warning(f"The profile is unfit for gestures: {fault}.")
        self._driver = RadarDriver(self._settings, profile, clock=lambda: self.get_clock().now().nanoseconds / 1e9)
        self._points = self.create_publisher(PointCloud2, "radar/points", QUEUE)
        self._faults_reported = 0
        self._reader = Thread(target=self._publish_frames, daemon=True)
        self._reader.start()

    def health(self) -> Health:
        faults = self._driver.counts.lost + self._driver.counts.damaged
        earlier, self._faults_reported = self._faults_reported, faults
        if not self._driver.streaming:
            return ERROR, self._driver.state
        if faults > earlier:
            return WARN, "Frames are being lost. Try another USB cable or port, or a profile that sends less."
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

    def close(self) -> None:
        self._driver.stop()
        self._reader.join()

    def _publish_frames(self) -> None:
        while True:
            with self.surviving("radar/points"), closing(self._driver.frames()) as frames:
                for time, frame in frames:
                    header = Header(stamp=stamp(time), frame_id=self._settings.frame_id)
                    self._points.publish(cloud_message(header, radar_fields(frame.points, frame.intensity)))
                return
            sleep(1)  # after a failure that the driver does not know; then connect afresh


def main() -> None:
    run(RadarNode)
