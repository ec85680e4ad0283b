"""Builders of image and array files, sound or not."""

import io
import struct
import zlib

import numpy as np
import tifffile
from PIL import Image

# The first row, first column, row step and column step of each pass of an interlaced PNG.
ADAM7 = [
    (0, 0, 8, 8),
    (0, 4, 8, 8),
    (4, 0, 8, 4),
    (0, 2, 4, 4),
    (2, 0, 4, 2),
    (0, 1, 2, 2),
    (1, 0, 2, 1),
]


def png_chunk(kind, body):
    return struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))


def png(samples, depth, colour, interlaced=False, chunks=b"", claimed_shape=None):
    """Pillow writes neither 16-bit colour nor interlaced files."""
    stream = b""
    for top, left, down, across in ADAM7 if interlaced else [(0, 0, 1, 1)]:
        for row in samples[top::down, left::across]:
            bits = row.reshape(-1, 1).astype(int) >> np.arange(depth)[::-1] & 1
            stream += b"\0" + np.packbits(bits).tobytes()
    rows, columns = claimed_shape or samples.shape[:2]
    header = struct.pack(">IIBBBBB", columns, rows, depth, colour, 0, 0, interlaced)
    data = png_chunk(b"IDAT", zlib.compress(stream))
    return (
        b"\x89PNG\r\n\x1a\n" + png_chunk(b"IHDR", header) + chunks + data + png_chunk(b"IEND", b"")
    )


def pillow(image, kind, **how):
    image = Image.fromarray(image) if isinstance(image, np.ndarray) else image
    image.save(buffer := io.BytesIO(), kind, **how)
    return buffer.getvalue()


def animation(frames, kind, **how):
    first, *rest = map(Image.fromarray, frames)
    return pillow(first, kind, save_all=True, append_images=rest, **how)


def pillow_pixels(data):
    return np.asarray(Image.open(io.BytesIO(data)))


def tiff(array, **how):
    tifffile.imwrite(buffer := io.BytesIO(), array, **how)
    return buffer.getvalue()


def npy(array, version=None):
    np.lib.format.write_array(buffer := io.BytesIO(), array, version)
    return buffer.getvalue()


def npy_with_header(header, values=b""):
    return b"\x93NUMPY\1\0" + struct.pack("<H", len(header)) + header.encode() + values
