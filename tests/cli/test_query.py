"""What ridge query computes, and the options of every command."""

import json
import math
import random
import subprocess
import sys
from pathlib import Path

import pytest
from systems import posix_only
from tables import ALL, Tables


@pytest.fixture
def tables(ridge):
    return Tables(ridge)


CASES = json.loads(Path(__file__).with_name("query_cases.json").read_text())
PENGUINS = Path(__file__).parents[2] / "examples" / "tables" / "penguins.csv"
LONG = "a,s\n" + "".join(f"{i},{'xy'[i % 2]}\n" for i in range(500_000))


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])
def test_known_answers(tables, case):
    if isinstance(case["expect"], dict):
        assert case["expect"]["error"] in tables.refuses(case["text"], case["query"])
    else:
        assert tables.rows(case["text"], case["query"]) == case["expect"]


def test_a_real_table(tables):
    data = PENGUINS.read_bytes()
    query = "GET sex, count(*) AS n, max(body_mass_g) FROM input GROUP BY sex ORDER BY n DESC"
    assert tables.rows(data, query) == [
        ["male", 168, 6300],
        ["female", 165, 5200],
        [None, 11, 4875],
    ]
    assert "body_mass_g" in tables.refuses(data, "GET ALL FROM input WHEN body_mas_g>4000")
    assert "species" in tables.refuses(data, "GET ALL FROM input WHEN species>3")


def test_the_thread_count_changes_no_bit(tables):
    query = "GET sum(sqrt(a)), mean(a/7) FROM input"
    assert len({tables.text(LONG, query, "--threads", n) for n in "125"}) == 1


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("GET sum(a) FROM input", [[sum(range(500_000))]]),
        ("GET a, s FROM input WHEN a%250000=1 & s='y'", [[1, "y"], [250_001, "y"]]),
        ("GET s, count(*) FROM input GROUP BY s", [["x", 250_000], ["y", 250_000]]),
    ],
)
def test_repeat_verify_and_explain_leave_the_result_alone(tables, query, expected):
    assert tables.rows(LONG, query, "--repeat", "3", "--verify", "--explain") == expected
    for label in ("device", "reason", "read files", "median call", "verified"):
        assert f"\n{label}" in "\n" + tables.ridge.stderr


def test_with_an_output_file_json_describes_the_run(tables):
    query = "GET a FROM input WHEN a<3"
    (record,) = tables.objects(LONG, query, "-o", "out.csv")
    assert (record["query"], record["rows"], record["output"]) == (query, 3, "out.csv")
    assert record["device"] == tables.ridge.device
    assert (tables.folder / "out.csv").read_text() == "a\n0\n1\n2\n"


def test_a_file_can_replace_itself(tables):
    tables.text(LONG, "GET a FROM input WHEN a>499998", "-o", "t.csv")
    assert (tables.folder / "t.csv").read_text() == "a\n499999\n"


def test_limit_ends_an_endless_pipe(ridge):
    with subprocess.Popen(
        [sys.executable, "-c", "while 1: print(1)"], stdout=subprocess.PIPE
    ) as endless:
        words = ["-", "GET a+1 AS b FROM input LIMIT 2", "--schema", "a:i32"]
        assert ridge.compute("query", *words, input=None, stdin=endless.stdout) == b"b\n2\n2\n"
        endless.kill()


@posix_only
def test_a_full_disk_is_an_error(tables):
    assert "cannot write" in tables.refuses(LONG, ALL, "-o", "/dev/full")


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["GET a FORM input"], "column"),
        ([ALL, "-o", "out.parquet"], ".csv, .tsv, .jsonl or .npy"),
        ([ALL, "--json", "--format", "csv"], "cannot both"),
        ([ALL, "--json", "--for-spreadsheet"], "only to CSV"),
        ([ALL, "--verbatim", "--for-spreadsheet"], "contradict"),
        ([ALL, "--date-order", "day"], "dmy|mdy|ymd"),
        ([ALL, "--separator", "ab"], "one character"),
        ([ALL, "--decimal", ";"], "'.' or ','"),
        ([ALL, "--skip", "-1"], "whole number"),
    ],
)
def test_wrong_usage(tables, words, cause):
    assert cause in tables.refuses("a\n1\n", *words, status=2)


class Queries:
    """Random queries in the part of the language that means the same to DuckDB."""

    def __init__(self, seed):
        self.rng = random.Random(seed)

    def table(self):
        rng = self.rng

        def row(key):
            text = rng.choice(["ant", "Bee", "bee", "été", '"a,b"', "zebra"])
            cells = [rng.randint(-50, 50), rng.randint(0, 4), rng.randint(-400, 400) / 8, text]
            return ",".join([str(key), *("" if rng.random() < 0.1 else str(c) for c in cells)])

        return "k,a,b,x,s\n" + "".join(row(key) + "\n" for key in range(3000))

    def pick(self, depth, leaves, branches):
        form = self.rng.choice(branches if depth else leaves)
        parts = {"I": self.integer, "N": self.number, "C": self.condition}
        first, *rest = form.split("$")
        return first + "".join(parts[part[0]](max(depth - 1, 0)) + part[1:] for part in rest)

    def integer(self, depth):
        leaves = ["a", "b", "k", f"(b + {self.rng.randint(-9, 9)})"]
        return self.pick(
            depth, leaves, ["($I + $I)", "($I - $I)", "($I * $I)", "($I % 7)", "abs($I)"]
        )

    def number(self, depth):
        forms = ["$I", "($N + x)", "($N * x)", "($N / 3)", "sqrt(abs($N))", "(-$N)"]
        return self.pick(depth, ["x", "a"], forms)

    def condition(self, depth):
        leaves = ["s = 'bee'", "s > 'b'", "s LIKE '%e_'", "x IS NULL", "b IN (1, 3)", "a < x"]
        forms = ["($C AND $C)", "($C OR $C)", "(NOT $C)", "$N <= $N", "$I BETWEEN -5 AND $I"]
        return self.pick(depth, leaves, forms)

    def query(self):
        source = f"FROM input WHERE {self.condition(3)}"
        value, whole = self.number(3), self.integer(2)
        return self.rng.choice(
            [
                f"SELECT k, s, {value} AS v, {whole} AS w {source}",
                f"SELECT k, s, {value} AS v {source} ORDER BY v DESC, k LIMIT 40",
                f"SELECT count(*), count(s), sum({whole}), min({value}), avg(x) {source}",
                f"SELECT s, b, count(a), max({value}) {source} GROUP BY s, b ORDER BY s, b",
            ]
        )


@pytest.mark.parametrize("seed", range(4))
def test_random_queries_agree_with_duckdb(tables, seed):
    database = pytest.importorskip("duckdb").connect(config={"threads": 1})
    queries = Queries(seed)
    text = queries.table()
    (tables.folder / "peer.csv").write_text(text)
    database.read_csv(str(tables.folder / "peer.csv")).create("input")
    for _ in range(25 if tables.ridge.device == "cpu" else 3):
        query = queries.query()
        got, expected = tables.rows(text, query), database.execute(query).fetchall()
        assert len(got) == len(expected), query
        for row, peer in zip(got, expected, strict=True):
            for value, other in zip(row, peer, strict=True):
                is_mean = "avg" in query and isinstance(other, float)
                assert math.isclose(value, other, rel_tol=1e-13) if is_mean else value == other, (
                    query
                )
