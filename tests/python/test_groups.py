"""Seeded random queries that group and sort, against DuckDB and across Dask's partitions."""

import math
from decimal import Decimal

import numpy as np
import pytest

import ridgeline

pa = pytest.importorskip("pyarrow")

WORDS = ["ash", "Birch", "élan", "ÉLAN", "", "Ωμέγα", "a word of more than fifteen bytes", "a word"]
NUMBERS = ["few", "many", "v", "few * 3 + many % 5", "CASE WHEN v > 0 THEN few END"]
KEYS = [*NUMBERS, "word", "kind", "day", "price", "flag", "lower(word)", "upper(kind)"]
KEYS += ["length(word)", "CASE few WHEN 1 THEN 'one' WHEN 2 THEN word ELSE 'more' END"]
CONDITIONS = ["v > -1", "id % 3 = 0", "word < 'b' OR few IS NULL", "id < 0"]


def make_table(random, rows):
    def some(values, **how):
        return pa.array(values, mask=random.random(rows) < random.choice([0, 0.1]), **how)

    cents = random.integers(-300, 300, rows).tolist()
    columns = {
        "id": np.arange(rows),
        "few": some(random.integers(-2, 5, rows, np.int32)),
        "many": some(random.zipf(1.2, rows).clip(max=10**6) << 20),
        # Eighths add up exactly in any order, so that HAVING and ORDER BY cannot differ.
        "v": some(random.integers(-4000, 4000, rows) / 8),
        "word": some(random.choice(WORDS, rows)),
        "kind": some(random.choice(WORDS, rows)).dictionary_encode(),
        "day": some(random.integers(19000, 19040, rows, np.int32)).cast(pa.date32()),
        "price": pa.array([Decimal(c).scaleb(-2) for c in cents], pa.decimal128(9, 2)),
        "flag": some(random.random(rows) < 0.3),
    }
    table = pa.table(columns)
    return pa.Table.from_batches(table.to_batches(int(random.choice([97, 10**6]))), table.schema)


def make_query(random, quantiles=True):
    """Its order is total, since DuckDB's is otherwise open."""

    def pick(choices):
        return choices[random.integers(len(choices))]

    def reduction():
        number, key = pick(NUMBERS), pick(KEYS)
        exact = ["count(*)", f"count({key})", f"count(DISTINCT {key})", "sum(price)"]
        exact += [f"min({key})", f"max({key})", f"sum({number})", f"sum(DISTINCT {number})"]
        inexact = [f"{name}({number})" for name in ("avg", "stddev", "variance")]
        ranks = [f"median({number})", f"quantile_cont({number}, 0.3)"] * quantiles
        return pick(exact + inexact + ranks)

    form = pick(["groups", "groups", "distinct", "rows"])
    keys = [pick(KEYS) for _ in range(random.integers(form != "groups", 4))]
    others = [reduction() for _ in range(random.integers(1, 4))] if form == "groups" else []
    keys += ["id"] * (form == "rows")
    outputs = ", ".join(f"{text} AS c{i}" for i, text in enumerate(keys + others))
    text = f"SELECT {'DISTINCT ' * (form == 'distinct')}{outputs} FROM input"
    if random.random() < 0.4:
        text += f" WHERE {pick(CONDITIONS)}"
    if form == "groups" and keys:
        text += f" GROUP BY {', '.join(f'c{i}' for i in range(len(keys)))}"
        text += pick(["", "", " HAVING count(*) > 2", " HAVING sum(v) > 0 OR min(id) < 5"])
    if keys:
        ways = ["", " DESC", " NULLS FIRST", " DESC NULLS FIRST", " ASC NULLS LAST"]
        text += f" ORDER BY {', '.join(f'c{i}{pick(ways)}' for i in range(len(keys)))}"
    return text + pick(["", "", " LIMIT 7", " LIMIT 300 OFFSET 11", " OFFSET 2"])


def rows_of(table):
    return list(zip(*(column.to_pylist() for column in pa.table(table).columns), strict=True))


def assert_close(text, got, expected):
    assert len(got) == len(expected), text
    for ours, theirs in zip(got, expected, strict=True):
        for a, b in zip(ours, theirs, strict=True):
            is_close = type(a) is type(b) is float and math.isclose(a, b, rel_tol=1e-10)
            assert a == b or is_close, (text, ours, theirs)


@pytest.mark.parametrize("rows", [0, 1, 700, 30_000])
def test_random_queries_agree_with_duckdb(device, rows):
    duckdb = pytest.importorskip("duckdb")
    random = np.random.default_rng(rows)
    table = make_table(random, rows)
    database = duckdb.connect()
    database.from_arrow(table).create("input")
    for _ in range(3 if device == "gpu" else 150 if rows == 700 else 30):
        text = make_query(random)
        got = ridgeline.query(text, table, device=device, verify=rows < 1000)
        assert_close(text, rows_of(got), database.execute(text).fetchall())


def test_partitions_give_the_whole_result():
    dd, pandas = pytest.importorskip("dask.dataframe"), pytest.importorskip("pandas")
    from ridgeline.dask import query

    random = np.random.default_rng(1)
    table = make_table(random, 500)
    table = table.set_column(5, "kind", table["kind"].cast(pa.string()))
    frame = dd.from_pandas(table.to_pandas(types_mapper=pandas.ArrowDtype), npartitions=3)
    texts = [make_query(random, quantiles=False) for _ in range(25)]
    texts += [
        "GET few, mean(day), sum(day - DATE '2022-01-01') AS t FROM input GROUP BY few",
        "GET count(*), count(DISTINCT word), variance(v) FROM input WHEN id < 0",
        "GET stddev(1e15 + few), mean(9000000000000000000 + id) FROM input",
        "GET DISTINCT ALL FROM input WHEN few = 1 ORDER BY v, id LIMIT 9",
        "GET DISTINCT count(*) // 20 AS n FROM input GROUP BY word",
        "GET ALL FROM input ORDER BY word",
        "GET id FROM input WHEN flag LIMIT 100 OFFSET 40",
    ]
    for text in texts:
        got = query(text, frame).compute(scheduler="sync")
        expected = ridgeline.query(text, table)
        assert list(got) == list(expected)
        assert rows_of(pa.Table.from_pandas(got, preserve_index=False)) == rows_of(expected), text
    with pytest.raises(ValueError, match=r"median\(v\) cannot be merged"):
        query("GET median(v) FROM input", frame)
    assert len(query("GET median(v) FROM input", frame.repartition(npartitions=1))) == 1


def test_long_arrow_batches(device, random):
    """They are grouped in slices, and filtered straight into the result's buffers."""
    rows = 1_200_003
    k, is_null = random.integers(0, 9, rows, np.int32), random.random(rows) < 0.1
    names = pa.DictionaryArray.from_arrays(pa.array(k, mask=is_null), list("abcdefghi"))
    table = pa.table({"name": names, "k": pa.array(k, mask=is_null), "n": np.arange(rows)})[3:]
    k, is_null, n = k[3:], is_null[3:], np.arange(3, rows)
    text = "GET name, sum(n) FROM input GROUP BY name ORDER BY name"
    sums = [(name, n[(k == i) & ~is_null].sum()) for i, name in enumerate("abcdefghi")]
    got = rows_of(ridgeline.query(text, table, device=device))
    assert got == [*sums, (None, n[is_null].sum())]
    for step in (2, 1000):
        kept = ridgeline.query(f"GET ALL FROM input WHEN n % {step} = 0", table, device=device)
        expected = table.filter(pa.array(n % step == 0))
        assert pa.table(kept).equals(expected.cast(pa.table(kept).schema))


def test_a_sort_of_arrays_keeps_text_and_masks(device, random):
    v = np.ma.MaskedArray(random.integers(0, 500, 200_000), random.random(200_000) < 0.1)
    words = np.array([f"Word {i}" for i in range(len(v))], object)
    text = "GET v, upper(word) AS w FROM input ORDER BY v"
    got = ridgeline.query(text, {"v": v, "word": words}, device=device)
    order = np.argsort(v.filled(500), kind="stable")
    assert got["v"].tolist() == v[order].tolist()
    assert got["w"].tolist() == [word.upper() for word in words[order]]


@pytest.mark.parametrize("run", [1, 20])
def test_sums_are_rounded_once_on_any_threads(random, run):
    """Scattered keys are spilled, and runs of one key turn the threads' tables over."""
    k = np.repeat(random.integers(0, 150_000, 3_000_000 // run), run)
    v = random.normal(size=len(k)) * 2.0 ** random.integers(-9, 9, len(k))
    v[k % 7 == 0] *= 1e-40
    text = "GET k, sum(v) AS s, stddev(v) AS d FROM input GROUP BY k"
    first, *others = (
        pa.table(ridgeline.query(text, {"k": k, "v": v}, device="cpu", threads=threads))
        for threads in (1, 2, 16)
    )
    assert all(other.equals(first) for other in others)
    assert np.array_equal(first["k"], k[np.sort(np.unique(k, return_index=True)[1])])
    for key, total, _ in rows_of(first.take(np.arange(0, len(first), 5000))):
        assert total == math.fsum(v[k == key])


def test_dictionaries_that_differ_between_batches(device):
    def batch(places, words):
        kinds = pa.DictionaryArray.from_arrays(pa.array(places, pa.int8()), pa.array(words, "str"))
        return pa.record_batch({"kind": kinds})

    parts = [batch([0, 1, 2, None], ["b", "a", "b"]), batch([3, 0], ["a", "x", "y", None])]
    table = pa.Table.from_batches([*parts, batch([None], [])])
    text = "GET upper(kind), count(*) FROM input GROUP BY kind HAVING kind != 'x' OR kind IS NULL"
    got = ridgeline.query(text, table, device=device, verify=True)
    assert rows_of(got) == [("B", 2), ("A", 2), (None, 3)]
    assert rows_of(ridgeline.query("GET DISTINCT ALL FROM input", table)) == [
        ("b",),
        ("a",),
        (None,),
    ]


def test_distinct_rows_of_a_wide_table(random):
    picks = random.integers(0, 3000, 6000)
    table = {f"c{i}": picks * (i % 3) + i for i in range(300)}
    got = ridgeline.query("GET DISTINCT ALL FROM input", table, device="cpu")
    firsts = np.sort(np.unique(picks, return_index=True)[1])
    assert all(np.array_equal(got[name], column[firsts]) for name, column in table.items())
