"""Robot perception that is taught by showing."""

from fewshot_core.cli import bench, calibrate, doctor, gestures, models, radar, scenes
from fewshot_core.cli.common import new_app, run_app

app = new_app(__doc__)
for name, group in {"gestures": gestures, "scenes": scenes, "radar": radar}.items():
    app.add_typer(group.app, name=name)
for command in (
    calibrate.calibrate,
    doctor.doctor,
    models.fetch,
    models.train,
    models.evaluate,
    bench.bench,
):
    app.command()(command)


def main() -> None:
    run_app(app)
