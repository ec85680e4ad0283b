"""Sparse products, analysed and in place, and conjugate gradient on them."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse import linalg

import ridgeline
from bench.machine import Processor, cores
from bench.operations import _mkl
from bench.results import Result, check
from bench.timing import events, wall

ITERATIONS = 100


def poisson(side: int, axes: int = 2) -> Any:
    line = grid = sparse.diags([-1.0, 2.0, -1.0], [-1, 0, 1], (side, side))
    for _ in range(axes - 1):
        grid = sparse.kronsum(grid, line, "csr")
    return grid


def varied(a: Any) -> Any:
    """Scaled on both sides, so that its values need f64."""
    scales = np.random.default_rng(1).uniform(1, 2, a.shape[0])
    a.data *= np.repeat(scales, np.diff(a.indptr)) * scales[a.indices]
    return a


def from_lengths(lengths: NDArray[Any], reach: int | None = None) -> Any:
    """Random values in random columns, within `reach` of the diagonal."""
    generator, order = np.random.default_rng(2), len(lengths)
    starts = np.r_[0, lengths.cumsum()].astype("i4")
    columns = generator.integers(0, reach or order, starts[-1], "i4")
    if reach:
        columns = (columns + np.repeat(np.arange(order, dtype="i4"), lengths)) % order
    a = sparse.csr_matrix((generator.random(starts[-1]), columns, starts), (order, order))
    a.sum_duplicates()
    return a


def skewed(order: int = 4_000_000) -> Any:
    return from_lengths(np.minimum(np.random.default_rng(0).zipf(1.9, order), 100_000))


def mesh(order: int = 2_000_000) -> Any:
    """As from an unstructured mesh whose nodes have been reordered."""
    return from_lengths(np.random.default_rng(0).integers(8, 40, order), reach=20_000)


@dataclass
class Case:
    name: str
    make: Callable[[], Any]
    mkl_target: float | None = None
    cusparse_target: float | None = None
    is_solved: bool = False


CASES = [
    Case("Poisson 4096^2", partial(poisson, 4096), 1.1, 1.4, is_solved=True),
    Case("skewed rows", skewed, 1.1, 1.1),
    Case("varied 7-point 201^3", lambda: varied(poisson(201, 3))),
    Case("unstructured mesh", mesh),
    Case("uniformly random", lambda: from_lengths(np.full(2_000_000, 16))),
]


class Product:
    def __init__(self, case: Case) -> None:
        self.case, self.a = case, case.make()
        self.name = f"{case.name}, {self.a.nnz / 1e6:.0f}M"
        self.x = np.random.default_rng(3).random(self.a.shape[1])
        self.expected = self.a @ self.x
        terms = np.diff(self.a.indptr) + 4
        self.bounds = 2 * terms * np.finfo(float).eps * (abs(self.a) @ self.x) + 1e-300

    def verify(self, name: str, y: NDArray[Any]) -> None:
        check(f"{self.name}: {name}", np.max(np.abs(y - self.expected) / self.bounds), 1)
        y.fill(np.nan)

    def time_mkl(self, threads: int) -> dict[str, float]:
        if not (mkl := _mkl.library()):
            return {}
        times, y = {}, np.full_like(self.expected, np.nan)
        for name in "MKL", "MKL optimised":
            with _mkl.product(mkl, self.a, self.x, y, threads, name != "MKL") as work:
                times[name] = wall(work)
            self.verify(name, y)
        return times

    def on_cpu(self, cpu: Processor) -> Iterator[Result]:
        where, y = f"CPU x{cpu.threads}", np.full_like(self.expected, np.nan)
        started = time.perf_counter()
        analysed = ridgeline.SparseMatrix(self.a, **cpu.options)
        analysis = time.perf_counter() - started
        multiply = partial(ridgeline.matvec, x=self.x, out=y, **cpu.options)
        result = Result(self.name, where, wall(partial(multiply, analysed)))
        self.verify("Ridgeline", y)
        if times := self.time_mkl(cpu.threads):
            result.against_fastest(times, self.case.mkl_target)
        result.notes.append(f"analysed in {analysis:.2g} s")
        yield result
        for form in "csr", "csc", "coo":
            a = self.a.asformat(form)
            result = Result(f"  in place as {form.upper()}", where, wall(partial(multiply, a)))
            self.verify("Ridgeline", y)
            result.against("SciPy", wall(partial(a.dot, self.x)))
            yield result

    def on_gpu(self, gpu: Processor) -> Iterator[Result]:
        import cupy
        from cupyx.scipy.sparse import csr_matrix

        a, x = csr_matrix(self.a), cupy.asarray(self.x)
        peer = events(lambda: a @ x)
        self.verify("cuSPARSE", (a @ x).get())
        for name, matrix, target in (
            (self.name, ridgeline.SparseMatrix(a), self.case.cusparse_target),
            ("  in place as CSR", a, None),
        ):
            y = cupy.full(a.shape[0], np.nan)
            work = partial(ridgeline.matvec, matrix, x, out=y, **gpu.options)
            result = Result(name, "GPU", events(work))
            self.verify("Ridgeline", y.get())
            result.against("cuSPARSE", peer, target)
            yield result


def iterate(a: Any, b: Any, x: Any, on: Processor) -> None:
    try:
        ridgeline.solve(a, b, max_iter=ITERATIONS, out=x, **on.options)
    except ridgeline.ConvergenceError as error:
        check("iterations", abs(error.solution.iterations - ITERATIONS), 0)


def once(work: Callable[[], Any]) -> tuple[float, Any]:
    started = time.perf_counter()
    outcome = work()
    return time.perf_counter() - started, outcome


def conjugate_gradient(product: Product, on: Processor) -> Result:
    """The diagonal is constant, so the peer takes the same steps without Jacobi scaling."""
    name, a, b = f"  {ITERATIONS} iterations of CG", product.a, product.x
    if on.threads:
        ours, analysed = np.full_like(b, np.nan), ridgeline.SparseMatrix(a, **on.options)
        result = Result(name, f"CPU x{on.threads}", once(lambda: iterate(analysed, b, ours, on))[0])
        with cores(on.threads):
            seconds, (theirs, _) = once(lambda: linalg.cg(a, b, maxiter=ITERATIONS))
        result.against(
            "SciPy", seconds, 8 if on.threads >= 16 else 1.3 if on.threads == 1 else None
        )
    else:
        import cupy
        from cupyx.scipy import sparse as cupy_sparse
        from cupyx.scipy.sparse.linalg import cg

        a, b, x = cupy_sparse.csr_matrix(a), cupy.asarray(b), cupy.full(len(b), np.nan)
        result = Result(name, "GPU", wall(partial(iterate, ridgeline.SparseMatrix(a), b, x, on)))
        peer = partial(cg, a, b, maxiter=ITERATIONS)
        result.against("CuPy", wall(lambda: (peer(), cupy.cuda.Device().synchronize())), 1.7)
        ours, theirs = x.get(), peer()[0].get()
    check(name, float(np.linalg.norm(ours - theirs) / np.linalg.norm(theirs)), 1e-9)
    return result


def run(cpus: list[Processor], gpu: Processor | None) -> Iterator[Result]:
    for case in CASES:
        product = Product(case)
        if gpu:
            yield from product.on_gpu(gpu)
        for cpu in cpus[:1]:
            yield from product.on_cpu(cpu)
        if case.is_solved:
            for on in [gpu, *cpus] if gpu else cpus:
                yield conjugate_gradient(product, on)
