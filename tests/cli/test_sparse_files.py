"""Sparse files in ridge matvec and ridge solve. test_matvec.py has Matrix Market's own rules."""

import gzip
import re
import xml.etree.ElementTree as ET

import numpy as np
import pytest
import scipy.io
from numpy.testing import assert_allclose
from scipy import sparse


def chain(order, drift=0.0):
    return sparse.diags([-1 - drift, 2.001, drift - 1], [-1, 0, 1], (order, order), "csr")


def product(ridge, name, x, *words):
    ridge.compute("matvec", name, ridge.save("x.npy", x), "-o", "y.npy", *words)
    return np.load(ridge.folder / "y.npy")


@pytest.mark.parametrize("form", ["csr", "csc", "coo", "dia", "bsr"])
@pytest.mark.parametrize(("dtype", "compressed"), [("f8", True), ("i2", False)])
def test_npz(ridge, noise, form, dtype, compressed):
    dense = (noise((12, 18), "i1") * (noise((12, 18)) < 60)).astype(dtype)
    a = sparse.bsr_array(dense, blocksize=(2, 3)).asformat(form)
    sparse.save_npz(ridge.folder / "a.npz", a, compressed)
    x = noise(18, "i2").astype("i8")
    assert product(ridge, "a.npz", x, "--verify").tolist() == (dense @ x).tolist()
    y = product(ridge, "a.npz", x[:12], "--transpose", "--repeat", "2")
    assert y.tolist() == (x[:12] @ dense).tolist()


def test_a_bad_npz_is_explained(ridge):
    def refusal(**arrays):
        np.savez(ridge.folder / "a.npz", **arrays)
        return ridge.refuses("a.npz", ridge.save("x.npy", np.ones(2)), command="matvec")

    whole = {
        "format": "csr",
        "shape": [2, 2],
        "indptr": [0, 1, 2],
        "indices": [0, 1],
        "data": [1, 2],
    }
    assert "np.save" in refusal(a=np.eye(2))
    assert "2 columns, in row 1" in refusal(**whole | {"indices": [0, 2]})
    assert "indices.npy is missing or wrong" in refusal(**whole | {"indices": [0.0, 1]})
    assert "2147483647" in refusal(**whole | {"shape": [2**31, 2]})
    path = ridge.folder / "a.npz"
    path.write_bytes(path.read_bytes()[:-40])
    assert "truncated" in ridge.refuses("a.npz", "x.npy", command="matvec")


def test_a_sparse_vector_has_its_zeros(ridge):
    (ridge.folder / "a.txt").write_text("1 10 100\n")
    for shape in (1, 3), (3, 1):
        scipy.io.mmwrite(ridge.folder / "x.mtx", sparse.coo_array(np.reshape([2, 0, 3], shape)))
        assert ridge.compute("matvec", "a.txt", "x.mtx") == b"302\n"


@pytest.fixture(scope="module")
def long_file():
    """Several pieces, with notes and blank lines among the entries."""
    generator = np.random.default_rng(0)
    rows = generator.integers(1, 900_000, 90_000, endpoint=True)
    columns, values = (
        generator.integers(1, rows, endpoint=True),
        generator.integers(-99, 99, len(rows)),
    )
    lines = [f"{r} {c} {v}.5" for r, c, v in zip(rows, columns, values, strict=True)]
    for at in 80_000, 30_000, 30_000, 0:
        lines[at:at] = ["% a note", ""]
    head = ["%%MatrixMarket matrix coordinate real symmetric", "900000 900000 90000"]
    half = sparse.coo_array(
        (values + np.copysign(0.5, values), (rows - 1, columns - 1)), (900_000,) * 2
    )
    return head + lines, half + sparse.tril(half, -1).T


@pytest.mark.parametrize(
    "encode",
    [
        str.encode,
        lambda text: gzip.compress(text.replace("\n", "\r\n").encode(), 1),
        lambda text: text.encode("utf-16"),
    ],
)
def test_a_long_coordinate_file_stays_sparse(ridge, long_file, encode):
    lines, a = long_file
    (ridge.folder / "a.mtx").write_bytes(encode("\n".join(lines)))
    x = np.arange(900_000) % 7
    y = product(ridge, "a.mtx", x, "--threads", "3", "--device", "cpu")
    assert np.array_equal(y, a @ x)


@pytest.mark.parametrize(
    ("change", "line", "words"),
    [
        (lambda lines: [*lines[:60_000], "7 x 1", *lines[60_001:-9], "0 0 0"], 60_001, "'x'"),
        (lambda lines: [*lines[:-5], "% cut"], 90_005, "after 89995 of its 90000"),
        (lambda lines: [lines[0], "900000 900000 50000", *lines[2:]], 50_009, "one more"),
        (
            lambda lines: [*lines[:-1], " ".join(np.array(lines[9].split())[[1, 0, 2]])],
            90_010,
            "both",
        ),
    ],
)
def test_the_first_wrong_line_of_a_long_file_is_named(ridge, long_file, change, line, words):
    (ridge.folder / "a.mtx").write_text("\n".join(change(long_file[0])))
    message = ridge.refuses("a.mtx", ridge.save("x.npy", np.ones(3)), command="matvec")
    assert f"line {line}: " in message and words in message


def test_a_matrix_past_the_gpu_budget_is_read_from_the_host(ridge, noise):
    a = noise((200, 200), "f8")
    a = a @ a.T + 2e7 * np.eye(200)
    scipy.io.mmwrite(ridge.folder / "a.mtx", sparse.coo_array(a))
    assert_allclose(product(ridge, "a.mtx", a[0], "--gpu-memory", "64K", "--repeat", "2"), a @ a[0])
    ridge.compute("solve", "a.mtx", "y.npy", "-o", "x.npy", "--gpu-memory", "64K")
    assert_allclose(np.load(ridge.folder / "x.npy"), a[0], atol=1)


def test_the_error_names_the_method_that_works(ridge):
    a, b = chain(40, 0.25), np.ones(40)
    sparse.save_npz(ridge.folder / "a.npz", a)
    files = "a.npz", ridge.save("b.npy", b), "--plot", "r.svg"
    assert "bicgstab" in ridge.refuses(*files, command="solve")
    (record,) = ridge.records("solve", *files, "--method", "bicgstab", "--repeat", "2", "--verify")
    assert_allclose(a @ record["values"], b, atol=1e-7)


@pytest.mark.parametrize("limit", [30, 2500])
def test_the_plot_shows_the_residual_by_iteration(ridge, limit):
    order = 4 * limit
    sparse.save_npz(ridge.folder / "a.npz", chain(order) - 0.001 * sparse.eye(order))
    words = ridge.save("b.npy", np.eye(1, order)), "--plot", "r.svg", "--max-iter", str(limit)
    ridge.run("solve", "a.npz", *words, "-o", "x.npy", "--device", "cpu", status=3)
    picture = ET.parse(ridge.folder / "r.svg")
    labels = {text.text: float(text.get("y")) - 4 for text in picture.findall("{*}text")}
    assert f"Conjugate gradient: no convergence after {limit} iterations" in labels
    points = np.array(re.split("[ ,]", picture.find("{*}polyline").get("points")), float)
    x, y = points.reshape(-1, 2).T
    assert len(x) <= 2049
    # From a point source, the residual after k iterations is 1 / (k + 1).
    iterations = (x - x[0]) / (x[-1] - x[0]) * limit
    powers = (labels["1e0"] - y) / (labels["1e-1"] - labels["1e0"])
    assert_allclose(powers[20:], -np.log10(iterations[20:] + 1), atol=0.05)


def test_the_plot_replaces_nothing_else(ridge):
    files = ridge.save("a.npy", np.eye(2)), ridge.save("b.npy", np.ones(2))
    assert ".svg" in ridge.refuses(*files, "--plot", "a.npy", command="solve", status=2)
    assert "both" in ridge.refuses(*files, "--plot", "-", command="solve", status=2)
    assert "missing" in ridge.refuses(*files, "--plot", "missing/r.svg", command="solve")
