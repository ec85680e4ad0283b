"""Dates, timestamps and durations in queries."""

import datetime as dt
import pickle

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import ridgeline

pa = pytest.importorskip("pyarrow")


@pytest.fixture
def ask(device):
    def run(text, table, parameters=None):
        found = pa.table(ridgeline.query(text, table, parameters, device=device))
        found.validate(full=True)
        return found

    return run


@pytest.mark.parametrize("unit", ["Y", "M", "W", "D", "h", "m", "s", "ms", "us", "ns", "15m"])
@pytest.mark.parametrize("order", "<>")
def test_every_unit_of_numpy(unit, order, device):
    times = np.array(["2031-05-06T07:08", "NaT", "1931-11-12T13:14"], "M8[m]").astype(
        f"{order}M8[{unit}]"
    )
    found = ridgeline.query(
        "GET t, year(t) AS y FROM input WHEN t < '2000-01-01' | t IS NULL",
        {"t": times},
        device=device,
    )
    assert_array_equal(found["t"], times[1:])
    assert found["t"].dtype == np.dtype(f"M8[{unit.removeprefix('15')}]")
    assert found["y"].tolist() == [None, 1931]
    exported = pa.table(found)["t"].cast(pa.timestamp("ns")).to_numpy()
    assert_array_equal(exported, times[1:].astype("M8[ns]"))

    found = ridgeline.query(
        "GET max(t) AS t, count(t) AS n FROM input", {"t": times}, device=device
    )
    assert (found["t"][0], found["n"][0]) == (times[0], 2)


def test_structured_arrays_and_out(device):
    rows = np.array(
        [("2020-01-02", 5), ("NaT", "NaT"), ("2021-01-02", -7)], [("t", "M8[D]"), ("w", "m8[h]")]
    )
    out = np.zeros(3, [("end", "M8[h]")])
    ridgeline.query("GET t + w AS end FROM input", rows, out=out, device=device)
    assert_array_equal(out["end"], rows["t"] + rows["w"])
    with pytest.raises(ValueError, match="unit"):
        ridgeline.query("GET t AS end FROM input", rows, out=out, device=device)


TYPES = [
    pa.date32(),
    pa.date64(),
    pa.time32("s"),
    pa.time64("ns"),
    pa.duration("ms"),
    pa.timestamp("s"),
]
TYPES += [pa.timestamp("ns", "Asia/Tokyo"), pa.timestamp("us", "-03:30")]


@pytest.mark.parametrize("kind", TYPES, ids=str)
def test_extremes_keys_and_columns_keep_their_type(ask, kind):
    step = 86_400_000 if kind == pa.date64() else 1
    ticks = pa.array(
        [3 * step, None, step, 3 * step], pa.int32() if kind.bit_width == 32 else pa.int64()
    )
    table = pa.table({"t": ticks.cast(kind)})
    assert ask("GET ALL FROM input ORDER BY t", table).equals(table.take([2, 0, 3, 1]))
    assert ask("GET t FROM input GROUP BY t", table).equals(table.slice(0, 3))
    assert ask("GET min(t) AS t FROM input", table).equals(table.slice(2, 1))
    assert ask("GET coalesce(max(t), min(t)) AS t FROM input", table).equals(table.slice(0, 1))
    assert ask("GET i64(t) AS n FROM input", table)["n"].to_pylist() == ticks.to_pylist()
    found = ridgeline.query("GET ALL FROM input", table)
    assert pa.table(pickle.loads(pickle.dumps(found)))["t"].cast(kind).equals(table["t"])


@pytest.mark.parametrize(
    ("start", "length"),
    [
        (dt.datetime(2024, 1, 1, 12), dt.timedelta(hours=36)),
        (np.datetime64("2024-01-01T12"), np.timedelta64(36, "h")),
        ("2024-01-01 12:00", "P1DT12H"),
    ],
)
def test_parameters(ask, start, length):
    table = {"d": [dt.date(2024, 1, day) for day in (1, 2, 3, 4)]}
    found = ask(
        "GET day(d) AS n FROM input WHEN d > start & d - start <= length",
        table,
        {"start": start, "length": length},
    )
    assert found["n"].to_pylist() == [2, 3]


def test_a_named_zone_needs_an_offset(ask):
    table = pa.table({"t": pa.array([1719835200], pa.timestamp("s", "America/New_York"))})
    assert len(ask("GET t FROM input WHEN t == '2024-07-01 08:00-04:00'", table)) == 1
    for condition in ("t > '2024-07-01 08:00'", "hour(t) == 8", "date(t) == '2024-07-01'"):
        with pytest.raises(ValueError, match=r"America/New_York.*offset"):
            ask(f"GET t FROM input WHEN {condition}", table)


def test_an_array_holds_no_times():
    with pytest.raises(ValueError, match="a date, which an array cannot hold"):
        ridgeline.evaluate("where(a > 0, DATE '2024-01-01', DATE '2025-01-01')", a=np.ones(2))


def random_queries(rng):
    """Pairs of our expression and DuckDB's."""

    def literal():
        moment = np.datetime64("1970-01-01T00:00:00") + rng.integers(-3e9, 3e9)
        text = str(moment.astype(rng.choice(["M8[D]", "M8[s]"]))).replace(
            "T", rng.choice(["T", " "])
        )
        return f"'{text}'", f"TIMESTAMP '{text}'"

    def instant(depth):
        choice = rng.integers(5) if depth else 0
        if choice == 0:
            name = rng.choice(["d", "s", "ms", "us"])
            return name, f"CAST({name} AS TIMESTAMP)"
        ours, theirs = instant(depth - 1)
        if choice == 1:
            period = rng.choice(
                ["year", "quarter", "month", "week", "day", "hour", "minute", "second"]
            )
            return (
                f"date_trunc('{period}', {ours})",
                f"CAST(date_trunc('{period}', {theirs}) AS TIMESTAMP)",
            )
        if choice == 2:
            sign, unit = rng.choice(["+", "-"]), rng.choice(["DAY", "HOUR", "SECOND"])
            shift = f"{sign} INTERVAL {rng.integers(9999)} {unit}"
            return f"({ours} {shift})", f"({theirs} {shift})"
        if choice == 3:
            return f"date({ours})", f"CAST(CAST({theirs} AS DATE) AS TIMESTAMP)"
        other = instant(depth - 1)
        return f"coalesce({ours}, {other[0]})", f"coalesce({theirs}, {other[1]})"

    while True:
        (a, their_a), (b, their_b) = instant(2), instant(2)
        c, their_c = literal() if rng.random() < 0.5 else instant(1)
        sign = rng.choice(["<", "<=", ">", ">=", "!="])
        part = rng.choice(["year", "month", "day", "hour", "minute", "second", "weekday"])
        their_part = part.replace("weekday", "isodow")
        yield (
            f"GET timestamp({a}), {part}({b}), seconds({a} - {b}) FROM input WHEN {b} {sign} {c}",
            f"SELECT {their_a}, {their_part}({their_b}), "
            f"(epoch_us({their_a}) - epoch_us({their_b})) / 1e6 "
            f"FROM input WHERE {their_b} {sign} {their_c}",
        )
        ending = " FROM input GROUP BY k ORDER BY k"
        yield (
            f"GET {part}({a}) AS k, count(*), timestamp(min({b})), timestamp(max({b}))" + ending,
            f"SELECT {their_part}({their_a}) AS k, count(*), min({their_b}), max({their_b})"
            + ending,
        )


def test_random_queries_agree_with_duckdb(ask, device):
    database = pytest.importorskip("duckdb").connect(config={"threads": 1})
    rng = np.random.default_rng(15)
    columns = {}
    for name, unit in (("d", "D"), ("s", "s"), ("ms", "ms"), ("us", "us")):
        times = rng.integers(-4e15, 4e15, 400).astype("M8[us]").astype(f"M8[{unit}]")
        columns[name] = pa.array(times, mask=rng.random(400) < 0.1)
    table = pa.table(columns)
    database.register("input", table)
    queries = random_queries(rng)
    for _ in range(150 if device == "cpu" else 20):
        ours, theirs = next(queries)
        found = ask(ours, table.to_reader(max_chunksize=150))
        rows = list(zip(*(column.to_pylist() for column in found.columns), strict=True))
        assert rows == database.execute(theirs).fetchall(), ours
