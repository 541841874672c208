"""Indexed rows and whole-column conversion give the results of the per-cell rules."""

import csv
import warnings

import numpy as np
import pandas as pd
import pytest

from helpers.data import UnreadableFile, read_table
from helpers.data.readers import grids, plain_columns
from helpers.data.readers.cell_index import index_cells


def get_outcome(path, **options):
    """The exact values, dtypes and notes, or else the error, with the warnings."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            table = read_table(path, **options)
            result = repr((table.to_dict("list"), table.dtypes.to_dict(), table.attrs))
        except UnreadableFile as error:
            result = str(error)
    return result, [str(warning.message) for warning in caught]


@pytest.fixture
def assert_same_without_index(tmp_path, monkeypatch):
    def compare(text, /, **options):
        path = tmp_path / "table.csv"
        path.write_text(text, encoding="utf-8")
        actual = get_outcome(path, **options)
        with monkeypatch.context() as patch:
            patch.setattr(grids, "index_cells", lambda *_: None)
            assert actual == get_outcome(path, **options)

    return compare


@pytest.mark.parametrize("sep", [",", ";", "\t"])
@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
@pytest.mark.parametrize("na_rep", ["", "NA"])
def test_clean_table_needs_no_per_cell_rule(tmp_path, monkeypatch, sep, quoting, na_rep):
    rng = np.random.default_rng(0)
    expected = pd.DataFrame(
        {
            "size": rng.normal(size=600) * 10.0 ** rng.integers(-300, 300, 600),
            "count": rng.integers(-(10**12), 10**12, 600),
            "is_open": pd.array(rng.random(600) < 0.5, "boolean"),
            "city": rng.choice(["Köln", 'The "Hague", NL', "北京", "March"], 600),
            "date": pd.to_datetime(pd.date_range("1999-12-31", periods=600).astype(str)),
        }
    )
    expected.loc[[3, 550], ["size", "city", "date"]] = np.nan
    path = tmp_path / "table.csv"
    expected.to_csv(path, sep=sep, quoting=quoting, na_rep=na_rep, index=False)
    monkeypatch.delattr(plain_columns, "Column")
    pd.testing.assert_frame_equal(read_table(path), expected, check_exact=True)


@pytest.mark.parametrize(
    "cell",
    [
        *("007", " 007", '"007"', "+0000000000000001", "1234567890123456", "-0", "1e999"),
        *("-9223372036854775808", "inf", "-Infinity", "NAN", "1e 5", "5 ", "-", "5%"),
        *("True", '"1,5"', '"\n007"', "\ufeff5", "a\0b", "NA", "Jan-20", "2020-02-30"),
        *("2020-01-01 10:00:00.123456789", "2020-01-01T10:30", "1500-01-01"),
    ],
)
def test_irregular_cell_gives_per_cell_result(assert_same_without_index, cell):
    for other in ["12", "0.25", "2020-03-30", "red", "ZA", "False"]:
        text = f"a,b\n{cell},1\n{other},2\n,3\n{other},4\n"
        assert_same_without_index(text, header=1)


@pytest.mark.parametrize("decimal", [None, ".", ","])
@pytest.mark.parametrize("sep", [",", ";"])
@pytest.mark.parametrize("neighbour", ["0.5", '"0,5"', '"1,234"', "7", "x"])
def test_decimal_mark_is_shared_with_plain_columns(
    assert_same_without_index, decimal, sep, neighbour
):
    text = f"a{sep}b\n1.234{sep}{neighbour}\n2.500{sep}{neighbour}\n"
    assert_same_without_index(text, decimal=decimal)


@pytest.mark.parametrize(
    "text, options",
    [
        ('Title\n\na,b\n1,"x\n\ny"\n \xa0,""\n"a", b\n2,z\nSource: bank', {}),
        ("a,b,\nx,1,\ny,2,\nTotal,3,\n", {}),
        ("a,b,c\n1,2\n3,4,5\n6,7,8,\n", {}),
        ('a,b\n1,"x\ny"\n2,z,extra\n3,z\n', {}),
        ("a,b\n1,2\n3,4\n\nc,d\n5,6\n", {}),
        ("month,end_date,version\n202001,43920,2020-01-01\n202002,43921,2020-01-02", {}),
        ("a,b\nJan-20,1\nJan-21,1\nJan-22,1\nx,1\ny,1\nz,1\n", {}),
        ("a,b\n-999,x\n-999.0,NA\n1,y\n", {"missing": ["-999", "y"]}),
        ("a,b\n1.50,NA\nNA,2\n", {"text": ["a"]}),
        ("a,b\nTRUE,true\nfalse,False\n", {"header": 1, "missing": ["false"]}),
        ("a,b\n1,2\n", {"header": 3}),
    ],
)
def test_layout_gives_per_cell_result(assert_same_without_index, text, options):
    assert_same_without_index(text, **options)


def test_index_cells_numbers_rows_by_first_line():
    index = index_cells('a, b\n\n"x\ny","1,""2"""\n , \n3\n', ",", 100)
    assert dict(index) == {1: ["a", "b"], 3: ["x\ny", '1,"2"'], 6: ["3"]}


@pytest.mark.parametrize(
    "text, sep",
    [
        ('5" disk,1', ","),
        ('"a" ,1', ","),
        ('"a,1', ","),
        ('"a\t1\nb"\t2', "\t"),
        ("\ud800,1", ","),
        (100 * ",", ","),
    ],
    ids=ascii,
)
def test_index_cells_declines_irregular_or_oversized_text(text, sep):
    assert index_cells(text, sep, 100) is None
