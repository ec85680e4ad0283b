"""ridge why --trace: traces from a real card, made-up ones, and damaged ones."""

import gzip
import lzma
import random
import struct

import pyarrow as pa
import pytest
import traces
from reports import Page, ids
from traces import ALLOCATE, DOWN, FREE, LOAD, STARTUP, UP, WAIT, Trace, record, recorded

# Each slow version's first finding, and the kernel or call that it names.
CAUSES = {
    "convolution": ("partial_warps", "blur(float const*, float*)"),
    "tetrahedra": ("partial_warps", "staged_volumes("),
    "filters": ("round_trips", "cudaMemcpy"),
    "distance": ("copies_dominate", "cudaMemcpy"),
    "matvec": ("small_copies", "cudaMemcpy"),
    "few_blocks": ("few_blocks", "scale("),
    "odd_block": ("partial_warps", "scale("),
    "one_warp": ("occupancy_block", "scale("),
    "shared": ("occupancy_shared", "scale("),
    "registers": ("occupancy_registers", "hoard<200>"),
    "spills": ("local_memory", "count_in_array("),
    "failed_launch": ("failed_launch", "scale("),
    "tiny_kernels": ("tiny_kernels", "scale("),
    "synchronising": ("frequent_waits", "cudaDeviceSynchronize"),
    "allocating": ("allocation_loop", "cudaMalloc"),
    "pageable": ("pageable_copies", "cudaMemcpy"),
    "no_sizeof": ("missing_sizeof", "cudaMalloc"),
    "torch_item": ("frequent_waits", "at::native::reduce_kernel"),
    "torch_rows": ("tiny_kernels", "at::native::vectorized_elementwise_kernel"),
    "torch_loader": ("gpu_idle", ""),
    "cupy_round_trip": ("round_trips", "cudaMemcpy"),
    "cupy_compile": ("repeated_compilation", "shift"),
    "numba_one_block": ("few_blocks", "increment"),
}


def repeated(times, step, **card):
    trace = Trace(**card)
    for i in range(times):
        step(trace, i)
    return trace


@pytest.mark.parametrize("name", CAUSES)
def test_the_first_finding_is_the_cause_and_the_cure_removes_it(why, name):
    cause, subject = CAUSES[name]
    slow = why(recorded(f"{name}_slow"))
    first = (slow["findings"] + slow["hints"])[0]
    assert first["id"] == cause
    assert subject in f"{first['kernel']} {first['call']}"
    savings = [finding["estimated_saving_seconds"] or 0 for finding in slow["findings"]]
    assert savings == sorted(savings, reverse=True)
    assert max(savings, default=0) < slow["wall_seconds"]
    assert cause not in ids(why(recorded(f"{name}_cured")))


@pytest.mark.parametrize(
    "name", ["torch_matmul", "torch_resnet", "torch_graph", "ridge_conv", "convolution_cured"]
)
def test_a_healthy_program_gets_no_findings(why, name):
    assert ids(why(recorded(name))) == []


@pytest.mark.parametrize("name", ["tiny_kernels", "cupy_round_trip"])
def test_a_loop_of_steps_is_offered_its_one_line_form(why, name):
    assert "--steps 1000 --update u" in why(recorded(f"{name}_slow"))["findings"][0]["fix"]


def test_start_up_is_the_verdict_when_it_dwarfs_the_work(why):
    report = why(recorded("ridge_conv"))
    assert report["verdict"]["id"] == "startup"
    assert report["account"]["startup"] > 0.5 * report["wall_seconds"]


def test_a_kernel_of_unknown_arithmetic_is_not_judged_but_offered_a_look_inside(ridge, why):
    report = why(recorded("matvec_serial"))
    (floor,) = report["floors"]
    assert (floor["standing"], floor["share_of_roof"], floor["ncu"]) == ("unknown", None, None)
    assert floor["bytes"] == 8192 * 1024 * 4 + 1024 * 4 + 8192 * 8
    assert report["next"]["kernel"].startswith("serial_product(")
    text = ridge.run("why", "--trace", "-", input=recorded("matvec_serial")).decode()
    assert text.endswith(f"again:\n   ridge why --inside -- {report['command']}\n")
    report = why(recorded("synchronising_cured"), "--work", "scale:bytes=33554432")
    (floor,) = report["floors"]
    assert (floor["standing"], floor["ncu"], report["next"]) == ("near", None, None)
    assert "as fast as the memory allows" in floor["advice"]
    assert why(recorded("torch_matmul"))["next"] is None


def test_slow_copies_do_not_hide_the_longest_kernel(why):
    report = why(Trace().copy(UP, 10**9, 150_000).kernel("k", 5000, threads=1))
    assert ids(report) == ["copies_dominate", "partial_warps"]
    assert report["floors"][0]["kernel"] == "k"


def test_a_starved_training_loop_is_not_blamed_on_its_tiny_kernels(why):
    first = why(recorded("torch_starved_slow"))["findings"][0]
    assert (first["id"], "num_workers" in first["fix"]) == ("gpu_idle", True)
    assert 12 * 32 * 0.02 <= first["estimated_saving_seconds"] < 15.2


def test_a_few_long_pauses_are_named_before_a_far_smaller_finding(why):
    def step(trace, i):
        trace.host(3_000_000 if i % 1000 == 500 else 20).kernel("k", 3)

    report = why(repeated(3000, step))
    assert ids(report) == ["gpu_idle", "tiny_kernels"]
    assert report["findings"][0]["estimated_saving_seconds"] == pytest.approx(9)


def test_the_verdict_names_what_dwarfs_the_first_finding(why):
    trace = Trace().host(5_000_000).kernel("k", 5000, threads=1)
    assert "in this run 5 s go to the host alone" in why(trace)["verdict"]["text"]


def test_torch_compile_recompiling_for_each_shape(why):
    report = why(recorded("torch_recompile_slow"))
    first = report["findings"][0]
    assert (first["id"], first["count"]) == ("repeated_compilation", 8)
    assert "dynamic=True" in first["fix"]
    assert report["account"]["compilation"] > 4


def test_advice_is_in_the_terms_of_the_framework(why):
    trace = Trace().kernel("void at::native::fill<4>(int)", 5)
    for _ in range(1000):
        trace.host(10).copy(DOWN, 4, 7)
    first = why(trace)["findings"][0]
    assert (first["id"], ".item()" in first["fix"]) == ("small_copies", True)
    assert "cudaMemcpy2D" not in first["fix"]
    assert "cudaMemcpy2D" in why(recorded("matvec_slow"))["findings"][0]["fix"]


def test_a_launch_that_the_program_checked_and_a_copy_that_it_did_not(why):
    assert "failed_launch" not in ids(why(recorded("checked_failures")))
    first = why(recorded("failed_copy"))["findings"][0]
    assert (first["id"], first["call"]) == ("failed_call", "cudaMemcpy")


def test_real_child_processes(why):
    report = why(recorded("children"))
    assert (report["processes"], report["launches"]) == (2, 10)


def test_a_real_refusal_because_of_another_tool(ridge):
    ridge.run("why", "--trace", "-", input=recorded("sanitizer"), status=1)
    assert "another profiler or debugger is attached" in ridge.stderr


def test_a_real_crash_and_a_real_interrupt(why):
    crash, interrupt = why(recorded("crash")), why(recorded("interrupt"))
    assert (crash["signal"], crash["launches"], ids(crash)) == (11, 5, ["few_blocks"])
    assert (interrupt["signal"], ids(interrupt)) == (2, ["few_blocks"])


def test_the_account_of_a_known_run(why):
    trace = Trace().host(99).call("cuInit", STARTUP, 300).call("cudaMalloc", ALLOCATE, 40)
    trace.host(500).call("cuModuleLoadData", LOAD, 10).copy(UP, 10**5, 50)
    trace.kernel("a", 1000).host(-600).kernel("b", 1000).copy(DOWN, 10**5, 60)
    account = {key: round(seconds * 1e6) for key, seconds in why(trace)["account"].items()}
    assert account == {
        **{"startup": 300, "compilation": 510, "allocation": 40, "upload": 50, "kernels": 1402},
        **{"gpu_copies": 0, "download": 60, "calls": 2, "host": 100, "tracing": 0},
    }


@pytest.mark.parametrize(
    ("launch", "expected", "saving"),
    [
        ({"threads": 8}, ["partial_warps"], 0.75),
        ({"threads": 48}, ["partial_warps"], 0.25),
        ({"threads": 1000}, [], None),
        ({"blocks": 20}, ["few_blocks"], 0.8),
        ({"blocks": 80}, [], None),
        ({"registers": 255}, ["occupancy_registers"], 5 / 12),
        ({"registers": 128}, [], None),
        ({"registers": 255, "blocks": 100}, [], None),
        ({"shared": 60_000}, ["occupancy_shared"], 5 / 12),
        ({"threads": 32}, ["occupancy_block"], 1 / 3),
        ({"local": 64}, ["local_memory"], 0.25),
        ({"local": 40}, [], None),
    ],
)
def test_launch_shapes(why, launch, expected, saving):
    report = why(Trace().kernel("mine", 100_004, **launch))
    assert ids(report) == expected
    if saving:
        assert report["findings"][0]["estimated_saving_seconds"] == pytest.approx(0.1 * saving)
    if "few_blocks" not in expected:
        assert ids(why(Trace().kernel("cutlass::Kernel<x>", 100_004, **launch))) == []


def test_a_bad_launch_that_takes_little_of_the_time_is_left_alone(why):
    assert ids(why(Trace().kernel("bad", 1000, threads=1).kernel("good", 100_000))) == []


def test_small_grids_that_run_side_by_side_fill_the_gpu(why):
    trace = repeated(8, lambda t, i: t.host(-10_000 * (i > 0)).kernel("k", 10_000, blocks=20))
    assert ids(why(trace)) == []


def test_a_pipeline_over_two_streams_makes_no_round_trips(why):
    def loop(streams):
        def step(trace, i):
            trace.copy(UP, 10**7, 1000, i % streams).kernel("k", 2000)
            trace.copy(DOWN, 10**7, 1000, i % streams)

        return ids(why(repeated(10, step)))

    assert (loop(1), loop(2)) == (["round_trips"], [])


def test_waits_matter_only_after_short_kernels(why):
    def loop(length):
        return repeated(500, lambda t, _: t.kernel("k", length).call("sync", WAIT, 10))

    assert (ids(why(loop(20))), ids(why(loop(1000)))) == (["frequent_waits"], [])


def test_what_happens_once_is_no_finding(why):
    trace = repeated(20, lambda t, i: t.call("cudaMalloc", ALLOCATE, 1000, 99, 256 * (i + 1)))
    trace.kernel("warm", 100).host(10**6).kernel("k", 5000)
    for i in range(20):
        trace.call("cudaFree", FREE, 1000, 0, 256 * (i + 1))
    report = why(trace)
    assert (ids(report), report["verdict"]["id"]) == ([], "host")


@pytest.mark.parametrize(
    ("copies", "expected"),
    [([(0, 1000)], "an eighth"), ([(0, 2000)], "a quarter"), ([(0, 2000), (2000, 2000)], None)],
)
def test_the_sizeof_hint(why, copies, expected):
    trace = Trace().call("cudaMalloc", ALLOCATE, 5, 8000, 4096)
    for offset, size in copies:
        trace.copy(UP, size, 5, address=4096 + offset)
    hints = [hint["evidence"].split("exactly ")[1] for hint in why(trace)["hints"]]
    assert hints == ([f"{expected}."] if expected else [])


@pytest.mark.parametrize(
    ("name", "ratio", "expected"),
    [("k(double*)", 64, ["slow_f64"]), ("k(double*)", 2, []), ("double_it(float*)", 64, [])],
)
def test_the_hint_on_doubles(why, name, ratio, expected):
    assert ids(why(Trace(f32_per_f64=ratio).kernel(name, 5000))) == expected


@pytest.mark.parametrize(
    ("failure", "words"),
    [
        (("cudaLaunchKernel", 9, (0, 1, 1), (32, 1, 1)), "no size may be 0"),
        (("cudaLaunchKernel", 9, (1, 70000, 1), (32, 1, 1)), "at most 65535"),
        (("cudaLaunchKernel", 1, (1, 1, 1), (32, 1, 1), 60000), "cudaFuncSetAttribute"),
        (("cudaMalloc", 2, (0, 0, 0), (0, 0, 0), 2**50), f"It asked for {2**50} bytes"),
        (("cudaDeviceSynchronize", 700), "illegal address"),
    ],
)
def test_failures_are_explained_and_come_first(why, failure, words):
    trace = Trace().kernel("k", 5000, threads=1).failure(*failure)
    assert words in why(trace)["findings"][0]["evidence"]
    assert ids(why(trace.data(exit_status=1))) == ["partial_warps"]


@pytest.mark.parametrize(
    ("kernel", "work", "limit", "share", "standing"),
    [
        ("ns::k(float*)", "ns::k:bytes=1e8", "memory", 0.1, "far"),
        ("ns::k(float*)", "k:bytes=9e8,flops=1e9", "memory", 0.9, "near"),
        ("ns::k(float*)", "k:FLOPS=4e9, bytes=1000", "arithmetic", 0.4, "between"),
        ("ns::k(double*)", "k:flops=8e7", "arithmetic", 0.8, "near"),
        ("ns::k(float*)", "k:bytes=5e9", "memory", 5, "unknown"),
    ],
)
def test_floors_from_work(why, kernel, work, limit, share, standing):
    trace = Trace().kernel(kernel, 1000).kernel(kernel, 1000).kernel("kk()", 2100)
    floor = why(trace, "--work", work)["floors"][0]
    assert (floor["kernel"], floor["limit"], floor["standing"]) == (kernel, limit, standing)
    assert floor["share_of_roof"] == pytest.approx(share)
    assert floor["most_saving_seconds"] == pytest.approx(max(0, 0.002 * (1 - share)))
    assert not floor["is_estimate"]


def test_a_floor_without_measurements_says_so(why):
    report = why(
        Trace(is_measured=False).kernel("k", 1000), "--work=k:bytes=32e6", "--work=x:flops=1"
    )
    assert report["floors"][0]["share_of_roof"] == pytest.approx(0.1)
    assert "nominal 320 GB/s" in report["floors"][0]["evidence"]
    assert report["notes"] == ["--work names 'x', but no such kernel ran."]


def test_a_floor_from_the_buffers(why):
    def judged(size):
        report = why(Trace().call("cudaMalloc", ALLOCATE, 5, size, 4096).kernel("k", 1000))
        return report["floors"][0]["standing"], report["verdict"]["id"]

    assert judged(9 * 10**8) == ("near", "healthy")
    assert judged(2 * 10**8) == ("unknown", "healthy")
    assert judged(10**5) == ("unknown", "healthy")


def test_buffers_that_a_kernel_cannot_have_touched_give_no_floor(why):
    (floor,) = why(Trace().call("cudaMalloc", ALLOCATE, 5, 10**10, 4096).kernel("k", 1000))[
        "floors"
    ]
    assert (floor["standing"], floor["bytes"]) == ("unknown", None)


@pytest.mark.parametrize(
    ("seconds", "outcome"),
    [("1", "wins"), (".4", "could_win"), ("0.2", "only_without_startup"), ("5e-3", "cannot_win")],
)
def test_against_the_cpu(why, seconds, outcome):
    trace = Trace().call("cuInit", STARTUP, 300_000).copy(UP, 10**8, 50_000).kernel("k", 500_000)
    cpu = why(trace.host(10**6), "--cpu-time", seconds)["cpu"]
    assert (cpu["outcome"], cpu["least_copy_seconds"]) == (outcome, pytest.approx(0.01))


def test_names_stay_text(ridge, why):
    name = "</code><script>alert(1)</script>' onclick='x' \"&amp; $(id) %s%n é"
    trace = Trace().kernel(name.encode() + b"\x1b[2J\xff\n", 5000, threads=1)
    report = why(trace, "--html", "page.html", "--work", "script:bytes=1")
    assert report["findings"][0]["kernel"] == f"{name}?[2J??"
    assert report["floors"][0]["ncu"].endswith("regex:")
    page = Page((ridge.folder / "page.html").read_text())
    assert name in page.text
    assert "svg" in page.tags
    assert not page.tags & {"script", "link", "img"}
    assert not page.attributes & {"onclick", "src", "href"}
    assert b"\x1b" not in ridge.run("why", "--trace", "-", input=trace.data())


def test_the_text_report(ridge):
    (ridge.folder / "t").write_bytes(recorded("convolution_slow"))
    text = ridge.run("why", "--trace", "t").decode()
    assert "Verdict: Blocks are smaller than a warp." in text
    assert "1. Blocks are smaller than a warp\n   Kernel: blur\n   Its blocks have 1 thread" in text
    assert "Estimated saving: " in text
    assert ridge.run("why", "--trace", "t", "-o", "report") == b""
    assert (ridge.folder / "report").read_text() == text


def test_later_additions_to_the_format_are_skipped(why):
    data = recorded("convolution_slow")
    grown = [record(999, b"new")]
    for kind, body in traces.records(data):
        padded = body.ljust(256, b"\0") + b"more"
        grown.append(record(kind, padded))
    assert why(traces.PREAMBLE + b"".join(grown)) == why(data)


@pytest.mark.parametrize("command", ["xz", "zstd", "gzip"])
def test_compressed_traces(ridge, why, command):
    data = recorded("matvec_slow")
    codec = {"xz": lzma.compress, "zstd": lambda b: pa.compress(b, "zstd", asbytes=True)}
    pack = codec.get(command, gzip.compress)
    assert why(pack(data[:1001]) + pack(data[1001:])) == why(data)
    packed = pack(recorded("convolution_slow"))
    for size in 10, len(packed) // 2, len(packed) - 1:
        ridge.run("why", "--trace", "-", input=packed[:size], status=1)
        assert "truncated" in ridge.stderr
    ridge.run("why", "--trace", "-", input=packed[:40] + bytes(9) + packed[49:], status=1)
    ridge.run("why", "--trace", "-", input=pack(pack(data)), status=1)
    assert "it is not a trace" in ridge.stderr


def test_a_truncated_trace(ridge):
    data = recorded("convolution_slow")
    for size in 0, 7, 24, 26, len(data) // 2, len(data) - 8, len(data) - 1:
        assert ridge.run("why", "--trace", "-", input=data[:size], status=1) == b""
        assert "the trace is truncated" in ridge.stderr


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"{}\n", "it is not a trace"),
        (traces.PREAMBLE[:16] + struct.pack("<II", 2, 0), "has version 2"),
        (traces.PREAMBLE + record(traces.END), "describes no run"),
        (traces.PREAMBLE + record(traces.KERNEL), "belongs to no process"),
        (traces.PREAMBLE + record(traces.RUN), "times are impossible"),
        (traces.PREAMBLE + b"\x06\x00\x03\x00", "kind or size is impossible"),
        (Trace().data() * 2, "more follows its end"),
        (Trace().data()[:-8] + record(traces.CALL, b"\1" * 36), "index is out of range"),
        (Trace().data()[:-8] + record(traces.PROCESS) * 65536, "at most 65536 processes"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_damaged_traces(ridge, data, message):
    ridge.run("why", "--trace", "-", "--html", "page", input=data, status=1)
    (line,) = ridge.stderr.splitlines()
    assert message in line
    assert not list(ridge.folder.iterdir())


def test_wild_numbers_still_give_a_report(why):
    """Every field but the heads, the names' numbers and the run's times takes extreme values."""
    generator = random.Random(1)
    names = {traces.CALL: {20}, traces.KERNEL: {20}, traces.FAILURE: {12, 16}}
    for _ in range(30):
        changed = [traces.PREAMBLE]
        for kind, body in traces.records(recorded("allocating_slow")):
            body = bytearray(body)
            at = 4 * generator.randrange(len(body) // 4)
            if kind >= traces.CARD and at not in names.get(kind, ()):
                struct.pack_into("<I", body, at, generator.choice([0, 1, 2**31, 2**32 - 1]))
            changed.append(record(kind, bytes(body)))
        assert why(b"".join(changed), "--html", "page", "--cpu-time", "1")["launches"] == 100


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ([], "either a program"),
        (["--trace", "t", "--", "true"], "either a program"),
        (["--trace", "t", "--save", "u"], "saved already"),
        (["--trace", "t", "--inside"], "is for running a program"),
        (["--trace", "t", "-o", "./t"], "would be written over"),
        (["--trace", "t", "--html", "-"], "would be written over"),
        (["--trace", "t", "--cpu-time", "0"], "above 0"),
        (["program", "--device", "gpu"], "after --"),
        *(
            (["--trace", "t", "--work", work], "--work takes KERNEL:bytes=N,flops=N")
            for work in ["k", "k:", ":bytes=1", "k:bytes=-1", "k:bytes=nan", "k:bytes=1,", "k:b=1"]
        ),
    ],
)
def test_wrong_usage(ridge, words, message):
    (ridge.folder / "t").write_bytes(Trace().data())
    ridge.run("why", *words, status=2)
    assert message in ridge.stderr
