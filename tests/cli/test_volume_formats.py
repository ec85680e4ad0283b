"""The mesh readers: files as programs write them, and broken ones."""

import random
import subprocess

import numpy as np
import pytest
from image_files import npy
from meshes import BOX, POINTS, QUADS, binary_stl, obj, ply, prism, text_stl

BINARY = ("binary_little_endian", "binary_big_endian")


def with_nan(array, index):
    changed = array.copy()
    changed[index] = np.nan
    return changed


def read_all(ridge, files, status=0):
    for name, data in files.items():
        (ridge.folder / name).write_bytes(data)
    return ridge.records("volume", *files, status=status)


TEXTS = {"stl": text_stl(), "obj": obj(), "ply": ply("ascii")}
SPELLINGS = {
    "plain": lambda text: text,
    "crlf": lambda text: text.replace(b"\n", b"\r\n"),
    "cr": lambda text: text.replace(b"\n", b"\r"),
    "spaced": lambda text: text.replace(b" ", b" \t").replace(b"\n", b" \n\n  "),
    "capitals": bytes.upper,
    "unended": bytes.rstrip,
    "utf8": lambda text: text.decode().encode("utf-8-sig"),
    "utf16": lambda text: text.decode().encode("utf-16"),
    "from_a_page": lambda text: text.replace(b"\n", "\n\u00a0".encode()).replace(
        b"-7", "\u22127".encode()
    ),
    "exponents": lambda text: text.replace(b"5.0", b"+.5E+001"),
}
BACKWARDS = "".join("f " + " ".join(f"{i - 8}/1" for i in quad) + "#!\n" for quad in QUADS).encode()
QUIET = {
    **{
        f"{how}.{kind}": spell(text)
        for how, spell in SPELLINGS.items()
        for kind, text in TEXTS.items()
    },
    **{
        f"{kind}{first}.ply": ply(kind, faces_first=first)
        for kind in (*BINARY, "ascii")
        for first in (0, 1)
    },
    "solid.stl": binary_stl(header=b"solid part\nfacet normal"),
    "marked.stl": binary_stl(header=b"\xff\xfe"),
    "one_line.stl": text_stl().replace(b"\n", b" "),
    "no_normals.stl": text_stl().replace(b"0 0 0", b"-1.#IND nan -nan(ind)"),
    "spaced_ends.stl": text_stl().replace(b"end", b"end "),
    "padded_name.stl": text_stl().replace(b"part", b"part\0\0\0", 1),
    "negative.obj": obj(faces=[]) + BACKWARDS + b"v 9 9 9\nl 1 2\n",
    "faces_first.obj": obj(points=[]) + obj(faces=[]),
    "continued.obj": obj().replace(b"f 1 ", b"f 1 \\\r\n ").replace(b"f 2 ", b"f 2\\\n"),
    "rows.npy": npy(BOX.reshape(-1, 9).astype("f4")),
    "fortran.npy": npy(np.asfortranarray(BOX)),
    "big.npy": npy(BOX.astype(">f8")),
    "stl.obj": binary_stl(),
    "ply.stl": ply(BINARY[0]),
    "obj": obj(),
}
NOTED = {
    "zero.stl": binary_stl(count=0),
    "few.stl": binary_stl(count=5, header=b"solid"),
    "unknown.stl": binary_stl(count=2**32 - 1),
    "tail.stl": binary_stl() + b"end",
    "commas.stl": text_stl().replace(b".", b","),
    "tail.ply": ply("ascii") + b"3 0 1 2\n",
}


@pytest.mark.parametrize("files", [QUIET, NOTED], ids=["quiet", "noted"])
def test_every_spelling_gives_the_box(ridge, files):
    got = {r["file"]: (r["triangles"], r["volume"], r["area"]) for r in read_all(ridge, files)}
    assert got == dict.fromkeys(files, (12, 30, 62))
    warned = [line.split(": ")[2] for line in ridge.stderr.splitlines()]
    assert warned == (list(files) if files is NOTED else [])


PLY_DATA = ply(BINARY[0]).index(b"end_header\n") + 11
BROKEN = {
    "cut.stl": (binary_stl()[:-1], "byte 683: truncated"),
    "cut_between.stl": (binary_stl()[:-50], "byte 634: truncated"),
    "cut_header.stl": (binary_stl()[:83], "byte 83: truncated"),
    "cut_uncounted.stl": (binary_stl(count=0)[:-1], "truncated"),
    "nan.stl": (
        binary_stl(with_nan(BOX, (2, 1, 1))),
        "byte 212: triangle 3 has a coordinate that is not finite",
    ),
    "nan.npy": (
        npy(with_nan(BOX, (1, 0, 2))),
        "byte 216: triangle 2 has a coordinate that is not finite",
    ),
    "nan_text.stl": (
        text_stl(with_nan(BOX, (1, 0, 0))),
        "line 11: the coordinate 'nan' is not a finite",
    ),
    "cut_text.stl": (text_stl()[:-14], "line 85: truncated"),
    "word.stl": (text_stl().replace(b"endloop", b"stop"), "line 7: expected 'vertex' or 'endloop'"),
    "title.stl": (b"My part\n" + text_stl(), "line 1: a text STL begins with 'solid'"),
    "nan.obj": (obj(with_nan(POINTS, (1, 1))), "line 2: the coordinate 'nan' is not a finite"),
    "huge.obj": (obj().replace(b"8.0", b"1e999"), "line 5: the coordinate '1e999' is not a finite"),
    "short.obj": (b"v 1 2\r" + obj(), "line 1: the line ends"),
    "index.obj": (obj(faces=[[0, 1, 8]]), "line 9: the index 9 is out of range"),
    "zero.obj": (obj(faces=[[-1, 0, 1]]), "line 9: the index 0 is out of range"),
    "before.obj": (obj(faces=[[0, 1, -10]]), "line 9: the index -9 is out of range"),
    "wrapped.obj": (obj(faces=[[0, 1, 2**64 + 2]]), "out of range"),
    "cut.obj": (obj()[:-5], "line 14: truncated"),
    "points.obj": (obj(faces=[]), "point cloud"),
    "curved.obj": (obj() + b"surf 0 1 0 1 1 2 3 4\n", "line 15: curved"),
    "points.ply": (ply("ascii", faces=[]), "point cloud"),
    "index.ply": (ply("ascii", faces=[[0, 1, 8]]), "line 25: the index 8 is out of range"),
    "negative.ply": (ply(BINARY[0], faces=[[0, -1, 2]]), f"byte {PLY_DATA + 166}: the index -1"),
    "nan.ply": (
        ply(BINARY[0], with_nan(POINTS, (1, 0))),
        f"byte {PLY_DATA + 29}: a coordinate is not finite",
    ),
    "cut.ply": (ply(BINARY[1])[:-1], "truncated"),
    "cut_header.ply": (ply("ascii")[:50], "truncated"),
    "promise.ply": (ply(BINARY[0]).replace(b"edge 1", b"edge 99999999999999999999"), "truncated"),
    "miscounted.ply": (ply("ascii").replace(b"vertex 8", b"vertex 7"), "line 24"),
    "shape.npy": (npy(POINTS), "(n, 3, 3) or (n, 9)"),
    "integers.npy": (npy(BOX.astype(int)), "float64"),
    "archive.3mf": (b"PK\3\4" + bytes(200), "ZIP archive is truncated"),
    "notes.txt": (b"no mesh here\n", "not STL, OBJ, PLY, OFF, 3MF, glTF or .npy"),
    "empty.stl": (b"", "empty"),
}


def test_each_broken_file_gets_its_cause_and_place(ridge):
    assert not read_all(ridge, {name: data for name, (data, _) in BROKEN.items()}, status=1)
    for line, (name, (_, cause)) in zip(ridge.stderr.splitlines(), BROKEN.items(), strict=True):
        assert line.startswith(f"ridge: {name}: ") and cause in line


def test_raw_records_must_be_whole(ridge):
    message = ridge.refuses("-", "--raw", "f64", command="volume", input=bytes(108))
    assert "byte 108: truncated" in message


def outlines():
    generator = np.random.default_rng(2)
    for corners in (4, 5, 9, 40, 700):
        angles = np.arange(corners) * 2 * np.pi / corners
        yield generator.uniform(0.1, 1, (corners, 1)) * np.c_[np.cos(angles), np.sin(angles)]
    teeth = [(x + dx, y) for x in range(8, -1, -2) for dx, y in ((1, 1), (1, 3), (0, 3), (0, 1))]
    yield np.array([(0, 0), (4, 0), (9, 0), *teeth])
    hole = [(1, 1), (1, 2), (2, 2), (2, 1), (1, 1)]
    yield np.array([(0, 0), (3, 0), (3, 3), (0, 3), (0, 0), *hole])


def test_concave_faces_keep_their_area_from_any_first_corner(ridge):
    turn = np.linalg.qr(np.random.default_rng(3).normal(size=(3, 3)))[0]
    files, expected = {}, []
    for outline in outlines():
        after = np.roll(outline, -1, 0)
        base = (outline[:, 0] * after[:, 1] - outline[:, 1] * after[:, 0]).sum() / 2
        for first in range(min(len(outline), 23)):
            points, faces = prism(np.roll(outline, first, 0))
            for placed in (points, points @ turn * np.linalg.det(turn) + 10):
                files[f"{len(files)}.obj"] = obj(placed, faces)
                expected.append((base, 2 * base + np.hypot(*(after - outline).T).sum()))
    got = [(record["volume"], record["area"]) for record in read_all(ridge, files)]
    np.testing.assert_allclose(got, expected, rtol=1e-11)


def test_a_face_that_is_not_flat_stays_a_fan(ridge):
    points = np.array([[0, 0, 0], [2, 1, 0.5], [4, 0, 0], [2, 3, 0]])
    (got,) = read_all(ridge, {"dart.obj": obj(points, [range(4)])}, status=3)
    assert got["area"] == pytest.approx(np.hypot(2, 1) + 6)


def test_damaged_files_never_crash(ridge):
    generator, samples, names = random.Random(4), list(QUIET.values()), []
    for number in range(1500 if ridge.device == "cpu" else 100):
        data = bytearray(generator.choice(samples))
        for _ in range(generator.randint(1, 3)):
            at, length = generator.randrange(len(data) + 1), generator.choice([0, 1, 1, 4, 999])
            data[at : at + length] = generator.choice(
                [b"", b"\n", b"-", b"9", b"\\", b"\xff", b" "]
            )
        names.append(f"{number}.stl" if number % 2 else str(number))
        (ridge.folder / names[-1]).write_bytes(data)
    for words in ([], ["--weld", "2.5", "--reorient"]):
        command = [ridge.program, "volume", "--device", ridge.device, *words, *names]
        done = subprocess.run(command, cwd=ridge.folder, capture_output=True, timeout=120)
        assert done.returncode == 1
        assert all(line.startswith(b"ridge: ") for line in done.stderr.splitlines())
        assert all(f"{name}: ".encode() in done.stdout + done.stderr for name in names)


def test_long_concave_outlines_keep_their_area(ridge):
    generator = np.random.default_rng(5)
    turns = np.linspace(0.2, 6, 1500)
    arc = np.c_[np.cos(turns), np.sin(turns)]
    teeth = [[2 * i + x, y] for i in range(300) for x, y in ((0, 0), (1, 0), (1, 50), (2, 50))]
    outlines = {
        "star": arc * generator.uniform(0.5, 1, (len(arc), 1)),
        "horseshoe": np.r_[arc, 0.9 * arc[::-1]],
        "comb": np.array([*teeth, [600, 51], [0, 51]], float),
    }
    records = read_all(ridge, {name: obj(*prism(xy.tolist())) for name, xy in outlines.items()})
    for record, xy in zip(records, outlines.values(), strict=True):
        following = np.roll(xy, -1, 0)
        base = (xy[:, 0] * following[:, 1] - xy[:, 1] * following[:, 0]).sum() / 2
        walls = np.hypot(*(following - xy).T).sum()
        assert (record["volume"], record["area"]) == pytest.approx((base, 2 * base + walls), 1e-11)


def test_tilted_faces_with_corners_in_line_keep_their_area(ridge):
    generator = np.random.default_rng(0)
    files, areas = {}, []
    for i in range(300):
        heights = generator.integers(1, 4, 12)
        skyline = [[x + side, heights[x], 0] for x in range(11, -1, -1) for side in (1, 0)]
        points = np.roll([[x, 0, 0] for x in range(13)] + skyline, i, 0)
        tilt = np.linalg.qr(generator.normal(size=(3, 3)))[0]
        files[str(i)] = obj(points @ tilt, [range(len(points))])
        areas.append(heights.sum())
    assert [record["area"] for record in read_all(ridge, files, 3)] == pytest.approx(areas)
