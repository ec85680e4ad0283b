"""An output appears whole or not at all."""

import io
import os
import signal
import stat
import subprocess
import time

import numpy as np
import pytest
from meshes import BOX
from numpy.testing import assert_array_equal
from systems import IS_WINDOWS, limited, posix_only
from tables import ALL

# Each command line ends where the output's name goes. IN stands for its first input.
WRITERS = {
    **{
        f"conv {kind}": f"conv IN box:3 --format {kind} -o" for kind in ("png", "jpg", "tif", "npy")
    },
    **{f"ssim {kind}": f"ssim IN other.npy --format {kind} --map" for kind in ("png", "npy")},
    "map": "map a+1 a=IN --format npy -o",
    "map bools": "map a>1 a=IN --format npy -o",
    "volume": "volume IN --format npy --each",
    **{
        f"matvec {kind}": f"matvec IN vector.npy --format {kind} -o"
        for kind in ("txt", "mtx", "npy")
    },
    "solve": "solve IN vector.npy --format txt -o",
    **{f"query {kind}": f"query IN QUERY --format {kind} -o" for kind in ("csv", "jsonl", "npy")},
}
SMALL_FILES = limited("RLIMIT_FSIZE", 200)
PRINTERS = ["ssim IN other.npy", "map sum(a) a=IN", "volume IN", "matvec IN vector.npy"]


@pytest.fixture
def spell(ridge, noise):
    """Makes a command line's inputs, and returns its words."""

    def make(line, source=None):
        ridge.save("other.npy", noise((64, 64)))
        ridge.save("vector.npy", noise(64, "f8"))
        inputs = {
            "volume": np.tile(BOX, (4, 1, 1)),
            "solve": np.eye(64),
            "query": np.ones(64, [("a", "i4"), ("s", "U3")]),
        }
        name = ridge.save("in.npy", inputs.get(line.split()[0], noise((64, 64))))
        words = [word.replace("IN", source or name) for word in line.split()]
        return [ALL if word == "QUERY" else word for word in words]

    return make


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


@pytest.fixture
def closed_pipe():
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "wb") as pipe:
        yield pipe


@pytest.mark.parametrize("name", WRITERS)
def test_failed_writes_are_reported_and_harm_nothing(ridge, spell, old, closed_pipe, name):
    command, *words = spell(WRITERS[name])
    ridge.device = "cpu"
    cases = [
        ("-", {"stdout": closed_pipe}, "Broken pipe"),
        (old, SMALL_FILES, "File too large"),
        ("new.npy", SMALL_FILES, "File too large"),
        ("/dev/full", {}, "No space left"),
    ]
    for output, how, cause in cases[:1] if IS_WINDOWS else cases:
        assert cause in ridge.refuses(*words, output, command=command, **how)
    assert old.read_text() == "old"


@posix_only
@pytest.mark.parametrize("extension", ["png", "jpg", "tif", "npy"])
def test_a_write_that_fails_before_the_stream_is_closed(ridge, photograph, extension):
    words = (photograph, "box:3", "-o", "/dev/full", "--format", extension)
    assert "No space left" in ridge.refuses(*words)


@pytest.mark.parametrize("line", [*PRINTERS, *(f"{line} --json" for line in PRINTERS)])
def test_a_result_that_cannot_be_printed_is_reported(ridge, spell, closed_pipe, line):
    command, *words = spell(line)
    assert "Broken pipe" in ridge.refuses(*words, command=command, stdout=closed_pipe)
    if IS_WINDOWS:
        return
    with open("/dev/full", "wb") as full:
        assert "No space left" in ridge.refuses(*words, command=command, stdout=full)


@posix_only
def test_rows_that_cannot_wait_in_a_temporary_file(ridge):
    rows = b"a\n" + b"1234567\n" * 200_000
    ridge.device = "cpu"
    words = ("-", "GET a+1 FROM input")
    message = ridge.refuses(*words, command="query", input=rows, **SMALL_FILES)
    assert "TMPDIR" in message


def stop_when(ridge, words, number, is_ready, data=b""):
    """Sends the signal to a command that is waiting for more of standard input."""

    def allow_interrupts():  # A shell's background job ignores them.
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    command = [ridge.program, *words, "--device", "cpu"]
    how = {"cwd": ridge.folder, "stdin": subprocess.PIPE, "preexec_fn": allow_interrupts}
    with subprocess.Popen(command, **how) as process:
        process.stdin.write(data)
        process.stdin.flush()
        while not any(map(is_ready, ridge.folder.glob(".ridge-*"))) and process.poll() is None:
            time.sleep(0.005)
        process.send_signal(number)
        assert process.wait() == -number


@posix_only
@pytest.mark.parametrize("name", ["conv png", "map", "volume", "matvec txt", "solve", "query csv"])
def test_an_interrupt_removes_the_temporary_file(ridge, spell, old, name):
    words = spell(WRITERS[name], "-")
    before = set(ridge.folder.iterdir())
    stop_when(ridge, [*words, old], signal.SIGINT, bool)
    assert set(ridge.folder.iterdir()) == before
    assert old.read_text() == "old"


@posix_only
@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGKILL"])
def test_a_signal_amid_the_writing_leaves_the_old_file(ridge, old, name):
    number = getattr(signal, name)
    words = ["query", "-", ALL, "--format", "csv", "-o", old]
    stop_when(ridge, words, number, lambda path: path.stat().st_size, b"a\n" + b"1234\n" * 500_000)
    assert old.read_text() == "old"
    assert len(os.listdir(ridge.folder)) == 1 + (number == signal.SIGKILL)


@posix_only
def test_notes_stay_out_of_the_output_if_standard_error_is_closed(ridge):
    name = ridge.save("noted.npy", np.ones((2, 2), "i1"))
    ridge.conv(name, "box:1", "-o", "out.npy", preexec_fn=lambda: os.close(2))
    assert np.load(ridge.folder / "out.npy").tolist() == [[1, 1], [1, 1]]


@posix_only
def test_mode_is_kept_or_follows_the_umask(ridge, image, old):
    old.chmod(0o664)
    for name, mode in (("out.npy", 0o664), ("new.npy", 0o640)):
        ridge.conv(image, "box:1", "-o", name, umask=0o027)
        assert stat.S_IMODE((ridge.folder / name).stat().st_mode) == mode


@posix_only
def test_links_are_followed(ridge, image):
    (ridge.folder / "sub").mkdir()
    link = ridge.folder / "sub" / "link.npy"
    link.symlink_to("target.npy")
    for name in ("f32", "f64"):  # The target is missing at first, and then exists.
        ridge.conv(image, "box:1", "-o", "sub/link.npy", "--type", name)
        assert link.is_symlink()
        assert np.load(link.with_name("target.npy")).dtype == name.replace("f", "float")


@posix_only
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
