"""TI mmWave boards: their frames, their chirp profiles and the serial link."""

from fewshot_core.radar.decoder import FrameDecoder, RadarFrame
from fewshot_core.radar.profile import Profile, read_profile

__all__ = ["FrameDecoder", "Profile", "RadarFrame", "read_profile"]
