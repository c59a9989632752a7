import json

import numpy as np
import pytest
import yaml

from fewshot_core import Segmenter
from fewshot_core.errors import InputError
from fewshot_core.io.fields import with_fields
from fewshot_core.io.files import write_points
from fewshot_core.simulate.room import furnished_room
from fewshot_core.training.recipe import CONFIGS
from fewshot_core.training.scenes.datasets import NYU_40, open_scenes

torch = pytest.importorskip("torch")
from fewshot_core.training import loop  # noqa: E402

THINGS = ["floor", "wall", "chair", "table", "sofa"]


def config(folder, name, **changes):
    (folder / "config.yaml").write_text(
        yaml.safe_dump(yaml.safe_load((CONFIGS / f"{name}.yaml").read_text()) | changes)
    )
    return ["--config", "config.yaml", "--data", ".", "--out", "model"]


def write_rooms(folder, layout):
    for seed in range(3):
        room = furnished_room(seed)
        cloud, things = room.cloud()[::4, ::4].reshape(-1, 6), room.things[::4, ::4].ravel()
        fields = dict(zip("xyz", cloud.T, strict=False)) | dict(
            zip(["red", "green", "blue"], (255 * cloud[:, 3:].T).astype("u1"), strict=True)
        )
        names = {"scannet": NYU_40}.get(layout, THINGS)
        labelled = with_fields(
            **fields, label=np.array([1 + names.index(thing) for thing in things], "u2")
        )
        if layout == "clouds":
            write_points(folder / f"room{seed}.ply", labelled)
            (folder / "classes.json").write_text(json.dumps(THINGS))
        elif layout == "scannet":
            (scan := folder / f"scene000{seed}_00").mkdir()
            write_points(scan / f"{scan.name}_vh_clean_2.ply", with_fields(**fields))
            write_points(scan / f"{scan.name}_vh_clean_2.labels.ply", labelled)
        else:
            (annotations := folder / f"Area_1/office_{seed}/Annotations").mkdir(parents=True)
            for thing in THINGS:
                np.savetxt(
                    annotations / f"{thing}_1.txt",
                    cloud[things == thing] * [1, 1, 1, 255, 255, 255],
                    "%.3f",
                )


@pytest.mark.parametrize("layout", ["clouds", "s3dis", "scannet"])
def test_each_layout_gives_the_same_rooms(tmp_path, layout):
    with pytest.raises(InputError, match=layout):
        open_scenes(layout, tmp_path)
    write_rooms(tmp_path, layout)
    scenes, room = open_scenes(layout, tmp_path), furnished_room(0)
    cloud, labels = scenes.load(scenes.names[0])
    sofa = room.cloud()[::4, ::4][room.things[::4, ::4] == "sofa"]
    assert len({scenes.place(name) for name in scenes.names}) == 3
    np.testing.assert_allclose(cloud[labels == scenes.classes.index("sofa")], sofa, atol=0.01)


def test_the_papers_recipe_trains_on_a_fold_into_a_model_that_loads_and_scores(fewshot, tmp_path):
    write_rooms(tmp_path, "s3dis")
    paper = yaml.safe_load((CONFIGS / "paper-s3dis.yaml").read_text())
    short = {
        "pretraining": [paper["pretraining"][0] | {"steps": 4, "batch": 2}],
        "point_head": paper["point_head"] | {"steps": 3},
    }
    fewshot(
        "train",
        "scenes",
        *config(tmp_path, "paper-s3dis", **short),
        "--without",
        "0",
    )
    assert "chair" not in json.loads((tmp_path / "model/card.json").read_text())["trained_classes"]
    assert Segmenter(tmp_path / "model").known.model.warning == ""
    scored = [
        "--data",
        ".",
        "--layout",
        "s3dis",
        "--model",
        "model",
        "--classes",
        "floor",
        "--episodes",
        1,
    ]
    assert json.loads(fewshot("evaluate", "scenes", *scored))["floor"] > 50


def test_an_interrupted_run_resumes_to_the_same_weights(tmp_path, monkeypatch):
    monkeypatch.setattr(loop, "SECONDS_BETWEEN_CHECKPOINTS", -1)

    def train(name, stop_at=1.0):
        torch.manual_seed(0)
        network = torch.nn.Linear(8, 8)

        def loss(rng, progress):
            if progress >= stop_at:
                raise KeyboardInterrupt
            return (
                network(torch.tensor(rng.random(8), dtype=torch.float32, device=loop.device()))
                .square()
                .sum()
            )

        loop.fit(network, loss, loop.Schedule(steps=10, batch=1), tmp_path / name, seed=3)
        return network.weight

    with pytest.raises(KeyboardInterrupt):
        train("broken", stop_at=0.5)
    assert torch.equal(train("broken"), train("whole"))
