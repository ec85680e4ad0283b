"""Threads, signals, fork and exit."""

import os
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import ridgeline

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX")


class Stop(Exception):
    pass


def endless_call():
    """Hours of arithmetic, in little memory."""
    ridgeline.ssim(*[np.broadcast_to(1.0, (1 << 20, 1 << 20))] * 2, range=1, device="cpu")


def test_other_threads_run_and_ctrl_c_interrupts():
    """The timer's thread can send the signal only if the call has released the GIL."""
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Timer(0.2, signal.raise_signal, (signal.SIGINT,)).start()
    with pytest.raises(KeyboardInterrupt):
        endless_call()
    signal.signal(signal.SIGINT, previous)
    assert ridgeline.matvec([[2]], [3]) == 6


@posix_only
def test_a_signal_handler_may_call_the_library():
    seen = []

    def handler(*_):
        seen.append(ridgeline.evaluate("sum(x)", x=np.arange(4)))
        if len(seen) == 2:
            raise Stop
        signal.setitimer(signal.ITIMER_REAL, 0.01)

    previous = signal.signal(signal.SIGALRM, handler)
    signal.setitimer(signal.ITIMER_REAL, 0.01)
    with pytest.raises(Stop):
        endless_call()
    signal.signal(signal.SIGALRM, previous)
    assert seen == [6, 6] and ridgeline.report().operation == "ssim"


def test_threads_share_expressions_but_not_reports(random, device):
    scale, image = ridgeline.Expression("x * k"), random.random((90, 90))
    blurred = ridgeline.correlate(image, "box:5", device=device)

    def work(k):
        if k % 2:
            assert_array_equal(scale(x=image, k=k, device=device), image * k)
        else:
            assert_array_equal(ridgeline.correlate(image, "box:5", device=device), blurred)
        time.sleep(0)
        return ridgeline.report().operation

    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(work, range(2, 202))) == ["conv", "map"] * 100


def test_an_array_outlives_its_thread(gpu):
    with ThreadPoolExecutor(1) as pool:
        resident = pool.submit(ridgeline.to_gpu, [1, 2]).result()
    assert resident.numpy().tolist() == [1, 2]


@posix_only
def test_fork_and_exit_while_a_thread_is_in_a_call(script):
    source = """
        import threading, time
        image = np.broadcast_to(1.0, (1 << 20, 1 << 20))
        busy = lambda: ridgeline.ssim(image, image, range=1, device="cpu")
        threading.Thread(target=busy, daemon=True).start()
        total = lambda: ridgeline.evaluate("sum(x)", x=np.ones(1 << 21), device="cpu")
        total(), time.sleep(0.05)
        if not os.fork():
            print(total())
            sys.exit()
        print(os.wait()[1])
        """
    assert script(source).split() == ["2097152.0", "0"]


@posix_only
@pytest.mark.parametrize("start", ["ridgeline.to_gpu([1])", "__import__('cupy').ones(1)"])
def test_fork_after_cuda_has_started(start, gpu, script):
    if "cupy" in start:
        pytest.importorskip("cupy")
    source = f"""
        resident, image = {start}, np.ones((1500, 1500), "f4")
        if not os.fork():
            print(ridgeline.correlate(image, np.eye(9), expected_calls=10**6)[9, 9])
            print(ridgeline.report().device)
            try:
                ridgeline.correlate(image, np.eye(9), device="gpu")
            except ridgeline.NoGpuError as error:
                print(error, flush=True)
            sys.exit() if isinstance(resident, ridgeline.GpuArray) else os._exit(0)
        print(os.wait()[1], ridgeline.matvec([[2]], resident, device="gpu").shape)
        """
    value, device, reason, parent = script(source).splitlines()
    assert (value, device, parent) == ("9.0", "cpu", "0 (1,)")
    assert "forked after CUDA had started" in reason


def test_only_numpy_is_needed(script):
    source = """
        ridgeline.query("GET ALL FROM input", {"a": ["x"]}).__arrow_c_stream__()
        print(*{"pyarrow", "pandas", "torch", "cupy", "jax", "dask"} & set(sys.modules))
        """
    assert script(source) == ""


def test_no_call_imports(script):
    """A child that was forked during another thread's import would wait for its lock for ever."""
    source = """
        import contextlib
        image, rows = np.ones((12, 12)), {"a": [2, 1], "name": ["x", None]}
        sys.addaudithook(lambda event, words: event == "import" and print(words[0]))
        ridgeline.correlate([[2**60, 2]], image > 0, type="i8"), str(ridgeline.report())
        ridgeline.convolve(image.astype("f2"), "box:3"), ridgeline.ssim(image, image, range=1)
        ridgeline.evaluate("x + y", x=memoryview(image), y=image.astype(">f4"))
        ridgeline.solve([[2]], [1]), ridgeline.mesh_properties([[0.0] * 9])
        ridgeline.query("GET name, a % 0 FROM input ORDER BY a", rows).__arrow_c_stream__()
        for wrong in (image * 1j, image[None], [2**53 + 1]):
            with contextlib.suppress(TypeError, ValueError):
                ridgeline.correlate(wrong, [1])
        with contextlib.suppress(ValueError):
            ridgeline.correlate(image, [1], border=image)
        """
    assert script(source) == ""


def test_nvidia_wheels_are_found(script, tmp_path):
    folder, *names = {
        "posix": ("lib", "libnvrtc.so.13", "libcupti.so.13"),
        "nt": ("bin/x86_64", "nvrtc64_130_0.dll", "cupti64_13.dll"),
    }[os.name]
    folder = tmp_path / "nvidia/cu13" / folder
    folder.mkdir(parents=True)
    for name in names:
        (folder / name).touch()
    source = "print(os.environ['RIDGE_NVRTC'].split(os.pathsep)[0], os.environ['RIDGE_CUPTI'])"
    path = os.pathsep.join([str(tmp_path), os.environ["PYTHONPATH"]])
    printed = script(source, PYTHONPATH=path, RIDGE_NVRTC=None, RIDGE_CUPTI="mine")
    nvrtc, cupti = printed.rsplit(maxsplit=1)
    assert (Path(nvrtc), cupti) == (folder / names[0], "mine")
