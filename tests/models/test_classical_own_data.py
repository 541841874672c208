"""The own-data cells of chapters 1 to 4, run on a reader's files."""

import warnings

import numpy as np
import pandas as pd
import pytest
from sklearn import model_selection, pipeline, preprocessing
from sklearn.linear_model import LogisticRegression

from helpers import BOOK_DIRECTORY, data
from helpers.genbook.project import list_chapters, read_notebook
from helpers.models import em, gmm, naive_bayes
from helpers.text import word_counter

pytestmark = pytest.mark.filterwarnings("error", "default::ResourceWarning")

GROUPS = np.arange(25) % 2
FEATURES = ["Height (cm)", "Weight (kg)"]
CHAPTER_IMPORTS = {
    **vars(naive_bayes),
    **vars(gmm),
    "BernoulliMixture": em.BernoulliMixture,
    "LogisticRegression": LogisticRegression,
    "data": data,
    "model_selection": model_selection,
    "pd": pd,
    "pipeline": pipeline,
    "preprocessing": preprocessing,
    "warnings": warnings,
    "word_counter": word_counter,
}


@pytest.fixture
def run_cell(tmp_path):
    """Save a table as CSV, and run a chapter's cell with its first paragraph replaced."""

    def run(chapter_number, table, first_paragraph):
        table.to_csv(tmp_path / "table.csv", index=False)
        cells = read_notebook(list_chapters(BOOK_DIRECTORY)[chapter_number - 1]).cells
        index = next(
            i for i, c in enumerate(cells) if "Use it on your own data" in c.source
        )
        _, remainder = cells[index + 1].source.split("\n\n", 1)
        namespace = CHAPTER_IMPORTS | {"table": data.read_table(tmp_path / "table.csv")}
        exec(f"{first_paragraph}\n{remainder}", namespace)
        return namespace

    return run


def make_people(seed=1):
    means = np.array([[150, 50], [190, 90]])[GROUPS]
    sizes = np.random.default_rng(seed).normal(means, 5).round(1)
    return pd.DataFrame(sizes, columns=FEATURES)


def test_chapter_1_accepts_file_spelling(run_cell):
    table = make_people().assign(**{"Age Group": np.where(GROUPS, "adult", "child")})
    namespace = run_cell(1, table, f"columns, label = {FEATURES}, 'Age Group'")
    expected = naive_bayes.GaussianNB().fit(table[FEATURES], GROUPS)
    assert namespace["log_p"] == pytest.approx(expected.score_samples(table[FEATURES]))


def test_chapter_2_accepts_file_spelling(run_cell):
    texts = np.where(GROUPS, "win a prize", "see you at lunch")
    table = pd.DataFrame(
        {"Message Text": texts, "Is Spam?": np.where(GROUPS, "spam", "ham")}
    )
    namespace = run_cell(2, table, "text_column, label_column = 'Message Text', 'Is Spam?'")
    assert list(namespace["search"].predict(["a prize", "lunch"])) == ["spam", "ham"]


def test_chapter_3_finds_two_groups_in_25_rows(run_cell):
    namespace = run_cell(3, make_people(), f"features = {FEATURES}")
    rows, candidates = namespace["rows"], namespace["candidates"]
    assert min(candidates, key=lambda candidate: candidate.bic(rows)).collapsed_
    assert namespace["best_model"].n_components == 2
    assert len(set(zip(namespace["clusters"], GROUPS, strict=True))) == 2


def test_chapter_3_lists_typo_and_rejects_its_spike(run_cell):
    table = make_people()
    table.loc[7, "Height (cm)"] *= 10
    namespace = run_cell(3, table, f"features = {FEATURES}")
    assert np.linalg.eigvalsh(namespace["best_model"].covariances_).min() > 1
    assert namespace["log_p"].argmin() == 7


def test_chapter_3_explains_when_every_fit_collapses(run_cell):
    table = make_people().assign(Year=2020)
    with pytest.raises(ValueError, match="constant or collinear"):
        run_cell(3, table, "features = ['Height (cm)', 'Year']")


def test_chapter_4_accepts_file_spelling(run_cell):
    questions = ["Smokes?", "Owns a car?", "Has children?"]
    table = pd.DataFrame(dict.fromkeys(questions, np.where(GROUPS, "yes", "no")))
    with pytest.warns(gmm.CollapseWarning):  # the fits with more than two components
        namespace = run_cell(4, table, f"answers = data.select_columns(table, {questions})")
    assert sorted(namespace["best_model"].weights_) == pytest.approx([0.48, 0.52], abs=0.01)
