"""ridge bench: what it prints and draws. Nothing here depends on speed."""

import json
import math
from xml.etree import ElementTree

import pytest
from measuring import fake_gpu, no_gpu, profile  # noqa: F401
from systems import CACHE_VARIABLE

pytestmark = pytest.mark.usefixtures("profile")

TYPES = {
    "conv": ["f32", "f64", "u8"],
    "ssim": ["f32", "f64", "u8"],
    "volume": ["f64", "f32"],
    "matvec": ["f32", "f64", "i32"],
    "solve": ["f64", "f32"],
    "map": ["f64", "f32"],
    "query": ["i32"],
}
SHAPES = {"conv": "33x70x3", "ssim": "60x57x2", "matvec": "301x7", "solve": "40x40"}
WAYS = {"cpu", "gpu_resident", "gpu_host", "auto_host", "cpu_resident", "auto_resident"}


def bench(ridge, *words):
    lines = ridge.run("bench", "--json", "--repeat", "1", *words).splitlines()
    machine, *records = map(json.loads, lines)
    assert machine["kind"] == "machine"
    return records


def labels(path):
    return [text.text for text in ElementTree.parse(path).iterfind(".//{*}text")]


def test_every_operation_is_timed_at_every_size(ridge):
    records = bench(ridge, "--device", "cpu", "--elements", "1e4,1,400")
    assert [(r["operation"], r["type"]) for r in records] == [
        (name, types[0]) for name, types in TYPES.items() for _ in range(3)
    ]
    assert [r["elements"] for r in records[:6]] == [1, 400, 10000, 121, 400, 10000]
    for record in records:
        assert WAYS & set(record) == {"cpu"}
        assert math.prod(record["shape"]) == record["elements"]
        assert record["cpu"]["seconds"] > 0 and record["cpu"]["share_of_roof"] > 0
        assert record["cpu"]["limit"] in ("memory", "arithmetic")
    assert not ridge.stderr


@pytest.mark.parametrize(("name", "kind"), [(n, t) for n, types in TYPES.items() for t in types])
def test_a_shape_is_timed_beside_the_plain_loop(ridge, name, kind):
    shape = SHAPES.get(name, "2001")
    words = name, "--shape", shape, "--type", kind, "--device", ridge.device, "--verify"
    [record] = bench(ridge, *words)
    assert record["shape"] == [int(length) for length in shape.split("x")]
    assert record["type"] == kind and record["plain"]["seconds"] > 0


def test_a_long_plain_loop_is_extrapolated(ridge):
    words = "conv", "--shape", "1200x1200", "--kernel", "49", "--device", "cpu", "--repeat", "1"
    title, plain, cpu = ridge.run("bench", *words).decode().splitlines()
    assert title.startswith("conv 1200x1200 f32: kernel 49x49")
    assert "extrapolated" in plain and "as fast" in cpu


@pytest.mark.usefixtures("no_gpu")
def test_without_a_gpu_it_says_so_once(ridge):
    table = ridge.run("bench", "map", "VOLUME", "--elements", "1000,2000", "--svg", "b.svg")
    [note] = ridge.stderr.splitlines()
    assert "GPU" in note and "CPU alone" in note
    assert b"GPU" not in table and table.count(b" 2000 ") == 2
    assert {"map f64", "volume f64", "CPU"} <= set(labels(ridge.folder / "b.svg"))
    ridge.run("bench", "map", "--device", "gpu", "--svg", "c.svg", status=1)
    assert "GPU" in ridge.stderr and not (ridge.folder / "c.svg").exists()


@pytest.mark.usefixtures("fake_gpu")
def test_with_a_gpu_every_way_is_timed(ridge):
    *sizes, crossover = bench(ridge, "conv", "--kernel", "3", "--elements", "100,1000")
    assert crossover.keys() == {"kind", "operation", "gpu_resident", "gpu_host"}
    for size in sizes + bench(ridge, "ssim", "volume", "matvec", "solve", "--elements", "300"):
        for way in WAYS:
            assert size[way]["seconds"] > 0
            assert way.startswith((size[way]["device"], "auto"))
            assert min(size[way]["predicted_seconds"].values()) > 0
    [size] = bench(ridge, "volume", "--elements", "300", "--device", "gpu")
    assert WAYS & set(size) == {"gpu_resident", "gpu_host"}


@pytest.mark.usefixtures("fake_gpu")
def test_arrays_too_large_to_stay_on_the_gpu_are_left_out(ridge):
    [size] = bench(ridge, "volume", "--elements", "30000", "--gpu-memory", "2M")
    assert WAYS & set(size) == {"cpu", "gpu_host", "auto_host"}


@pytest.mark.usefixtures("fake_gpu")
@pytest.mark.parametrize("name", ["map", "query"])
def test_without_a_compiler_the_gpu_is_left_out(ridge, monkeypatch, name):
    monkeypatch.setenv("RIDGE_NVRTC", str(ridge.folder / "missing.so"))
    monkeypatch.setenv(CACHE_VARIABLE, str(ridge.folder))
    [size] = bench(ridge, name, "--elements", "3000")
    assert WAYS - set(size) == {"gpu_resident", "gpu_host"}
    assert "NVRTC" in ridge.stderr


def test_the_picture_has_the_crossovers_and_escapes_names(ridge):
    printed = ridge.run("bench", "map", "--json", "--device", "cpu", "--elements", "1e3,1e5")
    machine, small, large = map(json.loads, printed.splitlines())
    machine["gpu"]["name"] = "<b>R&D</b>\x01"
    for size, resident, host in (small, 2, 4), (large, 0.5, 2):
        for way, factor in ("gpu_resident", resident), ("gpu_host", host):
            size[way] = size["cpu"] | {"seconds": factor * size["cpu"]["seconds"]}
    lines = "\n".join(map(json.dumps, (machine, small, large)))
    ridge.run("bench", "--from", "-", "--svg", "b.svg", input=lines.encode())
    texts = labels(ridge.folder / "b.svg")
    assert any(text.endswith("<b>R&D</b>?") for text in texts)
    assert "resident: wins from 10k" in texts and "host to host: does not win at 100k" in texts
    assert "GPU f64: 200 GFLOP/s" in texts and "CPU memory: 50 GB/s" in texts


@pytest.mark.parametrize(
    ("words", "status", "cause"),
    [
        ("blur", 2, "choose from conv"),
        ("--shape 5x5", 2, "needs an operation"),
        ("conv --shape 5", 2, "ROWSxCOLUMNS"),
        ("conv --shape 5x", 2, "1300x1300"),
        ("conv --shape 0x5", 2, "1300x1300"),
        ("conv --shape 1e9x1e9", 2, "2^40"),
        ("conv --shape 1e6x1e6", 1, "memory"),
        ("conv --shape 5x5 --elements 9", 2, "not both"),
        ("conv --kernel 5000", 2, "at most"),
        ("ssim --shape 10x50", 2, "11x11"),
        ("solve --shape 4x5", 2, "ORDER"),
        ("query --type f64", 2, "i32"),
        ("map --kernel 3", 2, "only conv"),
        ("map --elements 1.5", 2, "counts"),
        ("map --elements nan", 2, "counts"),
        ("map --repeat 101", 2, "at most"),
        ("map -o out.txt", 2, "redirect"),
        ("map --svg -", 2, "name a file"),
        ("map --svg missing/b.svg", 1, "missing"),
        ("--from profile.json", 2, "--svg"),
        ("--from profile.json --svg b.svg", 1, "line 1"),
        ("--from - --svg b.svg", 1, "no results"),
    ],
)
def test_refusals(ridge, words, status, cause):
    assert cause in ridge.refuses(*words.split(), command="bench", status=status)
