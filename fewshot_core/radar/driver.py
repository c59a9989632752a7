"""Keeps frames coming, unattended: reconnects and reconfigures after an unplug or a stall."""

import logging
import time
from collections import deque
from collections.abc import Callable, Generator, Iterator
from threading import Event

from fewshot_core.errors import RadarError
from fewshot_core.radar.decoder import FrameDecoder, RadarFrame
from fewshot_core.radar.link import LinkSettings, RadarLink
from fewshot_core.radar.profile import Profile
from fewshot_core.radar.stamps import Stamper

log = logging.getLogger(__name__)

FIRST_RETRY_DELAY_S = 0.1
MAX_RETRY_DELAY_S = 2.0
RATE_WINDOW_FRAMES = 30


class RadarDriver:
    def __init__(
        self,
        settings: LinkSettings,
        profile: Profile | None,
        clock: Callable[[], float] = time.time,
    ) -> None:
        self._settings = settings
        self._profile = profile
        self._clock = clock
        self._decoder = FrameDecoder(profile)
        self._stopping = Event()
        self._recent_stamps = deque[float](maxlen=RATE_WINDOW_FRAMES)
        self.counts = self._decoder.counts
        self.connections = 0
        self.streaming = False
        self.state = "connecting"

    @property
    def rate(self) -> float:
        """Frames a second, of late."""
        stamps = list(self._recent_stamps)
        if not stamps or stamps[-1] <= stamps[0]:
            return 0.0
        return (len(stamps) - 1) / (stamps[-1] - stamps[0])

    def frames(self) -> Generator[tuple[float, RadarFrame], None, None]:
        """Stamped frames, until `stop` is called."""
        delay = FIRST_RETRY_DELAY_S
        while not self._stopping.is_set():
            try:
                yield from self._one_connection()
            except RadarError as error:
                delay = FIRST_RETRY_DELAY_S if self.streaming else min(2 * delay, MAX_RETRY_DELAY_S)
                self._report(str(error), streaming=False)
                self._stopping.wait(delay)

    def stop(self) -> None:
        """May be called from any thread."""
        self._stopping.set()

    def _one_connection(self) -> Iterator[tuple[float, RadarFrame]]:
        self._decoder.restart()
        self._recent_stamps.clear()
        stamper = Stamper(self._profile.period if self._profile else None)
        with RadarLink(self._settings, self._decoder, self._stopping) as link:
            self.connections += 1
            while not self._stopping.is_set():
                _, frames = link.read()
                if not frames:
                    continue
                stamps = stamper.stamp(frames, self._clock())
                self._recent_stamps += stamps
                self._report(link.summary, streaming=True)
                yield from zip(stamps, frames, strict=True)

    def _report(self, state: str, streaming: bool) -> None:
        if state != self.state and not self._stopping.is_set():
            log.log(logging.INFO if streaming else logging.ERROR, "%s", state)
        self.streaming = streaming
        self.state = state
