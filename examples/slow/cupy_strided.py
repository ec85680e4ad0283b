"""A RawKernel in which threadIdx.x runs down the image's columns."""

import cupy as cp
from example import run

SIDE, STEPS = 4096, 50
SOURCE = """extern "C" __global__ void brighten(float *image, int side) {
    const int x = blockIdx.x * 32 + threadIdx.x, y = blockIdx.y * 8 + threadIdx.y;
    image[INDEX] += 1;
}"""


def brighten(index: str) -> float:
    kernel = cp.RawKernel(SOURCE, "brighten", options=("-lineinfo", f"-DINDEX={index}"))
    image = cp.zeros((SIDE, SIDE), "f4")
    for _ in range(STEPS):
        kernel((SIDE // 32, SIDE // 8), (32, 8), (image, cp.int32(SIDE)))
    return float(image[-1, -1])


run(lambda: brighten("x*side+y"), lambda: brighten("y*side+x"), STEPS)
