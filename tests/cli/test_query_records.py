"""Raw records and structured .npy, in and out."""

import io
import random

import numpy as np
import pytest
from tables import ALL, Tables


@pytest.fixture
def tables(ridge):
    return Tables(ridge)


def npy(array):
    saved = io.BytesIO()
    np.save(saved, array)
    return saved.getvalue()


def result(tables, data, query=ALL, *words, **how):
    tables.text(data, query, "-o", "out.npy", *words, **how)
    return np.load(tables.folder / "out.npy", max_header_size=1 << 20)


@pytest.mark.filterwarnings("ignore:Stored array in format 3.0")
@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("align", [False, True])
def test_every_type_goes_through(tables, noise, order, align):
    codes = ["u1", "i8", "i1", "f8", "u2", "i4", "i2", "u8", "u4", "f4"]
    fields = [(code, order + code) for code in codes]
    fields += [("flag", "?"), ("naïve's", "S5"), ('名"\\', order + "U3")]
    array = np.zeros(500, np.dtype(fields, align=align))
    for code in codes:
        array[code] = noise(500, code.replace("u8", "i8"))
    array["flag"] = array["i1"] > 0
    array["naïve's"] = [b"", b"ab", b"12345", b"a,b"] * 125
    array['名"\\'] = ["é😀字", "", "a", "NA"] * 125
    out = result(tables, npy(array), "GET ALL FROM input WHEN flag", name="t.npy", piped=align)
    assert out.dtype.names == array.dtype.names
    assert [out.dtype[i] for i in range(13)] == [
        array.dtype[i].newbyteorder("<") for i in range(13)
    ]
    assert out.tolist() == array[array["flag"]].tolist()


def test_nested_fields_and_subarrays_become_columns(tables):
    point = [("x", "<f4"), ("y", "<f4")]
    dtype = [(("A title", "é]"), "<M8[s]"), ("at", point), ("rgb", "u1", (2,)), ("p", point, (2,))]
    array = np.array([(5, (0.1, 2), (3, 4), [(5, 6), (7, 8)])], dtype)
    expected = "é],at_x,at_y,rgb_0,rgb_1,p_x_0,p_y_0,p_x_1,p_y_1\n"
    expected += "1970-01-01T00:00:05,0.1,2.0,3,4,5.0,6.0,7.0,8.0\n"
    assert tables.text(npy(array)) == expected


def test_csv_becomes_npy(tables):
    out = result(tables, "n,x,s\n1,2.5,é\n2,,long\n3,1,\n")
    assert out.dtype == np.dtype([("n", "<i8"), ("x", "<f8"), ("s", "<U4")])
    assert out["s"].tolist() == ["é", "long", ""]
    np.testing.assert_array_equal(out["x"], [2.5, np.nan, 1])
    assert "NULL was written as NaN" in tables.ridge.stderr
    assert result(tables, "n,s\n1,x\n", "GET ALL FROM input WHEN n>1").shape == (0,)
    assert "'n' has NULL" in tables.refuses("n,s\n1,x\n,y\n", ALL, "-o", "bad.npy")
    assert np.isnan(result(tables, "n,s\n,y\n", "GET f64(n) AS n FROM input")["n"][0])


def test_a_header_too_long_for_version_1(tables):
    array = np.ones(2, [(f"{'long_' * 100}{i}", "i2") for i in range(150)])
    with pytest.warns(UserWarning, match="format 2.0"):
        data = npy(array)
    assert result(tables, data).tolist() == array.tolist()


@pytest.mark.parametrize("piped", [False, True])
def test_many_batches_of_structs_with_dead_rows(tables, piped):
    rng = np.random.default_rng(1)
    rows = rng.integers(0, [2000, 10, 1000, 2], (2_200_000, 4), dtype=np.int32)
    a, b, c, valid = rows.T
    words = ["--schema", "a:i32,b:i32,c:i32,valid:i32", "--valid", "valid"]
    query = "GET ALL FROM input WHEN a<1000 & b>2 & c%2==0"
    out = result(tables, rows.tobytes(), query, *words, name="rows", piped=piped)
    kept = rows[(a < 1000) & (b > 2) & (c % 2 == 0) & (valid != 0)]
    assert out.tobytes() == kept.tobytes()


def test_a_dead_row_is_never_evaluated(tables):
    data = np.array([[3, 1], [2**62, 0]], np.int64).tobytes()
    words = ["GET a*a FROM input", "--schema", "a:i64,ok:i64"]
    assert tables.column(data, *words, "--valid", "ok", name="r") == [9]
    assert "record 2" in tables.refuses(data, *words, name="r")
    assert tables.text("a,ok\n1,1\n2,0\n", "GET a FROM input", "--valid", "ok") == "a\n1\n"
    assert "okay" in tables.refuses("a,ok\n1,1\n", ALL, "--valid", "okay")


def test_records_follow_c_alignment_or_their_offsets(tables):
    dtype = np.dtype([("t", "u1"), ("x", "f8"), ("s", "S3"), ("n", "i2"), ("b", "?")], align=True)
    data = np.array([(1, 2.5, b"abc", -4, True), (2, 0, b"d\0x", 5, False)], dtype).tobytes()
    schema = "t:u8, x:double, s:char[3], n:I16, b:bool"
    expected = "t,x,s,n,b\n1,2.5,abc,-4,true\n2,0.0,d,5,false\n"
    assert tables.text(data, ALL, "--schema", schema, name="r.bin") == expected
    assert (
        tables.text(data, ALL, "--schema", "n:i16@20,t:u8@0,size=24", name="r")
        == "n,t\n-4,1\n5,2\n"
    )
    assert tables.rows(b"", "GET count(*) FROM input", "--schema", "a:i32", name="r") == [[0]]
    assert tables.column(b"\xffa", ALL, "--schema", "s:char[2]", name="r") == ["\ufffda"]


@pytest.mark.parametrize(
    ("schema", "cause"),
    [
        ("a", "NAME:TYPE"),
        ("a:i33", "'i33' is not a type"),
        ("a:char[0]", "not a type"),
        ("a:timestamp[Y]", "not a type"),
        ("a:duration[s,UTC]", "not a type"),
        ("a:i32,a:i32", "twice"),
        ("a:i32@-1", "offset"),
        ("a:u8,b:i32,size=5", "@OFFSET"),
        ("a:i32,size=99999999999999999999", "size in bytes"),
        ("size=4", "no field"),
    ],
)
def test_a_wrong_schema(tables, schema, cause):
    assert cause in tables.refuses(bytes(8), ALL, "--schema", schema, name="r", status=2)


@pytest.mark.parametrize("piped", [False, True])
def test_truncated_records(tables, piped):
    message = tables.refuses(bytes(10), ALL, "--schema", "a:i32", name="r", piped=piped)
    assert "byte 10: the last record is truncated" in message
    data = npy(np.zeros(4, [("a", "i4")]))
    assert "truncated" in tables.refuses(data[:-4], piped=piped)
    assert "truncated" in tables.refuses(data[:20], piped=piped)


def test_arrays_that_are_not_tables(tables):
    assert "no named fields" in tables.refuses(npy(np.zeros(3)))
    assert "pickled" in tables.refuses(npy(np.zeros(3, [("o", "O")])))
    assert "'<c16'" in tables.refuses(npy(np.zeros(3, [("z", "c16")])))


def test_damaged_headers_never_crash(tables):
    rng = random.Random(5)
    whole = npy(np.ones(3, [("a", "i4"), ("p", [("s", "U2")], (2,)), ("b", "S3")]))
    for _ in range(80):
        data = bytearray(whole)
        for _ in range(rng.randint(1, 3)):
            data[rng.randrange(6, 130)] = rng.choice(b"[]()',\\09 UV\0")
        try:
            tables.text(bytes(data), ALL, "--json")
        except AssertionError:
            tables.refuses(bytes(data), ALL, "--json")
