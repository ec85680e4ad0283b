"""The limits of docs/limits.md, and headers that promise too much, in 2 GB of address space."""

import io
import struct
import subprocess

import numpy as np
import pytest
import tifffile
from image_files import npy, npy_with_header, pillow, png, tiff
from meshes import binary_stl, obj, ply, prism
from systems import IS_WINDOWS, limited
from tables import ALL

MIB = 1 << 20
SMALL = np.zeros((8, 8), "u1")


@pytest.fixture
def capped(ridge):
    """How to run under the cap, unless AddressSanitizer's reservations do not fit in it."""
    cap = limited("RLIMIT_AS", 2 * 10**9)
    probe = subprocess.run([ridge.program, "--version"], capture_output=True, **cap)
    return {} if b"Sanitizer" in probe.stderr else cap


def array_header(descr, shape):
    return npy_with_header(f"{{'descr': {descr}, 'fortran_order': False, 'shape': {shape}}}")


def huge_jpeg(**how):
    return pillow(SMALL, "JPEG", **how).replace(b"\x08\0\x08\0\x08\x01", b"\x08\xff\0\xff\0\x01")


def huge_tiff(width, **how):
    data = io.BytesIO(tiff(SMALL, **how))
    with tifffile.TiffFile(data) as file:
        file.pages[0].tags["ImageWidth"].overwrite(width)
    return data.getvalue()


def header_of(columns):
    return ",".join(f"c{i}" for i in range(columns)) + "\n"


def ply_with(lines):
    return ply("ascii").replace(b"end_header", lines.encode() + b"end_header")


def zigzag(corners):
    return obj(*prism([[i, i % 2] for i in range(corners - 2)] + [[corners, 5], [0, 5]]))


IMAGE = ("conv", "input", "box:1", "-o", "out.npy")
KERNEL = ("conv", "small.npy", "input", "-o", "out.npy")
MATRIX = ("matvec", "input", "small.npy")
MESH = ("volume", "input")
TABLE = ("query", "input", ALL)
VIDEO = ("ssim", "input", "input")
MARKET = "%%MatrixMarket matrix "

# Each is a command, what makes its input, and words of its error.
PROMISES = {
    "png": (IMAGE, lambda: png(SMALL, 8, 0, claimed_shape=(2**31 - 1, 2**31 - 1)), "promises"),
    "png under the cap": (IMAGE, lambda: png(SMALL, 8, 0, claimed_shape=(4000, 4000)), "promises"),
    "jpeg": (IMAGE, huge_jpeg, "promises"),
    "progressive jpeg": (IMAGE, lambda: huge_jpeg(progressive=True), "promises"),
    "tiff": (IMAGE, lambda: huge_tiff(2**30), "promises"),
    "deflated tiff": (IMAGE, lambda: huge_tiff(2**30, compression="zlib"), "promises"),
    "tiled tiff": (IMAGE, lambda: huge_tiff(2**30, tile=(16, 16)), "TIFF"),
    "lzma tiff": (IMAGE, lambda: huge_tiff(2**20, compression="lzma"), "cannot decode"),
    "npy": (IMAGE, lambda: array_header("'<f8'", (2**20, 2**20)), "promises"),
    "npy overflow": (IMAGE, lambda: array_header("'<f8'", (2**32, 2**32)), "overflow"),
    "npy header": (IMAGE, lambda: b"\x93NUMPY\2\0\xff\xff\xff\xff{", "truncated"),
    "records": (TABLE, lambda: array_header("[('a', '<f8')]", (2**40,)), "promises"),
    "market array": (MATRIX, lambda: MARKET + "array real general\n50000 50000\n1\n", "promises"),
    "market entries": (
        MATRIX,
        lambda: MARKET + f"coordinate real general\n8 8 {2**40}\n1 1 1\n",
        "promises",
    ),
    "stl": (("volume", "-"), lambda: binary_stl(count=2**32 - 2), "truncated"),
    "ply": (
        MESH,
        lambda: ply("binary_big_endian").replace(b"edge 1", b"edge 4000000000"),
        "promises",
    ),
    "y4m": (VIDEO, lambda: "YUV4MPEG2 W1000000 H1000000\nFRAME\nx", "cannot hold"),
}
LIMITS = {
    "axes": (IMAGE, lambda: npy(np.ones([1] * 9)), "the limit is 8"),
    "sparse matrix": (
        MATRIX,
        lambda: MARKET + f"coordinate real general\n{2**31} 8 1\n1 1 1\n",
        "2147483647",
    ),
    "jpeg side": (
        ("conv", "input", "box:1", "-o", "out.jpg"),
        lambda: npy(np.zeros((1, 65501), "u1")),
        "65500",
    ),
    "weights": (KERNEL, lambda: npy(np.ones((1, 2**24 + 1), "u1")), "16777216"),
    "named kernel": (("conv", "small.npy", "box:4097", "-o", "out.npy"), str, "4096"),
    "window": (("ssim", "small.npy", "small.npy", "--window", "box:1025"), str, "1024"),
    "stride": (("ssim", "small.npy", "small.npy", "--stride", "65"), str, "at most 64"),
    "threads": ((*IMAGE, "--threads", "1025"), lambda: npy(SMALL), "1024"),
    "brackets": (KERNEL, lambda: "[" * MIB + "1", "three deep"),
    "frame side": (VIDEO, lambda: "YUV4MPEG2 W1048577 H1\n", "1048576"),
    "y4m line": (VIDEO, lambda: "YUV4MPEG2 " + "X" * 4096 + "\n", "longer than 4096"),
    "columns": (TABLE, lambda: header_of(16385), "the limit is 16384"),
    "csv header": (TABLE, lambda: "x" * (3 * MIB) + "\n1\n", "2 MiB"),
    "row": (TABLE, lambda: "a,b\n1," + "x" * (17 * MIB), "limit of 16 MiB"),
    "closed quote": (
        TABLE,
        lambda: 'a,b\n1,"' + "x\n" * (9 * MIB) + '"\n',
        "line 2: the row is longer",
    ),
    "chars": ((*TABLE, "--schema", "a:char[2097152]"), str, "'a' is char[2097152], but the limit"),
    "open quote": (TABLE, lambda: 'a,b\n1,"' + "1,2\n" * (5 * MIB), "line 2: a quote is unclosed"),
    "record": ((*TABLE, "--schema", "a:char[16777216],b:u8"), str, "16 MiB"),
    "npy record": (TABLE, lambda: array_header("[('a', '|S16777217')]", (0,)), "16 MiB"),
    "npy fields": (TABLE, lambda: array_header("[('a', '|u1', (16385,))]", (0,)), "16384"),
    "npy nesting": (
        TABLE,
        lambda: array_header("[('a', " * 18 + "'|u1'" + ")]" * 18, (0,)),
        "more than 16 deep",
    ),
    "npy name": (TABLE, lambda: array_header(f"[('{'a' * 1025}', '|u1')]", (0,)), "1024 bytes"),
    "npy list": (TABLE, lambda: b"\x93NUMPY\2\0" + struct.pack("<I", 5 * MIB), "4 MiB"),
    "query text": (("query", "input", ALL + " " * 65536), str, "65536"),
    "nesting": (("map", "(" * 201 + "1" + ")" * 201), str, "200 deep"),
    "levels": (("map", "+".join(["a"] * 502)), str, "500 levels"),
    "terms": (("map", "(" * 30 + "a" + " IN (1,2))" * 30), str, "200000 terms"),
    "corners": (MESH, lambda: zigzag(10001), "the limit is 10000"),
    "ply elements": (MESH, lambda: ply_with("element e 0\n" * 62), "64 elements"),
    "ply properties": (MESH, lambda: ply_with("property int p\n" * 1024), "1024 properties"),
}
USAGE = {"stride", "threads", "record", "query text", "nesting", "levels", "terms"}


@pytest.mark.parametrize("name", PROMISES | LIMITS)
def test_refused_with_the_cause(ridge, capped, name):
    if IS_WINDOWS and name == "query text":
        pytest.skip("no command line is that long")
    (command, *words), make, cause = (PROMISES | LIMITS)[name]
    data = make()
    data = data.encode() if isinstance(data, str) else data
    (ridge.folder / "input").write_bytes(data)
    ridge.save("small.npy", SMALL)
    ridge.device = "cpu"
    how = {"status": 2 if name in USAGE else 1, "input": data if "-" in words else b"", **capped}
    assert cause in ridge.refuses("--threads", "2", *words, command=command, **how)


def run_query(ridge, *words, **how):
    return ridge.run("query", *words, "--device", "cpu", "--threads", "2", **how).decode()


@pytest.mark.parametrize(
    "make",
    [
        lambda: header_of(16384) + ",".join(["x"] * 16384) + "\n",
        lambda: 'a,b\n1,"' + "x\n" * (7 * MIB) + '"\n' + "2,y\n" * 50_000,
    ],
    ids=["columns", "row"],
)
def test_tables_within_the_limits_pass(ridge, capped, make):
    text = make()
    is_same = run_query(ridge, "-", ALL, input=text.encode(), **capped) == text
    assert is_same


@pytest.mark.parametrize(
    ("query", "last_line"),
    [
        ("GET s FROM input WHEN s < 'x0000001'", "x0000000"),
        ("GET max(s) FROM input", "x0299999"),
        ("GET s FROM input ORDER BY s DESC LIMIT 2", "x0299998"),
    ],
)
def test_streaming_queries_do_not_hold_the_rows(ridge, capped, query, last_line):
    padding = "-" * 200
    (ridge.folder / "t.csv").write_text(
        "s\n" + "".join(f"x{i:07}{padding}\n" for i in range(300_000))
    )
    how = limited("RLIMIT_DATA", 56 * MIB) if capped else {}  # Less than the file.
    assert run_query(ridge, "t.csv", query, **how).splitlines()[-1] == last_line + padding
