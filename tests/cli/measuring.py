"""Fixtures for the commands that measure."""

import shutil
from pathlib import Path

import pytest


@pytest.fixture
def profile(ridge, monkeypatch):
    """A stored profile in use, so that the machine is not measured."""
    path = ridge.folder / "profile.json"
    shutil.copy(Path(__file__).parent.parent / "profiles" / "consumer.json", path)
    monkeypatch.setenv("RIDGE_PROFILE", str(path))
    return path


@pytest.fixture
def no_gpu(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")


@pytest.fixture
def fake_gpu(ridge, profile, monkeypatch):
    """The fake driver, unless the tests run on a real card."""
    if ridge.device == "gpu":
        return
    ridge.run("bench", "volume", "--elements", "1", "--repeat", "1")
    folder = ridge.program.parent / "tests" / "fake_gpu"
    if "CPU-only" in ridge.stderr or not (folder / "libcuda.so.1").exists():
        pytest.skip("needs a build with CUDA and the fake driver")
    monkeypatch.setenv("LD_LIBRARY_PATH", str(folder), prepend=":")
