"""Small meshes, and writers for each format."""

import struct

import numpy as np

# A 2 x 3 x 5 box: volume 30, area 62.
POINTS = np.array([[x, y, z] for z in (3, 8) for y in (2, 5) for x in (1, 3)], float)
QUADS = [[0, 2, 3, 1], [4, 5, 7, 6], [0, 1, 5, 4], [2, 6, 7, 3], [0, 4, 6, 2], [1, 3, 7, 5]]
BOX = POINTS[[[quad[0], quad[i], quad[i + 1]] for quad in QUADS for i in (1, 2)]]


def binary_stl(corners=BOX, header=b"", count=None):
    layout = [("normal", "f4", 3), ("corners", "f4", (3, 3)), ("colour", "u2")]
    records = np.zeros(len(corners), layout)
    records["normal"], records["corners"], records["colour"] = np.nan, corners, 0x7C1F
    stated = len(corners) if count is None else count
    return header.ljust(80) + struct.pack("<I", stated) + records.tobytes()


def text_stl(corners=BOX):
    facet = "facet normal 0 0 0\nouter loop\n" + "vertex {} {} {}\n" * 3 + "endloop\nendfacet\n"
    facets = "".join(facet.format(*row) for row in corners.reshape(-1, 9).tolist())
    return f"solid part\n{facets}endsolid part\n".encode()


def obj(points=POINTS, faces=QUADS):
    lines = ["v {} {} {}".format(*point) for point in np.asarray(points).tolist()]
    lines += ["f " + " ".join(str(index + 1) for index in face) for face in faces]
    return "\n".join([*lines, ""]).encode()


def off(keyword="OFF\n", extra="", faces=QUADS):
    lines = [" ".join(map(str, row)) + extra for row in [*POINTS, *([len(f), *f] for f in faces)]]
    return "\n".join([f"{keyword}{len(POINTS)} {len(faces)} 0", *lines, ""]).encode()


def ply(encoding, points=POINTS, faces=QUADS, faces_first=False):
    """With properties, a list and an element that a reader must pass over."""
    vertex = (
        f"element vertex {len(points)}\nproperty uchar red\nproperty double z\nproperty float x\n"
        "property list uchar short tags\nproperty float32 y\n",
        [("BdfBhf", (9, z, x, 1, -7, y)) for x, y, z in points.tolist()],
    )
    face = (
        f"element face {len(faces)}\nproperty list ushort int vertex_indices\nproperty char flag\n",
        [(f"H{len(corners)}ib", (len(corners), *corners, -1)) for corners in faces],
    )
    edge = ("element edge 1\nproperty int from\nproperty int to\n", [("ii", (0, 1))])
    elements = [face, edge, vertex] if faces_first else [vertex, face, edge]
    header = "".join(text for text, _ in elements)
    data = f"ply\nformat {encoding} 1.0\ncomment element face 1\n{header}end_header\n".encode()
    for layout, values in (row for _, rows in elements for row in rows):
        if encoding == "ascii":
            data += " ".join(map(str, values)).encode() + b"\n"
        else:
            data += struct.pack((">" if "big" in encoding else "<") + layout, *values)
    return data


def prism(outline):
    """The points and faces of a polygon that runs anticlockwise, raised to a height of 1."""
    n = len(outline)
    points = [[x, y, z] for z in (0, 1) for x, y in outline]
    walls = [[i, (i + 1) % n, (i + 1) % n + n, i + n] for i in range(n)]
    return np.array(points, float), [*walls, range(n - 1, -1, -1), range(n, 2 * n)]
