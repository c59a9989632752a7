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
FIRST_PAUSE, LONGEST_PAUSE = 0.1, 2.0  # seconds between attempts


class RadarDriver:
    def __init__(
        self,
        settings: LinkSettings,
        profile: Profile | None,
        clock: Callable[[], float] = time.time,
    ) -> None:
        self._settings, self._profile, self._clock = settings, profile, clock
        self._decoder, self._stopping = FrameDecoder(profile), Event()
        self._stamps = deque[float](maxlen=30)
        self.counts, self.connections = self._decoder.counts, 0
        self.streaming, self.state = False, "connecting"

    @property
    def rate(self) -> float:
        """Frames a second, of late."""
        stamps = list(self._stamps)
        return (
            (len(stamps) - 1) / (stamps[-1] - stamps[0])
            if stamps and stamps[-1] > stamps[0]
            else 0.0
        )

    def frames(self) -> Generator[tuple[float, RadarFrame], None, None]:
        """Stamped frames, until `stop` is called."""
        pause = FIRST_PAUSE
        while not self._stopping.is_set():
            try:
                yield from self._one_connection()
            except RadarError as error:
                pause = FIRST_PAUSE if self.streaming else min(2 * pause, LONGEST_PAUSE)
                self._report(False, str(error))
                self._stopping.wait(pause)

    def stop(self) -> None:
        """May be called from any thread."""
        self._stopping.set()

    def _one_connection(self) -> Iterator[tuple[float, RadarFrame]]:
        self._decoder.restart()
        self._stamps.clear()
        stamper = Stamper(self._profile.period if self._profile else None)
        with RadarLink(self._settings, self._decoder, self._stopping) as link:
            self.connections += 1
            while not self._stopping.is_set():
                if frames := link.read()[1]:
                    stamps = stamper.stamp(frames, self._clock())
                    self._stamps += stamps
                    self._report(True, link.summary)
                    yield from zip(stamps, frames, strict=True)

    def _report(self, streaming: bool, state: str) -> None:
        if state != self.state and not self._stopping.is_set():
            log.log(logging.INFO if streaming else logging.ERROR, "%s", state)
        self.streaming, self.state = streaming, state
