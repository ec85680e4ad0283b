"""Calls inside the CUDA graphs of PyTorch and CuPy, on a real card."""

import contextlib
import threading

import numpy as np
import pytest
from numpy.testing import assert_allclose

import ridgeline


class Torch:
    def __init__(self, torch):
        self.torch = torch

    def of(self, array):
        return self.torch.tensor(array, device="cuda")

    def get(self, array):
        return array.cpu().numpy()

    @contextlib.contextmanager
    def capture(self):
        self.graph = self.torch.cuda.CUDAGraph()
        with self.torch.cuda.graph(self.graph):
            yield

    def replay(self):
        self.graph.replay()
        self.torch.cuda.synchronize()


class CuPy:
    def __init__(self, cupy):
        self.cupy, self.of, self.get = cupy, cupy.asarray, cupy.asnumpy

    @contextlib.contextmanager
    def capture(self):
        # CuPy gives a graph no memory of its own.
        self.pool = self.cupy.cuda.MemoryPool()
        self.cupy.cuda.Device().synchronize()
        stream = self.cupy.cuda.Stream(non_blocking=True)
        with stream, self.cupy.cuda.using_allocator(self.pool.malloc):
            stream.begin_capture()
            try:
                yield
            finally:
                self.graph = stream.end_capture()

    def replay(self):
        self.graph.launch()
        self.cupy.cuda.Device().synchronize()


@pytest.fixture(params=["torch", "cupy"])
def kind(request, torch):
    return Torch(torch) if request.param == "torch" else CuPy(pytest.importorskip("cupy"))


def weights(side, seed):
    return np.random.default_rng(seed).random((side, side))


# Each takes a matrix and a seed for its weights.
CALLS = {
    "3x3": ("f4", lambda a, seed: ridgeline.correlate(a, weights(3, seed))),
    "bytes": ("i1", lambda a, seed: ridgeline.correlate(a, weights(3, seed), type="f32")),
    "25x25": ("f8", lambda a, seed: ridgeline.correlate(a, weights(25, seed) - 0.5)),
    "FFT": ("f4", lambda a, seed: ridgeline.correlate(a, weights(63, seed))),
    "separable": ("f8", lambda a, seed: ridgeline.correlate(a, f"gaussian:301:{40 + seed}")),
    "partial sums": ("f8", lambda a, seed: ridgeline.matvec(a, a[0])),
    "exact": ("i4", lambda a, seed: ridgeline.matvec(a, a[:, 0], transpose=True)),
    "expression": ("f4", lambda a, seed: ridgeline.evaluate("a * k + 1", a=a, k=seed + 2)),
    "broadcast": ("i4", lambda a, seed: ridgeline.evaluate("a * b", a=a, b=a[0])),
    "reduction": ("f4", lambda a, seed: ridgeline.evaluate("sum(a * a, axis=0)", a=a)),
    "tetrahedra": ("f8", lambda a, seed: ridgeline.tetra_volumes(a[:, :9])),
}


@pytest.mark.parametrize("name", CALLS)
@pytest.mark.parametrize("thread_ends", [False, True])
def test_a_replay_is_right_after_other_calls(kind, name, thread_ends, random):
    dtype, call = CALLS[name]
    first, second = random.integers(-99, 99, (2, 700, 5000)).astype(dtype)
    a, results = kind.of(first), []

    def capture():
        with kind.capture():
            results.append(call(a, 0))

    if thread_ends:
        # Its context starts within the capture, and is destroyed before the replay.
        thread = threading.Thread(target=capture)
        thread.start(), thread.join()
    else:
        capture()
    for values in (first, second):
        for other_type, other in CALLS.values():
            other(kind.of(np.ones((900, 6000), other_type)), 1)
        ridgeline.correlate(np.ones((2000, 2000)), weights(40, 2), device="gpu")
        a[...] = kind.of(values)
        kind.replay()
        expected = call(values, 0)
        assert_allclose(kind.get(results[0]), expected, atol=1e-5 * abs(expected).max())


@pytest.mark.parametrize(
    "call",
    [
        "correlate(a, a[:3, :3])",
        "correlate(a, [[1]], verify=True)",
        "ssim(a, a, range=1)",
        "solve(a, a[0])",
        "matvec(a, np.ones(32))",
        "evaluate('sum(a)', a=a, verify=True)",
        "query('GET x FROM input WHEN x > 0', {'x': a[0]})",
        "mesh_properties(a[:, :9])",
    ],
)
def test_a_call_that_waits_is_refused_and_the_capture_goes_on(kind, call):
    a = kind.of(np.eye(32))
    with kind.capture():
        with pytest.raises(ValueError, match="a CUDA graph cannot capture this call"):
            eval("ridgeline." + call, globals(), {"a": a})
        doubled = ridgeline.correlate(a, [[2]])
    kind.replay()
    assert_allclose(kind.get(doubled), 2 * np.eye(32))


def test_each_replay_can_report_bad_data(kind):
    a = kind.of(np.full((4, 4), 2**62))
    with kind.capture():
        kept = ridgeline.matvec(a, a[0])
    for _ in range(2):
        kind.replay()
        with pytest.raises(ridgeline.DataError, match="overflow"):
            ridgeline.synchronize()
    a[...] = 1
    kind.replay()
    ridgeline.synchronize()
    assert kind.get(kept).tolist() == [4] * 4


def test_resident_arrays_reach_the_cpu_if_no_kernel_loads(torch, script):
    """With both variables set, the driver takes neither machine code nor PTX."""
    pytest.importorskip("cupy")
    source = """
        import cupy
        host = np.arange(6e6).reshape(-1, 30)  # Large enough to be placed on the GPU.
        a = cupy.asarray(host)
        for index in np.s_[:], np.s_[::2, 1::3], np.s_[:, 5]:
            got = ridgeline.correlate(a[index], [[1, 2, 3]], expected_calls=10**9)
            reason = ridgeline.report().reason
            expected = ridgeline.correlate(host[index], [[1, 2, 3]])
            assert np.array_equal(got.get(), expected)
            assert "no usable GPU" in reason, reason
        out = cupy.asarray(host)
        ridgeline.copy(-host[:, :10], out[::-1, ::3])
        host[::-1, ::3] = -host[:, :10]
        print(np.array_equal(out.get(), host))
        """
    assert script(source, CUDA_FORCE_PTX_JIT="1", CUDA_DISABLE_PTX_JIT="1") == "True"
