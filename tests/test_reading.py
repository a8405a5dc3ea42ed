"""Tables as people save them."""

import gzip
from contextlib import suppress

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from socbench.data import table_files
from socbench.data.table_files import ReadOptions
from socbench.data.tables import UserTable
from socbench.data.training_table import Roles, training_table
from socbench.errors import InputError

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
    roles = Roles("Status", **{name: options.pop(name) for name in ("drop", "keep", "text") if name in options})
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
    "a total": TEXT + "Total,,60000,,\n",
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
        (TEXT + "".join(LINES).rstrip() + ",extra\n", "line 81"),
        (TEXT + '2021-01-01,"unclosed\n', "not a well-formed table"),
        (HEADER + "".join(LINES[:9]), "9 rows.*at least 20"),
        (HEADER, "no rows"),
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
    monkeypatch.setattr(table_files, limit, value)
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
    with suppress(InputError):
        table = read(saved(tmp_path, text))
        assert len(table.X) == len(table.y) <= table.rows_read


@given(st.binary(max_size=200), st.sampled_from(table_files.SUFFIXES))
def test_any_bytes_give_a_clear_error(tmp_path, content, suffix):
    with pytest.raises(InputError):
        read(saved(tmp_path, content, f"table{suffix}"))


def test_a_later_file_is_read_as_the_training_table_unless_it_shows_otherwise(tmp_path):
    for content, value in (("x;z\n1.234;7\n", 1234), ("x,z\n1.234,7.5\n", 1.234)):
        table = UserTable(saved(tmp_path, content)).as_expected({"x": "number"}, {}, {"decimal": ","})
        assert table["x"].tolist() == [value]
