"""The cells of `grid` as a picture."""

from collections.abc import Iterator, Mapping
from html import escape

from bench.grid import SIZES, Cell

WIDTH, HEIGHT, LABELS, GAP, TOP = 30, 17, 132, 8, 62
# From each ratio on.
COLOURS = ((0, "#e58a78"), (0.8, "#f6dfb4"), (1, "#d5e7f2"), (2, "#9cc7e3"), (4, "#62a5d3"))


def _text(x: float, y: float, text: str, anchor: str = "middle") -> str:
    return f'<text x="{x:g}" y="{y:g}" text-anchor="{anchor}">{escape(text)}</text>'


def _shapes(ratios: Mapping[Cell, float], sides: list[int], rows: list[str]) -> Iterator[str]:
    def left(side: int, size: int) -> int:
        return LABELS + sides.index(side) * (len(SIZES) * WIDTH + GAP) + SIZES.index(size) * WIDTH

    for side in sides:
        yield _text(left(side, SIZES[0]) + len(SIZES) * WIDTH / 2, TOP - 22, f"{side}² image")
        yield from (_text(left(side, size) + WIDTH / 2, TOP - 6, str(size)) for size in SIZES)
    yield _text(LABELS - GAP, TOP - 6, "Kernel's side", "end")
    yield from (
        _text(LABELS - GAP, TOP + i * HEIGHT + 12, row, "end") for i, row in enumerate(rows)
    )
    for cell, ratio in ratios.items():
        x, y = left(cell.side, cell.size), TOP + rows.index(cell.row) * HEIGHT
        colour = [colour for least, colour in COLOURS if ratio >= least][-1]
        box = f'<rect x="{x}" y="{y}" width="{WIDTH - 1}" height="{HEIGHT - 1}" fill="{colour}"/>'
        digits = 2 if ratio < 1 else 1 if ratio < 10 else 0
        yield box + _text(x + WIDTH / 2, y + 12, f"{ratio:.{digits}f}")


def draw(ratios: Mapping[Cell, float], title: str) -> str:
    sides, rows = sorted({cell.side for cell in ratios}), list({cell.row: 0 for cell in ratios})
    width = LABELS + len(sides) * (len(SIZES) * WIDTH + GAP)
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" '
            f'height="{TOP + len(rows) * HEIGHT + GAP}" font-family="sans-serif" font-size="11">',
            '<rect width="100%" height="100%" fill="white"/>',
            _text(GAP, 18, f"Speed as a multiple of the fastest peer's. {title}", "start"),
            *_shapes(ratios, sides, rows),
            "</svg>\n",
        ]
    )
