"""Usage, help, messages and reports."""

import json
import os
import re
import select
import shlex
import shutil

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image
from systems import posix_only


def test_version(ridge):
    assert re.fullmatch(rb"ridge \d+\.\d+\.\d+\n", ridge.run("--version"))


def test_overview_lists_the_commands(ridge):
    assert re.search(rb"(?s)Commands:\n.*  conv .*  volume .*Examples:", ridge.run("--help"))
    assert ridge.run("help", "conv") == ridge.run("conv", "-h")


@pytest.mark.parametrize("command", ["conv", "gaussian", "window"])
def test_the_examples_in_the_help_run(ridge, photograph, command):
    shutil.copy(photograph, ridge.folder / "photo.png")
    Image.open(photograph).save(ridge.folder / "photo.jpg")
    ridge.save("field.npy", np.eye(5))
    ridge.save("psf.npy", np.ones((3, 3, 3)))
    page = Image.new("L", (6, 5))
    page.save(ridge.folder / "stack.tif", save_all=True, append_images=[page])
    page.save(ridge.folder / "mask.png")
    (ridge.folder / "kernel.txt").write_text("1 2\n3 4\n")
    examples = ridge.run(command, "--help").decode().split("Examples:\n")[1].splitlines()
    assert examples
    for example in examples:
        words = shlex.split(example)
        piped = words[1].encode() if words[0] == "echo" else b""
        ridge.compute(*words[words.index(command) :], input=piped)
        assert (ridge.folder / words[words.index("-o") + 1]).exists()


@pytest.mark.parametrize("words", [[], ["blur"], ["--json", "conv"], ["help", "blur"]])
def test_no_such_command(ridge, words):
    assert ridge.run(*words, status=2) == b""
    assert re.fullmatch(r"ridge: .*ridge --help\n", ridge.stderr)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("a.png -o o.png", "too few"),
        ("a.png box:3 extra -o o.png", "'extra'"),
        ("a.png box:3", "-o OUT"),
        ("a.png box:3 -o", "-o needs a value"),
        ("a.png box:3 -o o.gif", ".png, .jpg, .tif or .npy"),
        ("a.png box:3 -o -", "--format"),
        ("a.png box:3 -o - --format png --json", "both"),
        ("- - -o o.png", "both"),
    ],
)
def test_wrong_arguments(ridge, words, cause):
    assert cause in ridge.refuses(*words.split(), status=2)


@pytest.mark.parametrize(
    "option",
    [
        "--bogus",
        "-x",
        "--flip=yes",
        "--shape",
        "--shape wide",
        "--border reflect",
        "--type u64",
        "--format gif",
        "--device tpu",
        "--threads 0",
        "--threads 4294967297",
        "--repeat 1.5",
        "--anchor 1",
        "--anchor -1,0",
        "--fill 1,5",
        "--fill 1 --border wrap",
        "--gpu-memory 2X",
        "--gpu-memory 0",
    ],
)
def test_wrong_option_is_named(ridge, option):
    message = ridge.refuses("a.png", "box:3", "-o", "o.png", *option.split(), status=2)
    assert re.split("[ =]", option)[0] in message


@pytest.mark.parametrize("command", ["conv", "ssim"])
def test_reflect_is_ambiguous(ridge, command):
    message = ridge.refuses("a.png", "b.png", "--border", "reflect", command=command, status=2)
    assert "symmetric (ba|abc" in message and "mirror (cb|abc" in message


def test_an_operand_may_begin_with_a_dash(ridge):
    ridge.conv("-o", "out.npy", "--", ridge.save("-a.npy", np.eye(2)), "box:1")
    assert_array_equal(np.load(ridge.folder / "out.npy"), np.eye(2))


@posix_only
def test_control_characters_are_escaped(ridge):
    message = ridge.refuses(b"a\nb\x1b[0m\xff\xc3\xa9.png", "box:3", "-o", "o.png")
    assert r"a\x0ab\x1b[0m\xffé.png" in message


def test_success_is_silent(ridge, photograph):
    assert ridge.conv(photograph, "sharpen", "-o", "out.png") == b""
    assert ridge.stderr == ""


def test_gpu_is_never_replaced_by_the_cpu(ridge, photograph):
    no_cards = {**os.environ, "CUDA_VISIBLE_DEVICES": ""}
    message = ridge.refuses(photograph, "box:3", "-o", "o.png", "--device", "gpu", env=no_cards)
    assert re.search("GPU|CUDA", message)


def test_explain(ridge, photograph):
    assert ridge.conv(photograph, "gaussian:15:3", "-o", "out.npy", "--explain") == b""
    lines = {line[:12].strip(): line[12:].strip() for line in ridge.stderr.splitlines()}
    assert lines["device"].startswith(ridge.device)
    assert "separable" in lines["path"]
    assert lines["reason"]
    for phase in ("read files", "start-up", "allocation", "upload", "kernel", "download"):
        assert re.fullmatch(r"\d+\.\d+ ms", lines[phase])
    assert "write file" in lines
    assert re.match(r"[\d.]+ GFLOP/s and [\d.]+ GB/s", lines["achieved"])


@pytest.mark.parametrize("budget", ["1G", "1.5MiB"])
def test_repeat_gives_the_same_result(ridge, photograph, budget):
    words = (photograph, "box:5", "--type", "f32")
    once = ridge.filter(*words, "--threads", "1")
    again = ridge.filter(*words, "--repeat", "4", "--gpu-memory", budget, "--explain")
    assert_array_equal(again, once)
    assert re.search(r"first call .*\nmedian call .*3 more", ridge.stderr)
    assert ("arrays on the GPU" in ridge.stderr) == (ridge.device == "gpu" and budget == "1G")


@posix_only
def test_json_and_verify(ridge, photograph):
    name = os.fsdecode(b'caf\xe9 "\xc3\xa9"\n.npy')
    printed = ridge.conv(photograph, "box:5", "-o", name, "--type", "f32", "--json", "--verify")
    (record,) = map(json.loads, printed.splitlines())
    assert record["output"] == 'caf\ufffd "é"\n.npy'
    assert (record["shape"], record["type"]) == ([400, 600, 3], "f32")
    assert record["device"] == ridge.device
    assert record["seconds"]["kernel"] > 0
    assert 0 < record["largest_difference"] < 1e-3
    assert 0 < record["share_of_bound"] <= 1
    assert f"largest difference {record['largest_difference']:.3g}" in ridge.stderr


def test_failed_verification_writes_nothing(ridge):
    """Each product overflows f32, although their sum is 0."""
    image = ridge.save("image.npy", np.full((1, 2), 3e38, "f4"))
    kernel = ridge.save("kernel.npy", np.array([[2, -2]]))
    message = ridge.refuses(image, kernel, "--shape", "valid", "--verify", "-o", "out.npy")
    assert "largest difference is inf" in message


@posix_only
def test_progress_appears_on_a_terminal_and_is_erased(ridge, photograph):
    screen, terminal = os.openpty()

    def read_until(ending):
        shown = b""
        while not shown.endswith(ending) and select.select([screen], [], [], 60)[0]:
            shown += os.read(screen, 4096)
        return shown

    with ridge.start_conv("-", "box:3", "-o", "out.npy", stderr=terminal) as process:
        assert read_until(b"\x1b[K").startswith(b"\rreading, ")  # It is waiting for its input.
        process.communicate(photograph.read_bytes())
    assert process.returncode == 0
    assert read_until(b"\r\x1b[K").endswith(b"\r\x1b[K")
    os.close(screen)
    os.close(terminal)
