"""What `fewshot radar check` says of a profile."""

from fewshot_core.radar.frame_budget import outputs_of, tightest_budget
from fewshot_core.radar.profile import Profile

# Past these, a profile is worse than the radars that the gesture model knows.
MAX_PERIOD_S = 0.12
MIN_MAX_VELOCITY_MPS = 2.5
MAX_VELOCITY_STEP_MPS = 0.45
MAX_RANGE_STEP_M = 0.1
MIN_MAX_RANGE_M = 2.0


def describe(profile: Profile, baud: int = 0) -> list[str]:
    lines = [
        f"range up to {profile.max_range(chirps):.1f} m in steps of {chirps.range_step:.3f} m,"
        f" velocity up to {chirps.max_velocity:.2f} m/s either way"
        f" in steps of {chirps.velocity_step:.3f} m/s"
        for chirps in profile.subframes
    ]
    return [*lines, f"{1 / profile.period:.1f} frames a second; {tightest_budget(profile, baud)}"]


def overrun_warning(profile: Profile, baud: int = 0) -> str:
    """Empty if the profile cannot overrun the serial port."""
    budget = tightest_budget(profile, baud)
    if not budget.overruns:
        return ""
    return (
        f"This profile can overrun the serial port, which can stop the board until it is reset:"
        f" {budget}. Send less (guiMonitor), or lengthen the frame period (frameCfg)."
    )


def faults_for_gestures(profile: Profile) -> list[str]:
    chirps = profile.subframes[0]
    max_range = profile.max_range(chirps)
    clutter_removal = profile.find("clutterRemoval")
    faults = []
    if profile.period > MAX_PERIOD_S:
        rate = 1 / profile.period
        faults.append(f"{rate:.1f} frames a second are too few: use 8.5 to 30 (frameCfg)")
    if chirps.max_velocity < MIN_MAX_VELOCITY_MPS:
        faults.append(
            f"speeds over {chirps.max_velocity:.1f} m/s wrap around, and arms reach 3:"
            " shorten the chirps"
        )
    if chirps.velocity_step > MAX_VELOCITY_STEP_MPS:
        faults.append(
            f"velocity comes in steps of {chirps.velocity_step:.2f} m/s: add loops to reach 0.36"
        )
    if chirps.range_step > MAX_RANGE_STEP_M:
        faults.append(
            f"range comes in steps of {chirps.range_step:.2f} m: widen the sweep to reach 0.05"
        )
    if max_range < MIN_MAX_RANGE_M:
        faults.append(f"it sees only {max_range:.1f} m far, and people stand at 1 to 4 m")
    if clutter_removal and clutter_removal.arguments[-1:] == ["0"]:
        faults.append("still objects crowd out the arms: set clutterRemoval to 1")
    if not outputs_of(profile).points:
        faults.append("it sends no points: turn them on in guiMonitor")
    return faults
