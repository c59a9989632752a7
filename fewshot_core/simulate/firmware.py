"""The command console of TI's demo firmware, with its replies and its ways of failing."""

from dataclasses import dataclass, field

PROMPT = "mmwDemo:/>"
SDK_3_5_COMMANDS = """
    sensorStop sensorStart flushCfg dfeDataOutputMode channelCfg adcCfg adcbufCfg profileCfg
    chirpCfg frameCfg advFrameCfg subFrameCfg lowPower guiMonitor cfarCfg multiObjBeamForming
    clutterRemoval calibDcRangeSig extendedMaxVelocity bpmCfg lvdsStreamCfg
    compRangeBiasAndRxChanPhase measureRangeBiasAndRxChanPhase CQRxSatMonitor CQSigImgMonitor
    analogMonitor aoaFovCfg cfarFovCfg calibData configDataPort
""".split()
VERSION_REPLY = ["Platform                : xWR68xx", "mmWave SDK Version      : 03.05.00.04"]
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
        answers = [self._answer(line.decode("latin-1").strip()) for line in lines]
        return "".join(answers).encode("latin-1")

    def _answer(self, line: str) -> str:
        words = line.split()
        if words and words[0] == self.hangs_at:
            self.hung = True
        if self.hung:
            return ""
        self.heard.append(line)
        replies = self._obey(line, *words) if words else []
        prompt = "" if self.hung else PROMPT
        return "\n\r".join([line, *replies, prompt])

    def _obey(self, line: str, name: str, *arguments: str) -> list[str]:
        if name == "version":
            return [*VERSION_REPLY, "Done"]
        if not name.isalnum() or (self.strict and name not in SDK_3_5_COMMANDS):
            return [f"'{name}' is not recognized as a CLI command"]
        if self.strict and len(arguments) != ARGUMENT_COUNTS.get(name, len(arguments)):
            return ["Error: Invalid usage of the CLI command", "Error -1"]
        if name == "sensorStop":
            return self._stop()
        if self.streaming:
            return ["Ignored: This command is not allowed after sensor has started", "Done"]
        if name == "sensorStart":
            return self._start()
        if name in FIXED_BY_FIRST_START:
            return self._set_fixed(name, line)
        return ["Done"]

    def _stop(self) -> list[str]:
        if not self.streaming:
            return ["Ignored: Sensor is already stopped", "Done"]
        self.streaming = False
        return ["Done"]

    def _start(self) -> list[str]:
        self.streaming = True
        self._started = True
        return ["Debug: Init Calibration Status = 0x1ffe", "Done"]

    def _set_fixed(self, name: str, line: str) -> list[str]:
        if self._started and self._fixed.get(name, line) != line:
            self.hung = True
            return ["Exception: ./mss/mmw_cli.c, line 293."]
        self._fixed[name] = line
        return ["Done"]
