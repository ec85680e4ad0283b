"""Writers for 3MF and glTF."""

import base64
import io
import json
import struct
import zipfile

import numpy as np
from meshes import POINTS, QUADS

FACES = np.array([[quad[0], quad[i], quad[i + 1]] for quad in QUADS for i in (1, 2)])
CORE = "http://schemas.microsoft.com/3dmanufacturing/core/2015/02"
PRODUCTION = "http://schemas.microsoft.com/3dmanufacturing/production/2015/06"


def mesh_object(number=1, attributes="", points=POINTS, faces=FACES):
    vertices = "".join(f'<vertex x="{x}" y="{y}" z="{z}"/>' for x, y, z in points)
    triangles = "".join(f'<triangle v1="{a}" v2="{b}" v3="{c}"/>' for a, b, c in faces)
    mesh = f"<mesh><vertices>{vertices}</vertices><triangles>{triangles}</triangles></mesh>"
    return f'<object id="{number}" {attributes}>{mesh}</object>'


def assembly(number, *components):
    parts = "".join(f"<component {each}/>" for each in components)
    return f'<object id="{number}"><components>{parts}</components></object>'


def model(objects=None, items=('objectid="1"',), attributes=""):
    build = "".join(f"<item {each}/>" for each in items)
    return (
        f'<?xml version="1.0"?>\n<model xmlns="{CORE}" xmlns:p="{PRODUCTION}" {attributes}>\n'
        f"<resources>{objects or mesh_object()}</resources>\n<build>{build}</build></model>"
    )


def package(root=None, name="3D/3dmodel.model", parts=(), compression=zipfile.ZIP_DEFLATED):
    kind = "http://schemas.microsoft.com/3dmanufacturing/2013/01/3dmodel"
    relationships = f'<Relationships><Relationship Target="/{name}" Type="{kind}"/></Relationships>'
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", compression) as archive:
        for path, text in [(name, root or model()), *parts, ("_rels/.rels", relationships)]:
            archive.writestr(zipfile.ZipInfo(path), text, compression)
    return data.getvalue()


class Gltf(dict):
    """A document with the box as mesh 0, which node 0 holds, and its buffer's bytes."""

    def __init__(self, **fields):
        super().__init__(asset={"version": "2.0"}, accessors=[], bufferViews=[])
        self.data = b""
        attributes = {"POSITION": self.add(POINTS, "f4")}
        self.primitive = {"attributes": attributes, "indices": self.add(FACES.ravel(), "u2")}
        self.update(
            meshes=[{"primitives": [self.primitive]}], nodes=[{"mesh": 0}], scenes=[{"nodes": [0]}]
        )
        self.update(fields)

    def view(self, values, dtype, **fields):
        data = np.asarray(values, dtype).tobytes()
        place = {"buffer": 0, "byteOffset": len(self.data), "byteLength": len(data)}
        self["bufferViews"].append(place | fields)
        self.data += data + bytes(-len(data) % 4)
        return len(self["bufferViews"]) - 1

    def add(self, values, dtype, **fields):
        code = ["i1", "u1", "i2", "u2", "", "u4", "f4"].index(dtype) + 5120
        kind = f"VEC{np.shape(values)[1]}" if np.ndim(values) > 1 else "SCALAR"
        accessor = {"componentType": code, "type": kind, "count": len(values)}
        self["accessors"].append(accessor | {"bufferView": self.view(values, dtype)} | fields)
        return len(self["accessors"]) - 1

    def text(self, uri=None):
        uri = uri or "data:application/octet-stream;base64," + base64.b64encode(self.data).decode()
        return json.dumps(self | {"buffers": [{"byteLength": len(self.data), "uri": uri}]}).encode()

    def glb(self):
        text = json.dumps(self | {"buffers": [{"byteLength": len(self.data)}]}).encode()
        text += b" " * (-len(text) % 4)
        chunks = struct.pack("<I4s", len(text), b"JSON") + text
        chunks += struct.pack("<I4s", len(self.data), b"BIN") + self.data
        return struct.pack("<4sII", b"glTF", 2, 12 + len(chunks)) + chunks
