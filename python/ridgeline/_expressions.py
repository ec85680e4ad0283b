"""Fused element-wise expressions."""

from collections.abc import Mapping
from typing import Any

from . import _core
from ._types import Array, Options, Type

OPTIONS = frozenset(Options.__annotations__)


def run(
    text: str, named: Mapping[str, Any] | None, type: Type, out: Array, keywords: dict[str, Any]
) -> Array:
    options = None
    if not OPTIONS.isdisjoint(keywords):
        options = {name: keywords.pop(name) for name in OPTIONS.intersection(keywords)}
    variables = keywords if named is None else {**named, **keywords}
    return _core.evaluate(text, variables, keywords, type, out, options)


def evaluate(
    text: str,
    variables: Mapping[str, Any] | None = None,
    /,
    *,
    type: Type = None,
    out: Array | None = None,
    **keywords: Any,
) -> Array:
    """Evaluates an expression for each element, in one pass. Arrays broadcast as in NumPy.

    variables: arrays and numbers by name. They may be keywords instead, unless they have the name
        of an option. A keyword that the expression does not use is a `TypeError`, but the
        dictionary may hold anything else.
    type: the result's. Default: the expression's. An integer that does not fit is `DataError`.
    out: where to write. It may be one of the arrays.

    >>> a, b = np.array([3.0, 5.0]), np.array([4.0, 12.0])
    >>> ridgeline.evaluate("sqrt(a*a + b*b)", a=a, b=b)
    array([ 5., 13.])
    >>> float(ridgeline.evaluate("sum(k * a)", {"a": a, "k": 2}))
    16.0
    """
    return run(text, variables, type, out, keywords)


class Expression:
    """An expression that is parsed now, and compiled once for each thread and set of types.

    Calling it takes the arguments of `evaluate`.

    >>> clip = ridgeline.Expression("min(max(x, 0), top)")
    >>> clip(x=np.array([-5, 3, 20]), top=10)
    array([ 0,  3, 10])
    """

    def __init__(self, text: str) -> None:
        _core.parse(text, True, None)
        self.text = text

    def __call__(
        self,
        variables: Mapping[str, Any] | None = None,
        /,
        *,
        type: Type = None,
        out: Array | None = None,
        **keywords: Any,
    ) -> Array:
        return run(self.text, variables, type, out, keywords)

    def __repr__(self) -> str:
        return f"Expression({self.text!r})"
