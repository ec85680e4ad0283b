"""NULL, amounts and ids in CSV, and columns that are numbers but for a few fields."""

import pytest
from tables import ALL, EARLY, Tables, column_of, late, typed

V = "GET v FROM input"
SORTED = "GET v FROM input ORDER BY v"


@pytest.fixture
def tables(ridge):
    return Tables(ridge)


def test_null_among_values_is_text_among_text(tables):
    words = ["N/A", "n/a", "#N/A", "NULL", "null", "None", "\\N", '"NA"', '"N/A"', " Null "]
    nulls = [None] * len(words)
    for cell, value in [("9", 9), ("0.5", 0.5), ("true", True), ("2024-01-31", "2024-01-31")]:
        assert tables.column(column_of("|".join([*words, cell])), V) == [*nulls, value]
    assert tables.column(column_of("None|Mild|NULL|N/A"), V) == ["None", "Mild", "NULL", "N/A"]
    assert tables.column(column_of("007|NULL"), V) == ["007", None]
    assert tables.column(column_of("NULL|NULL"), "GET sum(v) FROM input") == [None]
    assert tables.text(column_of("9|N/A"), V) == "v\n9\nN/A\n"


def test_null_may_come_early_or_late(tables):
    query = "GET count(v), max(v) FROM input"
    assert tables.rows(late("N/A"), query) == [[EARLY, 5]]
    assert tables.rows(late("7", early="N/A"), query) == [[1, 7]]
    assert tables.rows(late("x", early="N/A"), query) == [[EARLY + 1, "x"]]


def test_null_can_be_named(tables):
    text = 'n,s\n-999,NA\n1,?\n-,"?"\n,None\n'
    expected = [[None, "NA"], [1, None], [None, None], [None, "None"]]
    assert tables.rows(text, ALL, "--null", "-999,-", "--null", "?") == expected
    assert tables.column(column_of("1|N/A"), V, "--null", "") == ["1", "N/A"]


def test_na_among_codes_is_one(tables):
    assert tables.column(column_of("DE|NA|USA|"), V) == ["DE", "NA", "USA", None]
    assert tables.column(column_of("DE|" * 20 + "World|NA"), V)[-1] == "NA"
    for others in ("DE|Spain", "YES|NO", '"DE"|"FR"', "a|b"):
        assert tables.column(column_of(f"{others}|NA"), V)[-1] is None
    text = "k,v\n" + "1,DE\n1,NA\n" * 50_000
    assert tables.column(text, "GET count(v) FROM input") == [100_000]
    assert tables.column(text + "1,Spain\n" * 300_000, "GET count(v) FROM input") == [350_000]


def test_null_among_codes_reads_back(tables):
    for query in (V, f"{V} GROUP BY v"):
        assert tables.column(tables.text(column_of("DE|NA|"), query)) == ["DE", "NA", None]
    text = "k,v,w\n1,DE,x\n2,,\n"
    assert tables.text(text, "GET v AS c, w FROM input GROUP BY v, w") == "c,w\nDE,x\n\\N,NA\n"


@pytest.mark.parametrize(
    ("separator", "cells", "values"),
    [
        (",", '$9.50|"$1,250.00"|-$3|$-4|$ 5|6', [9.5, 1250.0, -3.0, -4.0, 5.0, 6.0]),
        (",", '"1,250"|980|"12,345,678"|"12,34,567"', [1250, 980, 12_345_678, 1_234_567]),
        (",", '"9,50 €"|"1.250,00 €"|3€', [9.5, 1250.0, 3.0]),
        (",", "(9.50)|($2)|$(3)|4.25-|\u22125|1", [-9.5, -2.0, -3.0, -4.25, -5.0, 1.0]),
        (",", "USD 5|6 USD", [5, 6]),
        (",", " $5.00 | $-   ", [5.0, 0.0]),
        (",", "CHF 1'250.50|CHF 2\u2019000", [1250.5, 2000.0]),
        (";", "9,50 €|1.250 €|1\u00a0250,5\u00a0€", [9.5, 1250.0, 1250.5]),
        (";", "1.234.567|1.250|1 250", [1_234_567, 1250, 1250]),
        (";", "R$ 1.250,00|R$ 2,50", [1250.0, 2.5]),
        (";", "$1,250|$3", [1250, 3]),
        ("\t", "1,250.5|2,000", [1250.5, 2000.0]),
        (",", "+14155550100|-2", [14155550100, -2]),
        (",", "1234567890123456789|NaN", [1234567890123456789, None]),
        (",", "9007199254740992|0.5", [2.0**53, 0.5]),
    ],
)
def test_numbers_as_people_write_them(tables, separator, cells, values):
    assert typed(tables.column(column_of(cells, separator), V)) == typed(values)


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        ("9|10|tbd", "line 4 has tbd"),
        ("9|10|?|?|?", "line 4 has ?"),
        ("9|10|2024-01-31", "line 4 has 2024-01-31"),
        ("9%|10%", "line 2 has 9%"),
        ("9 kg|10 kg", "line 2 has 9 kg"),
        ("$9|€10", "currencies $ and €"),
        ("9|007|10", "line 3 has 007"),
        ('"9,5"|"10,5"', "--decimal"),
        ('9.5|"10,5"', "line 3 has 10,5"),
        ("(9)|(10)", "--schema"),
        ("1234567890123456789|1234567890123456790|0.5", "would round it"),
        ("9007199254740993|1e3", "would round it"),
        ("1234567890123456789.0|1234567890123456790.0", "would round it"),
    ],
)
def test_numbers_never_take_the_order_of_text(tables, cells, cause):
    text = column_of(cells)
    for query in (SORTED, "GET max(v) FROM input", f"{V} WHEN v > '1'", "GET sum(v) FROM input"):
        assert cause in tables.refuses(text, query)
    fields = [cell.strip('"') for cell in cells.split("|")]
    assert tables.column(text, f"{V} GROUP BY v") == list(dict.fromkeys(fields))
    assert tables.column(text, SORTED, "--schema", "v:text") == sorted(fields)


@pytest.mark.parametrize(
    "cells",
    ["10001|02134|00501", "+442079460000|+14155550100|+4930123456", "b|10|a|9|c", "12A|9B|1C"],
)
def test_codes_and_words_do(tables, cells):
    assert tables.column(column_of(cells), SORTED) == sorted(cells.split("|"))
    assert not tables.ridge.stderr


def test_a_stray_field_can_be_found_or_named(tables):
    text = column_of("9|tbd|10")
    assert tables.column(text, "GET k FROM input WHEN v = 'tbd'") == [1]
    assert "line 3 has tbd" in tables.ridge.stderr
    assert tables.column(text, SORTED, "--null", "tbd") == [9, 10, None]
    assert "line 2 has tbd" in tables.refuses("a,b\n1,tbd\n3,1\n2,2\n", f"{ALL} WHEN a = b")


@pytest.mark.parametrize("piped", [False, True])
def test_what_comes_late_counts_too(tables, piped):
    how, most = {"piped": piped}, "GET max(v) FROM input"
    assert f"line {EARLY + 2} has tbd" in tables.refuses(late("tbd"), most, **how)
    assert "line 2 has tbd" in tables.refuses(late("9\n2,10", early="tbd"), most, **how)
    strays = "k,v\n" + "".join(f"0,see {i}\n" for i in range(100)) + late("10")[4:]
    assert "line 2 has see 0" in tables.refuses(strays, most, **how)
    assert "would round" in tables.refuses(late("9007199254740993", early="0.5"), most, **how)
    assert "currencies" in tables.refuses(late("£1", early="$1"), most, **how)
    assert tables.column(late('"$1,250"'), most, **how) == [1250]
    assert tables.column(late("+14155550100"), f"{V} LIMIT 1", **how) == ["5"]


def test_grouping_in_doubt_is_settled_by_the_decimal_mark(tables):
    for text, mark in [
        ("k;v\na;1.250\n", ","),
        ("k,v\na,1.250 €\n", ","),
        ("k\tv\na\t1,250\n", "."),
    ]:
        assert "--decimal" in tables.refuses(text, "GET sum(v) FROM input")
        assert tables.column(text, V, "--decimal", mark) == [1250]


def test_amounts_that_are_passed_on_read_back(tables):
    text = "a;b;c\n1.250,50;9,50 €;1,250.5\n2;N/A;-3\n"
    written = 'a,b,c\n1250.50,"9,50 €","1,250.5"\n2,N/A,-3\n'
    assert tables.text(text) == tables.text(text, ALL, "--for-spreadsheet") == written
    assert tables.rows(written) == tables.rows(text) == [[1250.5, 9.5, 1250.5], [2, None, -3]]
