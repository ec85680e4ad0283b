"""A training loop whose DataLoader prepares each sample in the loop's own thread."""

import time

import torch
from example import run

STEPS, BATCH, WIDTH = 12, 32, 256


class Samples(torch.utils.data.Dataset):
    def __len__(self) -> int:
        return STEPS * BATCH

    def __getitem__(self, index: int) -> torch.Tensor:
        time.sleep(0.02)  # Stands for reading and decoding a file.
        return torch.ones(WIDTH)


def train(workers: int) -> float:
    layers = [m for _ in range(8) for m in (torch.nn.Linear(WIDTH, WIDTH), torch.nn.ReLU())]
    model = torch.nn.Sequential(*layers).cuda()
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
    seen = torch.zeros((), device="cuda")
    for batch in torch.utils.data.DataLoader(Samples(), BATCH, num_workers=workers):
        optimizer.zero_grad()
        model(batch.cuda()).square().mean().backward()
        optimizer.step()
        seen += len(batch)
    return float(seen)


run(lambda: train(0), lambda: train(12), STEPS * BATCH)
