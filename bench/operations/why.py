"""ridge why: what tracing costs, a million launches, and the programs of examples/slow, each with
its first finding. Their traces are left in build/slow/traces."""

import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from bench.machine import COMMAND, Processor
from bench.operations.csv_query import peak_megabytes
from bench.results import Result, WrongResult

ROOT = Path(__file__).resolve().parents[2]
EXAMPLES, BUILT = ROOT / "examples" / "slow", ROOT / "build" / "slow"
TRACES = BUILT / "traces"
SAMPLES = 3

# What each slow version's first finding must be.
PROGRAMS = {
    "convolution": "partial_warps",
    "tetrahedra": "partial_warps",
    "filters": "round_trips",
    "distance": "copies_dominate",
    "matvec": "small_copies",
}
MISTAKES = {
    "few_blocks": "few_blocks",
    "odd_block": "partial_warps",
    "one_warp": "occupancy_block",
    "shared": "occupancy_shared",
    "registers": "occupancy_registers",
    "spills": "local_memory",
    "failed_launch": "failed_launch",
    "tiny_kernels": "tiny_kernels",
    "synchronising": "frequent_waits",
    "allocating": "allocation_loop",
    "pageable": "pageable_copies",
    "no_sizeof": "missing_sizeof",
}
SCRIPTS = {
    "torch_item": "frequent_waits",
    "torch_rows": "tiny_kernels",
    "torch_loader": "gpu_idle",
    "cupy_round_trip": "round_trips",
    "cupy_compile": "repeated_compilation",
    "numba_one_block": "few_blocks",
    "torch_starved": "gpu_idle",
    "torch_recompile": "repeated_compilation",
}
# The same with --inside.
KERNELS = {
    **dict.fromkeys(["structs", "rows", "cupy_strided", "triton_columns"], "uncoalesced"),
    **dict.fromkeys(["dot", "norms"], "serial_section"),
    **dict.fromkeys(["kinds", "outliers"], "divergence"),
    **dict.fromkeys(["total", "histogram"], "atomic_contention"),
    **dict.fromkeys(["tile", "history"], "bank_conflicts"),
    **dict.fromkeys(["window", "product"], "repeated_loads"),
    **dict.fromkeys(["power", "literals", "numba_doubles"], "double_math"),
}

Command = list[str | Path]


def execute(command: Command) -> tuple[float, float]:
    """The seconds that the program prints, if it does, and those of the whole command."""
    with tempfile.TemporaryDirectory() as empty_cache:
        started = time.perf_counter()
        output = subprocess.check_output(command, env={**os.environ, "CUPY_CACHE_DIR": empty_cache})
        return float(output.split()[0] if output else 0) / 1e3, time.perf_counter() - started


def traced(name: str, command: Command, *options: str) -> Command:
    files: Command = ["--save", TRACES / f"{name}.trace", "-o", TRACES / f"{name}.json"]
    return [COMMAND, "why", "--json", *options, *files, "--", *command]


def report_of(name: str) -> Any:
    return json.loads((TRACES / f"{name}.json").read_text())


def overhead(where: str, manner: str) -> Result:
    command: Command = [BUILT / "launches", "10000", "100", manner]
    runs = [(*execute(command), *execute(traced(manner, command))) for _ in range(SAMPLES)]
    loop, whole, traced_loop, traced_whole = map(statistics.median, zip(*runs, strict=True))
    result = Result(f"why: 10,000 kernels of 100 us, {manner}", where, traced_whole)
    for part, share in ("loop", traced_loop / loop - 1), ("command", traced_whole / whole - 1):
        outcome = "met" if share <= 0.1 else "MISSED"
        result.notes.append(f"tracing adds {share:.1%} to the {part} [target 10%: {outcome}]")
    return result


def million(where: str, manner: str) -> Result:
    execute(traced("million", [BUILT / "launches", "1000000", "0", manner]))
    trace = TRACES / "million.trace"
    replay = [str(COMMAND), "why", "--trace", str(trace), "-o", os.devnull]
    seconds, megabytes = execute([*replay])[1], peak_megabytes(replay)
    size = trace.stat().st_size / 1e6
    trace.unlink()
    report = report_of("million")
    if report["launches"] != 1_000_001 or report["dropped_records"]:
        raise WrongResult(f"the trace of a million launches has {report['launches']}")
    outcome = "met" if seconds <= 2 and megabytes <= 200 else "MISSED"
    note = f"{megabytes:.0f} MB for a trace of {size:.0f} MB [target 2 s, 200 MB: {outcome}]"
    return Result(f"why: a million launches, {manner}", where, seconds, [note])


def example(where: str, name: str, version: str, cause: str, command: Command) -> Result:
    """Only the five programs are timed again without the tracer, which saves minutes."""
    label, command = f"{name}_{version}", [*command, version]
    seconds = execute(traced(label, command))[0]
    if name in PROGRAMS:
        seconds = execute(command)[0]
    report = report_of(label)
    found = [finding["id"] for finding in report["findings"] + report["hints"]]
    is_right = found[:1] == [cause] if version == "slow" else cause not in found
    if version == "serial":
        is_right = report["next"] is not None
    notes = [f"{', '.join(found) or 'no findings'} [{'met' if is_right else 'MISSED'}]"]
    shares = [floor["share_of_roof"] for floor in report["floors"]]
    notes += [f"{share:.0%} of its roof" for share in shares if share]
    return Result(f"why: {name} {version}", where, seconds or report["account"]["kernels"], notes)


def kernel(where: str, name: str, cause: str, command: Command) -> Result:
    alone = execute([*command, "slow"])[1]
    whole = execute(traced(f"{name}_slow", [*command, "slow"], "--inside"))[1]
    execute(traced(f"{name}_cured", [*command, "cured"], "--inside"))
    slow, cured = report_of(f"{name}_slow"), report_of(f"{name}_cured")
    before, after = (report["kernels"][0]["seconds"] for report in (slow, cured))
    found = [finding["id"] for finding in slow["findings"]]
    is_right = found[:1] == [cause] and not cured["findings"]
    saving = slow["findings"][0]["estimated_saving_seconds"] if found else 0
    notes = [
        f"{', '.join(found) or 'no findings'} [{'met' if is_right else 'MISSED'}]",
        f"estimated {1e3 * saving:.3g} ms, saved {1e3 * (before - after):.3g} ms",
        f"{whole:.1f} s for a program of {alone:.1f} s "
        f"[target 3x + 2 s: {'met' if whole <= 3 * alone + 2 else 'MISSED'}]",
    ]
    return Result(f"why --inside: {name}", where, before, notes)


def kernels(where: str) -> Iterator[Result]:
    for name, cause in KERNELS.items():
        package, _, rest = name.partition("_")
        if not rest:
            yield kernel(where, name, cause, [BUILT / "inside", name])
        elif find_spec(package):
            yield kernel(where, name, cause, [sys.executable, EXAMPLES / f"{name}.py"])


def examples(where: str) -> Iterator[Result]:
    for name, cause in PROGRAMS.items():
        for version in "slow", *["serial"] * (name == "matvec"), "cured", "ridgeline":
            yield example(where, name, version, cause, [BUILT / name])
    for name, cause in MISTAKES.items():
        for version in "slow", "cured":
            yield example(where, name, version, cause, [BUILT / "mistakes", name])
    for name, cause in SCRIPTS.items():
        package = name.split("_")[0]
        if not find_spec(package):
            print(f"{package} is not installed, so {name}.py is left out", flush=True)
            continue
        for version in "slow", "cured":
            yield example(where, name, version, cause, [sys.executable, EXAMPLES / f"{name}.py"])


def run(cpus: list[Processor], gpu: Processor | None) -> Iterator[Result]:
    if not gpu:
        return
    if not shutil.which("nvcc"):
        print("nvcc is not installed, so there are no programs to trace", flush=True)
        return
    subprocess.run(["make", "-s", "-j4", "-C", EXAMPLES], check=True)
    source = Path(__file__).with_name("launches.cu")
    subprocess.run(["nvcc", "-O3", "-arch=native", source, "-o", BUILT / "launches"], check=True)
    TRACES.mkdir(exist_ok=True)
    subprocess.run([COMMAND, "machine"], stdout=subprocess.DEVNULL, check=True)
    for manner in "queue", "wait":
        yield overhead(gpu.name, manner)
        yield million(gpu.name, manner)
    yield from examples(gpu.name)
    yield from kernels(gpu.name)
