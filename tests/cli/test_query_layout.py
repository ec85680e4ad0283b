"""Which lines of a CSV file are rows: headers, totals and quotes between tabs; and formulas."""

import csv
import io

import pytest
from tables import ALL, BATCH_BYTES, Tables

COUNT = "GET count(*) FROM input"
SUM = "GET sum(v) FROM input"


@pytest.fixture
def tables(ridge):
    return Tables(ridge)


# ---- Totals ----


@pytest.mark.parametrize(
    "text",
    [
        *(
            f"k,v\na,10\nb,20\n{label},30\n"
            for label in ["Total", '"Grand Total"', "SUM:", "Summe", "合计", "Total (2 items)"]
        ),
        "k,year,v,price\na,2024,10,1.25\nb,2024,20,2.5\nTotal,2024,30,1.88\n",
        "v,k\n10,a\n20,b\n\n30,Total\n,\n",
        "k;v;w\na;10;1.250,10 €\nb;20;0,30 €\nGesamt;30;1.250,40 €\n",
        "k,v,w,share\na,10,0.33,33%\nb,20,0.66,66%\nTotal,30,1.00,100%\n",
        "day,v,hours\n2024-01-31,10,8:30\n2024-02-01,20,16:45\nTotal,30,25:15\n",
    ],
)
def test_totals_are_left_out(tables, text):
    assert tables.column(text, SUM) == [30]
    assert "left out as a row of totals" in tables.ridge.stderr
    assert len(tables.text(text, piped=True).splitlines()) == 3
    assert tables.column(text, SUM, "--totals", "keep") == [60]


def test_the_label_leaves_its_column_the_type(tables):
    assert tables.column("id,v\n9,1\n10,2\nTotal,3\n", "GET max(id) FROM input") == [10]


@pytest.mark.parametrize(
    "rows",
    [
        "Shell,10\nBP,20\nTotal,17",
        "Shell,10\nBP,20\nTotal,31",
        "Shell,10\nBP,20\nEni,30",
        "Shell,10\nTotal,10\nBP,20",
        "Alien,1\nTotal Recall,1",
        "a,0\nb,0\nTotal,0",
    ],
)
def test_other_rows_are_data(tables, rows):
    assert tables.text(f"k,v\n{rows}\n") == f"k,v\n{rows}\n"


def test_totals_in_doubt_are_refused(tables):
    weighted = "k,v,price\na,1,2\nb,2,4\nc,3,9\nTotal,6,7\n"
    assert "line 5 looks like a row of totals" in tables.refuses(weighted, SUM)
    assert tables.column(weighted, SUM, "--totals", "skip") == [6]
    assert "subtotals" in tables.refuses("k,v\na,1\nb,2\nSum,3\nc,4\nSum,4\nTotal,7\n", SUM)


@pytest.mark.parametrize("piped", [False, True])
def test_totals_at_the_end_of_a_batch(tables, piped):
    rows = BATCH_BYTES // 4 - 4
    text = "k,v\n" + "a,1\n" * rows + f"Total,{rows}\n" + "\n" * 20
    assert tables.column(text, COUNT, piped=piped) == [rows]
    assert tables.text(text, f"{ALL} ORDER BY v DESC LIMIT 1", piped=piped) == "k,v\na,1\n"
    text = text.replace("\n\n", "\nb,0\n", 1)
    assert tables.column(text, SUM, piped=piped) == [2 * rows]


def test_a_long_pipe_is_checked_if_it_was_kept(tables):
    text = "k,v\n" + f"{'a' * 100},1\n" * 100_000 + "Total,100000\n"
    assert tables.column(text, SUM, piped=True) == [100_000]
    assert "--totals skip" in tables.refuses(text, COUNT, piped=True)


# ---- Headers ----


@pytest.mark.parametrize(
    "text",
    [
        "1.5,2.25\n3.5,4.75\n",
        "1,2\n3,4\n",
        "1,0\n0.5,0.25\n",
        "Ann,30\nBob,25\n",
        "Ann,2020\nBob,2021\n",
        "2024-01-31,up\n2024-02-01,down\n",
        "N/A,$5\n3,$6\n",
        "Ann,true\nBob,false\n",
        "Ann,Oslo\nBob,Lima\nCy,Oslo\n",
        "Ann,ann@example.org\nBob,bob@example.org\n",
    ],
)
def test_a_first_row_of_data_is_not_lost(tables, text):
    message = tables.refuses(text, COUNT)
    assert "no header" in message
    assert "--names" in message
    assert tables.text(text, ALL, "--names", "a, b") == "a,b\n" + text
    assert tables.text(text, ALL, "--skip", "0") == text


@pytest.mark.parametrize(
    "text",
    [
        "country,2020,2021\nDE,1500,2000\n",
        "2020,2021\n1,2\n",
        "k,2020,2021\na,1900,2000\nb,5,6\nc,7,8\n",
        "place,1/22/20,1/23/20\nOslo,0,1\n",
        "sample,400,410\na,0.12,0.13\n",
        "0,1,2\n1.0,2.5,3.0\n",
        "id,1,2\n7,3,4\n",
        "1st,2nd\n1,2\n",
        "name,town\nAnn,Oslo\nname,town\n",
    ],
)
def test_names_may_be_numbers(tables, text):
    assert tables.text(text) == text


def test_names_must_fit_the_columns(tables):
    assert "2 columns, but --names gives 3" in tables.refuses("1,2\n", ALL, "--names", "a,b,c")
    words = ["--names", "a,b", "--skip", "1", "--schema", "b:text"]
    assert tables.objects("x,y\n1,2\n", ALL, *words) == [{"a": 1, "b": "2"}]


@pytest.mark.parametrize(
    ("rows", "names"),
    [
        (",2023,,2024,\nplace,in,out,in,out", "place,2023_in,2023_out,2024_in,2024_out"),
        ("place,A,,B,\n,in,out,in,out", "place,A_in,A_out,B_in,B_out"),
        ("place,A,A,B,B\n,in,out,in,out", "place,A_in,A_out,B_in,B_out"),
        ("Report\n\n,A,,B\nplace,in,out,in,net", "place,A_in,out,B_in,net"),
        ("A,,,B\nplace,in,out,in,out", "place,A_in,A_out,B_in,B_out"),
        ("Before,After\nplace,in,out,in,out", "place,in_2,out_3,in_4,out_5"),
        ("Details,Values,,,\nplace,a,b,c,d", "place,a,b,c,d"),
    ],
)
def test_a_header_of_two_rows(tables, rows, names):
    data = "\nOslo,1,2,3,4\nLima,5,6,7,8\n"
    assert tables.text(rows + data) == names + data
    assert "two rows" in tables.ridge.stderr


def test_a_name_that_two_groups_share_answers_for_neither(tables):
    assert "two rows" in tables.refuses(",2023,,2024,\nk,v,w,v,w\na,1,2,3,4\n", SUM)
    assert "second row" in tables.refuses(",2023,2024\nk,v,v\na,1,2\nb,3,4\n", SUM)


def test_units_are_not_a_row(tables):
    for units in (",kg,cm", "text,kg,cm", ",kg,"):
        text = f"k,v,w\n{units}\na,1,2\nb,3,4\n"
        assert "line 2 looks like units" in tables.refuses(text, COUNT)
    assert tables.column(text, SUM, "--skip", "2", "--names", "k,v,w") == [4]
    assert tables.column("k,v,w\nx,tbd,tbd\na,1,2\nb,3,4\n", COUNT) == [3]


# ---- Quotes between tabs ----


@pytest.mark.parametrize(
    "rows",
    [
        [['"big', "a"], ["small", "b"], ['12"', "c"]],
        [["a", '"open'], ["b", "shut"], ["c", '"last']],
        [['"Big" deal', '"a" and "b"'], ['"', "x"], ['"y', 'z"']],
    ],
)
def test_a_quote_that_would_swallow_rows_is_text(tables, rows):
    text = "".join(f"{k}\t{v}\n" for k, v in [["k", "v"], *rows])
    assert tables.rows(text) == rows
    for words in ([], ["--format", "tsv"]):
        written = io.StringIO(tables.text(text, ALL, *words))
        assert list(csv.reader(written, delimiter="\t" if words else ","))[1:] == rows


@pytest.mark.parametrize("threads", ["1", "3"])
def test_both_kinds_of_quote_across_pieces_and_batches(tables, threads):
    cells = ["two\nlines", "a\tb", 'say "x"', "x\n\ny\tz\n", "plain"]
    rows = [[cells[i % 5], cells[i // 5 % 5], cells[i // 25 % 5]] for i in range(80_000)]
    written = io.StringIO()
    csv.writer(written, delimiter="\t").writerows([["a", "b", "c"], *rows])
    assert tables.rows(written.getvalue(), ALL, "--threads", threads) == rows
    bare = "k\tv\n" + '"x\t1\ny\t1\n' * 300_000
    assert tables.column(bare, SUM, "--threads", threads) == [600_000]


# ---- Formulas ----

RUN = ["=1+1", " =A1", "+SUM(A1:A9)", "@SUM (A1)", "-2+log10(5)", "-2+cmd|' /C calc'!A0", '=a,"b"']
SAFE = ["-5", "+14155550100", "+1(415) 555", "@alice (admin)", "- item", "=", "a=f(x)", "-a|b"]


@pytest.mark.parametrize("query", [ALL, "GET v, k FROM input GROUP BY v, k"])
@pytest.mark.parametrize(("given", "wanted"), [(",", ","), (";", ","), ("\t", "\t")])
def test_formulas_become_text(tables, query, given, wanted):
    text = io.StringIO()
    csv.writer(text, delimiter=given).writerows([["v", "k"], *([v, 1] for v in RUN + SAFE)])

    def written(*words):
        words = ["--format", "tsv" if wanted == "\t" else "csv", *words]
        lines = tables.text(text.getvalue(), query, *words).splitlines()
        return [row[0] for row in csv.reader(lines[1:], delimiter=wanted)]

    assert written() == ["'" + cell for cell in RUN] + SAFE
    assert "--verbatim" in tables.ridge.stderr
    assert written("--verbatim") == RUN + SAFE
    assert not tables.ridge.stderr


def test_names_and_late_rows_are_guarded_too(tables):
    rows = "1,-5\n" * 500_000
    assert tables.text(f"=k,v\n{rows}2,=x\n") == f"'=k,v\n{rows}2,'=x\n"
    assert tables.column("v\n=x\n") == ["=x"]
