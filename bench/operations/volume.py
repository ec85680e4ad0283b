"""Volumes of random tetrahedra, and a binary STL to all its properties through `ridge volume`."""

import json
import resource
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cache, cached_property, partial
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

import ridgeline
from bench.machine import COMMAND, Processor, cores, is_installed
from bench.results import Result, check
from bench.timing import Work, events, wall

PLAIN_CUDA = """
template <typename T> __global__ void volumes(const T *p, long long n, long long row,
                                              long long column, T *out) {
    const long long i = blockIdx.x * (long long)blockDim.x + threadIdx.x;
    if (i >= n)
        return;
    T v[9];
    for (int k = 0; k < 9; k++)
        v[k] = p[i * row + k * column];
    out[i] = (v[0] * (v[4] * v[8] - v[5] * v[7]) - v[1] * (v[3] * v[8] - v[5] * v[6]) +
              v[2] * (v[3] * v[7] - v[4] * v[6])) / 6;
}
"""
# The random rows repeat after this many, a prime, so that making and checking them is quick.
PERIOD = 100_003


def determinant(p: Any) -> Any:
    return (
        p[0] * (p[4] * p[8] - p[5] * p[7])
        - p[1] * (p[3] * p[8] - p[5] * p[6])
        + p[2] * (p[3] * p[7] - p[4] * p[6])
    )


@dataclass
class Case:
    count: int
    dtype: str
    layout: str
    targets: dict[str, float] = field(default_factory=dict)

    def __str__(self) -> str:
        return f"tetrahedra {self.count:,} {self.dtype} {self.layout}"

    @cached_property
    def period(self) -> NDArray[Any]:
        return np.random.default_rng(0).random((PERIOD, 9)).astype(self.dtype)

    @cached_property
    def expected(self) -> NDArray[Any]:
        return np.asarray(determinant(self.period.T.astype(np.float64)) / 6)

    def periods(self, array: Any) -> list[Any]:
        return [array[first : first + PERIOD] for first in range(0, self.count, PERIOD)]

    def corners(self, xp: Any) -> Any:
        """As a NumPy or a CuPy array."""
        order = "F" if self.layout == "columns" else "C"
        values = xp.empty((self.count, 9), self.dtype, order)
        period = xp.asarray(self.period, order=order)

        def fill(rows: Any) -> None:
            rows[:] = period[: len(rows)]

        with ThreadPoolExecutor(None if xp is np else 1) as pool:
            list(pool.map(fill, self.periods(values)))
        return values

    @property
    def moved_bytes(self) -> int:
        return 10 * self.count * np.dtype(self.dtype).itemsize

    def verify(self, name: str, got: Any, xp: Any) -> None:
        """Leaves `got` poisoned for the next to write it."""
        expected = xp.asarray(self.expected)
        for rows in self.periods(got):
            rows -= expected[: len(rows)]
        error = float(xp.maximum(got.max(), -got.min()))
        check(f"{self}: {name}", error, 8 * float(np.finfo(self.dtype).eps))
        got.fill(np.nan)


def cases() -> Iterator[Case]:
    yield Case(64_000_000, "float64", "structs", {"gpu": 0.97, "cpu": 1.1})
    yield Case(64_000_000, "float64", "columns", {"gpu": 0.97, "cpu": 1.1})
    yield Case(17_000_001, "float64", "structs")
    yield Case(17_000_001, "float32", "structs")
    yield Case(1000, "float64", "structs")


@cache
def numba_volumes() -> Any:
    numba = import_module("numba")
    prange, inlined = numba.prange, numba.njit(inline="always", fastmath=True)(determinant)

    def volumes(p: Any, out: Any) -> None:
        for i in prange(len(out)):
            a, b = (p[i, 0], p[i, 1], p[i, 2]), (p[i, 3], p[i, 4], p[i, 5])
            out[i] = inlined((*a, *b, p[i, 6], p[i, 7], p[i, 8])) / 6

    return numba.njit(parallel=True, fastmath=True)(volumes)


def on_cpu(case: Case, cpu: Processor) -> Result:
    corners, out = case.corners(np), np.full(case.count, np.nan, case.dtype)
    with cores(cpu.threads):
        call = partial(ridgeline.tetra_volumes, corners, out=out, **cpu.options)
        result = Result(str(case), f"CPU x{cpu.threads}", wall(call))
        case.verify("Ridgeline", out, np)
        if is_installed("numba"):
            import_module("numba").set_num_threads(cpu.threads)
            seconds = wall(lambda: numba_volumes()(corners, out))
            case.verify("Numba", out, np)
            result.against("Numba", seconds, case.targets.get("cpu") if cpu.threads > 1 else None)
    result.read_share(cpu, case.moved_bytes, None)
    return result


def plain_kernel(corners: Any, out: Any) -> Work:
    import cupy

    name = f"volumes<{'double' if out.itemsize == 8 else 'float'}>"
    kernel = cupy.RawModule(code=PLAIN_CUDA, name_expressions=[name]).get_function(name)
    sizes = [np.int64(n) for n in (len(out), *(s // out.itemsize for s in corners.strides))]
    return lambda: kernel((-(-len(out) // 256),), (256,), (corners, *sizes, out))


def on_gpu(case: Case, gpu: Processor) -> Iterator[Result]:
    import cupy

    corners, out = case.corners(cupy), cupy.full(case.count, np.nan, case.dtype)
    call = partial(ridgeline.tetra_volumes, corners, out=out, **gpu.options)
    result = Result(str(case), "GPU", events(call))
    case.verify("Ridgeline", out, cupy)
    result.against("plain CUDA", events(plain_kernel(corners, out)))
    case.verify("plain CUDA", out, cupy)
    result.copy_share(gpu, case.moved_bytes, case.targets.get("gpu"))
    yield result
    if not case.targets:
        return

    sums = partial(ridgeline.tetra_sums, corners, **gpu.options)
    result = Result("  their sum only", "GPU", wall(sums))
    expected = (
        case.count // PERIOD * case.expected.sum() + case.expected[: case.count % PERIOD].sum()
    )
    check(f"{case}: the sum", abs(sums().signed_sum - expected), 1e-15 * case.count)
    result.read_share(gpu, corners.nbytes, None)
    yield result


def torus(around: int, across: int) -> NDArray[np.float32]:
    """The corners of 2 * around * across triangles."""
    u, v = np.meshgrid(*(np.arange(n) * 2 * np.pi / n for n in (around, across)), indexing="ij")
    radius = 60 + (20 + np.sin(7 * u)) * np.cos(v)
    a = np.stack([radius * np.cos(u), radius * np.sin(u), 20 * np.sin(v)], -1).astype(np.float32)
    b, d = np.roll(a, -1, 0), np.roll(a, -1, 1)
    far = np.roll(b, -1, 1)
    return np.stack([a, b, far, a, far, d], 2).reshape(-1, 9)


def surface_on_gpu(corners: NDArray[Any], volume: float) -> Result:
    import cupy

    measure = partial(ridgeline.mesh_properties, cupy.asarray(corners), signed=True, device="gpu")
    seconds = wall(measure)
    check("the volume on the GPU", abs((measure().volume or 0) / volume - 1), 1e-11)
    return Result(f"mesh {len(corners):,} float32, all properties, signed", "GPU", seconds)


def vtk_volume(path: Path) -> float:
    """Without merging points, which is VTK's fastest way and leaves the mesh unchecked."""
    reader = import_module("vtkmodules.vtkIOGeometry").vtkSTLReader()
    reader.SetFileName(str(path))
    reader.MergingOff()
    properties = import_module("vtkmodules.vtkFiltersCore").vtkMassProperties()
    properties.SetInputConnection(reader.GetOutputPort())
    properties.Update()
    return float(properties.GetVolume())


def trimesh_volume(path: Path) -> float:
    mesh = import_module("trimesh").load_mesh(path)
    is_whole = mesh.is_watertight and mesh.is_winding_consistent and mesh.area > 0
    return float(mesh.mass_properties.volume) if is_whole else np.nan


def ridge_volume(path: Path, *flags: str, heap_mb: int = 0) -> float:
    """The whole process. Each thread's stack would count against a limit, so that takes one."""

    def limit() -> None:
        resource.setrlimit(resource.RLIMIT_DATA, (heap_mb * 10**6,) * 2)

    words = [
        "volume",
        str(path),
        *flags,
        "--json",
        "--device",
        "cpu",
        *(["--threads", "1"] * bool(heap_mb)),
    ]
    done = subprocess.run(
        [COMMAND, *words], capture_output=True, check=False, preexec_fn=limit if heap_mb else None
    )
    return np.nan if done.returncode else float(json.loads(done.stdout)["volume"])


def balls(count: int, rings: int, hollow: bool = False) -> NDArray[np.float32]:
    """A row of them, or one within another, with about 4 * rings * rings triangles each."""
    turn, tilt = np.meshgrid(np.arange(2 * rings) / rings, np.linspace(0, 1, rings + 1))
    width = np.sin(np.pi * tilt) * (tilt % 1 > 0)
    x, y = width * np.cos(np.pi * turn), width * np.sin(np.pi * turn)
    a = np.stack([x, y, np.cos(np.pi * tilt)], -1)
    b = np.roll(a, -1, 1)
    ball = np.stack([a[:-1], a[1:], b[1:], a[:-1], b[1:], b[:-1]], 2).reshape(-1, 3, 3)
    # Half of those at a pole have two equal corners, which trimesh takes for a hole.
    ball = ball[(ball != np.roll(ball, 1, 1)).any(2).all(1)]
    parts = [ball, 0.9 * ball[:, ::-1]] if hollow else [ball + 3 * i for i in range(count)]
    return np.concatenate(parts).astype(np.float32).reshape(-1, 9)


def tilted_plates(count: int) -> NDArray[np.float32]:
    """A stack as high as it is wide, so that every plate's upright bounds meet most others'."""
    cube = np.array([[x, y, z] for z in (0, 1) for y in (0, 1) for x in (0, 1)])
    quads = [[0, 2, 3, 1], [4, 5, 7, 6], [0, 1, 5, 4], [2, 6, 7, 3], [0, 4, 6, 2], [1, 3, 7, 5]]
    plate = cube[np.array(quads)[:, [0, 1, 2, 0, 2, 3]]] * [2 * count, 2 * count, 1]
    stack = plate + np.arange(count)[:, None, None, None] * [0, 0, 2]
    rotation = np.array([[2, -1, 2], [2, 2, -1], [-1, 2, 2]]) / 3
    return np.asarray(sum(stack[..., [i]] * rotation[i] for i in range(3)), np.float32).reshape(
        -1, 9
    )


def volume_of(corners: NDArray[Any]) -> float:
    return float(determinant(corners.T.astype(np.float64)).sum()) / 6


def from_file(
    name: str, corners: NDArray[Any], cpu: Processor, *flags: str, **targets: float | None
) -> Result:
    """`targets` are the peers to run, with how many times faster to be."""
    volume = volume_of(corners)

    def timed(who: str, measure: Callable[[], float]) -> float:
        volumes: list[float] = []
        seconds = wall(lambda: volumes.append(measure()))
        check(f"{who}'s volume", float(np.abs(np.array(volumes) / volume - 1).max()), 1e-9)
        return seconds

    records = np.zeros(len(corners), [("normal", "3f4"), ("corners", "9f4"), ("colour", "u2")])
    records["corners"] = corners
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "mesh.stl"
        path.write_bytes(bytes(80) + len(records).to_bytes(4, "little") + records.tobytes())
        seconds = timed("Ridgeline", lambda: ridge_volume(path, *flags))
        title = f"{' '.join(['ridge volume', *flags])}, {name}, STL of {len(corners):,}"
        result = Result(title, f"CPU x{cpu.threads}", seconds)
        if "vtk" in targets and is_installed("vtkmodules"):
            result.against("VTK", timed("VTK", lambda: vtk_volume(path)), targets["vtk"])
        if "trimesh" in targets and is_installed("trimesh"):
            seconds = timed("trimesh", lambda: trimesh_volume(path))
            result.against("trimesh", seconds, targets["trimesh"])
        if "--signed" in flags:
            enough = (
                mb for mb in (2, 4, 8, 16, 32, 64) if ridge_volume(path, *flags, heap_mb=mb) > 0
            )
            heap = next(
                (f"within {mb} MB [target 64: met]" for mb in enough), "[target 64 MB: MISSED]"
            )
            result.notes.append(f"heap {heap}")
    return result


def run(cpus: list[Processor], gpu: Processor | None) -> Iterator[Result]:
    for case in cases():
        if gpu:
            yield from on_gpu(case, gpu)
        for cpu in cpus[:1]:
            yield on_cpu(case, cpu)
    corners = torus(2500, 1000)
    if gpu:
        yield surface_on_gpu(corners, volume_of(corners))
    for cpu in cpus[:1]:
        yield from_file("torus", corners, cpu, "--signed", vtk=10, trimesh=100)
        yield from_file("torus", torus(1000, 500), cpu, trimesh=60)
        yield from_file("hollow ball", balls(2, 354, hollow=True), cpu, trimesh=None)
        yield from_file("100 balls", balls(100, 50), cpu, trimesh=None)
        for count in (10_000, 40_000):
            yield from_file(f"{count:,} tilted plates", tilted_plates(count), cpu)
        yield from_file("10,000 tilted plates", tilted_plates(10_000), cpu, "--reorient")
