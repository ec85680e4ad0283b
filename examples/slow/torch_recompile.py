"""torch.compile for fixed shapes, given batches of eight lengths, so that it compiles for each."""

import torch
from example import run

LENGTHS = [1000 + 24 * i for i in range(8)]


def layer(x: torch.Tensor) -> torch.Tensor:
    return torch.softmax(torch.relu(x) * 2 + 1, dim=1).sum(dim=1)


def total(is_dynamic: bool) -> float:
    compiled = torch.compile(layer, dynamic=is_dynamic)
    batches = [torch.ones(length, 512, device="cuda") for length in LENGTHS]
    return float(sum(compiled(batch).sum() for batch in batches for _ in range(20)))


run(lambda: total(False), lambda: total(True), 20 * sum(LENGTHS))
