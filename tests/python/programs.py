"""Random programs over arrays, each with the value that NumPy gives it.

The arrays hold small whole numbers, and floats are only added, subtracted and halved beyond what
`BOUND` allows for. Every sum is then exact in any order, and results can be compared by their bits.
"""

from dataclasses import dataclass

import numpy as np

PADS = {
    "zero": "constant",
    "constant": "constant",
    "replicate": "edge",
    "symmetric": "symmetric",
    "mirror": "reflect",
    "wrap": "wrap",
}
TYPES = "u1", "i1", "u2", "i2", "u4", "i4", "i8", "f2", "f4", "f4", "f8", "?"
LENGTHS = 1, 2, 3, 4, 5, 8, 9, 16, 17, 33, 64, 100, 131, 512, 700, 2049, 20_000, 70_001
BOUND = 2**22


def shifted(array, offsets, border, fill=0):
    depths = [(abs(offset),) * 2 for offset in offsets]
    extra = {"constant_values": fill} if PADS[border] == "constant" else {}
    padded = np.pad(array, depths, PADS[border], **extra)
    starts = [abs(offset) + offset for offset in offsets]
    return padded[tuple(slice(i, i + n) for i, n in zip(starts, array.shape, strict=True))]


def in_any_layout(random, values):
    """The same values, with the axes in any order in memory, and perhaps with gaps or backwards."""
    if random.random() < 0.5 or not values.ndim:
        return values.copy()
    order = random.permutation(values.ndim)
    steps = random.choice([1, 1, 1, 1, -1, 2], values.ndim)
    margins = random.choice([0, 0, 1, 3], values.ndim)
    shape = np.abs(steps) * values.shape + margins
    whole = np.zeros(shape[order], values.dtype).transpose(np.argsort(order))
    view = whole[tuple(slice(m, None) for m in margins)][tuple(slice(None, None, s) for s in steps)]
    view[...] = values
    return view


def random_shape(random, most):
    while True:
        shape = tuple(int(n) for n in random.choice(LENGTHS, random.choice([1, 2, 2, 2, 3, 3, 4])))
        if np.prod(shape, dtype=float) <= most:
            return shape


@dataclass
class Value:
    text: str
    values: np.ndarray  # As f64, or as truth values.
    is_integer: bool = True

    @property
    def numbers(self):
        return self.values.astype(float)


class Program:
    """`text` over `arrays` with `options` gives `expected`."""

    def __init__(self, random, most_elements):
        self.random, self.shape = random, random_shape(random, most_elements)
        self.border = str(random.choice(list(PADS)))
        self.fill = 1 if self.border == "constant" else 0
        self.options = {"border": self.border} | ({"fill": 1} if self.fill else {})
        self.arrays, self.names, statements = {}, [], []
        for number in range(random.integers(1, 4)):
            self.add_array(f"a{number}", self.shape if not number else self.broadcast_shape())
        for number in range(random.integers(0, 3)):
            value = self.expression(2)
            statements.append(f"t{number} = {value.text}; ")
            self.names += 2 * [Value(f"t{number}", value.values, value.is_integer)]
        results = [self.expression(3) for _ in range(random.choice([1, 1, 1, 2, 3]))]
        self.text = "".join(statements) + "(" + ", ".join(each.text for each in results) + ")"
        self.expected = [each.values for each in results]

    def broadcast_shape(self):
        shape = self.shape[self.random.integers(len(self.shape) + 1) * self.random.integers(2) :]
        return tuple(1 if self.random.random() < 0.25 else length for length in shape)

    def add_array(self, name, shape):
        dtype = np.dtype(self.random.choice(TYPES))
        values = self.random.integers(-4 if dtype.kind in "if" else 0, 5, shape).astype(dtype)
        self.arrays[name] = in_any_layout(self.random, np.asarray(values))
        exact = values if dtype.kind == "b" else values.astype(float)
        # f16 would round a large result.
        text = f"f32({name})" if dtype == np.float16 else name
        self.names.append(Value(text, np.asarray(exact), dtype.kind != "f"))

    def pick(self, *choices):
        return choices[self.random.integers(len(choices))]

    def expression(self, depth):
        if not depth:
            return self.pick(*self.names)
        makers = 3 * [self.arithmetic] + 2 * [self.neighbour, self.reduction]
        while True:
            make = self.pick(*makers, self.choice, self.bits, self.indexed, self.centred)
            value = make(self.expression(self.random.integers(depth)), depth - 1)
            if value is not None and np.abs(value.numbers).sum() < BOUND:
                value.values = np.asarray(value.values)
                return value

    def partner(self, value, depth):
        other = self.expression(depth)
        if self.random.random() < 0.2:
            other = Value("2", np.array(2.0))
        try:
            shape = np.broadcast_shapes(value.values.shape, other.values.shape)
        except ValueError:
            return value
        return other if np.prod(shape) <= 2 * np.prod(self.shape) else value

    def arithmetic(self, a, depth):
        b = self.partner(a, depth)
        form, function = self.pick(
            ("({} + {})", np.add),
            ("({} + {})", np.add),
            ("({} - {})", np.subtract),
            ("({} * {})", np.multiply),
            ("min(+0 + {}, {})", np.minimum),
            ("maximum(+0 + {}, {})", np.maximum),
            ("abs({} - {})", lambda x, y: np.abs(x - y)),
            ("({} - {})**2", lambda x, y: (x - y) ** 2),
            ("({} // (abs({}) + 1))", lambda x, y: x // (np.abs(y) + 1)),
            ("({} < {})", np.less),
            ("({} == {})", np.equal),
        )
        values = np.asarray(function(a.numbers, b.numbers))
        is_integer = (a.is_integer and b.is_integer) or values.dtype == bool
        return Value(form.format(a.text, b.text), values, is_integer)

    def choice(self, a, depth):
        b = self.partner(a, depth)
        values = np.where(a.numbers > 1, a.numbers + 0, b.numbers)
        text = f"where({a.text} > 1, {a.text} + 0, {b.text})"
        return Value(text, values, a.is_integer and b.is_integer)

    def bits(self, a, depth):
        b = self.partner(a, depth)
        if not a.is_integer or not b.is_integer:
            return None
        x, y = a.numbers.astype(int), b.numbers.astype(int)
        form, values = self.pick(
            ("({} & {})", x & y),
            ("({} | {})", x | y),
            ("xor({}, {})", x ^ y),
            ("({} << ({} & 3))", x << (y & 3)),
            ("({} >> ({} & 3))", x >> (y & 3)),
            ("((~{}) + {})", ~x + y),
        )
        return Value(form.format(f"({a.text} + 0)", f"({b.text} + 0)"), np.asarray(values, float))

    def neighbour(self, a, _):
        if not a.values.ndim:
            return None
        offsets = self.random.choice([0, 0, 0, 1, -1, 1, -1, 2, -3, 11], a.values.ndim)
        values = shifted(a.values, offsets, self.border, self.fill)
        return Value(f"({a.text})[{','.join(map(str, offsets))}]", values, a.is_integer)

    def indexed(self, a, _):
        """Offsets of 0 give index() the shape of what is in their brackets."""
        shape = a.values.shape
        if not shape or shape[axis := self.random.integers(len(shape))] == 1:
            return None
        text = f"({a.text} + index({axis}) % 7)[{','.join('0' for _ in shape)}]"
        return Value(text, a.numbers + np.indices(shape)[axis] % 7, a.is_integer)

    def reduction(self, a, _, keeps=None):
        ndim = a.values.ndim
        name = self.pick("sum", "sum", "min", "max", "any", "all", "argmin", "argmax")
        keeps = self.random.random() < 0.5 if keeps is None else keeps
        count = 1 if "arg" in name else self.pick(1, 1, 2)
        axes = tuple(
            int(axis) for axis in self.random.permutation(ndim)[:count] - self.pick(0, ndim)
        )
        axis = None if not axes or self.random.random() < 0.2 else axes[0] if count == 1 else axes
        values = np.asarray(getattr(np, name)(a.values, axis=axis, keepdims=keeps))
        is_integer = a.is_integer or name not in ("sum", "min", "max")
        text = f"{name}({a.text}, axis={axis}, keepdims={keeps})"
        return Value(text, values if values.dtype == bool else values.astype(float), is_integer)

    def centred(self, a, depth):
        b = self.reduction(a, depth, keeps=True)
        return Value(f"({a.text} - {b.text})", a.numbers - b.numbers, a.is_integer and b.is_integer)


class Stencil:
    """`text` over `arrays` with `options`, which has steps, gives `expected`."""

    def __init__(self, random, most_elements):
        self.random, shape = random, random_shape(random, most_elements)
        self.border = str(random.choice([*PADS, "keep"]))
        self.dtype = np.dtype(random.choice(["f4", "f4", "f8", "u1", "i4"]))
        self.moving = random.random(len(shape)) < 0.7
        updated = ["u", "v"][: random.choice([1, 1, 2])]
        self.arrays = {name: self.array(shape) for name in updated}
        fixed = {"k": self.array(shape), "row": self.array(shape[-1:])}
        self.arrays |= {name: fixed[name] for name in fixed if random.random() < 0.25}
        names, self.statements = list(self.arrays), []
        for name in ["s", "t"][: random.choice([0, 0, 1, 2])] + [f"new_{name}" for name in updated]:
            self.statements.append((name, self.terms(names, len(shape))))
            names += [] if name.startswith("new") else 2 * [name]
        body = "; ".join(f"{name} = {self.text_of(terms)}" for name, terms in self.statements)
        self.text = f"{body}; ({', '.join(f'new_{name}' for name in updated)})"
        steps = int(random.choice([1, 2, 3, 7, 20]))
        self.options = {"border": self.border, "steps": steps, "update": updated}
        self.options |= {"fill": 3} if self.border == "constant" else {}
        state = dict(self.arrays)
        for _ in range(steps):
            state |= self.step(state, updated)
        self.expected = [state[name] for name in updated]

    def array(self, shape):
        return in_any_layout(self.random, (self.random.random(shape) * 100).astype(self.dtype))

    def terms(self, names, ndim):
        chosen = [
            "u",
            *(str(name) for name in self.random.choice(names, self.random.integers(1, 5))),
        ]
        offsets = self.random.choice([0, 0, 0, 1, -1, 1, -1, 2], (len(chosen), ndim)) * self.moving
        pairs = zip(chosen, offsets, strict=True)
        return [(name, own[-1:] if name == "row" else own) for name, own in pairs]

    def text_of(self, terms):
        total = " + ".join(f"{name}[{','.join(map(str, offsets))}]" for name, offsets in terms)
        cast = {"u1": "u8", "i4": "i32"}.get(self.dtype.str[1:])
        return f"{cast}(({total}) % 251)" if cast else f"({total}) * 0.3"

    def step(self, state, updated):
        values = dict(state)
        border = "zero" if self.border == "keep" else self.border
        # Where a value needs a neighbour past an edge.
        lacking = {name: np.zeros(array.shape, bool) for name, array in state.items()}
        for name, terms in self.statements:
            fill = 3 if border == "constant" else 0
            parts = [shifted(values[each], offsets, border, fill) for each, offsets in terms]
            is_real = self.dtype.kind == "f"
            total = sum(parts[1:], parts[0] if is_real else parts[0].astype(int))
            values[name] = total * 0.3 if is_real else (total % 251).astype(self.dtype)
            lacking[name] = sum(shifted(lacking[n], own, "constant", True) for n, own in terms) > 0
        keeps = self.border == "keep"
        return {
            name: np.where(lacking[f"new_{name}"] & keeps, state[name], values[f"new_{name}"])
            for name in updated
        }
