"""Format variants give the same table, or an error that names the argument to pass."""

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from helpers import data
from helpers.data import UnreadableFile, read_series, read_table
from helpers.data.readers import files, grids
from helpers.data.readers.errors import SkippedWarning
from helpers.models.em import BernoulliMixture

pytestmark = pytest.mark.filterwarnings(
    "ignore::helpers.data.readers.errors.SkippedWarning"
)

DATES = pd.to_datetime(["2020-03-04", "2020-03-05", "2020-03-30"])
EXPECTED = pd.DataFrame(
    {
        "date": DATES,
        "closing_price": [1234.5, np.nan, -7.25],
        "city": ["Zürich", "São Paulo", "Köln"],
    }
)
ROWS = "2020-03-04,1234.5,Zürich\n2020-03-05,,São Paulo\n2020-03-30,-7.25,Köln\n"
CSV = "date,closing_price,city\n" + ROWS
GERMAN_CSV = "Date;Closing price;City\n04.03.2020;1.234,5;Zürich\n"
GERMAN_CSV += "05.03.2020;-;São Paulo\n30.03.2020;-7,25;Köln\n"


@pytest.fixture
def write_csv(tmp_path):
    def write(text, encoding="utf-8"):
        (tmp_path / "table.csv").write_bytes(text.encode(encoding))
        return tmp_path / "table.csv"

    return write


def assert_table_equal(table, expected=EXPECTED):
    pd.testing.assert_frame_equal(table, expected, check_dtype=False)
    assert [t.kind for t in table.dtypes] == [t.kind for t in expected.dtypes]


def replace_dates(*dates):
    return (
        CSV.replace("2020-03-04", dates[0])
        .replace("2020-03-05", dates[1])
        .replace("2020-03-30", dates[2])
    )


@pytest.mark.parametrize(
    "text",
    [
        CSV,
        GERMAN_CSV,
        "sep=;\n" + GERMAN_CSV,
        CSV.replace(",", "\t").replace("\n", "\r\n"),
        CSV.replace(",", " | ").replace("\n", "\r"),
        CSV.replace("\n", ",\n\n,,,\n"),
        " DATE , Closing Price,City \n" + ROWS,
        "Prices, by city\n\n" + CSV,
        "Prices,,\nSource:,a bank,\n,,\n" + CSV,
        CSV.replace("2020-03-05", "date,closing_price,city\n2020-03-05"),
        CSV.replace("1234.5", '"$1,234.50"').replace("-7.25", "($7.25)"),
        CSV.replace("1234.5", "1\u00a0234.5")
        .replace("-7.25", "−7.25")
        .replace(",,", ",#N/A,"),
        replace_dates("3/4/2020", "3/5/2020", "3/30/2020"),
        replace_dates("04/03/2020", "05/03/2020", "30/03/2020"),
        replace_dates('"Mar 4, 2020"', "5 March 2020", "2020/3/30"),
        replace_dates("2020年3月4日", "2020年3月5日", "2020年3月30日"),
        replace_dates("20200304", "20200305", "20200330"),
        replace_dates("43894", "43895", "43920"),
        replace_dates("04-Mar-20", "05-Mar-20", "30-Mar-20"),
    ],
)
def test_read_table_gives_same_result_for_format_variants(write_csv, text):
    assert_table_equal(read_table(write_csv(text)))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_read_table_decodes_excel_encodings(write_csv, encoding):
    assert_table_equal(read_table(write_csv(GERMAN_CSV, encoding)))


@pytest.mark.filterwarnings("error", "default::ResourceWarning")
def test_read_table_preserves_accented_utf_8(write_csv):
    assert read_table(write_csv("a,b\nMeë Gônî-Beçgâlö,1\n"))["a"][0] == "Meë Gônî-Beçgâlö"


@pytest.mark.parametrize(
    "word, encoding",
    [("Köln", "cp1252"), ("中国", "gbk"), ("Москва", "cp1251"), ("Łódź", "cp1250")],
)
def test_read_table_requires_encoding_unless_unicode(write_csv, word, encoding):
    path = write_csv(f"a,b\n{word},1\n", encoding)
    with pytest.raises(UnreadableFile, match="encoding="):
        read_table(path)
    assert read_table(path, encoding=encoding)["a"][0] == word


def test_read_table_warns_on_skipped_total(write_csv):
    films = "film,takings\nAlien,10\nBrazil,20.5\n"
    with pytest.warns(SkippedWarning, match="Total sales"):
        assert len(read_table(write_csv(films + "Total sales,30.5\n"))) == 2
    assert len(read_table(write_csv(films + "Total Recall,26\n"))) == 3


def test_read_table_rejects_formula_without_value(tmp_path):
    workbook = openpyxl.Workbook()
    path = tmp_path / "sums.xlsx"
    for row in [["a", "b"], [1, None], [2, 4]]:
        workbook.active.append(row)
    workbook.active["B2"].number_format = "0.00"  # an empty cell, stored for its format
    workbook.save(path)
    assert read_table(path)["b"].isna().tolist() == [True, False]
    workbook.active["B2"] = "=2*A2"
    workbook.save(path)
    with pytest.raises(UnreadableFile, match=r"cell B2.*formula"):
        read_table(path)


@pytest.mark.parametrize("footer", ["\nSource: a bank\n", "Total,1227.25,\n"])
def test_read_table_moves_footer_to_notes(write_csv, footer):
    with pytest.warns(SkippedWarning, match="a note or a total"):
        table = read_table(write_csv(CSV + footer))
    assert_table_equal(table)
    assert footer.strip()[:5] in table.attrs["notes"][0]


@pytest.mark.parametrize(
    "text, message, options, expected",
    [
        (
            "a\n03/04/2020\n05/04/2020",
            "line 2.*03 April 2020.*dates='dmy'",
            {"dates": "mdy"},
            pd.Timestamp("2020-03-04"),
        ),
        ("a;b\n1.234;x\n2.500;y", "line 2.*decimal=", {"decimal": ","}, 1234),
        ('a,b\n"1,234",x\n17,y', "line 2.*decimal=", {"decimal": "."}, 1234),
        (
            "a,b\n1,x\n2,x\n3,x\n4O,x",
            "line 5: '4O' occurs among numbers",
            {"text": "A"},
            "1",
        ),
        ("a,b\n,x\n2,x\n3,x\nlost,x", "missing=", {"missing": ["lost"]}, None),
        ("Sales, by month\nMonth,Sales\nJan,10\nFeb,12", "header=2", {"header": 2}, "Jan"),
        ("n,t\nkg,mm\n1.5,3\n2.5,4", r"header=\(1, 2\)", {"header": (1, 2)}, 1.5),
        (
            "Good film,pos\nBad film,neg\nFine,pos",
            "header=None",
            {"header": None},
            "Good film",
        ),
        ("Review text\nGood, yes\nBad, no", "sep=", {"sep": "\n"}, "Good, yes"),
        ("Price, EUR\n1,5\n2,5", "sep=", {"sep": "\n"}, 1.5),
        ("a\tb\n327.258\tx\n950\ty", "decimal=", {"decimal": ","}, 327_258),
        ("a\tb\n327.258\tx\n1.500\ty", "decimal=", {"decimal": ","}, 327_258),
        ('a,b\n"1,2",0.5\n"2,4",0.7', "a list or a number", {"text": "a"}, "1,2"),
        ("It was good.\nIt was bad.", "header=None", {"header": None}, "It was good."),
        ("My prices\nprice\n1.5\n2.5\n3.5", "header=2", {"header": 2}, 1.5),
        (
            "a\n24/01/05\n24/01/03\n24/01/09",
            "ymd",
            {"dates": "ymd"},
            pd.Timestamp("2024-01-05"),
        ),
        ("1,2\n3,4", "line 1, could be data", {"header": None}, 1),
        ("1.5,2\n3,4", "line 1, could be data", {"header": None}, 1.5),
    ],
)
def test_ambiguity_error_names_resolving_argument(
    write_csv, text, message, options, expected
):
    with pytest.raises(UnreadableFile, match=message):
        read_table(write_csv(text))
    first = read_table(write_csv(text), **options).iloc[0, 0]
    assert pd.isna(first) if expected is None else first == expected


@pytest.mark.parametrize(
    "text, message",
    [
        ("", "is empty"),
        ("a,b\n", "no rows"),
        ("a,b\n1,2\n3,4,5\n6,7\n", "line 3, has 3 cells"),
        ('a,b\n1,"two\n3,4\n', "line 2.*quotation mark"),
        ("a,b\n13/01/2020,1\n01/14/2020,2\n", "is not a date"),
        ("a,b\n2020-02-30,1\n2020-03-01,2\n", "line 2.*is not a date"),
        ("a;b\n1,5;x\n2.5;y\n3,5;z\n", "line 3: '2.5' is not a number"),
        ("a,b\n5%,1\n6,2\n", "only some"),
        ('a,b\n"a" ,pos\n"bad,neg\nfine,pos\n"meh",neg\n', "quotation mark"),
        ("a,b\n$5,1\n€5,2\n", "units"),
        ("a,b\0\0\n\0", "not text"),
    ],
)
def test_read_table_rejects_malformed_file(write_csv, text, message):
    with pytest.raises(UnreadableFile, match=message):
        read_table(write_csv(text))


@pytest.mark.parametrize(
    "text, expected",
    [
        ("a\n1,5\n2,25\n", [1.5, 2.25]),
        ("a\nwell, yes\nno thanks\nmaybe so\n", ["well, yes", "no thanks", "maybe so"]),
        ("a\nGreat, loved it\nBad, hated it\n", ["Great, loved it", "Bad, hated it"]),
        ("a\n3\n1,5\n2,5\n4,5\n", [3, 1.5, 2.5, 4.5]),
        ("a\nyes please\na\nno\n", ["yes please", "a", "no"]),
        (
            'a\tb\n"Great\tx\n"Jaws" too\ty\nend"\tz\n"ok"\tw',
            ['"Great', '"Jaws" too', 'end"', "ok"],
        ),
        ('b,a\n1,"good" \n2,"bad"', ["good", "bad"]),
        ("Station,Berlin\nUnit,mm\n\nDate,a\n2020-01-01,1.5\n2020-01-02,2\n", [1.5, 2]),
        (
            "# Source: NOAA, GML\n# year, a\nyear,a\n1959,315.98\n1960,316.9",
            [315.98, 316.9],
        ),
        (",Staff list,\n,,\n,a,b\n,Ann,red\n,Bob,blue\n", ["Ann", "Bob"]),
        ("Date,a\n,°C\n2020-01-01,1.5\n2020-01-02,2\n", [1.5, 2]),
        ('"a"\t"g"\n"1"\t1.5\t"x"\n"2"\t2.5\t"y"\n', [1.5, 2.5]),
        ("a,Code,2023\nChad,TCD,1.5\nPeru,PER,2.5\n", ["Chad", "Peru"]),
        ("ip,a\n192.168.100.200,1.234\n10.100.200.101,2.345\n", [1.234, 2.345]),
        ("a,b\nNA,1\nEMEA,2\n", ["NA", "EMEA"]),
        ("a;b\n13.01.20;1\n14.01.20;1\n", list(pd.date_range("2020-01-13", periods=2))),
        ("a,b\n2020-01-02 00:00:00+09:00,1\n", [pd.Timestamp("2020-01-02")]),
        ("a,b\n2024/03/15 2:05:11 PM GMT+1,1\n", [pd.Timestamp("2024-03-15 13:05:11Z")]),
        ("a,b\n2020-Q2,1\n2020年5月,2\n", list(pd.to_datetime(["2020-04", "2020-05"]))),
        ("a,b\n007,1\n120,2\n", ["007", "120"]),
        ("a,b\nNA,1\nZA,2\n", ["NA", "ZA"]),
        ("a,b\nNone,1\nsome,2\n", ["None", "some"]),
        ("a,b\n12.5%,1\n50%,2\n", [0.125, 0.5]),
        ("a;b\n1.234;0,5\n2.500;1\n", [1234, 2500]),
        ("a,b\n1.234,1\n2.500,2\n", [1.234, 2.5]),
        ("a,b\nYes,1\nno,2\n", [True, False]),
        ("a,2019,2020\nx,1,2\n", ["x"]),
        ('a,b\n"two\nlines, and ""more""",1\n', ['two\nlines, and "more"']),
        ("a,b\n13/1/2020 1:30 pm,1\n", [pd.Timestamp("2020-01-13 13:30")]),
    ],
)
def test_read_table_converts_column(write_csv, text, expected):
    assert read_table(write_csv(text))["a"].tolist() == expected


def test_boolean_columns_with_missing_values_fit_mixture(write_csv):
    answers = read_table(write_csv("Smokes;Runs\nYes;No\nno;\nYes;yes\nNo;No\n"))
    as_numbers = [[1, 0], [0, np.nan], [1, 1], [0, 0]]
    actual, expected = (BernoulliMixture(1).fit(X).means_ for X in (answers, as_numbers))
    np.testing.assert_allclose(actual, expected)


def test_read_table_does_not_convert_counts_to_dates(write_csv):
    table = read_table(write_csv("Visitors per day,Sales to date,नाम\n12000,45000,x\n"))
    assert table.iloc[0].to_dict() == {
        "visitors_per_day": 12000,
        "sales_to_date": 45000,
        "नाम": "x",
    }


def test_read_table_warns_on_mixed_column(write_csv):
    with pytest.warns(UserWarning, match="line 3: '#DIV/0!'"):
        read_table(write_csv("a,b\n1,x\n#DIV/0!,x\n2,x\n#DIV/0!,x\n3,x\n"))


def test_workbook_floats_ignore_inferred_decimal_mark(tmp_path):
    workbook = openpyxl.Workbook()
    for row in [["v", "w"], [1.234, 1.125], ["1,5", "-"], [2, -2.375]]:
        workbook.active.append(row)
    workbook.save(tmp_path / "a.xlsx")
    expected = [[1.234, 1.125], [1.5, np.nan], [2, -2.375]]
    np.testing.assert_array_equal(read_table(tmp_path / "a.xlsx"), expected)


@pytest.mark.parametrize(
    "text",
    [
        "Price,Close,Open\nTicker,AAPL,AAPL\nDate,,\n2020-01-01,1.5,1\n2021-01-01,2.5,2\n",
        "Year,Close\n2021,2.5\n2020,1.5\n\nSource:,ECB\n",
    ],
)
def test_read_series_reads_data_portal_formats(write_csv, text):
    expected = {pd.Timestamp("2020"): 1.5, pd.Timestamp("2021"): 2.5}
    assert read_series(write_csv(text), "close").to_dict() == expected


def test_read_table_selects_workbook_sheet(tmp_path):
    workbook = openpyxl.Workbook()
    path = tmp_path / "TABLE.XLSX"
    for row in [["Prices"], [], [None, "Date", "Closing price", "City"]]:
        workbook.active.append(row)
    for day, price, city in EXPECTED.itertuples(index=False):
        workbook.active.append([None, day.date(), None if np.isnan(price) else price, city])
    workbook.create_sheet("Empty")
    workbook.save(path)
    assert_table_equal(read_table(path))
    workbook.create_sheet("Other").append(["Read me"])
    workbook.save(path)
    with pytest.warns(SkippedWarning, match="only notes"):
        assert_table_equal(read_table(path))
    workbook["Other"].append([1, 2])
    workbook.save(path)
    with pytest.raises(UnreadableFile, match=r"\['Sheet', 'Other'\].*sheet="):
        read_table(path)
    assert_table_equal(read_table(path, sheet="Sheet"))
    path.write_bytes(path.read_bytes()[:-99])
    with pytest.raises(UnreadableFile, match="damaged"):
        read_table(path)


def test_read_table_enforces_size_limits(write_csv, monkeypatch):
    monkeypatch.setattr(grids, "MAX_CELLS", 10)
    with pytest.raises(UnreadableFile, match="limit"):
        read_table(write_csv(CSV))
    monkeypatch.setattr(files, "MAX_BYTES", 10)
    with pytest.raises(UnreadableFile, match="the limit is 10"):
        read_table(write_csv(CSV))


def test_readers_match_pandas_on_shipped_files():
    pd.testing.assert_frame_equal(
        read_table(data.PENGUINS_CSV), pd.read_csv(data.PENGUINS_CSV)
    )
    oil = read_series(data.OIL_CSV).dropna()
    assert (oil.index == data.oil().index).all() and oil.tolist() == data.oil().tolist()


def test_read_series_sorts_dates_and_keeps_missing_values(write_csv):
    newest_first = "date,price,city\n" + "".join(reversed(ROWS.splitlines(keepends=True)))
    series = read_series(write_csv(newest_first))
    assert list(series.index) == list(DATES)
    np.testing.assert_array_equal(series, EXPECTED["closing_price"])
    with pytest.raises(UnreadableFile, match=r"2020-03-04.* twice"):
        read_series(write_csv(CSV + ROWS))
    with pytest.raises(UnreadableFile, match=r"\['open', 'close'\].*column="):
        read_series(write_csv("Date,Open,Close\n2020-01-01,1,2\n"))


@given(
    st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=1, max_size=5),
    st.sampled_from([(",", "."), (";", ","), ("\t", "."), ("\t", ",")]),
)
def test_floats_round_trip_exactly(tmp_path_factory, values, dialect):
    path = tmp_path_factory.mktemp("numbers") / "t.csv"
    table = pd.DataFrame({"x": values, "y": -0.5})
    table.to_csv(path, sep=dialect[0], decimal=dialect[1], index=False)
    assert read_table(path)["x"].tolist() == values
