"""Tests the package in the build that RIDGE names, on the device that RIDGE_TEST_DEVICE names."""

import json
import os
import subprocess
import sys
import textwrap
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).resolve().parents[2]
COMMAND = Path(os.environ.get("RIDGE", ROOT / "build/ridge")).resolve()
BUILD = COMMAND.parent

# For the processes that tests start, too.
sys.path.insert(0, str(BUILD / "python"))
os.environ["PYTHONPATH"] = os.pathsep.join(
    filter(None, [str(BUILD / "python"), os.environ.get("PYTHONPATH")])
)
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
if not find_spec("ridgeline"):
    raise pytest.UsageError(f"{BUILD} has no Python package; configure with -DRIDGE_PYTHON=ON")


@pytest.fixture(scope="session")
def device():
    return os.environ.get("RIDGE_TEST_DEVICE", "cpu")


@pytest.fixture(scope="session")
def gpu(device):
    """The real card or the fake one."""
    if device != "gpu":
        pytest.skip("RIDGE_TEST_DEVICE is not gpu")


@pytest.fixture
def torch(gpu):
    """PyTorch, on the real card."""
    torch = pytest.importorskip("torch")
    if not torch.cuda.is_available():
        pytest.skip("PyTorch has no GPU")
    return torch


@pytest.fixture
def random():
    return np.random.default_rng(0)


@pytest.fixture
def command(tmp_path, device):
    """Runs `ridge` with arrays for files, and returns what it wrote and what it printed."""

    def run(*words):
        words = list(words)
        for i, word in enumerate(words):
            if isinstance(word, np.ndarray):
                words[i] = tmp_path / f"{i}.npy"
                np.save(words[i], word)
        line = [COMMAND, *map(str, words), "--json", "--device", device]
        printed = subprocess.check_output(line, cwd=tmp_path)
        out = tmp_path / "out.npy"
        return np.load(out) if out.exists() else None, json.loads(printed)

    return run


@pytest.fixture
def script():
    """Runs Python source in a new process, and returns what it printed."""

    def run(source, **environment):
        source = "import os, sys\nimport numpy as np\nimport ridgeline\n" + textwrap.dedent(source)
        done = subprocess.run(
            [sys.executable, "-c", source],
            capture_output=True,
            text=True,
            timeout=60,
            env={k: v for k, v in (os.environ | environment).items() if v is not None},
        )
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    return run
