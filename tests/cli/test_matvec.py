"""ridge matvec, and the files that it reads and writes."""

import io

import numpy as np
import pytest
import scipy.io
import scipy.sparse

BANNER = "%%MatrixMarket matrix "


def write(ridge, name, text):
    (ridge.folder / name).write_bytes(text.encode())
    return name


def product(ridge, a, x, *words):
    a = write(ridge, "a", a) if isinstance(a, str) else ridge.save("a.npy", a)
    x = write(ridge, "x", x) if isinstance(x, str) else ridge.save("x.npy", x)
    ridge.compute("matvec", a, x, "-o", "y.npy", *words)
    return np.load(ridge.folder / "y.npy")


def refusal(ridge, a, x="1 1", *words, **how):
    files = write(ridge, "a", a), write(ridge, "x", x)
    return ridge.refuses(*files, "-o", "y.npy", *words, command="matvec", **how)


@pytest.mark.parametrize("dtype", ["u1", "i1", "u2", "i2", "u4", "i4", "u8", ">i8"])
def test_integers_of_any_width_are_exact(ridge, noise, dtype):
    a = noise((37, 53), dtype if dtype[-1] != "8" else "u4").astype(dtype)
    x = noise(53, "i2")
    expected = (a.astype(object) @ x.astype(object)).tolist()
    y = product(ridge, a, x, "--verify")
    assert y.dtype == np.int64
    assert y.tolist() == expected
    assert product(ridge, a.T, x, "--transpose").tolist() == expected


@pytest.mark.parametrize(
    ("a", "x", "words", "y"),
    [
        ("f4", "f4", [], "f4"),
        ("f4", "f8", [], "f8"),
        ("u1", "f4", [], "f8"),
        ("f4", "i8", [], "f8"),
        ("i8", "i8", ["--type", "i32"], "i4"),
        ("i4", "i4", ["--type", "f32"], "f4"),
    ],
)
def test_the_type_of_the_result(ridge, a, x, words, y):
    got = product(ridge, np.array([[1, 2], [3, 4]], a), np.array([1, 10], x), *words)
    assert (got.dtype, got.tolist()) == (y, [21, 43])


def test_text_keeps_integers_that_f64_would_round(ridge):
    assert product(ridge, "9007199254740993, -9223372036854775808", "1\n0").tolist() == [2**53 + 1]
    assert product(ridge, "[1 2; 3 4] / 2", "1 10").tolist() == [10.5, 21.5]
    assert product(ridge, "1 2\n3 4.0", "1 10").dtype == np.float64
    assert "line 2: overflow" in refusal(ridge, "1 2\n3 9223372036854775808")


def test_a_sum_that_does_not_fit_names_its_row(ridge):
    a, x = "1 1\n150000 160000", "150000 160000"
    assert "overflow in row 1" in refusal(ridge, a, x, "--type", "i32")
    assert "overflow in row 0" in refusal(ridge, "2147483647 " * 3, "2147483647 " * 3)
    assert product(ridge, a, x).tolist() == [310000, 48100000000]


@pytest.mark.parametrize(
    ("text", "y"),
    [
        ("coordinate real symmetric\n3 3 5\n1 1 4\n2 1 1\n2 2 3\n3 2 -2\n3 3 5", [14, -169, 480]),
        ("coordinate real symmetric\n3 3 2\n1 2 1\n3 2 2\n", [10, 201, 20]),
        ("coordinate pattern symmetric\n3 3 3\n1 1\n2 1\n3 2\n", [11, 101, 10]),
        ("array real general\n2 3\n1\n2\n3\n4\n5\n6\n", [531, 642]),
        ("array real symmetric\n3 3\n4\n1\n2\n5\n3\n6\n", [214, 351, 632]),
        ("COORDINATE REAL GENERAL\r\n% note\r\n\r\n1 3 2\r\n1 1 1.5\r\n\t1  1 .25D+01\r\n", [4]),
        ("coordinate integer general\n1 3 1\n1 1 9007199254740993 % odd\n", [2**53 + 1]),
        ("coordinate integer general\n2 3 0\n", [0, 0]),
    ],
)
def test_matrix_market_by_hand(ridge, text, y):
    assert product(ridge, BANNER + text, "1 10 100").tolist() == y


@pytest.mark.parametrize("symmetry", ["general", "symmetric", "skew-symmetric"])
@pytest.mark.parametrize("dtype", ["i8", "f8"])
@pytest.mark.parametrize("storage", [np.asarray, scipy.sparse.coo_array])
def test_matrix_market_as_scipy_writes_it(ridge, noise, symmetry, dtype, storage):
    a = (noise((9, 9), "i1") * (noise((9, 9)) < 99)).astype(dtype)
    a = {"general": a[:5], "symmetric": a + a.T, "skew-symmetric": a - a.T}[symmetry]
    file = io.BytesIO()
    scipy.io.mmwrite(file, storage(a), symmetry=symmetry)
    x = noise(9, "i2")
    y = product(ridge, file.getvalue().decode(), x)
    assert (y.dtype, y.tolist()) == (dtype, (a @ x).tolist())


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        ("coordinate real general\n2 2 3\n1 1 1\n2 2 1\n", 4, "truncated: the file ends after 2 "),
        ("array real general\n2 2\n1\n2\n3\n", 5, "3 of its 4"),
        ("coordinate real general\n2 2 1\n1 1", 3, "truncated"),
        ("coordinate real general\n% nothing\n", 1, "truncated"),
        ("coordinate real general\n2 2 1\n0 1 1\n", 3, "row index is '0'"),
        ("coordinate real general\n2 2 1\n1 3 1\n", 3, "column index is '3'"),
        ("coordinate real general\n2 2 1\n1 1 1\n2 2 1\n", 4, "one more"),
        ("coordinate real general\n2 2 1\n1 1 1 0\n", 3, "a row, a column and a value"),
        ("coordinate real general\n2 2 1\n1 1 1,5\n", 3, "decimal point"),
        ("coordinate real general\n2 2 1\n1 1 1e999\n", 3, "finite"),
        ("coordinate real general\n2 -2 1\n", 2, "numbers of rows"),
        ("coordinate complex general\n2 2 1\n1 1 1 0\n", 1, "complex"),
        ("array pattern general\n2 2\n", 1, "'pattern'"),
        ("coordinate real\n", 1, "must have the form"),
        ("array real general\n2 2\n1 2\n3 4\n", 3, "one value"),
        ("array integer general\n1 2\n1\n2.5\n", 4, "not an integer"),
        ("array real symmetric\n2 3\n", 2, "2x3"),
        ("coordinate real symmetric\n2 2 2\n2 1 5\n1 2 5\n", 4, "both sides"),
        ("coordinate real skew-symmetric\n2 2 1\n1 1 5\n", 3, "diagonal"),
        ("coordinate integer skew-symmetric\n2 2 1\n2 1 -9223372036854775808\n", 3, "overflow"),
        ("coordinate real general\n2147483648 2 0\n", 2, "2147483647 rows and columns"),
        ("array real general\n9223372036854775807 9223372036854775807\n", 2, "truncated"),
    ],
)
def test_a_bad_matrix_market_file_names_the_line(ridge, text, line, words):
    message = refusal(ridge, BANNER + text)
    assert message.startswith(f"ridge: a: line {line}: ")
    assert words in message


def test_coordinates_are_never_taken_for_values(ridge):
    body = "2 3 1\n1 2 5\n"
    titled = f"My matrix\n{BANNER}coordinate integer general\n{body}"
    assert product(ridge, titled, "1 10 100").tolist() == [50, 0]
    files = write(ridge, "bare.mtx", body), "x"
    assert "begins with %%MatrixMarket" in ridge.refuses(*files, command="matvec")


def test_only_the_final_sum_of_repeated_integers_has_to_fit(ridge):
    a = BANNER + "coordinate integer general\n1 2 3\n1 1 9223372036854775807\n1 1 1\n1 2 -2\n"
    assert product(ridge, a, "1 1").tolist() == [2**63 - 2]
    assert "overflow in row 0" in refusal(ridge, a, "1 0")


@pytest.mark.parametrize("name", ["y.txt", "y.CSV", "y.mtx", "y.npy"])
@pytest.mark.parametrize(
    "values", [[2**63 - 1, -(2**63), 0], [0.1, -1e-300, 1 / 3], [1.0, 2e22, 0]]
)
def test_a_result_reads_back_unchanged(ridge, name, values):
    identity, x = ridge.save("one.npy", np.eye(3, dtype="u1")), np.array(values)
    ridge.compute("matvec", identity, ridge.save("x.npy", x), "-o", name)
    ridge.compute("matvec", identity, name, "-o", "again.npy")
    again = np.load(ridge.folder / "again.npy")
    assert (again.dtype, again.tolist()) == (x.dtype, values)
    if name.endswith("mtx"):
        assert scipy.io.mmread(ridge.folder / name).ravel().tolist() == values


def test_without_an_output_the_result_is_printed(ridge):
    a = write(ridge, "a.txt", "1 2\n3 4\n")
    assert ridge.compute("matvec", a, "-", input=b"1 10") == b"21\n43\n"
    assert ridge.compute("matvec", a, "-", input=b"0.5 1") == b"2.5\n5.5\n"
    (record,) = ridge.records("matvec", a, "-", "--repeat", "3", input=b"1 10")
    assert (record["values"], record["type"], record["shape"]) == ([21, 43], "i64", [2])


def test_wrong_sizes_and_options_are_named(ridge):
    assert "a and x: x has length 2, but the 1x3 matrix needs 3" in refusal(ridge, "1 2 3")
    assert "x is 2x2" in refusal(ridge, "1 2", "1 2\n3 4")
    assert "needs integer inputs" in refusal(ridge, "1 2.5", "1 1", "--type", "i64")
    assert ".npy, .mtx" in refusal(ridge, "1 2", "1 1", "--format", "png", status=2)
    assert "both" in ridge.refuses("-", "-", command="matvec", status=2)
    complex_matrix = ridge.save("c.npy", np.ones((2, 2), complex))
    assert "real floats" in ridge.refuses(complex_matrix, "x", command="matvec")


@pytest.mark.parametrize("separator", ",;\t")
def test_the_header_of_pandas_is_not_a_row(ridge, separator):
    text = "0,1,2\n1.5,2.0,3e0\n4.5,5.5,6.5\n".replace(",", separator)
    assert product(ridge, text, "1 1 1").tolist() == [6.5, 16.5]
    assert "header" in ridge.stderr


@pytest.mark.parametrize(
    ("a", "y"),
    [
        ("0,1,2\n3,4,5\n", [3, 12]),
        ("0.0,1,2\n1.5,2.5,3.5\n", [3, 7.5]),
        ("a,b,c\n0,1,2\n1.5,2.5,3.5\n", [3, 7.5]),
    ],
)
def test_values_may_count_from_zero(ridge, a, y):
    assert product(ridge, a, "1 1 1").tolist() == y


def test_a_row_that_may_be_that_header_is_refused(ridge):
    assert product(ridge, "0,1\n0.5,0.5\n", "1 3").tolist() == [3, 2]
    for a in ("0 1 2\n1.5 2.5 3.5\n", "0,1,2\n1,2.5,3\n4,5.5,6\n"):
        assert "line 1: 0 1 2... above decimals" in refusal(ridge, a, "1 1 1")


def test_the_other_operand_shows_a_single_column(ridge):
    assert product(ridge, "1 10 100", "1,5\n-2,25\n3,5\n").tolist() == [329]
    assert "one column" in ridge.stderr
    assert product(ridge, "1,5\n2,5\n", "2").tolist() == [3, 5]
    assert product(ridge, "1,5\n2,5\n", "2 1").tolist() == [7, 9]
    assert product(ridge, "1 10", "0\n1.5\n2.5\n").tolist() == [26.5]
    assert product(ridge, "1 10 100", "0\n1.5\n2.5\n").tolist() == [265]
    assert "length 3" in refusal(ridge, "1 10", "0\n1\n2\n")
