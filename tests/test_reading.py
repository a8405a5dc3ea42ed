"""Tables as people save them."""

import csv
import gzip
import re
import tracemalloc
from datetime import date
from functools import partial

import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from socbench.errors import InputError
from socbench.tables.formats import grid
from socbench.tables.formats.grid import ReadOptions
from socbench.tables.training_table import Roles, training_table
from socbench.tables.user_table import READERS, UserTable

random = np.random.default_rng(0)
CLEAN = pd.DataFrame(
    {
        "opened": pd.Timestamp("2021-01-01") + pd.to_timedelta(random.integers(0, 700, 40), "D"),
        "city": random.choice(["Zürich", "São Paulo", "New York, NY"], 40),
        "amount": random.normal(1500, 1200, 40).round(2),
        "share": np.where(np.arange(40) % 9 == 2, np.nan, random.random(40).round(3)),
        "status": random.choice(["good", "none"], 40),
    }
)
TEXT = CLEAN.to_csv(index=False)
HEADER, *LINES = TEXT.splitlines(keepends=True)


def read(path, **options):
    roles = Roles(
        "Status", **{name: options.pop(name) for name in ("drop", "keep", "text", "no_target") if name in options}
    )
    return training_table(UserTable(path, ReadOptions(**options)), roles)


def saved(folder, content, name="table.csv"):
    (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return folder / name


def assert_clean(table):
    found = table.X.assign(status=table.y).rename(columns=str.lower).reset_index(drop=True)
    assert found.to_csv(index=False) == TEXT


def with_column(name, form):
    return CLEAN.assign(**{name: CLEAN[name].map(form, na_action="ignore")}).to_csv(index=False)


FORMS = {
    "tabs": CLEAN.to_csv(index=False, sep="\t"),
    "semicolons and decimal commas": CLEAN.to_csv(index=False, sep=";", decimal=","),
    "byte-order mark and CRLF": "\ufeff" + TEXT.replace("\n", "\r\n"),
    "CR": TEXT.replace("\n", "\r"),
    "UTF-16": TEXT.encode("utf-16"),
    "Windows-1252": TEXT.encode("cp1252"),
    "padded title": "Loans,,,,\nExported on Monday,,,,\n,,,,\n" + TEXT,
    "plain title": "Loans of 2021\n\n" + TEXT,
    "empty rows": TEXT.replace("good\n", "good\n\n,,,,\n"),
    "trailing commas": TEXT.replace("\n", ",,\n"),
    "a total": TEXT + f"Total,,{CLEAN['amount'].sum():.0f},,good\n",
    "a note below": TEXT + "\nSource: the bank\n",
    "a space after each comma": CLEAN.to_csv(index=False, sep="|")
    .replace("New York, NY", '"New York, NY"')
    .replace("|", ", "),
    "spaces between the columns": CLEAN.to_csv(index=False, sep=" ", na_rep="NA").replace(" 0.", "   0."),
    "Excel's line for the delimiter": "sep=;\n" + CLEAN.to_csv(index=False, sep=";"),
    "spaces and case": HEADER.upper().replace(",", " , ")
    + "".join(LINES).replace("good", " GOOD ", 2).replace("São P", "são  p", 1),
    "marks for no number": CLEAN.to_csv(index=False, na_rep="N/A").replace("N/A", "?", 1).replace("N/A", "-", 1),
    "money": with_column("amount", lambda x: f"${x:,.2f}" if x > 0 else f"(${-x:,.2f})"),
    "percent": with_column("share", "{:.1%}".format),
    "day first": CLEAN.to_csv(index=False, date_format="%d/%m/%Y"),
    "month first": CLEAN.to_csv(index=False, date_format="%m/%d/%y"),
    "named month": CLEAN.to_csv(index=False, date_format="%d %b %Y"),
    "pandas' index": CLEAN.to_csv(),
}


@pytest.mark.parametrize("form", FORMS)
def test_same_as_the_clean_file(form, tmp_path):
    assert_clean(read(saved(tmp_path, FORMS[form])))


def test_other_formats(tmp_path):
    CLEAN.to_excel(tmp_path / "t.xlsx", index=False, startrow=2, startcol=1)
    CLEAN.astype({"city": "category"}).to_parquet(tmp_path / "t.parquet")
    for path in (
        tmp_path / "t.xlsx",
        tmp_path / "t.parquet",
        saved(tmp_path, gzip.compress(TEXT.encode()), "t.csv.gz"),
    ):
        assert_clean(read(path))


@pytest.mark.parametrize("label", ["Total", ""])
def test_a_workbooks_sum_of_whole_numbers_is_no_row(label, tmp_path):
    frame = pd.DataFrame({"n": [*range(20), 190], "status": [*"ab" * 10, label]})
    frame.to_excel(tmp_path / "t.xlsx", index=False)
    assert UserTable(tmp_path / "t.xlsx").row_numbers.tolist() == list(range(2, 22))


def test_what_is_ambiguous_names_the_option_that_settles_it(tmp_path):
    path = saved(tmp_path, "x,status\n" + "".join(f'"{n % 7 + 1},{100 + n}",{"ab"[n % 2]}\n' for n in range(30)))
    with pytest.raises(InputError, match=r"'x', row 2: '1,100'.*--decimal"):
        read(path)
    assert [read(path, decimal=mark).X["x"].iloc[0] for mark in ".,"] == [1100, 1.1]

    path = saved(tmp_path, "day,status\n" + "".join(f"{n % 9 + 1}/2/2020,{'ab'[n % 2]}\n" for n in range(30)))
    with pytest.raises(InputError, match=r"'1/2/2020'.*--dates"):
        read(path)
    assert [read(path, dates=order).X["day"].iloc[0].month for order in ("dmy", "mdy")] == [2, 1]

    with pd.ExcelWriter(path := tmp_path / "two.xlsx") as book:
        CLEAN[:5].to_excel(book, sheet_name="old", index=False)
        CLEAN.to_excel(book, sheet_name="new", index=False)
    with pytest.raises(InputError, match="--sheet: 'old', 'new'"):
        read(path)
    assert_clean(read(path, sheet="new"))
    assert_clean(read(saved(tmp_path, "a,b,c,d,e\n" + TEXT), header_row=2))
    assert "Łódź" in set(
        read(saved(tmp_path, TEXT.replace("São Paulo", "Łódź").encode("cp1250")), encoding="cp1250").X["city"]
    )


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (TEXT.replace(str(CLEAN["amount"][3]), "12O0"), r"'amount', row 5: '12O0' is not a number.*--text"),
        (TEXT.replace(str(CLEAN["amount"][3]), "-inf"), "'amount', row 5: the value is infinite"),
        (TEXT.replace(str(CLEAN["opened"][3].date()), "2021-02-30"), "'opened', row 5: '2021-02-30' is not a date"),
        (TEXT.replace("status", "state"), "no column 'Status'. Did you mean 'state'"),
        (TEXT.replace("share", "City "), "Two columns are named 'City'"),
        (TEXT.replace("none", "good"), "only one class"),
        (TEXT.rstrip() + ",extra\n", "Row 41 has 'extra' in column 6"),
        (TEXT + "".join(LINES).rstrip() + ",extra\n", "Row 81 has 'extra'"),
        (TEXT + '2021-01-01,"unclosed\n', "not a well-formed table"),
        (HEADER + "".join(LINES[:9]), "9 rows.*at least 20"),
        (HEADER, "no rows"),
        ("".join(LINES), "no header.*--header-row 1"),
        ("1.5,2,7\n" + "".join(f"{n}.5,{n % 3},{n % 2}\n" for n in range(30)), "no header"),
        ("red,yes\n" + "red,no\nblue,yes\n" * 15, "no header"),
        (TEXT.replace("São Paulo", r'"São \"Paulo\" SP"'), "in row .*--escape"),
        (CLEAN.to_csv(index=False, sep=" "), "Row 4 has 4 of 5 cells"),
        (TEXT.replace("none", "NA"), "'NA' in .. rows.*--text 'status'.*--no-target 'NA'"),
        ("", "empty"),
        (b"\x89PNG\0\0\1\xff\xfe", "not text"),
    ],
    ids=lambda value: str(value)[-25:],
)
def test_refusals(content, message, tmp_path):
    with pytest.raises(InputError, match=message):
        read(saved(tmp_path, content))


@pytest.mark.parametrize(
    ("limit", "value"), [("MOST_ROWS", 30), ("MOST_COLUMNS", 4), ("MOST_CELLS", 100), ("MOST_BYTES", 1000)]
)
def test_limits(limit, value, tmp_path, monkeypatch):
    monkeypatch.setattr(grid, limit, value)
    CLEAN.to_parquet(tmp_path / "t.parquet")
    CLEAN.to_excel(tmp_path / "t.xlsx", index=False)
    for path in (saved(tmp_path, gzip.compress(TEXT.encode()), "t.gz"), tmp_path / "t.parquet", tmp_path / "t.xlsx"):
        with pytest.raises(InputError, match="limit"):
            read(path)


def test_columns_that_are_left_out(tmp_path):
    n, random = 1000, np.random.default_rng(1)
    table = pd.DataFrame(
        {
            "line": random.permutation(n),
            "CustomerID": random.integers(0, 10**9, n),
            "code": [f"C-{number:x}" for number in random.permutation(n)],
            "remark": [f"called {number} times about it" for number in range(n)],
            "same": 7,
            "salary": random.integers(20_000, 70_000, n),
            "price": random.integers(10**5, 10**7, n),
            "paid": random.integers(0, 400, n),
            "zip": random.choice([10115, 20095], n),
            "status": [*random.choice(["a", "b"], n - 3), "", "", "NA"],
        }
    )
    found = read(saved(tmp_path, table.to_csv(index=False)))
    assert found.left_out == {
        "line": "a row number",
        "CustomerID": "an identifier",
        "code": "an identifier",
        "remark": "free text",
        "same": "the same in every row",
    }
    assert (found.rows_read, len(found.y)) == (n, n - 3)
    found = read(tmp_path / "table.csv", keep=["line"], drop=["salary"], text=["zip"])
    assert list(found.X) == ["line", "price", "paid", "zip"]
    assert set(found.X["zip"]) == {"10115", "20095"}


PIECES = [
    *",;\t\"'\n\r\\ .-%()e",
    "1,234",
    "1.5",
    "1e999",
    "2021-13-45",
    "31/12/99",
    "0000-01-01",
    "nan",
    "\0",
    "é",
    "٣",
    "9" * 30,
]


@pytest.mark.filterwarnings("error")
@settings(max_examples=settings().max_examples * 4)
@given(
    st.lists(
        st.tuples(st.integers(0, len(TEXT)), st.integers(0, 12), st.sampled_from(PIECES) | st.text(max_size=3)),
        max_size=5,
    )
)
def test_any_edit_gives_a_table_or_a_clear_error(tmp_path, edits):
    text = TEXT
    for place, removed, added in edits:
        text = text[:place] + added + text[place + removed :]
    try:
        table = read(saved(tmp_path, text))
    except InputError:
        assert text != TEXT
    else:
        assert len(table.X) == len(table.y) <= table.rows_read


@given(st.binary(max_size=200), st.sampled_from(list(READERS)))
def test_any_bytes_give_a_clear_error(tmp_path, content, suffix):
    with pytest.raises(InputError):
        read(saved(tmp_path, content, f"table{suffix}"))


def column_of(folder, texts, **options):
    """One column's cells, as they are read for training."""
    frame = pd.DataFrame({"x": texts, "n": range(len(texts))})
    table = UserTable(saved(folder, frame.to_csv(index=False)), ReadOptions(**options))
    return table.typed(["x"]).frame["x"].tolist()


@pytest.mark.parametrize(
    "texts",
    [
        ["'Heroes'", "'Low'"] * 30 + ["'90s Mix", "plain", "Rockin'"],
        ["a\\b", "ends in \\", "1/,2", 'a 5" disk'],
        ["✓", "✗", "✓✓"] * 40,
        ["02139", "10115", "94110"],
        ["01", "02", "010"],
        ["Marketing 2020", "Junior 2020", "Decor 2021"],
        [f"{year}-{year % 100 + 1:02}" for year in range(2000, 2013)],
        ["AA"] * 81 + ["Aa"] * 18 + ["aa"],
        ["10+ years"] * 3 + ["< 1 year", "1 year", *(f"{n} years" for n in range(2, 14))],
    ],
    ids=lambda texts: texts[-1],
)
def test_text_stays_as_it_is(texts, tmp_path):
    assert column_of(tmp_path, texts) == texts


def test_amounts_with_a_slip_a_singular_or_zeros_that_the_user_vouches_for(tmp_path):
    assert column_of(tmp_path, ["095", *map(str, range(70, 130))]) == [95, *range(70, 130)]
    assert column_of(tmp_path, ["1 day", *(f"{n} days" for n in range(2, 40))]) == list(range(1, 40))
    assert column_of(tmp_path, ["005", "359"]) == ["005", "359"]
    assert UserTable(tmp_path / "table.csv").typed(["x"], numbers=["x"]).frame["x"].tolist() == [5, 359]


@pytest.mark.parametrize(
    ("content", "names", "first"),
    [
        ("net weight\n40 kg\n20 kg\n", ["net weight"], ["40 kg"]),
        ("order date\n2020-01-02 10:00\n2020-01-03 11:00\n", ["order date"], ["2020-01-02 10:00"]),
        ("mass, kg;height, cm\n1,5;2,5\n3,5;4,5\n", ["mass, kg", "height, cm"], ["1,5", "2,5"]),
        ("a\tb\nr1\t1\t2\nr2\t3\t4\n", ["(no name)", "a", "b"], ["r1", "1", "2"]),
    ],
)
def test_delimiters_that_could_be_misread(content, names, first, tmp_path):
    table = UserTable(saved(tmp_path, content))
    assert (table.names, [cells.column.iloc[0] for cells in table.columns.values()]) == (names, first)


def test_a_point_among_semicolons_and_a_year_in_front_are_not_guessed(tmp_path):
    with pytest.raises(InputError, match=r"'1\.234'.*--decimal"):
        UserTable(saved(tmp_path, "a;b\n987;1\n1.234;2\n")).typed(["a", "b"])
    with pytest.raises(InputError, match="start with its year"):
        column_of(tmp_path, pd.date_range("2021-01-01", periods=400).strftime("%y-%m-%d"))


def test_parquet_keeps_periods_and_an_index_of_dates(tmp_path):
    days = pd.date_range("2020-01-01", periods=3)
    pd.DataFrame({"month": pd.period_range("2000-01", periods=3, freq="M")}, days).to_parquet(tmp_path / "t.parquet")
    table = UserTable(tmp_path / "t.parquet")
    assert table.typed(table.names).frame.iloc[1].tolist() == [days[1], pd.Timestamp("2000-02-01")]


def test_windows_1252_that_is_dense_with_signs(tmp_path):
    table = UserTable(saved(tmp_path, ("a;b\n" + "€1;€2\n€3;‰\n" * 40).encode("cp1252")))
    assert [table.cells(name).column.tolist()[:2] for name in "ab"] == [["€1", "€3"], ["€2", "‰"]]


def test_other_quotes_and_escapes_on_request(tmp_path):
    for content, options in [
        ('a,b\n"say \\"hi\\", ok",1\n', {"escape": "\\"}),
        ("a,b\n'say \"hi\", ok',1\n", {"quote": "'"}),
    ]:
        assert UserTable(saved(tmp_path, content), ReadOptions(**options)).cells("a").column[2] == 'say "hi", ok'
    assert (
        UserTable(saved(tmp_path, 'a\tb\n"hi" there\t1\n'), ReadOptions(quote="")).cells("a").column[2] == '"hi" there'
    )


@pytest.mark.parametrize(
    "written",
    [
        {"2020-01-02 3:04 PM": "2020-01-02 15:04", "13/01/2020 12:30 am": "2020-01-13 00:30"},
        {"2020-01-02 10:00 GMT+2": "2020-01-02 08:00", "2020-01-02T00:15:30.25-05:30": "2020-01-02 05:45:30.25"},
        {
            "Thu, 2nd Jan 2020 10:00:00 +0100": "2020-01-02 09:00",
            "March 5, 2021": "2021-03-05",
            "05-Mar-21": "2021-03-05",
        },
        {"15/06/55": "1955-06-15", "01/02/99": "1999-02-01", "01/02/04": "2004-02-01"},
        {"15/06/31": "1931-06-15", "01/02/60": "1960-02-01"},
        {"15/06/22": "2022-06-15", "01/02/28": "2028-02-01"},
        {"2000-01": "2000-01-01", "Feb 2000": "2000-02-01", "2000Q3": "2000-07-01", "Mar-01": "2001-03-01"},
    ],
    ids=lambda written: next(iter(written)),
)
def test_dates(written, tmp_path):
    assert column_of(tmp_path, list(written)) == list(map(pd.Timestamp, written.values()))


@pytest.mark.parametrize("text", ["2020-01-02 25:00", "2020-01-02 13:00 PM", "2020-01-02 10:00 EST", "29 Feb 2021"])
def test_a_date_that_cannot_be_read_is_refused(text, tmp_path):
    with pytest.raises(InputError, match=r"row 4.*is not a date"):
        column_of(tmp_path, ["2020-01-01", "2020-01-03", text])


def test_spellings_give_way_only_to_a_usual_one(tmp_path):
    texts = ["Paris"] * 9 + ["PARIS", "paris ", "Lyon", "LYON", "New  York", "New York"]
    assert column_of(tmp_path, texts) == ["Paris"] * 11 + ["Lyon", "LYON", "New York", "New York"]
    assert UserTable(tmp_path / "table.csv").typed(["x"], verbatim=["x"]).frame["x"].nunique() == 7


def test_typed_cells_never_pass_through_text(tmp_path):
    day = pd.Timestamp("2020-01-02")
    frame = pd.DataFrame({"mixed": [1.234, "1,5", 2], "typed": 1.234, "text": "1,5", "day": [day, "13/01/2020", None]})
    frame.to_excel(tmp_path / "t.xlsx", index=False)
    frame[["typed", "text"]].to_parquet(tmp_path / "t.parquet")
    for name in ("t.parquet", "t.xlsx"):
        table = UserTable(tmp_path / name)
        found = table.typed(table.names).frame
        assert found[["typed", "text"]].to_numpy().tolist() == [[1.234, 1.5]] * 3
    assert found["mixed"].tolist() == [1.234, 1.5, 2]
    assert found["day"].tolist() == [day, pd.Timestamp("2020-01-13"), pd.NaT]


def test_a_word_for_empty_in_the_target(tmp_path):
    path = saved(tmp_path, CLEAN.assign(status=["EU", "SA", "NA", "EU"] * 10).to_csv(index=False))
    assert set(read(path, text=["status"]).y) == {"EU", "SA", "NA"}
    assert read(path, no_target=["na"]).y.value_counts().to_dict() == {"EU": 20, "SA": 10}


def test_amounts_are_no_identifiers(tmp_path):
    n, random = 64, np.random.default_rng(0)
    amounts = {
        "year": np.arange(1960, 2024),
        "temperature": np.arange(n) * 2,
        "price": np.sort(random.integers(100_000, 999_999, n)),
        "unix": 1_600_000_000 + 60 * np.arange(n),
        "month": pd.period_range("2000-01", periods=n, freq="M"),
        "mass": [f"{40 + each} kg" for each in random.permutation(n)],
    }
    found = read(saved(tmp_path, pd.DataFrame(amounts).assign(status=random.random(n)).to_csv(index=False)))
    assert list(found.X) == list(amounts)
    assert sorted(found.X["mass"]) == list(range(40, 104))


@pytest.mark.parametrize(
    "names",
    [[0, 1, 2], [2019, 2020, "kind"], ["850.5", "851.7", "fat"], [850, 852, 855], ["Jan 2020", "Feb 2020", "Mar 2020"]],
)
def test_numbers_can_be_names(names, tmp_path):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(30, 3)), columns=names)
    table = training_table(UserTable(saved(tmp_path, frame.to_csv(index=False))), Roles(str(names[-1])))
    assert (list(table.X), len(table.y)) == (list(map(str, names[:-1])), 30)


def test_parquet_with_an_index_and_columns_that_hold_no_cells(tmp_path):
    frame = CLEAN.assign(photo=b"\xff\xfe", tags=[[1, 2]] * 40)[["photo", "tags", *CLEAN]].sample(
        frac=1, random_state=0
    )
    for index, first in ((frame.index, []), (frame.index.rename("id"), ["id"])):
        frame.set_axis(index).to_parquet(tmp_path / "t.parquet")
        assert UserTable(tmp_path / "t.parquet").names == [*first, *frame]
    left_out = read(tmp_path / "t.parquet").left_out
    assert (left_out["photo"], left_out["tags"][:16]) == ("of the type binary", "of the type list")


@pytest.mark.parametrize("place", ["Z100000", "XFD100000"])
def test_a_stray_cell_far_from_the_table_takes_little_memory(place, tmp_path):
    with pd.ExcelWriter(tmp_path / "t.xlsx") as book:
        CLEAN.to_excel(book, index=False)
        book.sheets["Sheet1"][place] = "x"
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match="Row 100000 has 'x'"):
            read(tmp_path / "t.xlsx")
        # The rectangle up to column Z would take 20 MB.
        assert tracemalloc.get_traced_memory()[1] < 4e6
    finally:
        tracemalloc.stop()


# Each starts with a letter and ends with one, and no two differ only in case or spaces, so each is a category.
words = st.text("abé€ ,;|\t\n'\"\\/1.=#", max_size=6).map(lambda text: "k" + " ".join(f"{text}z".split()))
VALUES = {
    "whole": st.integers(-(10**12), 10**12),
    "fraction": st.floats(allow_nan=False, allow_infinity=False, width=32).map(lambda x: float(f"{x:.12g}")),
    "three decimals": st.integers(-9999, 9999).map(lambda n: n / 1000),
    "date": st.dates(date(1901, 1, 1), date(2200, 1, 1)).map(pd.Timestamp),
    "text": words,
}
text_forms = st.fixed_dictionaries(
    {
        "sep": st.sampled_from(",;\t| "),
        "decimal": st.sampled_from(".,"),
        "encoding": st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
        "lineterminator": st.sampled_from(["\n", "\r\n"]),
        "quoting": st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
        "na_rep": st.sampled_from(["", "NA"]),
        "date_format": st.sampled_from([None, "%d/%m/%Y", "%m/%d/%Y", "%d %b %Y", "%Y-%m-%d %I:%M %p"]),
    }
)


@st.composite
def frames(draw):
    """The first and the last row are full, as an empty last row is none."""
    n, kinds = draw(st.integers(1, 12)), draw(st.lists(st.sampled_from(list(VALUES)), min_size=1, max_size=5))
    columns = {}
    for place, kind in enumerate(kinds):
        cells = [draw(VALUES[kind] | st.none() if 0 < row < n - 1 else VALUES[kind]) for row in range(n)]
        columns[f"{kind.split()[0]}_{place}"] = pd.Series(cells)
    return pd.DataFrame(columns)


@settings(max_examples=settings().max_examples * 5)
@given(frames(), st.sampled_from(["csv", "csv", "csv", "csv.gz", "xlsx", "parquet"]), text_forms, st.booleans())
def test_what_pandas_wrote_reads_back_cell_for_cell(tmp_path, frame, suffix, form, index):
    path = tmp_path / f"t.{suffix}"
    {"xlsx": frame.to_excel, "parquet": frame.to_parquet}.get(suffix, partial(frame.to_csv, **form))(path, index=index)

    # One name over two cells cannot be told from one column of numbers such as "1 234".
    assume(not (index and form["sep"] == " " and frame.shape[1] == 1))

    def read_back(**options):
        try:
            table = UserTable(path, ReadOptions(**options))
            return table.typed([table.find(name) for name in frame]).frame
        except InputError as error:
            return str(error)

    if isinstance(found := read_back(), str):
        # Only text is ambiguous, and the options must settle it. Spaces cannot show an empty cell.
        assert suffix.startswith("csv")
        if form["sep"] == " " and not form["na_rep"] and frame.isna().any(axis=None):
            return
        assert re.search("--decimal|--dates|--delimiter|has no column|no header", found)
        order = {"%d/%m/%Y": "dmy", "%m/%d/%Y": "mdy"}.get(form["date_format"])
        found = read_back(delimiter=form["sep"], decimal=form["decimal"], dates=order)
    for name, cells in frame.items():
        assert [None if pd.isna(each) else each for each in found[name]] == [
            None if pd.isna(each) else each for each in cells
        ]
