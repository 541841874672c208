"""Reading CIFAR-10, and the parts of its case study. The pictures here are made up."""

import hashlib
import io
import runpy
import tarfile

import numpy as np
import pytest
import torch

from benchmarks.record_full_tutorial import FusedTutorialTraining
from helpers import DATA_DIRECTORY, checkpoints, cifar, downloads, pictures
from helpers.data import records
from helpers.genbook.cli import main
from helpers.genbook.offline import get_skip_reason
from helpers.models.cifar_gan import TutorialTraining


@pytest.fixture
def directory(tmp_path, monkeypatch):
    monkeypatch.setenv("GENBOOK_DATA", str(tmp_path))
    (tmp_path / "cifar10").mkdir()
    return tmp_path / "cifar10"


def test_binary_archive_is_read_in_order(directory, monkeypatch):
    images = np.random.default_rng(0).integers(256, size=(6, 3, 32, 32), dtype=np.uint8)
    files = {
        "data_batch_2.bin": [2, 3],
        "test_batch.bin": [4, 5],
        "data_batch_1.bin": [0, 1],
    }
    with tarfile.open(path := directory / "cifar-10-binary.tar.gz", "w:gz") as archive:
        for name, rows in (files | {"batches.meta.txt": [0]}).items():
            content = b"".join(bytes([row]) + images[row].tobytes() for row in rows)
            member = tarfile.TarInfo(f"cifar-10-batches-bin/{name}")
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    with pytest.raises(downloads.DataUnavailable, match="differs"):
        cifar.load("train")
    monkeypatch.setattr(cifar, "SHA256", hashlib.sha256(path.read_bytes()).hexdigest())
    for split, rows in [("train", [0, 1, 2, 3]), ("test", [4, 5])]:
        x, y = cifar.load(split)
        assert y.tolist() == rows
        np.testing.assert_allclose(255 * x, images[rows], atol=1e-4)
    assert cifar.describe_source() == "CIFAR-10"
    with pytest.raises(ValueError, match="split"):
        cifar.load("Train")


def test_subset_script_keeps_the_first_images_of_each_class(directory, monkeypatch, capsys):
    labels = np.tile(np.arange(10, dtype=np.uint8), 1001)
    grey_levels = np.where(np.arange(len(labels)) < 2000, 20 * labels, 255).astype(np.uint8)
    images = np.broadcast_to(grey_levels[:, None, None, None], (len(labels), 8, 8, 3))
    monkeypatch.setattr(cifar, "read_archive", lambda split: (images, labels))
    runpy.run_path(DATA_DIRECTORY / "make_cifar_subset.py", run_name="__main__")
    assert "differ from" in capsys.readouterr().out
    assert cifar.load("train")[1].bincount().tolist() == [1000] * 10
    x, y = cifar.load("test")
    np.testing.assert_allclose(255 * x[:, 0, 0, 0], 20 * y, atol=1.01)
    assert y[:8].tolist() == [9, 6, 6, 9, 8, 2, 9, 4]  # the order of the stored subset


def test_describe_names_the_subset(synthetic_cifar):
    assert cifar.load("test")[0].shape == (8, 3, 32, 32)
    assert "JPEG" in cifar.describe_source()


def test_missing_data_skips_notebook_and_fails_command(
    directory, monkeypatch, tiny_book, capsys
):
    def offline(*arguments, **options):
        raise OSError("no network")

    monkeypatch.setattr("pooch.retrieve", offline)
    assert cifar.URL in get_skip_reason(tiny_book(genbook={"downloads": ["cifar10"]}))
    assert main(["train", "cifar-gan", "--out", str(directory / "out")]) == 1
    assert cifar.URL in capsys.readouterr().err


def test_epoch_sampler_visits_each_row_once_and_resumes():
    torch.manual_seed(0)
    epochs, resumed = pictures.EpochSampler(10, batch=4), pictures.EpochSampler(10, batch=4)
    first = epochs.next_rows()
    resumed.load_state_dict(epochs.state_dict())
    one = torch.cat([first, resumed.next_rows(), resumed.next_rows()]).tolist()
    two = torch.cat([resumed.next_rows() for _ in range(3)]).tolist()
    assert sorted(one) == sorted(two) == list(range(10))
    assert one != two


def test_time_to_target_uses_best_peer_score():
    def run(name, seed, distances):
        history = [
            {"step": 60 * n, "kernel distance": d} for n, d in enumerate(distances, 1)
        ]
        return {"name": name, "seed": seed, "history": history}

    runs = [run("peer", seed, [9, 7, 4, 5]) for seed in (0, 1)]
    runs += [run("ours", 0, [6, 4, 1]), run("ours", 1, [6, 5, 5])]
    race = records.compare_time_to_target(runs, {"ours": 1.0, "peer": 10.0})
    assert race.to_numpy().tolist() == [[4, 30, 2, 15], [4, 30, np.inf, 0]]
    easier = records.compare_time_to_target(runs, {"ours": 1.0, "peer": 10.0}, goal=7)
    assert easier["ratio"].tolist() == [20, 20]


def test_shipped_checkpoint_matches_a_recorded_run():
    runs = records.load_record("cifar-gans")["runs"]
    assert checkpoints.read(checkpoints.shipped("cifar-gan")).record in runs


def test_fused_tutorial_has_the_same_losses_and_gradients(synthetic_cifar):
    results = []
    for trainer_class in (TutorialTraining, FusedTutorialTraining):
        torch.manual_seed(0)
        training = trainer_class()
        training.optimizer_D.param_groups[0]["lr"] = 0  # Adam magnifies rounding errors
        training.step(0)
        gradients = {name: p.grad for name, p in training.model.named_parameters()}
        results.append((tuple(training.losses), gradients))
    torch.testing.assert_close(*results, rtol=1e-2, atol=1e-4)
