"""SciPy's and CuPy's sparse matrices, and SparseMatrix. test_torch.py has PyTorch's."""

import gc
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import ridgeline

sparse = pytest.importorskip("scipy.sparse")
linalg = pytest.importorskip("scipy.sparse.linalg")


def poisson(side, drift=0.0):
    line = sparse.diags([-1 - drift, 2.0, drift - 1], [-1, 0, 1], (side, side))
    return sparse.kronsum(line, line, "csr")


@pytest.mark.parametrize("form", ["csr", "csc", "coo", "bsr", "dia", "lil", "dok"])
@pytest.mark.parametrize("dtype", ["f8", "f4", "i2", "bool"])
@pytest.mark.parametrize("kind", [sparse.coo_array, sparse.coo_matrix])
def test_every_format_and_type(form, dtype, kind, random, device):
    dense = (random.integers(-9, 9, (30, 22)) * (random.random((30, 22)) < 0.2)).astype(dtype)
    a, x = (
        kind(dense).asformat(form),
        random.integers(-9, 9, 30).astype("f4" if "f" in dtype else "i4"),
    )
    for matrix in a, ridgeline.SparseMatrix(a, device=device):
        for transpose, factors in (False, x[:22]), (True, x):
            expected = ridgeline.matvec(dense, factors, transpose=transpose, device="cpu")
            got = ridgeline.matvec(matrix, factors, transpose=transpose, device=device, verify=True)
            assert_array_equal(got, expected, strict=True)


def test_the_arrays_are_left_as_they_were(device):
    a = sparse.csr_array(([1.0, 2, 4], [1, 0, 1], [0, 3, 3]), (2, 2))
    out = np.array([1.0, 2])
    ridgeline.SparseMatrix(a, device=device)
    assert ridgeline.matvec(a, [1, 10], alpha=2, beta=3, out=out, device=device) is out
    assert (out.tolist(), a.indices.tolist(), a.data.tolist()) == ([107, 6], [1, 0, 1], [1, 2, 4])


@pytest.mark.parametrize("use", [ridgeline.matvec, ridgeline.solve, ridgeline.SparseMatrix])
def test_a_wrong_index_gives_its_row(use, device):
    a = poisson(10)
    a.indices[a.indptr[42]] = 10**9
    with pytest.raises(ridgeline.DataError, match="1000000000 is out of range") as caught:
        use(a, *[np.ones(100)][: use is not ridgeline.SparseMatrix], device=device)
    assert caught.value.row == 42


@pytest.mark.parametrize(
    ("make", "error", "words"),
    [
        (lambda: np.eye(2), TypeError, "must be a sparse matrix"),
        (lambda: sparse.eye_array(2, dtype=complex), TypeError, "complex"),
        (lambda: sparse.coo_array(np.ones(2)), ValueError, "two axes"),
    ],
)
def test_what_is_no_real_sparse_matrix_is_refused(make, error, words):
    with pytest.raises(error, match=words):
        ridgeline.SparseMatrix(make())


def test_both_methods(random, device):
    a, b = poisson(9), random.random(81)
    assert_allclose(ridgeline.solve(a, b, device=device).x, linalg.spsolve(a, b), rtol=1e-7)
    a = poisson(9, drift=0.5)
    with pytest.raises(ridgeline.DataError, match="bicgstab"):
        ridgeline.solve(a, b, device=device)
    analysed = ridgeline.SparseMatrix(a, device=device)
    for ours, theirs in (a.toarray(), a), (analysed, a), (analysed.T, a.T):
        found = ridgeline.solve(ours, b, method="bicgstab", rtol=1e-11, device=device)
        assert_allclose(found.x, linalg.spsolve(theirs, b), rtol=1e-9)
    with pytest.raises(ridgeline.ConvergenceError, match="singular"):
        ridgeline.solve(sparse.csr_array((2, 2)), [1, 1], method="bicgstab", device=device)
    with pytest.raises(ValueError, match="method takes"):
        ridgeline.solve(a, b, method="gmres")


def test_it_acts_as_a_linear_operator(random, device):
    a = sparse.random(40, 25, 0.2, "csr", random_state=1)
    ours = ridgeline.SparseMatrix(a, device=device)
    assert (ours.shape, ours.T.shape, ours.dtype, ours.nnz) == ((40, 25), (25, 40), "f8", 200)
    assert ridgeline.report().operation == "analyse"
    x, y = random.random((25, 3)), random.random(40) + 1j
    assert_allclose(ours @ x, a @ x)
    assert ridgeline.report().device == device
    assert_allclose(y @ ours, y @ a)
    assert_allclose(x.T @ ours.T, x.T @ a.T)
    assert_allclose(linalg.aslinearoperator(ours).H @ y, a.T @ y)
    assert_allclose(linalg.svds(ours, 2, return_singular_vectors=False), linalg.svds(a, 2)[1])
    with pytest.raises(TypeError, match="pickled"):
        pickle.dumps(ours)


def test_threads_share_an_analysis_that_outlives_its_source(random, device):
    a, x = poisson(20, drift=0.25), random.integers(0, 9, 400)
    expected = [a @ x, a.T @ x]
    with ThreadPoolExecutor(1) as maker:
        ours = maker.submit(ridgeline.SparseMatrix, a, device=device).result()
    a.data[:] = np.nan
    gc.collect()
    with ThreadPoolExecutor(4) as pool:
        found = pool.map(lambda i: ridgeline.matvec(ours, x, transpose=i % 2), range(16))
    assert_array_equal(list(found), expected * 8)


@pytest.mark.parametrize("form", ["csr", "csc", "coo"])
def test_cupy(form, random, gpu):
    cupy, theirs = pytest.importorskip("cupy"), pytest.importorskip("cupyx.scipy.sparse")
    host, b = poisson(30), random.random(900)
    a = theirs.csr_matrix(host).asformat(form)
    for matrix in a, ridgeline.SparseMatrix(a):
        assert_allclose(ridgeline.matvec(matrix, cupy.asarray(b)).get(), host @ b, atol=1e-14)
        assert_allclose(host @ ridgeline.solve(matrix, cupy.asarray(b)).x.get(), b, atol=1e-6)
