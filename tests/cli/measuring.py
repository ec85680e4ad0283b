"""Fixtures for the commands that measure."""

import shutil
from pathlib import Path

import pytest
from systems import DRIVER, IS_WINDOWS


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
def fake_gpu(ridge, profile, monkeypatch, tmp_path_factory):
    """The fake driver, unless the tests run on a real card."""
    if ridge.device == "gpu":
        return
    ridge.run("bench", "volume", "--elements", "1", "--repeat", "1")
    folder = ridge.program.parent / "tests" / "fake_gpu"
    if "CPU-only" in ridge.stderr or not (folder / DRIVER).exists():
        pytest.skip("needs a build with CUDA and the fake driver")
    if IS_WINDOWS:  # It looks for a driver only in the system's folder and beside itself.
        place = tmp_path_factory.mktemp("posed")
        for library in (*ridge.program.parent.glob("*.dll"), *folder.glob("*.dll")):
            shutil.copy(library, place)
        ridge.program = Path(shutil.copy(ridge.program, place))
    else:
        monkeypatch.setenv("LD_LIBRARY_PATH", str(folder), prepend=":")
