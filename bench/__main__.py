"""Times Ridgeline beside its peers and the measured roofs, and checks every output."""

import argparse
import os
import sys
from importlib import import_module
from pathlib import Path

# OpenBLAS must pick its own best kernels, or the CPU's roof is too low.
os.environ.pop("OPENBLAS_CORETYPE", None)


import ridgeline
from bench import grid, heat_map
from bench.machine import Processor, measure_cpus, measure_gpu
from bench.results import WrongResult

OPERATIONS = sorted(path.stem for path in Path(__file__).parent.glob("operations/[a-z]*.py"))


def draw_grid(on: Processor | None, sides: list[int], path: Path) -> None:
    assert on
    ratios = {}
    for cell, result, ratio in grid.run(on, sides):
        print(result, flush=True)
        ratios[cell] = ratio
    path.write_text(heat_map.draw(ratios, on.name), encoding="utf-8")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench", description=__doc__)
    parser.add_argument("--operation", choices=OPERATIONS, action="append", help="default: all")
    parser.add_argument("--device", choices=("cpu", "gpu"), help="default: both")
    parser.add_argument(
        "--grid",
        nargs="?",
        const="build/grid.svg",
        metavar="SVG",
        help="instead, draw convolution's heat map: on the GPU if that is named, or on one core",
    )
    parser.add_argument("--sides", type=int, nargs="+", default=grid.SIDES, help="of its images")
    arguments = parser.parse_args()

    cpus = measure_cpus() if arguments.device != "gpu" else []
    gpu = None
    if arguments.device != "cpu":
        try:
            gpu = measure_gpu()
        except (ridgeline.GpuError, ImportError) as error:
            if arguments.device == "gpu":
                sys.exit(f"bench: {error}")
            print(f"No GPU rows: {error}")
    print(*cpus, gpu or "", sep="\n", flush=True)
    try:
        if arguments.grid:
            draw_grid(cpus[-1] if cpus else gpu, arguments.sides, Path(arguments.grid))
            return
        for name in arguments.operation or OPERATIONS:
            for result in import_module(f"bench.operations.{name}").run(cpus, gpu):
                print(result, flush=True)
    except WrongResult as error:
        sys.exit(f"bench: {error}")


if __name__ == "__main__":
    main()
