"""ridge volume: OFF, 3MF and glTF."""

import numpy as np
import pytest
from meshes import POINTS, QUADS, off
from scenes import FACES, Gltf, assembly, mesh_object, model, package
from systems import posix_only


def measure(ridge, data, *words):
    (record,) = ridge.records("volume", "-", *words, input=data)
    return record


def refusal(ridge, data):
    return ridge.refuses("-", command="volume", input=data)


@pytest.mark.parametrize(
    "data",
    [
        off(),
        off("OFF"),
        off("# by a program\n\nOFF # and a remark\n").replace(b"\n", b"\r\n"),
        off("COFF\n", " 255 0 0 255"),
        off("stcnoff\n", " 0.5 0.5 0.5 # red"),
        off(faces=[*QUADS, [0, 1]]) + b"0 1\n",
        off().decode().encode("utf-16"),
    ],
    ids=range(7),
)
def test_off(ridge, data):
    got = measure(ridge, data)
    assert (got["volume"], got["triangles"], got["unit"], ridge.stderr) == (30, 12, None, "")


def test_off_without_its_keyword(ridge):
    (ridge.folder / "box.OFF").write_bytes(off(""))
    assert ridge.records("volume", "box.OFF")[0]["volume"] == 30


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (off()[:-10], "truncated"),
        (b"OFF\n999999999999 1 0\n0 0 0\n", "truncated"),
        (off(faces=[[0, 1, 8]]), "line 11: the index 8 is out of range"),
        (off() + b"3 0 1 2\n", "more faces"),
        (off(faces=[]), "point cloud"),
        (b"OFF BINARY\n\0\0\0\1", "binary OFF"),
        (off("4OFF\n"), "three dimensions"),
    ],
    ids=range(7),
)
def test_bad_off(ridge, data, cause):
    assert cause in refusal(ridge, data)


def test_3mf_gives_its_unit(ridge):
    assert measure(ridge, package())["unit"] == "millimeter"
    data = package(model(attributes='unit="inch"'), "Other/Name.xml")
    got = measure(ridge, data)
    assert (got["volume"], got["unit"]) == (30, "inch")
    assert b"unit inch" in ridge.compute("volume", "-", input=data)
    assert measure(ridge, data, "--scale", "25.4")["unit"] is None


def test_3mf_components_and_transforms(ridge):
    turned = 'objectid="1" transform="0 1 0  -1 0 0  0 0 2  100 0 0"'
    objects = mesh_object() + mesh_object(5) + assembly(2, 'objectid="1"', turned)
    data = package(model(objects, ['objectid="2" transform="-1 0 0 0 1 0 0 0 1 0 0 7"']))
    got = measure(ridge, data)
    assert got["volume"] == measure(ridge, data, "--signed")["volume"] == 90
    assert [body["bounds"] for body in got["bodies"]] == [
        [[-3, 2, 10], [-1, 5, 15]],
        [[-98, 1, 13], [-95, 3, 23]],
    ]


def test_3mf_in_several_parts(ridge):
    root = model(
        assembly(1, 'objectid="1" p:path="/3D/Objects/A.model"', 'objectid="2"')
        + mesh_object(2, 'type="support"')
    )
    part = model(attributes='unit="centimeter"')
    got = measure(ridge, package(root, parts=[("3D/Objects/a.model", part)]))
    assert got["volume"] == 30_000 and "supports" in ridge.stderr


def doubling(levels):
    twice = (assembly(i + 1, f'objectid="{i}"', f'objectid="{i}"') for i in range(1, levels))
    return package(model(mesh_object() + "".join(twice), [f'objectid="{levels}"']))


BAD_3MF = {
    "truncated": lambda: package()[:-30],
    "damaged": lambda: package(compression=0).replace(b'x="1.0"', b'x="2.0"', 1),
    "line 3: the index 8 is out of range": lambda: package(model(mesh_object(faces=[[0, 1, 8]]))),
    "not a finite number": lambda: package(model(mesh_object(points=POINTS * np.inf))),
    "no object 2": lambda: package(model(items=['objectid="2"'])),
    "not 12": lambda: package(model(items=['objectid="1" transform="1 0 0"'])),
    "not a unit": lambda: package(model(attributes='unit="cubit"')),
    "contains itself": lambda: package(model(assembly(1, 'objectid="1"'))),
    "expands to more": lambda: doubling(80),
    "inflates to more": lambda: package(model(mesh_object() + " " * 90_000_000)),
    "DOCTYPE": lambda: package('<!DOCTYPE model [<!ENTITY a "b">]><model/>'),
    "beam": lambda: package(model().replace("</mesh>", '<beam xmlns="lattice"/></mesh>')),
    "without a 3MF model": lambda: package("<model/>"),
}


@pytest.mark.parametrize("cause", BAD_3MF)
def test_bad_3mf(ridge, cause):
    assert cause in refusal(ridge, BAD_3MF[cause]())


def test_gltf_in_each_container(ridge):
    gltf = Gltf()
    (ridge.folder / "in").mkdir()
    (ridge.folder / "in/a b.bin").write_bytes(gltf.data)
    files = [gltf.glb(), gltf.text(), b"\xef\xbb\xbf\n" + gltf.text(), gltf.text("a%20b.bin")]
    for data in files:
        (ridge.folder / "in/model").write_bytes(data)
        (got,) = ridge.records("volume", "in/model")
        assert (got["volume"], got["unit"], ridge.stderr) == (30, "meter", "")


@posix_only
def test_gltf_reads_no_file_outside_its_folder(ridge):
    gltf, outside = Gltf(), ridge.folder / "outside.bin"
    outside.write_bytes(gltf.data)
    (ridge.folder / "in").mkdir()
    (ridge.folder / "in/link.bin").symlink_to(outside)
    for uri in (
        "../outside.bin",
        "%2e%2e%2foutside.bin",
        str(outside),
        outside.as_uri(),
        "link.bin",
    ):
        (ridge.folder / "in/model.gltf").write_bytes(gltf.text(uri))
        assert "own folder" in ridge.refuses("in/model.gltf", command="volume")
    assert "model's path" in refusal(ridge, gltf.text("outside.bin"))


def test_gltf_nodes(ridge):
    mirror = [-1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0, 0, 0, 7, 1]
    turned = {
        "rotation": [0, 0, 0.7071068, 0.7071068],
        "scale": [1, 3, 2],
        "translation": [100, 0, 0],
    }
    gltf = Gltf(
        nodes=[{"mesh": 0, **turned}, {"matrix": mirror, "mesh": 0, "children": [0]}, {"mesh": 0}]
    )
    gltf.update(scenes=[{"nodes": [2]}, {"nodes": [1]}], scene=1)
    got = measure(ridge, gltf.glb())
    assert got["volume"] == pytest.approx(210) == got["signed_sum"]
    bounds = [[[-3, 2, 10], [-1, 5, 15]], [[-94, 1, 13], [-85, 3, 23]]]
    np.testing.assert_allclose([body["bounds"] for body in got["bodies"]], bounds)
    del gltf["scenes"], gltf["scene"]
    assert measure(ridge, gltf.glb())["volume"] == pytest.approx(240)


def test_gltf_instances_from_accessors(ridge):
    gltf = Gltf()
    moves = {
        "TRANSLATION": gltf.add([[0, 0, 0], [50, 0, 0]], "f4"),
        "SCALE": gltf.add([[1, 1, 1], [2, -1, 1]], "f4"),
    }
    gltf["nodes"][0]["extensions"] = {"EXT_mesh_gpu_instancing": {"attributes": moves}}
    assert measure(ridge, gltf.glb(), "--signed")["volume"] == 90


def test_gltf_strips_fans_and_lists(ridge):
    gltf = Gltf()
    shared = {"attributes": gltf.primitive["attributes"]}
    gltf["meshes"][0]["primitives"] = [
        shared | {"mode": 5, "indices": gltf.add([4, 0, 5, 1, 7, 3, 6, 2, 4, 0], "u1")},
        shared | {"mode": 6, "indices": gltf.add(QUADS[0], "u4")},
        {"attributes": {"POSITION": gltf.add(POINTS[FACES[2:4].ravel()], "f4")}},
        shared | {"mode": 1},
    ]
    assert measure(ridge, gltf.glb(), "--signed")["volume"] == 30


def test_gltf_sparse_strided_and_quantized_accessors(ridge):
    gltf = Gltf()
    indices = {"bufferView": gltf.view(range(4, 8), "u1"), "componentType": 5121}
    values = {"bufferView": gltf.view(POINTS[4:] + np.array([0, 0, 5]), "f4")}
    gltf["accessors"][0]["sparse"] = {"count": 4, "indices": indices, "values": values}
    assert measure(ridge, gltf.text())["volume"] == 60
    view = gltf.view(np.pad(POINTS, [(0, 0), (1, 0)]), "i2", byteStride=8)
    quantized = gltf.add(POINTS, "i2", bufferView=view, byteOffset=2, normalized=True)
    gltf.primitive["attributes"]["POSITION"] = quantized
    gltf["extensionsRequired"] = ["KHR_mesh_quantization"]
    assert measure(ridge, gltf.glb(), "--scale", "32767")["volume"] == pytest.approx(30)


def with_positions(**fields):
    gltf = Gltf()
    gltf["accessors"][0] = {
        k: v for k, v in (gltf["accessors"][0] | fields).items() if v is not None
    }
    return gltf.glb()


BAD_GLTF = {
    "Draco": Gltf(extensionsRequired=["KHR_draco_mesh_compression"]).glb(),
    "meshopt": Gltf(extensionsRequired=["EXT_meshopt_compression"]).text(),
    "version 2": Gltf(asset={"version": "1.0"}).text(),
    "not glTF": b'{"a": 1}',
    "truncated; copy": Gltf().glb()[:-1],
    "truncated: ": Gltf().text()[:-1],
    "into meshes": Gltf(nodes=[{"mesh": 1}]).glb(),
    "contains itself": Gltf(nodes=[{"children": [0]}]).glb(),
    "expands to more": Gltf(nodes=[*({"children": [i + 1] * 2} for i in range(80)), {}]).glb(),
    "limit for a file": with_positions(bufferView=None, count=2**40),
    "past the end": with_positions(count=9),
    "index 7 is out of range": with_positions(count=7),
    "not finite": Gltf(nodes=[{"mesh": 0, "scale": [1e308] * 3}]).glb(),
}


@pytest.mark.parametrize("cause", BAD_GLTF)
def test_bad_gltf(ridge, cause):
    assert cause in refusal(ridge, BAD_GLTF[cause])
