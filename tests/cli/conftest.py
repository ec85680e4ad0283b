"""Runs the program named by RIDGE, on the device named by RIDGE_TEST_DEVICE."""

import json
import os
import subprocess
from pathlib import Path

import numpy as np
import pytest
from systems import CACHE_VARIABLE

ROOT = Path(__file__).resolve().parents[2]


class Ridge:
    """The program under test, working in a folder of its own."""

    def __init__(self, folder):
        self.program = Path(os.environ.get("RIDGE", ROOT / "build" / "ridge")).resolve()
        self.device = os.environ.get("RIDGE_TEST_DEVICE", "cpu")
        self.folder = folder
        self.stderr = ""

    def run(self, *words, status=0, **how):
        how = {"input": b"", "stdout": subprocess.PIPE, "cwd": self.folder, **how}
        done = subprocess.run([self.program, *words], stderr=subprocess.PIPE, timeout=120, **how)
        self.stderr = done.stderr.decode()
        assert done.returncode == status, self.stderr
        return done.stdout

    def compute(self, command, *words, **how):
        return self.run(command, "--device", self.device, *words, **how)

    def records(self, command, *words, **how):
        """Returns what --json prints, a dictionary for each line."""
        lines = self.compute(command, "--json", *words, **how).splitlines()
        return [json.loads(line) for line in lines]

    def conv(self, *words, **how):
        return self.compute("conv", *words, **how)

    def start_conv(self, *words, **how):
        command = [self.program, "conv", "--device", self.device, *words]
        return subprocess.Popen(command, cwd=self.folder, stdin=subprocess.PIPE, **how)

    def refuses(self, *words, command="conv", status=1, **how):
        """Returns the error, which must be one line and must leave no file behind."""
        before = set(self.folder.iterdir())
        self.compute(command, *words, status=status, **how)
        assert set(self.folder.iterdir()) == before
        (line,) = self.stderr.splitlines()
        assert line.startswith("ridge: ")
        return line

    def save(self, name, array):
        np.save(self.folder / name, array)
        return name

    def filter(self, image, kernel, *words, **how):
        """Takes arrays or names, and returns the output as an array."""
        if isinstance(image, np.ndarray):
            image = self.save("image.npy", image)
        if isinstance(kernel, np.ndarray):
            kernel = self.save("kernel.npy", kernel)
        self.conv(image, kernel, "-o", "out.npy", *words, **how)
        return np.load(self.folder / "out.npy")

    def decode(self, data):
        """The image in these bytes. The file's name gives no hint of its format."""
        (self.folder / "input").write_bytes(data)
        return self.filter("input", "box:1")

    def refuses_to_decode(self, data):
        (self.folder / "input").write_bytes(data)
        message = self.refuses("input", "box:1", "-o", "out.npy")
        assert message.startswith("ridge: input: ")
        return message


@pytest.fixture(scope="session")
def cache(tmp_path_factory):
    return tmp_path_factory.mktemp("cache")


@pytest.fixture(autouse=True)
def without_the_users_profile(cache, monkeypatch):
    monkeypatch.setenv(CACHE_VARIABLE, str(cache))
    monkeypatch.delenv("RIDGE_PROFILE", raising=False)
    monkeypatch.delenv("RIDGE_CACHE_DIR", raising=False)


@pytest.fixture
def why(ridge):
    """The report on a trace: its bytes, or a traces.Trace."""

    def report(trace, *words):
        data = trace if isinstance(trace, bytes) else trace.data()
        result = json.loads(ridge.run("why", "--json", "--trace", "-", *words, input=data))
        assert sum(result["account"].values()) == pytest.approx(result["wall_seconds"], rel=1e-9)
        return result

    return report


@pytest.fixture
def ridge(tmp_path):
    return Ridge(tmp_path)


@pytest.fixture
def photograph():
    return ROOT / "examples" / "images" / "coffee.png"


@pytest.fixture
def noise():
    """Makes seeded arrays that span an integer type's whole range."""
    generator = np.random.default_rng(1)

    def make(shape, dtype="u1"):
        if np.dtype(dtype).kind == "f":
            return generator.normal(0, 100, shape).astype(dtype)
        limits = np.iinfo(dtype)
        return generator.integers(limits.min, limits.max, shape, endpoint=True).astype(dtype)

    return make


@pytest.fixture
def twins():
    """Makes a seeded image, and a copy with noise of some share of its range added."""
    generator = np.random.default_rng(3)

    def make(shape, share=0.1, bits=8):
        top = 2**bits - 1
        image = generator.integers(0, top, shape, endpoint=True)
        twin = np.clip(image + generator.normal(0, share * top, shape).round(), 0, top)
        dtype = "u1" if bits == 8 else "<u2"
        return image.astype(dtype), twin.astype(dtype)

    return make
