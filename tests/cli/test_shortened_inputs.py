"""Another program shortens an input while it is mapped."""

import os
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest
from systems import posix_only

SIDE = 600

COMMANDS = {
    "conv": "in.npy box:3 -o out.npy",
    "map": "a+1 a=in.npy -o out.npy",
    "ssim": "in.npy other.npy --range 1 --map out.npy",
    "volume": "in.npy --each out.npy",
    "matvec": "in.npy vector.npy -o out.npy",
    "solve": "in.npy vector.npy -o out.npy",
    "matvec, printing": "in.npy vector.npy",
}


@posix_only
@pytest.mark.parametrize("threads", ["1", "4"])
@pytest.mark.parametrize("case", COMMANDS)
def test_it_is_one_line_and_leaves_the_old_output(ridge, case, threads):
    command = case.split(",")[0]
    array = np.ones((SIDE * 50, 3, 3)) if command == "volume" else np.eye(SIDE)
    ridge.save("in.npy", array), ridge.save("other.npy", array)
    ridge.save("vector.npy", np.ones(SIDE))
    (ridge.folder / "out.npy").write_text("old")
    before = set(ridge.folder.iterdir())
    path = (ridge.folder / "in.npy").resolve()
    words = [*COMMANDS[case].split(), "--device", "cpu", "--threads", threads, "--repeat", "100000"]
    with subprocess.Popen(
        [ridge.program, command, *words],
        cwd=ridge.folder,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    ) as running:
        while (
            running.poll() is None
            and str(path) not in Path(f"/proc/{running.pid}/maps").read_text()
        ):
            time.sleep(0.001)
        time.sleep(0.02)
        # The caller works on the start, so the end is a worker's.
        os.truncate(path, path.stat().st_size * 9 // 10)
        printed, errors = running.communicate()
    assert (running.returncode, printed) == (1, "")
    (line,) = errors.splitlines()
    assert line.startswith(f"ridge: {path}: ") and "shortened" in line
    assert set(ridge.folder.iterdir()) == before
    assert (ridge.folder / "out.npy").read_text() == "old"
