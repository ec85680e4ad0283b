"""Input that gzip or zstd has compressed."""

import gzip
import struct

import numpy as np
import pyarrow as pa
import pytest
from image_files import npy
from meshes import binary_stl
from tables import ALL, EARLY, Tables, late

SUM = "GET sum(v) FROM input"


@pytest.fixture
def tables(ridge):
    return Tables(ridge)


@pytest.fixture(params=["gz", "zst"])
def suffix(request):
    return request.param


@pytest.fixture
def pack(suffix):
    def compress(data):
        data = data.encode() if isinstance(data, str) else data
        return gzip.compress(data, 1) if suffix == "gz" else pa.compress(data, "zstd", True)

    return compress


@pytest.mark.parametrize("piped", [False, True])
def test_members_follow_one_another_and_can_be_read_again(tables, pack, suffix, piped):
    text = late("0.5")
    data = pack(text[:1001]) + pack("") + pack(text[1001:])
    assert tables.column(data, SUM, name=f"t.csv.{suffix}", piped=piped) == [5 * EARLY + 0.5]


def test_an_encoding_lies_under_the_compression(tables, pack):
    assert tables.text(pack("v\né\n".encode("utf-16"))) == "v\né\n"


def test_a_truncated_or_damaged_file_is_refused(tables, pack, suffix):
    data, name = pack("v\n" + "".join(f"{i}\n" for i in range(5000))), f"t.{suffix}"
    for length in (5, len(data) // 2, len(data) - 1):
        assert "truncated" in tables.refuses(data[:length], SUM, name=name)
    assert "cannot decompress" in tables.refuses(data + b"more than a frame", SUM, name=name)


def test_gzip_may_be_padded_and_its_checksum_counts(tables):
    assert tables.column(gzip.compress(b"v\n1\n") + bytes(500), SUM) == [1]
    data = gzip.compress(npy(np.ones(5000, [("v", "i4")])))
    assert "cannot decompress" in tables.refuses(data[:-8] + bytes(4) + data[-4:], SUM)


def test_the_name_under_the_suffix_tells_the_format(tables, pack, suffix):
    data, schema = pack("123\n"), ("--schema", "v:u32")
    assert tables.column(data, ALL, *schema, name=f"t.CSV.{suffix}") == [123]
    assert tables.column(data, ALL, *schema, name=f"t.bin.{suffix}") == [0x0A333231]
    assert tables.column(pack(npy(np.ones(3, [("v", "i2")]))), SUM) == [3]


def test_raw_records_may_begin_as_gzip_does(tables):
    values = [0x00088B1F, 1, 2, 3, 4, 5]
    data = struct.pack("<6i", *values)
    assert tables.column(data, ALL, "--schema", "v:i32", piped=True) == values
    assert tables.column(data[:4], ALL, "--schema", "v:i32", name="t.bin") == values[:1]


def test_whole_files(ridge, pack, suffix):
    (ridge.folder / "a").write_bytes(pack(npy(np.ones((300, 300), "i4"))))
    (record,) = ridge.records("matvec", "a", "-", input=pack("2 " * 300))
    assert record["values"] == [600] * 300
    plain = ridge.records("volume", "-", input=binary_stl())
    assert ridge.records("volume", "-", input=pack(binary_stl()))[0]["volume"] == plain[0]["volume"]
    (ridge.folder / f"a.mtx.{suffix}").write_bytes(pack("1 2\n"))
    assert "%%MatrixMarket" in ridge.refuses(f"a.mtx.{suffix}", "-", command="matvec", input=b"1 1")
    assert "truncated" in ridge.refuses("a", "-", command="matvec", input=pack("2 " * 300)[:-1])
