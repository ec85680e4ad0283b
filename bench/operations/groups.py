"""GROUP BY and ORDER BY beside DuckDB, from its own storage, and Polars, with its faster engine.

The db-benchmark and TPC-H rows run those benchmarks' queries on generated data of their shapes.
"""

import subprocess
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

import ridgeline
from bench.machine import COMMAND, Processor, installed
from bench.results import Result, check
from bench.timing import Work, events, wall

ROWS = 50_000_000
QUESTION_ROWS = 10_000_000
LINE_ITEMS = 6_000_000  # Scale factor 1.
SUMS = "SELECT k, sum(v) AS s, count(*) AS n FROM input GROUP BY k"

Columns = dict[str, Any]
Keys = Callable[[np.random.Generator], Any]


@dataclass
class Case:
    name: str
    text: str
    target: float | None = None  # Against the faster peer.
    target_for_duckdb: float | None = None


Workload = tuple[Callable[[], Columns], list[Case]]


def pairs(keys: Keys) -> Columns:
    random = np.random.default_rng(0)
    return {"k": keys(random).astype(np.int32), "v": random.random(ROWS)}


def questions() -> Columns:
    """The table G1 with 100 groups. Its text has dictionaries, as in the benchmark's solutions."""
    pa, random = installed("pyarrow"), np.random.default_rng(0)

    def numbers(most: int) -> Any:
        return random.integers(1, most + 1, QUESTION_ROWS, np.int32)

    def names(most: int, digits: int) -> Any:
        values = [f"id{i + 1:0{digits}}" for i in range(most)]
        return pa.DictionaryArray.from_arrays(numbers(most) - 1, values)

    many = QUESTION_ROWS // 100
    columns = {"id1": names(100, 3), "id2": names(100, 3), "id3": names(many, 10)}
    columns |= {"id4": numbers(100), "id5": numbers(100), "id6": numbers(many)}
    v3 = (random.random(QUESTION_ROWS) * 100).round(6)
    return columns | {"v1": numbers(5), "v2": numbers(15), "v3": v3}


def line_items() -> Columns:
    """By the specification's rules for these columns, with money as f64."""
    pa, random = installed("pyarrow"), np.random.default_rng(0)

    def between(low: int, high: int) -> Any:
        return random.integers(low, high + 1, LINE_ITEMS)

    today = np.datetime64("1995-06-17")
    shipped = np.datetime64("1992-01-01") + between(0, 2405) + between(1, 121)
    returned = np.where(shipped + between(1, 30) <= today, np.array(["R", "A"])[between(0, 1)], "N")
    quantity = between(1, 50).astype(float)
    return {
        "l_quantity": quantity,
        "l_extendedprice": quantity * between(90_000, 210_000) / 100,
        "l_discount": between(0, 10) / 100,
        "l_tax": between(0, 8) / 100,
        "l_returnflag": pa.array(returned),
        "l_linestatus": pa.array(np.where(shipped > today, "O", "F")),
        "l_shipdate": pa.array(shipped),
    }


def question(number: int, keys: str, reductions: str) -> Case:
    outputs = ", ".join(f"{text} AS r{i}" for i, text in enumerate(reductions.split()))
    return Case(f"db-benchmark q{number}", f"SELECT {keys}, {outputs} FROM input GROUP BY {keys}")


QUESTIONS = [
    question(1, "id1", "sum(v1)"),
    question(2, "id1, id2", "sum(v1)"),
    question(3, "id3", "sum(v1) avg(v3)"),
    question(4, "id4", "avg(v1) avg(v2) avg(v3)"),
    question(5, "id6", "sum(v1) sum(v2) sum(v3)"),
]
Q1 = """SELECT l_returnflag, l_linestatus, sum(l_quantity) AS sum_qty,
    sum(l_extendedprice) AS sum_base_price,
    sum(l_extendedprice * (1 - l_discount)) AS sum_disc_price,
    sum(l_extendedprice * (1 - l_discount) * (1 + l_tax)) AS sum_charge,
    avg(l_quantity) AS avg_qty, avg(l_extendedprice) AS avg_price, avg(l_discount) AS avg_disc,
    count(*) AS count_order
    FROM input WHERE l_shipdate <= DATE '1998-09-02'
    GROUP BY l_returnflag, l_linestatus ORDER BY l_returnflag, l_linestatus"""
Q6 = """SELECT sum(l_extendedprice * l_discount) AS revenue FROM input
    WHERE l_shipdate >= DATE '1994-01-01' AND l_shipdate < DATE '1995-01-01'
    AND l_discount BETWEEN 0.05 AND 0.07 AND l_quantity < 24"""
ORDERS = [
    Case("ORDER BY, 50M rows", "SELECT k, v FROM input ORDER BY v", target_for_duckdb=3),
    Case("top 100, 50M rows", "SELECT k, v FROM input ORDER BY v DESC LIMIT 100", 1),
]

KEYS: dict[str, Keys] = {
    "100 keys": lambda random: random.integers(0, 100, ROWS),
    "1M keys": lambda random: random.integers(0, 10**6, ROWS),
    "skewed keys": lambda random: random.zipf(1.2, ROWS).clip(max=2**31 - 1),
    "1M sorted keys": lambda random: np.arange(ROWS) // 50,
}


def sums_by(name: str, target: float | None, *others: Case) -> Workload:
    return lambda: pairs(KEYS[name]), [Case(f"sum by {name}, 50M rows", SUMS, target), *others]


WORKLOADS: list[Workload] = [
    sums_by("100 keys", 1.5),
    sums_by("1M keys", 1.5, *ORDERS),
    sums_by("skewed keys", None),
    sums_by("1M sorted keys", None),
    (questions, QUESTIONS),
    (line_items, [Case("TPC-H Q1", Q1), Case("TPC-H Q6", Q6)]),
]


def verify(name: str, text: str, got: Any, expected: Any) -> None:
    """The peers' groups come in any order without ORDER BY, and so do their ties with it."""
    pl = installed("polars")

    def plain(result: Any) -> Any:
        frame = pl.DataFrame(result).with_columns(
            pl.col(pl.Categorical, pl.Enum).cast(pl.String), pl.col(pl.Decimal).cast(pl.Int64)
        )
        if "ORDER BY v" in text:
            ties = (pl.col("v").diff() == 0) | (pl.col("v").diff(-1) == 0)
            return frame.with_columns(k=pl.when(ties).then(0).otherwise("k"))
        if "ORDER BY" in text or "GROUP BY" not in text:
            return frame
        return frame.sort(text.split("GROUP BY ")[1].split(", "))

    ours, theirs = plain(got), plain(expected)
    check(f"{name}'s rows", abs(len(ours) - len(theirs)), 0)
    for a, b in zip(ours, theirs, strict=True):
        if b.dtype.is_float() and b.name != "v":
            check(f"{name}'s {b.name}", np.max(((a - b) / (1 + b.abs())).abs().to_numpy()), 1e-10)
        else:
            check(f"{name}'s {b.name}", a.ne_missing(b).sum(), 0)


def compare(case: Case, cpu: Processor, ours: Work, peers: dict[str, Work]) -> Result:
    result = Result(case.name, cpu.name, wall(ours))
    got, times = ours(), {}
    for name, work in peers.items():
        verify(f"{case.name} beside {name}", case.text, got, work())
        times[name] = wall(work)
    for rank, name in enumerate(sorted(times, key=lambda name: times[name])):
        own = case.target_for_duckdb if name == "DuckDB" else None
        result.against(name, times[name], own or (None if rank else case.target))
    return result


def polars_peer(frame: Any, text: str) -> Work:
    plan = installed("polars").SQLContext(input=frame).execute(text)
    engine = min(("in-memory", "streaming"), key=lambda e: wall(lambda: plan.collect(engine=e)))
    return lambda: plan.collect(engine=engine)


def in_memory(cpu: Processor, columns: Columns, cases: list[Case]) -> Iterator[Result]:
    pa = installed("pyarrow")
    table = pa.table(columns)
    frame = installed("polars").from_arrow(table)
    database = installed("duckdb").connect(config={"threads": cpu.threads})
    # An ENUM is DuckDB's dictionary, and is far faster than its text.
    enums = [field.name for field in table.schema if pa.types.is_dictionary(field.type)]
    for name in enums:
        database.execute(f'CREATE TYPE {name}s AS ENUM (SELECT DISTINCT {name} FROM "table")')
    casts = [f"{n}::{n}s AS {n}" if n in enums else n for n in table.column_names]
    database.execute(f'CREATE TABLE input AS SELECT {", ".join(casts)} FROM "table"')
    given = columns if all(isinstance(c, np.ndarray) for c in columns.values()) else table

    def measure(case: Case) -> Result:
        peers = {
            "DuckDB": lambda: pa.table(database.sql(case.text)),
            "Polars": polars_peer(frame, case.text),
        }
        return compare(case, cpu, lambda: ridgeline.query(case.text, given, **cpu.options), peers)

    return map(measure, cases)


def from_csv(cpu: Processor, folder: Path) -> Result:
    """Our time is the whole process's, with its result written and read back."""
    pl, pa = installed("polars"), installed("pyarrow")
    source, out, case = folder / "in.csv", folder / "out.csv", QUESTIONS[2]
    pl.from_arrow(pa.table(questions())).write_csv(source)
    database = installed("duckdb").connect(config={"threads": cpu.threads})
    database.read_csv(str(source)).create_view("input")
    command = [str(COMMAND), "query", str(source), case.text, "-o", str(out)]
    command += ["--device", "cpu", "--threads", str(cpu.threads)]

    def ours() -> Any:
        subprocess.run(command, check=True)
        return pl.read_csv(out)

    peers = {
        "DuckDB": lambda: pa.table(database.sql(case.text)),
        "Polars": polars_peer(pl.scan_csv(source), case.text),
    }
    return compare(Case(f"{case.name} from CSV", case.text), cpu, ours, peers)


def polars_frames(cpu: Processor) -> Iterator[Result]:
    pl, random = installed("polars"), np.random.default_rng(0)
    limits = {"a": 2000, "b": 10, "c": 1000}
    frame = pl.DataFrame(
        {n: random.integers(0, m, 30_000_000, np.int32) for n, m in limits.items()}
    )

    def measure(condition: str, target: float | None) -> Result:
        text = f"SELECT * FROM input WHERE {condition}"

        def ours() -> Any:
            return pl.DataFrame(ridgeline.query(text, frame, **cpu.options))

        theirs = polars_peer(frame, text)
        check(f"the frame where {condition}", not ours().equals(theirs()), 0)
        name = f"Polars frame, 30M rows, {len(ours()) / len(frame):.0%} kept"
        result = Result(name, cpu.name, wall(ours))
        result.against("Polars", wall(theirs), target)
        return result

    yield measure("a < 1000 AND b > 2 AND c % 2 = 0", 2)
    yield measure("a < 1000", None)


def on_gpu(gpu: Processor, name: str, text: str, keys: Keys, target: float | None) -> Result:
    """Both sides begin and end with tensors on the GPU. The check is PyTorch's own result."""
    torch = installed("torch")
    columns = {name: torch.from_numpy(column).cuda() for name, column in pairs(keys).items()}
    k, v = columns.values()

    def ours() -> list[Any]:
        return list(dict(ridgeline.query(text, columns, **gpu.options)).values())

    def peer() -> list[Any]:
        if text == SUMS:
            found, index, counts = torch.unique(k, return_inverse=True, return_counts=True)
            return [found, v.new_zeros(len(found)).index_add_(0, index, v), counts]
        values, order = v.topk(100) if "LIMIT" in text else v.sort(stable=True)
        return [k[order], values]

    got = ours()
    order = got[0].argsort() if text == SUMS else slice(None)
    for column, expected in zip(got, peer(), strict=True):
        bound = 1e-10 if text == SUMS and expected.is_floating_point() else 0
        check(name, float(((column[order] - expected).abs() / (1 + expected.abs())).max()), bound)
    result = Result(name, "GPU", events(ours, 2))
    result.against("PyTorch", events(peer, 2), target)
    return result


def run(cpus: list[Processor], gpu: Processor | None) -> Iterator[Result]:
    if gpu and installed("torch"):
        for (name, keys), target in zip(KEYS.items(), (10, 1.5, None, None), strict=True):
            yield on_gpu(gpu, f"sum by {name}, 50M rows", SUMS, keys, target)
        yield from (on_gpu(gpu, case.name, case.text, KEYS["1M keys"], 1) for case in ORDERS)
    if not cpus or not all(map(installed, ("duckdb", "polars", "pyarrow"))):
        return
    # Polars takes every core, and cannot be told otherwise once it has started.
    cpu = max(cpus, key=lambda cpu: cpu.threads)
    for make, cases in WORKLOADS:
        yield from in_memory(cpu, make(), cases)
    with tempfile.TemporaryDirectory() as folder:
        yield from_csv(cpu, Path(folder))
    yield from polars_frames(cpu)
