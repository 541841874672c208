import hashlib

import matplotlib.pyplot as plt
import numpy as np
import pytest

from helpers import DATA_DIRECTORY, data, figures

DATA_SUFFIXES = (".csv", ".npz", ".xz", ".txt", ".otf")


def test_every_data_file_is_credited_with_its_checksum():
    credits = (DATA_DIRECTORY / "README.md").read_text(encoding="utf-8")
    files = [path for path in DATA_DIRECTORY.iterdir() if path.suffix in DATA_SUFFIXES]
    assert files
    for path in files:
        assert f"{hashlib.sha256(path.read_bytes()).hexdigest()}  {path.name}" in credits


def test_penguins_species_counts():
    counts = data.penguins()["species"].value_counts().to_dict()
    assert counts == {"Adelie": 151, "Gentoo": 123, "Chinstrap": 68}


@pytest.mark.parametrize("split, per_class", [("train", 2400), ("test", 600)])
def test_fashion_mnist_is_balanced(split, per_class):
    images, labels = data.fashion_mnist(split)
    assert (images.shape, images.dtype) == ((10 * per_class, 28, 28), np.uint8)
    assert np.bincount(labels).tolist() == [per_class] * 10


def test_shipped_data_is_under_22_megabytes():
    assert (
        sum(path.stat().st_size for path in DATA_DIRECTORY.iterdir() if path.is_file())
        < 22e6
    )


def test_oil_has_only_trading_days_in_order():
    prices = data.oil()
    assert (len(prices), prices.iloc[0], prices.iloc[-1]) == (8321, 25.56, 46.92)
    assert prices.index.is_monotonic_increasing


def test_text_datasets_have_expected_sizes():
    assert data.sentence_polarity()["label"].value_counts().tolist() == [5331, 5331]
    assert data.state_of_the_union()["year"].agg(["size", "min"]).tolist() == [233, 1790]
    lengths = [len(data.moby_dick(split)) for split in ("train", "validation", "test")]
    assert lengths == [1_052_336, 57_828, 72_632]
    masc = data.masc()
    assert (masc["file"].nunique(), masc["tag"].nunique()) == (392, 12)
    assert "None" in set(masc["word"])


@pytest.mark.filterwarnings("error", "default::ResourceWarning")
def test_figure_font_has_chinese_glyphs():
    with plt.rc_context():
        figures.use_style()
        figure = plt.figure()
        figure.text(0, 0, "我喜欢学习")
        assert figures.to_png(figure).startswith(b"\x89PNG")
