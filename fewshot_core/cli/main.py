"""Robot perception that is taught by showing."""

from fewshot_core.cli import backup, bench, calibrate, doctor, gestures, models, radar, scenes
from fewshot_core.cli.common import new_app, run_app

app = new_app(__doc__)
app.add_typer(gestures.app, name="gestures")
app.add_typer(scenes.app, name="scenes")
app.add_typer(radar.app, name="radar")
app.add_typer(backup.app, name="library")
app.command()(calibrate.calibrate)
app.command()(doctor.doctor)
app.command()(models.fetch)
app.command()(models.train)
app.command()(models.evaluate)
app.command()(bench.bench)


def main() -> None:
    run_app(app)
