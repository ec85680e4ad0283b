"""Decimals, ordered categories and nested types, and Series as columns."""

import datetime as dt
import pickle
import uuid
from decimal import Decimal

import numpy as np
import pytest

import ridgeline

pa = pytest.importorskip("pyarrow")
ROWS = 40


@pytest.fixture
def ask(device):
    def run(text, table, parameters=None):
        found = pa.table(ridgeline.query(text, table, parameters, device=device))
        found.validate(full=True)
        return found

    return run


def values(make, kind=None):
    return pa.array([None if i % 7 == 3 else make(i) for i in range(ROWS)], kind)


def words(i):
    return ["a word of more than twelve bytes"[: i % 30], None][: i % 3]


def nested_columns():
    ids = pa.array([i % 2 for i in range(ROWS)], pa.int8())
    places = pa.array([i // 2 for i in range(ROWS)], pa.int32())
    members = [values(int), values(str)]
    return {
        "list": values(words),
        "large": values(words, pa.large_list(pa.large_string())),
        "views": values(words, pa.list_view(pa.string_view())),
        "pairs": values(lambda i: [i % 2 == 0, None], pa.list_(pa.bool_(), 2)),
        "struct": values(lambda i: {"x": i / 2, "in": [{"y": words(i)}], "none": None}),
        "map": values(lambda i: [("k", i)][: i % 2], pa.map_(pa.string(), pa.int32())),
        "coded": pa.StructArray.from_arrays(
            [values(lambda i: "abc"[i % 3]).dictionary_encode()], ["c"]
        ),
        "sparse": pa.UnionArray.from_sparse(ids, members),
        "dense": pa.UnionArray.from_dense(ids, places, members),
        "runs": pa.RunEndEncodedArray.from_arrays(
            pa.array([5, 6, ROWS], pa.int16()), ["a", None, "c"]
        ),
        "half": values(np.float16, pa.float16()),
        "interval": values(lambda i: (i, 2, 3), pa.month_day_nano_interval()),
        "uuid": values(lambda i: uuid.UUID(int=i << 70).bytes, pa.uuid()),
        "json": values(lambda i: f"[{i}]", pa.json_()),
        "tensor": pa.FixedShapeTensorArray.from_numpy_ndarray(
            np.arange(ROWS * 4.0).reshape(-1, 2, 2)
        ),
        "null": pa.nulls(ROWS),
        "d32": values(lambda i: Decimal(-i) / 4, pa.decimal32(6, 2)),
        "d128": values(lambda i: Decimal(i) * 10**17, pa.decimal128(38, 18)),
        "d256": values(lambda i: Decimal(-i), pa.decimal256(20, 3)),
        "huge": values(lambda i: Decimal(i) * 10**60, pa.decimal256(76, 0)),
    }


@pytest.mark.parametrize("name", nested_columns())
def test_every_type_is_passed_on_unchanged(ask, name):
    column = nested_columns()[name]
    fields = [
        pa.field("n", pa.int64(), nullable=False),
        pa.field("x", column.type, metadata={"unit": "m"}),
    ]
    table = pa.table([np.arange(ROWS), column], pa.schema(fields, {"source": "test"})).slice(3)
    rows = table.to_pylist()
    for text, expected in [
        ("GET ALL FROM input WHEN n % 5 > 1", [row for row in rows if row["n"] % 5 > 1]),
        ("GET ALL FROM input ORDER BY n DESC LIMIT 25", rows[::-1][:25]),
        ("GET ALL FROM input WHEN n < 0", []),
    ]:
        found = ask(text, table.to_reader(max_chunksize=9))
        assert found.schema.equals(table.schema, check_metadata=True)
        assert found.to_pylist() == expected


def test_nested_values_are_counted_but_not_computed_on(ask):
    table = pa.table({"tags": [[1], None, []], "n": [1, 2, 3]})
    assert ask("GET count(tags) AS c FROM input", table)["c"].to_pylist() == [2]
    found = ridgeline.query("GET tags FROM input WHEN tags IS NOT NULL", table)
    assert found["tags"].tolist() == pickle.loads(pickle.dumps(found))["tags"].tolist() == [[1], []]
    for text in ("GET tags + 1 FROM input", "GET n FROM input GROUP BY n, tags"):
        with pytest.raises(ValueError, match="tags is a list"):
            ask(text, table)


def test_dictionaries_within_structs_are_joined(ask):
    def part(n, word):
        return pa.table(
            {
                "n": [n],
                "s": pa.StructArray.from_arrays([pa.array([word]).dictionary_encode()], ["w"]),
            }
        )

    found = ask("GET s FROM input ORDER BY n", pa.concat_tables([part(2, "b"), part(1, "a")]))
    assert found["s"].to_pylist() == [{"w": "a"}, {"w": "b"}]


@pytest.mark.parametrize(
    "kind", [pa.decimal64(18, 2), pa.decimal128(38, 18), pa.decimal256(50, 20)], ids=str
)
def test_decimals_compare_sum_and_group_exactly(ask, kind):
    big = Decimal("9007199254740993.01")
    prices = [Decimal("0.10"), big, None, big + Decimal("0.01"), Decimal("0.20"), big]
    table = pa.table({"p": pa.array(prices, kind)})
    assert ask("GET sum(p) AS s FROM input WHEN p < 1", table)["s"].to_pylist() == [Decimal("0.30")]
    assert ask("GET p FROM input WHEN p == 0.1 | p > 9007199254740993.01", table)[
        "p"
    ].to_pylist() == [prices[0], prices[3]]
    assert len(ask("GET p FROM input WHEN p == x", table, {"x": big})) == 2
    found = ridgeline.query(
        "GET p, sum(p) AS s FROM input GROUP BY p ORDER BY p DESC LIMIT 2", table
    )
    assert (found["p"].tolist(), found["s"].tolist()) == ([prices[3], big], [prices[3], 2 * big])
    assert ask("GET max(p) AS p FROM input", table).equals(table.slice(3, 1))


def sizes(library):
    order, rows = ["low", "mid", "high"], ["high", "low", None, "mid"]
    module = pytest.importorskip(library)
    if library == "pandas":
        return module.DataFrame(
            {"size": module.Categorical(rows, order, ordered=True), "n": range(4)}
        )
    return module.DataFrame({"size": module.Series(rows, dtype=module.Enum(order)), "n": range(4)})


@pytest.mark.parametrize("library", ["pandas", "polars"])
@pytest.mark.parametrize("as_series", [False, True])
def test_ordered_categories(ask, library, as_series):
    frame = sizes(library)
    table = {"size": frame["size"], "n": np.arange(4)} if as_series else frame
    assert ask("GET n FROM input WHEN size > 'low' ORDER BY size", table)["n"].to_pylist() == [3, 0]
    found = ask("GET size FROM input GROUP BY size ORDER BY size DESC", table)["size"]
    assert found.type.ordered and found.to_pylist() == ["high", "mid", "low", None]
    found = ridgeline.query("GET min(size) AS a, max(size) AS b FROM input", table)
    assert (found["a"].tolist(), found["b"].tolist()) == (["low"], ["high"])
    assert ask("GET n FROM input WHEN size LIKE '%i%' & size != 'vast'", table)[
        "n"
    ].to_pylist() == [0, 3]
    with pytest.raises(ValueError, match="'vast' is not one of the ordered categories"):
        ask("GET n FROM input WHEN size < 'vast'", table)


def test_an_enum_comes_back_as_one():
    polars, frame = pytest.importorskip("polars"), sizes("polars")
    assert polars.DataFrame(ridgeline.query("GET ALL FROM input", frame)).equals(frame)


def test_bins_and_numbers_as_categories(ask):
    pandas = pytest.importorskip("pandas")
    ages = pandas.Series([70, 5, 30, 8])
    frame = pandas.DataFrame(
        {
            "bin": pandas.cut(ages, [0, 9, 50, 99]),
            "rank": pandas.Categorical([1, 3, 2, 3], [3, 2, 1], ordered=True),
        }
    )
    found = ask("GET bin, count(*) AS n FROM input GROUP BY bin ORDER BY bin", frame)
    assert found["n"].to_pylist() == [2, 1, 1]
    assert [
        row["left"] for row in found["bin"].combine_chunks().dictionary_decode().storage.to_pylist()
    ] == [0, 9, 50]
    assert ask("GET sum(rank) AS s FROM input WHEN rank < 1", frame)["s"].to_pylist() == [8]


def test_batches_must_agree_on_an_order(ask):
    def part(order):
        return pa.table({"c": pa.DictionaryArray.from_arrays([0, 1], order, ordered=True)})

    assert ask("GET max(c) AS c FROM input", pa.concat_tables([part(["b", "a"])] * 2))[
        "c"
    ].to_pylist() == ["a"]
    with pytest.raises(ValueError, match="one dictionary"):
        ask("GET c FROM input ORDER BY c", pa.concat_tables([part(["a", "b"]), part(["b", "a"])]))
    with pytest.raises(ValueError, match="twice"):
        ask("GET c FROM input ORDER BY c", part(["a", "a"]))


@pytest.mark.parametrize(
    "rows",
    [
        [2**60 + 1, None, 3],
        [0.5, None, 3.0],
        [True, None, False],
        ["a", None, ""],
        [dt.date(2024, 1, 2), None, dt.date(1, 1, 1)],
        [dt.datetime(2024, 1, 2, 3, tzinfo=dt.UTC), None, dt.datetime(1970, 1, 1, tzinfo=dt.UTC)],
        [Decimal("1.5"), None, Decimal("-2.0")],
    ],
    ids=lambda rows: type(rows[0]).__name__,
)
@pytest.mark.parametrize("library", ["pandas", "polars", "pyarrow"])
def test_a_series_keeps_its_nulls(ask, rows, library):
    module = pytest.importorskip(library)
    series = {
        "pandas": lambda: module.Series(module.array(rows)),
        "polars": lambda: module.Series(rows),
        "pyarrow": lambda: pa.array(rows),
    }[library]()
    table = {"v": series, "n": np.arange(3)}
    assert ask("GET v FROM input WHEN n < 3", table)["v"].to_pylist() == rows
    assert ask("GET count(v) AS c FROM input", table)["c"].to_pylist() == [2]


def test_nan_in_a_pandas_series_is_null_as_in_its_frame(ask):
    frame = pytest.importorskip("pandas").DataFrame({"v": [1, np.nan, 2]})
    for table in (frame, dict(frame)):
        assert ask("GET sum(v) AS s FROM input", table)["s"].to_pylist() == [3]


def test_bytes_that_are_not_utf8_are_binary(ask):
    fixed = {"b": np.array([b"ok", b"\xff\xfe"]), "t": np.array([b"ok", "é".encode()])}
    assert ask("GET ALL FROM input", fixed).to_pydict() == {
        "b": [b"ok", b"\xff\xfe"],
        "t": ["ok", "é"],
    }
    table = pa.table({"b": [b"ok", b"\xff"], "n": [1, 2]})
    text = "GET max(b) AS top, min(where(n > 1, b, 'z')) AS low, "
    text += "max(where(b == 'ok', 'y', 'n')) AS t FROM input"
    assert ask(text, table).to_pylist() == [{"top": b"\xff", "low": b"z", "t": "y"}]
    found = pickle.loads(pickle.dumps(ridgeline.query("GET b FROM input", table)))
    assert pa.table(found)["b"].to_pylist() == [b"ok", b"\xff"]
