"""ridge why around a running program, which acts out CUDA through tests/fake_cupti."""

import json
import os
import shutil
import signal
import subprocess

import pytest
from conftest import ROOT
from systems import DRIVER, EXE, IS_WINDOWS, posix_only

KERNEL = ["launch", "_Z4blurPKfi", "1000", "256"]


@pytest.fixture
def actor(ridge, monkeypatch, tmp_path_factory):
    folder = ridge.program.parent / "tests" / "fake_cupti"
    if not (folder / f"cuda_actor{EXE}").exists():
        pytest.skip("this build has no tracer")
    scratch = tmp_path_factory.mktemp("scratch")
    monkeypatch.setenv("TMPDIR", str(scratch))
    monkeypatch.setenv("RIDGE_CUPTI", str(folder / DRIVER))
    monkeypatch.setenv("RIDGE_PROFILE", str(ROOT / "tests" / "profiles" / "h200-version-1.json"))
    # A sanitizer would otherwise catch the crashes first.
    monkeypatch.setenv("ASAN_OPTIONS", "handle_segv=0:handle_sigbus=0:handle_sigfpe=0")
    yield str(folder / f"cuda_actor{EXE}")
    assert not list(scratch.iterdir())


def report_on(ridge, *words, status=0, options=()):
    ridge.run("why", "--json", *options, "--", *words, status=status)
    return json.loads(ridge.stderr)


def launches(report):
    return {kernel["name"]: kernel["launches"] for kernel in report["kernels"]}


@posix_only
def test_input_output_and_status_pass_through(ridge, actor):
    script = f'cat; echo "$1" >&2; {actor} start 0 {" ".join(KERNEL)} 7'
    output = ridge.run("why", "--", "sh", "-c", script, "sh", "--json", input=b"\xff\0in", status=7)
    assert output == b"\xff\0in"
    assert ridge.stderr.startswith("--json\nridge why: sh -c 'cat; ")
    assert "1 x  blur\n" in ridge.stderr


@posix_only
def test_the_program_inherits_no_files_or_ignored_signals(ridge, actor):
    # Signals 1 to 28: the C library has its own uses for the higher ones.
    masks = "grep -E 'Sig(Ign|Blk)' /proc/self/status | grep -oE '.{7}$'"
    command = ["sh", "-c", f"ls /proc/self/fd; {masks}"]
    options = ["--save", "trace", "--html", "page", "-o", "report"]
    assert ridge.run("why", *options, "--", *command) == subprocess.check_output(command)


def test_a_saved_trace_replays_alike_without_the_profile(ridge, actor, monkeypatch):
    work = ["--work", "blur:bytes=1e9"]
    live = report_on(ridge, actor, "start", "0", *KERNEL, options=["--save", "t", *work])
    assert launches(live) == {"blur(float const*, int)": 1}
    assert live["floors"][0]["floor_seconds"] == pytest.approx(1e9 / 4.592e12)
    monkeypatch.delenv("RIDGE_PROFILE")
    assert json.loads(ridge.run("why", "--json", "--trace", "t", *work)) == live


def test_another_cards_profile_is_not_used(ridge, actor, monkeypatch):
    monkeypatch.setenv("RIDGE_PROFILE", str(ROOT / "tests" / "profiles" / "consumer.json"))
    report = report_on(ridge, actor, "start", "0", *KERNEL, options=["--work", "blur:bytes=1e9"])
    assert not report["floors"][0]["roof_is_measured"]


@posix_only
def test_children_are_covered_wherever_they_go(ridge, actor):
    child = f"{actor} start 0 {' '.join(KERNEL)}"
    report = report_on(ridge, "sh", "-c", f"cd /; {child} & {child} launch f 1000 256; wait")
    assert report["processes"] == 2
    assert launches(report) == {"blur(float const*, int)": 2, "f": 1}


@posix_only
def test_a_fork_leaves_its_parents_records_alone(ridge, actor, monkeypatch):
    # LeakSanitizer can deadlock in the forked child of a process with threads.
    monkeypatch.setenv("ASAN_OPTIONS", "detect_leaks=0")
    report = report_on(ridge, actor, "start", "0", *KERNEL, "fork", *KERNEL)
    assert launches(report) == {"blur(float const*, int)": 2}
    assert report["notes"] == []


def test_threads(ridge, actor):
    report = report_on(ridge, actor, "start", "0", "threads")
    assert launches(report) == {"threaded": 200}
    assert report["notes"] == []


@posix_only
@pytest.mark.parametrize("number", [signal.SIGSEGV, signal.SIGABRT, signal.SIGTERM])
def test_a_crash_loses_nothing(ridge, actor, number):
    report = report_on(
        ridge, actor, "start", "0", *KERNEL, "raise", f"{number:d}", status=128 + number
    )
    assert (report["launches"], report["signal"]) == (1, number)
    assert report["notes"] == [f"Signal {number:d} ended the program. This is its run until then."]


@posix_only
def test_a_kill_loses_only_the_last_moment(ridge, actor):
    words = ["start", "0", *KERNEL, "sleep", "500", "launch", "late", "1", "2048", "raise", "9"]
    report = report_on(ridge, actor, *words, status=137)
    assert report["launches"] == 1
    assert report["findings"][0]["id"] == "failed_launch"
    assert "ended abruptly" in report["notes"][1]


@posix_only
@pytest.mark.parametrize("how", ["terminal", "kill"])
def test_an_interrupt_still_gives_a_report(ridge, actor, how):
    keyboard, terminal = os.openpty()
    command = [ridge.program, "why", "--json", "--", actor, "start", "0", *KERNEL, "hang"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    process = subprocess.Popen(
        ["env", "--default-signal", "setsid", "--ctty", *command], stdin=terminal, **pipes
    )
    assert process.stdout.readline() == b"ready\n"
    if how == "terminal":
        os.write(keyboard, b"\x03")
    else:
        process.send_signal(signal.SIGINT)
    report = json.loads(process.communicate(timeout=60)[1])
    os.close(keyboard)
    os.close(terminal)
    assert (process.returncode, report["signal"], report["launches"]) == (130, 2, 1)


@pytest.mark.skipif(not IS_WINDOWS, reason="needs Windows")
def test_an_exception_of_windows_loses_nothing(ridge, actor):
    illegal_instruction = 0xC000001D
    report = report_on(ridge, actor, "start", "0", *KERNEL, "trap", status=illegal_instruction)
    assert launches(report) == {"blur(float const*, int)": 1}


def test_a_failed_launch_is_a_finding_unless_the_program_looked(ridge, actor):
    words = ["start", "0", "launch", "_Z3addPf", "4", "2048"]
    (finding,) = report_on(ridge, actor, *words)["findings"]
    assert (finding["id"], finding["kernel"]) == ("failed_launch", "add(float*)")
    assert "grid is 4 and its block 2048, but the limit is 1024" in finding["evidence"]
    checked = report_on(ridge, actor, *words, "check")
    assert checked["findings"] == []
    assert checked["notes"][0].startswith("The program saw this failure")


def test_arguments_and_local_memory_are_recorded(ridge, actor):
    words = ["upload", "8000", "1000", "launch", "spill", "1000", "256"]
    report = report_on(ridge, actor, "start", "0", *words)
    assert "8000 bytes, only the first 1000" in report["hints"][0]["evidence"]
    assert report["kernels"][0]["local_bytes"] == 256


def test_dropped_records_are_stated(ridge, actor):
    report = report_on(ridge, actor, "start", "0", *KERNEL, "drop", "12")
    assert report["dropped_records"] == 12
    assert report["notes"][0].startswith("12 records were dropped")


def test_a_program_that_never_uses_cuda(ridge, actor):
    ridge.run("why", "--", actor, "3", status=3)
    assert ridge.stderr.startswith("ridge: the program never started CUDA")
    assert len(ridge.stderr.splitlines()) == 1
    assert report_on(ridge, actor)["verdict"]["id"] == "no_cuda"


@posix_only
@pytest.mark.parametrize(
    ("variable", "value", "refusal", "message"),
    [
        ("RIDGE_CUPTI", "./libcupti.so", "0", "CUPTI was not found"),
        ("RIDGE_CUPTI", "libm.so.6", "0", "is not that of CUDA 12 or 13"),
        ("FAKE_CUPTI_VERSION", "17", "0", "(version 17) is not that of CUDA 12 or 13"),
        ("FAKE_DRIVER_VERSION", "11080", "0", "is newer than the driver; update"),
        ("UNUSED", "", "39", "another profiler or debugger is attached"),
        ("UNUSED", "", "15", "newer than the driver"),
    ],
)
def test_the_program_runs_on_if_cupti_fails(
    ridge, actor, monkeypatch, variable, value, refusal, message
):
    monkeypatch.setenv(variable, value)
    # The system's CUPTI is tried after one that is too new, and leaks when it is unloaded.
    script = f"ASAN_OPTIONS=detect_leaks=0 {actor} start {refusal} {' '.join(KERNEL)} && echo ran"
    assert ridge.run("why", "--", "sh", "-c", script, status=125) == b"ran\n"
    (line,) = ridge.stderr.splitlines()
    assert message in line


def test_the_cupti_is_one_that_suits_the_driver(ridge, actor, monkeypatch):
    newer = "cupti_new*.dll" if IS_WINDOWS else "libcupti_newer.so"
    folder = os.path.dirname(actor)
    monkeypatch.setenv("RIDGE_CUPTI", f"{folder}/{newer}{os.pathsep}{folder}/{DRIVER}")
    monkeypatch.setenv("FAKE_DRIVER_VERSION", "12040")
    monkeypatch.setenv("FAKE_CUPTI_VERSION", "22")
    assert report_on(ridge, actor, "start", "0", *KERNEL)["launches"] == 1


def test_records_of_an_unknown_cupti_are_not_read(ridge, actor, monkeypatch):
    monkeypatch.setenv("FAKE_DRIVER_VERSION", "14000")
    monkeypatch.setenv("FAKE_CUPTI_VERSION", "140000")
    ridge.run("why", "--", actor, "start", "0", *KERNEL, status=125)
    assert "(version 140000) is not that of CUDA 12 or 13" in ridge.stderr


@posix_only
def test_a_child_that_cannot_be_traced_is_a_note(ridge, actor):
    script = f"{actor} start 39; {actor} start 0 {' '.join(KERNEL)}"
    report = report_on(ridge, "sh", "-c", script)
    assert report["launches"] == 1
    assert "1 of the processes could not be traced" in report["notes"][0]


@posix_only
def test_no_room_for_records_does_not_harm_the_program(ridge, actor):
    script = f"ulimit -f 8; {actor} start 0 {' '.join(KERNEL)} && echo ran"
    assert ridge.run("why", "--", "sh", "-c", script, status=125) == b"ran\n"
    assert "set TMPDIR to a folder with room" in ridge.stderr


@pytest.mark.parametrize("option", ["--save", "--html", "-o"])
def test_a_wrong_path_is_refused_before_the_run(ridge, actor, option):
    assert ridge.run("why", option, "missing/file", "--", "echo", "ran", status=125) == b""
    assert "missing/file: cannot write" in ridge.stderr


@posix_only
def test_a_trace_that_cannot_be_saved_still_gives_its_report(ridge, actor):
    ridge.run("why", "--save", "/dev/full", "--", actor, "start", "0", *KERNEL, status=125)
    assert "No space left" in ridge.stderr
    assert "Where the time went" in ridge.stderr


def test_refusals_to_run(ridge, actor, monkeypatch):
    (ridge.folder / "old").write_text("kept")
    ridge.run("why", "--save", "old", "--", "./missing", status=125)
    assert ridge.stderr == "ridge: ./missing: cannot run: No such file or directory\n"
    assert [path.read_text() for path in ridge.folder.iterdir()] == ["kept"]
    monkeypatch.setenv("CUDA_INJECTION64_PATH", "libother.so")
    assert ridge.run("why", "--", "echo", "ran", status=125) == b""
    assert "another profiler is attached" in ridge.stderr


def test_without_the_tracer_only_replays_work(ridge, actor):
    ridge.run("why", "--save", "trace", "--", actor, "start", "0", *KERNEL)
    (ridge.folder / "bin").mkdir()
    ridge.program = shutil.copy(ridge.program, ridge.folder / "bin")
    ridge.run("why", "--", "true", status=125)
    tracer = "libridgeline_trace.dll" if IS_WINDOWS else "libridgeline_trace.so"
    assert f"{tracer} is missing, so only --trace works" in ridge.stderr
    assert b"1 x  blur" in ridge.run("why", "--trace", "trace")


# ---- --inside -----------------------------------------------------------------------------------

STRIDED = ["launch", "strided", "100000", "256"]
LOAD_LINE = 4  # Of tests/fake_cupti/kernels.cu


@pytest.fixture
def inside(ridge, actor, monkeypatch):
    """Returns the report, and how often the program ran."""
    folder = os.path.dirname(actor)
    if not os.path.exists(f"{folder}/hopper.cubin"):
        pytest.skip("this build has no nvcc")
    monkeypatch.setenv("RIDGE_SANITIZER", f"{folder}/{DRIVER}")

    def run(*words, cubin="hopper", options=("--inside",)):
        monkeypatch.setenv("FAKE_CUBIN", f"{folder}/{cubin}.cubin")
        (ridge.folder / "runs").write_text("")
        report = report_on(ridge, actor, "tally", "start", "0", *words, options=options)
        return report, len((ridge.folder / "runs").read_text())

    return run


def test_a_program_runs_once_unless_asked(inside):
    report, runs = inside(*STRIDED, options=())
    assert (runs, report["findings"], report["next"]["kernel"]) == (1, [], "strided")


@pytest.mark.parametrize("cubin", ["turing", "hopper"])
def test_the_line_is_the_users_and_not_that_of_a_header(inside, cubin):
    report, runs = inside("launch", "first", "1", "32", *STRIDED * 12, cubin=cubin)
    finding = report["findings"][0]
    assert (finding["id"], finding["line"]) == ("uncoalesced", LOAD_LINE)
    assert finding["file"].endswith("tests/fake_cupti/kernels.cu")
    assert finding["source"].startswith("return fmaxf(__ldg(")
    assert "Threads are 128 bytes apart" in finding["evidence"]
    assert (report["launches"], report["processes"], report["next"]) == (13, 1, None)
    assert (runs, report["notes"]) == (2, [])


def test_without_line_information_there_is_an_offset(inside):
    finding = inside(*STRIDED, cubin="plain")[0]["findings"][0]
    assert (finding["file"], finding["line"], finding["offset"] % 16) == (None, None, 0)
    assert finding["offset"] > 0
    assert "add -lineinfo" in finding["evidence"]


def test_a_debug_build_is_named_without_patches(inside, monkeypatch):
    monkeypatch.setenv("FAKE_PATCH_REFUSAL", "1")
    report, runs = inside(*STRIDED, cubin="debug")
    assert (report["findings"][0]["id"], runs, report["notes"]) == ("debug_build", 2, [])


def test_instructions_are_counted_only_where_accesses_leave_the_time_unexplained(
    inside, monkeypatch
):
    report, runs = inside("launch", "looping", "1000", "256")
    assert (runs, report["notes"], report["floors"][0]["flops"] > 0) == (3, [], True)
    monkeypatch.setenv("FAKE_COUNTERS_REFUSAL", "35")
    report, runs = inside("launch", "looping", "1000", "256")
    assert report["floors"][0]["standing"] == "unknown"
    assert "this user may not use the GPU's counters" in report["notes"][0]


@pytest.mark.parametrize(
    ("variable", "value", "note"),
    [
        ("RIDGE_SANITIZER", "./missing.so", "the Compute Sanitizer API was not found"),
        ("RIDGE_SANITIZER", "libm.so.6", "the Compute Sanitizer API was not found"),
        ("FAKE_SANITIZER_REFUSAL", "14", "refused with error 14"),
        ("FAKE_PATCH_REFUSAL", "12", "strided could not be patched (the sanitizer's error 12)"),
    ],
)
def test_what_cannot_be_looked_into_keeps_its_other_findings(
    inside, monkeypatch, variable, value, note
):
    monkeypatch.setenv(variable, value)
    report, _ = inside("launch", "strided", "100000", "8")
    assert [finding["id"] for finding in report["findings"]] == ["partial_warps"]
    (only,) = report["notes"]
    assert note in only


@pytest.mark.parametrize(("cluster", "is_split"), [("0", True), ("2", False)])
def test_a_long_launch_is_patched_in_few_blocks_if_they_are_independent(
    inside, monkeypatch, cluster, is_split
):
    monkeypatch.setenv("FAKE_KERNEL_MICROSECONDS", "5000")
    monkeypatch.setenv("FAKE_CLUSTER_WIDTH", cluster)
    report, _ = inside(*STRIDED * 2)
    assert (report["floors"][0]["is_estimate"], report["notes"]) == (is_split, [])


def test_a_generic_access_gets_one_patch(inside):
    report, _ = inside("launch", "generic", "100000", "256")
    assert report["floors"][0]["is_estimate"] is False
    assert not [note for note in report["notes"] if "another status" in note]


def test_a_graphs_capture_is_left_alone(inside):
    report, _ = inside("capture", "1", *STRIDED, "capture", "0")
    assert "strided was not looked into" in report["notes"][0]
    report, _ = inside("capture", "1", *STRIDED, "capture", "0", *STRIDED * 3)
    assert report["findings"][0]["id"] == "uncoalesced"


def test_library_kernels_need_no_second_run(inside):
    report, runs = inside("launch", "ampere_sgemm", "1000", "256")
    assert (runs, "nothing to look into" in report["notes"][0]) == (1, True)


@posix_only
def test_the_output_appears_once_and_a_file_is_read_again(ridge, inside, actor):
    inside(*STRIDED)
    (ridge.folder / "input").write_text("skipped\nread\n")
    script = f"tee -a seen; echo noise >&2; {actor} start 0 {' '.join(STRIDED)} 3"
    command = [ridge.program, "why", "--inside", "-o", "report", "--", "sh", "-c", script]
    with open(ridge.folder / "input", "rb", buffering=0) as file:
        file.seek(len("skipped\n"))
        done = subprocess.run(command, stdin=file, capture_output=True, cwd=ridge.folder)
    assert (done.returncode, done.stdout, done.stderr) == (3, b"read\n", b"noise\n")
    assert (ridge.folder / "seen").read_text() == "read\nread\n"


@posix_only
def test_a_second_run_that_ends_otherwise_is_a_note(ridge, inside, actor):
    inside(*STRIDED, options=())
    script = f"{actor} tally start 0 {' '.join(STRIDED)}; test $(wc -c <runs) = 2"
    report = report_on(ridge, "sh", "-c", script, options=["--inside"])
    assert ((ridge.folder / "runs").read_text(), report["exit_status"]) == ("...", 0)
    assert "ended with another status" in report["notes"][0]
