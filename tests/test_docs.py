"""Runs the c, sh and matlab blocks of the README and docs/, in order for each page.

A C block without `main` is given `context` and `image`, and must print what its "prints" comments
say. Blocks that build or install are left out, as is one under "<!-- Not run: reason -->".
"""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
BUILD = Path(os.environ.get("RIDGE", ROOT / "build/ridge")).resolve().parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]

BLOCK = re.compile(r"^(<!-- Not run: .*? -->\n)?```(\w*)\n(?s:(.*?))^```$", re.M)
BUILDS_OR_INSTALLS = re.compile(r"^(make|sudo|scripts/\S+|\.ci/run|(\S*/)?pip)( |$)", re.M)
NEEDS_A_GPU = re.compile(r"RIDGE_(MEMORY|DEVICE)_GPU|--device gpu")

AROUND_A_FRAGMENT = """
#include <ridgeline.h>
#include <stdio.h>

static void fragment(ridge_context *context, ridge_array image) {{
{}
}}

int main(void) {{
    static float pixels[32][48];
    ridge_context *context;
    ridge_create(&context, NULL);
    fragment(context, ridge_matrix(pixels, RIDGE_F32, 32, 48));
    const int failed = fprintf(stderr, "%s", ridge_message(context)) > 0;
    ridge_destroy(context);
    return failed;
}}
"""


class Reader:
    """Follows one page in a folder that looks like the checkout."""

    def __init__(self, folder):
        self.folder = folder
        (folder / "build").symlink_to(BUILD)
        for name in ("examples", "include", "tests"):
            (folder / name).symlink_to(ROOT / name)
        program = next(code for language, code in examples_of(PAGES[0]) if language == "c")
        (folder / "example.c").write_text(program)
        self.lacking = set()

    def run(self, command, code):
        environment = {
            **os.environ,
            "PATH": f"{BUILD}{os.pathsep}{os.environ['PATH']}",
            "RIDGE_CACHE_DIR": "",
            "RIDGE_PROFILE": self.folder / "profile.json",
        }
        if "--launch" in code:
            shutil.copy(ROOT / "tests/profiles/h200-version-1.json", environment["RIDGE_PROFILE"])
        if NEEDS_A_GPU.search(code) and os.environ.get("RIDGE_TEST_DEVICE") != "gpu":
            environment["LD_LIBRARY_PATH"] = BUILD / "tests/fake_gpu"
        how = {"input": "", "capture_output": True, "errors": "replace", "timeout": 300}
        done = subprocess.run(command, cwd=self.folder, env=environment, **how)
        assert done.returncode == 0, f"{code}\n{done.stdout}{done.stderr}"
        return done.stdout

    def c(self, code):
        source = code if "int main(" in code else AROUND_A_FRAGMENT.format(code)
        (self.folder / "block.c").write_text(source)
        flags = ["-std=c11", "-Wall", "-Werror", "-Iinclude", "-Lbuild", f"-Wl,-rpath,{BUILD}"]
        self.run(["cc", "block.c", *flags, "-lridgeline", "-o", "block"], code)
        printed = self.run(["./block"], code).splitlines()
        assert printed == re.findall(r"/\* prints (.*?) \*/", code), code

    def sh(self, code):
        self.run(["bash", "-euo", "pipefail", "-c", code], code)

    def matlab(self, code):
        octave = ["octave-cli", "--norc", "--no-history", "--path", "build/matlab"]
        self.run([*octave, "--eval", code], code)

    def follow(self, language, code):
        if NEEDS_A_GPU.search(code) and not any(BUILD.glob("src/*.fatbin")):
            self.lacking.add("GPU kernels")
        elif language == "matlab" and not any(BUILD.glob("matlab/**/*.mex")):
            self.lacking.add("a MEX file for Octave")
        elif re.search(r"\bffmpeg -", code) and not shutil.which("ffmpeg"):
            self.lacking.add("ffmpeg")
        else:
            getattr(self, language)(code)


def name_of(page):
    return str(page.relative_to(ROOT))


def examples_of(page):
    return [
        (language, code)
        for is_left_out, language, code in BLOCK.findall(page.read_text())
        if language in ("c", "sh", "matlab")
        and not is_left_out
        and not BUILDS_OR_INSTALLS.search(code)
    ]


@pytest.mark.parametrize("page", [*filter(examples_of, PAGES)], ids=name_of)
def test_the_examples_run(page, tmp_path):
    reader = Reader(tmp_path)
    for language, code in examples_of(page):
        reader.follow(language, code)
    if reader.lacking:
        pytest.skip(f"some examples need {' and '.join(sorted(reader.lacking))}")


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_no_example_escapes_under_another_name(page):
    languages = {language for _, language, _ in BLOCK.findall(page.read_text())}
    assert not languages & {"bash", "shell", "console", "octave", "m", "C", "python", "py"}
