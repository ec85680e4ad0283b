"""The examples in the docstrings, the docs and examples/ run, and give what they show."""

import doctest
import re
import runpy
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest

import ridgeline

ROOT = Path(__file__).resolve().parents[2]
DOCS = ROOT / "docs"


def docstrings():
    documented = [ridgeline, *(getattr(ridgeline, name) for name in ridgeline.__all__)]
    if find_spec("dask"):
        module = import_module("ridgeline.dask")
        documented += [getattr(module, name) for name in module.__all__]
    for thing in documented:
        if ">>>" in (thing.__doc__ or ""):
            yield pytest.param(thing.__doc__, id=thing.__name__)


def pages():
    for page in (ROOT / "README.md", *sorted(DOCS.rglob("*.md"))):
        for i, block in enumerate(re.findall(r"```pycon\n(.*?)```", page.read_text(), re.S)):
            yield pytest.param(block, id=f"{page.relative_to(ROOT)} {i}")


@pytest.mark.parametrize("text", [*docstrings(), *pages()])
def test_example(text, request):
    names = {"np": np, "ridgeline": ridgeline}
    for module in re.findall(r">>> (?:import|from) ([\w.]+)", text):
        pytest.importorskip(module)
    if "ridgeline.dask" in text:
        names["da"] = pytest.importorskip("dask.array")
    if re.search(r"to_gpu|pinned_empty|cuda", text):
        request.getfixturevalue("torch" if "cuda" in text else "gpu")
    example = doctest.DocTestParser().get_doctest(text, names, request.node.name, None, 0)
    outcome = doctest.DocTestRunner(verbose=False).run(example)
    assert outcome.attempted and not outcome.failed


def run_program(name):
    return runpy.run_path(ROOT / "examples" / f"{name}.py")


def test_heat_settles_at_the_mean_of_the_edges():
    assert run_program("heat")["plate"][50, 50] == pytest.approx(25, abs=0.05)


def test_kmeans_finds_the_clouds():
    names = run_program("kmeans")
    np.testing.assert_allclose(names["centres"], names["clouds"].mean(axis=0), atol=1e-3)


def test_gray_scott_draws_the_picture_in_the_docs(tmp_path, monkeypatch):
    image = pytest.importorskip("PIL.Image")
    monkeypatch.chdir(tmp_path)
    run_program("gray_scott")
    with image.open("gray-scott.png") as drawn, image.open(DOCS / "images/gray-scott.png") as shown:
        np.testing.assert_array_equal(drawn, shown)


def test_every_public_name_is_documented():
    page = (DOCS / "python.md").read_text()
    for name in set(ridgeline.__all__) - {"__version__"}:
        assert getattr(ridgeline, name).__doc__ and re.search(rf"\b{name}\b", page), name
