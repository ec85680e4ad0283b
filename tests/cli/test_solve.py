"""ridge solve."""

import numpy as np
import pytest
from systems import posix_only


@pytest.fixture
def system(ridge):
    """A chain of springs whose stiffness spans six orders of magnitude."""
    stiffness = np.logspace(0, 6, 61)
    a = np.diag(stiffness[:-1] + stiffness[1:])
    a -= np.diag(stiffness[1:-1], 1) + np.diag(stiffness[1:-1], -1)
    b = np.ones(60)
    ridge.save("a.npy", a)
    ridge.save("b.npy", b)
    return a, b


def solve(ridge, system, *words, **how):
    """Returns the record, whose residual must be that of the file."""
    (record,) = ridge.records("solve", "a.npy", "b.npy", "-o", "x.npy", *words, **how)
    a, b = system
    x = np.load(ridge.folder / "x.npy")
    residual = np.linalg.norm(b - a @ x.astype("f8")) / np.linalg.norm(b)
    assert record["residual"] == pytest.approx(residual, abs=1e-13)
    return record, x


def test_it_converges_to_the_direct_solution(ridge, system):
    record, x = solve(ridge, system, "--rtol", "1e-11", "--verify", "--repeat", "2")
    assert record["converged"] is True
    assert record["residual"] <= 1e-11
    assert 10 < record["iterations"] <= 70
    np.testing.assert_allclose(x, np.linalg.solve(*system), rtol=1e-8)


def test_the_limit_gives_status_3_and_the_last_iterate(ridge, system):
    record, _ = solve(ridge, system, "--max-iter", "5", status=3)
    assert (record["converged"], record["iterations"]) == (False, 5)
    assert "--max-iter" in ridge.stderr


@posix_only
@pytest.mark.parametrize("name", ["x.txt", "link.txt", "b.npy"])
@pytest.mark.parametrize("words", [("--max-iter", "5"), ("--rtol", "1e-30")])
def test_no_convergence_replaces_no_file(ridge, system, name, words):
    (ridge.folder / "x.txt").write_text("kept\n")
    (ridge.folder / "link.txt").symlink_to("x.txt")
    before = {path: path.read_bytes() for path in ridge.folder.iterdir() if path.is_file()}
    (record,) = ridge.records("solve", "a.npy", "b.npy", "-o", name, *words, status=3)
    assert f"{name} is left as it was" in ridge.stderr
    assert "output" not in record and len(record["values"]) == 60
    assert {path: path.read_bytes() for path in ridge.folder.iterdir() if path.is_file()} == before


def test_f32_reaches_the_default_tolerance(ridge, system):
    record, x = solve(ridge, system, "--type", "f32")
    assert (record["converged"], x.dtype) == (True, np.float32)
    np.testing.assert_allclose(x, np.linalg.solve(*system), rtol=2**-23)


def test_a_given_tolerance_is_asked_of_the_rounded_solution(ridge, system):
    record, x = solve(ridge, system, "--type", "f32", "--rtol", "1e-8", status=3)
    assert (record["converged"], x.dtype) == (False, np.float32)
    assert "--type f64" in ridge.stderr
    assert solve(ridge, system, "--type", "f32", "--rtol", "1e-4")[0]["converged"]


def test_text_in_and_out(ridge):
    (ridge.folder / "a.txt").write_text("2 0\n0 4\n")
    assert ridge.compute("solve", "a.txt", "-", input=b"1 4") == b"0.5\n1.0\n"
    assert "converged in 1 iteration;" in ridge.stderr
    (record,) = ridge.records("solve", "a.txt", "-", input=b"0 0")
    assert (record["converged"], record["iterations"], record["values"]) == (True, 0, [0, 0])


@pytest.mark.parametrize(
    ("matrix", "words"),
    [
        ("2 3\n0 1", "not symmetric: a[0][1] is 3 but a[1][0] is 0"),
        ("0 1\n-1 0", "not symmetric"),
        ("1 0\n0 -1", "not positive definite: a[1][1] is -1"),
        ("1 2\n2 1", "not positive definite"),
        ("1 -1\n-1 1", "singular"),
        ("1 nan\nnan 1", "not finite"),
        ("1 2 3\n4 5 6", "2x3, but must be square"),
        ("1", "b has length 2, but the 1x1 matrix needs 1"),
    ],
)
def test_an_unsuitable_matrix_is_named_as_such(ridge, matrix, words):
    (ridge.folder / "a.txt").write_text(matrix)
    assert words in ridge.refuses("a.txt", "-", "-o", "x.npy", command="solve", input=b"1 1")


@pytest.mark.parametrize("rtol", ["0", "-1", "nan"])
def test_the_tolerance_must_be_positive(ridge, rtol):
    assert "--rtol" in ridge.refuses("a", "b", "--rtol", rtol, command="solve", status=2)
