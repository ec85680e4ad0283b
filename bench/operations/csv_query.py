"""ridge query from a CSV file to a CSV file. Its time is the whole process's; the peers run in this
one, already imported. The input is in the page cache."""

import filecmp
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from bench.machine import COMMAND, Processor, installed
from bench.results import Result, check
from bench.timing import Work, wall

ROWS = 10_000_000
BLOCK_ROWS = 500_000
MOST_MEGABYTES = 200

Columns = dict[str, Any]


@dataclass
class Case:
    name: str
    rows: int
    make: Callable[[np.random.Generator], Columns]
    condition: str
    keeps: Callable[[Columns], Any]
    target: float | None = None


def integers(rng: np.random.Generator) -> Columns:
    limits = {"a": 2000, "b": 10, "c": 1000}
    return {name: rng.integers(0, limit, BLOCK_ROWS) for name, limit in limits.items()}


def mixed(rng: np.random.Generator) -> Columns:
    return {
        "id": rng.integers(0, 10**12, BLOCK_ROWS),
        "city": rng.choice(["Oslo", "Lima", '"Washington, DC"', "Kyoto"], BLOCK_ROWS),
        "price": rng.integers(-50_000, 50_000, BLOCK_ROWS) / 100,
        "code": rng.choice(["AB-1", "CD-22", "EF-333"], BLOCK_ROWS),
    }


def dated(rng: np.random.Generator) -> Columns:
    return {
        "day": np.datetime64("2020-01-01") + rng.integers(0, 1827, BLOCK_ROWS),
        "shop": rng.integers(0, 1000, BLOCK_ROWS),
        "units": rng.integers(0, 500, BLOCK_ROWS),
    }


CASES = (
    Case(
        "3 integers",
        ROWS,
        integers,
        "a<1000 AND b>2 AND c%2=0",
        lambda t: (t["a"] < 1000) & (t["b"] > 2) & (t["c"] % 2 == 0),
        target=1.5,
    ),
    Case(
        "dates",
        ROWS,
        dated,
        "day>='2023-03-01' AND day<'2024-01-01'",
        lambda t: (t["day"] >= np.datetime64("2023-03-01")) & (t["day"] < np.datetime64("2024")),
        target=1.5,
    ),
    Case(
        "text and floats",
        ROWS // 2,
        mixed,
        "price>-100.5 AND city='Lima'",
        lambda t: (t["price"] > -100.5) & (t["city"] == "Lima"),
    ),
)


def write_files(case: Case, source: Path, expected: Path) -> None:
    rng = np.random.default_rng(0)
    with source.open("w") as every, expected.open("w") as kept:
        for block in range(case.rows // BLOCK_ROWS):
            columns = case.make(rng)
            if not block:
                for file in (every, kept):
                    print(*columns, sep=",", file=file)
            form = ",".join(["{}"] * len(columns)) + "\n"
            lines = list(map(form.format, *(values.tolist() for values in columns.values())))
            every.writelines(lines)
            kept.writelines(lines[row] for row in np.flatnonzero(case.keeps(columns)))


def peak_megabytes(command: list[str]) -> float:
    """Through a small process, since a child's peak starts at its parent's size."""
    script = (
        "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True);"
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    return int(subprocess.check_output([sys.executable, "-S", "-c", script, *command])) * 1024 / 1e6


def peers(case: Case, source: Path, out: Path, threads: int) -> Iterator[tuple[str, Work]]:
    def polars(module: Any) -> Work:
        # It leaves ISO dates as text, which gives the same rows sooner than parsing them does.
        condition = module.sql_expr(case.condition)
        return lambda: module.scan_csv(source).filter(condition).sink_csv(out)

    def duckdb(module: Any) -> Work:
        database = module.connect(config={"threads": threads})
        query = f"COPY (SELECT * FROM read_csv($1) WHERE {case.condition}) TO $2 (HEADER)"
        return lambda: database.execute(query, [str(source), str(out)])

    for name, prepare in (("Polars", polars), ("DuckDB", duckdb)):
        if module := installed(name.lower()):
            yield name, prepare(module)


def measure(case: Case, cpu: Processor, folder: Path) -> Result:
    source, expected, out = folder / "in.csv", folder / "expected.csv", folder / "out.csv"
    write_files(case, source, expected)

    def timed(name: str, work: Work) -> float:
        def afresh() -> None:
            out.unlink(missing_ok=True)
            work()

        seconds = wall(afresh)
        check(f"{case.name}: {name}'s file", not filecmp.cmp(out, expected, shallow=False), 0)
        filecmp.clear_cache()
        return seconds

    query = f"GET ALL FROM input WHEN {case.condition}"
    command = [str(COMMAND), "query", str(source), query, "-o", str(out)]
    command += ["--device", "cpu", "--threads", str(cpu.threads)]
    seconds = timed("Ridgeline", lambda: subprocess.run(command, check=True))
    result = Result(f"CSV to CSV {case.rows // 10**6}M rows, {case.name}", cpu.name, seconds)
    times = {name: timed(name, work) for name, work in peers(case, source, out, cpu.threads)}
    for rank, name in enumerate(sorted(times, key=lambda name: times[name])):
        result.against(name, times[name], None if rank else case.target)
    peak = peak_megabytes(command)
    outcome = "met" if peak <= MOST_MEGABYTES else "MISSED"
    result.notes.append(f"peak {peak:.0f} MB [at most {MOST_MEGABYTES}: {outcome}]")
    return result


def run(cpus: list[Processor], gpu: Processor | None) -> Iterator[Result]:
    if not cpus:
        return
    # Polars takes every core, and cannot be told otherwise once it has started.
    cpu = max(cpus, key=lambda cpu: cpu.threads)
    for case in CASES:
        with tempfile.TemporaryDirectory() as folder:
            yield measure(case, cpu, Path(folder))
