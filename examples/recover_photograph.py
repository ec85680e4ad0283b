"""Recovers a photograph from noise by maximising SSIM, with Ridgeline and with plain PyTorch.

    python examples/recover_photograph.py --output recovered.png

It needs PyTorch and Pillow, and prints the two curves side by side.
"""

import argparse
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from torch import Tensor

import ridgeline.torch


def plain_ssim(a: Tensor, b: Tensor) -> Tensor:
    taps = torch.exp(-((torch.arange(11).to(a) - 5) ** 2) / (2 * 1.5**2))
    taps /= taps.sum()
    ma, mb, aa, bb, ab = (
        (x.unfold(-1, 11, 1) @ taps).unfold(-2, 11, 1) @ taps for x in (a, b, a * a, b * b, a * b)
    )
    luminance = (2 * ma * mb + 0.01**2) / (ma * ma + mb * mb + 0.01**2)
    structure = (2 * (ab - ma * mb) + 0.03**2) / (aa - ma * ma + bb - mb * mb + 0.03**2)
    return (luminance * structure).mean()


def recover(
    ssim: Callable[[Tensor, Tensor], Tensor], target: Tensor, steps: int
) -> tuple[Tensor, list[float]]:
    torch.manual_seed(0)
    image = torch.rand_like(target).requires_grad_()
    optimiser = torch.optim.Adam([image], lr=0.05)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, steps)
    scores = []
    for _ in range(steps):
        optimiser.zero_grad()
        score = ssim(image, target)
        (1 - score).backward()
        optimiser.step()
        schedule.step()
        image.detach().clamp_(0, 1)
        scores.append(score.detach())
    return image.detach(), torch.stack(scores).tolist()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument(
        "photograph", nargs="?", default=Path(__file__).parent / "images/coffee.png"
    )
    parser.add_argument("--output", help="where to save what Ridgeline's loss recovered")
    parser.add_argument("--size", type=int, default=600, help="the most pixels each way")
    parser.add_argument("--steps", type=int, default=100)
    parser.add_argument("--device", default="cuda" if torch.cuda.is_available() else "cpu")
    given = parser.parse_args()

    photograph = Image.open(given.photograph).convert("RGB")
    photograph.thumbnail((given.size, given.size))
    target = torch.from_numpy(np.array(photograph)).permute(2, 0, 1).to(given.device) / 255
    image, ours = recover(
        lambda a, b: ridgeline.torch.ssim(a, b, data_range=1), target, given.steps
    )
    _, theirs = recover(plain_ssim, target, given.steps)

    print("step  Ridgeline  PyTorch")
    for step in [*range(0, given.steps - 1, 10), given.steps - 1]:
        print(f"{step:4}  {ours[step]:9.5f}  {theirs[step]:7.5f}")
    if given.output:
        pixels = (255 * image).round().byte().permute(1, 2, 0)
        Image.fromarray(pixels.cpu().numpy()).save(given.output)


if __name__ == "__main__":
    main()
