"""Medians after warm-up, in seconds."""

import statistics
import time
from collections.abc import Callable

Work = Callable[[], object]

# Other libraries' thread pools spin for a while after a call, and would take cores from the next.
SETTLE_SECONDS = 0.15
SAMPLING_SECONDS = 0.3
LEAST_SAMPLES = 3


def _median(sample: Callable[[], float]) -> float:
    time.sleep(SETTLE_SECONDS)
    sample()
    samples: list[float] = []
    deadline = time.perf_counter() + SAMPLING_SECONDS
    while len(samples) < LEAST_SAMPLES or time.perf_counter() < deadline:
        samples.append(sample())
    return statistics.median(samples)


def wall(work: Work) -> float:
    def sample() -> float:
        started = time.perf_counter()
        work()
        return time.perf_counter() - started

    return _median(sample)


def events(work: Work, calls: int = 10) -> float:
    """GPU time for each of `calls` back-to-back calls on the default stream."""
    import cupy

    start, end = cupy.cuda.Event(), cupy.cuda.Event()

    def sample() -> float:
        work()  # One call ahead, so that the first event does not wait for the host.
        start.record()
        for _ in range(calls):
            work()
        end.record()
        end.synchronize()
        return float(cupy.cuda.get_elapsed_time(start, end)) * 1e-3 / calls

    return _median(sample)
