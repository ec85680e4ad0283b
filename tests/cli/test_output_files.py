"""An output appears whole or not at all."""

import io
import os
import resource
import signal
import stat
import time

import numpy as np
import pytest
from numpy.testing import assert_array_equal

EXTENSIONS = ["png", "jpg", "tif", "npy"]


@pytest.fixture
def image(ridge, noise):
    return ridge.save("image.npy", noise((8, 8)))


@pytest.fixture
def old(ridge):
    path = ridge.folder / "out.npy"
    path.write_text("old")
    return path


def test_old_output_survives_bad_input(ridge, old):
    assert "No such file" in ridge.refuses("missing.png", "box:3", "-o", old)
    assert old.read_text() == "old"


@pytest.mark.parametrize("extension", EXTENSIONS)
def test_old_output_survives_a_failed_write(ridge, photograph, old, extension):
    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (10000, 10000))

    words = (photograph, "box:3", "-o", old, "--format", extension, "--device", "cpu")
    assert "File too large" in ridge.refuses(*words, preexec_fn=limit_file_size)
    assert old.read_text() == "old"


@pytest.mark.parametrize("extension", EXTENSIONS)
def test_full_disk(ridge, image, photograph, extension):
    for source in (image, photograph):  # The first fails only when the stream is closed.
        message = ridge.refuses(source, "box:3", "-o", "/dev/full", "--format", extension)
        assert "No space left" in message


@pytest.mark.parametrize("words", [["-o", "-", "--format", "npy"], ["-o", "out.npy", "--json"]])
def test_closed_pipe(ridge, image, old, words):
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "wb") as pipe:
        assert "Broken pipe" in ridge.refuses(image, "box:3", *words, stdout=pipe)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_signal_removes_the_temporary_file(ridge, old, number):
    def allow_the_signal():  # A shell's background job ignores SIGINT.
        signal.signal(number, signal.SIG_DFL)

    with ridge.start_conv("-", "box:3", "-o", old, preexec_fn=allow_the_signal) as process:
        while len(os.listdir(ridge.folder)) == 1 and process.poll() is None:
            time.sleep(0.005)
        process.send_signal(number)
        assert process.wait() == -number
    assert os.listdir(ridge.folder) == [old.name]
    assert old.read_text() == "old"


def test_mode_is_kept_or_follows_the_umask(ridge, image, old):
    old.chmod(0o664)
    for name, mode in (("out.npy", 0o664), ("new.npy", 0o640)):
        ridge.conv(image, "box:1", "-o", name, umask=0o027)
        assert stat.S_IMODE((ridge.folder / name).stat().st_mode) == mode


def test_links_are_followed(ridge, image):
    (ridge.folder / "sub").mkdir()
    link = ridge.folder / "sub" / "link.npy"
    link.symlink_to("target.npy")
    for name in ("f32", "f64"):  # The target is missing at first, and then exists.
        ridge.conv(image, "box:1", "-o", "sub/link.npy", "--type", name)
        assert link.is_symlink()
        assert np.load(link.with_name("target.npy")).dtype == name.replace("f", "float")


def test_named_pipe_is_written_directly(ridge, image):
    path = ridge.folder / "pipe.npy"
    os.mkfifo(path)
    with open(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb") as pipe:
        ridge.conv(image, "box:1", "-o", path)
        assert_array_equal(np.load(io.BytesIO(pipe.read())), np.load(ridge.folder / image))
    assert path.is_fifo()


def test_output_may_replace_the_input(ridge):
    name = ridge.save("both.npy", np.ones((3, 3)))
    ridge.conv(name, name, "-o", name)
    assert np.load(ridge.folder / name).tolist() == [[4, 6, 4], [6, 9, 6], [4, 6, 4]]


def test_unwritable_path_is_found_before_the_input_is_read(ridge):
    (ridge.folder / "folder.png").mkdir()
    assert "no/out.png: cannot write" in ridge.refuses("missing", "box:3", "-o", "no/out.png")
    assert "Is a directory" in ridge.refuses("missing", "box:3", "-o", "folder.png")
