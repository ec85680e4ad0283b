"""Fused expressions, stencils and reductions over arrays."""

from collections.abc import Mapping, Sequence
from typing import Any

from . import _core
from ._types import Array, LoopBorder, Options, Type

OPTIONS = frozenset(Options.__annotations__)
LOOP_OPTIONS = "border", "fill", "steps", "update"

# The values of LOOP_OPTIONS, and None or each axis's origin and whole length if this is a block.
Loop = tuple[Any, Any, Any, tuple[str, ...], tuple[tuple[int, int], ...] | None]


def take_loop(
    text: str, named: Mapping[str, Any] | None, keywords: dict[str, Any], given: Sequence[Any]
) -> Loop:
    """An option whose name the text has as a variable goes to `keywords`, unless `named` has it."""
    options = dict(zip(LOOP_OPTIONS, given, strict=True))
    for name, value in options.items():
        if value is not None and name not in (named or ()) and _core.mentions(text, name, None):
            keywords[name], options[name] = value, None
    border, fill, steps, update = options.values()
    names = tuple(update) if isinstance(update, tuple | list) else (update,)
    return border, fill, steps, () if update is None else names, None


def run(
    text: str,
    named: Mapping[str, Any] | None,
    type: Type | tuple[Type, ...],
    out: Array,
    keywords: dict[str, Any],
    loop: Loop | None = None,
) -> Array:
    options = None
    if not OPTIONS.isdisjoint(keywords):
        options = {name: keywords.pop(name) for name in OPTIONS.intersection(keywords)}
    variables = keywords if named is None else {**named, **keywords}
    return _core.evaluate(text, variables, keywords, type, out, loop, options)


def evaluate(
    text: str,
    variables: Mapping[str, Any] | None = None,
    /,
    *,
    type: Type | tuple[Type, ...] = None,
    out: Array | None = None,
    border: LoopBorder | None = None,
    fill: Array | None = None,
    steps: Array | None = None,
    update: str | Sequence[str] | None = None,
    **keywords: Any,
) -> Array:
    """Evaluates an expression for each element, in one pass. Arrays broadcast as in NumPy.

    `u[-1,0]` is a neighbour, `sum(x, axis=1)` a reduction and `t = a + b; t*t` a temporary. The
    text `(a, b)` gives a tuple, and then takes tuples for `out` and `type`.

    variables: arrays and numbers by name. They may be keywords instead, unless they have the name
        of an option. A keyword that the expression does not use is a `TypeError`, but the
        dictionary may hold anything else.
    type: the result's. Default: the expression's. An integer that does not fit is `DataError`.
    out: where to write. It may be one of the arrays.
    border, fill: what a neighbour past the edge is, as in `correlate`. "keep" leaves the cells that
        have one as they are in the updated array.
    update, steps: the name of the array that each result replaces, and how many times. The arrays
        themselves are not changed.

    >>> a, b = np.array([3.0, 5.0]), np.array([4.0, 12.0])
    >>> ridgeline.evaluate("sqrt(a*a + b*b)", a=a, b=b)
    array([ 5., 13.])
    >>> float(ridgeline.evaluate("sum(k * a)", {"a": a, "k": 2}))
    16.0
    >>> ridgeline.evaluate("u[-1] + u", u=[1, 0, 0, 0, 0], update="u", steps=4)
    array([1, 4, 6, 4, 1])
    """
    if border is fill is steps is update is None:
        return run(text, variables, type, out, keywords)
    loop = take_loop(text, variables, keywords, (border, fill, steps, update))
    return run(text, variables, type, out, keywords, loop)


class Expression:
    """An expression that is parsed now, and compiled once for each thread and set of arrays.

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
        type: Type | tuple[Type, ...] = None,
        out: Array | None = None,
        **keywords: Any,
    ) -> Array:
        # Passing the keywords on would cost a small call a tenth of its time.
        if keywords.keys().isdisjoint(LOOP_OPTIONS):
            return run(self.text, variables, type, out, keywords)
        return evaluate(self.text, variables, type=type, out=out, **keywords)

    def __repr__(self) -> str:
        return f"Expression({self.text!r})"
