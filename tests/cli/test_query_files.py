"""Several files as one table."""

import gzip
import json

import numpy as np
import pytest
from tables import ALL, late


@pytest.fixture
def files(ridge):
    def save(*texts):
        for i, text in enumerate(texts):
            (ridge.folder / f"{i}.csv").write_bytes(text.encode() if type(text) is str else text)
        return [f"{i}.csv" for i in range(len(texts))]

    return save


def test_types_are_those_of_all_the_files(ridge, files):
    names = files("k,v\nx,1\ny,2\n", "k,v\n", late("0.5").replace("1000,", "x,"), "K,V\ny,3")
    got = ridge.records("query", *names, "GET k, sum(v) AS s FROM input GROUP BY k")
    assert got == [{"k": "x", "s": 2_000_001}, {"k": "y", "s": 5}, {"k": "1", "s": 0.5}]


@pytest.mark.parametrize(
    ("ending", "rows"),
    [
        ("", "b,1.50\nd,2\na,0.5\nc,03.0e0\n"),
        (" ORDER BY k", "a,0.5\nb,1.50\nc,03.0e0\nd,2\n"),
        (" ORDER BY k DESC LIMIT 2 OFFSET 1", "c,03.0e0\nb,1.50\n"),
        (" LIMIT 2 OFFSET 1", "d,2\na,0.5\n"),
    ],
)
def test_each_has_its_own_title_totals_and_compression(ridge, files, ending, rows):
    names = files("k,v\r\nb,1.50\r\nd,2\r\nTotal,3.5\r\n", gzip.compress(b"k,v\nc,03.0e0\n"))
    piped = b"# A title\nk,v\na,0.5\n"
    got = ridge.compute("query", names[0], "-", names[1], ALL + ending, input=piped)
    assert got.decode() == "k,v\n" + rows
    assert "0.csv: line 4 was left out as a row of totals" in ridge.stderr


@pytest.mark.parametrize(
    ("second", "words"),
    [
        ("v,k\n1,x\n", "1.csv: its column 1 is 'v', but that of 0.csv is 'k'"),
        ("k,v,w\nx,1,2\n", "1.csv: it has 3 columns, but 0.csv has 2"),
        ("k;v\nx;1\n", "1.csv: its separator"),
        ("k,v\nx,1\nx,1,2\n", "1.csv: line 3: the row has 3 fields"),
        ("k,v\nx,1\nx,9223372036854775807\n", "1.csv: line 3: query: integer overflow"),
        ("k,v\nx,1\nx,tbd\n", "line 3 of 1.csv has tbd"),
    ],
)
def test_an_error_names_its_file(ridge, files, second, words):
    names = files("k,v\nx,1\ny,2\nz,3\n", second)
    query = "GET v + 1 FROM input"
    assert words in ridge.refuses(*names, query, "-o", "out.csv", command="query")


def test_records(ridge, files):
    rows = np.array([(1, "a"), (2, "b")], [("n", "i8"), ("s", "U1")])
    wider = np.array([(2**63 - 1, "long")], [("n", ">i8"), ("s", "U4")])
    names = ridge.save("a.npy", rows), ridge.save("b.npy", wider), ridge.save("c.npy", rows[:1])
    printed = ridge.compute("query", *names, "GET s FROM input ORDER BY n", "-o", "o.csv", "--json")
    assert (ridge.folder / "o.csv").read_text() == "s\na\na\nb\nlong\n"
    assert json.loads(printed)["inputs"] == list(names)

    def refusal(*names, query=ALL, status=1):
        return ridge.refuses(*names, query, "-o", "x.csv", command="query", status=status)

    assert "b.npy: record 1: " in refusal(*names, query="GET n + 1 FROM input")
    other = ridge.save("d.npy", rows.astype([("n", "f8"), ("s", "U1")]))
    assert "d.npy: its column 'n' differs" in refusal("a.npy", other)
    assert "0.csv: it is not of the same format" in refusal("a.npy", *files("n,s\n1,a\n"))
    assert "missing.npy" in refusal("a.npy", "missing.npy")
    assert "only once" in refusal("-", "-", status=2)
