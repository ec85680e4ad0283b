"""Matrix times vector, and linear systems."""

from dataclasses import dataclass
from typing import Literal, Unpack

from . import _core
from ._types import Array, Options, Type

# By ridge_solve_outcome.
CONVERGED = 1
ADVICE = {
    2: "raise max_iter",
    3: "rounding allows no less, so raise rtol",
    7: "BiCGSTAB broke down, so the matrix may be singular",
}


def matvec(
    a: Array,
    x: Array,
    *,
    transpose: bool = False,
    alpha: float | None = None,
    beta: float | None = None,
    type: Type = None,
    out: Array | None = None,
    **options: Unpack[Options],
) -> Array:
    """alpha * a @ x + beta * out, in the kind of `x`.

    `a` is dense, or a sparse matrix of SciPy, CuPy or PyTorch. To use it many times, keep a dense
    one on the GPU, and make a `SparseMatrix` of a sparse one.

    Integers give an exact result, or `DataError` if a sum does not fit its type.

    type: the result's. Default: i64 from integers, f32 from two f32, and otherwise f64.

    >>> ridgeline.matvec(np.array([[2**31 - 1, 1]], np.int32), np.array([4, 4], np.int32))
    array([8589934592])
    """
    return _core.matvec(a, x, transpose, alpha, beta, type, out, options)


@dataclass(slots=True, eq=False)
class Solution:
    """`residual` is |b - a x| / |b|, computed afresh from `x`."""

    x: Array
    iterations: int
    residual: float


class ConvergenceError(ArithmeticError):
    """`solve` did not reach `rtol`."""

    solution: Solution
    """The last iterate."""


def solve(
    a: Array,
    b: Array,
    *,
    method: Literal["cg", "bicgstab"] | None = None,
    rtol: float | None = None,
    max_iter: int | None = None,
    guess: Array | None = None,
    type: Type = None,
    out: Array | None = None,
    **options: Unpack[Options],
) -> Solution:
    """Solves a @ x = b iteratively, with Jacobi scaling. `a` is as for `matvec`.

    Raises `DataError` if `a` does not suit the method, and `ConvergenceError`.

    method: "cg", the default, is conjugate gradient, for a symmetric positive definite `a`.
        "bicgstab" takes any other.
    rtol: the wanted |b - a x| / |b|. Default: 1e-8, which an f32 solution need only meet before it
        is rounded to f32.
    max_iter: default: 10 times the order.
    guess: where to start, with the solution's shape. It may be `out`. Default: zero.
    type: the solution's, "f32" or "f64". Default: f64.

    >>> ridgeline.solve([[4, 1], [1, 3]], [6, 7]).x
    array([1., 2.])
    """
    x, iterations, residual, outcome = _core.solve(
        a, b, method, rtol, max_iter, guess, type, out, options
    )
    solution = Solution(x, iterations, residual)
    if outcome == CONVERGED:
        return solution
    error = ConvergenceError(
        f"no convergence: the relative residual is {residual:.3g} after iteration {iterations}; "
        + ADVICE[outcome]
    )
    error.solution = solution
    raise error
