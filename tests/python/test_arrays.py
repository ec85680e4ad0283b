"""Every kind of array goes in without a copy, and results come back in that kind."""

import array
import contextlib
import ctypes
import gc
import os
import sys
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import ridgeline

KERNEL = np.arange(6.0).reshape(2, 3)


class Lender:
    """Has nothing but DLPack, and only its first version if `is_old`."""

    def __init__(self, array, is_old=False):
        self.array, self.is_old = array, is_old

    def __dlpack_device__(self):
        return self.array.__dlpack_device__()

    def __dlpack__(self, stream=None, **newer):
        if newer and self.is_old:
            raise TypeError
        return self.array.__dlpack__(stream=stream, **newer)


@pytest.mark.parametrize(
    "view",
    [
        np.asfortranarray,
        lambda a: a[::-1, ::2],
        lambda a: np.broadcast_to(a[0], a.shape),
        lambda a: np.rec.fromarrays([a > 0, a])["f1"],
        lambda a: np.ma.MaskedArray(a),
        lambda a: a.astype(">f8"),
        lambda a: memoryview(a.T),
        lambda a: a.tolist(),
    ],
)
def test_any_strides(view, random, device):
    image = view(random.random((9, 10)))
    expected = ridgeline.correlate(np.array(image, float, order="C"), KERNEL, device=device)
    assert_allclose(ridgeline.correlate(image, KERNEL, device=device), expected, rtol=1e-14)


def test_a_result_keeps_the_order_of_axes(random):
    planar = random.random((3, 9, 10)).transpose(1, 2, 0)
    assert ridgeline.correlate(planar, KERNEL).strides == planar.strides
    assert ridgeline.evaluate("-x", x=planar, type="f32").strides == (40, 4, 360)


def test_buffers():
    out = array.array("i", [0, 0, 0])
    assert ridgeline.evaluate("a + b", a=b"\1\2\3", b=array.array("h", [4, 5, 6]), out=out) is out
    assert out.tolist() == [5, 7, 9]
    with pytest.raises(ValueError, match="read-only"):
        ridgeline.evaluate("a", a=b"\1", out=b"\0")


@pytest.mark.parametrize("is_old", [False, True])
@pytest.mark.parametrize("dtype", "?bBhHiIqQfd")
def test_dlpack(dtype, is_old):
    values = np.arange(12).astype(dtype).reshape(3, 4)[::-1, 1::2]
    out = np.zeros_like(values)
    ridgeline.copy(Lender(values, is_old), Lender(out, is_old))
    assert_array_equal(out, values)
    if dtype != "Q":
        assert_array_equal(ridgeline.evaluate("x", x=Lender(values, is_old)), values, strict=True)


def test_dlpack_with_a_negative_stride_divided_as_unsigned():
    class Unsigned(Lender):
        def __dlpack__(self, **_):
            capsule = self.array.__dlpack__()
            signature = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
            tensor = signature(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, b"dltensor")
            strides = ctypes.POINTER(ctypes.c_int64).from_address(tensor + 32)
            strides[0] = (2**64 - 8) // 8
            return capsule

    assert ridgeline.evaluate("x", x=Unsigned(np.arange(3.0)[::-1])).tolist() == [2, 1, 0]


def test_dlpack_refusals():
    with pytest.raises(TypeError, match="x must hold"):
        ridgeline.evaluate("x", x=Lender(np.ones(3, np.complex64)))
    with pytest.raises(ValueError, match="out is read-only"):
        ridgeline.evaluate("x", x=[1.0], out=Lender(np.broadcast_to(0.0, 1)))


@pytest.mark.parametrize("wrap", [lambda a: a, memoryview, Lender])
def test_nothing_is_copied_or_kept(wrap):
    image, out = np.ones((600, 1200))[::-1, ::2], np.empty((600, 600)).T
    counts = sys.getrefcount(image), sys.getrefcount(out)
    tracemalloc.start()
    ridgeline.correlate(wrap(image), KERNEL, out=wrap(out), device="cpu")
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < out.nbytes / 10 and out[5, 5] == 15
    assert (sys.getrefcount(image), sys.getrefcount(out)) == counts


def test_calls_leak_nothing():
    image, corners = np.ones((12, 12)), np.ones((2, 9))
    table = {"x": np.ma.masked_equal([1, 2, 3], 2), "name": ["a", None, "c"]}

    def calls():
        ridgeline.convolve(Lender(image), "box:3", anchor=(0, 0), type=np.float32)
        ridgeline.ssim(image, image, range=1, map=True)
        ridgeline.correlate([2**60, 0], [0], type="u64"), ridgeline.ssim(image[0] > 0, image[0] > 0)
        ridgeline.mesh_properties(corners, reorient=True), ridgeline.tetra_sums(corners)
        ridgeline.solve(np.eye(12), image[0]), ridgeline.report()
        ridgeline.evaluate("sum(x) * k", x=image, k=2)
        ridgeline.query("GET ALL FROM input ORDER BY name", table).__arrow_c_stream__()
        ridgeline.query("GET ALL FROM input WHEN x > k", table, {"k": 0})
        with contextlib.suppress(ValueError):
            ridgeline.evaluate("x +", x=image)

    def blocks_after(count):
        for _ in range(count):
            calls()
        gc.collect()
        # It holds on to the names of attributes that C looks up, as many as chance allows.
        sys._clear_type_cache()
        return sys.getallocatedblocks()

    assert -blocks_after(300) + blocks_after(500) < 250


def test_gpu_arrays(gpu, random):
    host = np.asfortranarray(random.random((6, 7)))
    resident = ridgeline.to_gpu(host)
    assert ridgeline.report().uploaded_bytes == host.nbytes
    assert (resident.shape, resident.strides, len(resident)) == (host.shape, host.strides, 6)
    for index in (2, (1, -2), np.s_[::-1, 2:5], np.s_[None, ..., 3], np.s_[:0]):
        assert_array_equal(resident[index].numpy(), host[index], strict=True)
    assert_array_equal(resident.T.numpy(), host.T)
    for wrong, error in ((9, IndexError), ([1], TypeError), (True, TypeError)):
        with pytest.raises(error):
            resident[wrong]
    with pytest.raises(TypeError, match=r"\.numpy\(\)"):
        np.asarray(resident)

    filtered = ridgeline.correlate(resident, KERNEL, device="gpu")
    assert isinstance(filtered, ridgeline.GpuArray)
    assert_allclose(filtered.numpy(), ridgeline.correlate(host, KERNEL, device="cpu"))
    assert float(ridgeline.evaluate("max(x)", x=resident, device="gpu")) == host.max()
    assert (ridgeline.report().operation, ridgeline.report().uploaded_bytes) == ("map", 0)
    assert_allclose(ridgeline.matvec(resident, host[0], device="gpu"), host @ host[0])
    for is_old in (False, True):
        assert_array_equal(ridgeline.evaluate("x", x=Lender(resident, is_old)).numpy(), host)


def test_a_view_keeps_its_memory(gpu):
    part = ridgeline.to_gpu(np.arange(10))[5:]
    pinned = ridgeline.pinned_empty((2, 5), [("a", "i4"), ("b", "f8")])["a"][1]
    gc.collect()
    pinned[:] = part.numpy()
    assert pinned.tolist() == [5, 6, 7, 8, 9]


def test_pinned_arrays_are_known_as_such(gpu, script):
    """In this profile pinned memory crosses the link faster."""
    source = """
        pinned = ridgeline.pinned_empty((1001, 1000))[1:]
        pinned[:] = 1
        for matrix in (pinned, pinned.copy()):
            assert ridgeline.matvec(matrix, matrix[0], device="cpu").tolist() == [1000] * 1000
            print(ridgeline.report().predicted_seconds["gpu"])
        """
    profile = Path(__file__).parents[1] / "profiles/h200-version-1.json"
    pinned, pageable = map(float, script(source, RIDGE_PROFILE=str(profile)).split())
    assert pinned < pageable


def test_out_of_gpu_memory(gpu):
    with pytest.raises(ridgeline.GpuMemoryError, match="out of GPU memory"):
        ridgeline.correlate(np.ones((99, 99)), KERNEL, device="gpu", gpu_memory=1)


def test_without_a_gpu(script):
    source = """
        for call in (lambda: ridgeline.to_gpu([1]), lambda: ridgeline.pinned_empty(1),
                     lambda: ridgeline.matvec([[1]], [1], device="gpu")):
            try:
                call()
            except ridgeline.NoGpuError as error:
                print(str(error)[:13])
        """
    folders = os.environ.get("LD_LIBRARY_PATH", "").split(":")
    without_fake = ":".join(folder for folder in folders if "fake_gpu" not in folder)
    printed = script(source, CUDA_VISIBLE_DEVICES="", LD_LIBRARY_PATH=without_fake)
    assert printed.splitlines() == ["no usable GPU"] * 3
