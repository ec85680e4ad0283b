"""scripts/collect-licences, on a made-up conda environment."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

SCRIPT = Path(__file__).resolve().parent.parent / "scripts/collect-licences"
PACKAGES = {
    "jpeg": "IJG AND Zlib",
    "header": "MIT",
    "bare": "MIT",
    "jbig": "GPL-2.0-or-later",
    "mixed": "MIT AND LGPL-2.1-only",
    "odd": "LicenseRef-Odd",
    "gcc": "GPL-3.0-only WITH GCC-exception-3.1",
}


@pytest.fixture
def collect(tmp_path):
    (tmp_path / "conda-meta").mkdir()
    for name, licence in PACKAGES.items():
        texts = tmp_path / name / "info/licenses"
        texts.mkdir(parents=True)
        if name != "bare":
            (texts / "COPYING").write_text(f"Terms of {name}")
        record = {
            "name": name,
            "version": "1",
            "license": licence,
            "files": [f"lib/lib{name}.so.1", f"Library/bin/{name}.dll"],
            "extracted_package_dir": str(tmp_path / name),
        }
        (tmp_path / f"conda-meta/{name}.json").write_text(json.dumps(record))

    def run(words):
        command = [sys.executable, SCRIPT, tmp_path, tmp_path / "out", *words.split()]
        return subprocess.run(command, capture_output=True, text=True)

    return run


@pytest.mark.parametrize("file", ["libjpeg.so.1", "libjpeg-0123abcd.so.1", "jpeg.dll"])
def test_the_texts_of_what_is_used_are_copied(collect, tmp_path, file):
    (tmp_path / "COPYING").write_text("Terms of zip")
    other = f"--other zip 2 Zlib {tmp_path}/COPYING"
    assert collect(f"--carried libs/{file} --built-in header gcc {other}").returncode == 0
    texts = {text.parent.name: text.read_text() for text in tmp_path.glob("out/*/COPYING")}
    assert texts == {name: f"Terms of {name}" for name in ("jpeg", "header", "gcc", "zip")}
    assert f"jpeg 1: IJG AND Zlib\n    {file}\n" in (tmp_path / "out/THIRD-PARTY.txt").read_text()


@pytest.mark.parametrize(
    ("words", "reason"),
    [
        ("libjbig.so.1", "jbig is under GPL"),
        ("libmixed.so.1", "LGPL"),
        ("libodd.so.1", "LicenseRef-Odd"),
        ("libgcc.so.1", "gcc is under GPL"),
        ("libbare.so.1", "no licence text"),
        ("libstray.so.1", "from no package"),
        ("--built-in jbig", "jbig is under GPL"),
        ("--other zip 2 GPL-2.0-only COPYING", "zip is under GPL"),
        ("--built-in absent", "not installed"),
    ],
)
def test_anything_else_is_refused(collect, tmp_path, words, reason):
    done = collect(f"--carried libjpeg.so.1 {words}")
    assert done.returncode == 1 and reason in done.stderr
    assert not (tmp_path / "out").exists()
