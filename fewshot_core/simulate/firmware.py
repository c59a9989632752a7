"""The command console of TI's demo firmware, with its replies and its ways of failing."""

from dataclasses import dataclass, field

PROMPT = "mmwDemo:/>"
KNOWN = """
    sensorStop sensorStart flushCfg dfeDataOutputMode channelCfg adcCfg adcbufCfg profileCfg chirpCfg frameCfg
    advFrameCfg subFrameCfg lowPower guiMonitor cfarCfg multiObjBeamForming clutterRemoval calibDcRangeSig
    extendedMaxVelocity bpmCfg lvdsStreamCfg compRangeBiasAndRxChanPhase measureRangeBiasAndRxChanPhase
    CQRxSatMonitor CQSigImgMonitor analogMonitor aoaFovCfg cfarFovCfg calibData configDataPort
""".split()
ARGUMENT_COUNTS = {
    "profileCfg": 14,
    "chirpCfg": 8,
    "guiMonitor": 7,
    "cfarCfg": 9,
    "clutterRemoval": 2,
    "adcbufCfg": 5,
}
FIXED_BY_FIRST_START = ("channelCfg", "adcCfg", "lowPower")


@dataclass
class Firmware:
    """`strict` takes only SDK 3.5's commands; otherwise any profile is accepted."""

    strict: bool = True
    streaming: bool = False
    hung: bool = False  # as in flashing mode, or after an assertion
    hangs_at: str | None = None  # the name of a command
    pending: bytes = b""  # junk that came in while booting spoils the first line
    heard: list[str] = field(default_factory=list)
    _fixed: dict[str, str] = field(default_factory=dict)
    _started: bool = False

    def take(self, typed: bytes) -> bytes:
        *lines, self.pending = (self.pending + typed).split(b"\n")
        return "".join(self._answer(line.decode("latin-1").strip()) for line in lines).encode(
            "latin-1"
        )

    def _answer(self, line: str) -> str:
        self.hung |= self.hangs_at is not None and line.split()[:1] == [self.hangs_at]
        if self.hung:
            return ""
        self.heard.append(line)
        replies = self._obey(line, *line.split()) if line else []
        return "\n\r".join([line, *replies, "" if self.hung else PROMPT])

    def _obey(self, line: str, name: str, *arguments: str) -> list[str]:
        if name == "version":
            return [
                "Platform                : xWR68xx",
                "mmWave SDK Version      : 03.05.00.04",
                "Done",
            ]
        if not name.isalnum() or (self.strict and name not in KNOWN):
            return [f"'{name}' is not recognized as a CLI command"]
        if self.strict and len(arguments) != ARGUMENT_COUNTS.get(name, len(arguments)):
            return ["Error: Invalid usage of the CLI command", "Error -1"]
        if name == "sensorStop":
            was_streaming, self.streaming = self.streaming, False
            return ["Done"] if was_streaming else ["Ignored: Sensor is already stopped", "Done"]
        if self.streaming:
            return ["Ignored: This command is not allowed after sensor has started", "Done"]
        if name in FIXED_BY_FIRST_START:
            self.hung = self._started and self._fixed.get(name, line) != line
            self._fixed[name] = line
        if name == "sensorStart":
            self.streaming = self._started = True
            return ["Debug: Init Calibration Status = 0x1ffe", "Done"]
        return ["Exception: ./mss/mmw_cli.c, line 293."] if self.hung else ["Done"]
