"""ridge machine, the stored profile, and what --explain makes of it."""

import json
import os
from pathlib import Path

import pytest
from systems import CACHE_VARIABLE, posix_only

PROFILES = Path(__file__).parent.parent / "profiles"


def blur(ridge, photograph):
    [line] = ridge.run("conv", photograph, "box:9", "-o", "out.npy", "--json").splitlines()
    return json.loads(line)


@pytest.fixture
def profile(ridge, monkeypatch):
    """A file in use as the profile, and a function that rewrites it with changes."""
    path = ridge.folder / "profile.json"
    monkeypatch.setenv("RIDGE_PROFILE", str(path))

    def write(name="h200-version-1", **changes):
        path.write_text(json.dumps(json.loads((PROFILES / f"{name}.json").read_text()) | changes))
        return path

    return write


def launch(ridge, *words, **how):
    printed = ridge.run("machine", "--json", "--launch", *map(str, words), **how)
    return json.loads(printed) if printed else None


def test_the_first_run_measures_and_later_ones_read(ridge, photograph, monkeypatch):
    monkeypatch.setenv(CACHE_VARIABLE, str(ridge.folder / "new" / "cache"))
    before = blur(ridge, photograph)
    assert not before["roof_is_measured"] and "ridge machine" in before["advice"]

    machine = json.loads(ridge.run("machine", "--json"))
    assert 1e8 < machine["cpu"]["roofs"]["read_bytes_per_second"] < 1e13
    assert machine["gpu"] or "GPU" in machine["note"]
    [path] = (ridge.folder / "new/cache/ridgeline").iterdir()
    stored = path.read_bytes()
    assert str(path) == machine["profile"] and json.loads(stored)["version"] == 1
    assert machine["cpu"]["name"].encode() in ridge.run("machine")
    assert path.read_bytes() == stored

    after = blur(ridge, photograph)
    assert after["roof_is_measured"] and after["device"] == "cpu"
    assert after["limit"] in ("memory", "arithmetic") and after["share_of_roof"] > 0
    assert after["seconds"]["startup"] == 0

    path.write_text(json.dumps(json.loads(stored) | {"driver": "an older one"}))
    assert not blur(ridge, photograph)["roof_is_measured"]


@pytest.mark.parametrize(
    "changes", [{"version": 2}, {"format": "other"}, {"cpu": {}}, {"cpu": 7}, {"gpu": {"read": -1}}]
)
def test_an_unusable_profile_fails_no_job(ridge, photograph, profile, changes):
    profile(**changes)
    assert not blur(ridge, photograph)["roof_is_measured"]


@posix_only
def test_nor_does_one_that_is_cut_short_or_no_file(ridge, photograph, profile):
    path = profile(knobs={"cpu_tiles_per_thread": 0, "unknown": 1})
    assert blur(ridge, photograph)["roof_is_measured"]
    path.write_bytes(path.read_bytes()[:200])
    assert not blur(ridge, photograph)["roof_is_measured"]
    path.unlink()
    os.mkfifo(path)
    assert not blur(ridge, photograph)["roof_is_measured"]


def test_a_later_versions_profile_is_not_replaced(ridge, profile):
    path = profile(version=2)
    stored = path.read_bytes()
    assert b"GFLOP/s" in ridge.run("machine")
    assert "not kept" in ridge.stderr and "later version" in ridge.stderr
    assert path.read_bytes() == stored


def test_version_1_opens_whole(ridge, profile):
    stored = json.loads(profile().read_text())
    machine = json.loads(ridge.run("machine", "--json"))
    assert machine["cpu"]["roofs"]["f64_flops_per_second"] == stored["cpu"]["f64"]
    assert machine["gpu"]["name"] == "NVIDIA H200"
    for key, value in (machine["gpu"]["limits"] | machine["link"]).items():
        assert value == stored["gpu"][key]


# The expected blocks are those of CUDA's own occupancy rules.
@pytest.mark.parametrize(
    ("name", "block", "registers", "shared", "blocks", "limit"),
    [
        ("h200-version-1", 256, 32, 0, 8, "threads"),
        ("h200-version-1", 1, 32, 0, 32, "blocks"),
        ("h200-version-1", 128, 70, 0, 7, "registers"),
        ("h200-version-1", 64, 94, 0, 10, "registers"),
        ("h200-version-1", 256, 32, "48K", 4, "shared memory"),
        ("consumer", 1024, 32, 0, 1, "threads"),
    ],
)
def test_occupancy(ridge, profile, name, block, registers, shared, blocks, limit):
    profile(name)
    plan = launch(ridge, 10**7, "--block", block, "--registers", registers, "--shared", shared)
    assert (plan["blocks_per_multiprocessor"], plan["limit"]) == (blocks, limit)
    assert plan["grid"] == -(-(10**7) // block)
    assert plan["stride_grid"] == plan["resident_blocks"]
    assert plan["stride_grid"] * block * plan["elements_per_thread"] >= 10**7


def test_the_default_block_fills_the_card_and_a_grid_has_a_limit(ridge, profile):
    profile()
    plan = launch(ridge, 10**12)
    assert (plan["block"], plan["occupancy"], plan["grid"]) == (256, 1, None)
    assert b"<<<4, 256>>>" in ridge.run("machine", "--launch", "1000")
    assert "128 of the 132 multiprocessors" in ridge.stderr


@pytest.mark.parametrize(
    ("words", "reason"),
    [
        (["--block", 2048], "1024 threads per block"),
        (["--block", 1024, "--registers", 80], "81920 registers"),
        (["--registers", 300], "255"),
        (["--shared", "1M"], "shared memory"),
    ],
)
def test_an_illegal_block_gets_the_reason(ridge, profile, words, reason):
    profile()
    launch(ridge, 1000, *words, status=1)
    assert reason in ridge.stderr


def test_a_launch_needs_a_gpu(ridge, profile):
    profile(gpu=None)
    ridge.run("machine", "--launch", "1000", status=1)
    assert "RIDGE_PROFILE" in ridge.stderr
