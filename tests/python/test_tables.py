"""Queries over arrays, and over the tables of other libraries."""

import datetime
import gc
import pickle

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import ridgeline

ROWS = {"n": [3, None, 1, 4, 1], "name": ["ant", "bée", None, "cat", "dog"], "x": [0.5, 1, 2, 3, 4]}
TEXT = "GET name, n, x * 2 AS twice FROM input WHEN x > least"
FOUND = {"name": ["bée", None, "cat", "dog"], "n": [None, 1, 4, 1], "twice": [2, 4, 6, 8]}


def lists(table):
    return {name: column.tolist() for name, column in dict(table).items()}


def make(name):
    if name == "dict":
        return {**ROWS, "n": np.ma.masked_equal([n or 0 for n in ROWS["n"]], 0)}
    library, arrow = pytest.importorskip(name), pytest.importorskip("pyarrow").table(ROWS)
    return {
        "pyarrow": lambda: arrow.to_reader(max_chunksize=2),
        "polars": lambda: library.DataFrame(ROWS),
        "pandas": lambda: arrow.to_pandas(types_mapper=library.ArrowDtype),
        "duckdb": lambda: library.from_arrow(arrow),
    }[name]()


@pytest.mark.parametrize("name", ["dict", "pyarrow", "polars", "pandas", "duckdb"])
def test_every_kind_of_table(name, device):
    found = ridgeline.query(TEXT, make(name), {"least": 0.75}, device=device)
    assert (len(found), lists(found)) == (4, FOUND)
    assert lists(pickle.loads(pickle.dumps(found))) == FOUND
    assert lists(ridgeline.query("GET sum(twice) AS s FROM input", found)) == {"s": [20]}

    assert pytest.importorskip("pyarrow").table(found).to_pydict() == FOUND
    assert pytest.importorskip("polars").DataFrame(found).to_dict(as_series=False) == FOUND
    assert pytest.importorskip("pandas").DataFrame.from_arrow(found)["twice"].sum() == 20
    assert pytest.importorskip("duckdb").sql("SELECT count(name) FROM found").fetchall() == [(3,)]


@pytest.mark.parametrize("name", ["dict", "pyarrow"])
@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        (
            "GET n, count(*) AS c FROM input GROUP BY n",
            {},
            {"n": [3, None, 1, 4], "c": [1, 1, 2, 1]},
        ),
        ("GET name FROM input ORDER BY name DESC LIMIT 2", {}, {"name": ["dog", "cat"]}),
        ("GET x FROM input LIMIT 1", {}, {"x": [0.5]}),
        ("GET count(*) AS c FROM input", {}, {"c": [5]}),
        ("GET max(x) AS m FROM input WHEN x > 9", {}, {"m": [None]}),
        ("GET name, x, x > 1 AS b FROM input WHEN x > 9", {}, {"name": [], "x": [], "b": []}),
        ("GET where(x > 3, 'y', 'n') AS w FROM input WHEN x > 2", {}, {"w": ["n", "y"]}),
        ("GET x FROM input WHEN name == who", {"parameters": {"who": "bée"}}, {"x": [1]}),
        ("GET x FROM input", {"valid": "n"}, {"x": [0.5, 2, 3, 4]}),
        (["GET x * x AS y FROM input", "GET y FROM input WHEN y > 5"], {}, {"y": [9, 16]}),
    ],
)
def test_queries(name, text, options, expected, device):
    assert lists(ridgeline.Query(text)(make(name), device=device, **options)) == expected


def test_structured_arrays(device):
    rows = np.array([(1, b"ab", 1), (2, b"cd", 0), (3, b"efg", 1)], "i2, S3, ?")
    text = "GET ALL FROM input WHEN f1 > 'b'"
    found = ridgeline.query(text, rows[::-1], device=device)
    assert_array_equal(found["f1"], np.array([b"efg", b"cd"]), strict=True)
    out = np.zeros(2, rows.dtype)
    found = ridgeline.query(text, rows, valid="f2", out=out, device=device)
    assert out.tolist() == [(3, b"efg", True), (0, b"", False)]
    assert len(found) == 1 and np.shares_memory(found["f0"], out)
    with pytest.raises(ridgeline.DataError):
        ridgeline.query("GET ALL FROM input", rows, out=out, device=device)


def test_a_result_holds_only_its_own_rows():
    table = {
        "x": np.arange(100_000),
        "one": np.broadcast_to(1, 100_000),
        "odd": np.ones(3, complex),
    }
    found = ridgeline.query("GET x + one AS y FROM input WHEN x < 2", table)["y"]
    assert found.tolist() == [1, 2] and found.base is None


def test_groups_and_sorted_rows_stay_on_the_gpu(gpu):
    table = {"k": ridgeline.to_gpu(np.array([3, 1, 3, 0])), "v": ridgeline.to_gpu(np.arange(4.0))}
    groups = ridgeline.query(
        "GET k, sum(v) AS s, min(6 % k) AS m FROM input GROUP BY k", table, device="gpu"
    )
    assert ridgeline.report().path == "hash aggregation"
    assert groups["k"].numpy().tolist() == [3, 1, 0]
    assert groups["s"].numpy().tolist() == [2, 1, 3]
    assert groups["m"].tolist() == [0, 0, None]
    for ending, expected in ("", [0, 2, 1, 3]), ("LIMIT 2 OFFSET 1", [2, 1]), ("LIMIT 0", []):
        found = ridgeline.query(f"GET v FROM input ORDER BY k DESC {ending}", table, device="gpu")
        assert found["v"].numpy().tolist() == expected


def test_tables_on_the_gpu(gpu):
    table = ridgeline.to_gpu(np.array([(7, 2), (8, 0), (9, 5)], "i4, i4"))
    found = ridgeline.query("GET f0, f0 % f1 AS r FROM input", table, device="gpu")
    assert (found["f0"].numpy().tolist(), found["r"].tolist()) == ([7, 8, 9], [1, None, 4])
    with pytest.raises(ValueError, match="only one is on the GPU"):
        ridgeline.query("GET ALL FROM input", {**table, "host": np.ones(3)})


def test_dates_and_times_keep_their_types():
    day, moment = datetime.date(2001, 2, 3), datetime.datetime(2001, 2, 3, 4)
    rows = {"day": [day, None], "moment": [moment] * 2, "span": [moment - moment.min] * 2}
    found = ridgeline.query("GET ALL FROM input", pytest.importorskip("pyarrow").table(rows))
    assert lists(found) == rows


def test_exported_columns_outlive_the_result():
    pyarrow = pytest.importorskip("pyarrow")
    found = ridgeline.query("GET ALL FROM input", pyarrow.table(ROWS))
    found.__arrow_c_stream__()
    column = pyarrow.table(found)["name"]
    del found
    gc.collect()
    assert column.to_pylist() == ROWS["name"]


def test_a_producer_may_call_the_library_and_may_fail():
    pyarrow = pytest.importorskip("pyarrow")
    text = "GET sum(x) AS x FROM input"

    def stream(count, error=None):
        def batches():
            for i in range(count):
                yield from pyarrow.table(
                    ridgeline.query(text, {"x": np.arange(i + 1)})
                ).to_batches()
            if error:
                raise error

        return pyarrow.RecordBatchReader.from_batches(pyarrow.schema({"x": "int64"}), batches())

    assert lists(ridgeline.query(text, stream(4))) == {"x": [10]}
    with pytest.raises(ridgeline.DataError, match="the disk is gone"):
        ridgeline.query(text, stream(2, OSError("the disk is gone")))


@pytest.mark.parametrize("name", ["dict", "pyarrow"])
@pytest.mark.parametrize(
    ("text", "error", "message"),
    [
        ("GET nmae FROM input", ValueError, '"name"'),
        ("GET n * 4000000000000000000 FROM input", ridgeline.DataError, "overflow in row 0"),
        ("GET x, n AS x FROM input", ValueError, "two columns.*called x"),
        ([], TypeError, "text"),
    ],
)
def test_mistakes(name, text, error, message, device):
    with pytest.raises(error, match=message):
        ridgeline.query(text, make(name), device=device)


@pytest.mark.parametrize(
    ("table", "error", "message"),
    [
        ({"a": [1, 2], "b": [1]}, ValueError, "b has 1 rows, but a has 2"),
        ({"a": [[1]]}, ValueError, "2 axes"),
        ({"a": [1, None]}, TypeError, "str or None"),
        ({"a": np.zeros(1, complex)}, TypeError, "complex"),
        ({1: [1]}, TypeError, "name takes text"),
        (np.ones(3), TypeError, "named columns"),
    ],
)
def test_bad_tables(table, error, message):
    with pytest.raises(error, match=message):
        ridgeline.query("GET ALL FROM input", table)
