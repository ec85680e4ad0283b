"""The README's C program compiles, links and prints what the README says."""

import os
import re
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
BUILD = Path(os.environ.get("RIDGE", ROOT / "build/ridge")).resolve().parent


@pytest.mark.parametrize("library", ["libridgeline.so", "libridgeline.a"])
def test_the_c_program(library, tmp_path):
    [source] = re.findall(r"```c\n(.*?)```", (ROOT / "README.md").read_text(), re.S)
    (tmp_path / "example.c").write_text(source)
    flags = ["-std=c11", "-Wall", "-Werror", f"-I{ROOT / 'include'}", f"-Wl,-rpath,{BUILD}"]
    libraries = [BUILD / library, "-ljansson", "-lsleef", "-lm"]
    subprocess.run(["cc", "example.c", *flags, *libraries], cwd=tmp_path, check=True)
    printed = subprocess.check_output([tmp_path / "a.out"], text=True)
    assert [printed.strip()] == re.findall(r"/\* prints (.*?) \*/", source)
