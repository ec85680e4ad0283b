"""ridge map."""

import numpy as np
import pytest
from image_files import tiff
from PIL import Image


def operands(ridge, values):
    return [
        f"{name}={ridge.save(f'{name}.npy', value) if isinstance(value, np.ndarray) else value}"
        for name, value in values.items()
    ]


def compute(ridge, expression, *words, **values):
    ridge.compute("map", expression, *operands(ridge, values), "-o", "out.npy", *words)
    return np.load(ridge.folder / "out.npy")


def refuses(ridge, expression, *words, status=1, **values):
    return ridge.refuses(expression, *operands(ridge, values), *words, command="map", status=status)


def assert_same(got, expected):
    assert got.dtype == expected.dtype
    np.testing.assert_array_equal(got, expected)


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("expression", ["sqrt(a*a + b*b)", "sqrt(pow(a,2) + b**2)"])
def test_lengths_match_numpy_bit_for_bit(ridge, noise, dtype, expression):
    a, b = noise(100_003, dtype), noise(100_003, dtype)
    assert_same(compute(ridge, expression, a=a, b=b), np.sqrt(a * a + b * b))


def test_arrays_broadcast_in_any_layout(ridge, noise):
    a, b = np.asfortranarray(noise((5, 7), "f8")), noise(7, ">i2")
    assert_same(compute(ridge, "a*b + k", a=a, b=b, k=2.5), a * b + 2.5)
    assert compute(ridge, "a + 1", a=np.zeros((0, 3))).shape == (0, 3)


def test_a_parameter_keeps_its_type(ridge):
    a = np.array([1, 2], np.int32)
    assert_same(compute(ridge, "a + k", a=a, k=2**60), a.astype("i8") + 2**60)
    assert_same(compute(ridge, "a * k", a=a, k="-2.0"), a * -2.0)
    assert_same(compute(ridge, "a * 2", "--type", "u8", a=a), np.uint8([2, 4]))


def test_truth_values_go_in_and_out(ridge, noise):
    a = noise(100, "f4")
    mask = compute(ridge, "a > 0", a=a)
    assert_same(mask, a > 0)
    assert_same(compute(ridge, "where(m, a, 0)", m=mask, a=a), np.where(mask, a, np.float32(0)))
    assert ridge.stderr == ""


def test_a_reduction_is_printed(ridge):
    words = operands(ridge, {"a": np.arange(5), "x": np.array([0.1, np.inf])})
    assert ridge.compute("map", "sum(a*a)", *words) == b"30\n"
    assert ridge.compute("map", "min(x)", *words) == b"0.1\n"
    assert ridge.records("map", "mean(a)", *words)[0]["value"] == 2.0
    assert ridge.records("map", "max(x)", *words)[0]["value"] == "inf"
    assert_same(compute(ridge, "sum(a)", a=np.arange(5)), np.array(10))


def test_images_and_text_files(ridge, photograph):
    ridge.compute("map", "255 - a", f"a={photograph}", "--type", "u8", "-o", "out.png")
    negative = np.asarray(Image.open(ridge.folder / "out.png"))
    assert_same(negative, 255 - np.asarray(Image.open(photograph)))
    assert ridge.compute("map", "sum(a)", "a=-", input=b"1 2\n3 4.5\n") == b"10.5\n"


def test_many_arrays_with_the_options_of_every_command(ridge):
    values = {f"a{i}": np.full(1000, i) for i in range(10)}
    words = ["--repeat", "3", "--verify", "--explain", "--threads", "2", "-o", "out.npy"]
    (record,) = ridge.records("map", "+".join(values), *operands(ridge, values), *words)
    assert (record["shape"], record["type"], record["device"]) == ([1000], "i64", ridge.device)
    assert record["largest_difference"] == 0
    assert "median call" in ridge.stderr
    assert_same(np.load(ridge.folder / "out.npy"), np.full(1000, 45))


def test_bad_values_leave_the_old_output(ridge):
    (ridge.folder / "out.npy").write_text("old")
    a = np.array([1, 2**62, 0])
    assert "overflow" in refuses(ridge, "a * 4", "-o", "out.npy", a=a)
    assert "zero" in refuses(ridge, "5 % a", "-o", "out.npy", a=a)
    assert "shape" in refuses(ridge, "a + b", "-o", "out.npy", a=a, b=np.zeros(2))
    assert '"alpha"' in refuses(ridge, "alpah + 1", "-o", "out.npy", alpha=a)
    assert "missing.npy" in refuses(ridge, "a", "-o", "out.npy", a="missing.npy")
    assert (ridge.folder / "out.npy").read_text() == "old"


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("expression", ["a * 4", "sum(a * 4 + b)"])
def test_a_fault_is_given_its_position(ridge, expression, order):
    a = np.zeros((3, 4, 5), "i8", order)
    a[1, 3, 2] = 2**62
    b = np.zeros(1, "i8")
    assert "overflow at index [1, 3, 2]," in refuses(ridge, expression, "-o", "o.npy", a=a, b=b)
    assert "at row 3, column 2," in refuses(
        ridge, expression, "-o", "o.npy", a=a[1].copy(order), b=b
    )


def test_a_fault_in_an_image(ridge):
    pixels = np.ones((3, 20, 30), "u1")
    pixels[2, 7, 11] = 0
    (ridge.folder / "planar.tif").write_bytes(tiff(pixels, photometric="rgb", planarconfig=2))
    (ridge.folder / "pages.tif").write_bytes(tiff(pixels, photometric="minisblack"))
    for output in ("o.npy", "o.tif"):
        message = refuses(ridge, "5 % a", "-o", output, a="planar.tif")
        assert "at row 7, column 11, channel 2," in message
        message = refuses(ridge, "5 % a", "-o", output, a="pages.tif")
        assert "at page 2, row 7, column 11," in message


def test_a_bool_is_one_whatever_its_byte(ridge):
    mask = np.uint8([0, 255, 2]).view(bool)
    assert compute(ridge, "where(m, 1, 0)", m=mask).tolist() == [0, 1, 1]
    assert compute(ridge, "m", m=mask).view("u1").tolist() == [0, 1, 1]


def test_wrong_usage(ridge):
    a = np.zeros(2)
    assert "add -o" in refuses(ridge, "a + 1", a=a, status=2)
    assert "column" in refuses(ridge, "a + * 1", a=a, status=2)
    assert "NAME=FILE" in refuses(ridge, "a", "a.npy", status=2)
    assert "twice" in refuses(ridge, "a", "a=1", a=a, status=2)
    assert "overflow" in refuses(ridge, "k", k=2**63, status=2)


def test_steps_with_a_border(ridge, noise):
    u = start = noise((30, 40), "f8")
    for _ in range(7):
        padded = np.pad(u, 1, constant_values=2.5)
        u = (padded[:-2, 1:-1] + padded[1:-1, 2:]) * 0.5
    words = "--fill", "2.5", "--update", "u", "--steps", "7", "--verify", "--repeat", "2"
    assert_same(compute(ridge, "(u[-1,0] + u[0,1]) * k", *words, u=start, k=0.5), u)
    assert_same(np.load(ridge.folder / "u.npy"), start)


def test_each_result_has_its_output(ridge):
    u, v = np.array([1, 2, 3]), np.array([10, 20, 30])
    words = "-o", "u.npy", "-o", "v.npy", "--update", "u,v", "--steps", "2", "--border", "keep"
    (record,) = ridge.records("map", "(v[1], u + 1)", *operands(ridge, {"u": u, "v": v}), *words)
    assert [each["output"] for each in record["results"]] == ["u.npy", "v.npy"]
    assert np.load(ridge.folder / "u.npy").tolist() == [3, 4, 3]
    assert np.load(ridge.folder / "v.npy").tolist() == [21, 31, 4]


def test_several_numbers_are_printed(ridge):
    words = "(min(a), argmax(a), any(a > 9))", *operands(ridge, {"a": np.array([4, 7, 5])})
    assert ridge.compute("map", *words) == b"4\n1\nfalse\n"
    assert [each["value"] for each in ridge.records("map", *words)[0]["results"]] == [4, 1, False]


def test_no_result_is_written_unless_all_are(ridge):
    (ridge.folder / "one.npy").write_text("old")
    a = np.array([1, 0])
    assert "zero" in refuses(ridge, "(a, 1 // a)", "-o", "one.npy", "-o", "two.npy", a=a)
    assert "no/two.npy" in refuses(ridge, "(a, a)", "-o", "one.npy", "-o", "no/two.npy", a=a)
    assert (ridge.folder / "one.npy").read_text() == "old"


def test_an_image_reduced_along_its_channels(ridge, photograph):
    ridge.compute("map", "max(a, axis=2)", f"a={photograph}", "-o", "out.png")
    brightest = np.asarray(Image.open(photograph)).max(2)
    assert_same(np.asarray(Image.open(ridge.folder / "out.png")), brightest)


@pytest.mark.parametrize("dtype", ["<f2", ">f2"])
def test_f16_files(ridge, noise, dtype):
    h = noise((9, 11), dtype)
    assert_same(compute(ridge, "h/3 + h", h=h), (h.astype("f4") / 3 + h).astype("f2"))
    assert_same(compute(ridge, "h/3", "--type", "f32", h=h), h.astype("f4") / 3)
    assert_same(compute(ridge, "x", "--type", "f16", x=np.float32([0.1])), np.float16([0.1]))
    assert float(ridge.compute("map", "max(h)", "h=h.npy")) == pytest.approx(float(h.max()), 1e-3)


def test_wrong_usage_of_loops(ridge):
    def message(expression, *words, status=2):
        return refuses(ridge, expression, "-o", "o.npy", *words, a=np.zeros(2), status=status)

    assert "one for each" in message("(a, a)")
    assert "one for each" in message("a", "-o", "p.npy")
    assert "both" in message("(a, a)", "-o", "./o.npy")
    assert "--update" in message("a", "--steps", "2")
    assert "--update" in message("a", "--border", "keep")
    assert "each result" in message("a", "--update", "a,b")
    assert "--fill" in message("a", "--border", "wrap", "--fill", "1")
    assert '"b"' in message("a", "--update", "b", status=1)
    assert "offset" in message("a[1,1]", status=1)
