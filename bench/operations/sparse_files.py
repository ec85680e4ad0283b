"""Reading a coordinate file, and the memory that a product and a solve then take."""

import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import scipy.io
import scipy.sparse

from bench.machine import COMMAND, Processor
from bench.operations.sparse import poisson, varied
from bench.results import Result, check

# A child's peak starts from its parent's, so a small process stands between.
MEASURE = (
    "import resource, subprocess, sys; subprocess.run(sys.argv[1:], stderr=subprocess.DEVNULL); "
    "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
)


def run_command(folder: Path, *words: str) -> tuple[Any, float]:
    """Its record, and its peak in bytes, the mapped file included."""
    line = [sys.executable, "-c", MEASURE, str(COMMAND), *words, "--json", "--device", "cpu"]
    record, kibibytes = subprocess.check_output(line, cwd=folder).splitlines()
    return json.loads(record), 1024 * int(kibibytes)


def measure(side: int, cpu: Processor, folder: Path) -> Iterator[Result]:
    a = varied(poisson(side))
    b = np.random.default_rng(0).random(a.shape[0])
    np.save(folder / "b.npy", b)
    scipy.sparse.save_npz(folder / "a.npz", a, compressed=False)
    scipy.io.mmwrite(folder / "a.mtx", a, symmetry="symmetric")
    name, where = f"{a.nnz / 1e6:.0f}M entries", f"CPU x{cpu.threads}"

    record, peak = run_command(folder, "matvec", "a.mtx", "b.npy", "-o", "y.npy")
    check(name, np.abs(np.load(folder / "y.npy") - a @ b).max(), 1e-13)
    result = Result(f"{name}, reading .mtx", where, record["seconds"]["read"])
    started = time.perf_counter()
    scipy.io.mmread(folder / "a.mtx")
    result.against("SciPy", time.perf_counter() - started)
    text = (folder / "a.mtx").stat().st_size
    result.notes.append(f"peak {peak / a.nnz:.1f} B an entry, {text / a.nnz:.1f} of them the file")
    yield result

    (folder / "y.npy").unlink()
    words = "solve", "a.npz", "b.npy", "-o", "y.npy", "--max-iter", "3"
    record, peak = run_command(folder, *words)
    residual = np.linalg.norm(b - a @ np.load(folder / "y.npy")) / np.linalg.norm(b)
    check(name, abs(residual / record["residual"] - 1), 1e-9)
    result = Result(f"{name}, 3 iterations from .npz", where, record["seconds"]["total"])
    result.notes.append(f"peak {peak / a.nnz:.1f} B an entry")
    yield result


def run(cpus: list[Processor], gpu: Processor | None) -> Iterator[Result]:
    for cpu in cpus[:1]:
        for side in 1415, 4473:
            with tempfile.TemporaryDirectory() as folder:
                yield from measure(side, cpu, Path(folder))
