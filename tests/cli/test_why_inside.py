"""What ridge why finds inside kernels, in traces that --inside recorded on a card."""

import random
import shutil
import struct

import pytest
import traces
from conftest import ROOT
from reports import Page, ids
from traces import recorded, rewritten

EXAMPLES = "examples/slow"

# Each slow version's cause, a part of the line at fault, and a part of the evidence.
CAUSES = {
    "structs": ("uncoalesced", "particles[i].mass *", "72 bytes apart; 12% of the bytes fetched"),
    "rows": ("uncoalesced", "sum += matrix[row * columns", "2048 bytes apart"),
    "triton_columns": ("uncoalesced", "values = tl.load(", "131072 bytes apart"),
    "cupy_strided": ("uncoalesced", None, "16384 bytes apart"),
    "dot": ("serial_section", "sum += products[i]", "1 of a block's 1024 threads"),
    "norms": ("serial_section", "squares += row[i]", "1 of a block's 256 threads"),
    "kinds": ("divergence", "x = ", "8 of a warp's 32 lanes"),
    "outliers": ("divergence", "x * 0.5f + weights[i]", "after the branch on line 48"),
    "total": (
        "atomic_contention",
        "atomicAdd(total,",
        "about 2.11 million atomic updates to 1 address",
    ),
    "histogram": ("atomic_contention", "atomicAdd(&bins[int(", "to about 6"),
    "tile": ("bank_conflicts", "= tile[threadIdx.x][row]", "32-way conflict"),
    "history": ("bank_conflicts", "history[threadIdx.x]", "16-way conflict"),
    "window": ("repeated_loads", "sum += image[", "loads each byte 22"),
    "product": ("repeated_loads", "sum += a[row * ORDER + k]", "MB are distinct"),
    "power": ("double_math", "sqrt(pow(", "it calls pow in double"),
    "literals": ("double_math", "0.01 * (1.0 - x * x)", "compute in f64"),
    "numba_doubles": ("double_math", "math.pow(values[i]", "it calls pow in double"),
}


@pytest.fixture(autouse=True)
def sources(ridge):
    """The traces name another checkout's files."""
    shutil.copytree(ROOT / EXAMPLES, ridge.folder / EXAMPLES)


def check_saving(slow, cured):
    """By the share of a typical launch, since other programs were using the card."""
    measured = 1 - cured["floors"][0]["launch_seconds"] / slow["floors"][0]["launch_seconds"]
    estimated = slow["findings"][0]["estimated_saving_seconds"] / slow["kernels"][0]["seconds"]
    assert measured / 2 <= estimated <= min(2 * measured, 1)


@pytest.mark.parametrize("name", CAUSES)
def test_the_cause_comes_first_at_its_line_and_the_cure_has_no_finding(why, name):
    cause, line, evidence = CAUSES[name]
    slow, cured = why(recorded(f"{name}_slow")), why(recorded(f"{name}_cured"))
    first = slow["findings"][0]
    assert first["id"] == cause
    # CuPy compiles from a file that it then deletes.
    assert line in first["source"] if line else (first["line"], first["source"]) == (3, None)
    assert evidence in first["evidence"]
    assert first["before"] != first["after"]
    assert slow["floors"][0]["standing"] in ("far", "between")
    assert ids(cured) == []
    assert cured["floors"][0]["standing"] in ("near", "between")
    check_saving(slow, cured)


@pytest.mark.parametrize("name", ["window", "tile"])
def test_a_debug_build(why, name):
    debug = why(recorded(f"{name}_debug"))
    assert ids(debug) == ["debug_build"]
    check_saving(debug, why(recorded(f"{name}_slow" if name == "window" else f"{name}_cured")))


@pytest.mark.parametrize(
    ("name", "cause", "line"),
    [
        ("convolution_inside", "repeated_loads", "sum += image[row * SIDE + column];"),
        ("matvec_inside", "serial_section", "sum += products[i];"),
        ("filters_inside", "uncoalesced", "r.valid = stage == 0"),
    ],
)
def test_the_longest_kernels_cause_is_given_whatever_else_takes_time(why, name, cause, line):
    (finding,) = (f for f in why(recorded(name))["findings"] if f["line"])
    assert (finding["id"], line in finding["source"]) == (cause, True)


@pytest.mark.parametrize(
    ("name", "limit"),
    [
        ("nbody", "arithmetic"),
        ("heat", "memory"),
        ("product_cured", "shared_memory"),
        ("tetrahedra_inside", "memory"),  # Its threads are 36 bytes apart, which costs it nothing.
    ],
)
def test_a_kernel_near_its_roof_gets_no_finding(why, name, limit):
    report = why(recorded(name))
    floor = report["floors"][0]
    assert (ids(report), floor["standing"], floor["limit"]) == ([], "near", limit)
    assert (floor["ncu"], report["notes"]) == (None, [])


@pytest.mark.parametrize("name", ["cublas", "convolution_ridgeline"])
def test_library_kernels_get_no_suspicion(why, name):
    report = why(recorded(name))
    assert (ids(report), report["floors"][0]["ncu"], report["next"]) == ([], None, None)
    assert "from a tuned library" in report["floors"][0]["advice"]


def test_bytes_and_flops_are_measured(why):
    floor = why(recorded("product_slow"))["floors"][0]
    assert floor["bytes"] == pytest.approx(3 * 4 * 1024**2, rel=0.05)
    assert floor["flops"] == pytest.approx(2 * 1024**3, rel=0.02)
    assert why(recorded("structs_slow"))["floors"][0]["bytes"] == pytest.approx(12 * 2**23, 0.05)


def test_examples_are_in_the_kernels_language(why):
    assert "float32(0.5)" in why(recorded("numba_doubles_slow"))["findings"][0]["after"]
    assert "tl.load" in why(recorded("triton_columns_slow"))["findings"][0]["after"]


def test_a_stencil_and_a_reduction_are_offered_their_one_line_forms(why):
    assert "ridge map 'u + k*(u[-1,0]" in why(recorded("window_slow"))["findings"][0]["fix"]
    assert "sum(x*x, axis=1)" in why(recorded("norms_slow"))["findings"][0]["fix"]


def without_counts(name):
    return rewritten(recorded(name), lambda k, body: None if k == traces.EXECUTIONS else body)


@pytest.mark.parametrize("name", [name for name in CAUSES if name != "kinds"])
def test_causes_that_need_no_counters(why, name):
    assert ids(why(without_counts(f"{name}_slow")))[0] == CAUSES[name][0]
    assert ids(why(without_counts(f"{name}_cured"))) == []


def test_divergence_between_accesses_is_admitted_to_be_unseen_without_counters(why):
    report = why(without_counts("kinds_slow"))
    assert (ids(report), report["floors"][0]["standing"]) == ([], "unknown")
    assert "where divergence does not show" in report["notes"][0]


def test_the_text_and_the_page_show_the_source(ridge):
    path = traces.FOLDER / "dot_slow.trace.xz"
    text = ridge.run("why", "--trace", path, "--html", "page").decode()
    assert "inside/serial.cu:13\n       sum += products[i];\n" in text
    assert "   Before: if (threadIdx.x == 0)\n" in text
    page = Page((ridge.folder / "page").read_text())
    assert "for (int i = 0; i < blockDim.x; i++)" in page.text
    assert "%            sum += products[i];" in page.text


def renamed(path, size):
    def change(kind, body):
        if kind == traces.INSTRUCTION:
            return body[:20] + struct.pack("<Q", size)
        return path.encode() if kind == traces.NAME and b"serial.cu" in body else body

    return rewritten(recorded("dot_slow"), change)


def test_only_source_files_as_they_were_compiled_are_quoted(ridge, why):
    text = "<script>\x1b\n" * 20
    for name in "private.txt", "edited.cu":
        (ridge.folder / name).write_bytes(text.encode())
    assert why(renamed("private.txt", len(text)))["findings"][0]["source"] is None
    assert why(renamed("edited.cu", len(text) + 1))["findings"][0]["source"] is None
    finding = why(renamed("edited.cu", len(text)), "--html", "page")["findings"][0]
    assert finding["source"] == "<script>?"
    assert "script" not in Page((ridge.folder / "page").read_text()).tags


def test_a_reader_that_knows_only_the_first_run_sees_the_same_times(why):
    data = recorded("rows_slow")
    first = why(rewritten(data, lambda kind, body: None if kind >= traces.INSIDE else body))
    assert (first["account"], first["kernels"]) == (why(data)["account"], why(data)["kernels"])


@pytest.mark.parametrize("name", ["kinds_slow", "power_slow", "histogram_slow", "dot_slow"])
def test_wild_numbers_still_give_a_report(why, name):
    generator = random.Random(name)
    names = {traces.SAMPLE: {0}, traces.INSTRUCTION: {8, 12}, traces.EXECUTIONS: {0}}

    def change(kind, body):
        body, at = bytearray(body), 4 * generator.randrange(len(body) // 4)
        if (kind >= traces.INSIDE or kind == traces.CARD) and at not in names.get(kind, ()):
            struct.pack_into("<I", body, at, generator.choice([0, 1, 16, 400, 2**31, 2**32 - 1]))
        return bytes(body)

    data = recorded(name)
    for _ in range(15):
        assert why(rewritten(data, change), "--html", "page")["launches"] >= 50
