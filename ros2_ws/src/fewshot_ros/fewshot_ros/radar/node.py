"""The radar node: a TI board's serial ports -> radar/points."""

import time
from contextlib import closing
from threading import Thread

from rclpy.lifecycle import State, TransitionCallbackReturn
from sensor_msgs.msg import PointCloud2
from std_msgs.msg import Header

from fewshot_core.geometry.stamps import seconds
from fewshot_core.radar import read_profile
from fewshot_core.radar.clouds import radar_fields
from fewshot_core.radar.decoder import RadarFrame
from fewshot_core.radar.driver import RadarDriver
from fewshot_core.radar.profile import Profile
from fewshot_core.radar.profile_check import describe, faults_for_gestures, overrun_warning
from fewshot_ros.common.diagnostics import ERROR, MAX_SILENCE, OK, WARN, Health
from fewshot_ros.common.inputs import RADAR_QUEUE_DEPTH
from fewshot_ros.common.messages import cloud_message, stamp
from fewshot_ros.common.node import FewshotNode, reports_failure
from fewshot_ros.common.settings import RadarSettings

RETRY_DELAY = 1.0  # seconds before connecting afresh, after a failure that the driver does not know


class RadarNode(FewshotNode[RadarSettings]):
    def __init__(self) -> None:
        super().__init__("radar", RadarSettings)

    @reports_failure
    def on_configure(self, state: State) -> TransitionCallbackReturn:
        self._profile = self._read_profile()
        self._points = self.create_publisher(PointCloud2, "radar/points", RADAR_QUEUE_DEPTH)
        return super().on_configure(state)

    def on_activate(self, state: State) -> TransitionCallbackReturn:
        self._driver = RadarDriver(self.settings, self._profile, self._now)
        self._reported_faults = 0
        self._published_at = time.monotonic()
        self._reader = Thread(target=self._read_frames, daemon=True)
        self._reader.start()
        return super().on_activate(state)

    def on_deactivate(self, state: State) -> TransitionCallbackReturn:
        self._driver.stop()
        self._reader.join()
        return super().on_deactivate(state)

    def _read_frames(self) -> None:
        """The driver's frames end only when it is stopped."""
        while True:
            with self.diagnostics.surviving("radar/points"):
                with closing(self._driver.frames()) as frames:
                    for frame_time, frame in frames:
                        self._publish(frame_time, frame)
                return
            time.sleep(RETRY_DELAY)

    def _publish(self, frame_time: float, frame: RadarFrame) -> None:
        header = Header(stamp=stamp(frame_time), frame_id=self.settings.frame_id)
        self._points.publish(cloud_message(header, radar_fields(frame.points, frame.intensity)))
        self._published_at = time.monotonic()

    def health(self) -> Health:
        faults = self._driver.counts.lost + self._driver.counts.damaged
        has_new_faults = faults > self._reported_faults
        self._reported_faults = faults

        if not self._driver.streaming:
            return Health(ERROR, self._driver.state)
        if time.monotonic() - self._published_at > MAX_SILENCE:
            silence = f"No frame has come for over {MAX_SILENCE:g} s."
            return Health(WARN, f"{silence} The link is opened anew after stall_time.")
        if has_new_faults:
            remedy = "Try another USB cable or port, or a profile that sends less."
            return Health(WARN, f"Frames are being lost. {remedy}")
        return Health(OK, self._driver.state)

    def figures(self) -> dict[str, object]:
        return {
            "rate": round(self._driver.rate, 1),
            "frames": self._driver.counts.frames,
            "lost": self._driver.counts.lost,
            "damaged": self._driver.counts.damaged,
            "connections": self._driver.connections,
        }

    def _read_profile(self) -> Profile | None:
        if not self.settings.profile:
            return None
        profile = read_profile(self.settings.profile)
        baud = self.settings.data_baud
        self.get_logger().info(f"The profile gives {'; '.join(describe(profile, baud))}.")
        for fault in faults_for_gestures(profile):
            self.get_logger().warning(f"The profile is unfit for gestures: {fault}.")
        overrun = overrun_warning(profile, baud)
        if overrun:
            self.get_logger().warning(overrun)
        return profile

    def _now(self) -> float:
        return seconds(self.get_clock().now().to_msg())
