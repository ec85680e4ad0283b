"""ridge volume: its results, options and exit statuses."""

import io
import json
from pathlib import Path

import numpy as np
import pytest
from meshes import BOX, binary_stl, obj, text_stl

CASES = json.loads(Path(__file__).with_name("volume_cases.json").read_text())


def measure(ridge, data, *words, **how):
    (record,) = ridge.records("volume", "-", *words, input=data, **how)
    return record


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])
def test_values_from_exact_arithmetic(ridge, case):
    path, expected = ridge.folder / f"mesh{case['suffix']}", case["expect"]
    path.write_bytes(case["text"].encode())
    (got,) = ridge.records("volume", path, status=3 if expected["volume"] is None else 0)
    assert bool(ridge.stderr) == case["warns"]
    for key, value in expected.items():
        if isinstance(value, float | list):
            bound = case["tolerance"] * np.abs(value).max()
            np.testing.assert_allclose(got[key], value, rtol=0, atol=bound, err_msg=key)
        else:
            assert got[key] == value, key


def test_the_line_of_text(ridge):
    line = ridge.compute("volume", "-", "--density", "2", input=obj())
    assert line == (
        b"standard input: volume 30, mass 60, area 62, size 2 x 3 x 5, centroid (2, 3.5, 5.5), "
        b"12 triangles\n"
    )


def test_scale_and_density(ridge):
    got = measure(ridge, obj(), "--scale", "2", "--density", "0.5", "--verify")
    assert (got["volume"], got["mass"], got["area"]) == (240, 120, 248)
    assert (got["bounds"], got["centroid"]) == ([[2, 4, 6], [6, 10, 16]], [4, 7, 11])
    np.testing.assert_allclose(got["inertia"], 16 * np.diag([85, 72.5, 32.5]), atol=1e-10)


def test_an_open_mesh_says_what_to_try(ridge):
    cracked = BOX.copy()
    cracked[3, 1] += 1e-7
    got = measure(ridge, text_stl(cracked), status=3)
    assert (got["closed"], got["boundary_edges"]) == (False, 4)
    assert got["volume"] is got["mass"] is got["centroid"] is got["inertia"] is None
    assert "open: 4 edges" in ridge.stderr and "--weld" in ridge.stderr
    measure(ridge, text_stl(cracked), "--weld", "1e-8", status=3)
    assert "larger --weld" in ridge.stderr
    assert measure(ridge, text_stl(cracked), "--weld", "1e-6")["volume"] == pytest.approx(30)
    assert "welded 1 vertex" in ridge.stderr


def test_a_miswound_mesh_says_what_to_try(ridge):
    mixed = np.concatenate([BOX[:1], BOX[1:, ::-1]])
    got = measure(ridge, binary_stl(mixed), status=3)
    assert (got["closed"], got["oriented"], got["miswound_edges"]) == (True, False, 3)
    assert "--reorient" in ridge.stderr
    assert measure(ridge, binary_stl(mixed), "--reorient")["volume"] == 30
    assert "flipped 11 triangles" in ridge.stderr


def test_bodies_are_oriented_and_listed(ridge):
    pair = binary_stl(np.concatenate([BOX, BOX * [-2, 1, 1]]))
    got = measure(ridge, pair, "--repeat", "2", "--verify")
    assert (got["volume"], got["signed_sum"]) == (90, -30) and "1 shell is inside" in ridge.stderr
    assert [(body["volume"], body["inside_out"]) for body in got["bodies"]] == [
        (30, False),
        (60, True),
    ]
    assert b", 2 bodies, 24 triangles" in ridge.compute("volume", "-", input=pair)
    got = measure(ridge, pair, "--signed")
    assert (got["volume"], got["bodies"]) == (-30, None) and "negative" in ridge.stderr


def test_bodies_that_overlap_have_no_volume(ridge):
    pair = binary_stl(np.concatenate([BOX + 50, BOX, BOX + 1]))
    got = measure(ridge, pair, status=3)
    assert (got["volume"], got["closed"], got["oriented"]) == (None, True, True)
    assert [body["overlaps"] for body in got["bodies"]] == [None, 2, 1]
    assert "triangles 13 and 25 overlap" in ridge.stderr
    assert b"no volume (bodies overlap)" in ridge.compute("volume", "-", input=pair, status=3)
    assert measure(ridge, pair, "--signed")["volume"] == 90


def test_a_crack_of_one_unit_in_f32_is_welded_even_in_text(ridge):
    cracked = (BOX / 7).astype(np.float32)
    cracked[3, 1] = np.nextafter(cracked[3, 1], np.float32(9))
    printed = np.char.mod("%.9g", cracked).astype(float)
    for data in (binary_stl(cracked), text_stl(printed)):
        got = measure(ridge, data)
        assert (got["volume"], got["welded_vertices"]) == (pytest.approx(30 / 343), 1)
        assert "note" in ridge.stderr and "welded 1 vertex" in ridge.stderr
        measure(ridge, data, "--signed", status=3)


@pytest.mark.parametrize("form", ["signed", "absolute", "determinant"])
def test_each_needs_no_closed_mesh(ridge, noise, form):
    corners = noise((301, 3, 3), "f8")
    words = ["--each", "each.npy", "--each-as", form, "--origin", "1, -2,3.5", "--scale", "2"]
    (got,) = ridge.records("volume", ridge.save("soup.npy", corners), *words)
    d = np.linalg.det(2 * (corners - [1, -2, 3.5]))
    expected = {"signed": d / 6, "absolute": abs(d) / 6, "determinant": d}[form]
    np.testing.assert_allclose(np.load(ridge.folder / "each.npy"), expected, rtol=0, atol=1e-6)
    assert (got["volume"], got["signed_sum"]) == (None, pytest.approx(d.sum() / 6, rel=1e-11))


def test_each_alone_goes_to_standard_output(ridge):
    volumes = np.load(io.BytesIO(ridge.compute("volume", "-", "-o", "-", input=obj())))
    np.testing.assert_allclose(volumes, np.linalg.det(BOX) / 6)


@pytest.mark.parametrize("kind", ["f32", "f64"])
def test_a_soup_of_raw_records(ridge, noise, kind):
    corners = noise((5000, 3, 3), kind.replace("f", "float"))
    got = measure(ridge, corners.tobytes(), "--raw", kind, "--soup", "--repeat", "2")
    volumes = np.linalg.det(corners.astype(float)) / 6
    assert got["triangles"] == 5000 and "volume" not in got and not ridge.stderr
    assert got["signed_sum"] == pytest.approx(volumes.sum(), rel=1e-11)
    assert got["absolute_sum"] == pytest.approx(abs(volumes).sum(), rel=1e-13)


def test_a_bad_file_does_not_stop_the_others(ridge):
    files = {"open.stl": binary_stl(BOX[1:]), "cut.stl": binary_stl()[:-9], "box.obj": obj()}
    for name, data in files.items():
        (ridge.folder / name).write_bytes(data)
    got = ridge.records("volume", "absent.stl", *files, status=1)
    assert [(r["file"], r["volume"]) for r in got] == [("open.stl", None), ("box.obj", 30)]
    assert len(ridge.stderr.splitlines()) == 3
    ridge.compute("volume", "open.stl", "box.obj", status=3)


def test_pieces_give_the_bits_of_the_whole(ridge, noise):
    if ridge.device == "gpu" and not Path("/dev/nvidiactl").exists():
        pytest.skip("too slow for the fake GPU")
    corners = (BOX + noise((6000, 1, 1, 3), "f8")).reshape(-1, 3, 3)
    keys = ("triangles", "volume", "area", "centroid", "inertia", "bounds")
    streamed = measure(ridge, text_stl(corners), "--signed", "--threads", "1")
    (whole,) = ridge.records(
        "volume", ridge.save("boxes.npy", corners), "--signed", "--repeat", "2"
    )
    assert [streamed[key] for key in keys] == [whole[key] for key in keys]
    assert whole["volume"] == pytest.approx(6000 * 30, rel=1e-12)
    assert measure(ridge, text_stl(corners[:-1]), "--signed", status=3)["boundary_edges"] == 3


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("--density 0", "--density"),
        ("--scale -1", "--scale"),
        ("--weld nan", "--weld"),
        ("--origin 1,2", "three numbers"),
        ("--origin 1,2,3,4", "three numbers"),
        ("--each-as absolute", "needs --each"),
        ("--each out.png", ".npy"),
        ("--each out.npy other.stl", "one mesh"),
        ("--each a.npy -o b.npy", "give one"),
        ("--soup --density 2", "no mass"),
    ],
)
def test_wrong_usage(ridge, words, cause):
    assert cause in ridge.refuses("box.stl", *words.split(), command="volume", status=2)


def test_a_failure_leaves_no_output(ridge):
    huge = text_stl(1e200 * BOX)
    message = ridge.refuses("-", "--each", "out.npy", command="volume", input=huge)
    assert "triangle 1 " in message and "overflow" in message
