"""CSV as people save it, and as ridge query writes it."""

import csv
import io
import os
import random
import struct

import pytest
from tables import ALL, BATCH_BYTES, EARLY, Tables, late, typed


@pytest.fixture
def tables(ridge):
    return Tables(ridge)


CLEAN = "id,name,price\n1,Zoë,2.5\n2,Ann Lee,-10.25\n3,NA,\n"
EXPECTED = [
    {"id": 1, "name": "Zoë", "price": 2.5},
    {"id": 2, "name": "Ann Lee", "price": -10.25},
    {"id": 3, "name": None, "price": None},
]
GERMAN = CLEAN.replace(",", ";").replace(".", ",")

SAVED = {
    "mark": "\ufeff" + CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "crcrlf": CLEAN.replace("\n", "\r\r\n"),
    "mixed line ends": CLEAN.replace("\n", "\r\n", 2),
    "no last newline": CLEAN[:-1],
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": GERMAN,
    "tabs": CLEAN.replace(",", "\t"),
    "tabs and decimal commas": GERMAN.replace(";", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "blank rows": "\n" + CLEAN.replace("\n", "\n\n  \n,,\n"),
    "title": "Price list\n" + CLEAN,
    "one-word title": "Prices\n" + CLEAN,
    "title with a comma": "Prices, 2024\n" + CLEAN,
    "padded title": "Price list,,\n,,\n" + CLEAN,
    "title over semicolons": "Preise, netto\r\n\r\n" + GERMAN,
    "details": "Exported by,Ann\nDate,2024-01-01\n\n" + CLEAN,
    "comments": "# made by a, b, c and d, at once\n# version 2\n" + CLEAN,
    "code fence": f"```csv\n{CLEAN}```\n",
    "sep line": "sep=;\r\n" + GERMAN,
    "spaces": CLEAN.replace(",", ", "),
    "spaces in the header": CLEAN.replace("id,name,price", " id ,name ,price "),
    "empty last columns": CLEAN.replace("\n", ",,\n"),
    "utf-16": CLEAN.encode("utf-16"),
    "utf-16 big-endian": ("\ufeff" + CLEAN).encode("utf-16-be"),
    "utf-32": CLEAN.encode("utf-32"),
}


@pytest.mark.parametrize("name", SAVED)
def test_a_file_as_it_is_saved_gives_the_clean_result(tables, name):
    assert tables.objects(SAVED[name]) == EXPECTED
    assert tables.text(SAVED[name], piped=True) == CLEAN


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (CLEAN.encode("cp1252"), ["--encoding", "windows-1252"]),
        (CLEAN.encode("utf-16-le"), ["--encoding", "utf-16le"]),
        (CLEAN.replace(",", ":"), ["--separator", ":"]),
        (CLEAN.replace(",", "\t"), ["--separator", "tab"]),
        ('x,y,z\n"open,1,2\n' + CLEAN, ["--skip", "2"]),
        ("junk\n" * 500_000 + CLEAN, ["--skip", "500000"]),
        (CLEAN.replace("2.5", '"2,5"').replace("-10.25", '"-10,25"'), ["--decimal", ","]),
    ],
    ids=range(7),
)
def test_options_say_what_cannot_be_found(tables, data, words):
    assert tables.objects(data, ALL, *words) == EXPECTED


def test_what_is_left_out_is_noted(tables):
    tables.text(SAVED["padded title"] + ",,\n")
    assert "above line 3" in tables.ridge.stderr
    assert "nothing but separators" in tables.ridge.stderr
    tables.text("0,1\n3.5,4.0\n")
    assert "taken as the header" in tables.ridge.stderr


def test_a_header_may_have_another_letter_case(tables):
    text = "KIND,Body Mass,OK,Max,Total,PI\na,1,1,5,7,3\nb,2,0,6,8,3\nKIND,3,1,7,9,3\n"
    query = "GET kind, \"body mass\" FROM input WHEN kind != 'Kind'"
    assert tables.text(text, query, "--valid", "ok") == "kind,body mass\na,1\nKIND,3\n"
    assert "letter case" in tables.ridge.stderr
    query = "GET ALL, max(Total, 8) AS total, int(pi * 10) AS p FROM input WHEN kind == 'b'"
    assert tables.text(text, query) == "kind,Body Mass,OK,Max,Total,PI,total,p\nb,2,0,6,8,3,8,31\n"
    assert tables.column("a,A\n1,2\n", "GET A FROM input") == [2]
    assert "unknown column" in tables.refuses("Ab,AB\n1,2\n", "GET ab FROM input")


def test_a_schema_finds_a_header_in_another_letter_case(tables):
    text, schema = "ID,Name\n7,x\n", ("--schema", "id:text,name:text")
    assert tables.objects(text, ALL, *schema) == [{"ID": "7", "Name": "x"}]
    assert tables.objects(text, "GET id FROM input", *schema) == [{"id": "7"}]
    assert tables.objects("a,A\n1,2\n", ALL, "--schema", "A:text") == [{"a": 1, "A": "2"}]
    assert "several columns" in tables.refuses("Ab,AB\n1,2\n", ALL, "--schema", "ab:i8")
    assert "twice" in tables.refuses("a,b,c\n1,2,3\n", ALL, "--schema", "a:i8,A:i8")


def test_every_column_gets_a_name_of_its_own(tables):
    assert tables.text(",a,a,a_3,NA\n1,2,3,4,5\n") == "column1,a,a_3_3,a_3,NA\n1,2,3,4,5\n"


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        ('1|-0|+7| 8 |"9"|""|NA', [1, 0, 7, 8, 9, None, None]),
        ("9223372036854775807|-9223372036854775808", [2**63 - 1, -(2**63)]),
        ("1|9223372036854775808", ["1", "9223372036854775808"]),
        ("1.5|99999999999999999999", ["1.5", "99999999999999999999"]),
        ("1|007", ["1", "007"]),
        ("1.5|-01.5", ["1.5", "-01.5"]),
        ("1|1e3|.5|5.|-0.0", [1.0, 1000.0, 0.5, 5.0, -0.0]),
        ("1|NaN|-inf|Infinity", [1.0, "nan", "-inf", "inf"]),
        ("1|12e999", ["1", "12e999"]),
        ("1|-|.|1e|0x10|1.2.3", ["1", "-", ".", "1e", "0x10", "1.2.3"]),
        ("true|FALSE|", [True, False, None]),
        ('""|NA', ["", None]),
        ("true|1", ["true", "1"]),
        ('x|"NA"|""|NA|| y |5" nail', ["x", "NA", "", None, None, " y ", '5" nail']),
    ],
)
def test_types(tables, cells, values):
    text = "k,v\n" + "".join(f"0,{cell}\n" for cell in cells.split("|"))
    assert typed(tables.column(text, "GET v FROM input")) == typed(values)


def test_numbers_are_read_and_printed_exactly(tables):
    rng = random.Random(1)
    integers = [rng.randint(-(10**k), 10**k) for k in range(19) for _ in range(200)]
    floats = [f"{n / 10 ** rng.randint(0, 18):.{rng.randint(1, 12)}f}" for n in integers[:3000]]
    floats += [repr(struct.unpack("d", rng.randbytes(7) + b"\x40")[0]) for _ in range(400)]
    floats += [repr(rng.uniform(-1, 1) * 10.0 ** rng.randint(-300, 300)) for _ in range(400)]
    text = "i,x\n" + "".join(f"{i},{x}\n" for i, x in zip(integers, floats, strict=True))
    expected = "".join(f"{i},{float(x)!r}\n" for i, x in zip(integers, floats, strict=True))
    assert tables.text(text, "GET i*1 AS i, x*1 AS x FROM input") == "i,x\n" + expected


def test_a_mark_that_may_group_thousands_is_not_guessed(tables):
    total = "GET sum(v) FROM input"
    for text in ("k;v\na;1.250\nb;2\n", "k\tv\na\t1,250\nb\t2\n", "k;v\n0,5;1.250\n1;2\n"):
        assert "--decimal" in tables.refuses(text, total)
    assert tables.column("k;v\na;1.250\nb;2\n", total, "--decimal", ".") == [3.25]
    assert tables.column("k;v\na;1,250\nb;2\n", total) == [3.25]
    assert tables.column("k\tv\n0,5\t1,250\n1\t2\n", total) == [3.25]
    assert tables.column("k;v\n" + "a;1.250\n" * 400_000 + "b;0.5\n", total) == [500_000.5]
    assert tables.text("k\tv\na\t1,250\n") == 'k,v\na,"1,250"\n'


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        ("a,b\n1,2\n3\n", "line 3: the row has 1 field"),
        ("a,b\nx,y,z\n", "line 2: the row has 3 fields"),
        ("a,b\n1,2,3\n4,5,6\n", "line 2: the row has 3 fields"),
        ('a,b\n"x\ny",2\n\n3,4,5\n', "line 5: the row has 3"),
        ("a,b\n1\n2,3,4\n", "line 2: the row has 1"),
        ('a,b\n1,2\n3,"x\n4,y\n', "line 3: a quote is unclosed"),
        ('a,b\n1,"x\n2,"y"\n', "line 2: a quote is unclosed"),
        ('"a,b\n1,2\n', "line 1: a quote is unclosed"),
        ("a,b\n1,2\n3,é\n".encode("cp1252"), "line 3: the text is not UTF-8; give its --encoding"),
        ("a,b\n1,2\n".encode("utf-16")[:-1], "truncated UTF-16"),
        (bytes(range(200)), "--schema"),
        (b"\xfd7zXZ\0", "compressed"),
        (b"PK\x03\x04", "workbook"),
        ("", "it is empty"),
        ("\n \n", "it is empty"),
        ("a,b\n" + "1,2\n" * 700_000 + "3\n", "line 700002"),
        ('a,b\n1,"' + "2,3\n" * 5_000_000, "line 2: a quote is unclosed after 16 MiB"),
        ('{"a": 1}\n{"a": 2}\n', "it is JSON"),
    ],
    ids=range(18),
)
def test_a_bad_file_is_refused_with_its_place_and_the_old_output_stays(tables, data, cause):
    (tables.folder / "out.csv").write_text("old")
    assert cause in tables.refuses(data, ALL, "-o", "out.csv")
    assert (tables.folder / "out.csv").read_text() == "old"


@pytest.mark.parametrize("threads", ["1", "3"])
def test_quotes_and_newlines_across_pieces_and_batches(tables, threads):
    rng = random.Random(2)
    parts = ["a", "é", '"', ",", "\n", "\r\n", " ", "x" * 70]
    texts = ["t" + "".join(rng.choices(parts, k=rng.randint(0, 12))) for _ in range(50_000)]
    texts[1000] = 'long,"\n' * (BATCH_BYTES // 6)
    written = io.StringIO()
    csv.writer(written, lineterminator="\n").writerows([("n", "s"), *enumerate(texts)])
    text = written.getvalue()
    assert tables.column(text, "GET s FROM input", "--threads", threads) == texts
    assert tables.text(text, ALL, "--threads", threads, piped=True) == text


def test_damaged_files_never_crash(tables):
    rng = random.Random(3)
    for _ in range(80):
        data = bytearray(rng.choice([CLEAN, GERMAN, 'a,b\r\n"x""\n",1e3\r\n']).encode() * 3)
        for _ in range(rng.randint(1, 6)):
            data[rng.randrange(len(data))] = rng.choice(b'",;\n\r\t \0\xc3-.0')
        words = rng.choice([[], ["--json"], ["--for-spreadsheet"]])
        try:
            tables.text(bytes(data), ALL, *words)
        except (AssertionError, UnicodeDecodeError):
            tables.refuses(bytes(data), ALL, *words)


# ---- Types that change late ----


@pytest.mark.parametrize("piped", [False, True])
def test_a_late_decimal(tables, piped):
    assert tables.column(late("0.5"), "GET sum(v) FROM input", piped=piped) == [5 * EARLY + 0.5]
    expected = "w\n" + "10.0\n" * EARLY + "1.0\n"
    assert tables.text(late("0.5"), "GET 2*v AS w FROM input", piped=piped) == expected
    tables.text(late("0.5"), "GET 2*v AS w FROM input", "-o", "out.csv", piped=piped)
    assert (tables.folder / "out.csv").read_text() == expected


def test_late_text(tables):
    assert tables.column(late("05"), "GET k FROM input WHEN v='05'") == [1]
    assert tables.column(late("x"), "GET v FROM input LIMIT 1") == ["5"]
    assert tables.column(late("x", early=""), "GET count(v) FROM input") == [1]
    message = tables.refuses(late("tbd"), "GET k FROM input WHEN v>1")
    assert f"'v' is text because line {EARLY + 2} has tbd" in message
    assert tables.text(late("x"), "GET k FROM input WHEN v>1", status=1) == ""


def test_empty_quotes_are_null_only_among_numbers(tables):
    query = "GET count(v), max(v) FROM input"
    assert tables.rows(late('""', early=""), query) == [[1, ""]]
    assert tables.rows(late("7", early='""'), query) == [[1, 7]]
    assert tables.column('k,v\n1,""\n', "GET v+1 FROM input") == [None]


def test_the_field_that_made_a_column_text_is_named(tables):
    assert "line 2 has #REF!" in tables.refuses("v\n#REF!\n2\n", "GET sum(v) FROM input")


def test_an_overflow_is_an_error_only_if_the_column_stays_integer(tables):
    query = "GET v*v FROM input LIMIT 1"
    assert tables.column(late("0.5", early=2**32), query) == [2.0**64]
    message = tables.refuses(late(2**32), "GET v*v FROM input")
    assert f"line {EARLY + 2}" in message
    assert "overflow" in message


def test_a_late_decimal_comma(tables):
    text = late("X").replace(",", ";").replace("X", "0,5")
    assert tables.text(text, "GET v FROM input WHEN k=1") == "v\n0.5\n"
    assert tables.column(text, "GET min(v) FROM input", "--schema", "v:f32") == [0.5]


def test_a_long_pipe_is_spooled_only_if_a_type_is_open(tables):
    text = "k,v\n" + "1000,5\n" * 1_600_000 + "1,0.5\n"
    query = "GET v*2 AS w FROM input WHEN k=1"
    assert tables.text(text, query, piped=True) == "w\n1.0\n"
    nowhere = {"piped": True, "env": {**os.environ, "TMPDIR": str(tables.folder / "missing")}}
    assert "TMPDIR" in tables.refuses(text, query, **nowhere)
    assert tables.text(text, query, "--schema", "k:i32,v:f64", **nowhere) == "w\n1.0\n"
    assert tables.text(text, ALL, **nowhere) == text


def test_a_column_of_nulls_takes_the_type_that_fits(tables):
    query = "GET k FROM input WHEN s='x' | n+1>2 | k=1"
    assert tables.column("k,s,n\n1,,\n2,NA,NA\n", query) == [1]


def test_a_schema_fixes_types(tables):
    text = "zip,n,ok\n10001,007,1\n"
    assert tables.rows(text, ALL, "--schema", "zip:text,n:u8,ok:bool") == [["10001", 7, True]]
    message = tables.refuses(text + "1,256,0\n", ALL, "--schema", "n:u8")
    assert "line 3: '256' in column 'n' overflows u8" in message
    assert "line 2: '1.5'" in tables.refuses("n\n1.5\n", ALL, "--schema", "n:i32")
    assert tables.column('"n"\n"1"\n"NA"\n', ALL, "--schema", "n:i32") == [1, None]
    assert "no column 'm'" in tables.refuses(text, ALL, "--schema", "m:u8")
    assert (
        tables.text("1,2\n3,4\n", ALL, "--schema", "a:i32,b:i32", piped=True) == "a,b\n1,2\n3,4\n"
    )


# ---- Writing ----


def test_fields_that_are_passed_on_keep_their_spelling(tables):
    text = 'a,b,c\n1.50,"x",NA\n1e3,"y,""z",+2\n'
    assert tables.text(text, "GET ALL FROM input WHEN a>1") == text
    expected = 'c,b,d\n+2,"y,""z",2000.0\nNA,"x",3.0\n'
    assert tables.text(text, "GET c, b, 2*a AS d FROM input ORDER BY d DESC") == expected


def test_sorted_rows_keep_their_spelling_across_batches(tables):
    values = list(range(300_000))
    random.Random(4).shuffle(values)
    text = "a,b\n" + "".join(f"{v},{v}.50\n" for v in values)
    expected = "b,a\n" + "".join(f"{v}.50,{v}\n" for v in sorted(values))
    assert tables.text(text, "GET b, a FROM input ORDER BY a") == expected


def test_computed_values_read_back_the_same(tables):
    text = 's\n"NA"\n""\nNA\n"a,""b"\n'
    grouped = tables.text(text, "GET s FROM input GROUP BY s")
    assert grouped == text
    assert tables.text("a,b\n7,0\n", "GET a%b AS m, a>b AS t FROM input") == "m,t\n,true\n"


def test_the_output_format_follows_its_name(tables):
    text = 'a;b\n1,5;x,y\n2;"p\tq"\n3;r\ts\n'
    for name, expected in {
        "o.CSV": 'a,b\n1.5,"x,y"\n2,"p\tq"\n3,r\ts\n',
        "o.tsv": 'a\tb\n1.5\tx,y\n2\t"p\tq"\n3\t"r\ts"\n',
        "o.jsonl": '{"a": 1.5, "b": "x,y"}\n{"a": 2.0, "b": "p\\tq"}\n{"a": 3.0, "b": "r\\ts"}\n',
    }.items():
        tables.text(text, ALL, "-o", name)
        assert (tables.folder / name).read_text() == expected


def test_only_csv_can_repeat_a_name(tables):
    assert tables.text("a\n1\n", "GET a, a FROM input") == "a,a\n1,1\n"
    for words in (["--json"], ["-o", "out.npy"]):
        assert "two columns are named 'a'" in tables.refuses(
            "a\n1\n", "GET a, a FROM input", *words
        )


def test_json_escapes_text(tables):
    value = 'q"\\\x01\x00\u2028\x85😀'
    assert tables.objects('"k""\\"\n"' + value.replace('"', '""') + '"\n') == [{'k"\\': value}]


def test_for_spreadsheet_keeps_text_as_text(tables):
    text = '=h,n\n=1+1,-5\n"@a,b",+2.5\n-3,\n+x,1\nok,2\n'
    expected = "'=h,n\n'=1+1,-5\n\"'@a,b\",+2.5\n'-3,\n'+x,1\nok,2\n"
    assert tables.text(text, ALL, "--for-spreadsheet") == expected
    grouped = 'GET "=h" AS s, min(n) AS m FROM input GROUP BY "=h" LIMIT 1'
    assert tables.text(text, grouped, "--for-spreadsheet") == "s,m\n'=1+1,-5.0\n"
    assert (
        tables.text(late("=x", "-5"), "GET v FROM input LIMIT 1", "--for-spreadsheet") == "v\n'-5\n"
    )


def test_refusals_name_the_cause_in_the_file(tables):
    assert "line 2 has 5 kg" in tables.refuses("a,b\nx,5 kg\n", "GET a<'y', b*2 FROM input")
    assert 'the only one is "a b c"' in tables.refuses("a b c\n1 2 3\n", "GET b FROM input")


def test_a_number_below_the_least_float_is_zero(tables):
    got = tables.column("p\n1e-400\n0.5\n-2E-5000\n", "GET p*1 FROM input")
    assert [str(value) for value in got] == ["0.0", "0.5", "-0.0"]


@pytest.fixture(scope="module")
def ranked():
    """Rows over three batches, with ties, NULL and spellings that a copy must keep."""
    generator = random.Random(6)
    keys = [generator.choice(["", *range(9)]) for _ in range(1000)] * 60
    return [(key, f'{key},{i:05},1.50,"{"x" * 60},\n"') for i, key in enumerate(keys)]


@pytest.mark.parametrize("limit", [0, 1, 7000, 59_999, 70_000])
@pytest.mark.parametrize("piped", [False, True])
def test_sorting_with_a_limit_gives_the_first_rows_as_written(tables, ranked, limit, piped):
    data = "k,i,x,s\r\n" + "".join(f"{line}\r\n" for _, line in ranked)
    rows = sorted(ranked[::-1], key=lambda row: 1 if row[0] == "" else -row[0])[:limit]
    query = f"{ALL} ORDER BY k DESC, i DESC LIMIT {limit}"
    got = tables.text(data, query, "--schema", "k:i8,i:text", piped=piped)
    assert got.split("\n") == "".join(["k,i,x,s\n", *(f"{line}\n" for _, line in rows)]).split("\n")


def test_ties_at_the_limit_keep_their_order(tables, ranked):
    data = "k,i,x,s\n" + "".join(f"{line}\n" for _, line in ranked)
    order = sorted(range(len(ranked)), key=lambda i: 9 if ranked[i][0] == "" else ranked[i][0])
    got = tables.column(data, "GET i FROM input ORDER BY k LIMIT 9000")
    assert got == [f"{i:05}" for i in order[:9000]]


def test_extremes_of_text_that_grows_and_shrinks(tables):
    words = [f"{i:03}" + "é" * (i * 7 % 50) for i in range(500)]
    data = "k,s\n" + "".join(f"{i % 2},x{word}\n" for i, word in enumerate(words))
    got = tables.rows(data, "GET min(s), max(s) FROM input GROUP BY k")
    assert got == [[f"x{words[k]}", f"x{words[498 + k]}"] for k in (0, 1)]
