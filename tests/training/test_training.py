import json
import socket
import subprocess
import sys

import numpy as np
import pytest
import yaml

from fewshot_core import GestureRecognizer, Segmenter
from fewshot_core.errors import InputError
from fewshot_core.io.fields import with_fields
from fewshot_core.io.files import write_points
from fewshot_core.settings import read_settings
from fewshot_core.simulate.room import furnished_room
from fewshot_core.simulate.show import GESTURES, performance
from fewshot_core.training.recipe import CONFIGS
from fewshot_core.training.scenes.datasets import NYU_40, open_scenes

torch = pytest.importorskip("torch")
from fewshot_core.training import loop  # noqa: E402
from fewshot_core.training.gestures.losses import RADIUS, siamese_loss  # noqa: E402
from fewshot_core.training.gestures.recipe import GestureRecipe  # noqa: E402
from fewshot_core.training.scenes.recipe import SceneRecipe  # noqa: E402

THINGS = ["floor", "wall", "chair", "table", "sofa"]


def config(folder, name, **changes):
    (folder / "config.yaml").write_text(
        yaml.safe_dump(yaml.safe_load((CONFIGS / f"{name}.yaml").read_text()) | changes)
    )
    return ["--config", "config.yaml", "--data", ".", "--out", "model"]


def write_recordings(path):
    rng = np.random.default_rng(0)
    takes = [(person, label) for person in (1, 1, 2) for label in range(len(GESTURES))]
    clips = [
        [performance(list(GESTURES)[label], rng) + np.array([0, 0, 0, 0, 4 * n]) for n in range(3)]
        for _, label in takes
    ]
    rows = np.concatenate([clip for three in clips for clip in three])
    np.savez(
        path,
        points=rows[:, :4],
        frame=np.round(rows[:, 4] * 10).astype(int),
        recording_start=np.cumsum([0, *(sum(map(len, three)) for three in clips)]),
        person=[person for person, _ in takes],
        label=[label for _, label in takes],
        classes=list(GESTURES),
        frame_period=0.1,
        clips=[(take, 40 * n, 40 * n + 39) for take in range(len(takes)) for n in range(3)],
    )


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


@pytest.mark.parametrize("path", sorted(CONFIGS.iterdir()), ids=lambda path: path.stem)
def test_shipped_configs_are_valid(path):
    assert read_settings(GestureRecipe if "gestures" in path.stem else SceneRecipe, path).folds


def test_gestures_train_under_torchrun_into_a_model_that_loads_and_scores(fewshot, tmp_path):
    write_recordings(tmp_path / "own.npz")
    own = {
        "recorded": [{"files": ["own.npz"]}],
        "everyday": [],
        "ready_made": ["own.npz"],
        "simulated_classes": 8,
    }
    words = config(
        tmp_path, "gestures", **own, whitening_classes=16, training={"steps": 6, "batch": 6}
    )
    fewshot("train", "gestures", *words, "--without", "wave", fails="Cannot train without wave")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    torchrun = [
        sys.executable,
        "-m",
        "torch.distributed.run",
        "--nproc-per-node=2",
        "--master-addr=127.0.0.1",
        f"--master-port={port}",
    ]
    command = [
        "env",
        "GLOO_SOCKET_IFNAME=lo",
        *torchrun,
        "-m",
        "fewshot_core",
        "train",
        "gestures",
        *words,
        "--without",
        "sweep",
    ]
    subprocess.run(command, cwd=tmp_path, check=True)
    assert GestureRecognizer(tmp_path / "model", builtin=True).classes == ["beckon", "hail"]
    scores = json.loads(
        fewshot(
            "evaluate",
            "gestures",
            "--data",
            "own.npz",
            "--model",
            "model",
            "--shots",
            3,
            "--episodes",
            2,
        )
    )
    assert scores["same_person"] > 80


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
        *config(tmp_path, "paper-s3dis", **short, parts={"purification_rounds": 3}),
        "--without",
        "0",
    )
    assert "chair" not in json.loads((tmp_path / "model/card.json").read_text())["trained_classes"]
    assert Segmenter(tmp_path / "model").encoders.warning is None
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


def test_the_losses_follow_the_papers_formulas():
    vectors, labels = torch.tensor([[1.0, 0], [0, 1], [-1, 0]]), torch.tensor([0, 0, 1])
    near, far, margin = RADIUS * 2**0.5, RADIUS * 2, 10.0

    def loss(objective, selection, margin=margin):
        return RADIUS * siamese_loss(vectors, labels, objective, selection, margin).item()

    assert near - far + margin < 0  # so only the second anchor's triplet is violated
    assert (loss("triplet", "online"), loss("triplet", "offline")) == pytest.approx(
        (margin, margin / 2)
    )
    assert loss("contrastive", "online", 50.0) == pytest.approx(near + 50 - near)
