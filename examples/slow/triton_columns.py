"""A Triton kernel that sums the columns of a matrix, which lies by rows, one column at a time."""

import torch
import triton
import triton.language as tl
from example import run

ROWS, COLUMNS, STEPS = 1024, 32768, 50
matrix = torch.ones(ROWS, COLUMNS, device="cuda")
sums = torch.empty(COLUMNS, device="cuda")


@triton.jit
def sum_column(matrix: tl.tensor, sums: tl.tensor, rows: tl.constexpr, pitch: tl.constexpr) -> None:
    values = tl.load(matrix + tl.arange(0, rows) * pitch + tl.program_id(0))
    tl.store(sums + tl.program_id(0), tl.sum(values))


@triton.jit
def sum_strip(matrix: tl.tensor, sums: tl.tensor, rows: tl.constexpr, pitch: tl.constexpr) -> None:
    columns = tl.program_id(0) * 32 + tl.arange(0, 32)
    total = tl.zeros((64, 32), tl.float32)
    for first in range(0, rows, 64):
        total += tl.load(matrix + (first + tl.arange(0, 64))[:, None] * pitch + columns[None, :])
    tl.store(sums + columns, tl.sum(total, axis=0))


def repeat(kernel: triton.JITFunction, blocks: int) -> float:
    for _ in range(STEPS):
        kernel[(blocks,)](matrix, sums, ROWS, COLUMNS)
    return float(sums[-1])


run(lambda: repeat(sum_column, COLUMNS), lambda: repeat(sum_strip, COLUMNS // 32), ROWS)
